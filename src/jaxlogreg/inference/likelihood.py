"""The loss as a function of ``theta``, on the solver's passes, and its derivatives in each row."""

from collections.abc import Iterator
from dataclasses import dataclass

import jax
import numpy as np

from jaxlogreg.fitting.baseline import against_first, baseline_loss
from jaxlogreg.fitting.solver.curvature.dense import hessian_blocks, join_pairs
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.inference.basis import Basis
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import class_shape
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.sources import HostSource


@dataclass(frozen=True)
class Likelihood:
    """An `Objective`: the loss, with the first class's parameters held at 0."""

    problem: Problem
    columns: Array

    @classmethod
    def of(cls, data: Data, n_classes: int, basis: Basis) -> "Likelihood":
        """Read X where it is, unless the basis is rotated."""
        frame, columns, rotated = basis.frame, basis.estimable, basis.rotation is not None
        if rotated:
            data = data._replace(X=basis.design(data.X))
            frame = Frame(np.zeros(basis.width), np.ones(basis.width), np.float64(0))
            columns = np.arange(1 + basis.width) > 0
        rows = HostSource(data, is_copy=rotated).in_frame(frame)
        present = np.ones(class_shape(n_classes), bool)
        return cls(Problem(rows, np.zeros(len(columns)), None, present, data.weight.sum()), columns)

    def _widen(self, theta: Array) -> Array:
        whole = np.zeros((*self.problem.present.shape, len(self.columns)))
        later = whole[None] if whole.ndim == 1 else whole[1:]
        later[:, self.columns] = theta.reshape(len(later), -1)
        return whole

    def point_at(self, theta: Array) -> Point:
        """See `Objective`."""
        _, value, gradient = self.problem.point_at(self._widen(theta))
        later = gradient if gradient.ndim == 1 else gradient[1:]
        return Point(theta, np.float64(value), later[..., self.columns].ravel())

    def curvatures(self, theta: Array) -> Iterator[Array]:
        """See `Objective`."""
        yield self.information(theta)

    def information(self, theta: Array) -> Array:
        """Return the Hessian."""
        blocks = hessian_blocks(self.problem, self._widen(theta))
        blocks = blocks[:, self.columns][:, :, self.columns]
        if len(blocks) == 1:
            return blocks[0]
        later = slice(blocks.shape[1], None)
        return join_pairs(blocks, self.problem.present.size)[later, later]


def scores_of(design: Array, theta: Array, offset: Array | None, rows: slice) -> Array:
    """Return the log-odds against the first class of ``design``, which is some ``rows``."""
    scores = design @ theta.reshape(-1, design.shape[1]).T
    return scores if offset is None else scores + against_first(offset[rows], scores.shape[1] + 1)


def slopes_and_curvatures(scores: Array, y: Array) -> tuple[Array, Array]:
    """Return the gradient of each row's loss in its scores, and the trace of the Hessian."""
    hessians = jax.vmap(jax.hessian(baseline_loss))(scores, y)
    return jax.vmap(jax.grad(baseline_loss))(scores, y), hessians.trace(axis1=1, axis2=2)
