"""Gradient descent that finds its own step, for a loss whose curvature is not known."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxlogreg.fitting.training.updates import Slope, proximal_step
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty

# How far the rate may move from the first guess, in powers of 2.
_MOST_DOUBLINGS = 100
# The error of a computed objective, in units of its last place.
_ROUNDING = 4


class _State(NamedTuple):
    doublings: Array
    grow: Array


class Backtracking(NamedTuple):
    """Try twice the last rate, and halve it until the objective falls as a safe step makes it.

    A rate of at most 1 / L lowers the objective by ``|step|^2 / (2 rate)`` or more. With
    minibatches the rate stops growing at its first failure, so that it comes to suit the steepest
    batch and not the latest.
    """

    first_rate: Array
    penalty: Penalty
    full_batch: bool

    def init(self, params: Params) -> _State:  # noqa: ARG002
        """Return the state before the first step."""
        return _State(jnp.full((), -1, jnp.int32), jnp.ones((), bool))

    def slope(self, function: Callable[[Params], Array], params: Params, state: _State) -> Slope:  # noqa: ARG002
        """Differentiate ``function`` at ``params``."""
        return Slope(function, *jax.value_and_grad(function)(params))

    def update(self, params: Params, state: _State, slope: Slope) -> tuple[Params, _State]:
        """Take one step."""
        rounding = _ROUNDING * jnp.finfo(slope.value.dtype).eps * jnp.abs(slope.value)

        def move(doublings: Array) -> tuple[Params, Array]:
            rate = self.first_rate * jnp.exp2(doublings.astype(self.first_rate.dtype))
            moved = proximal_step(params, slope.gradient, rate, self.penalty)
            steps = jax.tree.map(jnp.subtract, moved, params)
            return moved, sum(jnp.sum(step / rate * step) for step in steps) / 2

        def too_long(doublings: Array) -> Array:
            moved, fall = move(doublings)
            enough = slope.function(moved) <= slope.value - fall + rounding
            return ~enough & (doublings > -_MOST_DOUBLINGS)

        # The search carries only an integer, so `grad` has nothing to differentiate in it.
        tried = jnp.minimum(state.doublings + state.grow, _MOST_DOUBLINGS)
        doublings = lax.while_loop(too_long, lambda each: each - 1, tried)
        moved, fall = move(doublings)
        # A fall that rounding hides is no evidence for a longer step.
        grow = fall > rounding if self.full_batch else state.grow & (doublings == tried)
        return moved, _State(doublings, grow)
