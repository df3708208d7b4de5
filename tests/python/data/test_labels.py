"""Labels come back in the type that they came in, and bad ones are refused."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
from samples import dataset

X, INDEX = dataset()
PREDICTED = fb.fit(X, INDEX).predict(X)

LABELS = [
    np.array([-5, 0, 2**62]),
    np.array([3, 1, 2], np.int8),
    np.array([300, 1, 2], np.uint16),
    np.array([2**63 - 1, 1, 2], np.uint64),
    np.array([1.0, -2.0, 1e15]),
    np.array([1, 2, 3], np.float32),
    np.array(["正常", "異常", "неясно"]),
    np.array(["", "$x$", "🙂" * 40]),
    np.array(["10", "9", "09"]),
    np.array(["b", "a\0", "a"], dtype=object),
    np.array([b"abc", b"abd", b"x"]),
]
if hasattr(np.dtypes, "StringDType"):
    LABELS.append(np.array(["b", "a", "é"], dtype="T"))


@pytest.mark.filterwarnings("ignore:the blank label")
@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: str(labels.dtype))
def test_labels_come_back_as_they_went_in(labels):
    model = fb.fit(X, labels[INDEX])
    assert_array_equal(model.classes, np.sort(labels), strict=True)
    assert_array_equal(model.predict(X), labels[PREDICTED], strict=True)
    rule = fb.Rule(model, fb.Loss.zero_one(labels.tolist()))
    assert_array_equal(rule.decide(X), labels[PREDICTED], strict=True)
    assert model.predict(X[0]) == labels[PREDICTED[0]]
    assert fb.fit(X, labels[INDEX].tolist()).predict(X).tolist() == labels[PREDICTED].tolist()


def test_booleans():
    for y in (INDEX == 1, (INDEX == 1).tolist()):
        assert_array_equal(
            fb.fit(X, y).predict(X), fb.fit(X, (INDEX == 1) * 1).predict(X) == 1, strict=True
        )


def test_spellings_of_one_label():
    signed_zeros = np.where(INDEX == 0, np.resize([0.0, -0.0], len(X)), INDEX)
    mixed_numbers = [float(k) if row % 2 else int(k) for row, k in enumerate(INDEX)]
    for y in (
        signed_zeros,
        mixed_numbers,
        INDEX[:, None],
        INDEX.astype(">i4"),
        INDEX.astype(object),
    ):
        assert_array_equal(fb.fit(X, y).predict(X), PREDICTED)


def test_many_classes_of_long_text():
    names = np.array([f"a long shared prefix {k:05}" for k in range(3000)])
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(3000), 2))
    moments = fb.Moments("diag").update(y[:, None], names[y])
    assert_array_equal(moments.classes, names)
    assert_array_equal(moments.means[:, 0], np.arange(3000))


@pytest.mark.parametrize(
    ("y", "error", "words"),
    [
        ([0, 1, np.nan, 1], ValueError, "label of row 2 is missing"),
        (np.array([0, 1, 1, np.nan]), ValueError, "label of row 3 is missing"),
        (["a", "b", None, "a"], ValueError, "label of row 2 is missing"),
        (["a", np.nan, "b", "a"], ValueError, "label of row 1 is missing"),
        (np.ma.masked_equal([0, 1, 9, 1], 9), ValueError, "label of row 2 is masked"),
        (np.array([0, 1, 0.5, 1]), ValueError, "row 2 is 0.5, which is continuous"),
        (np.array([0, 1, np.inf, 1]), ValueError, "row 2 is inf"),
        ([0, 1, "1", 0], TypeError, "0 is an integer and '1' is text"),
        ([0, 1, {}, 0], TypeError, "label of row 2 is {}"),
        ([0, 1, 2**64, 0], ValueError, "64-bit"),
        (np.array([0, 1j, 0, 1]), TypeError, "complex"),
        ([0, 1, 0], ValueError, "4 rows but y has 3 labels"),
        (np.eye(4), ValueError, "one label for each row"),
        ([b"a", b"\xff", b"a", b"a"], ValueError, "row 1 is .*not UTF-8"),
        (None, TypeError, "y is None"),
    ],
)
def test_bad_labels(y, error, words):
    with pytest.raises(error, match=words):
        fb.fit(X[:4], y)


def test_no_rows_or_features():
    with pytest.raises(ValueError, match="no rows"):
        fb.fit(X[:0], [])
    with pytest.raises(ValueError, match="no features"):
        fb.fit(X[:, :0], INDEX)


@pytest.mark.parametrize("labels", [np.array([7, 3, 5]), np.array(["b", "c", "a"])], ids=str)
def test_labels_that_are_arrays_without_axes(labels):
    every = [np.array(label) for label in labels[INDEX]]
    for y in (every, [*labels[INDEX[:50]].tolist(), *every[50:]]):
        assert fb.fit(X, y).predict(X).tolist() == labels[PREDICTED].tolist()


def test_a_list_of_a_masked_arrays_labels_keeps_its_gaps():
    with pytest.raises(ValueError, match="label of row 2 is missing"):
        fb.fit(X[:4], list(np.ma.masked_equal([0, 1, 9, 1], 9)))
