"""What a descent is trying to reach."""

from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.control import scalars
from jaxlogreg.fitting.solver.curvature.wide import Diagonal, LowRank
from jaxlogreg.fitting.solver.plan import Stage
from jaxlogreg.model.arrays import Array, namespace
from jaxlogreg.passes.census import Census

# In the tail a step adds about 1 to a logit: a larger move than these, until exp underflows.
_CALM_MOVES = (5e-4, 1e-2)


class Goal(NamedTuple):
    """When to stop.

    Attributes:
        tol: The error allowed in a probability.
        final_decrement: The decrement that guarantees it.
        calm_move: The largest move that a step may make near the end.
        least_weight: The smallest positive weight.
        unpenalised: Whether the optimum may fail to exist.
        separated_below: An objective so low that every row must be on its own side; or 0.
        max_steps: The most trials, over all stages.
    """

    tol: Array
    final_decrement: Array
    calm_move: Array
    least_weight: Array
    unpenalised: Array
    separated_below: Array
    max_steps: Array

    def decrement(self, stage: Stage) -> Array:
        """Return the decrement to reach. A diagonal can understate it badly."""
        return self.final_decrement * (1e-4 if stage.curvature in (Diagonal, LowRank) else 1)

    @property
    def is_rough(self) -> Array:
        """Whether the goal is one of `rough`, which needs no proof."""
        return self.calm_move >= 1

    def rough(self, decrement: Array, max_steps: Array) -> "Goal":
        """Return a goal for a fit that only prepares another."""
        zero = 0 * decrement
        steps = namespace(decrement).asarray(max_steps, np.int32)
        return Goal(zero, decrement, zero + 1, self.least_weight, zero > 0, zero, steps)


def choose_goal(census: Census, alpha: Array, tol: Array, max_steps: Array) -> Goal:
    """Return the goal of a fit to the rows of this census."""
    xp, least_weight = namespace(census.totals), census.least_weight
    unpenalised = xp.equal(alpha, 0)
    has_sides = unpenalised & census.has_sides  # A row on the wrong side costs at least log 2.
    return Goal(
        tol=tol,
        final_decrement=tol**2 * least_weight,
        calm_move=scalars(tol).clip(tol, *_CALM_MOVES),
        least_weight=least_weight,
        unpenalised=unpenalised,
        separated_below=has_sides * least_weight * 0.01,
        max_steps=max_steps,
    )
