"""The directions ``v`` with ``rows @ v >= 0``, and the rows that are 0 on all of them.

Rows that cancel under positive weights are *tied*: each is 0 on every such direction. So the search
moves to their null space and asks Gordan's alternative again, until one direction is positive on
all the rows that are left (facial reduction). Every computed entry carries a *size*: the magnitude
of which it has the rounding. An entry within that rounding of 0 is 0.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from jaxlogreg.inference.existence.alternative import decide_all
from jaxlogreg.inference.existence.conditioning import typical_sizes
from jaxlogreg.model.arrays import Array

ROUNDING = 8 * float(np.finfo(np.float64).eps)
"""The most that an entry is wrong by, relative to its size."""
# A term of a cancelling sum, or a pivot, below this share of the largest waits for a later round.
_CLEAR_SHARE = 1e-3


class Face(NamedTuple):
    """What is left of the cone.

    Attributes:
        tied: Which rows are 0 on all of it.
        basis: Shape ``(columns, dimensions)``: it spans the directions that keep them 0.
        sizes: Those of the basis's entries.
        inside: The coordinates, in that basis, of a direction that is positive on the other rows.
    """

    tied: Array
    basis: Array
    sizes: Array
    inside: Array


def find_face(rows: Array, sizes: Array, tied: Array, needed: Array) -> Face | None:
    """Find all the tied rows, given some; or return None as soon as one that is ``needed`` is tied.

    Raises:
        ArithmeticError: The rows span more orders of magnitude than float64 can resolve.
    """
    scale = np.ldexp(1.0, np.frexp(typical_sizes(rows))[1])[None]
    rows, sizes, tied = rows / scale, sizes / scale, tied.copy()
    pivot_rows, pivot_columns = np.zeros(0, int), np.zeros(0, int)
    basis = basis_sizes = np.eye(rows.shape[1])
    reduced, reduced_sizes, free = rows, sizes, np.arange(rows.shape[1])
    while True:
        live = reduced.any(axis=1)
        tied |= ~live
        if np.any(tied & needed):
            return None
        if len(pending := np.flatnonzero(tied & live)):
            new_rows, new_columns = _pivots(reduced[pending], reduced_sizes[pending])
            pivot_rows = np.r_[pivot_rows, pending[new_rows]]
            pivot_columns = np.r_[pivot_columns, free[new_columns]]
            free = np.delete(free, new_columns)
            basis, basis_sizes = _null_space(
                rows[pivot_rows], sizes[pivot_rows], pivot_columns, free
            )
            reduced_sizes = sizes @ np.abs(basis) + np.abs(rows) @ basis_sizes
            reduced = _without_noise(rows @ basis, reduced_sizes)
            reduced[pivot_rows] = 0
            continue
        inside, moving = np.zeros(len(free)), reduced.any(axis=0)
        if live.any():
            cells = np.ix_(live, moving)
            direction, cancelling = _decide(reduced[cells], reduced_sizes[cells])
            if direction is None:
                tied[live] = cancelling
                continue
            inside[moving] = direction
        return Face(tied, basis / scale.T, basis_sizes / scale.T, inside)


def _without_noise(values: Array, sizes: Array) -> Array:
    return np.where(np.abs(values) > ROUNDING * sizes, values, 0)


def _decide(rows: Array, sizes: Array) -> tuple[Array | None, Array | None]:
    """Return a direction that is positive on every row, or else a mask of some tied rows."""
    direction, weights = decide_all(rows, np.diag(1 / typical_sizes(rows)), sizes)
    if weights is None:
        return direction, None
    # A small term may be no real part of the sum: it can hide in the rounding of the large ones.
    shares = weights * np.abs(rows).max(axis=1)
    return None, shares >= _CLEAR_SHARE * shares.max()


def _pivots(rows: Array, sizes: Array) -> tuple[Array, Array]:
    """Return the rows and the columns of a block that is clearly invertible and not empty."""
    scaled = rows / sizes.max(axis=1, keepdims=True)
    triangle, order = scipy.linalg.qr(scaled.T, mode="r", pivoting=True)
    steps = np.abs(np.diag(triangle))
    least = max(_CLEAR_SHARE * steps[0], ROUNDING * 100 * rows.shape[1])
    chosen = order[: max(np.count_nonzero(steps > least), 1)]
    return chosen, scipy.linalg.qr(scaled[chosen], mode="r", pivoting=True)[1][: len(chosen)]


def _null_space(rows: Array, sizes: Array, pivots: Array, free: Array) -> tuple[Array, Array]:
    """Return a direction for each free column that keeps the rows 0, and its entries' sizes."""
    lengths = np.abs(rows).max(axis=1, keepdims=True)
    rows, sizes = rows / lengths, sizes / lengths
    basis = np.zeros((rows.shape[1], len(free)))
    basis[free, np.arange(len(free))] = 1
    try:
        inverse = np.linalg.inv(rows[:, pivots])
    except np.linalg.LinAlgError:
        raise ArithmeticError("float64 cannot tell which of these rows are dependent") from None
    for _ in range(3):  # Refinement makes each entry as good as the data, whatever its size.
        step = inverse @ (rows @ basis)
        basis[pivots] -= step
    basis_sizes = np.abs(basis)
    basis_sizes[pivots] = np.abs(inverse) @ (sizes @ basis_sizes) + np.abs(step) / ROUNDING
    # What refinement leaves of an exact 0 shrinks with each round, but does not vanish.
    basis_sizes[pivots] += ROUNDING * np.abs(basis).max(axis=0, initial=0)[None]
    return _without_noise(basis, basis_sizes), basis_sizes
