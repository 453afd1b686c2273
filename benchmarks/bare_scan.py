"""Time `train` beside the shortest scan that a JAX user would write for the same job."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import workloads
from race import alternate

import jaxlogreg as jlr

_CASES = [
    ("independent", 569, 30, 5000),
    ("independent", 100_000, 100, 100),
    ("ten_classes", 20_000, 64, 100),
]


@partial(jax.jit, static_argnums=(0, 1))
def _bare(optimizer: Any, steps: int, params: jlr.Params, X: jax.Array, y: jax.Array) -> Any:
    def objective(params: jlr.Params) -> jax.Array:
        scores = X @ params.coef.T + params.intercept
        if scores.ndim == 1:
            losses = jnp.logaddexp(0, scores) - y * scores
        else:
            losses = optax.softmax_cross_entropy_with_integer_labels(scores, y)
        return losses.sum() + workloads.ALPHA / 2 * jnp.sum(params.coef**2)

    def step(carry: Any, _: None) -> Any:
        value, gradient = jax.value_and_grad(objective)(carry[0])
        updates, state = optimizer.update(gradient, carry[1])
        return (optax.apply_updates(carry[0], updates), state), value

    (params, _), losses = jax.lax.scan(step, (params, optimizer.init(params)), length=steps)
    return params, losses


def compare(seed: int, repeats: int) -> Iterator[tuple[str, float, float]]:
    """Yield each case's description, our seconds and the bare scan's, on JAX float32 arrays."""
    for kind, n_rows, n_features, steps in _CASES:
        work = workloads.KINDS[kind][0](np.random.default_rng(seed), n_rows, n_features)
        arguments = (jlr.init_params(n_features, work.n_classes), *map(jnp.asarray, work[:2]))
        adam, rate = optax.adam(0.01), 0.1 / n_rows
        for name, optimizer, settings in (
            ("gradient descent", optax.sgd(rate), {"learning_rate": rate}),
            ("Adam", adam, {"optimizer": adam}),
        ):
            ours = partial(jlr.train, *arguments, steps=steps, alpha=workloads.ALPHA, **settings)
            bare = partial(_bare, optimizer, steps, *arguments)
            np.testing.assert_allclose(ours().history.loss, bare()[1], rtol=1e-3)
            calls = [lambda call=call: jax.block_until_ready(call()) for call in (ours, bare)]
            case = f"{n_rows:,} x {n_features}, {work.n_classes} classes, {steps:,} steps of {name}"
            yield (case, *alternate(calls, 2 * repeats + 1))
