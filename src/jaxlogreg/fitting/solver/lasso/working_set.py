"""Fit a wide L1 problem on the few columns that matter, and check the rest before stopping."""

import math

import numpy as np

from jaxlogreg.fitting.solver.curvature.wide import Diagonal
from jaxlogreg.fitting.solver.descent import Outcome
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.stages import descend
from jaxlogreg.fitting.solver.task import Task
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.params import class_shape
from jaxlogreg.model.penalty import Penalty

_LEAST_PARAMETERS = 512  # Below this, the whole Hessian is cheap.
_LEAST_COLUMNS = 64
_ROWS_PER_FIRST_COLUMN = 32
_ROUGH_STEPS = 6
_ROUGH_DECREMENT = 1e-3


def suits(task: Task) -> bool:
    """Tell whether the problem has an L1 part, is wide, and lets its columns be selected."""
    n_parameters = math.prod(class_shape(task.form.n_classes)) * task.source.shape[1]
    wide = n_parameters > _LEAST_PARAMETERS and task.source.most_selected >= _LEAST_COLUMNS
    return task.form.has_l1 and wide


def _step_cells(task: Task) -> float:
    """Return about how many numbers a step reads: the rows, and the memory of earlier steps."""
    (n_rows, n_columns), stored = task.source.shape, task.source.stored_per_row
    return n_rows * (n_columns if stored is None else stored + 10) + 40 * n_columns


def descend_on_working_sets(task: Task, penalty: Penalty, goal: Goal, theta: Array) -> Outcome:
    """Solve on a growing set of columns, until no other has a gradient above the penalty."""
    problem, n_features = task.problem(penalty), task.source.shape[1]
    spread = np.sqrt(Diagonal.measure(problem, theta).variances)
    size = max(_LEAST_COLUMNS, task.source.shape[0] // _ROWS_PER_FIRST_COLUMN) // 2
    solved = np.zeros(1 + n_features, bool)  # Columns of a fit that went all the way.
    outcome, steps = None, np.int32(0)
    while True:
        point = problem.point_at(theta)
        urge = np.atleast_2d((abs(point.gradient) - problem.lasso) / spread).max(axis=0)
        if outcome is not None and not np.any(urge[~solved] > 0):
            return outcome._replace(point=point, last_step=0 * theta, ending=None)
        kept = solved | np.atleast_2d(theta != 0).any(axis=0) | problem.is_smooth
        n_kept, n_wanting = np.sum(kept), np.sum(~kept & (urge > 0))
        size = max(size, n_kept + min(max(n_kept, size), n_wanting + n_kept // 4 + 8))
        if size > task.source.most_selected or not np.isfinite(urge.sum()):
            return descend(task, penalty, goal, point, steps)
        columns = np.sort(np.argpartition(np.where(kept, -np.inf, -urge), size - 1)[:size])
        # While columns are left waiting the set is sure to change, so a rough fit will do.
        is_rough = n_kept + n_wanting > size
        rough = goal.rough(
            _ROUGH_DECREMENT * point.value, min(steps + _ROUGH_STEPS, goal.max_steps)
        )
        start = point._replace(theta=theta[..., columns], gradient=point.gradient[..., columns])
        part = task.select(columns[1:] - 1)
        if _step_cells(part) > _step_cells(task) / 2:  # The frequent words of a text, for one.
            return descend(task, penalty, goal, point, steps)
        outcome = descend(part, penalty, rough if is_rough else goal, start, steps)
        theta, steps = np.zeros_like(theta), outcome.steps
        theta[..., columns] = outcome.point.theta + outcome.last_step
        if is_rough and steps < goal.max_steps:
            outcome = None
        elif is_rough or outcome.status != Status.CONVERGED:
            status = np.int32(Status.MAX_STEPS) if is_rough else outcome.status
            point = problem.point_at(theta)
            return outcome._replace(point=point, last_step=0 * theta, status=status, ending=None)
        else:
            solved[columns] = True
