"""What the processes of a ``jax.distributed`` job tell each other. A lone process tells itself.

Every process must make the same calls, in the same order, from one thread.
"""

import json
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxlogreg.model.arrays import Array, PyTree, float64_scope

Result = TypeVar("Result")

_PLAIN_ERRORS = (ValueError.__init__, TypeError.__init__, OSError.__init__)


def n_processes() -> int:
    """Return how many processes the job has."""
    return jax.process_count() if jax.distributed.is_initialized() else 1


def rank() -> int:
    """Return this process's number. Process 0 writes the results."""
    return jax.process_index() if jax.distributed.is_initialized() else 0


@cache
def _mesh() -> Mesh:
    firsts = [jax.local_devices(process)[0] for process in range(n_processes())]
    return Mesh(np.array(firsts), ("processes",))


@cache
def _collective(operation: Any) -> Any:
    specs: Any = {"in_specs": PartitionSpec("processes"), "out_specs": PartitionSpec()}
    function = partial(operation, axis_name="processes")
    return jax.jit(jax.shard_map(function, mesh=_mesh(), check_vma=False, **specs))


def _exchange(operation: Any, vector: Array) -> Array:
    sharding = NamedSharding(_mesh(), PartitionSpec("processes"))
    with float64_scope():
        result = _collective(operation)(jax.make_array_from_process_local_data(sharding, vector))
        return np.asarray(result.addressable_data(0))


def add_up(tree: PyTree) -> PyTree:
    """Return the sum over all processes of each array, in float64, after one exchange."""
    leaves, structure = jax.tree.flatten(tree)
    flat = np.concatenate([np.ravel(leaf) for leaf in leaves], dtype=np.float64)
    if n_processes() > 1:
        flat = _exchange(jax.lax.psum, flat).copy()
    parts = np.split(flat, np.cumsum([np.size(leaf) for leaf in leaves])[:-1])
    shaped = [part.reshape(np.shape(leaf))[()] for part, leaf in zip(parts, leaves, strict=True)]
    return jax.tree.unflatten(structure, shaped)


def gather_arrays(array: Array) -> list[Array]:
    """Return every process's array of numbers. They may differ only in length."""
    if n_processes() == 1:
        return [array]
    lengths = add_up(len(array) * (np.arange(n_processes()) == rank())).astype(int)
    # Sizes that are powers of four share their compiled code.
    padded = np.zeros(
        (4 ** -(-int(max(*lengths, 256) - 1).bit_length() // 2), *array.shape[1:]), array.dtype
    )
    padded[: len(array)] = array
    gathered = _exchange(jax.lax.all_gather, padded)
    return [each[:length] for each, length in zip(gathered, lengths, strict=True)]


def join_arrays(array: Array) -> tuple[Array, slice]:
    """Return every process's array end to end, and where this one's lies."""
    shares = gather_arrays(array)
    first = sum(map(len, shares[: rank()]))
    return np.concatenate(shares), slice(first, first + len(array))


def together(work: Callable[[], Result]) -> Result:
    """Do work that needs no exchange. An error in one process is raised in all: none waits."""
    try:
        result = work()
    except Exception as error:
        if n_processes() > 1:
            add_up(1)
            gather([type(error).__module__, type(error).__name__, str(error)])
        raise
    if n_processes() > 1 and add_up(0):
        module, name, message = next(filter(None, gather(None)))
        kind = getattr(sys.modules.get(module), name, RuntimeError)
        raise (kind if kind.__init__ in _PLAIN_ERRORS else RuntimeError)(message)
    return result


def gather(value: Any) -> list[Any]:
    """Return every process's value, as JSON carries it."""
    message = np.frombuffer(json.dumps(value).encode(), np.uint8)
    return [json.loads(each.tobytes()) for each in gather_arrays(message)]
