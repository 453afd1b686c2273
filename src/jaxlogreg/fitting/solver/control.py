"""The solver's two drivers, chosen by the type of the values.

On NumPy values the solver is an ordinary Python loop around compiled passes: it compiles only the
passes that it needs, and Ctrl-C stops it. On traced values the same code becomes one
``lax.while_loop`` that never leaves the device.
"""

from collections.abc import Callable
from typing import TypeVar

import jax
from jax import lax

from jaxlogreg.model.arrays import Array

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
    if not isinstance(condition, jax.Array) or jax.default_backend() == "cpu":
        return branch(condition, lambda: change(state), lambda: state)

    def apply(carry: tuple[Array, State]) -> tuple[Array, State]:
        pending, state = lax.optimization_barrier(carry)  # Or XLA hoists the work out of the loop.
        return ~pending, change(state)

    return repeat(lambda carry: carry[0], apply, (condition, state))[1]
