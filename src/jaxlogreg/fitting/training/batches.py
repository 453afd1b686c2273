"""Shuffled minibatches that use every row once an epoch."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxlogreg.fitting.training.sparse_rows import SparseRows, most_entries
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.sparse import is_sparse


class Batches(NamedTuple):
    """The division of ``n_rows`` rows into ``per_epoch`` batches whose sizes differ by at most 1.

    Equal sizes spare the run a last batch of a few rows, whose gradient would be mostly noise.
    A batch of sparse rows has room for ``capacity`` entries, and takes them from ``sparse_rows``.
    Rows on several devices lie in pieces of one length; ``shard_sizes`` counts the real ones.
    """

    n_rows: int
    per_epoch: int
    capacity: int | None = None
    sparse_rows: SparseRows | None = None
    shard_sizes: tuple[int, ...] | None = None

    @classmethod
    def of_at_most(
        cls, batch_size: int | None, X: Array, shard_sizes: tuple[int, ...] | None
    ) -> "Batches":
        """Divide the rows of ``X`` into the fewest batches of at most ``batch_size``."""
        n_rows = sum(shard_sizes) if shard_sizes else X.shape[0]
        per_epoch = -(-n_rows // (batch_size or n_rows))
        if per_epoch == 1:
            return cls(n_rows, per_epoch)
        if not is_sparse(X):
            return cls(n_rows, per_epoch, shard_sizes=shard_sizes)
        return cls(n_rows, per_epoch, most_entries(X, -(-n_rows // per_epoch)))

    def ready_for(self, X: Array) -> "Batches":
        """Index the rows of a sparse ``X`` that has been cast: once, before the loop."""
        return self if self.capacity is None else self._replace(sparse_rows=SparseRows.of(X))

    def starts_epoch(self, step: Array) -> Array:
        """Tell whether ``step`` takes the first batch of an epoch."""
        return step % self.per_epoch == 0

    def reshuffle(self, order: Array, key: Array, step: Array, is_first: Array) -> Array:
        """Return the order of the rows in the epoch of ``step``.

        It follows from the key and the epoch alone, so a run that goes on later can draw it again.
        """
        return lax.cond(
            self.starts_epoch(step) | is_first,
            lambda: jax.random.permutation(
                jax.random.fold_in(key, step // self.per_epoch),
                jnp.arange(self.n_rows, dtype=order.dtype),
            ),
            lambda: order,
        )

    def rows(self, order: Array, step: Array) -> tuple[Array, Array]:
        """Return the rows of ``step`` and their number. A smaller batch repeats its last row."""
        least, n_larger = divmod(self.n_rows, self.per_epoch)
        number = step % self.per_epoch
        size = least + (number < n_larger)
        slots = jnp.arange(least + (n_larger > 0))
        index = order[number * least + jnp.minimum(number, n_larger) + jnp.minimum(slots, size - 1)]
        return index, size

    def take(self, data: Data, index: Array, copies: int = 1) -> Data:
        """Return the rows ``index``, which are at most a batch, ``copies`` times over."""
        index = jnp.tile(index, copies)
        batch: Data = jax.tree.map(lambda column: column[index], data._replace(X=None))
        if self.sparse_rows is None or self.capacity is None:
            return batch._replace(X=data.X[index])
        return batch._replace(X=self.sparse_rows.take(index, copies * self.capacity))

    def select(self, data: Data, order: Array, step: Array) -> Data:
        """Return the batch of ``step``, weighted so that its loss estimates that of all rows."""
        index, size = self.rows(order, step)
        slots = jnp.arange(len(index))
        scale = (slots < size).astype(data.y.dtype) * self.n_rows / size.astype(data.y.dtype)
        if self.shard_sizes:
            return _select_in_shards(data, self.shard_sizes, index, scale)
        batch = self.take(data, index)
        return batch._replace(weight=batch.weight * scale)


def _select_in_shards(data: Data, sizes: tuple[int, ...], index: Array, scale: Array) -> Data:
    """Let each shard fill a whole batch from its own rows, with no weight on the others' slots."""

    def select(shard: Data, start: Array, size: Array) -> Data:
        place = index - start
        batch: Data = jax.tree.map(lambda column: column.at[place].get(mode="clip"), shard)
        return batch._replace(weight=batch.weight * scale * ((place >= 0) & (place < size)))

    counts = np.array(sizes, np.int32)
    shards = jax.tree.map(lambda column: column.reshape(len(sizes), -1, *column.shape[1:]), data)
    batches = jax.vmap(select)(shards, counts.cumsum(dtype=np.int32) - counts, counts)
    return jax.tree.map(lambda column: column.reshape(-1, *column.shape[2:]), batches)
