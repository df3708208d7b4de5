"""Published figures, and the posteriors of R's MASS."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastbayes as fb


def features_and_labels(table):
    return table.drop(columns=["label", "split"], errors="ignore").to_numpy(), table[
        "label"
    ].to_numpy()


def split(table):
    return [features_and_labels(table[table["split"] == part]) for part in ("train", "test")]


def errors(model, X, y):
    return np.count_nonzero(model.predict(X) != y)


def test_cells():
    posteriors = fb.posterior([0.2, 0.4], [0.9, 0.1])
    assert_allclose(posteriors, [9 / 11, 2 / 11])
    states = ["normal", "abnormal"]
    assert fb.Loss.zero_one(states).decide(posteriors, states) == "normal"
    loss = fb.Loss([[0, 6], [1, 0]], rows="action", classes=states)
    assert_allclose(loss.risk(posteriors, states), [12 / 11, 9 / 11])
    assert loss.decide(posteriors, states) == "abnormal"


def test_mahalanobis_distances():
    model = fb.Model([[0, 0], [3, 3]], [[1.1, 0.3], [0.3, 1.9]], shared=True, classes=[1, 2])
    assert_allclose(model.squared_mahalanobis([1, 2.2]), [2.952, 3.672])
    assert_allclose(model.predict_proba([1, 2.2])[0], 0.5890404341)
    assert model.predict([1, 2.2]) == 1


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("vowel.csv", {"shared": True}, [167, 257]),
        ("vowel.csv", {}, [6, 244]),
        ("vowel.csv", {"covariance_type": "diag"}, [148, 249]),
        ("vowel.csv", {"covariance_type": "spherical", "shared": True}, [207, 228]),
        ("letter.csv.gz", {"shared": True}, [4403, 1553]),
        ("letter.csv.gz", {}, [1513, 612]),
    ],
)
def test_train_and_test_errors(reference, name, settings, expected):
    train, test = split(reference(name))
    model = fb.fit(*train, **settings)
    assert [errors(model, *train), errors(model, *test)] == expected


def test_vowel_with_pooling(reference):
    train, test = split(reference("vowel.csv"))
    assert errors(fb.fit(*train, unbiased=True, pooling=0.1), *test) == 209


def test_vowel_on_two_axes(reference):
    (X, y), (X_test, y_test) = split(reference("vowel.csv"))
    model = fb.fit(X, y, shared=True)
    reduced = fb.fit(model.transform(X, 2), y, shared=True)
    assert errors(reduced, model.transform(X_test, 2), y_test) == 227


@pytest.mark.parametrize(
    ("miss", "expected"), [(1, [9644, 252, 23, 81]), (4, [9432, 138, 235, 195])]
)
def test_default(reference, miss, expected):
    X, y = features_and_labels(reference("default.csv").drop(columns="income"))
    loss = fb.Loss({"No": {"No": 0, "Yes": miss}, "Yes": {"No": 1, "Yes": 0}})
    said = fb.Rule(fb.fit(X, y, shared=True, unbiased=True), loss).decide(X)
    answers = ("No", "Yes")
    assert [
        np.sum((said == action) & (y == truth)) for action in answers for truth in answers
    ] == expected


@pytest.mark.parametrize("name", ["vowel", "vehicle"])
@pytest.mark.parametrize("method", ["lda", "qda"])
def test_mass_posteriors(reference, name, method):
    table = reference(f"{name}.csv")
    X, y = features_and_labels(table)
    train = split(table)[0] if "split" in table else (X, y)
    model = fb.fit(*train, shared=method == "lda", unbiased=True)
    mass = reference(f"{name}.mass-{method}.csv")
    expected = mass[[str(label) for label in model.classes]]
    assert_allclose(model.predict_proba(X[mass["row"]]), expected, rtol=1e-9, atol=1e-300)


@pytest.mark.slow
@pytest.mark.parametrize("chunk", [1, 7, 10_000])
def test_nist_means_and_deviations(reference, chunk):
    table = reference("nist_univariate.csv")
    # Reading these two sets as float64 already costs this much of their deviations.
    parsing = {"NumAcc3": 3.6e-10, "NumAcc4": 5.7e-9}
    for label, _, mean, deviation in reference("nist_univariate.certified.csv").to_numpy():
        X = table.loc[table["label"] == label, ["y"]].to_numpy()
        moments = fb.Moments()
        for rows in np.split(X, range(chunk, len(X), chunk)):
            moments.update(rows, [label] * len(rows))
        model = moments.estimate(unbiased=True)
        assert_allclose(model.means[0, 0], mean, rtol=1e-14)
        assert_allclose(
            np.sqrt(model.covariances[0, 0, 0]), deviation, rtol=parsing.get(label, 1e-13)
        )


@pytest.mark.parametrize(("method", "expected"), [("lda", [171, 187]), ("qda", [71, 122])])
def test_vehicle_by_leave_one_out(reference, method, expected):
    X, y = features_and_labels(reference("vehicle.csv"))
    options = {"shared": method == "lda", "unbiased": True}
    model, posteriors = fb.fit(X, y, **options), fb.leave_one_out(X, y, **options)
    mass = reference(f"vehicle.mass-{method}-loo.csv")
    assert_allclose(posteriors, mass[model.classes], atol=1e-10)
    assert [errors(model, X, y), np.sum(model.classes[posteriors.argmax(axis=1)] != y)] == expected


@pytest.mark.parametrize(
    ("shared", "expected"), [(True, [37, 331, 41, 338]), (False, [33, 267, 63, 306])]
)
def test_german_credit(reference, shared, expected):
    X, y = features_and_labels(reference("german.csv"))
    loss = fb.Loss({"bad": {"bad": 0, "good": 1}, "good": {"bad": 5, "good": 0}})
    trained = fb.Rule(fb.fit(X, y, shared=shared, unbiased=True), loss).decide(X)
    left_out = loss.decide(fb.leave_one_out(X, y, shared=shared, unbiased=True))
    counts = [
        np.sum((y == truth) & (said != y))
        for said in (trained, left_out)
        for truth in ("bad", "good")
    ]
    assert counts == expected
