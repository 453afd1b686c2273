"""Dependent columns: those that the intercept and the columns to their left already span.

A column is dependent if what is left of it, after a regression on those, is no more than the
rounding of the values in that regression. Rank is judged on a sample of the rows, and then each
relation found is tried on all of them.
"""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from jaxlogreg.inference.existence.conditioning import (
    can_expand,
    dense_rows,
    host_matrix,
    middle_values,
    typical_sizes,
)
from jaxlogreg.inputs.advice import list_columns
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.chunks import chunk_rows
from jaxlogreg.model.data import Data, check_matrix, require_finite

_MOST_COLUMNS = 1024  # Beyond this, looking for dependent columns would cost more than a fit.
_SPARE_ROWS = 1000
_DOUBLE_ROUNDING = 4 * float(np.finfo(np.float64).eps)
_SINGLE_ROUNDING = float(np.finfo(np.float32).eps)
_RESOLUTION = 1e-10  # Of centred columns: `solve` tells no finer difference.
_CLEAR_EIGENVALUE = 1e-8
_LEAST_SAFE_SQUARE = 1e-280  # Below this, products lose digits to underflow.


def find_aliased(X: Array, weight: Array | None = None, fit_intercept: bool = True) -> Array:
    """Mark the columns that are combinations of the intercept and the columns to their left.

    Units and offsets do not matter. A combination counts even if it was rounded to float64 or
    float32.

    Args:
        X: Shape ``(rows, features)``, dense or sparse. It is not copied.
        weight: Shape ``(rows,)``. Rows of weight 0 are ignored.
        fit_intercept: Whether the model has an intercept.

    >>> find_aliased([[1, 0, 1], [2, 1, 0], [4, 0, 1], [3, 1, 0]])
    array([False, False,  True])
    """
    X = host_matrix(check_matrix(X, sparse=True))
    rows = np.arange(X.shape[0]) if weight is None else np.flatnonzero(np.asarray(weight) > 0)
    if not len(rows) or not X.shape[1]:
        return np.ones(X.shape[1], bool)
    size = min(len(rows), _SPARE_ROWS + 2 * X.shape[1])
    sample = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
    last = np.zeros(X.shape[1], bool)
    while True:
        block = dense_rows(X, sample)
        if not np.isfinite(block).all():
            require_finite(X)
        design = np.c_[np.ones((len(block), int(fit_intercept))), block]
        with np.errstate(all="ignore"):
            if is_clearly_full_rank(design.T @ design):
                return np.zeros(X.shape[1], bool)
        centre = middle_values(block) if fit_intercept else np.zeros(X.shape[1])
        aliased, relations = _relations(block, centre, fit_intercept)
        if not aliased.any() or len(sample) == len(rows) or np.array_equal(aliased, last):
            return aliased
        last, sample = aliased, np.union1d(sample, _worst_rows(X, rows, centre, relations))


def is_clearly_full_rank(gram: Array) -> bool:
    """Tell whether a Gram matrix or Hessian, in float64, shows that `find_aliased` would find none.

    It must cover the intercept too. False proves nothing. Centred columns hide the rounding of
    their offsets, so pass the matrix of the columns as they are.
    """
    gram = np.asarray(gram, np.float64)
    if not (np.isfinite(gram).all() and np.all(np.diag(gram) > _LEAST_SAFE_SQUARE)):
        return False
    norms = np.sqrt(np.diag(gram))
    shifted = gram / norms[:, None] / norms[None] - _CLEAR_EIGENVALUE * np.eye(len(gram))
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    return True


def dependence_message(data: Data, fit_intercept: bool, names: Sequence[str] | None) -> str | None:
    """Say which columns are dependent, if any are and X is small enough to look for them."""
    if data.X.shape[1] > _MOST_COLUMNS or not can_expand(data.X):
        return None
    if not (columns := np.flatnonzero(find_aliased(data.X, data.weight, fit_intercept)).tolist()):
        return None
    return (
        f"X has linearly dependent columns: {list_columns(columns, names)} can be made from "
        f"{'the intercept and ' * fit_intercept}earlier columns, so the coefficients are not "
        f"unique; drop {'it' if len(columns) == 1 else 'them'}, or set alpha above 0"
    )


def _rounding(block: Array) -> Array:
    """Return the relative rounding of each column: float32's if its values look rounded to that."""
    with np.errstate(over="ignore"):
        single = (block.astype(np.float32) == block).all(axis=0)
    whole = ((block % 1 == 0) & (np.abs(block) < 2**24)).all(axis=0)
    return np.where(single & ~whole, _SINGLE_ROUNDING, _DOUBLE_ROUNDING)


def _relations(block: Array, centre: Array, fit_intercept: bool) -> tuple[Array, Array]:
    """Return the mask, and for each column in it a ``v`` with ``[1, block - centre] @ v = 0``."""
    scale = np.r_[1, typical_sizes(block - centre)]
    design = np.c_[np.full(len(block), float(fit_intercept)), block - centre] / scale[None]
    # Rows may be scaled at will, which keeps one outlier from drowning the others.
    lengths = np.maximum(np.abs(design).max(axis=1, keepdims=True), 1)
    design /= lengths
    reach = np.abs(design).max(axis=0)
    reach[reach == 0] = 1
    design, scale = design / reach[None], scale * reach
    noise = _RESOLUTION * np.linalg.norm(design, axis=0)
    moved = np.where(block == centre[None], 0, block) / scale[None, 1:] / lengths
    noise[1:] += _rounding(block) * np.linalg.norm(moved, axis=0)
    aliased, relations = _eliminate(np.linalg.qr(design, mode="r"), noise)
    return aliased[1:], relations[:, 1:][:, aliased[1:]] / scale[:, None]


def _eliminate(design: Array, noise: Array) -> tuple[Array, Array]:
    """Orthogonalise the columns from the left, passing over those that leave only noise."""
    n_rows, n_columns = design.shape
    units, recipes = np.zeros((n_rows, n_rows)), np.zeros((n_rows, n_columns))
    aliased, relations, rank = np.ones(n_columns, bool), np.eye(n_columns), 0
    for column in range(n_columns):
        rest, recipe, shares = design[:, column], relations[column], np.zeros(rank)
        for _ in range(2):  # The second round removes what rounding left of the first.
            step = units[:rank] @ rest
            rest, shares = rest - step @ units[:rank], shares + step
        recipe[:column] -= shares @ recipes[:rank, :column]
        length = scipy.linalg.norm(rest)
        if rank < n_rows and length > np.abs(recipe) @ noise:
            units[rank], recipes[rank] = rest / length, recipe / length
            aliased[column], rank = False, rank + 1
    return aliased, relations.T


def _worst_rows(X: Array, rows: Array, centre: Array, relations: Array) -> Array:
    """Return the row that keeps each relation least well, for the size of its terms."""
    worst, errors = np.zeros(relations.shape[1], int), np.full(relations.shape[1], -1.0)
    size = chunk_rows(X.shape[1])
    for first in range(0, len(rows), size):
        block = dense_rows(X, rows[first : first + size]) - centre[None]
        residuals = np.abs(block @ relations[1:] + relations[:1])
        # The 1 is a typical value of the dependent column, to which each relation is scaled.
        residuals /= 1 + np.abs(block) @ np.abs(relations[1:])
        worse = ~(residuals.max(axis=0) <= errors)
        worst[worse] = rows[first + residuals.argmax(axis=0)[worse]]
        errors[worse] = residuals.max(axis=0)[worse]
    return worst
