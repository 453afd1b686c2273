"""An iterative solve that needs only products with the matrix."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax

from jaxlogreg.model.arrays import Array

_MOST_ITERATIONS = 20_000


class _State(NamedTuple):
    solution: Array
    residual: Array
    direction: Array
    image: Array
    """The matrix times ``direction``."""
    curvature: Array
    """The matrix's quadratic form on ``residual``."""
    count: Array


def _dot(first: Array, second: Array) -> Array:
    return jnp.sum(first * second)


def conjugate_residuals(multiply: Callable[[Array], Array], right: Array) -> tuple[Array, Array]:
    """Apply the pseudo-inverse of a positive semi-definite matrix whose scale is about 1.

    This is the variant of conjugate gradients that minimises the residual. Plain conjugate
    gradients diverge if part of ``right`` is out of the matrix's range, as it is when a validation
    row tells apart two columns that are equal in the training rows.

    Returns:
        The solution, NaN if it was not reached; and the share of ``right`` that is out of range.
    """
    tol = max(1e-11, 16 * float(jnp.finfo(right.dtype).eps))
    limit = min(100 + 20 * right.size, _MOST_ITERATIONS)
    size = jnp.max(jnp.abs(right), initial=0)
    right = right / jnp.where(size > 0, size, 1)

    def measure(state: _State) -> tuple[Array, Array]:
        """Tell whether the residual is negligible, and whether it has no curvature."""
        squared = _dot(state.residual, state.residual)
        return squared <= tol**2 * _dot(right, right), state.curvature <= tol**2 * squared

    def unfinished(state: _State) -> Array:
        small, flat = measure(state)
        running = ~small & ~flat & jnp.isfinite(state.curvature) & (state.count < limit)
        return running | (state.count == 0)

    def iterate(state: _State) -> _State:
        started = state.count > 0  # The first round only multiplies, so `multiply` compiles once.
        length = jnp.where(started, state.curvature / _dot(state.image, state.image), 0)
        residual = state.residual - length * state.image
        product = multiply(residual)
        curvature = _dot(residual, product)
        kept = curvature / state.curvature
        return _State(
            state.solution + length * state.direction,
            residual,
            residual + kept * state.direction,
            product + kept * state.image,
            curvature,
            state.count + 1,
        )

    zero, one = jnp.zeros_like(right), jnp.ones((), right.dtype)
    end = lax.while_loop(unfinished, iterate, _State(zero, right, zero, zero, one, jnp.int32(0)))
    small, flat = measure(end)
    # What is left of the residual is the one flat direction that the solution can have gathered.
    squared = jnp.where(small, 1, _dot(end.residual, end.residual))
    gathered = jnp.where(small, 0, _dot(end.residual, end.solution) / squared)
    solution = jnp.where(small | flat, size * (end.solution - gathered * end.residual), jnp.nan)
    return solution, jnp.where(small, 0, jnp.sqrt(squared / _dot(right, right)))
