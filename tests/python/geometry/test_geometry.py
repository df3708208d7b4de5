"""The surfaces that a `Quadric` describes, and the algebra of a `Gaussian`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastbayes as fb
import oracle
from samples import dataset, draw, random_model


def polynomial(quadric, X):
    return np.sum(X @ quadric.quadratic * X, axis=1) + X @ quadric.linear + quadric.constant


def test_coefficients_and_boundaries(structure):
    model = random_model(3, 4, *structure, classes=list("abc"))
    X = draw(model, 50)[0]
    g = oracle.model_scores(model, X)["discriminants"]
    for quadric, expected in [
        (model.coefficients("b"), g[:, 1]),
        (model.boundary("c", "a"), g[:, 2] - g[:, 0]),
    ]:
        assert_allclose([quadric(X), polynomial(quadric, X)], [expected, expected], atol=1e-11)
    assert model.boundary("c", "a").is_linear == model.shared


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
def test_a_plane_has_the_textbook_normal_and_point(kind):
    model = random_model(2, 3, kind, shared=True)
    step = model.means[0] - model.means[1]
    normal = np.linalg.solve(oracle.covariances_of(model)[0], step)
    shift = np.log(model.priors[0] / model.priors[1]) * step / (step @ normal)
    assert_allclose(model.boundary(0, 1).normal, normal)
    assert_allclose(model.boundary(0, 1).point, model.means.mean(axis=0) - shift)


def test_a_rules_boundary_and_threshold(structure):
    model = random_model(2, 3, *structure)
    X = draw(model, 500)[0]
    rule = fb.Rule(
        model, fb.Loss([[1, 0.5], [0.2, 3], [0.9, 0.9]], rows="action", actions=list("xyz"))
    )
    risks = oracle.model_scores(model, X)["predict_proba"] @ rule.loss.matrix.T
    for a, b in [(0, 1), (1, 0), (2, 0), (1, 2)]:
        surface = rule.boundary(*rule.actions[[a, b]])
        assert_array_equal(polynomial(surface, X) > 0, risks[:, a] < risks[:, b])
    two = fb.Rule(model, fb.Loss([[0.2, 3], [1, 0.5]], rows="action"))
    assert two.threshold == pytest.approx(2.5 * model.priors[1] / (0.8 * model.priors[0]))
    assert_array_equal(
        model.log_likelihood_ratio(X, 0, 1) > np.log(two.threshold), two.decide(X) == 0
    )


@pytest.mark.parametrize("offset", [0, 1e9])
def test_none_one_or_two_roots(offset):
    def roots(means, variances, priors):
        model = fb.Model(
            np.array(means)[:, None] + offset, variances, covariance_type="spherical", priors=priors
        )
        return model.boundary(0, 1).roots() - offset

    assert_allclose(
        roots([0, 0], [1, 4], None), np.sqrt(8 * np.log(2) / 3) * np.array([-1, 1]), atol=2e-7
    )
    assert_allclose(roots([0, 3], [2, 2], None), [1.5])
    assert roots([0, 0], [1, 4], [0.1, 0.9]).size == roots([0, 0], [1, 1], [0.1, 0.9]).size == 0
    assert roots([0, 1], [1, 2], [0, 1]).size == 0


MEAN = np.array([1.0, -2, 3])
COVARIANCE = np.array([[2, 0.6, -0.3], [0.6, 1, 0.2], [-0.3, 0.2, 0.5]])
GAUSSIAN = fb.Gaussian(MEAN, COVARIANCE)


@pytest.mark.slow
def test_density_samples_and_fit():
    X = GAUSSIAN.sample(200_000, seed=0)
    assert_array_equal(X[:5], GAUSSIAN.sample(5, seed=0))
    assert_allclose(GAUSSIAN.log_density(X), stats.multivariate_normal(MEAN, COVARIANCE).logpdf(X))
    assert stats.kstest(GAUSSIAN.mahalanobis(X), stats.chi(3).cdf).pvalue > 0.01
    fitted = fb.Gaussian.fit(X, unbiased=True)
    assert_allclose(fitted.covariance, np.cov(X.T))
    assert_allclose(fitted.covariance, COVARIANCE, atol=0.02)
    assert_allclose(fb.Gaussian(1, 4).log_density([3]), stats.norm(1, 2).logpdf(3))


def test_the_joint_is_the_marginal_times_the_conditional():
    for x in GAUSSIAN.sample(5, seed=1):
        given = GAUSSIAN.conditional({2: x[2], 0: x[0]})
        assert_allclose(
            GAUSSIAN.marginal([2, 0]).log_density(x[[2, 0]]) + given.log_density(x[[1]]),
            GAUSSIAN.log_density(x),
        )
        assert_allclose(GAUSSIAN.conditional([2, 0], x[[2, 0]]).mean, given.mean)


def test_affine_maps_whitening_and_axes():
    A = np.array([[1, 2, 0], [0, -1, 4]])
    assert_allclose(GAUSSIAN.affine(A, [5, 6]).mean, A @ MEAN + [5, 6])
    assert_allclose(GAUSSIAN.affine(A).covariance, A @ COVARIANCE @ A.T)
    assert_allclose(GAUSSIAN.affine(A[0]).covariance, [[8.4]])
    white = GAUSSIAN.affine(*GAUSSIAN.whitening())
    assert_allclose(np.c_[white.mean, white.covariance], np.eye(3, 4, 1), atol=1e-14)
    variances, directions = GAUSSIAN.principal_axes()
    assert_allclose(variances, np.linalg.eigvalsh(COVARIANCE)[::-1])
    assert_allclose(directions * variances @ directions.T, COVARIANCE)


def test_ignored_features_stay_ignored():
    X, y = dataset(classes=2)
    wide = np.c_[X, X[:, 0] + X[:, 1], np.full(300, 7)]
    with pytest.warns(fb.FitWarning):
        model = fb.fit(wide, y)
    assert_allclose(model.gaussian(1).log_density(wide), model.log_density(wide)[:, 1])
    assert_allclose(
        polynomial(model.boundary(0, 1), wide), fb.fit(X, y).boundary(0, 1)(X), atol=1e-11
    )
    assert_allclose(fb.bayes_error(model), fb.bayes_error(fb.fit(X, y)))
    with pytest.raises(ValueError, match="feature 4 is ignored"):
        model.gaussian(0).conditional({4: 1})
    drawn = model.gaussian(0).sample(9)
    assert_allclose(drawn[:, 4:], np.c_[drawn[:, 0] + drawn[:, 1], np.full(9, 7)], atol=1e-12)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: random_model(2, 2).boundary(0, 1).normal, "curved"),
        (lambda: random_model(2, 2).boundary(0, 1).roots(), "for one feature"),
        (lambda: random_model(2, 2).boundary(0, 2), "2 is not one of the classes"),
        (
            lambda: fb.Model([[0], [0]], [[1]], shared=True).boundary(0, 1).roots(),
            "tie at every point",
        ),
        (lambda: fb.Rule(random_model(3, 2)).threshold, "for two classes"),
        (
            lambda: fb.Rule(random_model(2, 2), fb.Loss.zero_one([0, 1], 0.2)).threshold,
            "two actions",
        ),
        (
            lambda: fb.Rule(random_model(2, 2), fb.Loss([[1, 2], [0, 2]], rows="action")).boundary(
                0, 1
            ),
            "1 never costs more than 0",
        ),
        (lambda: fb.Gaussian([0, 0], [[1, 2], [2, 1]]), "the covariance is not positive definite"),
        (lambda: fb.Gaussian([0, 0], [1, 1]), r"\(d, d\)"),
        (lambda: fb.Gaussian.fit([[0, 1], [1, 1], [2, 1]]), "feature 1 is constant"),
        (lambda: fb.Gaussian.fit([[0, 1], [1, 2]]), "more distinct rows"),
        (lambda: GAUSSIAN.affine([[1, 0, 0], [2, 0, 0]]), "linearly independent"),
        (lambda: GAUSSIAN.conditional([0, 1, 2], MEAN), "every feature"),
        (lambda: GAUSSIAN.conditional([0], [1, 2]), "one finite value"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*the rule can take only")
def test_impossible_requests(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_roots_around_a_very_narrow_class():
    model = fb.Model([[0], [1]], [[[1]], [[1e-20]]])
    half_width = 1e-10 * np.sqrt(1 + 20 * np.log(10))
    for pair in [(0, 1), (1, 0)]:
        assert_allclose(model.boundary(*pair).roots() - 1, [-half_width, half_width], rtol=1e-6)


def test_conditioning_matches_values_by_name():
    named = fb.Model([MEAN], [COVARIANCE], feature_names=list("abc")).gaussian(0)
    assert_allclose(
        named.conditional(["a", "b"], {"b": 2, "a": 13}).mean,
        GAUSSIAN.conditional([0, 1], [13, 2]).mean,
    )


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True])
def test_a_wide_diagonal_boundary_needs_no_matrix(shared):
    """One would take 320 GB."""
    d = 200_000
    variances = np.full(d, 2.0) if shared else np.full((2, d), [[2.0], [4]])
    model = fb.Model(
        np.full((2, d), [[1.0], [0]]), variances, covariance_type="diag", shared=shared
    )
    boundary = model.boundary(0, 1)
    assert boundary.is_linear == shared
    assert_allclose(boundary.linear, 0.5)
    assert boundary.constant == pytest.approx(d * (-0.25 + (0 if shared else np.log(2) / 2)))
    assert "diag(" in repr(boundary)
