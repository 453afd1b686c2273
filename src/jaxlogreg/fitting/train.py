"""`train`: gradient descent, or any optax optimizer, in one compiled ``lax.scan``."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.fitting.status import checked_status
from jaxlogreg.fitting.training.batches import Batches
from jaxlogreg.fitting.training.loop import Loop, Run
from jaxlogreg.fitting.training.smoothness import smoothness
from jaxlogreg.fitting.training.updates import GradientDescent, OptaxRule, Rule
from jaxlogreg.model.arrays import Array, call_like
from jaxlogreg.model.data import (
    Data,
    check_count,
    check_data,
    check_matrix,
    check_number,
    check_params,
)
from jaxlogreg.model.objective import cast_arguments
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty, check_penalty

# The loss of a logistic model rarely overflows, however large the step: it bounces around far
# above where it began. The margins are for the jitter of a run that began near the optimum.
_DIVERGED_RATIO = 1.05
_NOISY_DIVERGED_RATIO = 2.0


class _Structure(NamedTuple):
    """The settings that shape the compiled program."""

    steps: int
    optimizer: Any
    schedule: Callable[[Array], Array] | None
    batches: Batches
    fit_intercept: bool
    keep_params: bool


def train(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    *,
    steps: int = 500,
    optimizer: Any = None,
    learning_rate: ArrayLike | Callable[[Array], Array] | None = None,
    alpha: ArrayLike = 0.0,
    l1_ratio: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    fit_intercept: bool = True,
    batch_size: int | None = None,
    seed: ArrayLike = 0,
    tol: ArrayLike | None = None,
    keep_params: bool = False,
) -> Run:
    """Take steps down the gradient of `loss`. Works under ``jit``, ``vmap`` and ``grad``.

    First-order steps are slow on columns of unlike size: standardise them, or use `solve`.

    Args:
        params: Where to start.
        X: Shape ``(rows, features)``.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        steps: The number of updates.
        optimizer: None for plain gradient descent; an optax transformation, such as
            ``optax.adam(0.1)``; or a function that makes one from ``learning_rate``, such as
            ``optax.adam``. Each new transformation object compiles again; a new rate does not.
        learning_rate: A number, or a schedule of the step count. It multiplies the gradient of a
            sum, not of a mean. Gradient descent defaults to 1 / L, where L bounds the curvature.
        alpha: Strength of the penalty.
        l1_ratio: 0 for ridge, 1 for lasso. Gradient descent gives exact zeros.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        offset: Added to the logits, and shaped like them.
        fit_intercept: If false, the intercept keeps its starting value.
        batch_size: The most rows in a step; by default, all. Each epoch uses every row once.
        seed: An integer or a ``jax.random`` key, for shuffling.
        tol: Skip the remaining steps once the gradient's norm is at most this.
        keep_params: Record every step's parameters in the history.

    Raises:
        ValueError: Shapes disagree, or a concrete value is out of range or not finite. In traced
            code such a value gives `Status.INVALID_INPUT`.

    >>> from jaxlogreg import init_params
    >>> X, y = [[1.0], [2.0], [3.0], [4.0]], [0, 1, 0, 1]
    >>> run = train(init_params(1), X, y, steps=2000, tol=1e-6)
    >>> print(run.status, run.params.coef.round(4))
    converged [0.9082]
    """
    params, X = check_params(params, check_matrix(X))
    data = check_data(X, y, sample_weight, offset, params.intercept.shape)
    if hasattr(optimizer, "update"):
        if learning_rate is not None:
            raise ValueError(
                "this optimizer already has its learning rate; to set one here, pass the function "
                "that makes it, as in optimizer=optax.adam"
            )
    elif optimizer is not None and not callable(optimizer):
        raise TypeError(f"optimizer must come from optax, as optax.adam does, not {optimizer!r}")
    schedule = learning_rate if callable(learning_rate) else None
    rate = (
        None if schedule or learning_rate is None else check_number("learning_rate", learning_rate)
    )
    if batch_size is not None:
        batch_size = check_count("batch_size", batch_size, least=1)
    structure = _Structure(
        check_count("steps", steps, least=0),
        optimizer,
        schedule,
        Batches.of_at_most(batch_size, len(X)),
        bool(fit_intercept),
        bool(keep_params),
    )
    if not isinstance(seed, jax.Array):
        seed = check_count("seed", seed, least=0)
    penalty = check_penalty(alpha, l1_ratio)
    tol = None if tol is None else check_number("tol", tol)
    run = call_like(X, _train, structure, params, data, penalty, rate, tol, seed)
    return run._replace(status=checked_status(run.status, X))


@partial(jax.jit, static_argnums=0)
def _train(
    structure: _Structure,
    params: Params,
    data: Data,
    penalty: Penalty,
    rate: Array | None,
    tol: Array | None,
    seed: Array,
) -> Run:
    params, data, penalty = cast_arguments(params, data, penalty)
    diverged_ratio = _DIVERGED_RATIO if structure.batches.per_epoch == 1 else _NOISY_DIVERGED_RATIO
    if rate is not None:
        rate = jnp.asarray(rate, data.X.dtype)
    elif structure.optimizer is None and structure.schedule is None:
        classes, diverged_ratio = params.intercept.shape, np.inf  # Any rise is a batch's noise.
        rate = 1 / smoothness(data, penalty, classes, structure.batches, structure.fit_intercept)
    is_key = jnp.ndim(seed) > 0 or jnp.issubdtype(seed.dtype, jax.dtypes.prng_key)
    loop = Loop(
        data,
        penalty,
        _rule(structure, rate, penalty),
        structure.batches,
        seed if is_key else jax.random.key(seed),
        tol,
        structure.fit_intercept,
        structure.keep_params,
        diverged_ratio,
    )
    return loop.run(params, structure.steps)


def _rule(structure: _Structure, rate: Array | None, penalty: Penalty) -> Rule:
    optimizer = structure.optimizer
    if optimizer is None:
        return GradientDescent(structure.schedule or (lambda _: rate), penalty)
    if not hasattr(optimizer, "update"):
        setting = structure.schedule or rate
        optimizer = optimizer() if setting is None else optimizer(setting)
    return OptaxRule(optimizer, full_batch=structure.batches.per_epoch == 1)
