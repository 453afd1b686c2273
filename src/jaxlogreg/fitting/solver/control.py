"""The solver's two drivers, chosen by the type of the values.

On NumPy values the solver is an ordinary Python loop around compiled passes: it compiles only the
passes that it needs, and Ctrl-C stops it. On traced values the same code becomes one
``lax.while_loop`` that never leaves the device.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxlogreg.model.arrays import Array, default_platform

State = TypeVar("State")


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
    On a CPU no ``vmap`` reaches this code (see `batching`), and a branch is cheaper.
    """
    if not isinstance(condition, jax.Array) or default_platform() == "cpu":
        return branch(condition, lambda: change(state), lambda: state)

    def apply(carry: tuple[Array, State]) -> tuple[Array, State]:
        pending, state = lax.optimization_barrier(carry)  # Or XLA hoists the work out of the loop.
        return ~pending, change(state)

    return repeat(lambda carry: carry[0], apply, (condition, state))[1]


class _Scalars:
    """NumPy's functions for its scalars, on which the originals cost microseconds each."""

    exp, isfinite, log = np.exp, np.isfinite, np.log

    @staticmethod
    def where(condition: Array, if_true: Array, if_false: Array) -> Array:
        return if_true if condition else if_false

    @staticmethod
    def maximum(first: Array, second: Array) -> Array:
        return np.float64(second) if first < second or second != second else first

    @staticmethod
    def minimum(first: Array, second: Array) -> Array:
        return np.float64(second) if first > second or second != second else first

    @staticmethod
    def clip(value: Array, least: float, most: float) -> Array:
        return np.float64(least if value < least else most if value > most else value)

    @staticmethod
    def nan_to_num(value: Array, nan: float = 0.0) -> Array:
        return value if value == value else np.float64(nan)


def scalars(value: Array) -> Any:
    """Return the functions for single numbers like ``value``."""
    return jnp if isinstance(value, jax.Array) else _Scalars
