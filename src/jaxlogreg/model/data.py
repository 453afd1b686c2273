"""Labelled rows, and the checks that every public function makes of its arguments.

Shapes are always checked. Values are checked where they are concrete; traced values that are out
of range turn the result into NaN instead (see `Data.cast`).
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from jaxlogreg.model.arrays import Array, cast, is_traced
from jaxlogreg.model.params import Params
from jaxlogreg.model.sparse import canonical, first_not_finite, is_sparse


class Data(NamedTuple):
    """Rows with their labels.

    Attributes:
        X: Shape ``(rows, features)``, dense or sparse.
        y: Shape ``(rows,)``: class numbers or, for two classes, proportions.
        weight: Shape ``(rows,)``, or None for all ones.
        offset: Added to the logits and shaped like them, or None.
    """

    X: Array
    y: Array
    weight: Array = None
    offset: Array = None

    def cast(self, dtype: DTypeLike, classes: tuple[int, ...]) -> "Data":
        """Convert to one float type, with a weight for every row: NaN if the row is invalid."""
        X, y, weight, offset = cast(self, dtype)
        weight = jnp.ones_like(y) if weight is None else weight
        valid = _valid_labels(y, classes) & (weight >= 0)
        return Data(X, y, weight * jnp.where(valid, 1, jnp.nan), offset)


def _valid_labels(y: Array, classes: tuple[int, ...]) -> Array:
    if not classes:
        return (y >= 0) & (y <= 1)
    return (y >= 0) & (y < classes[0]) & (y == y // 1)


def as_array(name: str, value: Any) -> Array:
    """Return a JAX array as it is, and anything else as a NumPy array of real numbers."""
    if type(value) is np.ndarray and value.dtype == np.float64:  # One-row predictions feel this.
        return value
    if hasattr(value, "todense"):
        raise TypeError(f"{name} is sparse, but here it must be a dense array")
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill them in or drop their rows")
    array = value if isinstance(value, jax.Array) else np.asarray(value)
    if array.dtype.char in "Og" or not array.dtype.isnative:  # Types that JAX lacks.
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold numbers: {error}") from None
    if array.dtype.kind not in "biuf" and array.dtype != jnp.bfloat16:
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def as_rows(X: Any, sparse: bool) -> Array:
    """Return ``X`` as `as_array` does or, if ``sparse`` allows it, as a canonical CSR or a BCOO."""
    return canonical(X) if sparse and is_sparse(X) else as_array("X", X)


def require(name: str, values: Array, valid: Array, rule: str) -> None:
    """Raise an error that shows the first entry that is not ``valid``."""
    if not np.all(valid):
        index = tuple(np.argwhere(~np.asarray(valid))[0].tolist())
        place = f"{name}{list(index)}" if index else name
        raise ValueError(f"{name} must be {rule}, but {place} is {values[index]}")


def check_per_row(name: str, value: Any, shape: tuple[int, ...], X: Array) -> Array:
    """Return an array that has ``shape``, which the rows of ``X`` decide."""
    array = as_array(name, value)
    if array.shape != shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but X of shape {X.shape} needs shape {shape}"
        )
    return array


def check_number(name: str, value: Any, upper: float = np.inf) -> Array:
    """Return a scalar setting, which must be finite and lie between 0 and ``upper``."""
    array = as_array(name, value)
    if array.shape != ():
        raise ValueError(f"{name} must be one number, not shape {array.shape}; use jax.vmap")
    if is_traced(array):
        return array
    number = float(array)
    if not (0 <= number <= upper and np.isfinite(number)):
        rule = f"between 0 and {upper}" if upper < np.inf else "finite and at least 0"
        raise ValueError(f"{name} must be {rule}, not {number}")
    return number


def check_count(name: str, value: Any, least: int) -> int:
    """Return a whole-number setting that fixes a shape, and so cannot be traced."""
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a Python int of at least {least}, not {value!r}")
    return int(value)


def check_params(params: Params, X: Any, *, sparse: bool = False) -> tuple[Params, Array]:
    """Return ``params`` and ``X``, a matrix or a single row, as arrays whose shapes agree."""
    if not isinstance(params, tuple) or len(params) != 2:
        raise TypeError(f"params must be Params(coef, intercept), not {type(params).__name__}")
    coef, intercept = as_array("coef", params[0]), as_array("intercept", params[1])
    if coef.ndim not in (1, 2) or intercept.shape != coef.shape[:-1] or intercept.shape == (1,):
        raise ValueError(
            f"coef has shape {coef.shape} and intercept {intercept.shape}; they must be "
            "(features,) and () for two classes, or (classes, features) and (classes,)"
        )
    X = as_rows(X, sparse)
    if X.ndim not in (1, 2) or X.shape[-1] != coef.shape[-1]:
        raise ValueError(
            f"X has shape {X.shape}, but coef of shape {coef.shape} needs "
            f"shape (rows, {coef.shape[-1]})"
        )
    return Params(coef, intercept), X


def check_matrix(X: Any, *, sparse: bool = False) -> Array:
    """Return ``X`` as an array that can be fitted; a sparse one is refused unless ``sparse``."""
    X = as_rows(X, sparse)
    if X.ndim != 2 or X.shape[0] == 0:
        raise ValueError(f"X must have shape (rows, features) and some rows, not {X.shape}")
    return X


def check_offset(offset: Any, X: Array, classes: tuple[int, ...]) -> Array | None:
    """Return an offset that is finite and shaped like the logits."""
    if offset is None:
        return None
    offset = check_per_row("offset", offset, X.shape[:-1] + classes, X)
    if not is_traced(offset):
        values = np.asarray(offset)
        require("offset", values, np.isfinite(values), "finite")
    return offset


def check_data(X: Array, y: Any, weight: Any, offset: Any, classes: tuple[int, ...]) -> Data:
    """Return labels, weights and offsets that suit ``X`` and the number of classes."""
    y = check_per_row("y", y, X.shape[:-1], X)
    if not is_traced(y):
        values = np.asarray(y)
        rule = (
            f"a whole number from 0 to {classes[0] - 1}"
            if classes
            else "between 0 and 1 for two classes (set n_classes for more)"
        )
        require("y", values, _valid_labels(values, classes), rule)
    if weight is not None:
        weight = check_per_row("sample_weight", weight, y.shape, X)
        if not is_traced(weight):
            values = np.asarray(weight)
            valid = np.isfinite(values) & (values >= 0)
            require("sample_weight", values, valid, "finite and at least 0")
            if values.ndim and values.size and not values.any():
                raise ValueError("sample_weight is 0 in every row")
    return Data(X, y, weight, check_offset(offset, X, classes))


def require_finite(X: Array) -> None:
    """Name a cell of ``X`` that is NaN or infinite. It reads X, so call it only on a failure."""
    if is_traced(X):
        return
    if not is_sparse(X):
        values = np.asarray(X)
        require("X", values, np.isfinite(values), "finite")
    elif cell := first_not_finite(X):
        row, column, value = cell
        raise ValueError(f"X must be finite, but X[{row}, {column}] is {value}")
