"""The training rows or the test rows of a split, wherever they are."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jaxlogreg.experiments.data.sources import Share
from jaxlogreg.inputs.columns import Columns
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.passes import processes


class Selection:
    """Some rows of a source. Iterating gives this process's columns, a batch at a time.

    Attributes:
        share: The source's rows.
        n_rows: How many are selected, in all processes.
        n_before: How many of those are in earlier processes.
        longest: The most rows in a batch; None leaves the batches of the source whole.
    """

    def __init__(self, share: Share, numbers: Array) -> None:
        """Select the rows with these rising numbers."""
        self.share, self.n_rows = share, len(numbers)
        self.n_before = int(np.searchsorted(numbers, share.own.start))
        self.longest: int | None = None
        is_selected = np.zeros(len(share.y), bool)
        is_selected[numbers] = True
        self._is_selected = is_selected[share.own]

    def labelled(self) -> Iterator[tuple[Columns, Array]]:
        """Yield columns and labels. A batch may have no rows."""
        first = 0
        for rows in self.share.batches():
            columns, y = rows.columns, rows.y.astype(np.intp, copy=False)
            kept, first = self._is_selected[first : first + len(y)], first + len(y)
            if self.longest is None or len(y) <= self.longest:
                yield (columns, y) if kept.all() else (columns.take(kept), y[kept])
                continue
            numbers = np.flatnonzero(kept)
            for start in range(0, len(numbers), self.longest):
                some = numbers[start : start + self.longest]
                yield columns.take(some), y[some]

    def __iter__(self) -> Iterator[Columns]:
        """Yield the columns."""
        return (columns for columns, _ in self.labelled())


class Sample(NamedTuple):
    """Something of each of some rows, and their labels. Every process has the same."""

    values: Array
    y: Array


class Part:
    """The features and labels of a `Selection`. Iterating gives this process's, as ``(X, y)``."""

    def __init__(
        self, selection: Selection, encode: Callable[[Columns], Array], is_streamed: bool
    ) -> None:
        """Encode nothing until it is needed."""
        self.selection, self._encode = selection, encode
        self.n_rows, self.is_streamed = selection.n_rows, is_streamed

    @cached_property
    def data(self) -> Data:
        """This process's rows, unless they are streamed."""
        ((columns, y),) = self.selection.labelled()
        return Data(self._encode(columns), y)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        """Yield a batch at a time."""
        if not self.is_streamed:
            return iter([(self.data.X, self.data.y)])
        return ((self._encode(columns), y) for columns, y in self.selection.labelled())

    def sample(
        self, function: Callable[[Array], Array], shape: tuple[int, ...], most: int
    ) -> Sample:
        """Apply ``function``, which gives ``shape`` for each row, to at most ``most`` rows."""
        chosen = np.arange(min(most, self.n_rows))
        if most < self.n_rows:
            chosen = np.sort(np.random.default_rng(0).choice(self.n_rows, most, replace=False))
        values, labels, first = [np.zeros((0, *shape))], [chosen[:0]], self.selection.n_before
        for X, y in self:
            start, stop = np.searchsorted(chosen, [first, first + len(y)])
            own, first = chosen[start:stop] - first, first + len(y)
            if len(own):
                values.append(function(X if len(own) == len(y) else X[own]))
                labels.append(y[own])
        all_values, _ = processes.join_arrays(np.concatenate(values))
        all_labels, _ = processes.join_arrays(np.concatenate(labels))
        return Sample(all_values, all_labels)
