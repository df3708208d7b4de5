"""What an encoding learns, and how it combines with the rest of a model and a rule."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastbayes as fb
import oracle
from samples import as_numbers, dataset, raw_table

X, Y = raw_table(classes=3)
NEW, NEW_Y = raw_table(3000, classes=3, seed=1)
ENCODINGS = ["linear", "ranks", "curves"]
QUERIES = list(oracle.scores([[0]], np.zeros((1, 1)), np.ones((1, 1, 1)), [1]))


def fitted(encoding="curves", **options):
    return fb.fit(X, Y, encoding=encoding, categorical=["region"], **options)


MODEL = fitted()
ROWS = as_numbers(NEW, MODEL)


def features(model, rows):
    return pd.DataFrame(model.encode(rows), columns=model.encoded.feature_names)


@pytest.mark.kernels
@pytest.mark.parametrize("rows", [12, 400, 100_000])
def test_ranks_are_normal_scores_at_knots_and_linear_between(rows):
    rng = np.random.default_rng(0)
    x = np.maximum(np.exp(rng.normal(size=rows)), 0.5).round(3)
    model = fb.fit(x[:, None], np.arange(rows) % 2, encoding="ranks")
    knots = np.array(fb._core.column_maps(model._core)[0].knots)
    assert np.isin(knots, x).all()
    assert (knots[0], knots[-1]) == (x.min(), x.max())
    assert min(len(set(x)), 13) <= len(knots) <= 16
    scores = stats.norm.ppf([stats.percentileofscore(x, knot, "mean") / 100 for knot in knots])
    if rows > 12:
        assert np.diff(scores).max() < 2.5 * np.ptp(scores) / 15
    probes = np.r_[x[:500], knots, -1e300, 1e300, rng.uniform(0, x.max(), 99)]
    expected = np.interp(probes, knots, scores) / np.interp(x, knots, scores).std()
    assert_allclose(model.encode(probes[:, None])[:, 0], expected, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_many_levels_get_their_smoothed_log_odds(classes):
    table, y = raw_table(classes=classes)
    model = fb.fit(table[["job"]], y, encoding="linear")
    counts = pd.crosstab(table.job.fillna(""), y)
    shares, rows = counts.sum().to_numpy() / len(y), counts.sum(axis=1).to_numpy()
    vectors = np.sqrt(shares) * np.log(
        (counts.to_numpy() + 20 * shares) / ((rows[:, None] + 20) * shares)
    )
    axes = np.linalg.svd(vectors * np.sqrt(rows)[:, None])[2][: classes - 1]
    expected = vectors @ axes.T
    expected /= np.sqrt(np.repeat(expected, rows, axis=0).var(axis=0).sum())
    found = model.encode(pd.DataFrame({"job": counts.index}))
    assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=1e-9)


def test_few_levels_are_one_hot_and_an_unseen_one_is_their_mean():
    own = features(MODEL, X)
    is_own = (X.home == X.home.value_counts().idxmin()).to_numpy()
    assert_allclose(own.filter(like="home").squeeze(), stats.zscore(is_own * 1.0))
    rows = ROWS[:1].copy()
    rows[0, 4:6], rows[0, 7] = -1, 99
    with pytest.warns(UserWarning, match="99 in column 'region'"):
        assert not features(MODEL, rows).filter(regex="job|home|region").to_numpy().any()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_gap_gets_the_mean_and_a_flag_only_if_it_tells_the_class(encoding):
    own = features(fitted(encoding), X)
    assert list(own.filter(like="(gap)")) == ["income (gap)"]
    is_gap = X.income.isna()
    assert_allclose(own["income (gap)"], is_gap / is_gap.std(ddof=0))
    for name in ("income", "debt"):
        assert_allclose(own[name][X[name].isna()], own[name][X[name].notna()].mean(), atol=1e-12)


@pytest.mark.parametrize("gaps", [24, 25, 26, 27, 28])
def test_the_flag_follows_the_g_test(gaps):
    y = np.arange(400) // 200
    x = np.random.default_rng(0).normal(size=(400, 1))
    x[:11] = x[200 : 200 + gaps] = np.nan
    table = pd.crosstab(np.isnan(x[:, 0]), y)
    g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    model = fb.fit(x, y, encoding="linear", shared=True)
    assert model.encoded.n_features == 1 + ((g - 1) / np.sqrt(2) >= 4) == 1 + (gaps >= 26)


def test_a_curve_is_kept_only_where_the_effect_bends():
    assert list(features(MODEL, X).filter(like="curve")) == ["age (curve)"]
    table, y = raw_table(4000)
    errors = {
        encoding: np.mean(
            fb.fit(table[["age"]], y, encoding=encoding, shared=True).predict(table) != y
        )
        for encoding in ("ranks", "curves")
    }
    # Centred normals with the deviations 4 and 10 cross at 5.91, for a Bayes error of 0.293.
    assert errors["curves"] == pytest.approx(0.293, abs=0.02)
    assert errors["ranks"] > 0.45


@pytest.mark.parametrize("weights", [None, "balancing", "fractions", "survey"])
def test_levels_that_are_noise_earn_no_trust(weights):
    rng = np.random.default_rng(0)
    y, codes = rng.random(2000) < 0.2, rng.integers(700, size=(2000, 1))
    survey = rng.integers(50, 500, 2000)
    weights = {"balancing": 1 + 3 * y, "fractions": survey / 99, "survey": survey}.get(weights)
    model = fb.fit(codes, y, sample_weight=weights, encoding="ranks", categorical=[0], shared=True)
    # Features from a row's own label would put the classes more than one deviation apart.
    assert np.ptp(model.encoded.means) < 0.2 * np.sqrt(model.encoded.covariances.item())


def test_a_category_that_follows_the_groups_earns_no_trust():
    rng, groups = np.random.default_rng(0), np.arange(3000) // 10
    y = (rng.random(300) < 0.5)[groups]
    table = pd.DataFrame({"x": rng.normal(y), "postcode": rng.integers(150, size=300)[groups]})
    tuned = fb.tune(table, y, groups=groups, categorical=["postcode"], shared=True, components=1)
    features = tuned.model.encoded
    variance = features._variances[0, -1]
    assert np.ptp(features.means[:, -1]) < 0.3 * np.sqrt(variance)
    assert_array_equal(
        fb.fit(table, y, groups=groups, **tuned.options).encoded.means, features.means
    )
    assert np.ptp(fb.fit(table, y, **tuned.options).encoded.means[:, -1]) > np.sqrt(variance)


def test_values_that_differ_by_rounding_have_one_rank():
    x = np.resize([0.1, 0.3, 0.1 + 0.2, 0.5, 0.9], 200)[:, None]
    found = fb.fit(x, np.arange(200) % 2, encoding="ranks").encode([[0.1], [0.3], [0.1 + 0.2]])[
        :, 0
    ]
    assert_allclose(found / found[0], stats.norm.ppf([0.1, 0.4, 0.4]) / stats.norm.ppf(0.1))


@pytest.mark.parametrize("others", [["home"], ["region", "phone"]])
def test_a_table_of_counts_fits_as_its_rows_do(others):
    columns = ["job", *others]
    table = X.assign(y=Y).groupby([*columns, "y"]).size().reset_index(name="count")
    rows = table.loc[table.index.repeat(table["count"])]
    options = {"encoding": "ranks", "shared": True}
    weighted = fb.fit(table[columns], table.y, sample_weight=table["count"], **options)
    repeated = fb.fit(rows[columns], rows.y, **options)
    assert_allclose(weighted.encode(table), repeated.encode(table), atol=1e-9)
    assert_allclose(weighted.predict_proba(table), repeated.predict_proba(table), atol=0.02)


def test_weights_of_numbers_are_repeats_and_rows_without_weight_may_hold_anything():
    weights = np.arange(len(X)) % 3
    table = X[["amount", "income", "home"]].astype({"amount": object, "home": object})
    table.loc[0] = ["?", np.inf, "boat"]
    model = fb.fit(table, Y, sample_weight=weights, encoding="ranks")
    rows = table.index.repeat(weights)
    assert model.levels == {"home": ("own", "rent")}
    expected = fb.fit(table.loc[rows], Y[rows], encoding="ranks").predict_proba(NEW)
    assert_allclose(model.predict_proba(NEW), expected, atol=1e-9)


def test_linear_leaves_numbers_alone(options):
    rows, y = dataset()
    model, plain = fb.fit(rows, y, encoding="linear", **options), fb.fit(rows, y, **options)
    assert_array_equal(model.encode(rows), rows)
    assert_array_equal(plain.encode(rows), rows)
    assert_array_equal(model.predict_proba(rows), plain.predict_proba(rows))
    assert (plain.encoding, plain.levels, plain.encoded) == (None, {}, plain)


@pytest.mark.kernels
@pytest.mark.parametrize("components", [1, 3])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_query_is_that_of_the_encoded_model(options, components, dtype):
    model = fitted(components=components, **options).with_calibration(1.5, [0, 0.2, -0.1])
    for rows in (ROWS.astype(dtype), ROWS[:7].astype(dtype), ROWS[0].astype(dtype)):
        encoded = model.encode(rows)
        assert encoded.dtype == dtype
        for name in (*QUERIES, "predict", "p_values", "nearest", "transform"):
            assert_array_equal(getattr(model, name)(rows), getattr(model.encoded, name)(encoded))
        assert_array_equal(model.top(rows, 2), model.encoded.top(encoded, 2))
    exact = oracle.mixture_scores(model.encoded, model.encode(ROWS))
    assert_allclose(model.predict_proba(ROWS), exact["predict_proba"], atol=1e-9)


@pytest.mark.kernels
def test_bits_depend_on_no_block_layout_or_thread():
    model = fitted(components=4)
    rows = np.tile(ROWS, (9, 1))
    once, decided = model.predict_proba(ROWS, threads=1), model.predict_index(ROWS[:2000])
    for given in (rows, np.asfortranarray(rows)):
        for threads in (1, 2):
            assert_array_equal(model.predict_proba(given, threads=threads), np.tile(once, (9, 1)))
            assert_array_equal(model.predict_index(given, threads=threads)[-3000:-1000], decided)
    assert_array_equal(model.predict_proba(ROWS[:49]), once[:49])
    assert_array_equal([model.encode(row) for row in ROWS[:50]], model.encode(ROWS)[:50])
    assert pickle.dumps(fitted(components=4, threads=1)) == pickle.dumps(model)


def test_each_rows_own_priors_and_costs_follow_it_through_the_blocks():
    rng, rows = np.random.default_rng(0), np.tile(ROWS, (7, 1))
    priors, costs = rng.dirichlet([1, 1, 1], len(rows)), rng.random((len(rows), 3, 3))
    joint = np.exp(MODEL.log_density(rows)) * priors
    risks = np.einsum("iak,ik->ia", costs, joint / joint.sum(axis=1, keepdims=True))
    actions, least = fb.Rule(MODEL).least_risk(rows, priors=priors, costs=costs)
    assert_array_equal(actions, risks.argmin(axis=1))
    assert_allclose(least, risks.min(axis=1))
    priors[20_000] = -1
    with pytest.raises(ValueError, match="in row 20000,"):
        MODEL.predict(rows, priors=priors)


@pytest.mark.parametrize("components", [1, 3])
def test_means_and_covariances_are_the_columns_own(structure, options, components):
    rows, y = dataset(900)
    rows = np.exp(rows / rows.std())
    model = fb.fit(rows, y, encoding="curves", shrinkage=0.3, components=components, **options)
    means, covariances, *_ = oracle.estimate(rows, y, *structure)
    assert_allclose(model.means, means)
    assert_allclose(oracle.covariances_of(model), covariances, atol=1e-9)
    parts = model.components
    assert parts.means.shape == (3 * components, 4)
    if components > 1:
        own = y == 0
        odds = parts.predict_proba(rows[own])[:, :components]
        odds /= odds.sum(axis=1, keepdims=True)
        assert_allclose(
            parts.means[:components], odds.T @ rows[own] / odds.sum(axis=0)[:, None], rtol=0.1
        )
    merged = model.grouped({"first": [0], "others": [1, 2]})
    assert_allclose(merged.means[1], rows[y > 0].mean(axis=0))
    assert_allclose(merged.predict_proba(rows)[:, 0], model.predict_proba(rows)[:, 0], atol=1e-12)


def test_means_leave_out_gaps():
    expected = pd.DataFrame(as_numbers(X, MODEL)).groupby(Y).mean()
    assert_allclose(MODEL.means, expected)


def test_a_marginal_keeps_its_columns_encodings(options):
    model = fitted(components=2, **options)
    part = model.marginal(["job", "age"])
    kept = ["job (1)", "job (2)", "age", "age (curve)"]
    assert (part.feature_names, list(part.levels)) == (("job", "age"), ["job"])
    assert_allclose(part.means, model.means[:, [4, 1]])
    expected = model.encoded.marginal(kept).predict_proba(features(model, NEW))
    assert_allclose(part.predict_proba(NEW), expected, atol=1e-12)


def test_calibration_is_fitted_through_the_encoding():
    expected = MODEL.encoded.calibrated(MODEL.encode(NEW), NEW_Y)
    model = MODEL.calibrated(NEW, NEW_Y)
    assert model.temperature == expected.temperature != 1
    assert_array_equal(model.predict_proba(NEW), expected.predict_proba(MODEL.encode(NEW)))


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.boundary("bad", "good"),
        lambda model: model.coefficients("bad"),
        lambda model: model.gaussian("bad"),
        lambda model: model.with_means(model.means),
        lambda model: fb.Rule(model.grouped({0: ["bad"], 1: ["good", "new"]})).boundary(0, 1),
        lambda _: fb.leave_one_out(X, Y, encoding="ranks"),
    ],
)
def test_what_needs_gaussians_over_the_columns_refuses_by_name(call):
    with pytest.raises(ValueError, match="an encoding"):
        call(fitted(shared=True))


def test_only_a_table_with_gaps_or_categories_gives_a_model_that_takes_gaps():
    numbers = fb.fit(X[["amount", "age"]], Y, encoding="ranks")
    with pytest.raises(ValueError, match="NaN at row 0, column 'age'"):
        numbers.predict({"amount": 100, "age": None})
    with pytest.raises(ValueError, match="NaN at row 0, column 'phone'"):
        fb.fit(X[["age", "phone"]], Y, encoding="ranks").predict({"age": 40, "phone": None})
    for other in ("debt", "home"):
        model = fb.fit(X[["age", other]], Y, encoding="ranks")
        found = model.encode({"age": None, other: None})
        assert found[0] == pytest.approx(model.encode(X)[:, 0].mean())
    rows = np.tile(ROWS, (4, 1))
    rows[9000, 3] = rows[9001, 0] = np.inf
    with pytest.raises(ValueError, match="infinity at row 9000, column 3"):
        MODEL.predict(rows)


@pytest.mark.parametrize("place", [7, -2, 0.5])
def test_a_number_that_is_no_place_of_a_level_is_refused(place):
    rows = ROWS.copy()
    rows[2500, 4] = place
    with pytest.raises(
        ValueError, match=f"row 2500, column 'job' has the number {place},.* 0 to 6"
    ):
        MODEL.predict(rows)


def test_nodata_and_marginalising_look_at_the_raw_values(options):
    model, rows = fitted(**options), ROWS[:60].copy()
    rows[:, 2:5] = np.nan_to_num(rows[:, 2:5])
    marked = rows.copy()
    marked[::2, 1], marked[::2, 4], marked[1] = -9999, -9999, -9999
    is_marked = (marked == -9999).any(axis=1)
    decided = fb.Rule(model, nodata=-9999).decide(marked)
    assert_array_equal(decided, np.where(is_marked, "nodata", model.predict(rows)))
    rest = [0, 2, 3, 5, 6, 7]
    expected = model.marginal(rest).predict_proba(rows[::2, rest])
    rule = fb.Rule(model, nodata=-9999, missing="marginalize")
    for given in (
        marked,
        np.where(marked == -9999, np.nan, marked),
        np.ma.masked_equal(marked, -9999),
    ):
        assert_allclose(rule.posteriors(given)[::2], expected, atol=1e-9)
        assert rule.decide(given)[1] == "nodata"
    is_nodata = fb.Rule(model, nodata=np.nan).decide(NEW) == "nodata"
    assert_array_equal(is_nodata, NEW.isna().any(axis=1))


def test_nodata_matches_neither_a_feature_nor_the_place_of_a_level():
    model = fb.fit(X[["income", "job", "home"]], Y, encoding="linear")
    assert (model.encode(NEW) == 0).any()
    assert_array_equal(fb.Rule(model, nodata=0).decide(NEW), model.predict(NEW))
    with pytest.raises(ValueError, match="also the place of one of its levels"):
        fb.Rule(model, nodata=0).decide(np.ma.masked_equal([[1, 5, 0]], 5))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("components", [1, 2])
def test_a_wild_number_is_an_outlier_and_a_rare_level_is_not(encoding, components):
    table = X.assign(home=X.home.where(X.index % 100 != 0, "boat"))
    model = fb.fit(table, Y, encoding=encoding, components=components, shrinkage=0.01)
    boats = NEW.assign(home="boat")
    assert np.mean(model.p_values(boats).max(axis=1) < 0.01) > 0.1
    limit = fb.outlier_distance(model, NEW[:1500], 0.02)
    for rule in (fb.Rule(model, outlier_level=0.01), fb.Rule(model, outlier_distance=limit)):
        is_flagged = rule.decide(NEW) == "outlier"
        assert 0 < is_flagged.mean() < 0.04
        assert_array_equal(rule.decide(boats) == "outlier", is_flagged)
        assert_array_equal(rule.decide(NEW)[~is_flagged], model.predict(NEW)[~is_flagged])
        for name in ("amount", "age", "income", "debt"):
            for wild in (-9999, 1e300):
                assert set(rule.decide(NEW[:99].assign(**{name: wild}))) == {"outlier"}
    assert is_flagged[:1500].sum() == pytest.approx(30, abs=1)


def test_outliers_combine_with_nodata_gaps_and_risks():
    rule = fb.Rule(
        MODEL, fb.Loss.zero_one(MODEL.classes, reject=0.4), outlier_level=1e-4, nodata=-5.5
    )
    rows = np.repeat([[200, 40, 0, np.nan, 1, 0, 1, 10]], 3, axis=0)
    rows[1:, 1], rows[2, 4] = -9999, -5.5
    actions, risks = rule.least_risk(rows)
    assert rule.actions[actions[1:]].tolist() == ["outlier", "nodata"]
    assert_allclose(risks, [rule.risk(rows[0]).min(), np.nan, np.nan])
    lenient = fb.Rule(MODEL, outlier_level=1e-4, nodata=-5.5, missing="marginalize")
    assert [lenient.decide(row) == "outlier" for row in rows] == [False, True, True]
    with pytest.raises(ValueError, match="all this model's columns are categories"):
        fb.Rule(MODEL.marginal(["job"]), outlier_level=0.01)


def test_within_the_training_range_numbers_are_judged_by_the_models_own_distances():
    rows, y = dataset(900)
    model = fb.fit(rows, y, encoding="curves")
    is_flagged = fb.Rule(model, outlier_level=0.2).decide_index(rows) == 3
    assert_array_equal(is_flagged, model.p_values(rows).max(axis=1) < 0.2)
    assert is_flagged.any()


def test_only_columns_that_were_redundant_before_draw_a_warning():
    table = X.assign(cube=X.amount**3, twin=X.home.str.upper(), lost=X.income.isna())
    model = fb.fit(table, Y, encoding="ranks")
    assert [model.feature_names[j] for j in model.ignored_features] == ["twin", "lost"]
    with pytest.warns(fb.FitWarning, match="^features 'one', 'none' are constant: left out"):
        model = fb.fit(table.assign(one="same", none=np.nan), Y, encoding="curves")
    assert model.ignored_features == (9, 10, 11, 12)


def test_a_printed_model_says_what_it_did_with_each_column():
    lines = {line.split()[0]: " ".join(line.split()[1:]) for line in repr(MODEL).splitlines()}
    assert lines["age"] == "2 ranks and a curve"
    assert lines["income"] == "2 ranks and a flag for gaps"
    assert lines["home"] == "1 one-hot of 2 levels: 'own', 'rent'"
    assert lines["region"] == "2 class odds of 5 levels: -7, 10, 20, 30, 500"
    assert "p-values are those of the 12 encoded features" in repr(MODEL)
    assert "encoding='curves'" in repr(fb.Rule(MODEL)).splitlines()[0]
    marked = fb.fit(X.assign(home="<b>" + X.home), Y, encoding="linear")._repr_html_()
    assert "&lt;b&gt;own" in marked
    assert "<b>" not in marked


@pytest.mark.parametrize("components", [1, 2])
def test_a_file_holds_the_whole_encoding(options, components, tmp_path):
    rule = fb.Rule(fitted(components=components, **options), outlier_level=0.01, nodata=-1e6)
    fb.save(rule, tmp_path / "rule")
    assert (tmp_path / "rule").read_bytes()[8] == 3
    wild = NEW.assign(age=NEW.age * np.resize([1, 9], len(NEW)))
    for loaded in (fb.load(tmp_path / "rule"), pickle.loads(pickle.dumps(rule))):
        assert_array_equal(loaded.decide(wild), rule.decide(wild))
        assert_array_equal(loaded.posteriors(NEW), rule.posteriors(NEW))
        assert_array_equal(loaded.model.covariances, rule.model.covariances)
        assert repr(loaded.model.levels) == repr(rule.model.levels)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_rows(peak_growth):
    setup = """
        import pandas as pd
        rng, rows = np.random.default_rng(0), 2_000_000
        X = pd.DataFrame({f"x{j}": rng.integers(99, size=rows, dtype="i1") for j in range(20)})
        X["kind"] = pd.Series(["a", "b", "c", "d"] * (rows // 4))
        model = fb.fit(X[:999], np.arange(999) % 2, encoding="curves")
        out = np.ones(rows, np.int8)
    """
    # As float64, the table would take 336 MB.
    assert peak_growth(setup, "model.predict_index(X, out)") < 30e6
