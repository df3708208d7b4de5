"""Trains other libraries' classifiers, each tuned and calibrated out of fold."""

from collections.abc import Callable
from functools import partial
from itertools import product

import lightgbm
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.parallel import Parallel, delayed

from workloads import Array

# Both return a column for each class. The first maps a frame to posteriors, and the second maps an
# array to scores or posteriors.
Posteriors = Callable[[pd.DataFrame], Array]
Scorer = Callable[[Array], Array]
Folds = list[tuple[Array, Array]]

FOLDS = 3


def categories_of(X: pd.DataFrame) -> list[str]:
    return list(X.select_dtypes(exclude="number"))


def _folds(y: Array, groups: Array | None) -> Folds:
    cv = (
        StratifiedKFold(FOLDS, shuffle=True, random_state=0)
        if groups is None
        else GroupKFold(FOLDS)
    )
    return list(cv.split(y, y, groups))


def _out_of_fold(parts: list[Array], folds: Folds) -> Array:
    return np.vstack(parts)[np.argsort(np.concatenate([held for _, held in folds]))]


def _logs(posteriors: Array) -> Array:
    return np.log(np.maximum(posteriors, 1e-300))


def _calibration(scores: Array, y: Array) -> tuple[float, Scorer]:
    """Returns the least log-loss under a temperature and biases, and the map to posteriors."""
    truth = np.eye(scores.shape[1])[np.unique(y, return_inverse=True)[1]]

    def loss_and_gradient(point: Array) -> tuple[float, Array]:
        tempered = scores * np.exp(point[0])
        logs = log_softmax(tempered + point[1:], 1)
        misses = np.exp(logs) - truth
        gradient = np.r_[np.sum(misses * tempered), misses.sum(axis=0)]
        return point @ point / 2 - np.sum(logs * truth), point + gradient

    found = minimize(loss_and_gradient, np.zeros(1 + scores.shape[1]), jac=True)
    return found.fun, lambda new: softmax(new * np.exp(found.x[0]) + found.x[1:], 1)


def for_catboost(X: pd.DataFrame) -> pd.DataFrame:
    """Fills the gaps in categories, where CatBoost takes no NaN."""
    return X.fillna(dict.fromkeys(categories_of(X), ""))


def one_catboost_fit(X: pd.DataFrame, y: Array) -> CatBoostClassifier:
    """Fits to the labels' codes, since CatBoost would sort text such as "10" as a number."""
    codes = np.unique(y, return_inverse=True)[1]
    return CatBoostClassifier(
        iterations=300,
        border_count=64,
        one_hot_max_size=10,
        max_ctr_complexity=2,
        verbose=False,
        allow_writing_files=False,
    ).fit(for_catboost(X), codes, cat_features=categories_of(X))


def catboost(X: pd.DataFrame, y: Array, groups: Array | None) -> Posteriors:
    folds = _folds(y, groups)
    parts = [
        one_catboost_fit(X.iloc[own], y[own]).predict_proba(for_catboost(X.iloc[held]))
        for own, held in folds
    ]
    _, calibrated = _calibration(_logs(_out_of_fold(parts, folds)), y)
    model = one_catboost_fit(X, y)
    return lambda new: calibrated(_logs(model.predict_proba(for_catboost(new))))


def stopped_lightgbm(X: pd.DataFrame, y: Array, groups: Array | None) -> Posteriors:
    """Each fold stops where its held-out loss does. The model gets their mean number of rounds."""
    dtypes = {name: pd.CategoricalDtype(X[name].dropna().unique()) for name in categories_of(X)}

    def as_codes(rows: pd.DataFrame) -> Array:
        codes = {name: dtype.categories.get_indexer(rows[name]) for name, dtype in dtypes.items()}
        known = {name: np.where(own < 0, np.nan, own) for name, own in codes.items()}
        return np.asarray(rows.assign(**known), float)

    def fitted(rounds: int, rows: Array, labels: Array, **stopping: object) -> lightgbm.Booster:
        settings = {"objective": "multiclass", "num_class": len(classes), "verbose": -1}
        settings |= {"learning_rate": 0.1, "feature_fraction": 0.7, "lambda_l2": 1}
        data = lightgbm.Dataset(rows, labels, categorical_feature=places)
        return lightgbm.train(settings, data, rounds, **stopping)

    classes, codes = np.unique(y, return_inverse=True)
    table, folds, places = as_codes(X), _folds(y, groups), X.columns.get_indexer(dtypes).tolist()
    boosters = [
        fitted(
            1000,
            table[own],
            codes[own],
            valid_sets=[lightgbm.Dataset(table[held], codes[held], categorical_feature=places)],
            callbacks=[lightgbm.early_stopping(20, verbose=False)],
        )
        for own, held in folds
    ]
    parts = [
        each.predict(table[held], raw_score=True)
        for each, (_, held) in zip(boosters, folds, strict=True)
    ]
    _, calibrated = _calibration(_out_of_fold(parts, folds), y)
    model = fitted(round(np.mean([each.best_iteration for each in boosters])), table, codes)
    return lambda new: calibrated(model.predict(as_codes(new), raw_score=True))


def _best_of(
    fits: list[Callable[[Array, Array], Scorer]], X: pd.DataFrame, y: Array, groups: Array | None
) -> Posteriors:
    """Chooses the fit of least calibrated log-loss, on one-hot and standardised columns."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((one_hot, categories_of(X)), remainder=numbers).fit(X)
    table, folds = columns.transform(X), _folds(y, groups)

    def held_out_scores(fit: Callable[[Array, Array], Scorer]) -> Array:
        return _out_of_fold([fit(table[own], y[own])(table[held]) for own, held in folds], folds)

    scores = Parallel(-1, prefer="threads")(map(delayed(held_out_scores), fits))
    found = [_calibration(each, y) for each in scores]
    best = int(np.argmin([loss for loss, _ in found]))
    scorer, calibrated = fits[best](table, y), found[best][1]
    return lambda new: calibrated(scorer(columns.transform(new)))


def _svm(cost: float, width: float, X: Array, y: Array) -> Scorer:
    gamma = width / X.var(axis=0).sum()
    model = SVC(C=cost, gamma=gamma, decision_function_shape="ovo").fit(X, y)
    classes = len(model.classes_)
    first, second = np.triu_indices(classes, 1)

    def scores(rows: Array) -> Array:
        """Couples the margins of all pairs, each taken as a third of its log-odds."""
        margins = model.decision_function(rows).reshape(len(rows), -1) * (3 if classes > 2 else -3)
        against = np.zeros((len(rows), classes, classes))
        against[:, first, second], against[:, second, first] = -margins, margins
        return -logsumexp(against, axis=2)

    return scores


def rbf_svm(X: pd.DataFrame, y: Array, groups: Array | None) -> Posteriors:
    fits = [partial(_svm, *pair) for pair in product((1, 10, 100), (0.1, 0.5, 2))]
    return _best_of(list(fits), X, y, groups)


def _logistic(cost: float, X: Array, y: Array) -> Scorer:
    model = LogisticRegression(C=cost, max_iter=500).fit(X, y)
    return lambda rows: _logs(model.predict_proba(rows))


def logistic_regression(X: pd.DataFrame, y: Array, groups: Array | None) -> Posteriors:
    return _best_of([partial(_logistic, cost) for cost in (0.01, 0.1, 1, 10, 100)], X, y, groups)
