"""Passes over NumPy arrays: compiled loops over cache-sized blocks, one loop to a core."""

from functools import partial, reduce
from itertools import pairwise

import jax
import numpy as np

from jaxlogreg.model.arrays import Array, PyTree, float64_scope
from jaxlogreg.model.cores import COMPILER_OPTIONS, n_cores, on_cores, pool
from jaxlogreg.model.data import Data
from jaxlogreg.passes.host_memory import LentMatrix, lend, lend_windows, padded_copy, to_cpu
from jaxlogreg.passes.rows import BlockSize, Kernel, Tally, tally_blocks

LARGE_BYTES = 32 << 20
"""A smaller X is copied into one of a few padded sizes, which share their compiled code."""

_FLOAT64 = np.dtype(np.float64)
_LEAST_BLOCKS_PER_THREAD = 8
# Each thread keeps its own sums. Where those are large, XLA spreads one block over the cores.
_MOST_THREADED_BLOCK_CELLS = 1 << 17


class HostRows:
    """Rows in NumPy arrays of any layout and real dtype. Kernels see them in float64."""

    def __init__(self, data: Data, n_rows: int | None = None) -> None:
        """Read the first ``n_rows`` rows of ``data`` in place; by default, all."""
        self._n_rows, self._n_columns = len(data.y) if n_rows is None else n_rows, data.X.shape[1]
        # Rows with padding have a common size already.
        self._height, windows = (
            lend_windows(data.X) if n_rows is None else (len(data.y), {0: lend(data.X)})
        )
        labels = data._replace(X=None)
        self._windows = {
            first: (features, jax.tree.map(to_cpu, labels.take(slice(first, first + self._height))))
            for first, features in windows.items()
        }

    @classmethod
    def padded(
        cls, data: Data, index: Array | None = None, weight: Array | None = None
    ) -> "HostRows":
        """Copy all of ``data``, or its rows at ``index`` with new weights, into a common size."""
        n_rows = len(data.y if index is None else index)
        size = _bucket(n_rows)
        if index is None:
            weight = np.ones(n_rows) if data.weight is None else data.weight
        labels = jax.tree.map(
            lambda column: padded_copy(column, index, size, _FLOAT64),
            data._replace(X=None, weight=None),
        )
        dtype = data.X.dtype if data.X.nbytes >= LARGE_BYTES else _FLOAT64
        X = padded_copy(data.X, index, size, dtype)
        return cls(labels._replace(X=X, weight=padded_copy(weight, None, size, _FLOAT64)), n_rows)

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        """Apply ``kernel`` to every row, and answer in NumPy."""
        block_rows = block.rows
        tally_part = partial(self._tally_part, kernel, arguments, block_rows)
        n_blocks = -(-self._n_rows // block_rows)
        n_threads = min(n_cores(), n_blocks // _LEAST_BLOCKS_PER_THREAD)
        if n_threads < 2 or block_rows * self._n_columns > _MOST_THREADED_BLOCK_CELLS:
            return tally_part(0, self._n_rows)
        cuts = [block_rows * (n_blocks * part // n_threads) for part in range(n_threads)]
        return reduce(
            Tally.merge, on_cores(lambda span: tally_part(*span), pairwise([*cuts, self._n_rows]))
        )

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        """Compile on another core meanwhile, by making a pass over no rows there."""
        pool().submit(self._tally_part, kernel, arguments, block.rows, 0, 0)

    def _tally_part(
        self, kernel: Kernel, arguments: PyTree, block_rows: int, start: int, stop: int
    ) -> Tally:
        block_rows, parts = min(block_rows, self._height), []
        with float64_scope():  # The scope belongs to one thread.
            for first, window in self._windows.items():
                end = min(stop, first + self._height)
                if start < end or stop == 0 == first:
                    span = start - first, end - first
                    part = _compiled_pass(kernel, block_rows, arguments, *window, *span)
                    parts.append(jax.tree.map(np.asarray, part))
                    start = end
        return reduce(Tally.merge, parts)


@partial(jax.jit, static_argnums=(0, 1), compiler_options=COMPILER_OPTIONS)
def _compiled_pass(
    kernel: Kernel,
    block_rows: int,
    arguments: PyTree,
    features: LentMatrix,
    labels: Data,
    start: Array,
    stop: Array,
) -> Tally:
    def read_features(first: Array) -> Array:
        return features.block(first, block_rows).astype(_FLOAT64)

    return tally_blocks(kernel, arguments, read_features, labels, block_rows, start, stop)


def _bucket(n_rows: int) -> int:
    """Round up to 1,024 times a power of four. A pass skips the padding, so it costs no time."""
    size = 1024
    while size < n_rows:
        size *= 4
    return size
