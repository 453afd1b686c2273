"""`train`: gradient descent, or any optax optimizer, in one compiled ``lax.scan``."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
from jax.typing import ArrayLike

from jaxlogreg.fitting.status import Status, checked_status
from jaxlogreg.fitting.training.batches import Batches
from jaxlogreg.fitting.training.loop import Run
from jaxlogreg.fitting.training.objectives import (
    call_own_loss,
    holds_tracers,
)
from jaxlogreg.fitting.training.program import Structure, run_compiled
from jaxlogreg.fitting.training.rows import check_rows, check_shares
from jaxlogreg.fitting.training.sharding import is_global
from jaxlogreg.fitting.training.state import TrainState
from jaxlogreg.model.arrays import Array, call_in_jax, call_like, float64_scope, is_traced, to_numpy
from jaxlogreg.model.data import (
    Data,
    check_count,
    check_number,
)
from jaxlogreg.model.objective import loss as log_loss
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import check_penalty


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
    loss: Callable[..., Array] | None = None,
    maximize: bool = False,
    state: TrainState | None = None,
    distributed: bool = False,
) -> Run:
    """Follow the gradient of `loss`, or of your own. Works under ``jit``, ``vmap`` and ``grad``.

    First-order steps are slow on columns of unlike size: standardise them, or use `solve`.

    Args:
        params: Where to start.
        X: Shape ``(rows, features)``, dense or sparse; your own ``loss`` gets a sparse one as a
            ``BCOO``. If its indices are traced, a minibatch costs as much as all rows. Dense rows
            may be sharded over the devices of one process or of many.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions. Your own
            ``loss`` may have any finite numbers for each row, such as -1 and +1.
        steps: The number of updates.
        optimizer: None for plain gradient descent; an optax transformation, such as
            ``optax.adam(0.1)``; or a function that makes one from ``learning_rate``, such as
            ``optax.adam``. Each new transformation object compiles again; a new rate does not.
        learning_rate: A number, or a schedule of the step count. It multiplies the gradient of a
            sum, not of a mean. Gradient descent defaults to 1 / L, where L bounds the curvature,
            and for your own ``loss`` to a rate that it finds by backtracking, which can stall at
            the kink of a loss that is not smooth.
        alpha: Strength of the penalty.
        l1_ratio: 0 for ridge, 1 for lasso. Gradient descent gives exact zeros.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        offset: Added to the logits, and shaped like them.
        fit_intercept: If false, the intercept keeps its starting value.
        batch_size: The most rows in a step; by default, all. Each epoch uses every row once.
        seed: An integer or a ``jax.random`` key, for shuffling.
        tol: Skip the remaining steps once the gradient's norm is at most this.
        keep_params: Record every step's parameters in the history.
        loss: A function ``loss(params, X, y)`` that returns one number, in place of the log loss.
            It also gets the keywords ``sample_weight`` and ``offset`` if you give them here. The
            penalty is added to it. It may be a sum or a mean over rows: either way, a minibatch
            estimates its value on all rows. Each new function object compiles again.
        maximize: Ascend ``loss`` minus the penalty, and report that in the history and as the
            objective. Without a ``loss``, ascend the log-likelihood: the steps are the same as
            those that descend the log loss.
        state: The ``state`` of an earlier run, to continue it. With its ``params`` and its other
            arguments, the two runs take the same steps as one long one.
        distributed: The rows are this process's share of a ``jax.distributed`` job's, as dense
            NumPy arrays, and may be none. Every process makes the same call, and gets the run on
            all the shares in order.

    Raises:
        ValueError: Shapes disagree, or a concrete value is out of range or not finite. In traced
            code such a value gives `Status.INVALID_INPUT`.

    >>> from jaxlogreg import init_params
    >>> X, y = [[1.0], [2.0], [3.0], [4.0]], [0, 1, 0, 1]
    >>> run = train(init_params(1), X, y, steps=2000, tol=1e-6)
    >>> print(run.status, run.params.coef.round(4))
    converged [0.9082]
    """
    loss = _own_loss(loss, maximize)
    if distributed and loss is not None:
        raise ValueError("your own loss would count the padding of distributed=True; shard X")
    given = Data(X, y, sample_weight, offset)
    params, data, sizes = (
        check_shares(params, given) if distributed else check_rows(params, given, loss is not None)
    )
    if state is not None and not isinstance(state, TrainState):
        raise TypeError(f"state must be the state of an earlier run, not {type(state).__name__}")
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
    structure = Structure(
        check_count("steps", steps, least=0),
        optimizer,
        schedule,
        Batches.of_at_most(batch_size, data.X, sizes),
        bool(fit_intercept),
        bool(keep_params),
        loss,
        bool(maximize),
    )
    if not isinstance(seed, jax.Array):
        seed = check_count("seed", seed, least=0)
    penalty = check_penalty(alpha, l1_ratio)
    tol = None if tol is None else check_number("tol", tol)
    arguments, X = (structure, params, data, penalty, rate, tol, seed, state), data.X
    if distributed:
        with float64_scope():
            run: Run = to_numpy(run_compiled(*arguments))
    elif loss is not None and holds_tracers(loss, params, data):
        run = call_in_jax(run_compiled, *arguments)
    else:
        run = call_like(X, run_compiled, *arguments)
    if is_global(X) and not is_traced(run.status):  # No one process can look for a bad cell.
        return run._replace(status=Status(int(run.status)))
    status = checked_status(run.status, X)
    if loss is not None and status is Status.INVALID_INPUT:
        value = call_like(X, call_own_loss, loss, params, data)  # It may name the cause itself.
        raise ValueError(f"loss must be finite at the starting params, but it is {value}")
    return run._replace(status=status)


def _own_loss(loss: Any, maximize: bool) -> Callable[..., Array] | None:
    """Return the caller's loss in a form that can key a compiled program; None for the usual."""
    if loss is None or (loss is log_loss and not maximize):
        return None
    if not callable(loss):
        raise TypeError(f"loss must be a function of (params, X, y), not {loss!r}")
    try:
        hash(loss)
    except TypeError:
        return partial(loss)
    return loss
