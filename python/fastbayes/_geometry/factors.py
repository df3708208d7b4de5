"""Gives a model's Gaussians as arrays, with the factors that the core found for them."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.arguments import COVARIANCE_TYPES
from .._types import Doubles


def covariance_shape(structure: _core.Structure, count: int, features: int) -> tuple[int, ...]:
    one = {"full": (features, features), "diag": (features,), "spherical": ()}
    return (count,) * (not structure.shared) + one[COVARIANCE_TYPES[structure.type]]


def times(matrix: Doubles, columns: Doubles) -> Doubles:
    """Returns the product with a matrix, which may be given as just its diagonal."""
    return matrix @ columns if matrix.ndim == 2 else (matrix * columns.T).T


def check_not_encoded(model: _core.Model, what: str) -> None:
    if model.encoding is not None:
        raise ValueError(
            f"{what} needs Gaussians over the raw columns, but this model has an encoding; use "
            "model.encoded, which is over model.encode(X), or fit with encoding=None"
        )


class Factors:
    """A model's means, covariances and factors, as geometry, analysis and plots all read them.

    Indices count components, which are the classes unless the model is a mixture. Under an
    encoding, the features are the encoded ones.
    """

    def __init__(self, whole: _core.Model) -> None:
        self._whole = whole = whole.encoded().without_class_moments()
        self._model = model = whole.components() if whole.is_mixture else whole
        self.shared = model.structure.shared
        self.is_full = COVARIANCE_TYPES[model.structure.type] == "full"
        self.means = model.means().reshape(-1, model.n_features)

    @cached_property
    def used(self) -> NDArray[np.intp]:
        """The features that are not ignored."""
        return np.delete(np.arange(self._model.n_features), self._model.ignored_features())

    @cached_property
    def classes(self) -> NDArray[np.intp]:
        """Each component's class."""
        return np.array(self._whole.component_classes(), np.intp)

    @cached_property
    def shares(self) -> Doubles:
        """Each component's share of its class."""
        return np.array(self._whole.component_shares())

    def sole_component(self, k: int) -> int:
        """Returns the index of class k's one Gaussian. A class that is a mixture is refused."""
        if not self._whole.is_mixture:
            return k
        if len(own := np.flatnonzero(self.classes == k)) > 1:
            raise ValueError(
                f"class {self._whole.classes()[k].value!r} is a mixture of {len(own)} Gaussians, "
                "so it has no one Gaussian or quadric; take those from model.components, or "
                "evaluate rows with model.discriminants"
            )
        return int(own[0])

    def covariance(self, k: int) -> Doubles:
        """Returns component k's covariance as a full matrix, with the ignored features too."""
        shape = covariance_shape(self._model.structure, *self.means.shape)
        covariances = self._model.covariances().reshape(shape)
        own: Doubles = covariances if self.shared else covariances[k]
        return own if self.is_full else np.eye(self._model.n_features) * own

    def whitening(self, k: int) -> Doubles:
        """Returns W such that W S W' = I, where S is component k's covariance.

        W has zeros for ignored features. Unless the covariance is full, only its diagonal is given.
        """
        return self._model.whitening(k)

    def whitening_in_use(self, k: int) -> Doubles:
        """Returns `whitening` without the ignored features."""
        return self.whitening(k)[np.ix_(self.used, self.used) if self.is_full else self.used]

    def root(self, k: int) -> Doubles:
        """Returns the Cholesky factor of the covariance, which inverts `whitening_in_use`."""
        whitening = self.whitening_in_use(k)
        if not self.is_full or not whitening.size:
            return 1 / whitening
        from scipy.linalg import solve_triangular

        return np.asarray(solve_triangular(whitening, np.eye(len(whitening)), lower=True))
