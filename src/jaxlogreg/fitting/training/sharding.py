"""Rows that lie on several devices. XLA's partitioner divides the work; this keeps it able to."""

from functools import partial

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxlogreg.model.arrays import Array, PyTree, is_traced
from jaxlogreg.model.data import Data
from jaxlogreg.passes import processes


def is_global(*trees: PyTree) -> bool:
    """Tell whether another process holds a part of some array."""
    return any(
        isinstance(leaf, jax.Array) and not is_traced(leaf) and not leaf.is_fully_addressable
        for leaf in jax.tree.leaves(trees)
    )


def shard_sizes(X: Array) -> tuple[int, ...] | None:
    """Return the rows in each of the equal pieces that ``X`` may lie in; None for one piece.

    Traced code can see the number of devices, but not always which of them divide the rows. Any
    number of pieces gives the right answer, and a multiple of the true number moves no rows.
    """
    if not isinstance(X, jax.Array):
        return None
    if is_traced(X):
        mesh = jax.typeof(X).sharding.mesh
        sizes = (size for name, size in mesh.shape.items() if name not in mesh.manual_axes)
        count = int(np.gcd(len(X), np.prod([1, *sizes])))
    else:
        count = len(X) // X.sharding.shard_shape(X.shape)[0]
    return (len(X) // count,) * count if count > 1 else None


def join_shares(share: Data, counts: list[int]) -> tuple[Data, tuple[int, ...]]:
    """Make global arrays of every process's rows, padded alike with rows of weight 0.

    Args:
        share: This process's rows, with their weights.
        counts: How many rows each process has.

    Returns:
        The arrays, and how many rows on each device are real.
    """
    by_process = [jax.local_devices(process) for process in range(processes.n_processes())]
    mesh = Mesh(np.concatenate(by_process), ("rows",))
    height = max(-(-count // len(own)) for count, own in zip(counts, by_process, strict=True))
    sizes = tuple(
        int(np.clip(count - place * height, 0, height))
        for count, own in zip(counts, by_process, strict=True)
        for place in range(len(own))
    )
    join = partial(_join, NamedSharding(mesh, PartitionSpec("rows")), height)
    return jax.tree.map(join, share), sizes


def _join(sharding: NamedSharding, height: int, array: Array) -> Array:
    pieces = []
    for place, device in enumerate(jax.local_devices()):
        piece = np.asarray(array[place * height : (place + 1) * height])
        padding = [(0, height - len(piece))] + [(0, 0)] * (piece.ndim - 1)
        pieces.append(jax.device_put(np.pad(piece, padding), device))
    shape = (height * sharding.num_devices, *array.shape[1:])
    return jax.make_array_from_single_device_arrays(shape, sharding, pieces)
