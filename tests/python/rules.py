"""Rules with every option that an export takes, and rows that try them."""

import numpy as np

import fastbayes as fb
from samples import draw, random_mixture, random_model


def rules_for(structure):
    """Their features are offset by hundreds of deviations."""

    def moved(model):
        parts = model.components
        shifted = fb.Model(
            parts.means + 300,
            parts.covariances,
            covariance_type=parts.covariance_type,
            shared=parts.shared,
            priors=parts.priors,
            ignored_features=[2],
        )
        members = [np.flatnonzero(model.component_classes == k) for k in range(3)]
        return shifted.grouped(dict(zip("abc", members, strict=True)))

    plain = moved(random_model(3, 5, *structure, spread=4))
    mixture = moved(random_mixture(5, *structure, spread=4)).with_calibration(1.8, [0.3, 0, -0.5])
    dominated = [[9, 9, 9], [0, 3, 1], [2, 0, 1], [1, 5, 0], [0.4, 0.4, 0.4]]
    shared_best = [[0, 9, 1], [0, 1, 9], [5, 0, 0]]
    return [
        fb.Rule(plain),
        fb.Rule(plain.with_priors([0.5, 0, 0.5]), outlier_distance=2.5, nodata=np.nan),
        fb.Rule(
            mixture,
            fb.Loss(dominated, rows="action", actions=list("vwxyz")),
            outlier_level=0.1,
            nodata=-9999.9,
        ),
        fb.Rule(mixture, fb.Loss(shared_best, rows="action", actions=list("xyz"))),
    ]


def rows_for(rule, dtype, count=300):
    X = draw(rule.model.components, count)[0]
    X[10:60] += np.random.default_rng(0).normal(size=(50, 5)) * np.geomspace(10, 1e33, 50)[:, None]
    X[0, 1], X[1, 2], X[2, 3], X[3, :2] = np.nan, np.inf, -9999.9, [-9999.9, np.nan]
    return X.astype(dtype)


def assert_answers_as(rule, X, index, posteriors=None):
    is_marked = (
        np.isnan(X) if rule.nodata != rule.nodata else np.isclose(X, rule.nodata or 0.5, 1e-7, 0)
    )
    is_refused = (~np.isfinite(X) & ~is_marked).any(axis=1)
    assert is_refused.any()
    np.testing.assert_array_equal(index < 0, is_refused)
    np.testing.assert_array_equal(
        index[~is_refused], rule.decide_index(X[~is_refused].astype(float))
    )
    if posteriors is not None:
        assert np.isnan(posteriors[is_refused]).all()
        expected = rule.posteriors(X[~is_refused].astype(float))
        np.testing.assert_allclose(
            posteriors[~is_refused], expected, atol=1e-5 if X.itemsize == 4 else 1e-11
        )
