"""Chooses how far to refine a candidate, by weakening the penalty until that stops helping."""

from dataclasses import dataclass, replace

from .._types import Doubles
from .ledger import Ledger
from .validation import Trial, Validation

# These must be the stages of cpp/src/training/refinement.cpp. Each then costs only its own few
# steps, and stopping at one on the way gives the same model as a fit with that strength.
_STRENGTHS = tuple(4096 / 4**stage for stage in range(8))
# No weaker penalty is tried once the log-loss is this many times its least so far.
_PAST_THE_BEST = 1.003
# Strong penalties change little on any table, so the search goes on through them. Below this
# strength, it goes on only while each stage leaves less than this share of the log-loss.
_FIRST_TELLING_STRENGTH = 16
_WORTH_A_STAGE = 0.998
# Each step of refinement multiplies a few matrices for every full covariance. One product for all
# of them is cheap if it takes up to this many multiplications. With so many rows for each feature,
# the products cost less than the pass over the rows in any case.
_MOST_MATRIX_WORK = 1e8
_ROWS_PER_FEATURE = 8


@dataclass(frozen=True)
class Scored:
    """A trial with its held-out scores, which are too large to keep for every trial."""

    trial: Trial
    scores: Doubles


def is_affordable(trial: Trial, validation: Validation, gaussians: int) -> bool:
    """Whether refining a model of so many Gaussians takes a time in keeping with the search."""
    options, width = trial.options, max(validation.widths)
    if options.shared or options.covariance_type != "full":
        return True
    return gaussians * width**3 <= _MOST_MATRIX_WORK or validation.rows >= _ROWS_PER_FEATURE * width


def best_refinement(
    start: Trial, validation: Validation, ledger: Ledger, strength: float | None
) -> Scored:
    """Refines `start` at the best strength, or at `strength` if that is given.

    The refinement starts from the trial's own temperature, unless the caller has fixed one.
    """
    options = start.options
    if "refinement_temperature" not in ledger.fixed:
        options = replace(options, refinement_temperature=float(f"{start.verdict.temperature:.3g}"))
    best, strengths = None, [strength] if strength else _STRENGTHS
    for each, scores in validation.refined_scores(options, strengths):
        trial = Trial(each, validation.judge.verdict(scores))
        before = best.trial.loss if best else start.loss
        if best is None or trial.loss < before:
            best = Scored(trial, scores)
        is_telling = (each.refinement or 0) < _FIRST_TELLING_STRENGTH
        if trial.loss > (_WORTH_A_STAGE if is_telling else _PAST_THE_BEST) * before:
            break
    assert best is not None
    ledger.record(best.trial, validation.rows)
    return best
