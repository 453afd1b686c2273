"""Turn numbers and categories into a design matrix, learning only from the training rows."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.model.arrays import Array

MOST_MATRIX_BYTES = 8 << 30


class Category(NamedTuple):
    """A column of words: ``codes`` is each row's number in ``levels``, or -1 if it is blank."""

    name: str
    levels: list[str]
    codes: Array


class Columns(NamedTuple):
    """Features as they were read: a matrix of numbers with NaN for missing, and categories."""

    names: list[str]
    numbers: Array
    categories: list[Category]

    def take(self, rows: Array) -> "Columns":
        """Return some of the rows."""
        categories = [each._replace(codes=each.codes[rows]) for each in self.categories]
        return Columns(self.names, self.numbers[rows], categories)


class Design(NamedTuple):
    """A matrix for all rows, the names of its columns, and notes on what was filled in."""

    X: Array
    names: list[str]
    notes: list[str]


def encode(columns: Columns, train: Array) -> Design:
    """Encode every row by what the rows at ``train`` show.

    A missing number becomes the median, with an indicator column. A category becomes an indicator
    for each level but the first; blank is a level, and one not seen in training is all zeros.
    """
    numbers, names, notes = columns.numbers.copy(), list(columns.names), []
    indicators: list[tuple[Array, Array]] = []
    missing = np.isnan(numbers)
    for position in np.flatnonzero(missing.any(axis=0)):
        gaps, name = missing[:, position], columns.names[position]
        known = numbers[train, position][~gaps[train]]
        numbers[gaps, position] = np.median(known) if len(known) else 0
        notes.append(f"filled {gaps.sum()} missing values of {name!r} with the training median")
        if gaps[train].any():
            indicators.append((gaps, np.array([True])))
            names.append(f"{name} missing")
    for name, levels, codes in columns.categories:
        seen = sorted(np.unique(codes[train]), key=lambda code: code < 0)[1:]
        indicators.append((codes, np.array(seen)))
        names += [f"{name}={levels[code]}" if code >= 0 else f"{name} missing" for code in seen]
    if columns.categories:
        listed = ", ".join(repr(category.name) for category in columns.categories[:5])
        more = f" and {len(columns.categories) - 5} more" if len(columns.categories) > 5 else ""
        notes.append(f"made indicators of the text in {listed}{more}")
    if not indicators:
        return Design(numbers, names, notes)
    require_room(len(numbers), len(names), "put columns with many levels in data.drop")
    flags = [codes[:, None] == wanted[None] for codes, wanted in indicators]
    return Design(np.column_stack([numbers, *flags]), names, notes)


def count_features(columns: Columns, train: Array) -> int:
    """Return the number of columns that `encode` makes, without making them."""
    n_with_gaps = int(np.isnan(columns.numbers[train]).any(axis=0).sum())
    n_levels = sum(len(np.unique(each.codes[train])) - 1 for each in columns.categories)
    return len(columns.names) + n_with_gaps + n_levels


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


def standardize(X: Array, train: Array) -> Array:
    """Give each column mean 0 and deviation 1 over the training rows. A constant one becomes 0."""
    X = X - X[train[0]]  # Exact zeros for a constant column, whose mean may not be exact.
    X /= np.where((reach := np.abs(X[train]).max(axis=0)) > 0, reach, np.inf)
    X -= X[train].mean(axis=0)
    X /= np.where(reach > 0, X[train].std(axis=0), 1)
    return X
