"""Sparse matrices: SciPy's become a canonical CSR array, and JAX's a plain BCOO.

A BCOO may repeat a cell, whose entries then add up, and may hold padding, whose indices are out of
range. Read one through `entries`. It is a pytree of values and indices, so a ``jax.tree.map`` over
data needs ``is_leaf=is_sparse``.
"""

import copy
import sys
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.typing import DTypeLike

Sparse: TypeAlias = Any
"""A SciPy or JAX sparse matrix."""


def is_jax_sparse(X: Any) -> bool:
    """Tell whether ``X`` is one of JAX's sparse arrays, without the cost of importing them."""
    return isinstance(X, getattr(sys.modules.get("jax.experimental.sparse"), "JAXSparse", ()))


def is_sparse(X: Any) -> bool:
    """Tell whether ``X`` is a SciPy or JAX sparse matrix."""
    return hasattr(X, "todense") and (scipy.sparse.issparse(X) or is_jax_sparse(X))


def canonical(X: Sparse) -> Sparse:
    """Return SciPy's matrix as `to_scipy` does, and JAX's as `to_bcoo` does.

    A SciPy vector is one row, no larger than the coefficients, and comes back dense.
    """
    if X.dtype.kind not in "biuf" and X.dtype != jnp.bfloat16:
        raise ValueError(f"X must hold real numbers, not {X.dtype}")
    if X.ndim not in (1, 2):
        raise ValueError(f"X must have shape (rows, features), not {X.shape}")
    if is_jax_sparse(X):
        return to_bcoo(X)
    return to_scipy(X) if X.ndim == 2 else to_scipy(X.reshape(1, -1)).toarray()[0]


def to_scipy(X: Sparse) -> Sparse:
    """Return a concrete matrix as a ``csr_array`` of float32 or float64, sorted and unrepeated.

    It may hold explicit zeros. It shares the buffers of a CSR that is already so: do not change it.
    """
    if is_jax_sparse(X):
        with jax.enable_x64(True), jax.core.eval_context():
            X = to_bcoo(X)
        rows, columns, values = _concrete_entries(X)
        X = scipy.sparse.coo_array((values, (rows, columns)), shape=X.shape)
    if X.format in ("csr", "csc"):
        X = _checked_view(X)
    matrix = X if X.format == "csr" else scipy.sparse.csr_array(X.tocsr(copy=True))
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    matrix.data = _as_floats(matrix.data)
    return matrix


def _checked_view(X: Sparse) -> Sparse:
    """Wrap the buffers anew, since the flags that SciPy caches on ``X`` may be out of date."""
    kind = scipy.sparse.csr_array if X.format == "csr" else scipy.sparse.csc_array
    well_formed = X.format == "csr" and _is_well_formed(X)
    if well_formed and type(X) is kind:  # SciPy's constructor costs more than predicting a row.
        view = copy.copy(X)
        for flag in ("_has_canonical_format", "_has_sorted_indices"):
            vars(view).pop(flag, None)
        return view
    try:
        view = kind((X.data, X.indices, X.indptr), shape=X.shape)
        if not well_formed:
            view.check_format()
    except ValueError as error:
        raise ValueError(f"X is not a valid sparse matrix: {error}") from None
    return view


def _is_well_formed(X: Sparse) -> bool:
    """Check a CSR's indices quickly. SciPy's products trust them, and crash on bad ones."""
    starts, columns = X.indptr, X.indices
    return bool(
        starts.dtype == columns.dtype
        and columns.dtype in (np.int32, np.int64)
        and len(starts) == X.shape[0] + 1
        and starts[0] == 0
        and columns.shape == X.data.shape == (starts[-1],)
        and (starts[1:] >= starts[:-1]).all()
        and columns.view(columns.dtype.char.upper()).max(initial=0) < X.shape[1]  # As unsigned.
    )


def _as_floats(values: Any) -> Any:
    return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64)


def _concrete_entries(X: Sparse) -> tuple[Any, Any, Any]:
    shape = np.array([X.shape])
    indices = np.asarray(X.indices)
    kept = np.all((indices >= -shape) & (indices < shape), axis=1)
    rows, columns = (indices[kept] % shape).T.astype(np.int32 if shape.max() < 2**31 else np.int64)
    return rows, columns, _as_floats(np.asarray(X.data)[kept])


def to_bcoo(X: Sparse) -> Sparse:
    """Return a ``BCOO`` with no batch or dense axes. SciPy's values follow JAX's dtype rules."""
    from jax.experimental.sparse import BCOO, BCSR  # noqa: PLC0415 - slow, and seldom needed

    if scipy.sparse.issparse(X):
        cells = to_scipy(X).tocoo(copy=False)
        buffers: Any = cells.data, np.column_stack(cells.coords).astype(np.int32, copy=False)
        return BCOO(buffers, shape=X.shape, indices_sorted=True, unique_indices=True)
    if isinstance(X, BCSR):
        X = X.to_bcoo()
    if not isinstance(X, BCOO):
        raise TypeError(f"of JAX's sparse arrays X may be a BCOO or BCSR, not {type(X).__name__}")
    return X.update_layout(n_batch=0, n_dense=0) if X.n_batch or X.n_dense else X


def new_bcoo(rows: Any, columns: Any, values: Any, shape: tuple[int, ...]) -> Sparse:
    """Return the BCOO that has these entries."""
    from jax.experimental.sparse import BCOO  # noqa: PLC0415

    return BCOO((values, jnp.stack([rows, columns], axis=1)), shape=shape)


def with_values(X: Sparse, values: Any) -> Sparse:
    """Return a BCOO that has the cells of ``X`` and other values."""
    return jax.tree.unflatten(jax.tree.structure(X), [values, X.indices])


def cast_sparse(X: Sparse, dtype: DTypeLike) -> Sparse:
    """Return a BCOO of this type."""
    X = to_bcoo(X)
    return with_values(X, jnp.asarray(X.data, dtype))


def entries(X: Sparse) -> tuple[Any, Any, Any]:
    """Return the rows, columns and values of a BCOO. Padding becomes zeros in the last cell.

    A vector counts as one row.
    """
    inside, places = True, []
    for axis, size in enumerate(X.shape):
        index = X.indices[:, axis].astype(jnp.int32)
        index = jnp.where(index < 0, index + size, index)
        inside &= (index >= 0) & (index < size)
        places.append(index)
    last = (jnp.where(inside, index, size - 1) for index, size in zip(places, X.shape, strict=True))
    rows, columns = last if X.ndim == 2 else (jnp.zeros_like(places[0]), *last)
    return rows, columns, jnp.where(inside, X.data, 0)


def sparse_matmul(left: Any, right: Any) -> Any:
    """Multiply a BCOO and a dense vector or matrix, in either order."""
    if is_jax_sparse(left):
        rows, columns, values = entries(left)
        n_rows = left.shape[0] if left.ndim == 2 else 1
        product = _gather_and_add(values, right, columns, rows, n_rows)
        return product if left.ndim == 2 else product[0]
    rows, columns, values = entries(right)
    return _gather_and_add(values, left.T, rows, columns, right.shape[-1]).T


def _gather_and_add(values: Any, dense: Any, sources: Any, targets: Any, size: int) -> Any:
    # Indices shaped inside the loop would be stored, for reverse mode, once for each column.
    sources, targets = sources[:, None], targets[:, None]
    take = jax.lax.GatherDimensionNumbers((), (0,), (0,))
    put = jax.lax.ScatterDimensionNumbers((), (0,), (0,))

    def of_vector(vector: Any) -> Any:
        zeros = jnp.zeros(size, jnp.result_type(values, vector))
        if not vector.size:
            return zeros
        taken = jax.lax.gather(vector, sources, take, (1,), mode="promise_in_bounds")
        return jax.lax.scatter_add(zeros, targets, values * taken, put, mode="promise_in_bounds")

    dense = jnp.asarray(dense)
    # One column at a time, so that memory does not grow as entries x classes.
    return of_vector(dense) if dense.ndim == 1 else jax.lax.map(of_vector, dense.T).T


def first_not_finite(X: Sparse) -> tuple[int, int, float] | None:
    """Return the row, column and value of a concrete matrix's first NaN or infinite cell."""
    X = to_scipy(X if X.ndim == 2 else X.reshape(1, X.shape[0]))
    places = np.flatnonzero(~np.isfinite(X.data))
    if not len(places):
        return None
    row = np.searchsorted(X.indptr, places[0], side="right") - 1
    return int(row), int(X.indices[places[0]]), float(X.data[places[0]])
