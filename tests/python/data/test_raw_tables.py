"""Raw tables as users hold them, through tune and the integrations."""

import datetime
import io
import warnings

import dask.array as da
import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

import fastbayes as fb
import fastbayes.dask
import fastbayes.xarray
from fastbayes import plot
from fastbayes.sklearn import GaussianBayesClassifier, GaussianBayesClassifierCV
from samples import as_numbers, dataset, raw_table

X, Y = raw_table()
NEW, NEW_Y = raw_table(400, seed=1)
OPTIONS = {"encoding": "curves", "categorical": ["region"]}
MODEL = fb.fit(X, Y, **OPTIONS)
ROWS = as_numbers(NEW, MODEL)
EXPECTED = MODEL.predict_proba(ROWS)
TEXT = ["job", "home"]


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def shuffled_categoricals(frame):
    """Their codes are in another order than the levels, and some of their values never occur."""
    kinds = {name: ["unused", *frame[name].dropna().unique()[::-1]] for name in TEXT}
    return frame.astype({name: pd.CategoricalDtype(own) for name, own in kinds.items()})


def chunked_dictionaries(frame):
    halves = frame[: len(frame) // 2], frame[len(frame) // 2 :]
    return pa.concat_tables(
        [arrow(shuffled_categoricals(half)) for half in halves], promote_options="permissive"
    )


FORMS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "pandas on Arrow": lambda frame: arrow(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "categoricals": shuffled_categoricals,
    "numeric categoricals": lambda frame: frame.astype({"region": "category", "phone": "category"}),
    "empty text": lambda frame: frame.fillna({"job": ""}),
    "empty numbers": lambda frame: frame.astype({"debt": object}).fillna({"debt": ""}),
    "Polars": pl.from_pandas,
    "Polars categoricals": lambda frame: pl.from_pandas(shuffled_categoricals(frame)),
    "Polars enums": lambda frame: pl.from_pandas(frame).cast(
        {"home": pl.Enum(["x", "rent", "own"])}
    ),
    "Arrow": arrow,
    "Arrow dictionaries": chunked_dictionaries,
    "records": lambda frame: frame.to_dict("records"),
    "records with None": lambda frame: arrow(frame).to_pylist(),
    "named tuples": lambda frame: list(frame.itertuples(index=False)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_table_gives_the_same_model_and_answers(form):
    model = fb.fit(form(X), Y, **OPTIONS)
    assert repr(model.levels) == repr(MODEL.levels)
    assert_array_equal(model.predict_proba(ROWS), EXPECTED)
    for part in (NEW, NEW[NEW.columns[::-1]].assign(other="?")):
        assert_array_equal(MODEL.predict_proba(form(part)), EXPECTED)
    for rows in (slice(5, 7), slice(0, 40), slice(3, 4)):
        if form is not chunked_dictionaries or rows.stop - rows.start > 1:
            assert_allclose(MODEL.predict_proba(form(NEW[rows])), EXPECTED[rows], atol=1e-12)


def test_levels_are_sorted_and_keep_their_type():
    assert repr(MODEL.levels) == repr(
        {
            "job": ("clerk", "cook", "driver", "nurse", "smith", "tailor", "élève"),
            "home": ("own", "rent"),
            "phone": (False, True),
            "region": (-7, 10, 20, 500),
        }
    )
    unnamed = fb.fit(X.to_numpy(), Y, encoding="curves", categorical=[-1])
    assert list(unnamed.levels) == [4, 5, 6, 7]
    assert_array_equal(unnamed.predict_proba(NEW.to_numpy()), EXPECTED)
    bands = fb.fit(pd.DataFrame({"age": pd.cut(X.age, [-99, 35, 45, 199])}), Y, encoding="ranks")
    assert bands.levels == {"age": ("(-99, 35]", "(35, 45]", "(45, 199]")}


def test_one_record_in_any_form():
    row = int(NEW.job.isna().argmax())
    record = NEW.iloc[row].to_dict()
    for given in (
        record,
        record | {"job": None},
        NEW.iloc[row],
        list(record.values()),
        ROWS[row].tolist(),
    ):
        assert_allclose(MODEL.predict_proba(given), EXPECTED[row], atol=1e-12)
    assert MODEL._queries.predict.at_once(record | {"job": "cook"}, None, None, None) is not None
    text = fb.fit(X[["home"]].to_numpy(str), Y, encoding="linear")
    assert_array_equal(text.encode(np.array([["rent"], ["own"]])), text.encode([[1], [0]]))


def test_a_long_table_is_matched_block_by_block():
    table = NEW.loc[NEW.index.repeat(400)]
    for form in (FORMS["objects"], shuffled_categoricals, pl.from_pandas, arrow):
        assert_array_equal(MODEL.predict_proba(form(table)), EXPECTED.repeat(400, axis=0))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("rows", [2, 400])
def test_an_unseen_level_counts_as_no_evidence_with_a_warning(form, rows):
    table, expected = NEW[:rows].copy(), ROWS[:rows].copy()
    table.loc[1, ["job", "region"]], expected[1, 4] = ("pilot", 77), -1
    with pytest.warns(
        UserWarning, match="'pilot' in column 'job'; 77 in column 'region'"
    ) as caught:
        found = MODEL.encode(form(table))
    assert len(caught) == 1
    expected = MODEL.encode(expected)
    expected[1, -1] = 0
    assert_array_equal(found, expected)


def test_a_number_for_text_is_a_value_and_never_a_code():
    sizes = pd.DataFrame({"size": np.resize(np.array(["S", "M", 3, "L"], object), len(X))})
    model = fb.fit(sizes, Y, encoding="linear")
    assert model.levels == {"size": ("3", "L", "M", "S")}
    for given in ([{"size": 3}], pd.DataFrame({"size": [3.0]}), pl.DataFrame({"size": [3]})):
        assert_array_equal(model.encode(given), model.encode([["3"]]))
    with pytest.raises(TypeError, match="number 3 at row 1, column 0"):
        model.encode([["L"], [3]])
    assert_array_equal(model.encode([["L"], [2]]), model.encode([["L"], ["M"]]))
    for given in ({"size": 1}, pd.DataFrame({"size": [1]}), pd.Series({"size": 1})):
        with pytest.raises(
            TypeError, match="number 1 at row 0, column 'size', but that column's levels"
        ):
            model.predict(given)


def test_text_in_a_column_of_numbers_is_named():
    ages = NEW.age.astype(str).where(NEW.index != 7, "?")
    for given in (NEW.assign(age=ages), pl.from_pandas(NEW.assign(age=ages))):
        with pytest.raises(TypeError, match=r"text '\?' at row 7, column 'age'"):
            MODEL.predict(given)
    with pytest.raises(TypeError, match="text '41' at row 0, column 'age'"):
        MODEL.predict(NEW.iloc[0].to_dict() | {"age": "41"})


DAYS = pd.Timestamp("2020-01-13") + pd.to_timedelta(np.arange(len(X)) % 9, "D")
AMOUNTS = (X.amount * 10).map("{:,.2f}".format)
SAVED = io.StringIO(
    X[["age"]].round().where(X.index.to_series() < 3, X.age, axis=0).to_csv(sep=";", decimal=",")
)


@pytest.mark.parametrize("form", [FORMS["pandas"], FORMS["records"], pl.from_pandas, arrow])
@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (
            X.age.astype(str).where(X.index != 12, "?"),
            r"mostly numbers.* '\?' in row 12.*na_values",
        ),
        (X.age.astype(str).where(X.index % 9 == 0, "n/a"), "mostly numbers.* 'n/a' in row 1;"),
        (pd.read_csv(SAVED, sep=";").age, r"mostly numbers.* '\d+,0' in row 0.*decimal"),
        ("R$ " + AMOUNTS, "mostly numbers"),
        (X.age.round().astype(int).astype(str) + " kg", r"mostly numbers.* '\d+ kg' in row 0"),
        ("$" + AMOUNTS, r"mostly numbers.* '\$.*' in row 0"),
        (AMOUNTS.str.replace(",", "\u202f") + " %", "mostly numbers"),
        (X.region.astype(str), r"mostly numbers.*categorical=\['odd'\]"),
        (DAYS, "dates or times; derive numbers"),
        (DAYS.date, "dates or times; derive numbers"),
        (DAYS - DAYS[0], "dates or times; derive numbers"),
        *(
            (DAYS.strftime(pattern), "dates or times, such as .* in row 0; derive numbers")
            for pattern in (
                "%Y-%m-%d",
                "%d.%m.%Y",
                "%m/%d/%y %H:%M",
                "%d %b %Y",
                "%d-%b",
                "%A, %B %d, %Y",
                "%Y-%m",
                "%I:%M%p",
            )
        ),
        (
            "ID-" + X.index.astype(str),
            "nearly all distinct, with 1,500 levels in 1,500 cells.*leave it out",
        ),
        (X.home + "x" * 1000, "past the limit of 1000"),
        (X.home + "\0", "NUL"),
    ],
)
def test_text_that_is_no_category_is_refused(form, cells, words):
    table = form(X.assign(odd=cells))
    for call in (lambda: fb.tune(table, Y), lambda: fb.fit(table, Y, encoding="ranks")):
        with pytest.raises((TypeError, ValueError), match=f"column 'odd' .*{words}"):
            call()


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (X.age.astype(object).where(X.index != 12, "?"), r"'\?' in row 12"),
        ([[1, 2]] * len(X), "collections"),
        ([datetime.time(9), "noon"] * 750, "dates or times"),
        ([1j] * len(X), "holds a complex"),
        ([b"caf\xe9"] * len(X), "not UTF-8"),
    ],
)
def test_cells_that_are_neither_numbers_nor_text_are_refused(cells, words):
    with pytest.raises((TypeError, ValueError), match=f"column 'odd' .*{words}"):
        fb.tune(X.assign(odd=pd.Series(cells, dtype=object)), Y)


def test_text_that_only_looks_odd_can_be_declared_a_category():
    codes = X.region.astype(str).str.zfill(5)
    for table, named in (
        (X.assign(zip=codes), ["zip"]),
        (X.assign(zip=codes.astype("category")), None),
    ):
        assert "00010" in fb.fit(table, Y, encoding="ranks", categorical=named).levels["zip"]
    ranges = np.resize(["14-17", "18-24", "1st", "4-6 years", "May", "36 months"], len(X))
    assert len(fb.fit(X.assign(age=ranges), Y, encoding="ranks").levels["age"]) == 6


@pytest.mark.parametrize("twin", ["Own", "own ", "\uff4fwn"])
def test_levels_that_nearly_match_draw_a_warning(twin):
    with pytest.warns(fb.FitWarning, match=r"column 'home', the levels .* differ only in case"):
        model = fb.fit(X.assign(home=X.home.where(X.index % 9 != 0, twin)), Y, encoding="ranks")
    assert twin in model.levels["home"]


def test_the_limits_on_levels():
    y = np.arange(2 * 65_537) % 2
    codes = np.arange(len(y))[:, None] // 2
    model = fb.fit(codes[2:], y[2:], encoding="linear", categorical=[0], shared=True)
    assert len(model.levels[0]) == 65_536
    for table in (codes, np.char.add("a", codes.astype(str))):
        with pytest.raises(ValueError, match="more levels than the limit of 65,536"):
            fb.fit(table, y, encoding="linear", categorical=[0])
    with pytest.raises(ValueError, match="for 200 classes, past the limit"):
        fb.fit(codes[2:], np.arange(len(y) - 2) % 200, encoding="linear", categorical=[0])


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "column 'job' is .*call tune, or fit with an encoding|'smith'.*fit with an encoding"),
        ({"encoding": "auto"}, "encoding must be None or one of"),
        ({"categorical": ["region"]}, "categorical needs an encoding"),
        ({"encoding": "ranks", "categorical": "region"}, r"such as \['region'\]"),
        ({"encoding": "ranks", "categorical": ["zip"]}, "there is no feature 'zip'"),
        ({"encoding": "ranks", "categorical": [True] * 8}, "not a mask"),
        (
            {"encoding": "ranks", "categorical": ["age"]},
            "in row 0, but numeric levels must be whole",
        ),
    ],
)
def test_wrong_options_name_their_cure(keywords, words):
    with pytest.raises((TypeError, ValueError), match=words):
        fb.fit(X, Y, **keywords)


def test_errors_of_a_whole_table_name_their_cause():
    with pytest.raises(ValueError, match="there are no features"):
        fb.tune(X[[]], Y)
    with pytest.raises(ValueError, match="'age'"):
        fb.fit(X.assign(age=X.age * 1e200), Y, encoding="ranks")


def test_plain_fit_refuses_gaps_and_takes_records():
    with pytest.raises(ValueError, match=r"NaN at row .*column 'debt'.*fit with an encoding"):
        fb.fit(X[["debt"]], Y)
    numbers = X[["age", "amount"]]
    assert_array_equal(fb.fit(numbers.to_dict("records"), Y).means, fb.fit(numbers, Y).means)
    with pytest.raises(ValueError, match="row 0 of X lacks the key 'b'"):
        fb.fit([{"a": 1}, {"a": 2, "b": 3}], [0, 1])


def test_float32_rows_must_hold_the_levels():
    model = fb.fit((X[["region"]] + 2**30).to_numpy(), Y, encoding="ranks", categorical=[0])
    with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match="pass float64"):
        model.predict(np.float32([[2**30 + 10]]))


def log_loss(model, rows, y):
    return -model.predict_log_proba(rows)[
        np.arange(len(y)), np.searchsorted(model.classes, y)
    ].mean()


@pytest.mark.parametrize("with_extras", [False, True])
def test_tune_chooses_an_encoding_and_its_options_give_the_model(with_extras):
    weights = np.arange(len(X)) % 4 if with_extras else None
    groups = np.arange(len(X)) // 10 if with_extras else None
    tuned = fb.tune(X, Y, sample_weight=weights, groups=groups, categorical=["region"], seed=3)
    assert {each["options"]["encoding"] for each in tuned.candidates} == {
        "linear",
        "ranks",
        "curves",
    }
    assert f"encoding={tuned.model.encoding!r}" in repr(tuned)
    again = fb.fit(X, Y, sample_weight=weights, **tuned.options)
    assert_array_equal(again.log_density(NEW), tuned.model.log_density(NEW))
    assert np.isfinite(tuned.posteriors).all()
    assert log_loss(tuned.model, *raw_table(9000, seed=2)) < 0.3


def test_out_of_fold_scores_have_seen_none_of_their_own_labels():
    splits = list(KFold(3).split(X))
    fixed = {"covariance_type": "full", "shared": True, "shrinkage": 0.1, "components": 1}
    tuned = fb.tune(X, Y, cv=splits, shrinkage_target="diagonal", **fixed, **OPTIONS)
    for train, test in splits:
        own = fb.fit(X.iloc[train], Y[train], **fixed, **OPTIONS).with_priors(tuned.model.priors)
        own = own.with_calibration(tuned.model.temperature, tuned.model.biases)
        assert_allclose(tuned.posteriors[test], own.predict_proba(X.iloc[test]), atol=1e-9)


def test_tune_encodes_complete_numbers_only_if_that_clearly_helps_and_is_allowed():
    rows, y = dataset(900)
    skewed = np.exp(3 * rows / rows.std())
    assert fb.tune(rows, y).model.encoding is None
    assert fb.tune(skewed, y).model.encoding in ("ranks", "curves")
    for fixed in ({"shared": True}, {"components": 1}, {"covariance_type": "diag"}):
        assert fb.tune(skewed, y, **fixed).options["encoding"] is None
        assert fb.tune(skewed, y, encoding="auto", **fixed).model.encoding is not None
    assert fb.tune(skewed, y, encoding=None).model.encoding is None
    assert fb.tune(X[["amount", "phone"]], Y, shared=True).model.encoding is None
    assert fb.tune(X[["amount", "debt"]], Y, shared=True).model.encoding is not None
    with pytest.raises(ValueError, match="infinity at row 3, column 'age'"):
        fb.tune(X.assign(age=X.age.where(X.index != 3, np.inf)), Y)


def test_tune_does_not_warn_of_a_level_that_one_class_never_has():
    table = X.assign(record=np.where((Y == "bad") & (X.index % 2 == 0), "yes", "no"))
    with pytest.warns(fb.FitWarning, match="'record=yes' is constant within class 'good'"):
        fb.fit(table, Y, encoding="ranks")
    # Whichever of these had won, it would have needed no rescue.
    tuned = fb.tune(table, Y, pooling=0, shared=False)
    assert min(each["options"]["shrinkage"] or 0 for each in tuned.candidates) > 0


@pytest.mark.parametrize(
    "form", [FORMS["pandas"], FORMS["records"], FORMS["Polars"], pd.DataFrame.to_numpy]
)
def test_the_estimators_take_raw_tables(form):
    estimator = GaussianBayesClassifier(encoding="curves", categorical=[7]).fit(form(X), Y)
    assert_array_equal(estimator.predict_proba(form(NEW)), EXPECTED)
    assert estimator.n_features_in_ == 8
    assert not hasattr(estimator, "partial_fit")
    tuned = GaussianBayesClassifierCV(categorical=[7]).fit(form(X), Y)
    assert_array_equal(tuned.predict(form(NEW)), fb.tune(X, Y, categorical=[7]).model.predict(NEW))
    again = GaussianBayesClassifier(**tuned.best_params_).fit(form(X), Y)
    assert_array_equal(
        again.model_.log_density(NEW.to_numpy()), tuned.model_.log_density(NEW.to_numpy())
    )


def test_an_estimators_attributes_keep_their_shapes():
    rows = np.random.default_rng(0).normal(size=(2000, 2))
    y = np.digitize(np.abs(rows).sum(axis=1), [0.7, 1.2, 1.7, 2.3])
    plain = GaussianBayesClassifier(shared=True).fit(rows, y)
    names = ["means_", "covariance_", "xbar_", "scalings_", "explained_variance_ratio_"]
    for encoding in ("linear", "curves"):
        own = GaussianBayesClassifier(shared=True, encoding=encoding).fit(rows, y)
        assert own.transform(rows).shape == plain.transform(rows).shape
        assert own.model_.encoded.n_features == (4 if encoding == "curves" else 2)
        assert not hasattr(own, "coef_")
        for name in names:
            assert getattr(own, name).shape == getattr(plain, name).shape
            if encoding == "linear":
                assert_allclose(getattr(own, name), getattr(plain, name))


@pytest.mark.parametrize("form", [FORMS["pandas"], FORMS["categoricals"]])
def test_dask_predicts_on_raw_frames_and_arrays(form):
    lazy = dd.from_pandas(form(NEW), npartitions=3)
    assert_array_equal(fb.dask.predict(MODEL, lazy, "posteriors").compute(), EXPECTED)
    found = fb.dask.predict(MODEL, da.from_array(ROWS, chunks=(100, 3))).compute()
    assert_array_equal(found, MODEL.predict(NEW))


@pytest.mark.parametrize("chunks", [None, {"y": 7}])
def test_xarray_takes_gaps_and_categories(chunks):
    def cube_of(rows):
        pixels = np.nan_to_num(rows, nan=-9999).T.reshape(8, 20, -1)
        return xr.DataArray(
            pixels, {"band": list(X)}, ("band", "y", "x"), attrs={"_FillValue": -9999}
        )

    cube = cube_of(ROWS) if chunks is None else cube_of(ROWS).chunk(chunks)
    found = fb.xarray.predict(MODEL, cube, output="posteriors")
    assert_array_equal(found.values.reshape(2, -1).T, EXPECTED)
    labels = xr.DataArray(Y.reshape(20, -1), dims=("y", "x"))
    named = ["job", "home", "phone", "region"]
    model = fb.xarray.fit(
        cube_of(as_numbers(X, MODEL)), labels, encoding="curves", categorical=named
    )
    assert_array_equal(model.predict_proba(ROWS), EXPECTED)


def test_xarray_matches_a_variable_of_text():
    cube = xr.Dataset({name: ("x", NEW[name].to_numpy()) for name in NEW})
    assert_array_equal(fb.xarray.predict(MODEL, cube, output="label"), MODEL.predict(NEW))


@pytest.mark.parametrize("components", [1, 2])
def test_analysis_is_that_of_the_encoded_model(components):
    model = fb.fit(X, Y, components=components, **OPTIONS).with_calibration(1.3)
    few = {"n_samples": 2048}
    calls = [
        lambda model, _: fb.expected_risk(model, **few).confusion,
        lambda model, _: fb.bayes_error(model, **few),
        lambda model, _: [fb.chernoff_bound(model), fb.bhattacharyya_bound(model)],
        lambda model, _: fb.minimax(model, **few).priors,
        lambda model, _: fb.reject_curve(model, **few).risk,
        lambda model, rows: fb.evaluate(model, rows, NEW_Y).confusion,
        lambda model, rows: fb.estimate_priors(model, rows),
        lambda model, rows: fb.minimax(model, data=(rows, NEW_Y)).rule.decide_index(rows),
        lambda model, rows: fb.neyman_pearson(
            model, "bad", 0.1, data=(rows, NEW_Y)
        ).rule.decide_index(rows),
        lambda model, rows: fb.roc_curve(model, "bad", data=(rows, NEW_Y)).auc,
        lambda model, rows: fb.reject_curve(model, data=(rows, NEW_Y)).risk,
    ]
    if components == 1:
        calls.append(lambda model, _: fb.roc_curve(model, "bad").auc)
        calls.append(
            lambda model, rows: fb.neyman_pearson(model, "bad", 0.1).rule.decide_index(rows)
        )
    for call in calls:
        assert_allclose(call(model, NEW), call(model.encoded, model.encode(NEW)))


def test_the_expected_share_of_outliers_is_that_of_the_numbers():
    model = fb.fit(X, np.zeros(len(X), int), encoding="ranks")
    report = fb.expected_risk(fb.Rule(model, outlier_distance=2), n_samples=1 << 14)
    # A chi-square of five numeric columns passes 4 with this probability.
    assert report.confusion[0, 1] == pytest.approx(0.5494, abs=0.005)


@pytest.mark.parametrize("encoding", ["ranks", "curves"])
def test_pictures_are_in_the_columns_own_units(encoding):
    plt.switch_backend("agg")
    model = fb.fit(X[["amount", "age"]], Y, encoding=encoding)
    ax = plot.densities(model.marginal(["age"]), ax=plt.figure().gca())
    areas = [
        np.sum(np.diff(x) * heights[1:])
        for x, heights in (line.get_data() for line in ax.lines[:2])
    ]
    assert sum(areas) == pytest.approx(1, abs=0.02)
    assert encoding == "curves" or np.allclose(areas, model.priors, atol=0.02)
    assert X.age.min() <= ax.get_xlim()[0] < 20
    plot.posteriors(model.marginal(["amount"]), ax=plt.figure().gca())
    ax = plot.regions(model, data=(X, Y), ax=plt.figure().gca())
    assert_allclose(
        ax.images[0].get_extent(), [X.amount.min(), X.amount.max(), X.age.min(), X.age.max()]
    )
    with pytest.raises(ValueError, match="is for numbers, but 'job' has levels"):
        plot.regions(MODEL.marginal(["age", "job"]))
    plt.close("all")


@pytest.mark.parametrize(("name", "most"), [("splice", 0.15), ("hmda", 0.3), ("titanic", 0.5)])
def test_real_tables_tune_without_a_warning(reference, name, most):
    table = reference(f"tables/{name}.csv.gz")
    train, test = (table[table.split == half].drop(columns="split") for half in ("train", "test"))
    model = fb.tune(train.drop(columns="label"), train.label).model
    with warnings.catch_warnings(action="ignore"):
        assert log_loss(model, test, test.label) < most
