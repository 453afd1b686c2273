"""The shortcut's steps, and its proof.

If no log-odds change by more than m, no row's curvature changes by more than the factor exp(m),
and so neither does the Hessian. A Hessian measured elsewhere therefore still bounds the decrement,
and a Newton step that moves little leaves a known small share of the error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from jaxlogreg.fitting.solver.curvature.dense import Dense
from jaxlogreg.fitting.solver.direction import Aim, nudged
from jaxlogreg.fitting.solver.flatness import hides_separation
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.kernels import block_scores
from jaxlogreg.fitting.solver.line_search import SUFFICIENT_DECREASE, value_noise
from jaxlogreg.fitting.solver.memory import Memory
from jaxlogreg.fitting.solver.outcome import HAND_OVER, Outcome
from jaxlogreg.fitting.solver.plan import Stage
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.fitting.solver.shortcut.aiming import Prepared, assemble, take_aim
from jaxlogreg.fitting.solver.shortcut.expansion import Expansion
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.passes.eager import whole_block

_MOST_STEPS, _MOST_TRIALS, _MOST_DRIFT = 30, 6, 50.0
_TAIL = 1e-9  # A step that gains less than this, per squared move, moves only rows in the tail.

_CHEAP = 1.5  # A Hessian that costs no more steps than this is measured at every point.
_STEPS_AFTER_MEASURING = 3.5  # About how many steps remain even with a new Hessian.
_OLD, _FRESH_DRIFT = 2.5, 0.1  # A path renews a Hessian that has served this many times its cost.
_ROUGH = 0.2  # While steps move the logits more than this in mean square, a sample's will do.
_SAMPLED_ROWS_PER_PARAMETER, _LARGEST_SAMPLE_SHARE = 40, 0.4
_PAIRS = 6

_STEEP = 0.2  # A step is stretched if it ends on this share of its first slope.
_STRETCH = 2.2  # The loss flattens, so go this much further than a parabola's minimum lies.
_LONGEST = 4.0
_FAR = 1e4  # After a longer move, adding it to the logits would have lost their digits.

_MARGIN = 10.0  # A Newton step that moves m leaves under m of the error; this is to spare.
_NEGLIGIBLE = 1e-6  # The share of the final decrement that may be due to damping.


class Hessian(NamedTuple):
    """The loss's blocks, the logits at which they are exact (None for a sample), and a model."""

    blocks: Array
    scores: Array | None
    model: Prepared


class Position(NamedTuple):
    """Where the shortcut stands. Its Hessian is ``age`` steps old; ``memory`` has the latest."""

    point: Point
    expansion: Expansion
    hessian: Hessian
    memory: Memory | None = None
    age: int = 0

    @property
    def drift(self) -> float:
        """The most that a log-odds has changed since the Hessian was exact."""
        then, now = self.hessian.scores, self.expansion.scores
        return math.inf if then is None else 0 if then is now else _reach(now - then)


@dataclass(frozen=True)
class Shortcut:
    """Minimise ``problem``, whose one block is ``rows`` and whose Hessian costs ``cost`` steps."""

    problem: Problem
    rows: Data
    goal: Goal
    cost: float

    @classmethod
    def of(cls, problem: Problem, stages: Sequence[Stage], goal: Goal) -> Self | None:
        """Return the shortcut past ``stages`` if it suits: one block, and a cheap Hessian."""
        is_cheap = stages[0].curvature is Dense and stages[-1].is_exact
        rows = whole_block(problem.rows) if is_cheap else None
        # A softmax's model for an L1 penalty is stiffer than its Hessian, which voids the proof.
        is_stiffened = problem.lasso is not None and problem.present.size > 1
        if rows is None or is_stiffened or not problem.present.all():
            return None
        return cls(problem, rows, goal, stages[-1].cost)

    def begin(self, theta: Array) -> Position:
        """Return the position at ``theta``."""
        expansion = Expansion.at(block_scores(self.rows, theta), self.rows)
        return self._measured(self._point(theta, expansion), expansion, is_rough=True)

    def resume(self, earlier: Position) -> Position:
        """Return the position at which a fit under another penalty ended."""
        point, expansion, (blocks, scores, _), _, age = earlier
        hessian = self._hessian(blocks, scores)
        return Position(self._point(point.theta, expansion), expansion, hessian, age=age)

    def go_on(self, position: Position, surprise: Array | None) -> Outcome:
        """Run the next fit of a path."""
        first = self._aim(position)
        aim = nudged(self.problem, position.point, first, surprise)
        return self.run(position, 0, aim).surprised(position.point, first)

    def run(self, position: Position, steps: Array, guess: Aim | None = None) -> Outcome:
        """Step until the fit has converged, has used its steps, or must be handed over.

        ``guess`` replaces the first aim.
        """
        goal, aim, before = self.goal, guess or self._aim(position), math.inf
        for _ in range(_MOST_STEPS):
            drift = position.drift
            if position.memory and self._is_stale(aim.decrement, before, drift, position.age):
                position = self._measured(position.point, position.expansion, is_rough=False)
                aim, drift = self._aim(position), 0
            change = self.rows.X.scores(aim.direction)
            move = _reach(change)
            if move <= goal.calm_move:
                left = self._decrement_after(position, aim, drift, move, is_guess=aim is guess)
                if left <= goal.final_decrement:
                    return self._conclude(position, aim, left, steps)
                is_stalled = drift == 0 and aim.decrement > before / 2
                if is_stalled or _damped(position, aim) > aim.decrement / 100:
                    break
            is_felt = aim.decrement > _TAIL * goal.least_weight * min(move, 1) ** 2
            if not is_felt or position.point.value < goal.separated_below:
                break
            if steps >= goal.max_steps:
                return _stopped(position, aim, steps, Status.MAX_STEPS)
            if (found := self._search(position, aim, change)) is None:
                break
            theta, expansion = found
            if move > _FAR:
                expansion = Expansion.at(block_scores(self.rows, theta), self.rows)
            position = self._advance(position, theta, expansion, aim.decrement)
            before, aim, steps = aim.decrement, self._aim(position), steps + 1
        return _stopped(position, aim, steps, HAND_OVER)

    def _point(self, theta: Array, expansion: Expansion) -> Point:
        penalty, shrinkage = self.problem.penalty(theta)
        gradient = self.rows.X.sums(expansion.slopes) + shrinkage
        return Point(theta, expansion.losses.sum() + penalty, gradient)

    def _hessian(self, blocks: Array, scores: Array | None) -> Hessian:
        return Hessian(blocks, scores, assemble(self.problem, blocks))

    def _measured(self, point: Point, expansion: Expansion, *, is_rough: bool) -> Position:
        share = _SAMPLED_ROWS_PER_PARAMETER * point.theta.size / len(self.rows.y)
        if is_rough and self.cost > _CHEAP and share <= _LARGEST_SAMPLE_SHARE:
            hessian = self._hessian(expansion.estimate_blocks(self.rows.X, share), None)
        else:
            hessian = self._hessian(expansion.blocks(self.rows.X), expansion.scores)
        return Position(point, expansion, hessian)

    def _is_stale(self, decrement: Array, before: Array, drift: float, age: int) -> bool:
        """Tell whether a new Hessian would, at the last step's pace, save more than it costs."""
        if drift > _MOST_DRIFT:
            return True
        # Both are in the logarithm of the decrement: its fall in one step, and the fall to come.
        pace = math.log(before / decrement) if 0 < decrement < before else 0
        left = np.log(max(decrement / self.goal.final_decrement, 1)) + drift
        is_old = age > _OLD * self.cost and drift > _FRESH_DRIFT
        return bool(pace * (1 if is_old else self.cost + _STEPS_AFTER_MEASURING) <= left)

    def _aim(self, position: Position) -> Aim:
        return take_aim(self.problem, position.point, position.hessian.model, position.memory)

    def _search(
        self, position: Position, aim: Aim, change: Array
    ) -> tuple[Array, Expansion] | None:
        """Cut the step until it descends, or stretch it once. No trial reads X."""
        point, length, best = position.point, 1.0, None
        ceiling = point.value + value_noise(point.value)
        for _ in range(_MOST_TRIALS):
            theta = point.theta + length * aim.direction
            trial = Expansion.at(position.expansion.scores + length * change, self.rows)
            penalty, shrinkage = self.problem.penalty(theta)
            value = trial.losses.sum() + penalty
            if value <= ceiling + SUFFICIENT_DECREASE * length * aim.slope:
                best, ceiling = (theta, trial), value
                if length != 1 or self.problem.lasso is not None:  # It would overshoot its zeros.
                    break
                slope = np.vdot(trial.slopes, change) + np.vdot(shrinkage, aim.direction)
                if not (steepness := slope / aim.slope) > _STEEP:
                    break
                length = min(1 + _STRETCH * steepness / max(1 - steepness, 0.1), _LONGEST)
            elif best is None:
                length /= 4
            else:
                break
        return best

    def _advance(
        self, position: Position, theta: Array, expansion: Expansion, decrement: Array
    ) -> Position:
        (old, _, hessian, memory, age), point = position, self._point(theta, expansion)
        if self.problem.report is not None:
            self.problem.report(point)
        if self.cost <= _CHEAP:
            return self._measured(point, expansion, is_rough=False)
        if hessian.scores is None:
            is_rough = decrement > _ROUGH * expansion.variances.sum()
            return self._measured(point, expansion, is_rough=is_rough)
        memory = memory or Memory.empty(_PAIRS, theta)
        memory = memory.remember(theta - old.theta, point.gradient - old.gradient)
        return Position(point, expansion, hessian, memory, age + 1)

    def _decrement_after(
        self, position: Position, aim: Aim, drift: float, move: float, *, is_guess: bool
    ) -> Array:
        """Bound the decrement at the end of the step. Damping could hide a direction from that."""
        if self.goal.is_rough or drift > _MOST_DRIFT:
            return aim.decrement if self.goal.is_rough else math.inf
        is_newton = drift == 0 and self.problem.lasso is None and not is_guess
        share_left = min(_MARGIN * move, 1) if is_newton else 1
        bound = aim.decrement * math.exp(drift + move) * share_left**2
        return max(bound, _damped(position, aim) / _NEGLIGIBLE)

    def _conclude(self, position: Position, aim: Aim, decrement: Array, steps: Array) -> Outcome:
        point, model = position.point, position.hessian.model
        if self.goal.unpenalised and hides_separation(self.problem, point.theta, model):
            return _stopped(position, aim, steps, HAND_OVER)
        point = point._replace(value=point.value + aim.slope / 2)
        return Outcome(point, aim.direction, decrement, steps, np.int32(Status.CONVERGED), position)


def _damped(position: Position, aim: Aim) -> Array:
    """Return the part of the decrement that is due to damping."""
    return np.vdot(position.hessian.model.damping * aim.direction, aim.direction)


def _stopped(position: Position, aim: Aim, steps: Array, status: int) -> Outcome:
    point = position.point
    return Outcome(point, 0 * point.theta, aim.decrement, steps, np.int32(status), None)


def _reach(change: Array) -> float:
    """Bound the change of any log-odds, which for a softmax is a difference of two logits."""
    return float(abs(change).max() * change.ndim)
