"""Every call that takes rows, on every container: each gives what it gives on plain arrays."""

from collections import namedtuple
from typing import Any, NamedTuple

import dask.array as da
import dask.dataframe as dd
import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import fastbayes as fb
import fastbayes.dask
import fastbayes.xarray
from fastbayes import plot
from fastbayes.sklearn import GaussianBayesClassifier, GaussianBayesClassifierCV
from samples import dataset

matplotlib.use("Agg")


class Given(NamedTuple):
    X: Any
    y: Any
    weights: Any
    groups: Any
    priors: Any
    costs: Any
    posteriors: Any


SIDE, NAMES, CLASSES = 12, ["u", "v"], [1, 2]
RNG, ROWS = np.random.default_rng(0), SIDE**2
X, INDEX = dataset(ROWS, classes=2, d=2)
PLAIN = Given(
    X,
    INDEX + 1,
    RNG.integers(1, 4, ROWS),
    np.arange(ROWS) // 24,
    RNG.dirichlet([3, 3], ROWS),
    RNG.uniform(1, 9, (ROWS, 3, 2)),
    RNG.dirichlet([3, 3], ROWS),
)
MODEL = fb.fit(pd.DataFrame(X, columns=NAMES), PLAIN.y, shared=True)
LOSS = fb.Loss({"clear": {1: 0, 2: 3}, "treat": {1: 1, 2: 0}, "refer": 0.4})
RULE = fb.Rule(MODEL, LOSS)


def frames(frame, column):
    def table(values, names):
        return frame(dict(zip(names, values.T, strict=True)))

    # The columns of classes are in another order than the model's, and are text as in a file.
    priors, posteriors = (table(each[:, ::-1], "21") for each in (PLAIN.priors, PLAIN.posteriors))
    return Given(table(X, NAMES), *map(column, PLAIN[1:4]), priors, PLAIN.costs, posteriors)


def cubes(rows_shape, dims):
    """Beside X, each has its dimensions reversed, and its classes and actions in another order."""
    grid = {dim: 1e5 + 0.1 * np.arange(size) for dim, size in zip(dims, rows_shape, strict=True)}

    def labelled(values, **own):
        values = values.reshape(*rows_shape, *values.shape[1:])
        return xr.DataArray(values, grid | own, [*dims, *own])

    by_class = {"class": CLASSES}
    others = [
        *map(labelled, PLAIN[1:4]),
        labelled(PLAIN.priors, **by_class),
        labelled(PLAIN.costs, action=LOSS.actions, **by_class),
    ]
    turned = dict.fromkeys(["class", "action"], slice(None, None, -1))
    others = [each.isel(turned, missing_dims="ignore").T for each in others]
    posteriors = labelled(PLAIN.posteriors, **by_class).isel({"class": [1, 0]})
    return Given(labelled(X, band=NAMES), *others, posteriors.transpose("class", ...))


CUBES = cubes((SIDE, SIDE), "yx")
Row = namedtuple("Row", NAMES)
CONTAINERS = {
    "lists": Given(*(each.tolist() for each in PLAIN)),
    "objects": Given(*(each.astype(object) for each in PLAIN)),
    "masked": Given(*(np.ma.array(each, mask=False) for each in PLAIN)),
    "image": Given(*(each.reshape(SIDE, SIDE, *each.shape[1:]) for each in PLAIN)),
    "scalars": Given([Row(*row) for row in X], *[list(map(np.array, each)) for each in PLAIN[1:]]),
    "pandas": frames(pd.DataFrame, pd.Series),
    "Polars": frames(pl.DataFrame, pl.Series),
    "Arrow": frames(pa.table, pa.array),
    "Dask": Given(*(da.from_array(each, chunks=50) for each in PLAIN)),
    "labelled rows": cubes((ROWS,), ["row"]),
    "cube": CUBES,
    "cube on Dask": Given(*(each.chunk(x=5) for each in CUBES)),
    "Dataset": CUBES._replace(X=CUBES.X.to_dataset("band")),
}


def fitted(model):
    return np.r_[model.means.ravel(), model.covariances.ravel(), model.priors, model.temperature]


def drawn(draw, *arguments, **options):
    ax = draw(*arguments, ax=Figure().subplots(), **options)
    points = [line.get_xydata() for line in ax.lines] + [c.get_offsets() for c in ax.collections]
    return np.concatenate(points)


def score(name):
    return lambda g: getattr(MODEL, name)(g.X)


LABELLED_CALLS = {
    "fit": lambda g: fitted(fb.fit(g.X, g.y, sample_weight=g.weights)),
    "mixture": lambda g: fb.fit(g.X, g.y, sample_weight=g.weights, components=2).components.means,
    "update": lambda g: fitted(fb.Moments().update(g.X, g.y, g.weights).estimate()),
    "tune": lambda g: fitted(
        fb.tune(g.X, g.y, sample_weight=g.weights, groups=g.groups, components=1).model
    ),
    "calibrated": lambda g: fitted(MODEL.calibrated(g.X, g.y, g.weights)),
    "evaluate": lambda g: fb.evaluate(RULE, g.X, g.y, sample_weight=g.weights, costs=g.costs).risk,
    "evaluate a loss": lambda g: fb.evaluate(LOSS, g.posteriors, g.y, sample_weight=g.weights).risk,
    "minimax": lambda g: fb.minimax(MODEL, data=(g.X, g.y)).risk,
    "neyman_pearson": lambda g: fb.neyman_pearson(MODEL, 1, 0.1, data=(g.X, g.y)).power,
    "roc_curve": lambda g: fb.roc_curve(MODEL, 1, data=(g.X, g.y)).auc,
    "reject_curve": lambda g: fb.reject_curve(MODEL, data=(g.X, g.y)).risk,
    "regions": lambda g: drawn(plot.regions, MODEL, data=(g.X, g.y)),
    "reliability": lambda g: drawn(plot.reliability, g.posteriors, g.y, CLASSES),
}
SCORES = """log_density discriminants log_evidence mahalanobis squared_mahalanobis p_values nearest
    transform"""
CALLS = LABELLED_CALLS | {
    "leave_one_out": lambda g: fb.leave_one_out(g.X, g.y, sample_weight=g.weights),
    "Gaussian.fit": lambda g: fb.Gaussian.fit(g.X, sample_weight=g.weights).covariance,
    "Gaussian.log_density": lambda g: MODEL.gaussian(1).log_density(g.X),
    "Quadric": lambda g: MODEL.boundary(1, 2)(g.X),
    **{name: score(name) for name in SCORES.split()},
    "log_likelihood_ratio": lambda g: MODEL.log_likelihood_ratio(g.X, 1, 2),
    "predict": lambda g: MODEL.predict(g.X, priors=g.priors),
    "predict_index": lambda g: MODEL.predict_index(g.X, priors=g.priors),
    "predict_proba": lambda g: MODEL.predict_proba(g.X, priors=g.priors),
    "predict_log_proba": lambda g: MODEL.predict_log_proba(g.X, priors=g.priors),
    "top": lambda g: MODEL.top(g.X, 2, priors=g.priors),
    "decide": lambda g: RULE.decide(g.X, priors=g.priors, costs=g.costs) == "refer",
    "decide_index": lambda g: RULE.decide_index(g.X, priors=g.priors, costs=g.costs),
    "least_risk": lambda g: RULE.least_risk(g.X, priors=g.priors, costs=g.costs),
    "risk": lambda g: RULE.risk(g.X, priors=g.priors, costs=g.costs),
    "posteriors": lambda g: RULE.posteriors(g.X, priors=g.priors),
    "Loss.risk": lambda g: LOSS.risk(g.posteriors),
    "Loss.decide": lambda g: LOSS.decide(g.posteriors) == "refer",
    "estimate_priors": lambda g: fb.estimate_priors(MODEL, g.X),
    "outlier_distance": lambda g: fb.outlier_distance(MODEL, g.X, 0.1),
}

# These take only some containers, by the rules of their own libraries.
TWO_AXES = ["lists", "masked", "pandas", "Polars", "Arrow", "Dask", "labelled rows"]
RASTERS = ["labelled rows", "cube", "cube on Dask", "Dataset"]
WRAPPERS = {
    "estimator": (
        TWO_AXES,
        "fit",
        lambda g: fitted(GaussianBayesClassifier().fit(g.X, g.y, g.weights).model_),
    ),
    "tuned estimator": (
        TWO_AXES,
        "tune",
        lambda g: fitted(GaussianBayesClassifierCV(options={"components": 1}).fit(*g[:4]).model_),
    ),
    "dask.fit": (["Dask"], "fit", lambda g: fitted(fb.dask.fit(g.X, g.y, sample_weight=g.weights))),
    "dask.fit of a frame": (
        ["pandas"],
        "fit",
        lambda g: fitted(
            fb.dask.fit(dd.from_pandas(g.X.assign(y=g.y, w=g.weights), 3), "y", sample_weight="w")
        ),
    ),
    "xarray.fit": (
        RASTERS,
        "fit",
        lambda g: fitted(fb.xarray.fit(g.X, g.y, sample_weight=g.weights)),
    ),
    "xarray.tune": (
        RASTERS,
        "tune",
        lambda g: fitted(
            fb.xarray.tune(g.X, g.y, sample_weight=g.weights, groups=g.groups, components=1).model
        ),
    ),
    "xarray.predict": (
        RASTERS,
        "predict",
        lambda g: fb.xarray.predict(MODEL, g.X, output="code", priors=g.priors),
    ),
}
RASTER_FITS = {name: WRAPPERS[name][1:] for name in ("xarray.fit", "xarray.tune")}
RASTER_FITS |= {name: (name, call) for name, call in LABELLED_CALLS.items()}


def assert_same(answer, expected):
    assert_allclose(np.ravel(answer), np.ravel(expected), rtol=1e-7)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("call", CALLS)
def test_every_call_on_every_container(call, container):
    assert_same(CALLS[call](CONTAINERS[container]), CALLS[call](PLAIN))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "container"), [(name, each) for name in WRAPPERS for each in WRAPPERS[name][0]]
)
def test_every_wrapper_on_its_containers(call, container):
    _, like, wrapper = WRAPPERS[call]
    assert_same(wrapper(CONTAINERS[container]), CALLS[like](PLAIN))


@pytest.mark.slow
@pytest.mark.parametrize("container", ["cube", "cube on Dask"])
@pytest.mark.parametrize("call", RASTER_FITS)
def test_every_call_leaves_out_labels_that_are_nodata(call, container):
    given, (like, own) = CONTAINERS[container], RASTER_FITS[call]
    is_labelled = given.y.x > given.y.x[2]
    holed = given._replace(
        X=given.X.where(is_labelled, -9999).assign_attrs(_FillValue=-9999),
        y=given.y.where(is_labelled, 255).assign_attrs(_FillValue=255),
        costs=given.costs.where(is_labelled),
        posteriors=given.posteriors.where(is_labelled),
    )
    kept = np.arange(ROWS) % SIDE > 2
    assert_same(own(holed), CALLS[like](Given(*(each[kept] for each in PLAIN))))


@pytest.mark.parametrize("call", RASTER_FITS)
def test_every_call_refuses_labels_on_another_grid(call):
    with pytest.raises(ValueError, match=r"labels are on another grid.*coordinate 'y' differs"):
        RASTER_FITS[call][1](CUBES._replace(y=CUBES.y.sortby("y", ascending=False)))


@pytest.mark.parametrize(
    ("call", "part"),
    [("fit", "weights"), ("tune", "groups"), ("risk", "priors"), ("risk", "costs")],
)
def test_all_else_that_belongs_to_the_rows_must_be_on_their_grid(call, part):
    flipped = getattr(CUBES, part).sortby("x", ascending=False)
    with pytest.raises(ValueError, match=f"{part} are on another grid"):
        CALLS[call](CUBES._replace(**{part: flipped}))


def test_the_estimator_scores_and_streams_on_the_same_containers():
    given = CONTAINERS["labelled rows"]
    rows = given.X.where(given.X.row > given.X.row[9])
    y = given.y.where(rows[:, 0].notnull(), 255).assign_attrs(_FillValue=255)
    estimator = GaussianBayesClassifier().partial_fit(rows[:10], y[:10]).partial_fit(rows, y)
    assert estimator.score(rows, y) == np.mean(
        fb.fit(X[10:], INDEX[10:]).predict(X[10:]) == INDEX[10:]
    )
    with pytest.raises(ValueError, match="another grid"):
        estimator.score(rows, y[::-1])
