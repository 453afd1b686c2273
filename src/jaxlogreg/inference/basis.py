"""The coordinates of inference: columns centred and scaled and, where that is not enough, rotated.

Parameters in them are one flat vector, ``theta``, with a run of entries for each later class.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from jaxlogreg.fitting.solver.frame import choose_frame
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.chunks import chunk_rows
from jaxlogreg.model.data import Data
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.eager import convert
from jaxlogreg.passes.sampling import N_TYPICAL_ROWS, draw_rows


@dataclass(frozen=True)
class Basis:
    """A map from rows of X to a design of full rank.

    Attributes:
        frame: Centres and scales the columns, and puts a constant before them.
        estimable: Which of those the design keeps.
        rotation: An upper triangular matrix that multiplies what is kept, or None.
    """

    frame: Frame
    estimable: Array
    rotation: Array | None = None

    @classmethod
    def choose(cls, data: Data, aliased: Array, fit_intercept: bool) -> "Basis":
        """Centre and scale by a few typical rows, and leave out the ``aliased`` columns."""
        typical = data.X[draw_rows(data.weight, N_TYPICAL_ROWS)].astype(np.float64)
        frame = choose_frame(typical, np.float64(0), fit_intercept, True)
        return cls(frame, np.r_[fit_intercept, ~aliased])

    @property
    def width(self) -> int:
        """The number of columns in the design."""
        return int(self.estimable.sum())

    def design(self, X: Array) -> Array:
        """Convert some rows."""
        matrix = convert(X, self.frame).matrix
        return self._rotate(matrix if self.estimable.all() else matrix[:, self.estimable])

    def _rotate(self, matrix: Array) -> Array:
        return matrix if self.rotation is None else matrix @ self.rotation

    def chunk_rows(self, n_classes: int) -> int:
        """Return how many rows to convert at a time."""
        return chunk_rows(len(self.estimable) * (n_classes - 1) + n_classes**3)

    def chunks(self, X: Array, n_classes: int = 2) -> Iterator[tuple[slice, Array]]:
        """Yield a few rows at a time, with their design."""
        size = self.chunk_rows(n_classes)
        for first in range(0, len(X), size):
            rows = slice(first, first + size)
            yield rows, self.design(X[rows])

    def orthogonal(self, X: Array, weight: Array) -> "Basis":
        """Return the basis whose design has orthogonal columns of mean square 1 under ``weight``.

        A QR factorisation loses half as many digits to collinearity as a Gram matrix does.
        """
        plain, roots = replace(self, rotation=None), np.sqrt(weight / weight.sum())
        factor = np.zeros((0, self.width))
        for rows, design in plain.chunks(X):
            factor = np.linalg.qr(np.vstack([factor, design * roots[rows, None]]), mode="r")
        return replace(self, rotation=solve_triangular(factor, np.eye(self.width)))

    @cached_property
    def to_terms(self) -> Array:
        """Shape ``(1 + features, width)``: gives the intercept and the coefficients of X."""
        centre, scale, _ = self.frame
        unscaled = np.diag(np.r_[1, scale])
        unscaled[0, 1:] = -centre * scale
        return self._rotate(unscaled[:, self.estimable])
