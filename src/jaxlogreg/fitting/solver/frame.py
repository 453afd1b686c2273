"""The solver's coordinates, in which the columns are roughly centred and scaled.

Centring before multiplying keeps the digits of a column such as a timestamp; scaling keeps its
squares in range.

Parameters in these coordinates are one array, ``theta``, of shape ``(1 + features,)`` or
``(classes, 1 + features)``, with the intercept first.
"""

import numpy as np

from jaxlogreg.model.arrays import Array, namespace
from jaxlogreg.model.params import Params
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.sampling import N_TYPICAL_ROWS


def to_theta(frame: Frame, params: Params) -> Array:
    """Express parameters in the frame's coordinates."""
    intercept = params.intercept + params.coef @ frame.centre
    return pack(Params(params.coef / like(params.coef, frame.scale), intercept * frame.constant))


def to_params(frame: Frame, theta: Array) -> Params:
    """Express ``theta`` in the units of X."""
    coef = theta[..., 1:] * like(theta, frame.scale)
    return Params(coef, theta[..., 0] * frame.constant - coef @ frame.centre)


def widen(params: Params, columns: Array | None, n_columns: int) -> Params:
    """Return the parameters of some columns, or of all, as those of all ``n_columns``."""
    if columns is None:
        return params
    coef = np.zeros((*params.intercept.shape, n_columns))
    coef[..., columns] = params.coef
    return params._replace(coef=coef)


def like(theta: Array, per_column: Array) -> Array:
    """Give one value for each column as many axes as ``theta`` has."""
    return per_column if theta.ndim == 1 else per_column[None]


def pack(params: Params) -> Array:
    """Join intercept and coefficients into one array."""
    xp = namespace(params.coef)
    return xp.concatenate([xp.asarray(params.intercept)[..., None], params.coef], axis=-1)


def choose_frame(
    typical: Array, least_spread: Array, fit_intercept: bool, can_centre: Array
) -> Frame:
    """Choose coordinates from `N_TYPICAL_ROWS` rows of X.

    The centre is a median of medians: an outlier cannot drag it, and it is a value of the column,
    so a constant column becomes exactly 0. The scale is a power of two, so it rounds nothing.
    """
    xp = namespace(typical)
    may_centre = xp.ones(typical.shape[1:], bool) & (can_centre & fit_intercept)
    if xp is np and np.count_nonzero(typical[0]) * N_TYPICAL_ROWS < typical.shape[1]:
        # Few of a wide sparse matrix's columns have anything in these rows.
        centre, spread = np.zeros((2, typical.shape[1]))
        used = np.flatnonzero(typical.any(axis=0))
        centre[used], spread[used] = _centre_and_spread(typical[:, used], may_centre[used])
    else:
        centre, spread = _centre_and_spread(typical, may_centre)
    scale = _inverse_power_of_two(xp.maximum(xp.where(spread > 0, spread, 1), least_spread))
    return Frame(centre, scale, xp.asarray(fit_intercept, typical.dtype))


def _centre_and_spread(typical: Array, may_centre: Array) -> tuple[Array, Array]:
    xp, centre = namespace(typical), typical
    while len(centre) > 2:
        a, b, c = centre.reshape(3, len(centre) // 3, typical.shape[1])
        low, high = xp.minimum(a, b), xp.minimum(xp.maximum(a, b), c)
        # Ending on a reduction keeps XLA from finding the median again for every row of X.
        centre = xp.maximum(low, high) if len(low) > 1 else xp.concatenate([low, high])
    centre = xp.where(may_centre, centre.max(axis=0), 0)
    return centre, xp.maximum(typical.max(axis=0) - centre, centre - typical.min(axis=0))


def _inverse_power_of_two(values: Array) -> Array:
    """Return the power of two that scales each value into [1, 2), by negating its exponent.

    XLA would compute an ``ldexp`` again for every row that it scales.
    """
    info = np.finfo(values.dtype)
    exponent = values.view(f"int{info.bits}") >> info.nmant
    negated = namespace(values).maximum(2 * (info.maxexp - 1) - exponent, 1)
    return (negated << info.nmant).view(values.dtype)
