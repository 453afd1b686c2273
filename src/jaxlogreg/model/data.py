"""Labelled rows, and the checks that every public function makes of its arguments.

Shapes are always checked. Values are checked where they are concrete; traced values that are out
of range turn the result into NaN instead (see `Data.cast`).
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from jaxlogreg.model.arrays import Array, cast, is_traced, namespace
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

    def take(self, rows: Array | slice) -> "Data":
        """Return some of the rows."""
        return Data(*(None if each is None else each[rows] for each in self))


def on_host(data: Data) -> Data:
    """Return the labels in NumPy's 64-bit types, with a weight for every row."""
    y = np.asarray(data.y)
    return Data(
        data.X,
        y.astype(np.float64 if y.dtype.kind in "fV" else np.int64, copy=False),
        np.ones(len(y)) if data.weight is None else np.asarray(data.weight, np.float64),
        None if data.offset is None else np.asarray(data.offset),
    )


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
    if not np.asarray(valid).all():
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
    if not isinstance(value, float):
        value = as_array(name, value)
        if value.shape != ():
            raise ValueError(f"{name} must be one number, not shape {value.shape}; use jax.vmap")
        if is_traced(value):
            return value
    number = float(value)
    if not 0 <= number <= upper or number == np.inf:
        rule = f"between 0 and {upper}" if upper < np.inf else "finite and at least 0"
        raise ValueError(f"{name} must be {rule}, not {number}")
    return number


def check_count(name: str, value: Any, least: int) -> int:
    """Return a whole-number setting that fixes a shape, and so cannot be traced."""
    require_static(name, value)
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a Python int of at least {least}, not {value!r}")
    return int(value)


def require_static(name: str, value: Any) -> None:
    """Refuse a traced value of a setting that shapes the program."""
    if isinstance(value, jax.core.Tracer):
        raise ValueError(f"{name} cannot be traced; name it in jit's static_argnames")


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


def check_matrix(X: Any, *, sparse: bool = False, may_be_empty: bool = False) -> Array:
    """Return ``X`` as an array that can be fitted; a sparse one is refused unless ``sparse``."""
    X = as_rows(X, sparse)
    if X.ndim != 2 or (X.shape[0] == 0 and not may_be_empty):
        raise ValueError(f"X must have shape (rows, features) and some rows, not {X.shape}")
    return X


def _check_values(name: str, array: Array, test: Callable[[Array], Array], rule: str) -> None:
    """Require ``test`` of a concrete array. One on a GPU or on several devices stays there."""
    if is_traced(array):
        return
    if _is_remote(array):
        with jax.core.eval_context():
            if _holds_everywhere(test, array):
                return
        if not array.is_fully_addressable:
            raise ValueError(f"{name} must be {rule}")
    values = np.asarray(array)
    require(name, values, test(values), rule)


def _is_remote(array: Array) -> bool:
    return isinstance(array, jax.Array) and [each.platform for each in array.devices()] != ["cpu"]


@partial(jax.jit, static_argnums=0)
def _holds_everywhere(test: Callable[[Array], Array], array: Array) -> Array:
    return test(array).all()


@cache
def _label_test(classes: tuple[int, ...]) -> Callable[[Array], Array]:
    return partial(_valid_labels, classes=classes)


def _is_finite(values: Array) -> Array:
    return namespace(values).isfinite(values)


def _is_weight(values: Array) -> Array:
    return _is_finite(values) & (values >= 0)


def check_offset(offset: Any, X: Array, classes: tuple[int, ...]) -> Array | None:
    """Return an offset that is finite and shaped like the logits."""
    if offset is None:
        return None
    offset = check_per_row("offset", offset, X.shape[:-1] + classes, X)
    _check_values("offset", offset, _is_finite, "finite")
    return offset


def check_shapes(X: Array, y: Any, weight: Any, offset: Any, classes: tuple[int, ...]) -> Data:
    """Return labels, weights and offsets whose shapes suit ``X``, without reading them."""
    rows = X.shape[:-1]
    return Data(
        X,
        check_per_row("y", y, rows, X),
        None if weight is None else check_per_row("sample_weight", weight, rows, X),
        None if offset is None else check_per_row("offset", offset, rows + classes, X),
    )


def check_data(
    X: Array,
    y: Any,
    weight: Any,
    offset: Any,
    classes: tuple[int, ...],
    *,
    may_be_weightless: bool = False,
) -> Data:
    """Return labels, weights and offsets that suit ``X`` and the number of classes."""
    _, y, weight, _ = check_shapes(X, y, weight, None, classes)
    rule = (
        f"a whole number from 0 to {classes[0] - 1}"
        if classes
        else "between 0 and 1 for two classes (set n_classes for more; use from_signs for -1)"
    )
    _check_values("y", y, _label_test(classes), rule)
    if weight is not None:
        _check_values("sample_weight", weight, _is_weight, "finite and at least 0")
        if weight.ndim and weight.size and not (may_be_weightless or _has_some(weight)):
            raise ValueError("sample_weight is 0 in every row")
    return Data(X, y, weight, check_offset(offset, X, classes))


def _has_some(weight: Array) -> bool:
    if is_traced(weight):
        return True
    with jax.core.eval_context():
        return bool((weight if _is_remote(weight) else np.asarray(weight)).any())


def require_finite(X: Array, first_row: int = 0) -> None:
    """Name a cell of ``X`` that is NaN or infinite. It reads X, so call it only on a failure."""
    if is_traced(X) or not getattr(X, "is_fully_addressable", True):
        return
    cell = first_not_finite(X) if is_sparse(X) else _first_not_finite(np.asarray(X))
    if cell is not None:
        row, *rest, value = cell
        raise ValueError(f"X must be finite, but X{[row + first_row, *rest]} is {value}")


def _first_not_finite(values: Array) -> tuple[Any, ...] | None:
    bad = ~np.isfinite(values)
    if not bad.any():
        return None
    place = np.unravel_index(bad.argmax(), bad.shape)
    return *map(int, place), values[place]
