"""Some rows of a file, column by column, as numbers or as text that has not been judged yet."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[Any]

Place: TypeAlias = Sequence[int]
"""A row: its file's number, where its batch starts in the file, and its number in the batch."""


class Places(NamedTuple):
    """The `Place` of each row of a batch, some of whose rows may have been left out."""

    file: int
    start: int
    rows: Vector

    def of(self, rows: Vector) -> list[Place]:
        """Return the places of some rows."""
        return [(self.file, self.start, row) for row in self.rows[rows].tolist()]


class Texts(NamedTuple):
    """A column of text: row i has ``texts[codes[i]]``, with the texts in the order of the rows."""

    texts: list[str]
    codes: Vector

    @classmethod
    def of(cls, cells: list[str]) -> "Texts":
        """Find the different texts."""
        number = {text: code for code, text in enumerate(dict.fromkeys(cells))}
        return cls(list(number), np.fromiter(map(number.__getitem__, cells), np.intp, len(cells)))

    def first_rows(self) -> Vector:
        """Return the row in which each text first stands."""
        first = np.full(len(self.texts), len(self.codes))
        np.minimum.at(first, self.codes, np.arange(len(self.codes)))
        return first

    def compact(self) -> "Texts":
        """Keep only the texts that are in some row, in the order of the rows."""
        first = self.first_rows()
        used = np.flatnonzero(first < len(self.codes))
        used = used[first[used].argsort()]
        first[used] = np.arange(len(used))
        return Texts([self.texts[code] for code in used.tolist()], first[self.codes])


Cells: TypeAlias = Vector | Texts
"""A column: float64 with NaN for missing, or text."""


def take(column: Cells, kept: Vector) -> Cells:
    """Return the rows that a mask marks."""
    if not isinstance(column, Texts):
        return column[kept]
    return Texts(column.texts, column.codes[kept]).compact()


class Batch(NamedTuple):
    """Data rows that follow one another.

    Attributes:
        start: Where they start, in the source's own terms.
        n_rows: How many there are.
        columns: Those asked for.
        mended: For each sentence with ``{}`` in it, the number of lines to put there.
    """

    start: int
    n_rows: int
    columns: list[Cells]
    mended: dict[str, int] | None = None
