"""The textbook examples of Bayes decision theory, each in a few lines."""

import numpy as np

import fastbayes as fb


def show(name: str, value: object) -> None:
    if isinstance(value, float | np.ndarray):
        # Adding 0.0 turns -0.0 into 0.0, which prints without a sign.
        value = ", ".join(f"{number + 0.0:.10g}" for number in np.ravel(np.round(value, 10)))
    print(f"  {name}: {value}")


def cells() -> None:
    print("Cells")
    states, priors = ["normal", "abnormal"], [0.9, 0.1]
    posteriors = fb.posterior([0.2, 0.4], priors)
    show("posteriors", posteriors)
    # A threshold on the likelihood ratio needs no densities, so any two will do.
    model = fb.Model([[0], [1]], [[1]], shared=True, priors=priors, classes=states)
    for name, loss in [
        ("minimum error", fb.Loss.zero_one(states)),
        ("minimum risk", fb.Loss([[0, 6], [1, 0]], rows="action", classes=states)),
    ]:
        show(f"{name}, risks", loss.risk(posteriors, states))
        show(f"{name}, decision", loss.decide(posteriors, states))
        show(f"{name}, surface", f"9 p1 - {9 * fb.Rule(model, loss).threshold:g} p2 = 0")


def one_feature() -> None:
    print("One feature")
    model = fb.Model([[0], [1]], [[0.5]], shared=True, classes=[1, 2])
    costs = [[0, 0.5], [1, 0]]
    minimax = fb.minimax(model, fb.Loss(costs, rows="action"))
    test = fb.neyman_pearson(model, null_class=1, alpha=0.05)
    for name, rule in [
        ("minimum error", fb.Rule(model)),
        ("minimum risk", fb.Rule(model, fb.Loss(costs, rows="action"))),
        ("rows as classes", fb.Rule(model, fb.Loss(costs, rows="class"))),
        ("minimax", minimax.rule),
    ]:
        show(f"{name}, threshold", rule.boundary(1, 2).roots())
        show(f"{name}, risk", fb.expected_risk(rule).risk)
    show("least favourable priors", minimax.priors)
    show("Neyman-Pearson, threshold", test.rule.boundary(1, 2).roots())
    show("Neyman-Pearson, power", test.power)


def two_features() -> None:
    print("Two features")
    model = fb.Model([[0, 0], [3, 3]], [[1.1, 0.3], [0.3, 1.9]], shared=True, classes=[1, 2])
    x = np.array([1, 2.2])
    show("squared Mahalanobis distances", model.squared_mahalanobis(x))
    show("squared Euclidean distances", np.sum((x - model.means) ** 2, axis=1))
    show("decision", model.predict(x))
    show("posteriors", model.predict_proba(x))
    show("Bayes error", fb.bayes_error(model))
    show("w", model.boundary(1, 2).normal)
    show("x0", model.boundary(1, 2).point)
    show("eigenvalues", model.gaussian(1).principal_axes()[0])


def parabola() -> None:
    print("A parabola (Duda, Hart and Stork, Pattern Classification, chapter 2)")
    # Each class is its centre, and a step either way along each axis.
    steps = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    X = np.vstack([steps * (1, 2) + np.array([3, 6]), steps * 2 + np.array([3, -2])])
    model = fb.fit(X, [1] * 4 + [2] * 4)
    show("means", model.means)
    show("covariances", model.covariances)
    surface = model.boundary(1, 2)
    terms = np.array([surface.constant, surface.linear[0], surface.quadratic[0, 0]])
    show("x2 = a + b x1 + c x1^2, with a, b, c", -terms / surface.linear[1])
    show("Bayes error", fb.bayes_error(model))
    show("Chernoff bound", fb.chernoff_bound(model))
    show("Bhattacharyya bound", fb.bhattacharyya_bound(model))


if __name__ == "__main__":
    cells()
    one_feature()
    two_features()
    parabola()
