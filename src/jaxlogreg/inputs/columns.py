"""Features as they were read, from a file or a data frame: numbers, dates and categories."""

from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from jaxlogreg.errors import UserError

Array: TypeAlias = Any
"""A NumPy array or a SciPy matrix. The core's alias would import JAX."""

MOST_COLUMNS = 50_000
MOST_LEVELS = 250_000
MOST_MATRIX_BYTES = 8 << 30
_FEWEST_ROWS_TO_JUDGE = 20
_DISTINCT_SHARE = 0.9


class Category(NamedTuple):
    """A column of words: ``codes`` is each row's number in ``levels``, or -1 if it is blank."""

    name: str
    levels: list[str]
    codes: Array


class Columns(NamedTuple):
    """Rows of named features.

    Attributes:
        names: The names of the numeric columns.
        numbers: Shape ``(rows, len(names))``, with NaN for missing: float64, float32 or SciPy CSR.
        categories: The columns of words.
        dates: The numeric columns that are dates, as days since 1970-01-01.
        order: All names in the order of the source. By default numbers come before categories.
    """

    names: list[str]
    numbers: Array
    categories: list[Category]
    dates: tuple[str, ...] = ()
    order: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self.numbers.shape[0])

    @property
    def is_sparse(self) -> bool:
        """Whether ``numbers`` is a SciPy matrix."""
        return not isinstance(self.numbers, np.ndarray)

    def take(self, rows: Array) -> "Columns":
        """Return some of the rows, given as numbers, a mask or a slice."""
        categories = [each._replace(codes=each.codes[rows]) for each in self.categories]
        return self._replace(numbers=self.numbers[rows], categories=categories)

    def gaps(self) -> dict[str, Array]:
        """Return the rows without a value, as a mask, for each column that has any."""
        masks = {name: codes < 0 for name, _, codes in self.categories}
        if not self.is_sparse:
            missing = np.isnan(self.numbers)
            masks |= {self.names[k]: missing[:, k] for k in np.flatnonzero(missing.any(axis=0))}
        return {name: mask for name, mask in masks.items() if mask.any()}

    def complete_rows(self) -> Array:
        """Return a mask of the rows that have a value in every column."""
        is_complete = np.ones(self.n_rows, bool)
        for gap in self.gaps().values():
            is_complete &= ~gap
        return is_complete


def is_identifier(n_levels: int, n_filled: int) -> bool:
    """Tell whether a column of text differs in nearly every row, as names and keys do."""
    return n_filled >= _FEWEST_ROWS_TO_JUDGE and n_levels > _DISTINCT_SHARE * n_filled


def require_room(n_rows: int, n_columns: int, remedy: str) -> None:
    """Refuse to build a float64 matrix past the limit."""
    size = 8 * n_rows * n_columns
    if size > MOST_MATRIX_BYTES:
        count, gibibytes = Decimal(n_columns), Decimal(size) / 2**30  # They may overflow a float.
        count_style, size_style = (",", ",.1f") if n_columns < 10**15 else (".2e", ".2e")
        raise UserError(
            f"{n_rows:,} rows of {count:{count_style}} features need {gibibytes:{size_style}} GiB, "
            f"and the limit is {MOST_MATRIX_BYTES >> 30} GiB; {remedy}"
        )
