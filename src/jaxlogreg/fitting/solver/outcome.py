"""How a stage of the solver ends."""

from typing import Any, NamedTuple

from jaxlogreg.fitting.solver.direction import Aim
from jaxlogreg.fitting.solver.problem import Point
from jaxlogreg.model.arrays import Array

RUNNING = -1
HAND_OVER = -2  # The stage has given up, and the next should go on from its point.


class Outcome(NamedTuple):
    """Where a stage ended. ``last_step`` is one more that is safe to take untried, or zeros.

    On the host, a path goes on from ``ending``: the shortcut's position, or a descent and its
    state. ``surprise`` is how far the end lay from where the first step aimed, over its decrement.
    """

    point: Point
    last_step: Array
    decrement: Array
    steps: Array
    status: Array
    ending: Any
    surprise: Array = None

    def surprised(self, start: Point, first: Aim) -> "Outcome":
        """Record the surprise of a fit from ``start``."""
        missed = self.point.theta + self.last_step - start.theta - first.direction
        return self._replace(surprise=missed / first.decrement)
