"""Apply a NumPy function to a large matrix, a few rows at a time and on every core.

A chunk's temporary arrays stay in the cache, and memory stays small.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce

import jax
import numpy as np

from jaxlogreg.model.arrays import Array, PyTree
from jaxlogreg.model.blas import single_threaded_blas
from jaxlogreg.model.cores import n_cores, on_cores

_CHUNK_CELLS = 1 << 18
_LEAST_CHUNK_ROWS = 64
_MOST_CHUNKS_AT_ONCE = 2  # So few are not worth sharing among threads.


def chunk_rows(row_cells: int) -> int:
    """Return the number of rows in a chunk, if each takes this many numbers in and out."""
    return max(_CHUNK_CELLS // row_cells, _LEAST_CHUNK_ROWS)


def sum_chunks(function: Callable[[slice], PyTree], size: int, n_rows: int) -> PyTree:
    """Add up the pytrees that ``function`` gives for each ``size`` rows, on several threads."""
    if n_rows <= _MOST_CHUNKS_AT_ONCE * size:
        return function(slice(0, None))

    def total(trees: Iterable[PyTree]) -> PyTree:
        return reduce(partial(jax.tree.map, np.add), trees)

    def share(firsts: Array) -> PyTree:
        return total(function(slice(first, first + size)) for first in firsts)

    firsts = range(0, n_rows, size)
    with single_threaded_blas():
        return total(on_cores(share, np.array_split(firsts, min(n_cores(), len(firsts)))))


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
