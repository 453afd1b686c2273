"""Passes over JAX arrays, inside a traced program."""

from dataclasses import dataclass

import jax

from jaxlogreg.model.arrays import PyTree, cast, default_platform, read_slice
from jaxlogreg.model.data import Data
from jaxlogreg.model.sparse import is_sparse
from jaxlogreg.passes.rows import BlockSize, Kernel, Tally, tally_blocks

# An accelerator needs far more rows than a CPU's cache holds to keep busy.
_ACCELERATOR_BLOCK_FACTOR = 2048
_MOST_ACCELERATOR_CELLS = 1 << 29


@dataclass(frozen=True)
class DeviceRows:
    """Rows in JAX arrays with a weight for every row, in whose type kernels see them."""

    data: Data
    on_one_device: bool = False

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        """Apply ``kernel`` to every row."""
        X, n_rows, dtype = self.data.X, len(self.data.y), self.data.weight.dtype
        block_rows = _block_rows(n_rows, block)
        # Traced code may not see sharding, and blocks of sharded rows would gather all of X.
        may_be_sharded = jax.device_count() > 1 and not self.on_one_device
        if block_rows == n_rows or may_be_sharded or is_sparse(X):
            return kernel(cast(self.data, dtype), arguments)
        return tally_blocks(
            kernel,
            arguments,
            lambda first: read_slice(X, first, block_rows).astype(dtype),
            self.data._replace(X=None),
            block_rows,
            0,
            n_rows,
        )

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        """Do nothing: the whole program is compiled at once."""


def _block_rows(n_rows: int, block: BlockSize) -> int:
    if default_platform() == "cpu":
        return n_rows if n_rows <= 4 * block.rows else block.rows
    most = max(_MOST_ACCELERATOR_CELLS // block.cells, 1)
    return min(n_rows, block.rows * _ACCELERATOR_BLOCK_FACTOR, most)
