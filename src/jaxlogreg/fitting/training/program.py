"""The compiled part of `train`: choose the objective, the rate and the rule, and run the loop."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxlogreg.fitting.training.backtracking import Backtracking
from jaxlogreg.fitting.training.batches import Batches
from jaxlogreg.fitting.training.loop import Loop, Run
from jaxlogreg.fitting.training.objectives import (
    LogLoss,
    Objective,
    OwnLoss,
    cast_targets,
)
from jaxlogreg.fitting.training.smoothness import smoothness
from jaxlogreg.fitting.training.state import TrainState
from jaxlogreg.fitting.training.updates import GradientDescent, OptaxRule, Rule
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import (
    Data,
)
from jaxlogreg.model.objective import cast_arguments
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.passes.sharding import with_automatic_axes

# The loss of a logistic model rarely overflows, however large the step: it bounces around far
# above where it began. The margins are for the jitter of a run that began near the optimum.
_ALLOWED_RISE = 0.05
_NOISY_ALLOWED_RISE = 1.0


class Structure(NamedTuple):
    """The settings that shape the compiled program."""

    steps: int
    optimizer: Any
    schedule: Callable[[Array], Array] | None
    batches: Batches
    fit_intercept: bool
    keep_params: bool
    loss: Callable[..., Array] | None
    maximize: bool


@partial(jax.jit, static_argnums=0)
def run_compiled(structure: Structure, *arguments: Any) -> Run:
    """Take the steps. ``arguments`` are the arrays that `_run` takes."""
    return with_automatic_axes(partial(_run, structure), *arguments)


def _run(
    structure: Structure,
    params: Params,
    data: Data,
    penalty: Penalty,
    rate: Array | None,
    tol: Array | None,
    seed: Array,
    state: TrainState | None,
) -> Run:
    params, data, penalty, objective = _cast(structure, params, data, penalty)
    full_batch = structure.batches.per_epoch == 1
    allowed_rise = _ALLOWED_RISE if full_batch else _NOISY_ALLOWED_RISE
    is_automatic = rate is None and structure.optimizer is None and structure.schedule is None
    if is_automatic:
        classes, allowed_rise = params.intercept.shape, np.inf  # Any rise is a batch's noise.
        if state is not None and state.rate is not None:
            rate = jnp.asarray(state.rate, data.X.dtype)
        else:
            batches, fit_intercept = structure.batches, structure.fit_intercept
            rate = 1 / smoothness(data, penalty, classes, batches, fit_intercept)
        own = structure.loss is not None
        rule = Backtracking(rate, penalty, full_batch) if own else _rule(structure, rate, penalty)
    else:
        rule = _rule(structure, None if rate is None else jnp.asarray(rate, data.X.dtype), penalty)
    is_key = jnp.ndim(seed) > 0 or jnp.issubdtype(seed.dtype, jax.dtypes.prng_key)
    loop = Loop(
        objective,
        penalty,
        rule,
        structure.batches.ready_for(data.X),
        seed if is_key else jax.random.key(seed),
        tol,
        structure.fit_intercept,
        structure.keep_params,
        allowed_rise,
        rate if is_automatic else None,
    )
    run = loop.run(params, structure.steps, state)
    if not structure.maximize:
        return run
    history = run.history._replace(loss=-run.history.loss)
    return run._replace(objective=-run.objective, history=history)


def _cast(
    structure: Structure, params: Params, given: Data, penalty: Penalty
) -> tuple[Params, Data, Penalty, Objective]:
    """Convert the arguments to one float type, and make the objective to minimise of them."""
    if structure.loss is None:
        params, data, penalty = cast_arguments(params, given, penalty)
        return params, data, penalty, LogLoss(data, penalty)
    unlabelled = given._replace(y=jnp.zeros(len(given.y)))
    params, data, penalty = cast_arguments(params, unlabelled, penalty)
    weight = None if given.weight is None else data.weight
    own = data._replace(y=cast_targets(given.y, data.X.dtype), weight=weight)
    sign = -1 if structure.maximize else 1
    return params, data, penalty, OwnLoss(structure.loss, sign, own, penalty)


def _rule(structure: Structure, rate: Array | None, penalty: Penalty) -> Rule:
    optimizer = structure.optimizer
    if optimizer is None:
        return GradientDescent(structure.schedule or (lambda _: rate), penalty)
    if not hasattr(optimizer, "update"):
        setting = structure.schedule or rate
        optimizer = optimizer() if setting is None else optimizer(setting)
    return OptaxRule(optimizer, full_batch=structure.batches.per_epoch == 1)
