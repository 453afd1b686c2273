"""Users' arrays and frames of numbers as matrices, with errors that name the column."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import jax
import numpy as np

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import as_array, check_matrix
from jaxlogreg.model.sparse import is_sparse, to_scipy

_BLOCK_CELLS = 1 << 20


def column_names(X: Any) -> list[str] | None:
    """Return the names of a pandas or polars frame's columns, or None for an array."""
    return [str(name) for name in X.columns] if hasattr(X, "columns") else None


def require_same_order(**arguments: Any) -> None:
    """Refuse pandas objects whose indexes have the same labels in different orders."""
    indexes = [(name, each.index) for name, each in arguments.items() if hasattr(each, "iloc")]
    for (name, index), (other_name, other) in combinations(indexes, 2):
        if index.equals(other) or len(index) != len(other) or index.nlevels != other.nlevels:
            continue
        if index.isin(other).all() and other.isin(index).all():
            raise ValueError(
                f"{name} and {other_name} have the same index in different orders; align them "
                f"with {other_name}.loc[{name}.index], or use .to_numpy() to pair rows by position"
            )


def read_matrix(X: Any) -> Array:
    """Return an array or a frame as a NumPy matrix, or a sparse one as a canonical CSR.

    Missing values become NaN; `require_finite_cells` names them.

    Raises:
        ValueError: X is not a table, or a column does not hold numbers.
    """
    if (matrix := plain_matrix(X)) is not None:
        return matrix
    if hasattr(X, "columns") and min(X.shape) > 0:
        return np.stack([_as_numbers(name, column) for name, column in _columns(X)]).T
    try:
        return np.asarray(check_matrix(X))
    except ValueError:
        require_numbers(X)
        raise


def plain_matrix(X: Any) -> Array | None:
    """Convert the usual containers without reading their cells; return None for any other."""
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
    return None


def _columns(X: Any) -> Iterator[tuple[str, Any]]:
    """Yield each column with its name or number, if X is a table at all."""
    if hasattr(X, "iloc") and X.ndim == 2:  # By place, since pandas allows a name twice.
        yield from ((repr(name), X.iloc[:, place]) for place, name in enumerate(X.columns))
    elif hasattr(X, "columns"):
        names = getattr(X, "column_names", X.columns)  # Arrow's columns are the arrays themselves.
        yield from ((repr(name), X[name]) for name in names)
    elif isinstance(X, list | np.ndarray):
        table = X if isinstance(X, np.ndarray) else np.array(X, object)
        if table.ndim == 2:
            yield from ((str(place), column) for place, column in enumerate(table.T))


def _as_numbers(name: str, column: Any) -> Array:
    """Return a column in float64, with NaN where it is missing."""
    values = np.asarray(column)
    if values.dtype.kind in "mM":
        raise ValueError(f"column {name} of X holds dates or durations; make them numbers")
    if values.dtype.kind == "c":  # In the words that scikit-learn's checks look for.
        raise ValueError(f"Complex data not supported: column {name} of X must hold real numbers")
    if values.ndim != 1:
        raise ValueError(f"column {name} of X must hold one number in each row")
    if values.dtype.kind == "O" and hasattr(column, "isna"):
        values = np.where(column.isna(), np.nan, values)
    try:
        return values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise type(error)(f"column {name} of X must hold numbers: {error}") from None


def require_numbers(X: Any) -> None:
    """Name the first column of a table that cannot be read as numbers."""
    for name, column in _columns(X):
        if np.isnan(_as_numbers(name, column)).any() and np.asarray(column).dtype.kind == "O":
            raise ValueError(f"column {name} of X has missing values (NaN); fill them in")


def column_name(names: Sequence[str] | None, column: int) -> str:
    """Return how a message should call a column: by its name, as plain text, if it has one."""
    return str(column) if names is None else repr(str(names[column]))


def require_finite_cells(
    X: Array, names: Sequence[str] | None = None, weight: Array | None = None
) -> None:
    """Name a cell that is NaN or infinite, in a row that has weight. It reads all of X."""
    size = max(_BLOCK_CELLS * X.shape[0] // max(X.size, 1), 1)
    for start in range(0, X.shape[0], size):
        block = X[start : start + size]
        if np.isfinite(block.data if is_sparse(block) else block).all():
            continue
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
                f"X contains {what} in column {column_name(names, column)}, row {row}; "
                "fill it in, as SimpleImputer does for NaN, or drop the row"
            ) from None
