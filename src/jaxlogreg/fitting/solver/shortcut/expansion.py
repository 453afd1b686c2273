"""The loss to second order about one point, row by row, and the Hessian that it sums to."""

from typing import NamedTuple, Self

import numpy as np

from jaxlogreg.fitting.solver import kernels
from jaxlogreg.fitting.solver.curvature.dense import class_pairs
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.passes.eager import EagerDesign


class Expansion(NamedTuple):
    """Each row's logits, and there the results of `kernels.row_expansion`."""

    scores: Array
    losses: Array
    slopes: Array
    variances: Array
    roots: Array = None

    @classmethod
    def at(cls, scores: Array, rows: Data) -> Self:
        """Expand the loss about ``scores``, without reading X."""
        return cls(scores, *rows.X.map_rows(kernels.row_expansion, scores, rows.y, rows.weight))

    def blocks(self, design: EagerDesign) -> Array:
        """Sum the Hessian's block for each pair of logits."""
        return design.grams(self._pairs(slice(None)))

    def estimate_blocks(self, design: EagerDesign, share: float) -> Array:
        """Estimate `blocks` from a share of the rows, drawn evenly by their curvature."""
        sizes = self.variances if self.roots is None else self.variances.sum(axis=1)
        chances = np.minimum(sizes * (share * len(sizes) / sizes.sum()), 1)
        n_drawn = chances.cumsum().astype(int)
        rows = 1 + (n_drawn[1:] != n_drawn[:-1]).nonzero()[0]
        return design[rows].grams(self._pairs(rows) / chances[rows, None])

    def _pairs(self, rows: Array | slice) -> Array:
        if self.roots is None:
            return self.variances[rows, None]
        roots, (first, second, place) = self.roots[rows].T, class_pairs(self.roots.shape[1])
        pairs = -roots[first] * roots[second]
        pairs[place.diagonal()] = self.variances[rows].T
        return pairs.T
