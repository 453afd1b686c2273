"""How a batch of fits runs under ``vmap`` on a CPU: one member at a time on each core.

Batched operations would stream every member's rows from memory at every step, and keep all members
stepping until the slowest had finished. Taken alone, a member stays in cache and stops when it is
done. A GPU wants the opposite, and gets ordinary ``vmap``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.custom_batching import custom_vmap

from jaxlogreg.model.arrays import Array, PyTree, default_platform, is_traced
from jaxlogreg.model.blas import single_threaded_blas
from jaxlogreg.model.cores import COMPILER_OPTIONS, n_cores, on_cores

Function = Callable[..., PyTree]

_MOST_MEMBERS_IN_CHUNK = 32
_CHUNK_BYTES = 2 << 20


def call_memberwise(function: Function, *arguments: PyTree) -> PyTree:
    """Call a hashable ``function`` of arrays, compiled, with this module's rule for ``vmap``."""
    if default_platform() != "cpu":
        return _compiled(function, *arguments)
    call = custom_vmap(partial(_compiled, function))
    call.def_vmap(partial(_run_batch, function))
    return call(*arguments)


@partial(jax.jit, static_argnums=0)
def _compiled(function: Function, *arguments: PyTree) -> PyTree:
    return function(*arguments)


@dataclass(frozen=True)
class _Loop:
    """``function``, applied in turn to the first ``count`` members of its batched arguments."""

    function: Function
    batched: tuple[bool, ...]

    def __call__(self, count: Array, *arguments: PyTree) -> PyTree:
        leaves, structure = jax.tree.flatten(arguments)
        size = len(leaves[self.batched.index(True)])

        def fit(number: Array) -> PyTree:
            member = [
                lax.dynamic_index_in_dim(leaf, number, keepdims=False) if batched else leaf
                for leaf, batched in zip(leaves, self.batched, strict=True)
            ]
            return _compiled(self.function, *jax.tree.unflatten(structure, member))

        def record(number: Array, results: PyTree) -> PyTree:
            return jax.tree.map(lambda all_, one: all_.at[number].set(one), results, fit(number))

        shapes = jax.eval_shape(fit, 0)
        blank = jax.tree.map(lambda leaf: jnp.zeros((size, *leaf.shape), leaf.dtype), shapes)
        return lax.fori_loop(0, count, record, blank)


def _run_batch(
    function: Function, size: int, batched: PyTree, *arguments: PyTree
) -> tuple[PyTree, PyTree]:
    loop = _Loop(function, tuple(jax.tree.leaves(batched)))
    if size == 0 or _on_several_devices(arguments):
        in_axes = jax.tree.map(lambda flag: 0 if flag else None, tuple(batched))
        results = jax.vmap(partial(_compiled, function), in_axes)(*arguments)
    elif is_traced(arguments):
        results = call_memberwise(loop, size, *arguments)
    else:
        results = _share_among_cores(loop, size, arguments)
    return results, jax.tree.map(lambda _: True, results)


def _on_several_devices(arguments: PyTree) -> bool:
    """Tell whether the members may be sharded, which traced code cannot see."""
    if is_traced(arguments):
        return jax.device_count() > 1
    arrays = [leaf for leaf in jax.tree.leaves(arguments) if isinstance(leaf, jax.Array)]
    return any(len(array.devices()) > 1 for array in arrays)


_compiled_for_cpu = jax.jit(_Loop.__call__, static_argnums=0, compiler_options=COMPILER_OPTIONS)


def _share_among_cores(loop: _Loop, size: int, arguments: PyTree) -> PyTree:
    """Run chunks of one fixed size, so that batches of every size share their compiled code."""
    leaves, structure = jax.tree.flatten(arguments)
    shared = {n: jnp.asarray(leaf) for n, leaf in enumerate(leaves) if not loop.batched[n]}
    own = {n: np.asarray(leaf) for n, leaf in enumerate(leaves) if loop.batched[n]}
    member_bytes = sum(leaf[0].nbytes for leaf in own.values())
    member_bytes += sum(leaf.nbytes for leaf in shared.values())
    room = min(max(_CHUNK_BYTES // member_bytes, 1), _MOST_MEMBERS_IN_CHUNK)
    filled = min(room, -(-size // (2 * n_cores())))
    x64 = jax.config.jax_enable_x64

    def run_chunk(first: int) -> PyTree:
        count = min(filled, size - first)
        chunk = shared | {n: _window(leaf, first, room) for n, leaf in own.items()}
        with jax.enable_x64(x64):  # The setting belongs to one thread.
            members = jax.tree.unflatten(structure, [chunk[n] for n in range(len(leaves))])
            results = _compiled_for_cpu(loop, count, *members)
        return jax.tree.map(lambda leaf: np.asarray(leaf)[:count], results)

    with single_threaded_blas():
        chunks = on_cores(run_chunk, range(0, size, filled))
    return jax.device_put(jax.tree.map(lambda *parts: np.concatenate(parts), *chunks))


def _window(array: Array, first: int, length: int) -> Array:
    """Return ``length`` entries from ``first`` on, repeating the last past the end."""
    if first + length <= len(array):
        return array[first : first + length]
    return array.take(np.arange(first, first + length), axis=0, mode="clip")
