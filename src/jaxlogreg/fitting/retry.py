"""Run a dear method on only those members of a batch that a quick one has failed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from jax.custom_batching import custom_vmap

from jaxlogreg.fitting.batching import call_memberwise
from jaxlogreg.fitting.solver.control import when
from jaxlogreg.model.arrays import Array, PyTree, is_traced, to_numpy

Function = Callable[..., PyTree]


def retry(function: Function, failed: Array, result: PyTree, *arguments: PyTree) -> PyTree:
    """Return ``function(*arguments)`` if ``failed``, and else ``result``. It must be hashable.

    On a CPU a large branch slows every member, taken or not. So a ``vmap`` of concrete arrays
    picks out the failures, and compiles ``function`` only if there are any.
    """
    if not is_traced(failed, result, arguments):
        return call_memberwise(function, *arguments) if failed else result
    call = custom_vmap(partial(call_memberwise, _IfFailed(function)))
    call.def_vmap(partial(_retry_batch, function))
    return call(failed, result, arguments)


@dataclass(frozen=True)
class _IfFailed:
    function: Function

    def __call__(self, failed: Array, result: PyTree, arguments: PyTree) -> PyTree:
        return when(failed, lambda _: self.function(*arguments), result)


def _retry_batch(
    function: Function, size: int, batched: PyTree, failed: Array, result: PyTree, arguments: PyTree
) -> tuple[PyTree, PyTree]:
    axes = jax.tree.map(lambda flag: 0 if flag else None, tuple(batched))
    if is_traced(failed, result, arguments) or not all(jax.tree.leaves(batched[:2])):
        each = jax.vmap(partial(call_memberwise, _IfFailed(function)), axes, axis_size=size)
        result = each(failed, result, arguments)
    elif len(members := np.flatnonzero(np.asarray(failed))):
        chosen = jax.tree.map(
            lambda leaf, flag: np.asarray(leaf)[members] if flag else leaf, arguments, batched[2]
        )
        better = jax.vmap(partial(call_memberwise, function), axes[2])(*chosen)
        result = to_numpy(result)
        for old, new in zip(jax.tree.leaves(result), jax.tree.leaves(better), strict=True):
            old[members] = new
        result = jax.device_put(result)
    return result, jax.tree.map(lambda _: True, result)
