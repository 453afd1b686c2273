"""Run the stages of a task's plan, each taking over where the one before gave up."""

from functools import partial

from jaxlogreg.fitting.solver.control import when
from jaxlogreg.fitting.solver.descent import Descent
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.outcome import HAND_OVER, Outcome
from jaxlogreg.fitting.solver.problem import Point
from jaxlogreg.fitting.solver.shortcut.steps import Position, Shortcut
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
    problem, stages = task.problem(penalty), task.plan.stages
    if (shortcut := Shortcut.of(problem, stages, goal)) is not None:
        outcome = _take_shortcut(shortcut, start, steps_before)
        if outcome.status != HAND_OVER:
            return outcome
        start, steps_before = outcome.point, outcome.steps
    descents = [
        Descent(problem, task.problem(penalty, sampled=stage.sampled), stage, goal)
        for stage in stages
    ]
    if isinstance(start, Outcome):
        first, *later = descents[stages.index(start.ending[0].stage) :]
        outcome = first.go_on(first.resume(*start.ending), start.surprise)
    else:
        first, *later = descents
        outcome = first.run(first.init(start), steps_before)
    for descent in later:
        outcome = when(outcome.status == HAND_OVER, partial(_take_over, descent), outcome)
    return outcome


def _take_shortcut(shortcut: Shortcut, start: Outcome | Point | Array, steps: Array) -> Outcome:
    if isinstance(start, Outcome) and isinstance(start.ending, Position):
        return shortcut.go_on(shortcut.resume(start.ending), start.surprise)
    start = start.point if isinstance(start, Outcome) else start
    return shortcut.run(shortcut.begin(start.theta if isinstance(start, Point) else start), steps)


def _take_over(descent: Descent, outcome: Outcome) -> Outcome:
    return descent.run(descent.init(outcome.point), outcome.steps)
