"""fastbayes as a scikit-learn classifier, and scikit-learn's Gaussian classifiers as models.

It needs the extra "sklearn".
"""

from ._errors import missing_extra

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as _error:
    raise missing_extra("scikit-learn", "sklearn") from _error

from ._sklearn.classifier import GaussianBayesClassifier
from ._sklearn.conversion import from_sklearn
from ._sklearn.tuned import GaussianBayesClassifierCV

__all__ = ["GaussianBayesClassifier", "GaussianBayesClassifierCV", "from_sklearn"]

# Pickles name the public place, as for the classes of fastbayes itself.
GaussianBayesClassifier.__module__ = GaussianBayesClassifierCV.__module__ = __name__
