"""What a run leaves behind so that another can continue it: plain arrays, which can be saved."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxlogreg.model.arrays import Array, PyTree


class TrainState(NamedTuple):
    """Where a run of `train` stands, apart from its parameters.

    Attributes:
        optimizer: The arrays of the optimizer's state.
        stopping: The latest loss and gradient norm, the steps taken, and whether ``tol`` was met.
        next_step: The steps asked for so far, which decides the next minibatch.
        first_objective: The value before the first step, against which divergence is judged.
        rate: The step size that gradient descent chose for itself, if it did.
    """

    optimizer: tuple[Array, ...]
    stopping: tuple[Array, ...]
    next_step: Array
    first_objective: Array
    rate: Array | None


def _is_key(leaf: Array) -> bool:
    return bool(jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key))


def pack(tree: PyTree) -> tuple[Array, ...]:
    """Return the leaves, with each random key as its numbers."""
    return tuple(
        jax.random.key_data(leaf) if _is_key(leaf) else leaf for leaf in jax.tree.leaves(tree)
    )


def unpack(arrays: tuple[Array, ...], like: PyTree) -> PyTree:
    """Undo `pack`, given a tree of the same form."""
    leaves, structure = jax.tree.flatten(like)
    if [array.shape for array in arrays] != [array.shape for array in pack(like)]:
        raise ValueError("state comes from a run with another optimizer, or other shapes")
    restored = [
        jax.random.wrap_key_data(array, impl=jax.random.key_impl(leaf))
        if _is_key(leaf)
        else jnp.asarray(array, leaf.dtype)
        for array, leaf in zip(arrays, leaves, strict=True)
    ]
    return jax.tree.unflatten(structure, restored)
