"""Lend a NumPy matrix to JAX's CPU device without copying it.

JAX shares a buffer only if it is contiguous and starts on a 64-byte boundary, which large NumPy
arrays never do. So JAX gets the memory as one flat array that starts at the boundary before the
matrix, and compiled code cuts blocks of rows out of it.
"""

from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.stride_tricks import as_strided

from jaxlogreg.model.arrays import Array, read_slice
from jaxlogreg.model.cores import cpu_device

_ALIGNMENT = 64
_COPY_CHUNK_BYTES = 1 << 20


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LentMatrix:
    """A matrix whose entry (i, j) is ``flat[origin + i * row_step + j * column_step]``."""

    flat: Array
    origin: Array
    n_columns: int = field(metadata={"static": True})
    row_step: int = field(metadata={"static": True})
    column_step: int = field(metadata={"static": True})

    def block(self, first: Array, n_rows: int) -> Array:
        """Return ``n_rows`` rows, from row ``first`` on."""
        corner = self.origin + first * self.row_step
        if self.n_columns == 0 or (self.column_step == 1 and self.row_step == self.n_columns):
            run = read_slice(self.flat, corner, n_rows * self.n_columns)
            return run.reshape(n_rows, self.n_columns)
        if self.column_step == 1:
            return self._runs(corner + self.row_step * jnp.arange(n_rows), self.n_columns)
        if self.row_step == 1:
            return self._runs(corner + self.column_step * jnp.arange(self.n_columns), n_rows).T
        rows, columns = jnp.ogrid[:n_rows, : self.n_columns]
        return self.flat[corner + rows * self.row_step + columns * self.column_step]

    def _runs(self, starts: Array, length: int) -> Array:
        return jax.vmap(lambda start: read_slice(self.flat, start, length))(starts)


def to_cpu(array: Array) -> Array:
    """Return a NumPy array as a JAX array on the CPU, sharing its memory if JAX can."""
    return jax.device_put(array, cpu_device(), may_alias=True)


def lend(X: Array) -> LentMatrix:
    """Share ``X``, in any layout, with JAX."""
    if not X.size:
        return LentMatrix(to_cpu(np.zeros(1)), np.int64(0), X.shape[1], X.shape[1], 1)
    matrix = _flattened(np.require(X, requirements="A"))
    return replace(matrix, flat=to_cpu(matrix.flat))


def lend_windows(X: Array) -> tuple[int, dict[int, LentMatrix]]:
    """Share ``X`` as runs of equally many rows. Return that number, and each run by its first row.

    The last run overlaps the one before. Their memory has a length that is a power of two, so
    matrices of similar heights share their compiled code.
    """
    length, line = 1 << X.size.bit_length() >> 1, _ALIGNMENT // X.itemsize
    height = (length - line) // max(X.shape[1], 1)
    if height < 1 or not (X.flags.c_contiguous and X.flags.aligned):
        return len(X), {0: lend(X)}
    whole, windows = _flattened(X), {}
    for first in (*range(0, len(X) - height, height), len(X) - height):
        corner = whole.origin + first * whole.row_step
        start = min(corner // line * line, len(whole.flat) - length)
        flat = to_cpu(whole.flat[start : start + length])
        windows[first] = replace(whole, flat=flat, origin=corner - start)
    return height, windows


def _flattened(X: Array) -> LentMatrix:
    """View all the cache lines that ``X`` spans. It shares each, so they are mapped memory."""
    steps, line = [stride // X.itemsize for stride in X.strides], _ALIGNMENT // X.itemsize
    lowest = X[tuple(slice(None, None, -1 if step < 0 else 1) for step in steps)]
    span = 1 + sum((size - 1) * abs(step) for size, step in zip(X.shape, steps, strict=True))
    lead = lowest.ctypes.data % _ALIGNMENT // X.itemsize
    boundary = as_strided(lowest, (lead + 1,), (-X.itemsize,))[lead:]
    length = -(-(lead + span) // line) * line
    flat = as_strided(boundary, (length,), (X.itemsize,), writeable=False)
    origin = lead + (X.ctypes.data - lowest.ctypes.data) // X.itemsize
    return LentMatrix(flat, np.int64(origin), X.shape[1], *steps)


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Return zeros that JAX can share. They cost no memory until they are read."""
    n_bytes = int(np.prod(shape)) * dtype.itemsize
    memory = np.zeros(n_bytes + _ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % _ALIGNMENT :][:n_bytes].view(dtype).reshape(shape)


def padded_copy(array: Array, index: Array | None, n_rows: int, dtype: np.dtype) -> Array:
    """Copy all rows, or those at ``index``, to the top of ``n_rows`` rows of `aligned_zeros`."""
    copy = aligned_zeros((n_rows, *array.shape[1:]), dtype)
    if index is None:
        copy[: len(array)] = array
        return copy
    # Indexing makes a temporary array: keep it small.
    chunk = max(1, _COPY_CHUNK_BYTES * n_rows // max(copy.nbytes, 1))
    for first in range(0, len(index), chunk):
        part = index[first : first + chunk]
        copy[first : first + len(part)] = array[part]
    return copy
