"""Raw tables as users hold them: their containers, their levels, and what is refused."""

import datetime
import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from raw_forms import (
    EXPECTED,
    FORMS,
    MODEL,
    NEW,
    OPTIONS,
    ROWS,
    X,
    Y,
    arrow,
    chunked_dictionaries,
    shuffled_categoricals,
)


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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
