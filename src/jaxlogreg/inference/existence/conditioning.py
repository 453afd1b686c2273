"""Changes of basis under which a linear program can see what decides it.

Whether some direction ``w`` has ``rows @ w > 0`` is the same for ``rows @ basis``, and for any
positive multiple of each row. The solver's tolerances are absolute, so its answer is not.
"""

import numpy as np
import scipy.linalg

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.sparse import is_sparse, to_scipy

# A linear program's dual is good to about this much, so one zoom magnifies by no more.
_FINEST_ZOOM = 1e-6
_MOST_SPARSE_CELLS, _MOST_SPARSE_COLUMNS = 1 << 28, 1 << 16


def unit_rows(rows: Array) -> tuple[Array, Array]:
    """Return the rows scaled to a largest entry of 1, and what each was divided by."""
    sizes = np.abs(rows).max(axis=1)
    sizes[sizes == 0] = 1
    return rows / sizes[:, None], sizes


def host_matrix(X: Array) -> Array:
    """Return X as a NumPy or CSR matrix, without a copy where it is one."""
    return to_scipy(X) if is_sparse(X) else np.asarray(X)


def can_expand(X: Array) -> bool:
    """Tell whether it is cheap enough to read all of X through `dense_rows`, a few at a time."""
    n_rows, n_columns = X.shape
    return not is_sparse(X) or (
        n_rows * n_columns <= _MOST_SPARSE_CELLS and n_columns <= _MOST_SPARSE_COLUMNS
    )


def dense_rows(X: Array, rows: Array) -> Array:
    """Return some rows of a NumPy or CSR matrix, dense and in float64."""
    block = X[rows]
    return np.asarray(block.toarray() if is_sparse(block) else block, np.float64)


def middle_values(X: Array) -> Array:
    """Return a median of each column that is one of its values, so that centring gives exact 0s."""
    return np.quantile(X, 0.5, axis=0, method="lower")


def typical_sizes(X: Array) -> Array:
    """Return each column's median magnitude other than 0, which a rare level has too; else 1."""
    sizes = np.sort(np.abs(X), axis=0)
    middle = sizes[(len(X) - 1 + (sizes == 0).sum(axis=0)) // 2, np.arange(X.shape[1])]
    return np.where(middle > 0, middle, 1)


def standardizing_basis(X: Array) -> Array:
    """Return a basis for rows ``[1, x]`` that centres and scales the columns, despite outliers.

    Constant columns are left out, and so are those beyond the number of rows, which the others
    span. The shape is ``(1 + features, 1 + columns kept)``.
    """
    centre = middle_values(X)
    kept = np.flatnonzero((centre != X).any(axis=0))
    centred = X[:, kept] - centre[kept]
    scale = typical_sizes(centred)
    if len(kept) > len(X):
        _, order = scipy.linalg.qr(unit_rows(centred / scale)[0], mode="r", pivoting=True)
        kept, scale = kept[order[: len(X)]], scale[order[: len(X)]]
    basis = np.zeros((1 + X.shape[1], 1 + len(kept)))
    basis[0] = np.r_[1, -centre[kept] / scale]
    basis[1 + kept, 1 + np.arange(len(kept))] = 1 / scale
    return basis


def zoom(basis: Array, terms: Array) -> Array:
    """Return a basis that magnifies the gap left by ``terms``: weighted rows that nearly cancel.

    A direction that is positive on each term is no larger on it than on their tiny sum, so the
    basis shrinks along the terms until they are of that size. It eliminates and does not rotate,
    since a rotation would add a row's largest entries to its smallest.
    """
    gap = max(np.abs(terms.sum(axis=0)).sum(), _FINEST_ZOOM)
    stacked, n_terms = np.vstack([terms / gap, basis]), len(terms)
    free = np.ones(basis.shape[1], bool)
    while free.any():
        sizes = np.abs(stacked[:n_terms]) * free
        row, column = np.unravel_index(sizes.argmax(), sizes.shape)
        if sizes[row, column] <= 1:
            break
        free[column] = False
        stacked[:, column] /= stacked[row, column]
        stacked -= np.outer(stacked[:, column], stacked[row] * free)
    return stacked[n_terms:] / np.sqrt(gap)
