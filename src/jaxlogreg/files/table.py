"""Read a labelled table: numbers, categories and classes, or an error that names the cause."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import duckdb
import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.cells import MISSING_WORDS, Cells, Census
from jaxlogreg.files.delimited import Header, load_cells
from jaxlogreg.files.text import find_encoding
from jaxlogreg.inputs.columns import Category, Columns
from jaxlogreg.model.arrays import Array

MOST_LEVELS = 5_000
MOST_CLASSES = 1_000
_FEWEST_ROWS_TO_JUDGE = 20

_NO_NETWORK: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


class Table(NamedTuple):
    """The labelled rows of a file.

    Attributes:
        columns: The features.
        y: Each row's number in ``classes``.
        classes: The labels in sorted order; of two, the later is positive.
        notes: What was left out or assumed, for the user to read.
    """

    columns: Columns
    y: Array
    classes: list[str]
    notes: list[str]


def read_table(
    path: Path,
    label: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Table:
    """Read a CSV or TSV file. Without ``label``, the last column is the label.

    ``columns`` names the only columns to predict from, in the order wanted.
    """
    encoding = encoding or find_encoding(path)
    try:
        with duckdb.connect(config=_NO_NETWORK) as database:
            database.execute("SET enable_progress_bar = false")
            header = load_cells(database, path, encoding, label)
            position = (
                len(header.names) - 1 if label is None else header.require(label, "data.label")
            )
            table = _assemble(
                Cells(database, header.delimiter, decimal),
                header.names,
                position,
                choose_columns(header, position, columns, drop),
                {header.require(name, "data.categorical") for name in categorical},
            )
    except UnicodeError as error:
        raise UserError(f"{path} is not {encoding} ({error}); set data.encoding") from None
    except (UserError, duckdb.Error) as error:
        raise UserError(f"{path}: {str(error).splitlines()[0]}") from None
    if encoding not in ("ascii", "utf-8", "utf-8-sig"):
        table.notes.insert(0, f"read {path.name} as {encoding}")
    return table


def choose_columns(
    header: Header, label: int, columns: Sequence[str] | None, drop: Sequence[str]
) -> list[int]:
    """Return the positions of the columns to predict from."""
    left_out = {label, *(header.require(name, "data.drop") for name in drop)}
    chosen = [header.require(name, "data.columns") for name in columns or ()]
    if label in chosen:
        raise UserError(f"data.columns: {header.names[label]!r} is the label")
    return [
        each for each in dict.fromkeys(chosen or range(len(header.names))) if each not in left_out
    ]


def _assemble(
    cells: Cells, names: list[str], label: int, chosen: list[int], categorical: set[int]
) -> Table:
    if cells.n_rows == 0:
        raise UserError("there are no rows below the header")
    census, notes = cells.census(), []
    classes, y = _read_label(cells, names[label], label, census.get(label))
    labelled = y >= 0
    if not labelled.all():
        notes.append(f"left out {np.sum(~labelled)} rows that have no label")

    numeric, categories = [], []
    for position in (each for each in chosen if each in census):
        name, column = names[position], census[position]
        if not name:
            notes.append(f"left out column {position + 1}, which has no name")
        elif column.n_filled == 0:
            notes.append(f"left out column {name!r}, which has no values")
        elif position not in categorical and _is_numeric(name, column):
            numeric.append(position)
        else:
            levels, codes = _read_levels(cells, name, position)
            if position not in categorical and _nearly_all_differ(levels, codes):
                notes.append(f"left out column {name!r}, which differs in nearly every row")
            elif len(levels) > MOST_LEVELS:
                raise UserError(
                    f"column {name!r} has {len(levels):,} levels and the limit is {MOST_LEVELS:,}; "
                    "put it in data.drop"
                )
            else:
                categories.append(Category(name, levels, codes[labelled]))
    if not numeric and not categories:
        raise UserError("no column is left to predict from")

    numbers = cells.numbers(numeric)[labelled]
    for position, too_large in zip(numeric, np.isinf(numbers).any(axis=0), strict=True):
        if too_large:
            raise UserError(f"column {names[position]!r} has a number too large for float64")
    columns = Columns([names[position] for position in numeric], numbers, categories)
    return Table(columns, y[labelled], classes, notes)


def _is_numeric(name: str, column: Census) -> bool:
    """Tell numbers from words. What is neither is an error: as a category it would mislead."""
    if column.stray is None:
        return True
    text, row = column.stray
    remedy = "name the column in data.categorical or data.drop"
    if 2 * column.n_numbers >= column.n_filled:
        raise UserError(
            f"column {name!r} holds numbers, but data row {row} has {text!r}; mend it, or {remedy}"
        )
    if 2 * column.n_figures >= column.n_filled:
        raise UserError(
            f"column {name!r} holds dates, amounts or codes, such as {text!r} in data row {row}; "
            f"write them as plain numbers, or {remedy}"
        )
    return False


def _read_levels(cells: Cells, name: str, position: int) -> tuple[list[str], Array]:
    levels, codes = cells.words(position)
    if not _nearly_all_differ(levels, codes):
        seen: dict[str, str] = {}
        for level in levels:
            twin = seen.setdefault(level.casefold(), level)
            if twin != level:
                raise UserError(
                    f"column {name!r} has both {twin!r} and {level!r}; spell them alike, "
                    "or tell them apart by more than letter case"
                )
    return levels, codes


def _nearly_all_differ(levels: list[str], codes: Array) -> bool:
    n_filled = int(np.sum(codes >= 0))
    return n_filled >= _FEWEST_ROWS_TO_JUDGE and len(levels) > 0.9 * n_filled


def _read_label(
    cells: Cells, name: str, position: int, column: Census | None
) -> tuple[list[str], Array]:
    """Return the classes, and each row's number among them or -1."""
    if column is None or column.stray is None:
        values = cells.numbers([position])[:, 0]
        distinct = np.unique(values[~np.isnan(values)])
        classes = [f"{value:.15g}" for value in distinct]
        y = np.where(np.isnan(values), -1, distinct.searchsorted(values))
    elif 10 * column.n_numbers >= 9 * column.n_filled:
        text, row = column.stray
        raise UserError(f"label column {name!r} holds numbers, but data row {row} has {text!r}")
    else:
        classes, y = _read_levels(cells, name, position)
        for word in classes:
            if word.casefold() in set(MISSING_WORDS) - {"none", "-"}:
                raise UserError(
                    f"label column {name!r} has {word!r}; leave a missing label blank, "
                    "or give that class another name"
                )
    if len(classes) < 2:
        raise UserError(f"label column {name!r} needs two classes, but has only {classes}")
    if len(classes) > MOST_CLASSES or _nearly_all_differ(classes, y):
        raise UserError(
            f"label column {name!r} has {len(classes):,} different values, so it does not hold "
            f"classes (the limit is {MOST_CLASSES:,})"
        )
    return classes, y
