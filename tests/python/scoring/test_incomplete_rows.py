"""Images, nodata, masks, missing features and outliers."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastbayes as fb
import oracle
from samples import dataset, draw, random_model

pytestmark = pytest.mark.kernels

X, Y = dataset(600, 3, 5)
COUNTS = np.clip(X * 15 + 90, 1, 250).round()
MODEL = fb.fit(COUNTS, Y)
CLEAN = oracle.model_scores(MODEL, COUNTS)["discriminants"].argmax(axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4", "f8"])
@pytest.mark.parametrize("band_first", [False, True])
def test_an_image_on_disk_is_not_copied(tmp_path, dtype, band_first):
    pixels = COUNTS.copy()
    pixels[::7, 2] = 0
    cube = np.broadcast_to(pixels.astype(dtype), (2000, 600, 5))
    np.save(
        tmp_path / "cube.npy",
        np.ascontiguousarray(np.moveaxis(cube, -1, 0) if band_first else cube),
    )
    mapped = np.load(tmp_path / "cube.npy", mmap_mode="r")
    mapped = np.moveaxis(mapped, 0, -1) if band_first else mapped
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", np.uint8, (2000, 600))
    rule = fb.Rule(MODEL, nodata=0)
    tracemalloc.start()
    rule.decide_index(mapped, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e5
    expected = np.where(pixels[:, 2] == 0, 3, CLEAN)
    assert_array_equal(out, np.broadcast_to(expected, out.shape))
    assert_array_equal(rule.decide_index(mapped[5:400, 100:]), out[5:400, 100:])


@pytest.mark.parametrize("nodata", [np.nan, -9999.9, -np.inf, float(np.finfo("f4").min)])
@pytest.mark.parametrize(
    "held", [lambda X: X, lambda X: X.astype("f4"), lambda X: X.astype("f4").astype("f8")]
)
def test_nodata_values(options, nodata, held):
    rule = fb.Rule(fb.fit(COUNTS, Y, **options), nodata=nodata)
    rows = COUNTS.copy()
    rows[3, 4] = nodata
    for part in (slice(None), slice(3, 4)):
        assert (rule.decide(held(rows)[part]) == "nodata").tolist() == (np.arange(600) == 3)[
            part
        ].tolist()
    assert np.isnan(rule.risk(held(rows))).all(axis=1).tolist() == (np.arange(600) == 3).tolist()
    if not np.isnan(nodata):
        rows[3, 0] = np.nan
        with pytest.raises(ValueError, match="NaN at row 3, column 0"):
            rule.decide(held(rows))


def test_float16_nodata():
    assert (
        fb.Rule(MODEL, nodata=-9999).decide(np.full((2, 5), -9999, "f2")).tolist() == ["nodata"] * 2
    )


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("nodata", [np.nan, -1, 1e300])
def test_masks_are_missing_features(dtype, nodata):
    mask = np.random.default_rng(0).random(COUNTS.shape) < 0.1
    masked = np.ma.array(COUNTS.astype(dtype), mask=mask)
    assert_array_equal(
        fb.Rule(MODEL, nodata=nodata).decide_index(masked), np.where(mask.any(axis=1), 3, CLEAN)
    )
    rule = fb.Rule(MODEL, missing="marginalize", nodata=nodata)
    assert_allclose(
        rule.posteriors(masked), rule.posteriors(np.where(mask, np.nan, COUNTS)), atol=1e-5
    )


def test_a_mask_is_never_ignored():
    masked = np.ma.array(COUNTS)
    assert_array_equal(MODEL.predict(masked), CLEAN)
    masked[4, 2] = np.ma.masked
    for call in (MODEL.predict, fb.Rule(MODEL).decide, lambda X: fb.fit(X, Y), fb.Gaussian.fit):
        for rows in (masked, list(masked)):
            with pytest.raises(ValueError, match="masked at row 4, column 2"):
                call(rows)
    for call in (MODEL.predict, lambda x: fb.Moments().update(x, 0)):
        with pytest.raises(ValueError, match="masked at row 0, column 2"):
            call(masked[4])
    with pytest.raises(ValueError, match="masked"):
        MODEL.predict([[masked[3]], [masked[4]]])
    assert MODEL.predict_index(COUNTS, out=np.ma.masked_all(600, int)).tolist() == CLEAN.tolist()
    with pytest.raises(ValueError, match="sample_weight has masked"):
        fb.fit(COUNTS, Y, sample_weight=masked[:, 2])


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_marginalising_is_exact_and_works_with_the_other_options(structure, dtype):
    model = random_model(3, 6, *structure)
    rows = draw(model, 900)[0].astype(dtype)
    rows[::9] *= 2
    missing = np.random.default_rng(1).random(rows.shape) < 0.35
    missing[0] = True
    holed = np.where(missing, np.resize([np.nan, -99], rows.shape), rows).astype(dtype)
    loss = fb.Loss.zero_one(model.classes, 0.4)
    rule = fb.Rule(model, loss, outlier_level=0.05, missing="marginalize", nodata=-99)
    decisions, posteriors = rule.decide(holed), rule.posteriors(holed)
    assert set(decisions) == {0, 1, 2, "reject", "outlier", "nodata"}
    for row, present in enumerate(~missing):
        expected = "nodata"
        if present.any():
            covariances = oracle.covariances_of(model)[:, present][:, :, present]
            exact = oracle.scores(
                rows[row, present][None], model.means[:, present], covariances, model.priors
            )
            assert_allclose(
                posteriors[row], exact["predict_proba"][0], atol=1e-5 if dtype == "f4" else 1e-12
            )
            atypical = stats.chi2.sf(exact["squared_mahalanobis"], present.sum()).max() < 0.05
            expected = (
                "outlier"
                if atypical
                else loss.actions[(loss.matrix @ exact["predict_proba"][0]).argmin()]
            )
        assert decisions[row] == rule.decide(holed[row]) == expected
    assert_allclose(
        fb.Rule(model, missing="marginalize").posteriors(np.full((2, 6), np.nan)),
        [model.priors] * 2,
    )


@pytest.mark.slow
def test_many_patterns_stay_within_bounded_memory(peak_growth):
    setup = """
        rng = np.random.default_rng(0)
        model = fb.fit(rng.normal(size=(2000, 40)), np.arange(2000) % 4)
        rule = fb.Rule(model, missing="marginalize")
        X = np.where(rng.random((6000, 40)) < 0.3, np.nan, 0.0)
    """
    # Keeping every pattern would take 600 MB.
    assert peak_growth(setup, "rule.decide(X, threads=2)") < 120e6


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        (MODEL, {"outlier_level": 1}, "between 0 and 1"),
        (MODEL, {"missing": "drop"}, "'marginalize'"),
        (random_model(2, 2, classes=["a", "outlier"]), {"outlier_level": 0.1}, "already the label"),
        (random_model(2, 2, classes=["a", "nodata"]), {"nodata": 0}, "already the label"),
    ],
)
def test_bad_options(model, settings, words):
    with pytest.raises(ValueError, match=words):
        fb.Rule(model, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("is_fitted", [True, False])
@pytest.mark.parametrize("gaps", [1, 20, 100])
def test_an_outlier_distance_holds_with_gaps_where_shrinkage_makes_distances_small(gaps, is_fitted):
    """As in embeddings, a few directions hold most of the variance of 200 features."""
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(12, 200))

    def drawn(count, noise):
        return rng.normal(size=(count, 12)) @ directions + rng.normal(0, noise, (count, 200))

    model = fb.fit(drawn(1500, 0.1), [0] * 1500, shrinkage=0.2)
    model = model if is_fitted else fb.Model(model.means, model.covariances)
    distance = fb.outlier_distance(model, drawn(2000, 0.1), 0.05)
    rule = fb.Rule(model, outlier_distance=distance, missing="marginalize")
    genuine, strange = drawn(2000, 0.1), drawn(300, 1.0)
    genuine[:, :gaps] = strange[:, :gaps] = np.nan
    assert 0.025 < np.mean(rule.decide_index(genuine) == 1) < 0.07
    assert np.mean(rule.decide_index(strange) == 1) > 0.98
