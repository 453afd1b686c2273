"""What a solver may ask of its rows, and the loop over blocks that every kind of pass shares."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

import jax
import jax.numpy as jnp
from jax import lax

from jaxlogreg.model.arrays import Array, PyTree, namespace, read_slice
from jaxlogreg.model.data import Data


class Tally(NamedTuple):
    """What a pass collects: a pytree that is summed over blocks, and one maximum (at least 0)."""

    sums: PyTree
    peak: Array = 0.0

    def merge(self, other: "Tally") -> "Tally":
        """Combine the tallies of two sets of rows."""
        sums = jax.tree.map(lambda first, second: first + second, self.sums, other.sums)
        return Tally(sums, namespace(self.peak).maximum(self.peak, other.peak))


Kernel: TypeAlias = Callable[[Data, PyTree], Tally]
"""A pure function of one block and some arguments. Rows of weight 0 must count for nothing."""


class BlockSize(NamedTuple):
    """Hints on how to cut the rows for a kernel.

    Attributes:
        rows: How many dense rows keep it within a CPU's cache.
        cells: All the numbers that it holds for each dense row.
        logit_cells: Those of them that it holds however the row is stored.
    """

    rows: int
    cells: int
    logit_cells: int


class Rows(Protocol):
    """Rows that can be summed over."""

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        """Apply ``kernel`` to every row."""

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        """Hint that a `tally` like this one will follow."""


def tally_blocks(
    kernel: Kernel,
    arguments: PyTree,
    read_features: Callable[[Array], Array],
    labels: Data,
    block_rows: int,
    start: Array,
    stop: Array,
) -> Tally:
    """Apply ``kernel`` to rows ``start`` to ``stop``, one block at a time, in a compiled loop.

    Args:
        kernel: The function of a block.
        arguments: Its second argument.
        read_features: Gives ``block_rows`` rows of X, in the working precision, from a row number.
        labels: Labels, weights and offsets of all rows; its ``X`` is None.
        block_rows: Rows in a block; at most the number of all rows.
        start: The first row.
        stop: One past the last row.
    """

    def tally_block(block_number: Array) -> Tally:
        wanted = start + block_number * block_rows
        first = jnp.minimum(wanted, len(labels.y) - block_rows)  # The last block overlaps.
        X = read_features(first)
        _, y, weight, offset = jax.tree.map(
            lambda column: read_slice(column, first, block_rows).astype(X.dtype), labels
        )
        row = first + jnp.arange(block_rows)
        weight = jnp.where((row >= wanted) & (row < stop), 1 if weight is None else weight, 0)
        sums, peak = kernel(Data(X, y, weight.astype(X.dtype), offset), arguments)
        return Tally(sums, jnp.asarray(peak, X.dtype))

    traced_once = jax.jit(tally_block, inline=True)
    n_blocks = jnp.asarray((stop - start + block_rows - 1) // block_rows)
    shapes = traced_once.eval_shape(n_blocks)
    nothing = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
    total: Tally = lax.fori_loop(
        0, n_blocks, lambda number, total: total.merge(traced_once(number)), nothing
    )
    return total
