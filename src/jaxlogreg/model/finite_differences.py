"""Partial derivatives by central differences, with a step and an error bar for each entry.

No fixed step suits both a coefficient of 1e-8 and one of 1e8. So each entry climbs a ladder of
steps, from one lost in rounding upwards. Rounding error falls as the step grows, and the estimates
agree within their error bars until truncation error appears; the tightest of them is the answer.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Function: TypeAlias = Callable[[Vector], float]

_STEP_GROWTH = 4.0
_UNRESOLVED_STEP_GROWTH = 32.0
_SMALLEST_STEP = 1e-30
_LARGEST_STEP = 1e30
_LOCAL_STEP = 1e-4
_LIKELY_STEP = np.pi * 1e-6  # A round step could land on the grid of a function that rounds.
_NOISE_MARGIN = 4.0


class Estimate(NamedTuple):
    """A derivative, and a bound on its error."""

    value: float
    error: float


def _is_close(value: float, expected: float, rtol: float) -> bool:
    return abs(value - expected) < rtol / 4 * abs(expected)


class Differences:
    """Differentiate ``function`` at ``point``. Its results have relative precision ``eps``."""

    def __init__(self, function: Function, point: Vector, eps: float) -> None:
        """Evaluate the function at the point, and measure its rounding noise there."""
        self._function, self._point, self._eps = function, point, eps
        self.value = function(point)
        self._noise = max(eps * abs(self.value), self._measure_noise())

    def _measure_noise(self) -> float:
        """Take fourth differences over steps so short that only rounding is left in them."""
        rng = np.random.default_rng(0)
        step = 1e3 * self._eps * self._point * rng.uniform(-1, 1, self._point.shape)
        values = [self._function(self._point + k * step) for k in range(-8, 9)]
        residual = float(np.sqrt(np.mean(np.diff(values, n=4) ** 2) / 70))
        return residual if np.isfinite(residual) else 0.0

    def _at(self, index: int, coordinate: float) -> float:
        moved = self._point.copy()
        moved[index] = coordinate
        return self._function(moved)

    def _ladder(self, index: int, first: float = 0) -> Iterator[tuple[float, Estimate]]:
        """Yield steps and their estimates, while the function stays finite."""
        centre = float(self._point[index])
        step = max(64 * self._eps * abs(centre), _SMALLEST_STEP, first)
        while step <= _LARGEST_STEP * max(abs(centre), 1e-15):
            above, below = self._at(index, centre + step), self._at(index, centre - step)
            if not np.isfinite(above - below):
                return
            width = (centre + step) - (centre - step)
            noise = _NOISE_MARGIN * max(self._noise, self._eps * max(abs(above), abs(below)))
            yield step, Estimate((above - below) / width, 2 * noise / width)
            resolved = max(abs(above - self.value), abs(below - self.value)) > 10 * noise
            step *= _STEP_GROWTH if resolved else _UNRESOLVED_STEP_GROWTH

    def _confirm(self, index: int, step: float, expected: float, rtol: float) -> Estimate | None:
        """Try the two rungs from ``step`` on, at which most climbs would end."""
        rungs = [each.value for _, each in islice(self._ladder(index, step), 2)]
        if sum(_is_close(each, expected, rtol) for each in rungs) < 2:
            return None
        return Estimate(rungs[1], rtol / 4 * abs(expected))

    def partial(self, index: int, expected: float, rtol: float) -> Estimate:
        """Estimate one partial derivative.

        The climb ends early at two short steps in a row that give ``expected`` to well within
        ``rtol``. A wrong value cannot do that by chance, and it clears a right one even where
        cancellation inside the function has made the error bars too tight.
        """
        size = abs(float(self._point[index])) or 1
        if matched := self._confirm(index, _LIKELY_STEP * size, expected, rtol):
            return matched
        best = Estimate(np.nan, np.inf)
        low, high, matches = -np.inf, np.inf, 0
        earlier: list[Estimate] = []
        local = _LOCAL_STEP * max(abs(float(self._point[index])), 1)
        for step, estimate in self._ladder(index):
            close = _is_close(estimate.value, expected, rtol)
            matches = matches + 1 if close and (step <= local or low <= high) else 0
            if matches == 2:
                return Estimate(estimate.value, rtol / 4 * abs(expected))
            low = max(low, estimate.value - estimate.error)
            high = min(high, estimate.value + estimate.error)
            if low <= high:
                # Agreeing with the step before bounds truncation by twice their two error bars.
                bars = estimate.error + (earlier or [estimate])[-1].error
                if 2 * bars < best.error or len(earlier) == 1:
                    best = Estimate(estimate.value, 2 * bars)
            elif len(earlier) == 1:  # Truncation from the first step on, as for x ** 3 at 0.
                best = Estimate(best.value, abs(estimate.value - best.value))
            # A quadratic never disagrees, but its values grow until rounding swamps the slope.
            if step > local and (low > high or estimate.error > best.error):
                break
            earlier.append(estimate)
        return best if np.isfinite(best.value) else Estimate(np.nan, np.nan)
