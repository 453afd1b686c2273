"""Seeded float32 problems that are made on the device, and their objective in float64."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

ALPHA = 1.0


class Problem(NamedTuple):
    """Rows on the device, and the relative gap that every entrant must reach."""

    X: jax.Array
    y: jax.Array
    n_classes: int
    gap: float


@partial(jax.jit, static_argnums=(1, 2, 3))
def _draw(key: jax.Array, n: int, d: int, n_classes: int, mixing: Any = None) -> tuple:
    """Draw labels from logits of deviation 2. With ``mixing``, columns correlate and have means."""
    keys = jax.random.split(key, 4)
    X = jax.random.normal(keys[0], (n, d))
    X = X if mixing is None else X @ mixing
    scores = X @ jax.random.normal(keys[1], (d, n_classes))
    if n_classes == 2:
        scores = scores.at[:, 0].set(0)
    y = jax.random.categorical(keys[2], 2 * scores / scores[:, 1:].std())
    return X if mixing is None else X + jax.random.normal(keys[3], (1, d)), y


def _problem(
    n: int, d: int, n_classes: int, decay: float, gap: float, seed: int, rows: float
) -> Problem:
    """The covariance has eigenvalues in proportion to ``rank ** -decay``."""
    rotation, _ = np.linalg.qr(np.random.default_rng(seed).standard_normal((d, d)))
    spread = np.arange(1, d + 1) ** (-decay / 2)
    mixing = spread[:, None] * rotation / np.sqrt(np.mean(spread**2)) if decay else None
    X, y = _draw(jax.random.key(seed), round(n * rows), d, n_classes, mixing)
    return Problem(*jax.block_until_ready((X, y)), n_classes, gap)


KINDS = {
    "embeddings": partial(_problem, 4_200_000, 256, 2, 1.0, 1e-8),
    "independent": partial(_problem, 4_200_000, 256, 2, 0.0, 1e-8),
    "probe": partial(_problem, 1_000_000, 768, 100, 1.0, 1e-6),
}


def small_problems(seed: int, count: int) -> tuple[jax.Array, jax.Array]:
    """Return a stack of problems of 500 x 20."""
    keys = jax.random.split(jax.random.key(seed), count)
    return jax.block_until_ready(jax.vmap(lambda key: _draw(key, 500, 20, 2))(keys))


@jax.jit
def _objective(X: jax.Array, y: jax.Array, coef: jax.Array, intercept: jax.Array) -> jax.Array:
    scores = X.astype(float) @ coef.T + intercept[None]
    if len(coef) == 1:
        scores = jnp.column_stack([jnp.zeros(len(y)), scores])
    losses = jax.nn.logsumexp(scores, axis=1) - jnp.take_along_axis(scores, y[:, None], 1)[:, 0]
    return losses.sum() + ALPHA / 2 * jnp.sum(coef**2)


def objective(problem: Problem, found: tuple[Any, Any]) -> float:
    """Return the objective of some coefficients and intercepts, with no code from any entrant."""
    coef, intercept = (np.asarray(part, np.float64) for part in found)
    with jax.enable_x64(True):
        return float(_objective(problem.X, problem.y, np.atleast_2d(coef), intercept.reshape(-1)))
