"""Apply a NumPy function to a large matrix, a few rows at a time and on every core.

A chunk's temporary arrays stay in the cache, and memory stays small.
"""

from collections.abc import Callable

import numpy as np

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.blas import single_threaded_blas
from jaxlogreg.model.cores import on_cores

_CHUNK_CELLS = 1 << 18
_LEAST_CHUNK_ROWS = 64


def chunk_rows(row_cells: int) -> int:
    """Return the number of rows in a chunk, if each takes this many numbers in and out."""
    return max(_CHUNK_CELLS // row_cells, _LEAST_CHUNK_ROWS)


def map_chunks(function: Callable[..., Array], size: int, X: Array, *others: Array | None) -> Array:
    """Return ``function(X, *others)``, for a function that treats each row on its own.

    Args:
        function: It runs on several threads, with NumPy's floating-point warnings off.
        size: Rows in a chunk.
        X: A NumPy matrix.
        others: NumPy arrays with the same rows, or None.
    """

    def compute(first: int) -> Array:
        rows = slice(first, first + size)
        with np.errstate(all="ignore"):  # The setting belongs to one thread.
            return function(*(None if array is None else array[rows] for array in (X, *others)))

    def fill(first: int) -> None:
        result[first : first + size] = compute(first)

    with single_threaded_blas():
        head = compute(0)
        result = np.empty((len(X), *head.shape[1:]), head.dtype)
        result[:size] = head
        on_cores(fill, range(size, len(X), size))
    return result
