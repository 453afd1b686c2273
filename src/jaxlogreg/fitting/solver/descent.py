"""One stage of the solver, as a pure state with `init` and `step`.

Each step makes one pass: it tries a point, and then either moves there or shortens the step.
The direction is that of L-BFGS, with the stage's curvature as the initial Hessian.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.control import branch, namespace, repeat, when
from jaxlogreg.fitting.solver.curvature.base import Curvature
from jaxlogreg.fitting.solver.curvature.dense import Dense
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.line_search import Search
from jaxlogreg.fitting.solver.memory import Memory
from jaxlogreg.fitting.solver.plan import Stage
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.fitting.solver.progress import HAND_OVER, RUNNING, Progress, Step
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array


class Outcome(NamedTuple):
    """Where a stage ended. ``last_step`` is one more that is safe to take untried, or zeros."""

    point: Point
    last_step: Array
    decrement: Array
    steps: Array
    status: Array


class State(NamedTuple):
    """Everything that changes during a stage. The next trial is along ``direction``."""

    point: Point
    curvature: Curvature
    memory: Memory
    progress: Progress
    direction: Array
    decrement: Array
    search: Search
    steps: Array
    status: Array


@dataclass(frozen=True)
class Descent:
    """Minimise ``problem``, with curvature measured on ``source``: itself or a sample of it."""

    problem: Problem
    source: Problem
    stage: Stage
    goal: Goal

    def run(self, state: State, steps_before: Array = 0) -> Outcome:
        """Step from ``state`` until the stage ends."""
        xp = namespace(state.decrement)
        budget = self.goal.max_steps - steps_before
        state = repeat(
            lambda state: (state.status == RUNNING) & (state.steps < budget), self.step, state
        )
        status = xp.where(state.status == RUNNING, np.int32(Status.MAX_STEPS), state.status)
        status = when(
            (status == Status.CONVERGED) & self.goal.unpenalised,
            lambda status: self._rule_out_separation(state, status),
            status,
        )
        # After a calm step the next is smaller still, and gains digits for free.
        is_safe = (status == Status.CONVERGED) & (state.progress.calm > 0)
        last_step = xp.where(is_safe, state.direction, 0)
        return Outcome(state.point, last_step, state.decrement, steps_before + state.steps, status)

    def init(self, start: Point | Array) -> State:
        """Return the state at a point, or at ``theta``, aimed at its first trial."""
        if isinstance(start, Point):
            curvature, point = self.stage.curvature.measure(self.source, start.theta), start
        else:  # In this order a first call compiles its two passes side by side.
            self.problem.anticipate(start)
            curvature = self.stage.curvature.measure(self.source, start)
            point = self.problem.point_at(start)
        xp = namespace(point.value)
        state = State(
            point,
            curvature,
            self._empty_memory(point.theta),
            Progress.start(point.value),
            direction=point.gradient,
            decrement=point.value,
            search=Search.begin(point.value, point.value),
            steps=xp.asarray(0, np.int32),
            status=xp.asarray(RUNNING, np.int32),
        )
        state = self._judge(self._aim(state))
        is_finite = xp.isfinite(point.value + point.gradient.sum())
        return state._replace(
            status=xp.where(is_finite, state.status, np.int32(Status.INVALID_INPUT))
        )

    def step(self, state: State) -> State:
        """Make one trial."""
        xp, search = namespace(state.direction), state.search
        step = search.length * state.direction
        trial, move = self.problem.evaluate(state.point.theta + step, step)
        slope = xp.sum(trial.gradient * state.direction)
        # A whole step that moves nothing is harmless, and its slopes are mostly rounding.
        negligible = self.goal.tol * (1 if self.stage.is_exact else 0.01)
        harmless = (move <= negligible) & xp.isfinite(trial.value) & ~search.is_bracketed
        accepted = harmless | search.accepts(trial.value, slope)

        def try_again() -> State:
            progress = state.progress.after_rejection()
            return state._replace(search=search.narrow(trial.value, slope), progress=progress)

        state = branch(accepted, lambda: self._advance(state, trial, step, move), try_again)
        stale = state.progress.wants_curvature(self.goal, self.stage, state.decrement)
        state = self._judge(state._replace(steps=state.steps + 1))
        return when(accepted & stale & (state.status == RUNNING), self._measure_again, state)

    def _advance(self, state: State, trial: Point, step: Array, move: Array) -> State:
        memory = state.memory.remember(step, trial.gradient - state.point.gradient)
        aimed = self._aim(state._replace(point=trial, memory=memory))
        record = Step(
            move=move,
            length=state.search.length,
            gain=state.point.value - trial.value,
            value=trial.value,
            decrement_before=state.decrement,
            decrement=aimed.decrement,
            damped=(state.curvature.damping * state.direction * state.direction).sum(),
        )
        return aimed._replace(progress=state.progress.after_step(self.goal, record))

    def _measure_again(self, state: State) -> State:
        theta = state.point.theta
        # A whole Hessian knows more than old pairs do; a rough one needs all that they have learnt.
        memory = self._empty_memory(theta) if self.stage.curvature is Dense else state.memory
        return self._aim(
            state._replace(
                curvature=self.stage.curvature.measure(self.source, theta),
                memory=memory,
                progress=state.progress.after_measuring(),
            )
        )

    def _empty_memory(self, theta: Array) -> Memory:
        # A cheap Hessian is renewed every few steps, so pairs have no time to gather.
        return Memory.empty(6 if self.stage.is_exact and self.stage.cost < 4 else 20, theta)

    def _solve(self, curvature: Curvature, vector: Array) -> Array:
        return self.problem.project(curvature.solve(vector))

    def _aim(self, state: State) -> State:
        """Choose the direction, and estimate the decrement."""
        xp = namespace(state.direction)
        gradient = state.point.gradient
        scale = 1.0
        if self.stage.curvature is not Dense:
            # A rough curvature is off by a factor, which the newest pair estimates.
            change = state.memory.changes[-1].reshape(gradient.shape)
            excess = xp.sum(change * self._solve(state.curvature, change))
            scale = 1 / xp.where(excess > 0, excess, 1)
        direction = -state.memory.solve(
            gradient, lambda vector: scale * self._solve(state.curvature, vector)
        )
        plain = -self._solve(state.curvature, gradient)
        direction = xp.where(xp.sum(gradient * direction) < 0, direction, plain)
        slope = xp.sum(gradient * direction)
        # The pairs can err either way, so believe them only when they say that more is left.
        decrement = xp.maximum(-slope, xp.abs(xp.sum(gradient * plain)))
        search = Search.begin(state.point.value, slope)
        return state._replace(direction=direction, decrement=decrement, search=search)

    def _judge(self, state: State) -> State:
        status = state.progress.verdict(
            self.goal, self.stage, state.point.value, state.decrement, state.steps
        )
        return state._replace(status=status)

    def _rule_out_separation(self, state: State, status: Array) -> Array:
        """Check that no direction without curvature moves any logit.

        Dependent columns give such directions, harmlessly. So do rows that have run so far out
        that their gradient and curvature have rounded to nothing, and then there is no optimum.
        """
        theta, damping = state.point.theta, state.curvature.damping
        xp, eps = namespace(theta), float(np.finfo(theta.dtype).eps)
        noise = xp.asarray(_fixed_noise(theta.shape), theta.dtype)
        flat = noise * xp.sqrt(eps * self.problem.total_weight) / xp.sqrt(damping)
        for _ in range(2):  # Each round keeps what only the damping resists, and shrinks the rest.
            flat = self._solve(state.curvature, damping * flat)
        failure = np.int32(Status.SEPARATED if self.stage.is_last else HAND_OVER)

        def probe(status: Array) -> Array:
            _, move = self.problem.evaluate(theta + flat, flat)
            return xp.where(move <= eps**0.25, status, failure)

        return when(~(xp.max(xp.abs(flat)) <= eps**0.5), probe, status)


@lru_cache(maxsize=16)
def _fixed_noise(shape: tuple[int, ...]) -> Array:
    return np.random.default_rng(0).standard_normal(shape) * 4
