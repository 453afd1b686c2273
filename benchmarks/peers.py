"""The other libraries, each set to the benchmark's objective: NumPy arrays in, coefficients out."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from workloads import ALPHA, Workload

Coefficients = tuple[np.ndarray, np.ndarray]

_NEVER = 1e-14  # A tolerance that leaves the cap on iterations to stop the fit.


class Peer(NamedTuple):
    """A solver. ``fit`` takes a workload and the number of iterations."""

    name: str
    fit: Callable[[Workload, int], Coefficients]
    threads: tuple[int | None, ...] = (None, 1)
    binary_only: bool = False

    @staticmethod
    @contextmanager
    def quietly(threads: int | None) -> Iterator[None]:
        """Allow at most ``threads`` BLAS and OpenMP threads, and no warnings."""
        with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
            yield

    def run(self, work: Workload, max_iter: int, threads: int | None) -> Coefficients:
        """Fit `quietly`."""
        with self.quietly(threads):
            return self.fit(work, max_iter)


def _scikit_learn(solver: str, work: Workload, max_iter: int) -> Coefficients:
    model = LogisticRegression(C=1 / ALPHA, solver=solver, tol=_NEVER, max_iter=max_iter)
    model.fit(work.X, work.y)
    return model.coef_, model.intercept_


def _glum(solver: str, work: Workload, max_iter: int) -> Coefficients:
    model = GeneralizedLinearRegressor(
        family="binomial",
        alpha=ALPHA / len(work.y),  # glum averages the loss.
        l1_ratio=0,
        solver=solver,
        gradient_tol=_NEVER,
        max_iter=max_iter,
    )
    model.fit(work.X, work.y)
    return model.coef_, model.intercept_


@cache
def _compiled_lbfgs(n_classes: int) -> Callable[..., Any]:
    def fit(X: jax.Array, y: jax.Array, max_iter: int) -> Any:
        def objective(params: tuple[jax.Array, jax.Array]) -> jax.Array:
            scores = X @ params[0].T + params[1]
            if n_classes == 2:
                losses = optax.sigmoid_binary_cross_entropy(scores, y.astype(X.dtype))
            else:
                losses = optax.softmax_cross_entropy_with_integer_labels(scores, y)
            return (losses.sum() + ALPHA / 2 * jnp.sum(params[0] ** 2)) / len(y)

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


def _optax(work: Workload, max_iter: int) -> Coefficients:
    with jax.enable_x64(work.X.dtype == np.float64):
        coef, intercept = _compiled_lbfgs(work.n_classes)(work.X, work.y, max_iter)
        return np.asarray(coef), np.asarray(intercept)


PEERS = [
    Peer("scikit-learn newton-cholesky", partial(_scikit_learn, "newton-cholesky")),
    Peer("scikit-learn newton-cg", partial(_scikit_learn, "newton-cg")),
    Peer("scikit-learn lbfgs", partial(_scikit_learn, "lbfgs")),
    Peer("glum irls-ls", partial(_glum, "irls-ls"), binary_only=True),
    Peer("glum lbfgs", partial(_glum, "lbfgs"), binary_only=True),
    Peer("optax lbfgs", _optax, threads=(None,)),
]
