"""What a rule costs under its own model."""

from __future__ import annotations

from itertools import groupby
from operator import itemgetter

import numpy as np

from .._data import arguments as _arguments
from .._encoded_rule import EncodedRule
from .._model import Model
from .._rule import Rule, as_rule
from .._types import Seed
from . import sampling
from .pricing import Pricing
from .report import Report, cells_of, class_risks_of, costed, report_of
from .two_classes import TwoClasses, has_exact_law


def _sampled_report(rule: Rule, per_class: int, seed: Seed, threads: int | None) -> Report:
    """A report from drawn points, each of which counts for every class by its posterior.

    With equal priors, that is importance sampling from the mixture of all classes. It varies less
    than counting each class's own points would.
    """
    model, pricing, parts = rule.model.encoded, Pricing.of_rule(rule), EncodedRule(rule)
    even, has_prior = model._uncalibrated.with_priors("uniform"), model.priors > 0
    total = np.zeros((len(rule.actions), len(model.classes)))
    risks = []
    for _, blocks in groupby(sampling.draw(model, per_class, seed), itemgetter(0)):
        amounts = np.zeros_like(total)
        for _, _, X in blocks:
            actions = parts.decide_index(X, threads)
            sampling.add_by_action(amounts, actions, even.predict_proba(X, threads=threads))
        class_risks = class_risks_of(pricing, costed(pricing, cells_of(amounts.T)))
        risks.append(class_risks[has_prior] @ model.priors[has_prior])
        total += amounts
    # An error rarer than one point can be missed by every replicate alike.
    resolution = sampling.resolution(rule, per_class) / len(model.classes)
    error = float(np.hypot(np.std(risks, ddof=1) / np.sqrt(len(risks)), resolution))
    return report_of(pricing, cells_of(total.T), model.priors, error)


def expected_risk(
    rule: Rule | Model,
    *,
    n_samples: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
) -> Report:
    """What a rule would cost if its model's densities were true.

    For two single Gaussians the result is exact to 1e-8. More classes, mixtures and outlier rules
    use quasi-Monte Carlo. Real data usually costs more: measure that with `evaluate`. Under an
    encoding, the densities are those of the encoded features.

    Parameters
    ----------
    rule : Rule or Model
        A model stands for its minimum-error rule.
    n_samples : int, optional
        How many quasi-random points to draw from each class. It is rounded up to a power of two.
    seed : int or Generator, default 0
        The seed for the quasi-random points.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    Report
        The mean cost, its standard error and the confusion matrix.

    Raises
    ------
    ValueError
        If `n_samples` is below 1, or the rule has `per_unit` costs.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> round(fb.expected_risk(model).risk, 5)
    0.02275
    """
    rule = as_rule(rule)
    rule._check_fixed_loss("expected_risk", "measure it on labelled rows, with evaluate")
    _arguments.thread_count(threads)
    per_class = sampling.points_per_class(rule.model, n_samples)
    flags_outliers = rule.outlier_level is not None or rule.outlier_distance is not None
    if has_exact_law(rule.model) and not flags_outliers:
        confusion = np.exp(TwoClasses(rule.model).log_confusion(rule))
        return report_of(Pricing.of_rule(rule), cells_of(confusion), rule.model.priors, 0.0)
    return _sampled_report(rule, per_class, seed, threads)


def bayes_error(
    model: Model,
    *,
    n_samples: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
) -> float:
    """The least possible probability of error, if the model's densities are true.

    For two single Gaussians the result is exact to 1e-8. Other models use quasi-Monte Carlo.

    Parameters
    ----------
    model : Model
        The classes and their priors.
    n_samples : int, optional
        How many quasi-random points to draw from each class. It is rounded up to a power of two.
    seed : int or Generator, default 0
        The seed for the quasi-random points.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    float
        The Bayes error. Calibration plays no part.

    Raises
    ------
    ValueError
        If `n_samples` is below 1.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> round(fb.bayes_error(model), 5)
    0.02275
    """
    _arguments.instance(model, Model, "model")
    report = expected_risk(model._uncalibrated, n_samples=n_samples, seed=seed, threads=threads)
    if len(model.component_classes) > 2:
        sampling.warn_if_unresolved(
            report.risk, 1 / (sampling.points_per_class(model, n_samples) * len(model.classes))
        )
    return report.risk
