"""Bayes decision theory with Gaussian classes.

rows, labels -> Moments -> Model -> Rule (+ Loss) -> actions
"""

from . import _core
from ._analysis.bounds import bhattacharyya_bound, chernoff_bound
from ._analysis.cross_validation import cross_validate
from ._analysis.curves import RejectCurve, RocCurve, reject_curve, roc_curve
from ._analysis.evaluation import evaluate
from ._analysis.expected import bayes_error, expected_risk
from ._analysis.minimax import MinimaxResult, minimax
from ._analysis.neyman_pearson import NeymanPearsonResult, neyman_pearson
from ._analysis.outliers import outlier_distance
from ._analysis.prior_shift import estimate_priors
from ._analysis.report import Report
from ._config import show_config
from ._errors import FileFormatError, FitWarning, SingularCovarianceError
from ._file import load, save
from ._fit import fit, leave_one_out
from ._geometry.gaussian import Gaussian
from ._geometry.quadric import Quadric
from ._loss import Loss, posterior
from ._model import Model
from ._moments import Moments
from ._rule import Rule
from ._selection.result import TuneResult
from ._selection.tune import tune

__version__: str = _core.config()["version"]

__all__ = [
    "FileFormatError",
    "FitWarning",
    "Gaussian",
    "Loss",
    "MinimaxResult",
    "Model",
    "Moments",
    "NeymanPearsonResult",
    "Quadric",
    "RejectCurve",
    "Report",
    "RocCurve",
    "Rule",
    "SingularCovarianceError",
    "TuneResult",
    "bayes_error",
    "bhattacharyya_bound",
    "chernoff_bound",
    "cross_validate",
    "estimate_priors",
    "evaluate",
    "expected_risk",
    "fit",
    "leave_one_out",
    "load",
    "minimax",
    "neyman_pearson",
    "outlier_distance",
    "posterior",
    "reject_curve",
    "roc_curve",
    "save",
    "show_config",
    "tune",
]

# Pickles then name the public place of each class, and outlive any move of the private modules.
for _name in __all__:
    if isinstance(_public := globals()[_name], type):
        _public.__module__ = __name__
