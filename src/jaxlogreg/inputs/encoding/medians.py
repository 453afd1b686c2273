"""Exact weighted medians of many columns, in bounded memory, by narrowing a bracket round each.

A pass adds up the weight below each bracket and at its ends, and keeps the values inside it, or a
random sample if they are too many. A sample gives the next bracket. Chance affects the number of
passes, never the answer.
"""

from collections.abc import Callable

import numpy as np

from jaxlogreg.inputs.columns import Array

_FIRST_SAMPLE = 1 << 19
_MOST_KEPT = 1 << 22
_LEAST_KEPT_PER_COLUMN = 256
_MARGIN = 4.0  # In standard errors of the sample's quantile.
_TIE = 1e-13  # Sums of weights round differently in different orders.


class MedianSearch:
    """Give `add` every block and call `end_pass`, until `is_done`. Then read ``medians``."""

    def __init__(self, n_columns: int, n_processes: int = 1) -> None:
        """Start with brackets that hold every number."""
        self.medians = np.zeros(n_columns)
        self._open: Array = np.arange(n_columns)
        self._bracket = np.tile([-np.inf, np.inf], (n_columns, 1))
        self._certain = self._bracket.copy()
        self._half: Array = None
        self._n_processes, self._random = n_processes, np.random.default_rng(0)
        self._start_pass(_FIRST_SAMPLE)

    @property
    def is_done(self) -> bool:
        """Whether every median is known."""
        return not len(self._open)

    def _start_pass(self, room: int) -> None:
        self._room = max(room // self._n_processes, _LEAST_KEPT_PER_COLUMN * len(self._open))
        self._sums = np.zeros((3, len(self._open)))  # Below low, up to low, and at high.
        self._within = np.zeros(len(self._open))
        self._kept, self._n_kept, self._rate = [np.empty((3, 0))], 0, 1.0

    def add(self, block: Array, weight: Array | None) -> None:
        """Take in a block of shape ``(columns, rows)``, with NaN for missing."""
        if self._half is None:
            inside = None
        else:
            block = block if len(block) == len(self._open) else block[self._open]
            low, high = self._bracket[self._open].T[..., None]
            below = block < low
            self._sums[0] += np.count_nonzero(below, axis=1) if weight is None else below @ weight
            inside = (block <= high) ^ below
        if inside is None:
            n_rows = block.shape[1]
            rows = np.flatnonzero(self._random.random(n_rows) < self._rate)
            places, picks = np.nonzero(~np.isnan(block[:, rows]))
            rows = rows[picks]
        else:
            places, rows = np.divmod(np.flatnonzero(inside), block.shape[1])
        found = np.empty((3, len(rows)))
        found[0], found[1], found[2] = (
            places,
            block[places, rows],
            1 if weight is None else weight[rows],
        )
        self._keep(found if inside is None else self._thin(self._tally_ends(found), self._rate))

    def _tally_ends(self, found: Array) -> Array:
        """Count the values at a bracket's ends, which may be very many, and return the rest."""
        places, n_open = found[0].astype(int), len(self._open)
        low, high = self._bracket[self._open].T
        at_low = found[1] == low[places]
        at_high = (found[1] == high[places]) & ~at_low
        between = ~(at_low | at_high)
        self._sums[1] += np.bincount(places, found[2] * at_low, n_open)
        self._sums[2] += np.bincount(places, found[2] * at_high, n_open)
        self._within += np.bincount(places, found[2] * between, n_open)
        return found[:, between]

    def _thin(self, found: Array, rate: float) -> Array:
        return found if rate == 1 else found[:, self._random.random(found.shape[1]) < rate]

    def _keep(self, found: Array) -> None:
        self._kept.append(found)
        self._n_kept += found.shape[1]
        if self._n_kept > self._room:
            self._kept = [self._thin(each, 0.5) for each in self._kept]
            self._n_kept, self._rate = sum(each.shape[1] for each in self._kept), self._rate / 2

    def end_pass(self, totals: Array, gather: Callable[[Array], list[Array]]) -> None:
        """Settle or narrow each bracket.

        Args:
            totals: The weight of each column's known values, over all processes.
            gather: Returns every process's array.
        """
        kept = np.concatenate(self._kept, axis=1)
        kept[2] /= self._rate
        places, values, weights = np.concatenate(gather(kept.T)).T
        sums = np.sum(gather(np.vstack([self._sums, self._within])), axis=0)
        is_whole = min(gather(np.array([self._rate])))[0] == 1
        if self._half is None:
            self._half, sums[3] = totals / 2, totals
        order = np.argsort(places.astype(np.min_scalar_type(len(self._open))), kind="stable")
        groups = np.split(
            order, np.cumsum(np.bincount(places.astype(int), minlength=len(self._open)))
        )
        self._open = np.array(
            [
                column
                for column, own, tally in zip(self._open, groups, sums.T, strict=False)
                if totals[column] > 0
                and not self._settle(column, values[own], weights[own], tally, is_whole)
            ],
            int,
        )
        self._start_pass(_MOST_KEPT)

    def _settle(
        self, column: int, values: Array, weights: Array, tally: Array, is_whole: bool
    ) -> bool:
        """Find a column's median, or else set its next bracket and return False."""
        (low, high), (below, at_low, at_high, within) = self._bracket[column], tally
        order = np.argsort(values)
        values, weights = values[order], weights[order]
        # The lower and upper middle values, each as 0 to 4: below, low, within, high, above.
        targets = self._half[column] * np.array([1 - _TIE, 1 + _TIE])
        zones = np.cumsum([below, at_low, within, at_high]).searchsorted(targets)
        certain = self._certain[column]
        certain[0] = (certain[0], low, low, high, high)[zones[0]]
        certain[1] = (low, low, high, high, certain[1])[zones[1]]
        if zones[0] == 0 or zones[1] == 4 or (2 in zones and not len(values)):
            self._bracket[column] = certain
            return False
        middle = np.where(zones == 1, low, high)
        if 2 in zones:
            shares = np.cumsum(weights) / weights.sum()
            wanted = (targets - below - at_low) / within
            if not is_whole:
                wanted += np.array([-_MARGIN, _MARGIN]) / 2 / np.sqrt(len(values))
            found = values[np.minimum(shares.searchsorted(wanted), len(values) - 1)]
            middle = np.where(zones == 2, found, middle)
            if not is_whole:
                self._bracket[column] = middle
                return False
        self.medians[column] = middle[0] if middle[0] == middle[1] else (middle / 2).sum()
        return True
