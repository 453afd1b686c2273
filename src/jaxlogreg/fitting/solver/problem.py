"""The objective as the solver sees it: a function of ``theta`` that costs one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver import kernels
from jaxlogreg.fitting.solver.frame import like
from jaxlogreg.model.arrays import Array, PyTree, namespace
from jaxlogreg.passes.framed import FramedRows
from jaxlogreg.passes.rows import BlockSize, Kernel

_CELLS_IN_CACHE = 32_768


class Point(NamedTuple):
    """Parameters, with the objective there, and the gradient of all but its L1 part."""

    theta: Array
    value: Array
    gradient: Array


@dataclass(frozen=True)
class Problem:
    """Everything that stays fixed during a descent.

    Attributes:
        rows: The data, in the solver's coordinates.
        ridge: Shape ``(1 + features,)``: the penalty's curvature in those coordinates.
        lasso: The same shape: its slope; or None if the penalty cannot have an L1 part.
        present: Shaped like one row's logits: whether the class takes part in the fit.
        total_weight: The sum of the weights.
        report: Told each better point.
    """

    rows: FramedRows
    ridge: Array
    lasso: Array | None
    present: Array
    total_weight: Array
    report: Callable[[Point], None] | None = None

    def evaluate(self, origin: Array, step: Array | None = None) -> tuple[Point, Array]:
        """Make one pass at ``origin + step``. Also return the move of ``step``."""
        theta = origin if step is None else origin + step
        step = namespace(theta).zeros_like(theta) if step is None else step
        (value, gradient), move = self.rows.tally(*self._pass(origin, step, theta))
        penalty, shrinkage = self.penalty(theta)
        return Point(theta, value + penalty, gradient + shrinkage), move

    def penalty(self, theta: Array) -> tuple[Array, Array]:
        """Return the penalty, and the gradient of its L2 part."""
        shrinkage = like(theta, self.ridge) * theta
        value = namespace(theta).vdot(shrinkage, theta) / 2
        if self.lasso is not None:
            value += (like(theta, self.lasso) * abs(theta)).sum()
        return value, shrinkage

    def slope(self, theta: Array, direction: Array, gradient: Array) -> Array:
        """Return the objective's slope on the way from ``theta``, at a point with this gradient.

        The L1 part counts as its chord, a straight line that is exact at both ends of the way.
        """
        if self.lasso is None:
            return namespace(theta).vdot(gradient, direction)
        xp, end = namespace(theta), theta + direction
        # Where no sign changes, the difference of absolute values would round the step away.
        rise = xp.where(theta * end > 0, xp.sign(theta) * direction, abs(end) - abs(theta))
        return (gradient * direction + like(theta, self.lasso) * rise).sum()

    def anticipate(self, theta: Array) -> None:
        """Hint that `evaluate` will be called."""
        self.rows.anticipate(*self._pass(theta, theta, theta))

    def _pass(self, origin: Array, step: Array, theta: Array) -> tuple[Kernel, PyTree, BlockSize]:
        block_rows = min(512, max(8, _CELLS_IN_CACHE // theta.shape[-1] // 8 * 8))
        if theta.ndim == 2:  # A matrix product needs enough rows to pay for reading theta.
            block_rows = min(max(block_rows, 64), 128)
        return (
            kernels.loss_and_gradient,
            (origin, step, theta),
            BlockSize(block_rows, theta.shape[-1] + 4 * self.present.size, self.present.size),
        )

    def point_at(self, theta: Array) -> Point:
        """Make one pass at ``theta``."""
        return self.evaluate(theta)[0]

    @property
    def is_smooth(self) -> Array:
        """Shape ``(1 + features,)``: whether a column is free of the L1 penalty."""
        return np.ones(len(self.ridge), bool) if self.lasso is None else self.lasso == 0

    def project(self, change: Array) -> Array:
        """Apply `project` to the columns that are free of the L1 penalty."""
        return project(change, self.present, None if self.lasso is None else self.is_smooth)


def project(change: Array, present: Array, columns: Array | None = None) -> Array:
    """Keep a change out of absent classes, and its sum over the others at 0 in ``columns`` or all.

    A softmax ignores that sum, and an L2 penalty is least where it is 0.
    """
    if change.ndim == 1:
        return change
    change = namespace(change).where(present[:, None], change, 0)
    mean = change.sum(axis=0, keepdims=True) / present.sum(dtype=change.dtype)
    return change - present[:, None] * (mean if columns is None else mean * columns[None])
