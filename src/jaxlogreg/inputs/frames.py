"""Users' tables as matrices and their labels as class numbers, with errors that name the place."""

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


def declared_levels(column: Any) -> list[Any] | None:
    """Return the levels of a pandas categorical or a polars enum, in order; else None."""
    dtype: Any = getattr(column, "dtype", None)
    return list(dtype.categories) if type(dtype).__name__ in ("CategoricalDtype", "Enum") else None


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
        yield from ((repr(name), X[name]) for name in X.columns)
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


def label_array(y: Any, name: str = "y") -> Array:
    """Return labels as an array in which each keeps its own type."""
    if np.ma.is_masked(y):
        raise _missing(name, int(np.argmax(np.ma.getmaskarray(y))))
    labels = np.asarray(y)
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        as_given = np.array(y, object)  # NumPy would turn a NaN among strings into "nan".
        labels = (
            labels if all(isinstance(each, str | bytes) for each in as_given.flat) else as_given
        )
    return labels


def number_labels(y: Any, name: str = "y") -> tuple[Array, Array]:
    """Return the sorted classes, in the labels' own type, and each row's number among them.

    >>> number_labels(["yes", "no", "yes"])[1]
    array([1, 0, 1])
    """
    labels = label_array(y, name)
    if labels.ndim != 1:
        given = f"shape {labels.shape}" if labels.ndim else type(y).__name__
        raise ValueError(f"{name} should be a 1d array of labels, not {given}")
    if labels.dtype.kind in "OT":
        classes, codes = _number_objects(labels.tolist(), name)
    else:
        classes = np.unique(labels)
        if classes.dtype.kind in "fmM" and np.isnan(classes).any():
            raise _missing(name, int(np.argmax(np.isnan(labels))))
        codes = np.searchsorted(classes, labels)
    if classes.dtype.kind == "f" and not np.all(np.isfinite(classes)):
        raise ValueError(f"{name} contains infinity, which is not a class")
    return classes, codes


def _missing(name: str, row: int) -> ValueError:
    return ValueError(f"{name} contains NaN (a missing label) in row {row}; drop that row")


def _is_missing(label: Any) -> bool:
    """Recognise None, NaN, NaT, and pandas' NA, whose comparisons are not booleans."""
    same = label == label
    return label is None or not isinstance(same, bool | np.bool_) or not same


def missing_rows(values: Any) -> Array:
    """Mark the rows of a vector or a matrix that lack a value. A scalar or None has no rows."""
    cells = np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    if not cells.ndim or not cells.size:
        return np.zeros(0, bool)
    if hasattr(values, "isna"):
        missing = np.asarray(values.isna())
    elif cells.dtype.kind == "O":
        missing = np.frompyfunc(_is_missing, 1, 1)(cells).astype(bool)
    else:
        missing = np.isnan(cells) if cells.dtype.kind in "fmM" else np.zeros(cells.shape, bool)
    return missing.reshape(len(cells), -1).any(axis=1)


def _number_objects(labels: list[Any], name: str) -> tuple[Array, Array]:
    """Number Python objects by hashing, which is many times faster than sorting them."""
    distinct = list(dict.fromkeys(labels))
    if any(map(_is_missing, distinct)):
        raise _missing(name, next(row for row, label in enumerate(labels) if _is_missing(label)))
    try:
        distinct.sort()
    except TypeError:
        kinds = sorted({type(label).__name__ for label in distinct})
        if len(kinds) > 1:
            raise ValueError(f"{name} mixes labels of types {kinds}; give them one type") from None
        distinct.sort(key=repr)
    place = {label: number for number, label in enumerate(distinct)}
    codes = np.fromiter(map(place.__getitem__, labels), np.intp, len(labels))
    if all(type(label) in (bool, int, float) or isinstance(label, np.number) for label in distinct):
        return np.array(distinct), codes
    return np.fromiter(distinct, object, len(distinct)), codes
