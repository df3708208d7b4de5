"""Errors and warnings."""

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
    """The core's report of (row, column, value), which is reworded in the caller's terms."""


class RowInputError(ValueError):
    """The core's report of (row, problem) in a row's priors, costs or amounts, reworded too."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the first frame outside this package."""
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
