"""`from_sklearn`, which converts scikit-learn's fitted Gaussian classifiers to models."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.validation import check_is_fitted

from .._model import Model
from .._types import Doubles

# An eigenvalue below this share of the greatest one is taken to be 0.
_RANK_TOLERANCE = 1e-12
# A converted LDA must give the original's log-odds to within these, by the original's precision.
_FLOAT32_TOLERANCE = 2e-2
_FLOAT64_TOLERANCE = 1e-5


def _wide(values: Any) -> Doubles:
    return np.array(values, np.float64)


def _model(estimator: Any, means: Any, covariances: Any, priors: Any, **structure: Any) -> Model:
    return Model(
        means,
        covariances,
        priors=_wide(priors) / _wide(priors).sum(),
        classes=estimator.classes_,
        feature_names=getattr(estimator, "feature_names_in_", None),
        **structure,
    )


def _from_qda(estimator: Any) -> Model:
    covariances = []
    for rotation, scaling in zip(estimator.rotations_, estimator.scalings_, strict=True):
        if len(scaling) < len(rotation):
            raise ValueError(
                "this QDA kept only part of a covariance, as a class has fewer rows than features; "
                "refit it with solver='eigen' and a shrinkage, or use fastbayes.fit"
            )
        covariances.append(_wide(rotation) * _wide(scaling) @ _wide(rotation).T)
    return _model(estimator, estimator.means_, covariances, estimator.priors_)


def _agreeing(correlation: Doubles, slopes: Doubles, differences: Doubles) -> Doubles:
    """A positive definite S near `correlation`, for which S @ slopes is the means' `differences`.

    An LDA's stored covariance is not always the one behind its coefficients: it may be singular,
    or differ in its divisor or in how classes are weighted. This block BFGS update changes it only
    in the discriminant directions, which are all that posteriors depend on.
    """
    variances, directions = np.linalg.eigh(correlation)
    variances = np.where(variances > _RANK_TOLERANCE * variances.max(), variances, 1)
    correlation = directions * variances @ directions.T
    sizes, combinations = np.linalg.eigh(slopes.T @ correlation @ slopes)
    kept = sizes > _RANK_TOLERANCE * sizes.max()
    if not kept.any():
        return np.asarray(correlation)
    basis = combinations[:, kept] / np.sqrt(sizes[kept])
    slopes, differences = slopes @ basis, differences @ basis
    overlap = (slopes.T @ differences + differences.T @ slopes) / 2
    images = correlation @ slopes
    scale = np.trace(overlap) / len(overlap)
    return np.asarray(
        scale * (correlation - images @ images.T)
        + differences @ np.linalg.solve(overlap, differences.T)
    )


def _from_lda(estimator: Any) -> Model:
    if not hasattr(estimator, "covariance_"):
        raise ValueError(
            "this LDA did not keep its covariance; refit it with store_covariance=True"
        )
    means, covariance = _wide(estimator.means_), _wide(estimator.covariance_)
    coefficients, intercepts = _wide(estimator.coef_), _wide(estimator.intercept_)
    if len(means) == 2:
        coefficients, intercepts = np.r_[0 * coefficients, coefficients], np.r_[0, intercepts]
    # Scores are taken relative to a class whose prior is not 0, so that its own score is finite.
    base = int(np.argmax(estimator.priors_))
    with np.errstate(invalid="ignore"):
        coefficients, intercepts = coefficients - coefficients[base], intercepts - intercepts[base]
    deviations = np.sqrt(np.diag(covariance))
    constant = deviations <= 1e-14 * np.abs(means).max(axis=0)
    deviations[constant] = 1
    units = np.outer(deviations, deviations)
    differences = (means - means[base]) / deviations
    possible = estimator.priors_ > 0
    slopes = coefficients[possible] * deviations
    covariance = _agreeing(covariance / units, slopes.T, differences[possible].T) * units
    ignored = np.flatnonzero(constant & (np.abs(differences).max(axis=0) < 1e-12)).tolist()
    model = _model(
        estimator, means, covariance, estimator.priors_, shared=True, ignored_features=ignored
    )

    # The two are compared at the means, and at one step along each feature.
    probes = np.vstack([means, means[0] + np.diag(deviations)])
    theirs = probes @ coefficients.T + intercepts
    ours = model.predict_log_proba(probes)
    tolerance = _FLOAT32_TOLERANCE if estimator.coef_.dtype == np.float32 else _FLOAT64_TOLERANCE
    with np.errstate(invalid="ignore"):
        differs = np.abs(ours - ours[:, [base]] - theirs) > tolerance * (1 + np.abs(theirs))
    if differs.any():
        raise ValueError(
            "this LDA's coefficients do not fit its means, as when its solver loses digits; "
            "refit it on standardised features with a small tol, or use fastbayes.fit"
        )
    return model


def from_sklearn(estimator: Any) -> Model:
    """Convert a fitted scikit-learn Gaussian classifier to a model with the same posteriors.

    Parameters
    ----------
    estimator : LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis or GaussianNB
        An LDA with the default solver must have been fitted with `store_covariance=True`.

    Returns
    -------
    Model
        The same classifier, without `counts`. If an LDA's stored covariance is not quite the one
        behind its coefficients, it is adjusted in the discriminant directions.

    Raises
    ------
    TypeError
        For any other estimator.
    ValueError
        If it is not fitted, or lacks its covariance.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fastbayes.sklearn import from_sklearn
    >>> from_sklearn(GaussianNB().fit([[0], [2], [4], [6]], [1, 1, 2, 2])).means.tolist()
    [[1.0], [5.0]]
    """
    if not isinstance(
        estimator, GaussianNB | LinearDiscriminantAnalysis | QuadraticDiscriminantAnalysis
    ):
        raise TypeError(
            "from_sklearn takes a LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis or "
            f"GaussianNB, not {type(estimator).__name__}; of a Pipeline, pass the last step"
        )
    check_is_fitted(estimator)
    if isinstance(estimator, GaussianNB):
        return _model(
            estimator,
            estimator.theta_,
            estimator.var_,
            estimator.class_prior_,
            covariance_type="diag",
        )
    if isinstance(estimator, LinearDiscriminantAnalysis):
        return _from_lda(estimator)
    return _from_qda(estimator)
