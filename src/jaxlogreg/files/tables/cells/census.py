"""Count what a column's cells look like, and remember the first cell of each look."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxlogreg.files.tables.cells.batch import Place, Places, Texts, Vector
from jaxlogreg.files.tables.cells.looks import NUMBER, WIDTH_SHIFT, Look

_PLAIN_NUMBER = (Look.FILLED | NUMBER).value


class Example(NamedTuple):
    """A cell, and where it is."""

    place: Place
    text: str


class Census:
    """How many cells have each combination of looks."""

    def __init__(self) -> None:
        """Start with no cells."""
        self._counts: dict[int, int] = {}
        self._examples: dict[int, Example] = {}

    def add_numbers(self, n_filled: int) -> None:
        """Count cells that came as numbers. They have no example."""
        self._counts[_PLAIN_NUMBER] = self._counts.get(_PLAIN_NUMBER, 0) + n_filled

    def add_texts(self, column: Texts, looks: Vector, places: Places) -> None:
        """Count cells that came as text. ``looks`` are those of ``column.texts``."""
        found, first, group = np.unique(looks, return_index=True, return_inverse=True)
        counts = np.bincount(group, np.bincount(column.codes))
        for look, index, n_cells in zip(found.tolist(), first, counts, strict=True):
            self._counts[look] = self._counts.get(look, 0) + int(n_cells)
            if look not in self._examples:
                [place] = places.of(np.flatnonzero(column.codes == index)[:1])
                self._examples[look] = Example(place, column.texts[index])

    def _having(self, any_of: int, none_of: int) -> Iterator[int]:
        wanted, unwanted = int(any_of), int(none_of)
        return (look for look in self._counts if look & wanted and not look & unwanted)

    def count(self, any_of: int = Look.FILLED, none_of: int = 0) -> int:
        """Count the cells that have one of some looks, and none of some others."""
        return sum(self._counts[look] for look in self._having(any_of, none_of))

    def first(self, any_of: int = Look.FILLED, none_of: int = 0) -> Example | None:
        """Return the first of the cells that `count` counts."""
        looks = self._having(any_of, none_of)
        return min((self._examples[look] for look in looks if look in self._examples), default=None)

    def mostly(self, any_of: int) -> bool:
        """Tell whether at least half of the filled cells, and at least one, have such a look."""
        return 0 < 2 * self.count(any_of) >= self.count()

    @property
    def width(self) -> int:
        """The number of digits in every filled cell, or 0 if they are not all alike in that."""
        widths = {look >> WIDTH_SHIFT for look in self._having(Look.FILLED, 0)}
        return widths.pop() if len(widths) == 1 else 0

    def as_json(self) -> Any:
        """Return what `merge` takes."""
        return [(look, n_cells, self._examples.get(look)) for look, n_cells in self._counts.items()]

    @classmethod
    def merge(cls, parts: Sequence[Any]) -> "Census":
        """Add up what several processes found, in the order of their rows."""
        whole = cls()
        for part in parts:
            for look, n_cells, example in part:
                whole._counts[look] = whole._counts.get(look, 0) + n_cells
                if example:
                    whole._examples.setdefault(look, Example(*example))
        return whole
