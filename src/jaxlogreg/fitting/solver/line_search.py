"""A bracketing line search, one trial at a time.

The first trial is nearly always accepted. When it is not, the cause is usually a wall: a row far
out in the tail, invisible to the Hessian, that the step would carry to the wrong side. The search
then insists on reaching the wall, so that the next direction knows of it.
"""

from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.control import scalars
from jaxlogreg.model.arrays import Array, namespace

SUFFICIENT_DECREASE = 1e-4
_FLATTENING = 0.9


def value_noise(value: Array) -> Array:
    """Return the change of the objective that rounding alone could explain."""
    return float(np.finfo(value.dtype).eps) ** (2 / 3) * value


class Search(NamedTuple):
    """A search along one direction. Each end is an array of length, objective and slope.

    Attributes:
        length: The length to try next.
        start: The end at length 0.
        near: The longest trial that was too short, or ``start``.
        far: The shortest trial that was too long, or ``start``.
    """

    length: Array
    start: Array
    near: Array
    far: Array

    @classmethod
    def begin(cls, value: Array, slope: Array) -> "Search":
        """Try length 1, or less if that promises an objective below 0."""
        start = namespace(value).asarray([0 * value, value, slope])
        length = scalars(value).where(-slope > 2 * value, -2 * value / slope, 1 + start[0])
        return cls(length, start, start, start)

    @property
    def is_bracketed(self) -> Array:
        """Whether some trial has been too long."""
        return self.far[0] > 0

    def _is_lower(self, value: Array, slope: Array) -> Array:
        """Near the optimum a decrease is lost in rounding, but the slopes still show it."""
        _, first_value, first_slope = self.start
        rise, noise = value - first_value, value_noise(first_value)
        lower = rise <= SUFFICIENT_DECREASE * self.length * first_slope - noise
        level = (rise <= noise) & (slope <= -_FLATTENING * first_slope)
        return (lower | level) & namespace(slope).isfinite(slope)

    def accepts(self, value: Array, slope: Array) -> Array:
        """Tell whether the trial at ``length`` ends the search."""
        flatter = slope >= _FLATTENING * self.start[2]
        closed = self.far[0] - self.near[0] <= 4 * np.finfo(value.dtype).eps * self.far[0]
        return self._is_lower(value, slope) & (flatter | closed | ~self.is_bracketed)

    def narrow(self, value: Array, slope: Array) -> "Search":
        """Record a trial that was not accepted, and choose the next."""
        xp = namespace(value)
        trial, too_short = xp.stack([self.length, value, slope]), self._is_lower(value, slope)
        near, far = xp.where(too_short, trial, self.near), xp.where(too_short, self.far, trial)
        width, rise, bend = far - near
        # The tangents at the two ends cross at a wall; the slopes cross 0 at a smooth minimum.
        wall = xp.clip((far[2] - rise / width) / bend, 1e-12, 1 - 1e-6)
        # At the foot of a wall the slope is exponential, and tangents retreat one logit at a time.
        logits_back = xp.log(np.e + far[2] / xp.abs(near[2]))
        creeping = self.is_bracketed & ~too_short & (wall > 0.6)
        wall = xp.where(creeping, xp.maximum(1 - (1 - wall) * logits_back, 0.3), wall)
        smooth = xp.clip(-near[2] / bend, 0.1, 0.9)
        is_smooth = (~creeping & (xp.abs(wall - 0.5) < 0.1)) | (
            width * bend <= 10 * value_noise(near[1])
        )
        fraction = xp.nan_to_num(xp.where(is_smooth, smooth, wall), nan=1e-6)
        return Search(near[0] + fraction * width, self.start, near, far)
