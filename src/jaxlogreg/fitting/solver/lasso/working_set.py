"""Fit a wide L1 problem on the few columns that matter, and check the rest before stopping."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from jaxlogreg.fitting.solver.frame import pack, widen
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.kernels import row_slopes
from jaxlogreg.fitting.solver.outcome import Outcome
from jaxlogreg.fitting.solver.problem import Point
from jaxlogreg.fitting.solver.stages import descend
from jaxlogreg.fitting.solver.task import Task
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.framed import SelectableSource

_LEAST_PARAMETERS = 512  # Below this, the whole Hessian is cheap.
_LEAST_COLUMNS = 64
_ROWS_PER_FIRST_COLUMN = 32
_ROUGH_STEPS = 6
_FIRST_PATIENCE = 120
_ROUGH_DECREMENT = 1e-3
_ROUNDING = 64 * np.finfo(np.float64).eps


def suits(task: Task) -> bool:
    """Tell whether the problem has an L1 part, is wide, and lets its columns be selected."""
    n_parameters = math.prod(class_shape(task.form.n_classes)) * task.source.shape[1]
    return (
        task.form.has_l1
        and n_parameters > _LEAST_PARAMETERS
        and isinstance(task.source, SelectableSource)
        and task.source.most_selected >= _LEAST_COLUMNS
    )


def _source(task: Task) -> SelectableSource:
    return cast(SelectableSource, task.source)


def _select(task: Task, entries: Array) -> Task:
    """Return the task on some entries of ``theta``, of which the first is the intercept."""
    columns, (centre, scale, constant) = entries[1:] - 1, task.frame
    frame = Frame(centre[columns], scale[columns], constant)
    whole = task.watch
    watch = whole and (lambda params, value: whole(widen(params, columns, len(centre)), value))
    return replace(task, source=_source(task).select(columns), frame=frame, watch=watch)


def _urges(task: Task, part: Task, theta: Array, l1: Array) -> Array:
    """Return how far each column's gradient may exceed the penalty, at a ``theta`` of ``part``.

    It is one product with X as it is stored. Rounding, which is large for a column far from 0,
    counts in the column's favour.
    """
    slopes = row_slopes(_source(task).data._replace(X=_source(part).design(part.frame)), theta)
    centre = task.frame.centre
    gradient = _source(task).sums(slopes) - slopes.sum(axis=0)[..., None] * centre
    doubt = _ROUNDING * abs(slopes).sum(axis=0)[..., None] * abs(centre)
    return pack(Params(np.atleast_2d(abs(gradient) + doubt).max(axis=0) - l1, np.float64(0)))


def descend_on_working_sets(task: Task, penalty: Penalty, goal: Goal, theta: Array) -> Outcome:
    """Solve on a growing set of columns, until no other has a gradient above the penalty.

    A slow descent is broken off at growing intervals to choose the set anew: the columns in use
    may have become so few that their whole Hessian pays.
    """
    size = max(_LEAST_COLUMNS, task.source.shape[0] // _ROWS_PER_FIRST_COLUMN)
    steps, patience = np.int32(0), _FIRST_PATIENCE
    while True:
        last = np.int32(min(int(steps) + patience, goal.max_steps))
        outcome = _grow(task, penalty, goal._replace(max_steps=last), theta, steps, size)
        if outcome.status != Status.MAX_STEPS or last == goal.max_steps:
            return outcome._replace(ending=None)
        theta, steps = outcome.point.theta, outcome.steps
        size, patience = _LEAST_COLUMNS, patience * 3 // 2


def _grow(
    task: Task, penalty: Penalty, goal: Goal, theta: Array, steps: Array, size: int
) -> Outcome:
    """Fit sets of at least ``size`` columns, or all columns once a set would be too large."""
    most = _source(task).most_selected
    held = np.arange(theta.shape[-1]) == 0  # And later, the columns of each finished fit.
    working, finished = np.flatnonzero(held | _in_use(theta)), None
    if len(working) > most:
        return descend(task, penalty, goal, theta, steps)
    part = _select(task, working)
    while True:
        urge = _urges(task, part, theta[..., working], penalty.l1)
        if finished is not None and np.all(urge[~held] <= 0):
            return finished
        kept = held | _in_use(theta)
        n_kept, n_wanting = np.sum(kept), np.sum(~kept & (urge > 0))
        size = max(size, n_kept + min(max(n_kept, size), n_wanting + n_kept // 4 + 8))
        if size > most or not np.isfinite(urge.sum()):
            return descend(task, penalty, goal, theta, steps)
        working = np.sort(np.argpartition(np.where(kept, -np.inf, -urge), size - 1)[:size])
        part = _select(task, working)
        start = part.problem(penalty).point_at(theta[..., working])
        # While columns are left waiting the set is sure to change, so a rough fit will do.
        is_rough = n_kept + n_wanting > size and steps + _ROUGH_STEPS < goal.max_steps
        aim = goal.rough(_ROUGH_DECREMENT * start.value, steps + _ROUGH_STEPS) if is_rough else goal
        outcome = descend(part, penalty, aim, start, steps)
        theta, steps = np.zeros_like(theta), outcome.steps
        theta[..., working] = outcome.point.theta + outcome.last_step
        outcome = outcome._replace(point=Point(theta, outcome.point.value, None), last_step=0)
        if not is_rough and outcome.status != Status.CONVERGED:
            return outcome
        finished = None if is_rough else outcome
        held[working] |= not is_rough


def _in_use(theta: Array) -> Array:
    return np.atleast_2d(theta).any(axis=0)
