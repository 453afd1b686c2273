"""A whole fit: find a start, descend, and answer in the units of X."""

from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.control import scalars
from jaxlogreg.fitting.solver.frame import to_params
from jaxlogreg.fitting.solver.goal import Goal, choose_goal
from jaxlogreg.fitting.solver.lasso import working_set
from jaxlogreg.fitting.solver.outcome import Outcome
from jaxlogreg.fitting.solver.problem import Point
from jaxlogreg.fitting.solver.shortcut.steps import Shortcut
from jaxlogreg.fitting.solver.stages import descend
from jaxlogreg.fitting.solver.starts import better_point, from_params, null_model, warm_up
from jaxlogreg.fitting.solver.task import Task
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array, namespace
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty


class Fit(NamedTuple):
    """The result of `solve`, as a pytree.

    Attributes:
        params: The optimum if the fit converged, else the best point reached.
        status: How the fit ended: a `Status`, or its number in traced code.
        objective: The value of `loss` at ``params``.
        gap: An estimate of how far ``objective`` is above the least possible.
        steps: The points tried. Each is one pass over X; a trial that needs none is not counted.
    """

    params: Params
    status: Array
    objective: Array
    gap: Array
    steps: Array

    @property
    def converged(self) -> Array:
        """Whether ``params`` is the optimum, to the tolerance."""
        return self.status == Status.CONVERGED


class Limits(NamedTuple):
    """When a fit stops. Changing them compiles nothing."""

    tol: Array
    max_steps: Array


def find_optimum(
    task: Task, penalty: Penalty, limits: Limits, init: Params | Outcome | None
) -> tuple[Fit, Outcome]:
    """Minimise the objective, from some parameters or the outcome of another penalty."""
    goal = choose_goal(task.census, penalty.alpha, *limits)
    if working_set.suits(task):
        outcome = working_set.descend_on_working_sets(
            task, penalty, goal, _theta(task, penalty, goal, init)
        )
    else:
        start = init if isinstance(init, Outcome) else _start(task, penalty, goal, init)
        outcome = descend(task, penalty, goal, start)
    return _conclude(task, outcome), outcome


def _theta(task: Task, penalty: Penalty, goal: Goal, init: Params | Outcome | None) -> Array:
    if init is None:
        return null_model(task)[0]
    return (init.point if isinstance(init, Outcome) else _start(task, penalty, goal, init)).theta


def _start(task: Task, penalty: Penalty, goal: Goal, init: Params | None) -> Point | Array:
    problem, plan = task.problem(penalty), task.plan
    null, null_value = null_model(task)
    if init is not None:
        theta = from_params(task, penalty, init, null)
    elif plan.warm_up is not None and Shortcut.of(problem, plan.stages, goal) is None:
        sample = task.problem(penalty, sampled=True)
        problem.anticipate(null)
        theta = warm_up(sample, plan.warm_up, plan.sample_size, goal, null)
    else:
        return null
    return better_point(problem, theta, null, null_value)


def _conclude(task: Task, outcome: Outcome) -> Fit:
    xp, status = namespace(outcome.decrement), outcome.status
    where, invalid = scalars(outcome.decrement).where, np.int32(Status.INVALID_INPUT)
    one_class = (xp.count_nonzero(task.totals > 0) < 2) & task.form.fit_intercept
    status = where(one_class & (status != invalid), np.int32(Status.ONE_CLASS), status)
    status = where(task.totals.sum() > 0, status, invalid)
    theta = xp.where(status == invalid, np.nan, outcome.point.theta + outcome.last_step)
    params = to_params(task.frame, theta)
    if task.form.has_l1 and theta.ndim == 2:  # Without it they sum to 0 already, as do the coefs.
        present = task.totals > 0
        mean = xp.where(present, params.intercept, 0).sum() / present.sum(dtype=theta.dtype)
        params = params._replace(intercept=params.intercept - mean)
    return Fit(params, status, outcome.point.value, outcome.decrement / 2, outcome.steps)
