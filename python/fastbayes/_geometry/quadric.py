"""`Quadric`, which gives a discriminant or a decision surface as a polynomial."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .. import _core
from .._data.arguments import ALL_THREADS
from .._data.walk import answer_for
from .._types import Array, Doubles, Features
from .factors import Factors, check_not_encoded, times

# All the discriminants of a model with a shared covariance have the same Q, so it is kept here.
_SHARED_CURVATURES: WeakKeyDictionary[_core.Model, Doubles] = WeakKeyDictionary()
# A larger diagonal Q is printed as its diagonal, so that no matrix is built for it.
_MOST_FEATURES_PRINTED_IN_FULL = 30


def _curvature_of(model: _core.Model, k: int) -> Doubles:
    """Returns component k's Q, which is -inverse(S) / (2 T), or its diagonal if S is not full."""
    curvature = _SHARED_CURVATURES.get(model)
    if curvature is None:
        whitening = model.whitening(k)
        curvature = -0.5 / model.temperature * times(whitening.T, whitening)
        curvature.flags.writeable = False
        if model.structure.shared:
            _SHARED_CURVATURES[model] = curvature
    return curvature


class Quadric:
    """The function x'Qx + w'x + c: a discriminant, or a decision surface where it is 0.

    It comes from `Model.coefficients`, `Model.boundary` or `Rule.boundary`; the constructor is not
    public. A boundary is positive where its first argument wins.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> surface = model.boundary("a", "b")
    >>> surface.linear.tolist(), surface.constant, surface([[3]]).tolist()
    ([-4.0], 8.0, [-4.0])
    """

    def __init__(self, model: Any, first: int, second: int | None, offset: float) -> None:
        """Makes (ln p(x | first) - ln p(x | second)) / T + offset. This is not public.

        `first` and `second` are indices of classes. If `second` is None, its term is left out.
        """
        if math.isnan(offset):
            raise ValueError("both classes have prior 0, so there is no surface between them")
        # Pickles hold the model as bytes or, from the first release, as a Model.
        self._model: _core.Model = (
            _core.from_bytes(model, ALL_THREADS)
            if isinstance(model, bytes)
            else getattr(model, "_core", model)
        )
        check_not_encoded(self._model, "a quadric, such as a boundary,")
        factors = Factors(self._model)
        self._means = factors.means
        self._classes = first, second
        # These index the classes' Gaussians, and differ from `_classes` if other classes are
        # mixtures.
        self._first = factors.sole_component(first)
        self._second = None if second is None else factors.sole_component(second)
        self._offset = offset

    def __reduce__(self) -> tuple[Any, ...]:
        return Quadric, (_core.to_bytes(self._model), *self._classes, self._offset)

    def __call__(self, X: Features, *, threads: int | None = None) -> Array:
        """Evaluate it on rows. Far from the origin this is more accurate than the coefficients.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.

        Returns
        -------
        ndarray of shape (...)
            The function's values.

        Raises
        ------
        TypeError
            If X is sparse or not numeric.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.boundary("a", "b")([[1], [2]]).tolist()
        [4.0, 0.0]
        """
        model, (first, second) = self._model, self._classes
        if second is None:
            values = answer_for(model, _core.ModelQueries.log_density, X, threads)[..., first]
        else:
            pair = model.classes()[first], model.classes()[second]
            values = answer_for(model, lambda make: make.log_likelihood_ratio(*pair), X, threads)
        result: Array = values / model.temperature + self._offset
        return result

    @cached_property
    def _curvature(self) -> Doubles:
        """The matrix Q, or just its diagonal if the rest is zero by the model's structure."""
        model = self._model
        if self._second is None:
            return _curvature_of(model, self._first)
        if model.structure.shared:
            return np.zeros(model.n_features)
        curvature = _curvature_of(model, self._first) - _curvature_of(model, self._second)
        curvature.flags.writeable = False
        return curvature

    @cached_property
    def _centred(self) -> tuple[Doubles, float, Doubles]:
        """The terms w and c of the polynomial in x - origin, and that origin."""
        model, curvature = self._model, self._curvature
        origin, linear = self._means[self._first], np.zeros(model.n_features)
        if self._second is not None:
            # The origin is the narrower class's mean, where that class's large terms are zero and
            # so need not cancel.
            wider, step = self._second, origin - self._means[self._second]
            if (np.trace(curvature) if curvature.ndim == 2 else curvature.sum()) > 0:
                wider, origin = self._first, self._means[self._second]
            whitening = model.whitening(wider)
            linear = times(whitening.T, times(whitening, step)) / model.temperature
        return linear, float(self(origin)), origin

    @property
    def _origin(self) -> Doubles:
        return self._centred[2]

    @property
    def quadratic(self) -> Doubles:
        """The symmetric matrix Q, shape (n_features, n_features)."""
        return self._curvature if self._curvature.ndim == 2 else self._diagonal_matrix

    @cached_property
    def _diagonal_matrix(self) -> Doubles:
        matrix = np.diag(self._curvature)
        matrix.flags.writeable = False
        return matrix

    @property
    def linear(self) -> Doubles:
        """The vector w, shape (n_features,)."""
        return self._centred[0] - 2 * times(self._curvature, self._origin)

    @property
    def constant(self) -> float:
        """The constant term c."""
        linear, constant, origin = self._centred
        return constant + float(origin @ (times(self._curvature, origin) - linear))

    @property
    def is_linear(self) -> bool:
        """Whether Q is zero, so that the surface is a plane."""
        return not self._curvature.any()

    @property
    def normal(self) -> Doubles:
        """The normal w of the plane w'(x - x0) = 0. A curved surface raises ValueError.

        It points toward the side of the boundary's first argument.
        """
        if not self.is_linear:
            raise ValueError(
                "this quadric is curved, so it has no one normal or point; a boundary is linear "
                "where the two covariances are equal, as with shared=True"
            )
        return self.linear

    @property
    def point(self) -> Doubles:
        """The point x0 where the plane crosses the line through the two means.

        It raises ValueError if the surface is not a plane between two classes.
        """
        normal = self.normal
        if self._second is None or not normal.any() or math.isinf(self._offset):
            raise ValueError("there is no such plane: the means are equal, or a prior is 0")
        step = self._origin - self._means[self._second]
        return np.asarray(self._origin - step * (0.5 + self._offset / (normal @ step)))

    def roots(self) -> Doubles:
        """The thresholds of a model with one feature: the points where this function is 0.

        Returns
        -------
        ndarray
            Zero, one or two points, sorted.

        Raises
        ------
        ValueError
            If there is more than one feature, or the function is 0 everywhere.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.boundary("a", "b").roots().tolist()
        [2.0]
        """
        if self._model.n_features != 1:
            raise ValueError(
                f"roots are for one feature, but the model has {self._model.n_features}; "
                "take model.marginal([feature]) first"
            )
        linear, constant, _ = self._centred
        a, b = float(self.quadratic[0, 0]), float(linear[0])
        if a == b == constant == 0:
            raise ValueError("the two sides tie at every point, so there are no thresholds")
        found = [] if math.isinf(constant) else real_roots(a, b, constant, b * b - 4 * a * constant)
        return np.array([self._origin[0] + each for each in found], np.float64)

    def __repr__(self) -> str:
        is_wide_diagonal = (
            self._curvature.ndim == 1 and len(self._curvature) > _MOST_FEATURES_PRINTED_IN_FULL
        )
        quadratic = f"diag({self._curvature!r})" if is_wide_diagonal else repr(self.quadratic)
        return f"Quadric(quadratic={quadratic}, linear={self.linear!r}, constant={self.constant!r})"


def real_roots(a: float, b: float, c: float, discriminant: float) -> list[float]:
    """Returns the sorted roots of a x^2 + b x + c, without subtracting nearly equal numbers."""
    if a == 0:
        return [-c / b] if b else []
    if discriminant <= 0:
        return [-b / (2 * a)] if discriminant == 0 else []
    larger = -(b + math.copysign(math.sqrt(discriminant), b)) / 2
    return sorted([larger / a, c / larger])


def log_of(value: float) -> float:
    return math.log(value) if value > 0 else -math.inf
