"""The objective as the solver sees it: a function of ``theta`` that costs one pass."""

from dataclasses import dataclass
from typing import NamedTuple

from jaxlogreg.fitting.solver import kernels
from jaxlogreg.fitting.solver.control import namespace
from jaxlogreg.fitting.solver.frame import Frame, pack
from jaxlogreg.model.arrays import Array, PyTree
from jaxlogreg.passes.rows import Kernel, Rows

_CELLS_IN_CACHE = 32_768


class Point(NamedTuple):
    """Parameters, with the objective and its gradient there."""

    theta: Array
    value: Array
    gradient: Array


@dataclass(frozen=True)
class Problem:
    """Everything that stays fixed during a descent.

    Attributes:
        rows: The data.
        frame: The coordinates.
        ridge: Shape ``(1 + features,)``: the penalty's curvature in these coordinates.
        present: Shaped like one row's logits: whether the class takes part in the fit.
        total_weight: The sum of the weights.
    """

    rows: Rows
    frame: Frame
    ridge: Array
    present: Array
    total_weight: Array

    def evaluate(self, theta: Array, step: Array) -> tuple[Point, Array]:
        """Make one pass at ``theta``. Also return the move of ``step``, which led there."""
        xp = namespace(theta)
        (value, gradient), move = self.rows.tally(*self._pass(theta, step))
        shrinkage = xp.broadcast_to(self.ridge, theta.shape) * theta
        gradient = pack(gradient._replace(intercept=gradient.intercept * self.frame.constant))
        return Point(theta, value + xp.sum(shrinkage * theta) / 2, gradient + shrinkage), move

    def anticipate(self, theta: Array) -> None:
        """Hint that `evaluate` will be called."""
        self.rows.anticipate(*self._pass(theta, theta))

    def _pass(self, theta: Array, step: Array) -> tuple[Kernel, PyTree, int]:
        block_rows = min(512, max(8, _CELLS_IN_CACHE // theta.shape[-1] // 8 * 8))
        if theta.ndim == 2:  # A matrix product needs enough rows to pay for reading theta.
            block_rows = min(max(block_rows, 64), 128)
        return kernels.loss_and_gradient, (self.frame, theta, step), block_rows

    def point_at(self, theta: Array) -> Point:
        """Make one pass at ``theta``."""
        return self.evaluate(theta, namespace(theta).zeros_like(theta))[0]

    def project(self, change: Array) -> Array:
        """Keep a change out of absent classes, and its sum over the others at 0.

        A softmax ignores that sum, and the penalty is least where it is 0.
        """
        if change.ndim == 1:
            return change
        present = self.present[:, None]
        change = namespace(change).where(present, change, 0)
        return change - present * change.sum(axis=0, keepdims=True) / present.sum(
            dtype=change.dtype
        )
