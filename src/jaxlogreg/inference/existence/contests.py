"""Separation as linear inequalities, solved on a few rows at a time.

A *contest* is a row of X and a class that the row does not have. A direction of the parameters
*wins* it by raising the row's own logit above that class's. The data are separated when some
direction wins a contest and loses none. Contests are numbered ``row * classes + class``.
"""

from typing import NamedTuple

import numpy as np

from jaxlogreg.inference.existence.conditioning import (
    dense_rows,
    host_matrix,
    middle_values,
    typical_sizes,
)
from jaxlogreg.inference.existence.cone import ROUNDING, Face, find_face
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.chunks import chunk_rows
from jaxlogreg.model.data import Data, require_finite
from jaxlogreg.model.params import Params

_SAMPLE_ROWS = 1000
_FIRST_CONTESTS = 100  # And `_CONTESTS_PER_PARAMETER` for each parameter.
_CONTESTS_PER_PARAMETER = 4


class Verdict(NamedTuple):
    """All that can be won at once.

    Attributes:
        won: Which contests; no direction wins another without losing one.
        direction: One that wins them, of shape ``(1 + columns, classes)``.
        unbounded: Which of the columns have a coefficient that the other contests leave open.
    """

    won: Array
    direction: Array
    unbounded: Array


class OutOfEffortError(ArithmeticError):
    """The search would take more work than it was allowed."""


class Contests:
    """The contests of the rows that have weight. Class 0's parameters are held at 0.

    Attributes:
        real: Which numbers are contests.
        effort: The work still allowed, in about the number of multiplications.
    """

    def __init__(self, data: Data, n_classes: int, fit_intercept: bool) -> None:
        """Read the labels, and find a centre and a scale for each column."""
        self.X, self.fit_intercept, self.effort = host_matrix(data.X), fit_intercept, np.inf
        y = np.asarray(data.y, np.float64)
        self.rows = np.arange(len(y)) if data.weight is None else np.flatnonzero(data.weight)
        y = y[self.rows]
        own = np.ceil(y).astype(np.intp)
        # An intercept disposes of a class without rows. Without one, its contests count.
        self.classes = np.union1d(own, np.floor(y)).astype(np.intp)
        self.classes = self.classes if fit_intercept else np.arange(n_classes)
        self.own, self.n_classes = np.searchsorted(self.classes, own), len(self.classes)
        self.real = (self.own[:, None] != np.arange(self.n_classes)[None]).ravel()
        self._drawn = np.repeat(own != y, self.n_classes) & self.real  # A row of both outcomes.
        self._random = np.random.default_rng(0)
        size = min(len(y), _SAMPLE_ROWS, chunk_rows(1 + self.X.shape[1]))
        drawn = self._random.choice(self.rows, size, replace=False)
        sample = dense_rows(self.X, drawn)
        self.centre = middle_values(sample) if fit_intercept else np.zeros(self.X.shape[1])
        self.scale = typical_sizes(sample - self.centre[None])
        self._working = np.zeros(0, np.intp)
        # Contests join the programs in this order: at random, but as many from a rare class.
        groups = np.repeat(self.own, self.n_classes)
        self._order: Array = (
            self._random.random(len(groups)) * np.bincount(groups, self.real)[groups]
        )

    def follow(self, params: Params) -> Verdict | None:
        """Start from the contests that a fit finds hardest; if it wins them all, say so."""
        columns = np.arange(self.X.shape[1])
        packed = np.c_[np.atleast_1d(params.intercept), np.atleast_2d(params.coef)].T
        packed = np.c_[np.zeros(len(packed)), packed] if packed.shape[1] == 1 else packed
        direction = packed[:, self.classes].astype(np.float64)
        direction -= direction[:, :1]
        if not np.isfinite(direction).all():
            return None
        direction[0] += self.centre @ direction[1:]
        margins, rounding = self._margins(columns, direction[None], np.abs(direction)[None])[:, 0]
        rank = np.argsort(np.argsort(np.where(self.real, margins, np.inf)))
        if np.all((margins > rounding) == self.real) and not self._drawn.any():
            self._order = rank
            return Verdict(self.real, direction, np.ones(len(columns), bool))
        self._order = np.minimum(self._order * self.n_classes, rank)
        return None

    def decide(self, columns: Array, needed: Array | None = None) -> Verdict | None:
        """Find what some columns can win. Return None if that is not all of ``needed``.

        ``needed`` must be all that the whole of X can win.

        Raises:
            ArithmeticError: The effort is spent, or float64 cannot decide.
        """
        n_parameters = (1 + len(columns)) * (self.n_classes - 1)
        tied = self._drawn.copy() if needed is None else self.real & ~needed
        needed = np.zeros_like(tied) if needed is None else needed
        size = _FIRST_CONTESTS + _CONTESTS_PER_PARAMETER * n_parameters
        working = np.union1d(self._working, _least(self._order, self.real, size))
        while True:
            self._spend(10 * len(working) * n_parameters * min(len(working), n_parameters) + 1e7)
            face = find_face(*self._inequalities(columns, working), tied[working], needed[working])
            if face is None:
                return None
            tied[working] = face.tied
            direction, margins, won, level = self._try(columns, face)
            won[working], level[working] = ~face.tied, face.tied
            won &= ~tied
            wrong = self.real & ~won & (needed | ~level)
            if not wrong.any():
                moved = self._unpack(face.basis.any(axis=1))
                return Verdict(won, direction, moved[1:].any(axis=1))
            # Among equals a random choice, so that one rare column does not take every place.
            margins += ROUNDING * self._random.random(len(margins))
            added = _least(margins, wrong, max(n_parameters, len(working) // 4))
            self._working, working = np.union1d(self._working, added), np.union1d(working, added)

    def _spend(self, work: float) -> None:
        self.effort -= work
        if self.effort < 0:
            raise OutOfEffortError("the exact test of separation would take too long on these data")

    def _unpack(self, parameters: Array) -> Array:
        by_class = parameters.reshape(self.n_classes - 1, -1).T
        return np.c_[np.zeros(len(by_class)), by_class]

    def _design(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """Return some rows as ``[1, x - centre]``, and the sizes of their entries."""
        block = dense_rows(self.X, self.rows[rows])
        block = block if len(columns) == block.shape[1] else block[:, columns]
        design = np.empty((len(block), 1 + len(columns)))
        design[:, 0] = self.fit_intercept
        np.subtract(block, self.centre[None, columns], out=design[:, 1:])
        if not np.isfinite(design).all():
            require_finite(self.X)
            raise ArithmeticError("the values of X are too large for float64")
        sizes = np.abs(design)
        sizes[:, 1:] += (design[:, 1:] != 0) * np.abs(self.centre[None, columns])
        return design, sizes

    def _inequalities(self, columns: Array, contests: Array) -> tuple[Array, Array]:
        """Return a row for each contest, whose product with a direction is its margin."""
        rows, rival = np.divmod(contests, self.n_classes)
        design, sizes = self._design(columns, rows)
        signs = np.zeros((len(rows), self.n_classes))
        signs[np.arange(len(rows)), self.own[rows]], signs[np.arange(len(rows)), rival] = 1, -1
        signs = signs[:, 1:, None]
        shape = (len(rows), -1)
        return (signs * design[:, None]).reshape(shape), (abs(signs) * sizes[:, None]).reshape(
            shape
        )

    def _try(self, columns: Array, face: Face) -> tuple[Array, Array, Array, Array]:
        """Return a face's direction, its margins, the contests it wins, and those the face ties."""
        # A contest that is level on a random direction of the face is level on all of them.
        pair = face.inside, self._random.uniform(1, 2, len(face.inside))
        directions = np.array([self._unpack(face.basis @ each) for each in pair])
        sizes = np.array([self._unpack(face.sizes @ np.abs(each)) for each in pair])
        margins, rounding = self._margins(columns, directions, sizes)
        return directions[0], margins[0], margins[0] > rounding[0], abs(margins[1]) <= rounding[1]

    def _margins(self, columns: Array, directions: Array, direction_sizes: Array) -> Array:
        """Return the margins of some directions in every contest, and then their rounding."""
        self._spend(100 * len(self.rows) * (self.X.shape[1] + 4 * self.n_classes))
        result = np.zeros((2, len(directions), len(self.rows), self.n_classes))
        size = chunk_rows(self.X.shape[1] + 4 * self.n_classes)
        for first in range(0, len(self.rows) if direction_sizes.any() else 0, size):
            rows = np.arange(first, min(first + size, len(self.rows)))
            design, sizes = self._design(columns, rows)
            logits = design @ directions
            errors = ROUNDING * (sizes @ np.abs(directions) + np.abs(design) @ direction_sizes)
            own = (slice(None), rows - first, self.own[rows], None)
            result[:, :, first : first + size] = logits[own] - logits, errors[own] + errors
        return result.reshape(2, len(directions), -1)


def _least(values: Array, among: Array, count: int) -> Array:
    """Return the places of the smallest values within a mask."""
    places = np.flatnonzero(among)
    return (
        places if len(places) <= count else places[np.argpartition(values[places], count)[:count]]
    )
