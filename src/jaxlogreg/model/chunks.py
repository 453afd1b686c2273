"""Apply a compiled function to a large NumPy matrix, a few rows at a time.

JAX copies a NumPy argument whole. A chunk's copy stays in the cache, memory stays small, and every
chunk has one shape, so any number of rows shares one compilation.
"""

from collections.abc import Callable

import jax
import numpy as np

from jaxlogreg.model.arrays import Array, float64_scope
from jaxlogreg.model.cores import pool

_CHUNK_CELLS = 1 << 18
_LEAST_CHUNK_ROWS = 256


def chunk_rows(row_cells: int) -> int:
    """Return the number of rows in a chunk, if each takes this many numbers in and out."""
    return max(_CHUNK_CELLS // row_cells, _LEAST_CHUNK_ROWS)


def map_chunks(function: Callable[..., Array], size: int, X: Array, *others: Array | None) -> Array:
    """Return ``function(X, *others)`` in NumPy, for a function that treats each row on its own.

    Args:
        function: It runs with 64-bit types, on several threads.
        size: Rows in a chunk; at most those of ``X``.
        X: A NumPy matrix.
        others: NumPy arrays with the same rows, or None.
    """

    def compute(first: int) -> Array:
        start = min(first, len(X) - size)  # The last chunk overlaps.
        chunk = jax.tree.map(lambda array: array[start : start + size], (X, *others))
        with float64_scope():  # The scope belongs to one thread.
            return np.asarray(function(*chunk))[first - start :]

    def fill(first: int) -> None:
        result[first : first + size] = compute(first)

    head = compute(0)
    result = np.empty((len(X), *head.shape[1:]), head.dtype)
    result[:size] = head
    list(pool().map(fill, range(size, len(X), size)))
    return result
