"""Users' X as a matrix for the core, and errors that name its columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from sklearn.utils.validation import check_array, validate_data

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import as_array
from jaxlogreg.model.sparse import is_sparse, to_scipy

_BLOCK_CELLS = 1 << 20


def read_features(estimator: Any, X: Any, *, reset: bool) -> Array:
    """Return X as a NumPy matrix or a canonical CSR, without reading the cells of a dense one.

    With ``reset`` the estimator learns the number and names of the columns; else they must match.
    """
    matrix = _as_matrix(estimator, X)
    n_columns = matrix.shape[1]
    is_array = isinstance(X, np.ndarray) or is_sparse(X)
    if not is_array or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)
    if reset:
        estimator.n_features_in_ = n_columns
    elif n_columns != (expected := getattr(estimator, "n_features_in_", n_columns)):
        raise ValueError(
            f"X has {n_columns} features, but {type(estimator).__name__} is expecting "
            f"{expected} features as input."
        )
    return matrix


def _as_matrix(estimator: Any, X: Any) -> Array:
    """Convert the usual containers directly, and leave the rest and any fault to scikit-learn."""
    if isinstance(X, np.ndarray | jax.Array) and X.dtype.kind not in "OUSTc":
        X = np.asarray(as_array("X", X))
        if X.ndim == 2 and X.size:
            return X
    elif is_sparse(X) and X.ndim == 2 and min(X.shape) > 0 and X.dtype.kind != "c":
        return to_scipy(X)
    elif hasattr(X, "iloc") and X.ndim == 2 and X.size:
        dtypes = set(X.dtypes.tolist())
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return as_array("X", X.to_numpy(np.result_type(*dtypes)))
    try:
        matrix = check_array(X, True, ensure_all_finite=False, estimator=estimator, input_name="X")
        return to_scipy(matrix) if is_sparse(matrix) else as_array("X", matrix)
    except (TypeError, ValueError):
        _require_numbers(X)
        raise


def _columns(X: Any) -> Iterator[tuple[str, Any]]:
    """Yield each column with its name or number, if X is a table at all."""
    if hasattr(X, "columns"):
        yield from ((repr(name), X[name]) for name in X.columns)
    elif isinstance(X, list | np.ndarray):
        table = X if isinstance(X, np.ndarray) else np.array(X, object)
        if table.ndim == 2:
            yield from ((str(place), column) for place, column in enumerate(table.T))


def _require_numbers(X: Any) -> None:
    """Name the first column of a table that cannot be read as numbers."""
    for name, column in _columns(X):
        values = np.asarray(column.dropna() if hasattr(column, "dropna") else column)
        if values.dtype.kind in "mM":
            raise ValueError(f"column {name} of X holds dates or durations; make them numbers")
        if values.dtype.kind not in "OUST":
            continue
        try:
            values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise type(error)(f"column {name} of X must hold numbers: {error}") from None
        if len(values) < len(column):
            raise ValueError(f"column {name} of X has missing values (NaN); fill them in")


def column_name(estimator: Any, column: int) -> str:
    """Return how a message should call a column: by its name if it has one."""
    names = getattr(estimator, "feature_names_in_", None)
    return str(column) if names is None else repr(str(names[column]))


def require_finite_cells(estimator: Any, X: Array, weight: Array | None = None) -> None:
    """Name a cell that is NaN or infinite, in a row that has weight. It reads all of X."""
    size = max(_BLOCK_CELLS * X.shape[0] // max(X.size, 1), 1)
    for start in range(0, X.shape[0], size):
        block = X[start : start + size]
        if is_sparse(block):
            cells = block.tocoo()
            rows, columns = (index[~np.isfinite(cells.data)] for index in cells.coords)
        else:
            rows, columns = np.nonzero(~np.isfinite(block))
        counted = range(len(rows)) if weight is None else np.flatnonzero(weight[start + rows])
        if len(counted):
            row, column = start + int(rows[counted[0]]), int(columns[counted[0]])
            what = "NaN (a missing value)" if np.isnan(X[row, column]) else "infinity"
            raise ValueError(
                f"X contains {what} in column {column_name(estimator, column)}, row {row}; "
                "fill it in, as SimpleImputer does for NaN, or drop the row"
            ) from None


@contextmanager
def naming_bad_cells(estimator: Any, X: Array, weight: Array | None) -> Iterator[None]:
    """Where the core fails on a cell that is not finite, say which in the user's own names."""
    try:
        yield
    except ValueError:
        require_finite_cells(estimator, X, weight)
        raise
