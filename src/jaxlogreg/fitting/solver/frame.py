"""The solver's coordinates, in which the columns are roughly centred and scaled.

Each block of X is converted as it is read, so X is neither copied nor changed. Centring before
multiplying keeps the digits of a column such as a timestamp; scaling keeps its squares in range.

Parameters in these coordinates are one array, ``theta``, of shape ``(1 + features,)`` or
``(classes, 1 + features)``, with the intercept first.
"""

from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.control import namespace
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.params import Params

N_TYPICAL_ROWS = 27


class Frame(NamedTuple):
    """The map from a row x to ``[constant, (x - centre) * scale]``."""

    centre: Array
    scale: Array
    constant: Array
    """1, or 0 when no intercept is fitted."""

    def to_theta(self, params: Params) -> Array:
        """Express parameters in these coordinates."""
        intercept = params.intercept + params.coef @ self.centre
        return pack(Params(params.coef / self._like(params.coef), intercept * self.constant))

    def to_params(self, theta: Array) -> Params:
        """Express ``theta`` in the units of X."""
        coef = theta[..., 1:] * self._like(theta)
        return Params(coef, theta[..., 0] * self.constant - coef @ self.centre)

    def _like(self, array: Array) -> Array:
        return self.scale if array.ndim == 1 else self.scale[None]


def pack(params: Params) -> Array:
    """Join intercept and coefficients into one array."""
    xp = namespace(params.coef)
    return xp.concatenate([xp.asarray(params.intercept)[..., None], params.coef], axis=-1)


def choose_frame(typical: Array, least_spread: Array, fit_intercept: bool) -> Frame:
    """Choose coordinates from `N_TYPICAL_ROWS` rows of X.

    The centre is a median of medians: an outlier cannot drag it, and it is a value of the column,
    so a constant column becomes exactly 0. The scale is a power of two, so it rounds nothing.
    """
    xp = namespace(typical)
    centre = typical
    while len(centre) > 1:
        triples = centre.reshape(3, len(centre) // 3, typical.shape[1])
        # Ending on a reduction keeps XLA from finding the median again for every row of X.
        centre = xp.minimum(triples, xp.roll(triples, 1, axis=0)).max(axis=0)
    centre = centre if fit_intercept else xp.zeros_like(centre)
    spread = xp.max(xp.abs(typical - centre), axis=0)
    scale = _inverse_power_of_two(xp.maximum(xp.where(spread > 0, spread, 1), least_spread))
    return Frame(centre[0], scale, xp.asarray(fit_intercept, typical.dtype))


def _inverse_power_of_two(values: Array) -> Array:
    """Return the power of two that scales each value into [1, 2), by negating its exponent.

    XLA would compute an ``ldexp`` again for every row that it scales.
    """
    info = np.finfo(values.dtype)
    exponent = values.view(f"int{info.bits}") >> info.nmant
    negated = (2 * (info.maxexp - 1) - exponent).clip(min=1)
    return (negated << info.nmant).view(values.dtype)
