"""Update rules: plain gradient descent, and any optax optimizer."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from jaxlogreg.model.arrays import Array, PyTree
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty, soft_threshold


class Slope(NamedTuple):
    """The objective of the current batch, with its value and gradient at the parameters."""

    function: Callable[[Params], Array]
    value: Array
    gradient: Params


class Rule(Protocol):
    """A way to step."""

    def init(self, params: Params) -> PyTree:
        """Return the state before the first step."""

    def slope(self, function: Callable[[Params], Array], params: Params, state: PyTree) -> Slope:
        """Differentiate ``function`` at ``params``."""

    def update(self, params: Params, state: PyTree, slope: Slope) -> tuple[Params, PyTree]:
        """Take one step."""


def proximal_step(params: Params, gradient: Params, rate: Array, penalty: Penalty) -> Params:
    """Return ``params - rate * gradient``, with a proximal step for the L1 part of the penalty."""
    smooth = gradient.coef - penalty.l1 * jnp.sign(params.coef)
    coef = soft_threshold(params.coef - rate * smooth, rate * penalty.l1)
    return Params(coef, params.intercept - rate * gradient.intercept)


class GradientDescent(NamedTuple):
    """`proximal_step` at a given rate."""

    rate: Callable[[Array], Array]
    penalty: Penalty

    def init(self, params: Params) -> Array:  # noqa: ARG002
        """Return the state, which counts steps for a schedule."""
        return jnp.zeros((), jnp.int32)

    def slope(self, function: Callable[[Params], Array], params: Params, state: Array) -> Slope:  # noqa: ARG002
        """Differentiate ``function`` at ``params``."""
        return Slope(function, *jax.value_and_grad(function)(params))

    def update(self, params: Params, state: Array, slope: Slope) -> tuple[Params, Array]:
        """Take one step."""
        rate = jnp.asarray(self.rate(state), params.coef.dtype)
        return proximal_step(params, slope.gradient, rate, self.penalty), state + 1


class OptaxRule:
    """An optax transformation. Those with a line search get the objective that they need."""

    def __init__(self, transformation: Any, *, full_batch: bool) -> None:
        """Wrap ``transformation``; ``full_batch`` says that the objective never changes."""
        import optax  # noqa: PLC0415  (It adds to every start-up, and only this class needs it.)

        self._optax = optax
        self._transformation = optax.with_extra_args_support(transformation)
        self._full_batch = full_batch

    def init(self, params: Params) -> PyTree:
        """Return the optimizer's state, in the types that a step will give it."""
        state = self._transformation.init(params)
        probe = Slope(lambda p: p.coef.sum(), params.coef.sum(), params)
        _, stepped = jax.eval_shape(lambda: self.update(params, state, probe))
        return jax.tree.map(lambda leaf, like: jnp.asarray(leaf, like.dtype), state, stepped)

    def slope(self, function: Callable[[Params], Array], params: Params, state: PyTree) -> Slope:
        """Differentiate ``function``, unless a line search has just done so at this point."""
        if self._full_batch and _ends_in_line_search(self._optax, state):
            from_state = self._optax.value_and_grad_from_state(function)
            return Slope(function, *from_state(params, state=state))
        return Slope(function, *jax.value_and_grad(function)(params))

    def update(self, params: Params, state: PyTree, slope: Slope) -> tuple[Params, PyTree]:
        """Take one step."""
        updates, state = self._transformation.update(
            slope.gradient,
            state,
            params,
            value=slope.value,
            grad=slope.gradient,
            value_fn=slope.function,
        )
        return self._optax.apply_updates(params, updates), state


def _ends_in_line_search(optax: Any, state: PyTree) -> bool:
    """Tell whether a zoom line search is last in the chain, and so saw the step that was taken."""
    while type(state) is tuple and state:
        state = state[-1]
    return isinstance(state, optax.ScaleByZoomLinesearchState)
