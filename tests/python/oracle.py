"""The theory in slow, plain NumPy. It shares no code and no trick with the library."""

import numpy as np
from scipy.special import logsumexp

STRUCTURES = [(kind, shared) for kind in ("full", "diag", "spherical") for shared in (False, True)]


def full_covariances(covariances, kind, shared, classes, d):
    given = [covariances] * classes if shared else covariances
    if kind == "full":
        return np.array(given)
    return np.array([np.eye(d) * variances for variances in given])


def covariances_of(model):
    return full_covariances(
        model.covariances, model.covariance_type, model.shared, *model.means.shape
    )


def scores(X, means, covariances, priors):
    """Every per-row result, by the name of the method that gives it."""
    X = np.asarray(X, dtype=float)
    squared = np.empty((len(X), len(means)))
    log_density = np.empty_like(squared)
    for k, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        deviations = X - mean
        squared[:, k] = np.sum(deviations * np.linalg.solve(covariance, deviations.T).T, axis=1)
        log_density[:, k] = -0.5 * (squared[:, k] + np.linalg.slogdet(2 * np.pi * covariance)[1])
    with np.errstate(divide="ignore"):
        discriminants = log_density + np.log(priors)
    evidence = logsumexp(discriminants, axis=1)
    return {
        "squared_mahalanobis": squared,
        "mahalanobis": np.sqrt(squared),
        "log_density": log_density,
        "discriminants": discriminants,
        "log_evidence": evidence,
        "predict_log_proba": discriminants - evidence[:, None],
        "predict_proba": np.exp(discriminants - evidence[:, None]),
    }


def model_scores(model, X):
    return scores(X, model.means, covariances_of(model), model.priors)


def estimate(X, y, kind, shared, weights=None, pooling=0.0, shrinkage=0.0, unbiased=False):
    """Means, a full covariance for each class, priors, and each class's shrinkage."""
    X = np.asarray(X, dtype=float)
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
    members = [y == label for label in np.unique(y[weights > 0])]
    counts = np.array([weights[rows].sum() for rows in members])
    means = np.array([np.average(X[rows], axis=0, weights=weights[rows]) for rows in members])
    scatters = np.array(
        [
            (X[rows] - mean).T * weights[rows] @ (X[rows] - mean)
            for rows, mean in zip(members, means, strict=True)
        ]
    )
    d = X.shape[1]
    if kind != "full":
        scatters = scatters * np.eye(d)
    if kind == "spherical":
        scatters = np.trace(scatters, axis1=1, axis2=2)[:, None, None] * np.eye(d) / d
    pooled = scatters.sum(axis=0) / (counts.sum() - unbiased * len(counts))
    blend = 1.0 if shared else pooling
    deviations = np.sqrt(np.diag(pooled))
    covariances, amounts = [], []
    for scatter, count in zip(scatters, counts, strict=True):
        own = pooled if shared else (1 - blend) * scatter / (count - unbiased) + blend * pooled
        scaled = own / np.outer(deviations, deviations)
        rows = (1 - blend) * count + blend * counts.sum()
        amount = oas_amount(scaled, rows) if shrinkage == "auto" else shrinkage
        covariances.append(
            (1 - amount) * own + amount * np.trace(scaled) / d * np.diag(deviations**2)
        )
        amounts.append(amount)
    return means, np.array(covariances), counts / counts.sum(), np.array(amounts)


def oas_amount(covariance, rows):
    squares, trace = np.sum(covariance**2), np.trace(covariance)
    denominator = (rows + 1) * (squares - trace**2 / len(covariance))
    return 1.0 if denominator <= squares + trace**2 else (squares + trace**2) / denominator


def assert_picks_greatest(chosen, values, margin):
    shortfall = values.max(axis=1) - values[np.arange(len(values)), chosen]
    assert np.all(shortfall <= margin)


def mixture_scores(model, X, present=slice(None)):
    """Every per-row result of a model that may be a mixture and calibrated, on some features."""
    parts, owners = model.components, model.component_classes
    covariances = covariances_of(parts)[:, present][:, :, present]
    each = scores(np.asarray(X)[:, present], parts.means[:, present], covariances, parts.priors)
    members = [owners == k for k in range(len(model.classes))]
    with np.errstate(divide="ignore"):
        log_priors = np.log(model.priors)
    joint = np.stack([logsumexp(each["discriminants"][:, own], axis=1) for own in members], axis=1)
    squared = np.stack([each["squared_mahalanobis"][:, own].min(axis=1) for own in members], axis=1)
    discriminants = (joint - log_priors) / model.temperature + model.biases + log_priors
    log_posteriors = discriminants - logsumexp(discriminants, axis=1, keepdims=True)
    return {
        "squared_mahalanobis": squared,
        "mahalanobis": np.sqrt(squared),
        "log_density": joint - log_priors,
        "discriminants": discriminants,
        "log_evidence": each["log_evidence"],
        "predict_log_proba": log_posteriors,
        "predict_proba": np.exp(log_posteriors),
    }
