"""Gordan's alternative, by linear programming, with a proof that is checked on the given rows.

Either some direction has ``rows @ direction > 0``, or some weights, at least 0 and not all 0, have
``weights @ rows = 0``. One linear program looks for both: it maximises the smallest product, and
its dual is the weights. The solver is never trusted. An answer that fails its check shows where to
magnify, and the program is solved again.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxlogreg.inference.existence.conditioning import unit_rows, zoom
from jaxlogreg.model.arrays import Array

_EPS = float(np.finfo(np.float64).eps)
# Each zoom gains up to six digits. Data of ordinary range need at most the first few, after which
# a gap that is still open is too narrow for a product in float64 to prove.
_FIRST_ZOOMS = 3
_MOST_ZOOMS = 60
_POLISHING_ROUNDS = 3


class Alternative(NamedTuple):
    """One of the two proofs; the other is None.

    Attributes:
        direction: Its product with every row is positive, in whatever order it is summed.
        weights: With them the rows cancel, to within the rounding of each column's terms.
    """

    direction: Array | None
    weights: Array | None


def decide(rows: Array, choose_basis: Callable[[Array], Array], first: Array) -> Alternative:
    """Decide on a few of the rows, and add those that the direction gets wrong until none is left.

    Args:
        rows: Finite, in float64.
        choose_basis: Given some rows' numbers, returns a basis in which they are well scaled.
        first: The numbers of the rows to begin with.

    Raises:
        ArithmeticError: The rows span more orders of magnitude than float64 can resolve.
    """
    working = first
    while True:
        direction, weights = decide_all(rows[working], choose_basis(working))
        if direction is None:
            return Alternative(None, np.bincount(working, weights, minlength=len(rows)))
        slack = least_products(rows, np.abs(rows), direction)
        slack[working] = np.inf
        wrong = np.flatnonzero(~(slack > 0))
        if not len(wrong):
            return Alternative(direction, None)
        _, worst_first = np.unique(slack[wrong], return_index=True)  # Copies of a row count once.
        working = np.r_[working, wrong[worst_first[: max(rows.shape[1], len(working) // 4)]]]


def decide_all(rows: Array, basis: Array, sizes: Array | None = None) -> Alternative:
    """Decide on all the rows at once, as `decide` does.

    Args:
        rows: Finite, in float64.
        basis: One in which they are well scaled.
        sizes: For rows that were computed, the magnitudes of which each entry has the rounding.
    """
    sizes = np.abs(rows) if sizes is None else sizes
    closest, least_error = None, np.inf
    for zooms in range(_MOST_ZOOMS):
        conditioned, lengths = unit_rows(rows @ basis)
        if not np.isfinite(conditioned).all():
            break
        if zooms == 0 and len(rows) <= basis.shape[1]:  # Independent rows need no search.
            direction = basis @ np.linalg.lstsq(conditioned, np.ones(len(rows)))[0]
            if np.all(least_products(rows, sizes, direction) > 0):
                return Alternative(direction, None)
        coordinates, dual = _widest_margin(conditioned)
        direction = basis @ coordinates
        if np.all(least_products(rows, sizes, direction) > 0):
            return Alternative(direction, None)
        weights, error = _polish(rows, sizes, dual / lengths)
        if error < least_error:
            closest, least_error = weights, error
        if least_error <= 4 * _EPS * (1 if zooms < _FIRST_ZOOMS else rows.shape[1] + 2):
            return Alternative(None, closest)
        basis = zoom(basis, dual[dual > 0, None] * conditioned[dual > 0])
    raise ArithmeticError(
        "float64 cannot decide whether these rows are separable: their values span too many "
        "orders of magnitude"
    )


def _widest_margin(rows: Array) -> tuple[Array, Array]:
    """Maximise ``min(rows @ v)`` over the box ``|v| <= 1``; return v and the dual weights."""
    from scipy.optimize import linprog  # noqa: PLC0415  (It is slow to import, and seldom needed.)

    n_rows, n_columns = rows.shape
    for method in ("highs-ds", "highs-ipm"):
        result = linprog(
            np.r_[np.zeros(n_columns), -1],
            A_ub=np.c_[-rows, np.ones(n_rows)],
            b_ub=np.zeros(n_rows),
            bounds=[(-1, 1)] * n_columns + [(None, None)],
            method=method,
            options={"presolve": False},
        )
        if result.success:
            return result.x[:-1], np.maximum(-result.ineqlin.marginals, 0)
    raise ArithmeticError(f"the linear program for separability failed: {result.message}")


def least_products(rows: Array, sizes: Array, direction: Array) -> Array:
    """Return each product, less the most that rounding can move it."""
    rounding = (np.count_nonzero(direction) + 1) * _EPS / 2
    return rows @ direction - rounding * (sizes @ np.abs(direction))


def _polish(rows: Array, sizes: Array, weights: Array) -> tuple[Array, float]:
    """Refine weights under which the rows nearly cancel; return the best, and their error.

    The error is the least change of the entries, relative to ``sizes``, that makes them cancel.
    """
    best, least_error = weights, np.inf
    for _ in range(_POLISHING_ROUNDS + 1):
        used = np.flatnonzero(weights)
        terms = (weights[used, None] * rows[used]).T
        totals = weights[used] @ sizes[used]
        if not len(used) or not np.isfinite(totals).all():
            break
        terms = terms[totals > 0] / totals[totals > 0, None]
        residual = terms.sum(axis=1)
        error = float(np.abs(residual).max(initial=0))
        if error < least_error:
            best, least_error = weights, error
        if error <= _EPS:
            break
        # The relative changes sum to 0, or shrinking every weight to nothing would solve it.
        system = np.vstack([terms, np.full(len(used), 1 / len(used))])
        factors = 1 + np.linalg.lstsq(system, np.r_[-residual, 0], rcond=_EPS)[0]
        weights = weights.copy()
        weights[used] *= np.where(factors > _EPS**0.5, factors, 0)
    return best, least_error
