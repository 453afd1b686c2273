"""The boundary between NumPy and JAX.

JAX arrays and traced code follow JAX's dtype rules. A call on concrete NumPy data runs with
64-bit types switched on, for that call and thread only, and answers in NumPy: in float32 a
column of timestamps would be a constant.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.typing import DTypeLike

from jaxlogreg.model.blas import single_threaded_blas
from jaxlogreg.model.sparse import cast_sparse, is_jax_sparse, is_sparse, sparse_matmul, to_bcoo

Array: TypeAlias = Any
"""A NumPy or JAX array. The two have no common static type, and most code here takes either."""

PyTree: TypeAlias = Any

Result = TypeVar("Result")

_first_user: dict[str, int] = {}


def is_traced(*trees: PyTree) -> bool:
    """Tell whether any leaf is being traced by ``jit``, ``vmap`` or ``grad``."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def namespace(array: Array) -> Any:
    """Return ``jax.numpy`` or ``numpy``, whichever holds ``array``."""
    return jnp if isinstance(array, jax.Array) else np


def constant(array: Array) -> Array:
    """Return ``array``, hidden from differentiation."""
    return jax.lax.stop_gradient(array) if isinstance(array, jax.Array) else array


def in_jax(X: Array) -> bool:
    """Tell whether ``X``, dense or sparse, is JAX's and so follows JAX's dtype rules."""
    return not isinstance(X, np.ndarray) and (isinstance(X, jax.Array) or is_jax_sparse(X))


def float_dtype(*trees: PyTree) -> np.dtype[Any]:
    """Return the widest float type among the leaves, at least float32; integers count as float."""
    dtypes = [
        leaf.dtype if jnp.issubdtype(leaf.dtype, jnp.floating) else jnp.result_type(float)
        for leaf in jax.tree.leaves(trees, is_leaf=is_sparse)
    ]
    return jnp.result_type(jnp.float32, *map(jax.dtypes.canonicalize_dtype, dtypes))


def host_float_dtype(*arrays: Array | None) -> type[np.floating[Any]]:
    """Return the type in which the host computes: float32 only if no array is wider or whole."""
    dtypes = [each.dtype for each in arrays if each is not None]
    return np.float32 if all(d.itemsize <= 4 and d.kind in "fV" for d in dtypes) else np.float64


def cast(tree: PyTree, dtype: DTypeLike) -> PyTree:
    """Convert every array to a JAX array of one type, and every sparse matrix to a BCOO."""
    return jax.tree.map(
        lambda leaf: cast_sparse(leaf, dtype) if is_sparse(leaf) else jnp.asarray(leaf, dtype),
        tree,
        is_leaf=is_sparse,
    )


def default_platform() -> str:
    """Return the kind of device that a program traced now will probably run on."""
    device = jax.config.jax_default_device
    return jax.default_backend() if device is None else getattr(device, "platform", device)


def full_precision(dtype: np.dtype[Any]) -> str | None:
    """Return the ``precision`` that makes a matrix product as accurate as its type.

    A GPU's default float32 product keeps only three digits. A CPU and float64 need no setting, and
    with one jax 0.12 multiplies by a vector three times more slowly.
    """
    return None if dtype == np.float64 or jax.default_backend() == "cpu" else "highest"


def matmul(left: Array, right: Array) -> Array:
    """Multiply at full precision. One of the two may be sparse; NumPy's or SciPy's give NumPy."""
    if not (in_jax(left) or in_jax(right)):
        return left @ right
    if is_jax_sparse(left) or is_jax_sparse(right):
        return sparse_matmul(left, right)
    return jnp.matmul(left, right, precision=full_precision(jnp.result_type(left, right)))


def read_slice(array: Array, first: Array, size: int) -> Array:
    """Return ``array[first : first + size]`` for a traced ``first``."""
    return jax.lax.dynamic_slice_in_dim(array, first, size, allow_negative_indices=False)


@contextmanager
def float64_scope() -> Iterator[None]:
    """Run JAX at once and with 64-bit types, even inside a caller's ``jit``."""
    if _first_user.setdefault("process", os.getpid()) != os.getpid():
        raise RuntimeError(
            "JAX would hang in a process forked from one that has used it; start processes with "
            "joblib, or with multiprocessing.get_context('spawn')"
        )
    with jax.enable_x64(True), jax.core.eval_context():
        yield


@contextmanager
def host_scope() -> Iterator[None]:
    """Set the host up for a fit. A trial that overflows is rejected, so NumPy need not warn."""
    with float64_scope(), single_threaded_blas(), np.errstate(all="ignore"):
        yield


def to_numpy(tree: PyTree) -> PyTree:
    """Copy every leaf into a writable NumPy array, or a NumPy scalar."""
    return jax.tree.map(lambda leaf: np.array(leaf)[()], tree)


def call_in_jax(function: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    """Call ``function`` with a BCOO in place of each SciPy matrix among the arguments."""
    args, kwargs = jax.tree.map(
        lambda leaf: to_bcoo(leaf) if scipy.sparse.issparse(leaf) else leaf,
        (args, kwargs),
        is_leaf=is_sparse,
    )
    return function(*args, **kwargs)


def call_like(X: Array, function: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    """Do `call_in_jax` under the dtype rules of the library that holds ``X``."""
    if in_jax(X) or is_traced(args, kwargs):
        return call_in_jax(function, *args, **kwargs)
    # JAX remembers an array that a `jit` has closed over, in float32. A view is another object.
    args, kwargs = jax.tree.map(
        lambda leaf: leaf.view() if isinstance(leaf, np.ndarray) else leaf,
        (args, kwargs),
        is_leaf=is_sparse,
    )
    with float64_scope():
        result: Result = to_numpy(call_in_jax(function, *args, **kwargs))
    return result
