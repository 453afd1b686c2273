"""A weighted sample of bounded size from rows that pass by once, in any order.

It is priority sampling (Duffield, Lund and Thorup, 2007): a row stays while its importance over
a uniform draw is above a rising threshold, and its weight is divided by its chance of that.
"""

import numpy as np
from scipy import sparse

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.passes.sampling import class_boosts, nearest_class
from jaxlogreg.passes.streaming.pieces import concatenate

_SAMPLE_BYTES = 96 << 20
_ENTRY_BYTES = 40  # A sparse entry, and its converted copy.
_MOST_ROWS = 1 << 18
_SLACK = 1.5


class Reservoir:
    """The rows with the highest priorities so far."""

    def __init__(self, X: Array) -> None:
        """Make room for rows like those of ``X``."""
        size = X.nnz * _ENTRY_BYTES if sparse.issparse(X) else X.nbytes
        self._size = min(max(_SAMPLE_BYTES * X.shape[0] // max(size, 1), 32), _MOST_ROWS)
        self._random = np.random.default_rng(0)
        self._threshold = 0.0
        self._parts: list[tuple[Data, Array, Array]] = []  # Rows, importances and priorities.

    def offer(self, data: Data, totals: Array) -> None:
        """Consider some rows, given each class's weight among these and all earlier ones."""
        importance = data.weight * class_boosts(totals)[nearest_class(data.y)]
        priority = importance / (1 - self._random.random(len(importance)))
        self._parts.append((data, importance, priority))
        kept = sum(len(each[1]) for each in self._parts[:-1])
        if kept + np.count_nonzero(priority > self._threshold) > _SLACK * self._size:
            self._thin()
        else:
            self._sift(-1)

    def _sift(self, number: int) -> None:
        data, importance, priority = self._parts[number]
        rows = np.flatnonzero(priority > self._threshold)
        self._parts[number] = data.take(rows), importance[rows], priority[rows]

    def _thin(self) -> None:
        priorities = np.concatenate([each[2] for each in self._parts])
        if len(priorities) > self._size:
            self._threshold = np.partition(priorities, -self._size - 1)[-self._size - 1]
        for number in range(len(self._parts)):
            self._sift(number)

    def drain(self) -> Data:
        """Return the sample, with weights under which its sums estimate those of all rows."""
        self._thin()
        parts, self._parts = self._parts, []
        data = concatenate([each[0] for each in parts])
        importance = np.concatenate([each[1] for each in parts])
        return data._replace(weight=data.weight * np.maximum(self._threshold / importance, 1))
