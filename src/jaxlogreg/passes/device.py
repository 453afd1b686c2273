"""Passes over JAX arrays, inside a traced program."""

from dataclasses import dataclass

import jax

from jaxlogreg.model.arrays import Array, PyTree
from jaxlogreg.model.data import Data
from jaxlogreg.model.sparse import is_sparse
from jaxlogreg.passes.rows import Kernel, Tally, read_slice, tally_blocks

# An accelerator needs far more rows than a CPU's cache holds to keep busy.
_ACCELERATOR_BLOCK_FACTOR = 2048


@dataclass(frozen=True)
class DeviceRows:
    """Rows in JAX arrays that have been cast to the working precision."""

    data: Data

    def tally(self, kernel: Kernel, arguments: PyTree, block_rows: int) -> Tally:
        """Apply ``kernel`` to every row."""
        n_rows = len(self.data.y)
        if jax.default_backend() != "cpu":
            block_rows *= _ACCELERATOR_BLOCK_FACTOR
        # Traced code cannot see sharding, and blocks of sharded rows would gather all of X.
        if n_rows <= 4 * block_rows or jax.device_count() > 1 or is_sparse(self.data.X):
            return kernel(self.data, arguments)
        return tally_blocks(
            kernel,
            arguments,
            lambda first: read_slice(self.data.X, first, block_rows),
            self.data._replace(X=None),
            block_rows,
            0,
            n_rows,
        )

    def anticipate(self, kernel: Kernel, arguments: PyTree, block_rows: int) -> None:
        """Do nothing: the whole program is compiled at once."""

    def features(self, index: Array) -> Array:
        """Return a few rows of X."""
        return self.data.X[index]

    def take(self, index: Array, weight: Array) -> "DeviceRows":
        """Return the rows at ``index``, with new weights."""
        chosen = jax.tree.map(lambda column: column[index], self.data)
        return DeviceRows(chosen._replace(weight=weight))
