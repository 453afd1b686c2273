"""What a JAX user would write: ``optax.lbfgs`` in one compiled loop."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import optax


@cache
def compiled_lbfgs(n_classes: int) -> Callable[..., Any]:
    """Return a function of X, y, alpha and the iterations, which gives coef and intercept."""

    def fit(X: jax.Array, y: jax.Array, alpha: float, max_iter: int) -> Any:
        def objective(params: tuple[jax.Array, jax.Array]) -> jax.Array:
            scores = X @ params[0].T + params[1]
            if n_classes == 2:
                losses = optax.sigmoid_binary_cross_entropy(scores, y.astype(X.dtype))
            else:
                losses = optax.softmax_cross_entropy_with_integer_labels(scores, y)
            return (losses.sum() + alpha / 2 * jnp.sum(params[0] ** 2)) / len(y)

        def step(carry: Any) -> Any:
            params, state = carry
            value, grad = optax.value_and_grad_from_state(objective)(params, state=state)
            updates, state = solver.update(
                grad, state, params, value=value, grad=grad, value_fn=objective
            )
            return optax.apply_updates(params, updates), state

        def unfinished(carry: Any) -> jax.Array:
            return optax.tree.get(carry[1], "count") < max_iter

        classes = () if n_classes == 2 else (n_classes,)
        start = (jnp.zeros((*classes, X.shape[1]), X.dtype), jnp.zeros(classes, X.dtype))
        solver = optax.lbfgs()
        return jax.lax.while_loop(unfinished, step, (start, solver.init(start)))[0]

    return jax.jit(fit)
