"""The solver's two drivers, chosen by the type of the values.

On NumPy values the solver is an ordinary Python loop around compiled passes: it compiles only the
passes that it needs, and Ctrl-C stops it. On traced values the same code becomes one
``lax.while_loop`` that never leaves the device.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from jax import lax
from scipy.linalg import lapack

from jaxlogreg.model.arrays import Array

State = TypeVar("State")


def namespace(array: Array) -> Any:
    """Return ``jax.numpy`` or ``numpy``, whichever holds ``array``."""
    return jnp if isinstance(array, jax.Array) else np


def branch(condition: Array, if_true: Callable[[], State], if_false: Callable[[], State]) -> State:
    """Run one of two functions."""
    if isinstance(condition, jax.Array):
        chosen: State = lax.cond(condition, if_true, if_false)
        return chosen
    return if_true() if condition else if_false()


def repeat(
    condition: Callable[[State], Array], body: Callable[[State], State], state: State
) -> State:
    """Apply ``body`` while ``condition`` holds."""
    going = condition(state)
    if isinstance(going, jax.Array):
        return lax.while_loop(condition, body, state)
    while going:
        state = body(state)
        going = condition(state)
    return state


def when(condition: Array, change: Callable[[State], State], state: State) -> State:
    """Apply ``change`` if ``condition`` holds.

    Under ``vmap`` a `branch` always runs both sides; a loop runs only if some member needs it.
    """
    _, state = repeat(
        lambda carry: carry[0], lambda carry: (~carry[0], change(carry[1])), (condition, state)
    )
    return state


def cholesky(matrix: Array) -> Array:
    """Return the lower Cholesky factor; its last entry is NaN if there is none.

    A NumPy ``matrix`` is overwritten.
    """
    if isinstance(matrix, jax.Array):
        return lax.linalg.cholesky(matrix, symmetrize_input=False)
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        factor[-1, -1] = np.nan
    return factor


def solve_lower(factor: Array, right: Array, *, transposed: bool = False) -> Array:
    """Solve a lower triangular system, or its transpose."""
    if isinstance(factor, jax.Array):
        return jax.scipy.linalg.solve_triangular(factor, right, lower=True, trans=int(transposed))
    return lapack.dtrtrs(factor, right, lower=True, trans=int(transposed))[0]
