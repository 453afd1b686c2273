"""What one pass over the training rows counts, in a form that batches and processes can add."""

from typing import Any

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.inputs.columns import Array, Columns
from jaxlogreg.inputs.encoding.blocks import column_blocks
from jaxlogreg.inputs.encoding.factors import in_order
from jaxlogreg.inputs.encoding.medians import MedianSearch
from jaxlogreg.inputs.encoding.scaling import Spread


class Census:
    """Sums over the rows that have weight.

    Attributes:
        weight: The total weight.
        spread: Of the known values of each numeric column.
        n_missing: For each numeric column.
        levels: For each category, the lists of levels met, each with the weight of every level and
            then of blanks.
    """

    def __init__(self, n_numeric: int, n_text: int) -> None:
        """Start with no rows."""
        self.weight, self.spread = 0.0, Spread.of_nothing(n_numeric)
        self.n_missing = np.zeros(n_numeric)
        self.levels: list[list[tuple[list[str], Array]]] = [[] for _ in range(n_text)]

    def add(
        self, columns: Columns, weight: Array | None, search: MedianSearch | None, measure: bool
    ) -> None:
        """Count a batch. The numbers are read only to ``measure`` them or for a ``search``."""
        self.weight += columns.n_rows if weight is None else float(weight.sum())
        for met, (_, levels, codes) in zip(self.levels, columns.categories, strict=True):
            sums = np.bincount(np.add(codes, 1, dtype=np.intp), weight, len(levels) + 1)
            _add_levels(met, levels, np.roll(sums, -1).astype(float))
        if columns.is_sparse:
            if measure:
                self.spread = self.spread.merge(Spread.of_sparse(columns.numbers, weight))
        elif measure or search:
            for block, share in column_blocks(columns.numbers, weight):
                missing = np.isnan(block)
                if has_gaps := missing.any():
                    self.n_missing += np.count_nonzero(missing, axis=1)
                own = Spread.of_block(block, share, missing if has_gaps else None)
                self.spread = self.spread.merge(own)
                if search:
                    search.add(block, share)

    def pool(self, processes: Any) -> None:
        """Add the counts of the other processes. All then hold the same, to the last bit."""
        own = np.vstack([*self.spread, self.n_missing])
        self.spread, self.n_missing = Spread.of_nothing(own.shape[1]), np.zeros(own.shape[1])
        for *spread, n_missing in processes.gather_arrays(own) if own.size else ():
            self.spread = self.spread.merge(Spread(*spread))
            self.n_missing += n_missing
        message = [[(levels, sums.tolist()) for levels, sums in met] for met in self.levels]
        shares = processes.gather([self.weight, message])
        self.weight, self.levels = sum(weight for weight, _ in shares), [[] for _ in self.levels]
        for _, share in shares:
            for met, theirs in zip(self.levels, share, strict=True):
                for levels, sums in theirs:
                    _add_levels(met, levels, np.array(sums))

    def level_weights(self, category: int) -> dict[str | None, float]:
        """Return the levels that have weight, sorted if their lists differed. Blank is last."""
        ((levels, sums),) = self.levels[category]
        pairs = zip((*levels, None), sums.tolist(), strict=True)
        return {level: weight for level, weight in pairs if weight > 0}

    def require_finite(self, names: list[str]) -> None:
        """Name a column whose spread could not be measured."""
        if not (usable := np.isfinite(self.spread).all(axis=0)).all():
            raise UserError(
                f"column {names[int(np.argmin(usable))]!r} has a value that is not finite, "
                "or is too large for float64"
            )


def _add_levels(met: list[tuple[list[str], Array]], levels: list[str], sums: Array) -> None:
    if not met:
        met.append((levels, sums))
    elif met[0][0] == levels:
        met[0] = (levels, met[0][1] + sums)
    else:
        union = in_order({*met[0][0], *levels})
        places, total = {level: k for k, level in enumerate(union)}, np.zeros(len(union) + 1)
        for own, weights in (met[0], (levels, sums)):
            total[[*map(places.__getitem__, own), -1]] += weights
        met[0] = (union, total)
