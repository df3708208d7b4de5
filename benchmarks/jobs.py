"""Times common jobs, each beside what a careful user would write in NumPy and SciPy."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import cho_factor, cho_solve
from scipy.special import fdtrc

import fastbayes as fb
from machine import Limits, best_time
from numpy_baseline import Parameters, at_each_block_size, log_densities, tuned_fit
from tables import add_to_summary, as_gain, milliseconds, print_table
from workloads import Array, Shape, draw, training_rows

Call = Callable[[], object]
# A job holds its name, fastbayes's call, and the peer's call at each of its settings.
Job = tuple[str, Call, list[Call]]


def _race(title: str, jobs: Iterator[Job], peer: str = "Tuned NumPy") -> None:
    rows, gains = [], []
    for name, ours, settings in jobs:
        fastest = min(settings, key=lambda call: best_time(call, 0, 2))
        times = np.min([[best_time(call, 0.2) for call in (ours, fastest)] for _ in range(2)], 0)
        gains.append(times[1] / times[0])
        rows.append([name, *map(milliseconds, times), as_gain(gains[-1])])
    print_table(f"{title}, in milliseconds", ["Work", "fastbayes", "NumPy", "Gain"], rows)
    add_to_summary(title, peer, gains)


def _job(
    name: str, ours: Callable[[Array], Array], theirs: Callable[[Array], Array], X: Array
) -> Job:
    """Checks that both sides agree, though their indices may differ on a few near ties."""
    settings = at_each_block_size(theirs)
    answer, expected = ours(X), settings[-1](X)
    if answer.dtype.kind == "f":
        np.testing.assert_allclose(answer, expected, rtol=1e-6)
    else:
        assert np.mean(answer != expected) <= 1e-3, name
    return name, partial(ours, X), [partial(call, X) for call in settings]


def _fitted(shape: Shape, dtype: DTypeLike) -> tuple[fb.Model, Array]:
    training = (
        draw(shape, 20 * shape.classes + 20 * shape.d, dtype, seed=1)
        if shape.kind == "shared"
        else training_rows(shape, dtype)
    )
    return shape.fit(*training), draw(shape, shape.n, dtype, seed=2)[0]


def _many_classes(shape: Shape, sizes: list[int]) -> Iterator[Job]:
    model, X = _fitted(shape, np.float32)
    p = Parameters.of(model, np.float32)
    slopes = p.slopes.T.copy()
    # At this cost, the rule rejects about half the rows.
    cost = 1 - float(np.median(model.top(X[:500], 1)[1]))
    rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=cost))

    def scores(rows: Array) -> Array:
        values = rows @ slopes
        values += p.intercepts
        return values

    def odds(values: Array) -> Array:
        values -= values.max(axis=1, keepdims=True)
        return np.exp(values, out=values)

    def reject(rows: Array) -> Array:
        best = (values := scores(rows)).argmax(axis=1)
        return np.where(1 / odds(values).sum(axis=1) >= 1 - cost, best, shape.classes)

    def top(rows: Array) -> Array:
        chosen = np.argpartition(values := scores(rows), -5)[:, -5:]
        posteriors = np.take_along_axis(odds(values), chosen, 1) / values.sum(axis=1, keepdims=True)
        return np.take_along_axis(chosen, np.argsort(-posteriors), 1)

    size = f"{shape.classes} × {shape.d}"
    for n in sizes:
        yield _job(
            f"{size}: `predict`, {n} rows",
            model.predict_index,
            lambda rows: scores(rows).argmax(1),
            X[:n],
        )
    yield _job(f"{size}: with a reject", rule.decide_index, reject, X)
    yield _job(f"{size}: `top(5)`", lambda rows: model.top(rows, 5)[0], top, X)


def _losses() -> Iterator[Job]:
    for d, classes, components in [
        (30, 2, 1),
        (90, 2, 1),
        (30, 3, 1),
        (50, 7, 1),
        (16, 7, 1),
        (16, 7, 4),
        (50, 3, 4),
    ]:
        shape = Shape("full", 6_000_000 // (d * components), d, classes)
        model = fb.fit(*training_rows(shape, np.float64), components=components)
        costs = np.random.default_rng(3).uniform(0.5, 2, (classes + 1, classes))
        np.fill_diagonal(costs, 0)
        costs[-1] = 0.3
        X = draw(shape, shape.n, np.float64, seed=2)[0]
        for temperature in (1, 2) if (d, classes) == (50, 7) else (2,) if components > 1 else (1,):
            each = model.with_calibration(temperature)
            name = f"d = {d}, K = {classes}" + f", {components} components" * (components > 1)
            yield _job(
                name + ", calibrated" * (temperature != 1),
                fb.Rule(each, fb.Loss(costs, rows="action")).decide_index,
                numpy_least_risk(each, costs),
                X,
            )


def numpy_least_risk(model: fb.Model, costs: Array) -> Callable[[Array], Array]:
    p = Parameters.of(model.components, np.float64)
    of_components = log_densities(p)
    is_mixture = len(p.means) > len(model.classes)
    members = np.equal.outer(np.arange(len(model.classes)), model.component_classes) * 1.0
    offsets = np.log(model.priors)[:, None] * (1 - 1 / model.temperature)

    def decide(rows: Array) -> Array:
        values = (of_components(rows) + p.log_priors).T.copy()
        values -= values.max(axis=0)
        if is_mixture:
            values = np.log(members @ np.exp(values) + 1e-300)
        if model.temperature != 1:
            values = values / model.temperature + offsets
        return (np.exp(values, out=values).T @ costs.T).argmin(axis=1)

    return decide


def _pixels(d: int, classes: int) -> Iterator[Job]:
    shape = Shape("full", 200_000, d, classes)
    training, labels = training_rows(shape, np.float64)
    X, training = (
        np.clip(128 + 20 * each, 1, 255).astype(np.uint8)
        for each in (draw(shape, shape.n, np.float64, seed=2)[0], training)
    )
    model = fb.fit(training, labels)
    scene = X.copy()
    scene.reshape(400, -1, d)[:, :25] = 0
    limit = fb.outlier_distance(model, X, 0.01)
    p = Parameters.of(model, np.float32)
    narrow, wide = log_densities(p), log_densities(exact := Parameters.of(model, np.float64))

    def decide(rows: Array) -> Array:
        values = narrow(rows.astype(np.float32))
        index = (values + p.log_priors).argmax(axis=1)
        index[(p.log_peaks - values).T.copy().min(axis=0) > limit**2 / 2] = classes
        index[~rows.all(axis=1)] = classes + 1
        return index

    def p_values(rows: Array) -> Array:
        n, squared = model.counts, 2 * (exact.log_peaks - wide(rows.astype(np.float64)))
        return fdtrc(d, n - d, squared * (n - d) / (d * (n + 1)))

    rule = fb.Rule(model, outlier_distance=limit, nodata=0)
    yield _job(f"d = {d}, K = {classes}: outliers and nodata", rule.decide_index, decide, scene)
    yield _job(f"d = {d}, K = {classes}: `p_values`", model.p_values, p_values, X[:50_000])


def _estimates() -> Iterator[Job]:
    for d, classes in [(100, 10), (100, 100), (700, 10), (700, 100), (700, 1000)]:
        X, y = draw(Shape("shared", 0, d, classes), 5 * (d + classes), np.float64, seed=1)
        moments = fb.Moments(shared=True).update(X, y)
        model = moments.estimate()

        def solve(model: fb.Model = model) -> Array:
            factor = cho_factor(model.covariances, check_finite=False)
            return cho_solve(factor, model.means.T, check_finite=False)

        np.testing.assert_allclose(model.coefficients(0).linear, solve()[:, 0], atol=1e-9)
        yield f"`estimate`, shared, d = {d}, K = {classes}", moments.estimate, [solve]


def _wide_fits() -> Iterator[Job]:
    for d, classes in [(70, 10), (300, 10)]:
        shape = Shape("full", 7_000_000 // d, d, classes)
        X, y = draw(shape, shape.n, np.float64, seed=1)
        settings = [partial(tuned_fit, X, y, by_class) for by_class in (False, True)]
        roots = np.linalg.cholesky(fb.fit(X, y).covariances)
        np.testing.assert_allclose(settings[1](), roots, atol=1e-9)
        yield f"`fit`, {shape}", partial(fb.fit, X, y), settings


def wide(_: Limits) -> None:
    jobs = _many_classes(Shape("shared", 10_000, 700, 1000), [50, 200, 1000, 10_000])
    more = _many_classes(Shape("shared", 10_000, 384, 300), [50, 10_000])
    _race("Many classes with a shared covariance, float32", chain(jobs, more))


def losses(_: Limits) -> None:
    _race("`decide` with a dense loss and a reject, full, float64", _losses())


def pixels(_: Limits) -> None:
    _race("uint8 pixels", chain(_pixels(36, 6), _pixels(12, 10)))


def estimates(_: Limits) -> None:
    _race("`estimate` of a shared covariance", _estimates(), "SciPy's Cholesky solve")
    _race("`fit` of sizes that fill no vector", _wide_fits())


def gaps(_: Limits) -> None:
    rows = []
    for kind, d, classes in [
        ("full", 30, 5),
        ("full", 60, 2),
        ("full", 100, 5),
        ("shared", 60, 10),
        ("diag", 60, 10),
    ]:
        model, X = _fitted(shape := Shape(kind, 40_000, d, classes), np.float64)
        holes = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
        rule = fb.Rule(model, missing="marginalize")
        for row, posteriors in zip(holes[:20], rule.posteriors(holes[:20]), strict=True):
            present = np.flatnonzero(~np.isnan(row))
            np.testing.assert_allclose(
                posteriors, model.marginal(present).predict_proba(row[present])
            )
        whole, gappy = (best_time(partial(rule.decide_index, each)) for each in (X, holes))
        rows.append([shape, milliseconds(whole), milliseconds(gappy), as_gain(gappy / whole)])
    print_table(
        "A tenth of the features missing at random, in milliseconds",
        ["Shape (n, d, K)", "Complete", "With gaps", "Cost"],
        rows,
    )
