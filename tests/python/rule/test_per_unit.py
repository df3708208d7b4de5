"""Costs that grow with a row's amounts."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import fastbayes.dask
import fastbayes.xarray
from fastbayes import plot
from oracle import assert_picks_greatest, mixture_scores
from policies import ACTIONS, FIRST, FIXED, loss_of, risks, rule_with_amounts, tables
from samples import LAYOUTS, draw, random_mixture, random_model, raw_table

MODEL = random_model(3, 5)
X = draw(MODEL, 400)[0]
TABLE, LABELS = raw_table(classes=3)
ENCODED = fb.fit(TABLE, LABELS, encoding="curves", categorical=["region"])


def exact_risks(model, rows):
    return risks(mixture_scores(model, rows)["predict_proba"], rows[:, 0], rows[:, 3])


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 3, 500])
@pytest.mark.parametrize("is_mixture", [False, True])
def test_risks_and_decisions_are_those_of_each_rows_own_costs(structure, is_mixture, count, dtype):
    model = random_mixture(5, *structure) if is_mixture else random_model(3, 5, *structure)
    model = model.with_calibration(1.3, [0.2, 0, 0]) if is_mixture else model
    rule, rows = rule_with_amounts(model), draw(model.components, count)[0].astype(dtype)
    expected, tolerance = exact_risks(model, rows), 1e-4 if dtype == np.float32 else 1e-10
    assert_allclose(rule.risk(rows), expected, atol=tolerance)
    assert_picks_greatest(rule.decide_index(rows), -expected, tolerance)
    taken, least = rule.least_risk(rows)
    assert_picks_greatest(taken, -expected, tolerance)
    assert_allclose(least, expected.min(axis=1), atol=tolerance)


@pytest.mark.kernels
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16, np.uint8])
def test_amounts_are_read_in_any_layout(layout, dtype):
    rows = np.abs(2 * X).astype(dtype)
    found = rule_with_amounts(MODEL).risk(LAYOUTS[layout](rows))
    assert_allclose(found, exact_risks(MODEL, rows), atol=1e-3 if dtype == np.float32 else 1e-10)


@pytest.mark.kernels
def test_a_rows_bits_do_not_depend_on_the_signs_of_its_neighbours():
    rule, rows = rule_with_amounts(MODEL), np.abs(X)
    mixed = rows.copy()
    mixed[1::2] *= -1
    assert_array_equal(rule.risk(mixed)[::2], rule.risk(rows)[::2])


@pytest.mark.slow
@pytest.mark.kernels
@pytest.mark.parametrize("encoding", [None, "ranks"])
@pytest.mark.parametrize(
    ("d", "spread", "way"), [(12, 2, "screened"), (64, 14, "abandoned")], ids=["near", "apart"]
)
@pytest.mark.parametrize("size", [1, 1e11])
def test_the_shortcut_takes_amounts_and_changes_no_decision(size, d, spread, way, encoding):
    rows, y = draw(random_model(12, d, spread=spread), 40_000)
    rows[:, 1] *= size
    rng = np.random.default_rng(0)
    fixed, per_unit = rng.random((2, 5, 12))
    # Half the classes cost nothing by the amount. A large one then makes the others count, however
    # unlikely they are.
    per_unit[:, :6] = 0
    rule = fb.Rule(
        fb.fit(rows, y, encoding=encoding),
        fb.Loss(fixed, rows="action"),
        per_unit={1: fb.Loss(per_unit, rows="action")},
    )
    route = rule._core.route(rows)
    assert route[way] > (5000 if size == 1 else 0)
    assert_array_equal(rule.decide_index(rows), rule.risk(rows).argmin(axis=1))


@pytest.mark.parametrize("encoding", ["linear", "ranks", "curves"])
@pytest.mark.parametrize("components", [1, 3])
@pytest.mark.filterwarnings("ignore:.*got fewer components")
def test_a_large_raw_table_is_decided_as_its_rows_are(options, components, encoding):
    table, y = raw_table(9000, classes=3)
    # The flag of the first column's gaps moves the others' features.
    table = table[["income", "age", "amount"]]
    model = fb.fit(table, y, encoding=encoding, components=components, **options)
    expected = risks(model.predict_proba(table), table["amount"], table["age"]).argmin(axis=1)
    assert_array_equal(rule_with_amounts(model, "amount", "age").decide_index(table), expected)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 3000])
def test_classes_whose_odds_underflow_still_decide(count, dtype):
    model = fb.Model([[0, 0], [60, 0], [-60, 0]], np.eye(2), shared=True)
    per_unit = fb.Loss([[0, 1, 0], [0, 0, 1]], rows="action")
    rule = fb.Rule(model, fb.Loss(np.zeros((2, 3)), rows="action"), per_unit={1: per_unit})
    # The second feature is the amount, and 0 makes the actions tie.
    for row, expected in ([1, 2], 1), ([-1, 2], 0), ([1, -2], 0), ([-1, -2], 1), ([1, 0], 0):
        assert set(rule.decide_index(np.tile(np.array(row, dtype), (count, 1)))) == {expected}


def test_a_huge_amount_makes_an_unlikely_class_count():
    # The odds of the second class are exp(-110), which float32 cannot hold.
    model = fb.Model([[0, 0], [1, 0]], np.diag([1 / 220, 1]), shared=True, ignored_features=[1])
    fixed, per_unit = (fb.Loss(m, rows="action") for m in ([[0, 0], [1e-11, 0]], [[0, 1], [0, 0]]))
    rows = np.tile([[0, 1e36], [0, 1e38]], (2000, 1))
    for each in rows, rows.astype(np.float32), rows[:2]:
        taken = fb.Rule(model, fixed, per_unit={1: per_unit}).decide_index(each)
        assert_array_equal(taken, np.arange(len(each)) % 2)


@pytest.mark.slow
def test_a_huge_amount_does_not_magnify_the_odds_of_an_abandoned_class():
    model = random_model(12, 64, spread=14, ignored_features=[1])
    rows = draw(model, 40_000)[0]
    rows[:, 1] = 9e11
    fixed, per_unit = np.zeros((2, 2, 12))
    fixed[1], per_unit[0, 6:] = 1e-6, 1
    rule = fb.Rule(
        model, fb.Loss(fixed, rows="action"), per_unit={1: fb.Loss(per_unit, rows="action")}
    )
    assert rule._core.route(rows)["abandoned"] > 0
    assert_array_equal(rule.decide_index(rows), rule.risk(rows).argmin(axis=1))


def test_an_encoding_leaves_the_amounts_raw():
    rule = rule_with_amounts(ENCODED, "amount", "region")
    posteriors = mixture_scores(ENCODED.encoded, ENCODED.encode(TABLE))["predict_proba"]
    expected = risks(posteriors, TABLE["amount"], TABLE["region"])
    assert_allclose(rule.risk(TABLE), expected, atol=1e-8)
    assert_array_equal(rule.decide_index(TABLE), expected.argmin(axis=1))
    assert rule.decide(TABLE.iloc[7].to_dict()) == ACTIONS[expected[7].argmin()]
    assert list(rule.per_unit) == ["amount", "region"]


@pytest.mark.parametrize("nodata", [None, -9999])
def test_gaps_outliers_and_row_priors(structure, nodata):
    model = random_model(3, 5, *structure)
    rows = draw(model, 300)[0]
    rows[::3, 1], rows[::4, 4], rows[5, 2] = np.nan, nodata or np.nan, 50
    priors = np.random.default_rng(0).dirichlet([3, 3, 3], len(rows))
    options = {"missing": "marginalize", "nodata": nodata, "outlier_distance": 3}
    plain, rule = fb.Rule(model, **options), rule_with_amounts(model, **options)
    expected = risks(plain.posteriors(rows, priors=priors), rows[:, 0], rows[:, 3])
    assert_allclose(rule.risk(rows, priors=priors), expected, atol=1e-10)
    is_outlier = plain.decide_index(rows) == 3
    assert is_outlier[5]
    taken = rule.decide_index(rows, priors=priors)
    assert_array_equal(taken, np.where(is_outlier, 4, expected.argmin(axis=1)))


@pytest.mark.parametrize("count", [1, 6, 5000])
@pytest.mark.parametrize(
    ("options", "value", "words"),
    [
        ({}, np.nan, "missing"),
        ({}, -np.inf, "too large"),
        ({}, 1e305, "too large"),
        ({"missing": "marginalize"}, np.nan, "missing"),
        ({"missing": "marginalize", "nodata": -9999}, -9999, "missing"),
    ],
)
def test_a_bad_amount_names_its_row(structure, options, value, words, count):
    model = random_model(3, 5, *structure)
    rule, rows = rule_with_amounts(model, **options), draw(model, count)[0]
    rows[count - 1, 3] = value
    for ask in rule.decide, rule.risk, rule.least_risk:
        with pytest.raises(
            ValueError, match=f"row {count - 1}, the amount in column 3 is .*{words}"
        ):
            ask(rows)


def test_a_gap_that_the_encoding_takes_is_no_amount():
    rule = rule_with_amounts(ENCODED, "amount", "age", outlier_distance=4)
    table = TABLE.copy()
    table.loc[1400, "age"] = np.nan
    with pytest.raises(ValueError, match="row 1400, the amount in column 'age' is missing"):
        rule.decide(table)
    assert_array_equal(rule.posteriors(table), ENCODED.predict_proba(table))
    marking = rule_with_amounts(ENCODED, "amount", "age", nodata=-1e9)
    assert marking.decide(table.fillna({"age": -1e9}))[1400] == "nodata"


def test_costs_per_unit_are_matched_by_label():
    model = random_model(3, 5, classes=list("abc"))
    turned = fb.Loss(FIRST[::-1, ::-1], rows="action", actions=ACTIONS[::-1], classes=list("cba"))
    fixed = fb.Loss(FIXED, rows="action", actions=ACTIONS, classes=list("abc"))
    assert_array_equal(fb.Rule(model, fixed, per_unit={-1: turned}).per_unit[4].matrix, FIRST)
    # Without a loss, every error costs 1 besides.
    rule = fb.Rule(model, per_unit={0: fb.Loss(FIRST[:3], rows="action")})
    costs = 1 - np.eye(3) + X[:, 0, None, None] * FIRST[:3]
    assert_allclose(
        rule.risk(X), np.einsum("nk,nak->na", model.predict_proba(X), costs), atol=1e-12
    )


def test_a_loss_without_classes_is_refused_beside_one_in_another_order():
    turned = fb.Loss(FIRST[:, ::-1], rows="action", actions=ACTIONS, classes=[2, 1, 0])
    straight = fb.Loss(FIRST, rows="action", actions=ACTIONS, classes=[0, 1, 2])
    unnamed = loss_of(FIXED)
    for loss, *others in (turned, unnamed), (unnamed, turned), (straight, turned, unnamed):
        with pytest.raises(ValueError, match="name the classes of every loss"):
            fb.Rule(MODEL, loss, per_unit=dict(enumerate(others)))
    assert_array_equal(fb.Rule(MODEL, straight, per_unit={0: unnamed}).per_unit[0].matrix, FIXED)


@pytest.mark.parametrize(
    ("per_unit", "error", "words"),
    [
        ({"salary": loss_of(FIRST)}, ValueError, "per_unit .* no feature 'salary'"),
        ({"job": loss_of(FIRST)}, ValueError, "'job' is text"),
        ({"amount": loss_of(FIRST), 0: loss_of(FIRST)}, ValueError, "two sets"),
        ({"amount": fb.Loss(FIRST, rows="action")}, ValueError, "give both the same"),
        ({"amount": FIRST}, TypeError, "must be a fastbayes.Loss"),
        (loss_of(FIRST), TypeError, "must be a mapping"),
    ],
)
def test_wrong_costs_per_unit_are_refused(per_unit, error, words):
    with pytest.raises(error, match=words):
        fb.Rule(ENCODED, loss_of(FIXED), per_unit=per_unit)


def test_what_needs_one_fixed_loss_refuses_by_name():
    line = fb.Model([[0], [4]], [[1]], shared=True)
    rule = fb.Rule(line, per_unit={0: fb.Loss([[0, 2], [1, 0]], rows="action")})
    for call in (
        lambda: fb.expected_risk(rule),
        lambda: rule.threshold,
        lambda: rule.boundary(0, 1),
        lambda: plot.densities(rule),
        lambda: rule.decide([[1.0]], costs=1 - np.eye(2)),
    ):
        with pytest.raises(ValueError, match="per_unit"):
            call()


def test_a_rule_that_can_take_only_one_action_warns():
    free = np.where(np.arange(4)[:, None] == 2, 0, FIXED)
    with pytest.warns(UserWarning, match="only 'refer', as"):
        fb.Rule(MODEL, loss_of(free))
    with pytest.warns(UserWarning, match="only 'refer' for amounts of 0 or more"):
        fb.Rule(MODEL, loss_of(free), per_unit={0: loss_of(FIRST)})
    rule = fb.Rule(MODEL, loss_of(0 * FIXED), per_unit={0: loss_of(FIXED)})
    assert len(set(rule.decide(np.abs(X)))) > 1


def test_the_file_the_pickle_dask_and_xarray_keep_the_whole_policy(tmp_path):
    rule = rule_with_amounts(MODEL).with_budget("refer", 0.05, X)
    expected = (exact_risks(MODEL, X) + rule.surcharges).argmin(axis=1)
    assert (expected != exact_risks(MODEL, X).argmin(axis=1)).any()
    fb.save(rule, tmp_path / "rule")
    for copy in fb.load(tmp_path / "rule"), pickle.loads(pickle.dumps(rule)):
        assert_array_equal(copy.decide_index(X), expected)
        assert repr(copy) == repr(rule)
    lazy = fb.dask.predict(rule, da.from_array(X, (150, 2)), output="index")
    assert_array_equal(lazy.compute(), expected)
    cube = xr.DataArray(X.T.reshape(5, 20, 20), dims=("band", "y", "x"))
    for each in cube, cube.chunk({"y": 7}):
        assert_array_equal(fb.xarray.predict(rule, each).values.ravel(), expected)
    raw = rule_with_amounts(ENCODED, "amount", "age").with_budget("refer", 0.05, TABLE)
    assert list(fb.dask.predict(raw, dd.from_pandas(TABLE, 3)).compute()) == list(raw.decide(TABLE))


def test_a_missing_amount_on_dask_names_its_block_and_its_row_there():
    rule, rows = rule_with_amounts(MODEL), X.copy()
    rows[317, 3] = np.nan
    cube = xr.DataArray(rows.T.reshape(5, 20, 20), dims=("band", "y", "x"))
    frame = dd.from_pandas(pd.DataFrame(rows), chunksize=150)
    for lazy, place in (
        (fb.dask.predict(rule, da.from_array(rows, (150, 2))), "in block 2, .*row 17"),
        (fb.dask.predict(rule, frame), "in block 2, .*row 17"),
        (fb.xarray.predict(rule, cube.chunk(y=7, x=10)), r"in block \(2, 1\), .*row \(1, 7\)"),
    ):
        with pytest.raises(ValueError, match=place):
            lazy.compute()


def test_printing_shows_the_whole_policy():
    rule = rule_with_amounts(ENCODED, "amount", "age").with_budget("refer", 0.05, TABLE)
    for text in repr(rule), rule._repr_html_():
        assert text.count("for each unit of") == 2
        assert f"{rule.surcharges[2]:.4g}" in text.partition("within the budgets")[2]


def test_evaluate_charges_the_amounts_and_never_the_surcharges():
    rows, y = draw(MODEL, 400)
    rule = rule_with_amounts(MODEL, outlier_distance=3).with_budget("refer", 0.05, rows)
    taken = rule.decide_index(rows)
    kept = np.flatnonzero(taken < 4)
    paid = tables(rows[:, 0], rows[:, 3])[kept, taken[kept], y[kept]]
    report = fb.evaluate(rule, rows, y)
    assert rule.surcharges[2] > 0
    assert report.risk == pytest.approx(paid.mean())
    assert report.standard_error == pytest.approx(paid.std(ddof=1) / np.sqrt(len(paid)))
    assert report.interval()[0] < report.risk < report.interval()[1]
