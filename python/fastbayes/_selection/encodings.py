"""Which encoding to keep."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from .._data.options import FitOptions
from .._data.training import TrainingRows
from .._types import Doubles, Encoding
from .search import Search
from .validation import EncodedValidation, Trial, Validation


def _is_better(trial: Trial, best: Trial, validation: Validation) -> bool:
    """A model without an encoding is faster and plainer, so only a clear gain displaces it."""
    if best.options.encoding is None:
        return validation.is_clear_gain(best, trial)
    return trial.log_loss < best.log_loss


def search_encodings(
    raw: Validation,
    data: TrainingRows,
    given: FitOptions,
    encodings: Sequence[Encoding | None],
    fixed: Collection[str],
    on_trial: Callable[[], object],
) -> tuple[Trial, Doubles, list[Trial]]:
    """The chosen trial, its out-of-fold scores, and all trials. The simplest encoding is first."""
    best: tuple[Trial, Doubles] | None = None
    trials: list[Trial] = []
    widths_of: dict[Encoding | None, list[int]] = {}
    for encoding in encodings:
        options = replace(given, encoding=encoding)
        validation = raw
        if encoding is not None:
            dealing = replace(options, components=1).for_mixture([])
            settings = data.table_options(options, dealing, data.targets.counted)
            validation = EncodedValidation(raw, settings)
            widths_of[encoding] = validation.widths
            if encoding == "curves" and validation.widths == widths_of.get("ranks"):
                continue
        search = Search(validation, options, fixed, on_trial)
        trial = search.run()
        trials += search.trials
        if best is None or _is_better(trial, best[0], raw):
            best = trial, validation.scores(trial.options)
        # This frees one encoding's rows before the next one's are made.
        del search
    assert best is not None
    return *best, trials
