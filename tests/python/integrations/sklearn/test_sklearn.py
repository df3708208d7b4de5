"""The estimators keep scikit-learn's contract, and `from_sklearn` converts that library's own."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as QDA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastbayes as fb
import oracle
from fastbayes.sklearn import GaussianBayesClassifier, GaussianBayesClassifierCV, from_sklearn
from samples import clusters, dataset

X, INDEX = dataset(450)
Y = np.array(["a", "b", "c"])[INDEX]
COSTS = np.array([[0, 1, 8], [1, 0, 1], [1, 3, 0]])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
@parametrize_with_checks(
    [
        GaussianBayesClassifier(covariance_type=kind, shared=shared)
        for kind, shared in oracle.STRUCTURES
    ]
    + [GaussianBayesClassifier(components=2), GaussianBayesClassifierCV()]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_loss_changes_predictions_alone():
    posteriors = oracle.scores(X, *oracle.estimate(X, Y, "full", False)[:3])["predict_proba"]
    backwards = pd.DataFrame(COSTS, index=list("abc"), columns=list("abc"))[::-1].T.to_dict()
    for loss in (fb.Loss(COSTS, rows="action"), backwards):
        classifier = pickle.loads(
            pickle.dumps(sklearn.clone(GaussianBayesClassifier(loss=loss)).fit(X, Y))
        )
        assert_array_equal(
            classifier.predict(X), classifier.classes_[(posteriors @ COSTS.T).argmin(axis=1)]
        )
        assert_allclose(classifier.predict_proba(X), posteriors)
    with pytest.raises(ValueError, match=r"fastbayes\.Rule"):
        GaussianBayesClassifier(loss=fb.Loss.zero_one(list("abc"), 0.1)).fit(X, Y)
    with pytest.raises(TypeError, match="rows='action'"):
        GaussianBayesClassifier(loss=COSTS).fit(X, Y)


@pytest.mark.parametrize("classes", [None, ["c", "a", "b"]])
def test_partial_fit_equals_fit(classes):
    settings = {"unbiased": True, "priors": [0.2, 0.3, 0.5], "loss": fb.Loss(COSTS, rows="action")}
    classifier = GaussianBayesClassifier(**settings)
    for rows in np.split(np.argsort(-INDEX), [1, 2, 200]):
        classifier.partial_fit(X[rows], Y[rows], classes=classes)
        if classes and len(rows) == 198:
            assert_array_equal(classifier.predict_proba(X)[:, 0], 0)
            assert set(classifier.predict(X)) == {"b", "c"}
    whole = GaussianBayesClassifier(**settings).fit(X, Y)
    assert_allclose(classifier.predict_proba(X), whole.predict_proba(X))
    assert_array_equal(classifier.predict(X), whole.predict(X))


def test_a_failed_call_loses_nothing():
    classifier = GaussianBayesClassifier().partial_fit(X, Y, classes=list("abc"))
    before = classifier.predict_proba(X)
    for call, words in [
        (lambda: classifier.fit(np.full((3, 2), np.nan), [0, 1, 1]), "NaN"),
        (lambda: classifier.partial_fit(X[:2], ["a", "z"]), "'z' of row 1"),
        (lambda: classifier.partial_fit(X, Y, classes=list("abcd")), "classes differ"),
        (lambda: classifier.partial_fit(np.ma.masked_greater(X, 3), Y), "masked"),
        (lambda: classifier.predict(np.ma.masked_greater(X, 3)), "masked"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
        assert_array_equal(classifier.predict_proba(X), before)


@pytest.mark.slow
def test_in_pipelines_searches_and_calibration():
    frame = pd.DataFrame(X, columns=list("wxyz"))
    weights = np.resize([1, 3], len(Y))
    with sklearn.config_context(enable_metadata_routing=True):
        classifier = (
            GaussianBayesClassifier()
            .set_fit_request(sample_weight=True)
            .set_score_request(sample_weight=True)
        )
        pipeline = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False), classifier
        ).set_output(transform="pandas")
        search = GridSearchCV(
            pipeline, {"gaussianbayesclassifier__pooling": [0, 0.5]}, cv=3, error_score="raise"
        )
        best = search.fit(frame, Y, sample_weight=weights).best_estimator_
    assert_array_equal(best[-1].model_.counts, np.bincount(INDEX, weights))
    assert best[-1].model_.feature_names == tuple("wxyz")
    assert list(best.transform(frame)) == ["gaussianbayesclassifier0", "gaussianbayesclassifier1"]
    calibrated = CalibratedClassifierCV(GaussianBayesClassifier(), cv=3).fit(X, Y)
    assert calibrated.score(X, Y) == pytest.approx(best.score(frame, Y), abs=0.05)


ESTIMATORS = [
    GaussianNB(),
    QDA(reg_param=0.1),
    QDA(solver="eigen", shrinkage=0.2),
    LDA(store_covariance=True),
    LDA(solver="lsqr"),
    LDA(solver="eigen", shrinkage="auto"),
]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Variables are collinear")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_digits])
@pytest.mark.parametrize("uniform", [False, True])
def test_from_sklearn_has_the_same_posteriors(estimator, load, uniform):
    rows, labels = load(return_X_y=True, as_frame=True)
    count = labels.nunique()
    estimator = (
        sklearn.clone(estimator)
        .set_params(priors=np.full(count, 1 / count) if uniform else None)
        .fit(rows, labels)
    )
    model = from_sklearn(estimator)
    shaken = rows + np.random.default_rng(0).normal(size=rows.shape) * 0.1 * rows.std().to_numpy()
    assert_allclose(
        model.predict_proba(shaken[shaken.columns[::-1]]),
        estimator.predict_proba(shaken),
        atol=1e-6,
    )


@pytest.mark.parametrize("solver", ["svd", "lsqr"])
def test_from_sklearn_keeps_the_densities_too(solver):
    model = from_sklearn(LDA(solver=solver, store_covariance=True).fit(X, Y))
    assert_allclose(model.covariances, oracle.estimate(X, Y, "full", True)[1][0], rtol=0.01)
    narrow = LDA(solver=solver, store_covariance=True).fit(X.astype("f4"), Y)
    assert_allclose(from_sklearn(narrow).predict_proba(X), narrow.predict_proba(X), atol=1e-4)


def test_from_sklearn_says_what_it_needs():
    with pytest.raises(ValueError, match="store_covariance=True"):
        from_sklearn(LDA().fit(X, Y))
    with pytest.raises(NotFittedError):
        from_sklearn(GaussianNB())
    with pytest.raises(TypeError, match="last step"):
        from_sklearn(make_pipeline(GaussianNB()))


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_from_sklearn_with_a_zero_prior():
    estimator = LDA(store_covariance=True, priors=[0, 1 / 3, 2 / 3]).fit(X, Y)
    assert_allclose(from_sklearn(estimator).predict_proba(X), estimator.predict_proba(X), atol=1e-9)


def test_frames_keep_their_names_and_label_types():
    frame = pd.DataFrame(X, columns=list("wxyz"))
    assert (
        GaussianBayesClassifier().fit(frame, pd.Series(INDEX, dtype="Int64")).predict(frame).dtype
        == np.int64
    )
    with pytest.raises(ValueError, match="NaN at row 0, column 'x'"):
        GaussianBayesClassifier().fit(frame.assign(x=np.nan), Y)
    with pytest.raises(ValueError, match="masked"):
        GaussianBayesClassifier().fit(list(np.ma.masked_greater(X, 3)), Y)


@pytest.mark.slow
def test_the_estimators_fit_and_tune_as_the_functions_do():
    rows, labels = clusters(600)
    options = {"components": 2, "seed": 3, "shrinkage": 0.1, "shrinkage_target": "identity"}
    mixture = GaussianBayesClassifier(priors=[0.3, 0.7], **options).fit(rows, labels)
    assert (
        mixture.model_.__getstate__()
        == fb.fit(rows, labels, priors=[0.3, 0.7], **options).__getstate__()
    )
    assert not hasattr(mixture, "partial_fit")

    groups, costs = (
        np.arange(600) // 40,
        {"even": {"even": 0, "odd": 30}, "odd": {"even": 1, "odd": 0}},
    )
    tuned = GaussianBayesClassifierCV(cv=3, options={"shared": True}, loss=costs).fit(
        rows, labels, groups=groups
    )
    expected = fb.tune(rows, labels, groups=groups, cv=3, shared=True)
    assert tuned.best_params_ == expected.options
    assert_allclose(tuned.predict_proba(rows), expected.model.predict_proba(rows))
    assert (
        tuned.predict(rows).tolist()
        == fb.Rule(expected.model, fb.Loss(costs)).decide(rows).tolist()
    )


class Pooled(GaussianBayesClassifier):
    def __init__(self, pooling):
        super().__init__(pooling=pooling)


def test_a_subclass_with_a_required_parameter():
    rows, y = dataset()
    fitted = pickle.loads(pickle.dumps(Pooled(0.5).fit(rows, y)))
    assert_allclose(fitted.predict_proba(rows), fb.fit(rows, y, pooling=0.5).predict_proba(rows))
