"""One stage of the solver, as a pure state with `init` and `step`.

Each step makes one pass: it tries a point, and then either moves there or shortens the step.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.control import branch, repeat, scalars, when
from jaxlogreg.fitting.solver.curvature.base import Curvature
from jaxlogreg.fitting.solver.curvature.dense import Dense
from jaxlogreg.fitting.solver.direction import Aim, nudged, quasi_newton_direction
from jaxlogreg.fitting.solver.flatness import hides_separation
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.lasso.direction import proximal_direction
from jaxlogreg.fitting.solver.lasso.models import DenseModel
from jaxlogreg.fitting.solver.line_search import Search
from jaxlogreg.fitting.solver.memory import Memory
from jaxlogreg.fitting.solver.outcome import HAND_OVER, RUNNING, Outcome
from jaxlogreg.fitting.solver.plan import Stage
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.fitting.solver.progress import NEAR_FACTOR, Progress, Step
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array, namespace

_MEMORY_CELLS = 1 << 23
_ROUNDING = 2e-14  # A decrement that only a tolerance far below the default asks to go under.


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
        xp = scalars(state.decrement)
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
        last_step = xp.where(is_safe, state.direction, 0 * state.point.theta)
        ending = (self, state) if isinstance(state.direction, np.ndarray) else None
        steps = steps_before + state.steps
        return Outcome(state.point, last_step, state.decrement, steps, status, ending)

    def init(self, start: Point | Array) -> State:
        """Return the state at a point, or at ``theta``, aimed at its first trial."""
        if isinstance(start, Point):
            return self._begin(start, self._measure(start.theta))
        # In this order a first call compiles its two passes side by side.
        self.problem.anticipate(start)
        curvature = self._measure(start)
        return self._begin(self.problem.point_at(start), curvature)

    def resume(self, earlier: "Descent", state: State) -> State:
        """Return the state at which a descent under another penalty ended. It needs no pass."""
        theta, value, gradient = state.point
        old, new = earlier.problem.penalty(theta), self.problem.penalty(theta)
        point = Point(theta, value - old[0] + new[0], gradient - old[1] + new[1])
        if not isinstance(state.curvature, Dense | DenseModel):
            return self.init(point)
        curvature = state.curvature.assemble(self.problem, state.curvature.blocks)
        return self._begin(point, curvature, state.progress.drift)

    def go_on(self, state: State, surprise: Array | None) -> Outcome:
        """Run the next fit of a path."""
        first = Aim(state.direction, state.search.start[2], state.decrement)
        direction, slope, _ = nudged(self.problem, state.point, first, surprise)
        aimed = state._replace(direction=direction, search=Search.begin(state.point.value, slope))
        return self.run(aimed).surprised(state.point, first)

    def _measure(self, theta: Array) -> Curvature:
        if self.stage.curvature is Dense and self.problem.lasso is not None:
            return DenseModel.measure(self.source, theta)
        return self.stage.curvature.measure(self.source, theta)

    def _begin(self, point: Point, curvature: Curvature, drift: Array = 0) -> State:
        xp = namespace(point.value)
        state = State(
            point,
            curvature,
            self._empty_memory(point.theta),
            Progress.start(point.value, drift),
            direction=point.gradient,
            decrement=point.value,
            search=Search.begin(point.value, point.value),
            steps=xp.asarray(0, np.int32)[()],
            status=xp.asarray(RUNNING, np.int32)[()],
        )
        state = self._judge(self._aim(state))
        is_finite = xp.isfinite(point.value + point.gradient.sum())
        return state._replace(
            status=scalars(is_finite).where(is_finite, state.status, np.int32(Status.INVALID_INPUT))
        )

    def step(self, state: State) -> State:
        """Make one trial."""
        xp, search = namespace(state.direction), state.search
        step = search.length * state.direction
        trial, move = self.problem.evaluate(state.point.theta, step)
        slope = self.problem.slope(state.point.theta, state.direction, trial.gradient)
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
        if self.problem.report is not None:
            self.problem.report(trial)
        damped = (state.curvature.damping * state.direction * state.direction).sum()
        # Along dependent columns such a step follows only rounding, which pairs would amplify.
        is_rounding = (state.decrement <= _ROUNDING * self.goal.least_weight) & (
            damped > state.decrement / 2
        )
        memory = state.memory.remember(step, trial.gradient - state.point.gradient)
        memory = when(is_rounding, lambda _: self._empty_memory(step), memory)
        aimed = self._aim(state._replace(point=trial, memory=memory))
        record = Step(
            move=move,
            length=state.search.length,
            gain=state.point.value - trial.value,
            value=trial.value,
            decrement_before=state.decrement,
            decrement=aimed.decrement,
            damped=damped,
        )
        return aimed._replace(progress=state.progress.after_step(self.goal, record))

    def _measure_again(self, state: State) -> State:
        theta = state.point.theta
        # A whole Hessian knows more than old pairs do; a rough one needs all that they have learnt.
        memory = self._empty_memory(theta) if self.stage.curvature is Dense else state.memory
        return self._aim(
            state._replace(
                curvature=self._measure(theta),
                memory=memory,
                progress=state.progress.after_measuring(),
            )
        )

    def _empty_memory(self, theta: Array) -> Memory:
        # A cheap Hessian is renewed every few steps, so pairs have no time to gather.
        if self.stage.is_exact and self.stage.cost < 4:
            return Memory.empty(6, theta)
        most = 20 if self.problem.lasso is None else 10
        return Memory.empty(min(max(_MEMORY_CELLS // theta.size, 6), most), theta)

    def _aim(self, state: State) -> State:
        choose = quasi_newton_direction if self.problem.lasso is None else proximal_direction
        direction, slope, decrement = choose(
            self.problem, state.point, state.curvature, state.memory
        )
        if isinstance(model := state.curvature, DenseModel):
            # Pairs that are mostly rounding can hide what is left, so check before it counts.
            decrement = when(
                decrement <= self.goal.decrement(self.stage) * NEAR_FACTOR**2,
                lambda known: scalars(known).maximum(
                    known, model.face_decrement(self.problem, state.point)
                ),
                decrement,
            )
        search = Search.begin(state.point.value, slope)
        return state._replace(direction=direction, decrement=decrement, search=search)

    def _judge(self, state: State) -> State:
        status = state.progress.verdict(
            self.goal, self.stage, state.point.value, state.decrement, state.steps
        )
        return state._replace(status=status)

    def _rule_out_separation(self, state: State, status: Array) -> Array:
        hidden = hides_separation(self.problem, state.point.theta, state.curvature)
        failure = np.int32(Status.SEPARATED if self.stage.is_last else HAND_OVER)
        return scalars(state.decrement).where(hidden, failure, status)
