"""What every curvature offers, and the pieces that they share."""

from collections.abc import Callable
from typing import Protocol, Self

import numpy as np

from jaxlogreg.fitting.solver.control import repeat
from jaxlogreg.fitting.solver.linear_algebra import cholesky, with_diagonal
from jaxlogreg.fitting.solver.problem import Problem
from jaxlogreg.model.arrays import Array, PyTree, namespace
from jaxlogreg.passes.rows import BlockSize, Kernel

_BLOCK_CELLS = 1 << 20
_OVERSTATED = 8.0


class Invertible(Protocol):
    """A positive definite matrix that stands for the Hessian."""

    @property
    def damping(self) -> Array:
        """What was added to the diagonal, shaped like ``theta``."""

    def solve(self, vector: Array) -> Array:
        """Apply the inverse to an array shaped like ``theta``."""


class Curvature(Invertible, Protocol):
    """One that measures itself, for a stage of `Descent`."""

    @classmethod
    def measure(cls, problem: Problem, theta: Array) -> Self:
        """Build the matrix at ``theta``."""


def sum_hessians(
    kernel: Kernel,
    problem: Problem,
    theta: Array,
    cells_per_row: int,
    *extra: Array,
    pairs: bool = False,
) -> PyTree:
    """Make a pass with a kernel that needs ``cells_per_row`` numbers of scratch space.

    With ``pairs``, it also holds a number for each row and pair of logits.
    """
    logit_cells = theta[..., 0].size ** (2 if pairs else 1)
    cells_per_row += logit_cells
    block_rows = min(512 if theta.shape[-1] > 256 else 256, _BLOCK_CELLS // cells_per_row)
    block = BlockSize(max(block_rows, 4), cells_per_row + theta.shape[-1], logit_cells)
    return problem.rows.tally(kernel, (theta, *extra), block).sums


def positive(diagonal: Array, problem: Problem) -> Array:
    """Lift a diagonal off zero by far less than any curvature that matters."""
    floor = float(np.finfo(diagonal.dtype).tiny) ** 0.5
    return namespace(diagonal).maximum(diagonal, floor * problem.total_weight)


def rounding(matrix: Array) -> float:
    """Return the rounding error in the eigenvalues of a matrix with a unit diagonal."""
    return float(np.finfo(matrix.dtype).eps) * (8 + len(matrix) ** 0.5 * 2)


def damped_cholesky(matrix: Array, unit: Array) -> tuple[Array, Array]:
    """Factor ``matrix`` scaled by ``unit`` on both sides, with its diagonal set to 1 + damping."""
    xp = namespace(matrix)

    def factor_with(damping: Array) -> tuple[Array, Array]:
        scaled = matrix * unit[:, None]
        scaled *= unit[None, :]
        return cholesky(with_diagonal(scaled, 1 + damping)), damping

    return repeat(
        lambda attempt: xp.isnan(attempt[0][-1, -1]) & (attempt[1] < 1),
        lambda attempt: factor_with(16 * attempt[1]),
        factor_with(xp.asarray(rounding(matrix), matrix.dtype)[()]),
    )


def column_means(sums: Array, totals: Array) -> Array:
    """Return each logit's mean of each column. They are 0 for the intercept, or without one."""
    can_centre = (np.arange(sums.shape[1])[None] > 0) & (sums[:, :1] > 0)
    return namespace(sums).where(can_centre, sums / totals, 0)


def least_damping(diagonal: Array) -> Array:
    """Return the rounding error of a sum of squares."""
    return 16 * float(np.finfo(diagonal.dtype).eps) * diagonal


def centred_squares(squares: Array, due_to_means: Array) -> Array:
    """Return sums of squares about the means, which rounding cannot bring down to 0."""
    return namespace(squares).maximum(squares - due_to_means, least_damping(squares))


def solve_centred(vector: Array, means: Array, solve: Callable[[Array], Array]) -> Array:
    """Apply an inverse that was built for centred columns."""
    result = solve(vector - means * vector[..., :1])
    intercept = result[..., :1] - (means * result).sum(axis=-1, keepdims=True)
    return namespace(vector).concatenate([intercept, result[..., 1:]], axis=-1)


def patch_for(diagonal: Array, modelled: Array) -> Array:
    """Return what to add to an inverse whose matrix overstates some entries of the true diagonal.

    A model that pools the classes does so for a level that one class lacks.
    """
    return namespace(diagonal).maximum(1 / diagonal - _OVERSTATED / modelled, 0)
