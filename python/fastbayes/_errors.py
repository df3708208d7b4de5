"""The package's exceptions and warnings, and the helpers that raise them."""

import importlib
import sys
import warnings
from types import ModuleType


class SingularCovarianceError(ValueError):
    """A covariance is not positive definite."""


class FileFormatError(ValueError):
    """A file is foreign, truncated, altered or of a newer format. The message says which."""


class FitWarning(UserWarning):
    """A fit left features out, shrank unasked, had too few rows, or met doubtful data."""


class NonFiniteError(ValueError):
    """The core found NaN or infinity. `Walk` rewords its (row, column, value) for the user."""


class RowInputError(ValueError):
    """A row's priors, costs or amounts are bad. `Walk` rewords its (row, problem) for the user."""


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the first frame outside this package, so that the user's own line is shown."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastbayes."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def missing_extra(package: str, extra: str) -> ImportError:
    return ImportError(
        f"this needs {package}, from the extra '{extra}': "
        f'run pip install ".[{extra}]" in the fastbayes checkout, or pip install {package}'
    )


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise missing_extra(module.partition(".")[0], extra) from error
