"""Users' labels as class numbers, with errors that name the row."""

from typing import Any

import numpy as np

from jaxlogreg.model.arrays import Array


def declared_levels(column: Any) -> list[Any] | None:
    """Return the levels of a pandas categorical or a polars enum, in order; else None."""
    dtype: Any = getattr(column, "dtype", None)
    return list(dtype.categories) if type(dtype).__name__ in ("CategoricalDtype", "Enum") else None


def label_array(y: Any, name: str = "y") -> Array:
    """Return labels as an array in which each keeps its own type."""
    if np.ma.is_masked(y):
        raise _missing(name, int(np.argmax(np.ma.getmaskarray(y))))
    labels = np.asarray(y)
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        as_given = np.array(y, object)  # NumPy would turn a NaN among strings into "nan".
        if not all(isinstance(each, str | bytes) for each in as_given.flat):
            return as_given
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
    elif labels.dtype.kind in "biu" and labels.size and 0 <= labels.min() <= labels.max() < 1024:
        codes = labels.astype(np.intp)  # Counting is several times faster than `np.unique`.
        is_used = np.bincount(codes) > 0
        classes = is_used.nonzero()[0].astype(labels.dtype)
        codes = codes if is_used.all() else (is_used.cumsum() - 1)[codes]
    else:
        classes = np.unique(labels)
        if classes.dtype.kind in "fmM" and np.isnan(classes).any():
            raise _missing(name, int(np.argmax(np.isnan(labels))))
        codes = np.searchsorted(classes, labels)
    if classes.dtype.kind == "f" and not np.all(np.isfinite(classes)):
        raise ValueError(f"{name} contains infinity, which is not a class")
    return classes, codes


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


def _missing(name: str, row: int) -> ValueError:
    return ValueError(f"{name} contains NaN (a missing label) in row {row}; drop that row")


def _is_missing(label: Any) -> bool:
    """Recognise None, NaN, NaT, and pandas' NA, whose comparisons are not booleans."""
    same = label == label
    return label is None or not isinstance(same, bool | np.bool_) or not same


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
