"""The profile of an objective: its least value while one linear function of theta is held."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from jaxlogreg.fitting.newton import Minimum, Objective, Restricted, minimise
from jaxlogreg.model.arrays import Array

_MOST_POINTS = 400
_MOST_FAILURES = 20
_GREATEST_RISE = 750.0
_PRECISION = 1e-8
_SAFE_RISE = 10.0  # From a start much higher than this, Newton's method has no curvature to use.


class _Knot(NamedTuple):
    """A point of the profile: the held value, the other coordinates, the rise and its slope."""

    held: float
    others: Array
    rise: float
    slope: float


class Profile:
    """One profile. The held value is in standard errors from the estimate."""

    def __init__(self, objective: Objective, optimum: Minimum, root: Array, loading: Array) -> None:
        """Prepare the profile of the function that is ``loading @ u`` at ``theta + root @ u``.

        ``root @ root.T`` is the inverse information, and ``loading`` has length 1.
        """
        self._objective, self._optimum = objective, optimum
        self._along, self._across = root @ loading, root @ null_space(loading[None])
        self._failures = 0
        self._top = _Knot(0.0, np.zeros(len(loading) - 1), 0.0, 0.0)

    def rise_at(self, held: float) -> float:
        """Return how far the profile is above the minimum, or any rise whose p-value is 0."""
        before = last = self._top
        for _ in range(_MOST_POINTS):
            if last.held == held or last.rise > _GREATEST_RISE:
                return last.rise
            before, last = last, self._advance(before, last, held)
        raise _failure()

    def limit(self, z: float) -> float:
        """Return the held value, with the sign of ``z``, at which the rise is ``z**2 / 2``."""
        before = inside = self._top
        wanted, outside = z, np.copysign(np.inf, z)
        for _ in range(_MOST_POINTS):
            knot = self._advance(before, inside, wanted)
            reached = np.sqrt(2 * knot.rise)
            if reached < abs(z):
                before, inside = inside, knot
            else:
                outside = knot.held
            # The root of twice the rise is nearly linear, so Newton's method is used on that.
            wanted = knot.held + (abs(z) - reached) * reached / np.float64(knot.slope)
            if abs(reached - abs(z)) <= 1e-5 * abs(z) and np.isfinite(wanted):
                return float(wanted)
            if abs(outside - inside.held) <= _PRECISION * abs(inside.held):
                return float(outside)
            if not np.isfinite(outside):
                growth = wanted / inside.held
                wanted = inside.held * (growth if 1 < growth < 4 else 4)
            elif not 0 < (wanted - inside.held) / (outside - inside.held) < 1:
                wanted = (inside.held + outside) / 2
        raise _failure()

    def _advance(self, before: _Knot, last: _Knot, held: float) -> _Knot:
        """Follow the line through two knots to ``held``, or as far towards it as is safe."""
        drift = (last.others - before.others) / ((last.held - before.held) or 1)
        ceiling = self._optimum.value + 4 * last.rise + _SAFE_RISE
        for _ in range(_MOST_POINTS):
            origin = self._optimum.theta + held * self._along
            plane = Restricted(self._objective, origin, self._across)
            start = last.others + (held - last.held) * drift
            if plane.point_at(start).value <= ceiling:
                least = minimise(plane, start, value_only=True)
                if least.converged:
                    slope = self._objective.point_at(plane.lift(least.theta)).gradient @ self._along
                    return _Knot(
                        held, least.theta, max(least.value - self._optimum.value, 0), slope
                    )
                self._failures += 1
                if self._failures > _MOST_FAILURES:
                    break
            held = (held + last.held) / 2
        raise _failure()


def _failure() -> ArithmeticError:
    return ArithmeticError("the profile likelihood could not be followed; use Wald intervals")
