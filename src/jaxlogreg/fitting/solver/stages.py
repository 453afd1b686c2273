"""Run the stages of a task's plan, each taking over where the one before gave up."""

from functools import partial

from jaxlogreg.fitting.solver.control import when
from jaxlogreg.fitting.solver.descent import Descent, Outcome, State
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.problem import Point
from jaxlogreg.fitting.solver.progress import HAND_OVER
from jaxlogreg.fitting.solver.task import Task
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.penalty import Penalty


def descend(
    task: Task,
    penalty: Penalty,
    goal: Goal,
    start: Outcome | Point | Array,
    steps_before: Array = 0,
) -> Outcome:
    """Minimise the objective from ``theta``, a point, or the outcome of another penalty."""
    problem = task.problem(penalty)
    descents = [
        Descent(problem, task.problem(penalty, sampled=stage.sampled), stage, goal)
        for stage in task.plan.stages
    ]
    if isinstance(start, Outcome) and start.ending is not None:
        first, *later = descents[task.plan.stages.index(start.ending[0].stage) :]
        outcome = _go_on(first, first.resume(*start.ending), start.surprise)
    else:
        first, *later = descents
        outcome = first.run(first.init(start), steps_before)
    for descent in later:
        outcome = when(outcome.status == HAND_OVER, partial(_take_over, descent), outcome)
    return outcome


def _go_on(descent: Descent, state: State, surprise: Array | None) -> Outcome:
    """Take the next fit of a path. The first step errs much as the last fit's first step did."""
    target = state.point.theta + state.direction
    outcome = descent.run(
        state if surprise is None else descent.nudge(state, surprise * state.decrement)
    )
    missed = outcome.point.theta + outcome.last_step - target
    return outcome._replace(surprise=missed / state.decrement)


def _take_over(descent: Descent, outcome: Outcome) -> Outcome:
    return descent.run(descent.init(outcome.point), outcome.steps)
