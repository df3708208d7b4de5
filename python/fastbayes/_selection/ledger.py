"""What a search may try, and what it has tried."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from .._data.options import FitOptions
from .validation import Trial


@dataclass(frozen=True)
class Candidate:
    """What `TuneResult.candidates` lists of one trial. The fields' names are its keys."""

    options: FitOptions
    log_loss: float
    error: float
    temperature: float
    n_parameters: int
    # This is how many rows it was judged on, which is fewer than all if they were a sample.
    rows: int


class Ledger:
    """Holds the fixed options' names and the limit on size, and records every trial and failure."""

    def __init__(
        self,
        fixed: Collection[str],
        size_of: Callable[[FitOptions], int],
        max_parameters: int | None,
        on_trial: Callable[[], object],
    ) -> None:
        self.fixed, self.size_of, self.max_parameters = fixed, size_of, max_parameters
        self._on_trial = on_trial
        self._candidates: dict[str, Candidate] = {}
        self._errors: list[ValueError] = []
        self._sizes_refused: list[int] = []

    def has_room_for(self, options: FitOptions) -> bool:
        if self.max_parameters is None or (size := self.size_of(options)) <= self.max_parameters:
            return True
        self._sizes_refused.append(size)
        return False

    def record(self, trial: Trial, rows: int) -> None:
        """Lists the trial, in place of any earlier one of the same options on fewer rows."""
        verdict, size = trial.verdict, self.size_of(trial.options)
        if (key := repr(trial.options)) not in self._candidates:
            self._on_trial()
        self._candidates[key] = Candidate(
            trial.options, verdict.log_loss, verdict.error, verdict.temperature, size, rows
        )

    def record_failure(self, error: ValueError) -> None:
        self._errors.append(error)

    def best_first(self) -> list[Candidate]:
        return sorted(self._candidates.values(), key=lambda each: (-each.rows, each.log_loss))

    def why_nothing_fits(self) -> ValueError:
        if self._errors:
            return self._errors[0]
        return ValueError(
            f"no model has at most {self.max_parameters} parameters: the least size that would do "
            f"is {min(self._sizes_refused)}. Raise max_parameters to that, drop some columns, or "
            "hold fewer options fixed"
        )
