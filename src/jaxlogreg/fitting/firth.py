"""Firth's objective for two classes: the loss less half the log determinant of the information.

See Firth (1993), "Bias reduction of maximum likelihood estimates", Biometrika 80.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import numpy as np

from jaxlogreg.fitting.newton import Minimum, minimise
from jaxlogreg.fitting.solver.linear_algebra import cholesky, solve_lower
from jaxlogreg.fitting.solver.problem import Point
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.cross_entropy import cross_entropy
from jaxlogreg.model.data import Data
from jaxlogreg.passes.eager import EagerDesign

_MOST_EXACT_PRODUCTS = 2e9  # The exact Hessian takes rows times columns cubed.
_STRETCHES = (2, 4, 8, 16, 32, 64, 128)
_MOST_RISE = 100.0
_LEAST_GAIN = 1e-6
_LEAST_PIVOT = 1e-3


def _derivatives(scores: Array, y: Array, weight: Array) -> list[Array]:
    """Return each row's weighted loss and its first four derivatives."""
    function: Callable[..., Array] = cross_entropy
    results = []
    for _ in range(5):
        results.append(weight * jax.vmap(function)(scores, y))
        function = jax.grad(function)
    return results


class _State(NamedTuple):
    """The rows' derivatives, the information, and the rows in the coordinates that whiten it."""

    theta: Array
    derivatives: list[Array]
    information: Array
    half_log_determinant: float
    whitened: Array
    lengths: Array


class Firth:
    """An `Objective` of NumPy rows whose ``X`` has full rank and includes any constant column."""

    def __init__(self, data: Data) -> None:
        """Hold ``data``, which has a weight for every row."""
        self._data, self._design = data, EagerDesign(data.X)
        self._last: _State | None = None

    def _state(self, theta: Array) -> _State:
        last = self._last
        if last is not None and np.array_equal(last.theta, theta):
            return last
        X, y, weight, offset = self._data
        scores = X @ theta + (0 if offset is None else offset)
        derivatives = self._design.map_rows(_derivatives, scores, y, weight)
        (information,) = self._design.grams(derivatives[2][:, None])
        factor = cholesky(information.copy())
        if np.any(factor.diagonal() ** 2 < _LEAST_PIVOT * information.diagonal()):
            # Forming the information has lost too many digits of its determinant.
            factor = np.linalg.qr(X * np.sqrt(abs(derivatives[2]))[:, None], mode="r").T
        whitened = solve_lower(factor, X.T).T
        lengths = np.einsum("ij,ij->i", whitened, whitened)
        half = np.log(abs(factor.diagonal())).sum()
        self._last = last = _State(theta, derivatives, information, half, whitened, lengths)
        return last

    def point_at(self, theta: Array) -> Point:
        """See `Objective`. The value is NaN where the information is singular."""
        state = self._state(theta)
        losses, first, _, third, _ = state.derivatives
        gradient = (first - third * state.lengths / 2) @ self._data.X
        return Point(theta, losses.sum() - state.half_log_determinant, gradient)

    def curvatures(self, theta: Array) -> Iterator[Array]:
        """See `Objective`.

        The Hessian is left out where it is dear. The last is the information with each row's
        weight raised by its leverage.
        """
        state, X = self._state(theta), self._data.X
        *_, second, third, fourth = state.derivatives
        if X.size * X.shape[1] ** 2 <= _MOST_EXACT_PRODUCTS:
            hessian = state.information - (X.T * (fourth * state.lengths / 2)[None]) @ X
            for column in state.whitened.T:
                coupling = (X.T * (third * column)[None]) @ state.whitened
                hessian += coupling @ coupling.T / 2
            yield hessian
        yield self._design.grams((second * (1 + state.lengths))[:, None])[0]

    def information(self, theta: Array) -> Array:
        """Return the Hessian of the loss alone."""
        return self._state(theta).information

    def loss(self, theta: Array) -> float:
        """Return the loss alone."""
        return self._state(theta).derivatives[0].sum()


def best_along_ray(objective: Firth, nearest: Minimum) -> Minimum:
    """Look for a lower minimum beyond the one nearest to 0.

    The objective is not convex: a row of high leverage can hold the coefficients in a shallow dip.
    """
    best = nearest
    for stretch in _STRETCHES:
        start = stretch * nearest.theta
        if not objective.point_at(start).value <= nearest.value + _MOST_RISE:
            break
        other = minimise(objective, start)
        if other.converged and other.value < best.value - _LEAST_GAIN:
            best = other
    return best
