"""Watch a descent, and decide when it is done or needs better curvature.

Two measures are combined, and neither depends on the units of the columns. The *decrement*,
``gradient @ inverse Hessian @ gradient``, is twice the gap to the optimum, and its square root
bounds the error of every probability. But it is also tiny while a row far out in the tail holds
the fit back, or the data are separated. There the *move* of each step stays large.
"""

from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.control import scalars
from jaxlogreg.fitting.solver.curvature.dense import Dense
from jaxlogreg.fitting.solver.curvature.wide import Diagonal
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.line_search import value_noise
from jaxlogreg.fitting.solver.outcome import HAND_OVER, RUNNING
from jaxlogreg.fitting.solver.plan import Stage
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array, namespace

_FRESH_DRIFT = 0.05  # Below this, measuring the curvature again would change little.
_TRUSTED_DRIFT = 1.0  # Above this, the curvature is too old to vouch for convergence.
_TAIL = 1e-4  # A row with less curvature than this, per squared move, is in the tail.
NEAR_FACTOR = 30  # How far short of the bound the measured moves may end a fit.
_BEST_UNTRIED_RATIO = 0.1
_PATIENCE = 100  # Trials without improvement before giving up.


class Step(NamedTuple):
    """What one accepted step did.

    Attributes:
        move: The largest change of a logit, relative to 1 + its size.
        length: The share of the direction that was taken.
        gain: The fall of the objective.
        value: The objective afterwards.
        decrement_before: The decrement before it.
        decrement: The decrement after it.
        damped: The part of ``decrement_before`` that was due to the curvature's damping.
    """

    move: Array
    length: Array
    gain: Array
    value: Array
    decrement_before: Array
    decrement: Array
    damped: Array


class Progress(NamedTuple):
    """What the recent steps have shown.

    Attributes:
        drift: The total move since the curvature was measured.
        age: Steps since then.
        pace: A running mean of the fall in log decrement per step.
        reach: The last move, or an earlier one as that pace would have shrunk it by now.
        best: The least decrement so far.
        idle: Trials since the decrement or the objective last improved.
        calm: Steps in a row whose move was small.
        still: Steps in a row whose move was well within the tolerance.
        adrift: Recent steps that moved although rounding left them nothing to gain.
    """

    drift: Array
    age: Array
    pace: Array
    reach: Array
    best: Array
    idle: Array
    calm: Array
    still: Array
    adrift: Array

    @classmethod
    def start(cls, value: Array, drift: Array) -> "Progress":
        """Return the record of no steps, in the type of ``value``."""
        zero = namespace(value).zeros_like(value)[()]
        return cls(zero + drift, zero, zero, zero, zero + np.inf, zero, zero, zero, zero)

    def after_step(self, goal: Goal, step: Step) -> "Progress":
        """Record an accepted step."""
        xp = scalars(step.move)
        fall = xp.nan_to_num(xp.clip(xp.log(step.decrement_before / step.decrement), -3, 30))
        full_move = step.move / step.length  # A shortened step proves nothing by being small.
        is_calm = full_move <= goal.calm_move
        improved = (step.decrement < self.best) | (step.gain > value_noise(step.value))
        # Only rows far out in the tail can move this much for so little; their curvature is
        # exponential in the logit, so it goes stale quickly.
        tail_gain = _TAIL * goal.least_weight
        in_tail = ~is_calm & (step.decrement_before <= tail_gain * full_move**2)
        no_gain = step.decrement_before <= _resolution(step.value + goal.least_weight)
        no_curvature = step.damped >= step.decrement_before / 1000
        spent = in_tail & ((no_gain & goal.unpenalised) | no_curvature)
        recovered = (self.calm >= 2) | (step.gain > value_noise(step.value) + tail_gain)
        pace = self.pace + (fall - self.pace) / xp.minimum(self.age + 1, 3)
        return Progress(
            drift=self.drift + xp.where(in_tail, 2 * _TRUSTED_DRIFT, step.move),
            age=self.age + 1,
            pace=pace,
            reach=xp.maximum(full_move, self.reach * _contraction(pace)),
            best=xp.minimum(self.best, step.decrement),
            idle=(self.idle + 1) * ~improved,
            calm=(self.calm + 1) * is_calm,
            still=(self.still + 1) * (full_move <= goal.tol / 10),
            adrift=(self.adrift + spent) * ~recovered,
        )

    def after_rejection(self) -> "Progress":
        """Record a trial that was rejected."""
        return self._replace(idle=self.idle + 1)

    def after_measuring(self) -> "Progress":
        """Record that the curvature is new."""
        return self._replace(drift=0 * self.age, age=0 * self.age)

    def _outlasts(self, n_steps: float, goal: Goal, stage: Stage, decrement: Array) -> Array:
        """Tell whether, at this pace, the goal is more than ``n_steps`` away."""
        remaining = scalars(decrement).log(decrement / goal.decrement(stage))
        return (self.pace * n_steps < remaining) | ((remaining <= 0) & (self.calm == 0))

    def wants_curvature(self, goal: Goal, stage: Stage, decrement: Array) -> Array:
        """Tell whether to measure the curvature again: to save passes, or to trust the end."""
        pays = (
            (self.drift > _FRESH_DRIFT)
            & (self.age >= max(stage.cost / 3, stage.least_age))
            & self._outlasts(stage.cost + stage.steps_needed, goal, stage, decrement)
        )
        nearly_done = (decrement <= goal.decrement(stage) * NEAR_FACTOR**2) | (self.still > 0)
        # The end is trusted only with fresh curvature, so get that while it can still save steps.
        settling = (self.reach < _TRUSTED_DRIFT / 3) & (self.age >= min(stage.cost / 3, 3))
        return pays | ((nearly_done | settling) & (self.drift > _TRUSTED_DRIFT))

    def verdict(
        self, goal: Goal, stage: Stage, value: Array, decrement: Array, steps: Array
    ) -> Array:
        """Return `RUNNING`, `HAND_OVER` or a `Status`, after ``steps`` trials in this stage."""
        xp = scalars(value)
        # The rougher the curvature, the longer separation can hide from it.
        evidence = 1 if stage.is_exact else 3 if stage.curvature is Dense else 10
        calm = self.calm >= xp.where(goal.unpenalised, evidence, 1)
        # Rounding or tiny weights can put the goal out of reach when nothing moves any more.
        settled = (self.still >= (4 if stage.is_exact else 50)) & (decrement <= _resolution(value))
        # The decrement bounds the worst row imaginable. Near the goal, the moves of the real rows,
        # summed over all the steps to come, may show that they are there already.
        ratio = _contraction(self.pace)
        left = self.reach * ratio
        if stage.is_exact:  # The step that is added untried gains about as much as the last few.
            left *= xp.maximum(ratio, _BEST_UNTRIED_RATIO)
        arrived = (left <= (1 - ratio) * goal.tol / 2) & (ratio < 1)
        near = decrement <= goal.decrement(stage) * xp.where(arrived, NEAR_FACTOR**2, 1)
        converged = (calm & near) | settled
        stuck = (self.idle >= _PATIENCE) | ~xp.isfinite(decrement)
        outcomes: list[tuple[Array, int]] = [
            (value < goal.separated_below, Status.SEPARATED),
            (converged & (self.drift <= _TRUSTED_DRIFT), Status.CONVERGED),
        ]
        if stage.is_last:
            # A penalty too weak to be felt still makes an optimum, with these probabilities.
            adrift = self.adrift >= 3
            outcomes.append((adrift & goal.unpenalised, Status.SEPARATED))
            outcomes.append((adrift & (decrement <= goal.decrement(stage)), Status.CONVERGED))
            outcomes.append((stuck, Status.STALLED))
        else:
            slow = (steps >= max(3, stage.next_cost / 6, stage.cost + 1)) & self._outlasts(
                stage.next_cost, goal, stage, decrement
            )
            # The objective cannot fall below 0: this curvature has missed some direction.
            # A diagonal overstates the decrement as much when it is merely stale.
            blind = (decrement > 100 * value) & (stage.curvature is not Diagonal)
            outcomes.append((stuck | slow | blind, HAND_OVER))
        verdict = np.int32(RUNNING)
        for condition, outcome in reversed(outcomes):
            verdict = xp.where(condition, np.int32(outcome), verdict)
        return verdict


def _contraction(pace: Array) -> Array:
    """Return the factor by which each step shrinks the error."""
    xp = scalars(pace)
    return xp.exp(-xp.maximum(pace, 0) / 2)


def _resolution(value: Array) -> Array:
    return float(np.finfo(value.dtype).eps) * value
