"""What every file with named columns offers."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.cells.batch import Batch, Texts
from jaxlogreg.files.tables.names import Names
from jaxlogreg.files.tables.team import Share

CELLS_IN_BATCH = 2 << 20
_CELLS_IN_SAMPLE = 1 << 15
_FEWEST_ROWS = 256


class Form(Enum):
    """How a column is wanted. A file may always answer with text, and does for a doubtful cell."""

    TEXT = auto()
    STORED = auto()  # As numbers if the file stores it so.
    GAPPY = auto()  # Likely plain numbers, and words for missing ones.
    PLAIN = auto()  # Likely plain numbers and blanks.


class Query(NamedTuple):
    """The columns and rows to read. With no ``share``, one small batch from the top."""

    positions: list[int]
    forms: list[Form]
    decimal: str | None
    share: Share | None

    def rows(self, n_rows: int, row_width: int) -> range:
        """Return the rows wanted, of a file that can start at any row."""
        if self.share is None:
            return range(min(n_rows, max(_CELLS_IN_SAMPLE // row_width, _FEWEST_ROWS)))
        return self.share.span(n_rows)


def cut(rows: range, row_width: int) -> Iterator[range]:
    """Cut rows into batches."""
    size = max(CELLS_IN_BATCH // row_width, _FEWEST_ROWS)
    return (rows[start : start + size] for start in range(0, len(rows), size))


class Source(Protocol):
    """A file with named columns.

    Attributes:
        comma_is_taken: Whether a bare 1.200 is likely a decimal, as it is between commas.
    """

    names: Names
    notes: list[str]
    comma_is_taken: bool

    def batches(self, query: Query) -> Iterator[Batch]:
        """Yield the data rows in order."""

    def place(self, start: int, row: int) -> str:
        """Say where a row of a batch is, as the user would count."""


def require_finite(batch: Batch, name_of: Callable[[int], str]) -> Batch:
    """Refuse an infinity among stored numbers. ``start`` must count rows."""
    for index, column in enumerate(batch.columns):
        if not isinstance(column, Texts) and (infinite := np.isinf(column)).any():
            row = batch.start + infinite.argmax() + 1
            raise UserError(f"column {name_of(index)!r} is infinite in row {row}")
    return batch
