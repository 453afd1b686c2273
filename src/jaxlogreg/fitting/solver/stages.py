"""Run the stages of a task's plan, each taking over where the one before gave up."""

from functools import partial

from jaxlogreg.fitting.solver.control import when
from jaxlogreg.fitting.solver.descent import Descent, Outcome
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
        earlier, state = start.ending
        first, *later = descents[task.plan.stages.index(earlier.stage) :]
        outcome = first.run(first.resume(earlier, state), steps_before)
    else:
        first, *later = descents
        outcome = first.run(first.init(start), steps_before)
    for descent in later:
        outcome = when(outcome.status == HAND_OVER, partial(_take_over, descent), outcome)
    return outcome


def _take_over(descent: Descent, outcome: Outcome) -> Outcome:
    return descent.run(descent.init(outcome.point), outcome.steps)
