"""Decide which cells are numbers, and turn columns of text cells into arrays."""

from typing import Literal, NamedTuple

import duckdb
import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.model.arrays import Array

MISSING_WORDS = ("na", "n/a", "#n/a", "nan", "null", "none", "?", "-", ".")
"""What people type for a missing number. In a column of words these are words."""

_GAP = r"[ '\x{2019}\x{a0}\x{202f}]"


def _number_pattern(mark: str, other: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}((\{other}|{_GAP})\d{{3}})+"
    return rf"[-+\x{{2212}}]?(({whole})(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?"


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}

# One row for each cell that is not blank, so that a query's size does not grow with the columns.
_CELLS = r"""
CREATE TABLE cells AS
WITH raw AS (UNPIVOT (SELECT rowid AS row, * FROM lines) ON COLUMNS(* EXCLUDE row)),
trimmed AS (
    SELECT row, name[2:]::INTEGER AS position,
        regexp_replace(value, '^[\s\x{a0}]+|[\s\x{a0}]+$', '', 'g') AS text
    FROM raw)
SELECT *, regexp_full_match(text, {point}) AS by_point,
    regexp_full_match(text, {comma}) AS by_comma,
    lower(text) IN {missing} AS missing
FROM trimmed WHERE text <> ''
"""


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Census(NamedTuple):
    """What one column's cells look like. Examples are None where there is no such cell.

    Attributes:
        n_filled: Cells that are not blank, and not a word for missing.
        n_numbers: Those that are numbers.
        n_figures: Those that have digits and no letters, as dates and amounts do.
        stray: The first that is not a number, and its row.
    """

    n_filled: int
    n_numbers: int
    n_figures: int
    stray: tuple[str, int] | None


class Cells:
    """The cells of the table ``lines``. Rows that are wholly blank do not count."""

    def __init__(
        self, database: duckdb.DuckDBPyConnection, delimiter: str, decimal: Literal[".", ","] | None
    ) -> None:
        """Classify every cell; ``decimal`` is the decimal mark, if the user gave one."""
        self._database = database
        query = _CELLS.replace("{point}", _literal(_PATTERNS["."]))
        query = query.replace("{comma}", _literal(_PATTERNS[","]))
        database.execute(query.replace("{missing}", str(MISSING_WORDS)))
        self._rows = self._fetch("SELECT DISTINCT row FROM cells ORDER BY row")["row"]
        self.n_rows = len(self._rows)
        self.decimal = decimal or self._decimal_mark(delimiter)
        self._is_number = "by_point" if self.decimal == "." else "by_comma"

    def _fetch(self, query: str, *parameters: object) -> dict[str, Array]:
        return dict(self._database.execute(query, parameters).fetchnumpy())

    def _decimal_mark(self, delimiter: str) -> str:
        """Find the mark from cells that only one of the two can explain, such as 1.5 or 1,25."""
        [(points, commas, unsure)] = self._database.execute(
            """SELECT count(*) FILTER (by_point AND NOT by_comma),
                count(*) FILTER (by_comma AND NOT by_point),
                min(text) FILTER (by_point AND by_comma AND regexp_matches(text, '[.,]'))
            FROM cells"""
        ).fetchall()
        if points or commas:
            return "." if points >= commas else ","
        if unsure is None or (delimiter == "," and "," not in unsure):
            return "."
        raise UserError(
            f'{unsure!r} could have decimals or thousands; set data.decimal to "." or ","'
        )

    def census(self) -> dict[int, Census]:
        """Describe each column that has any cell, by position."""
        rows = self._database.execute(
            rf"""SELECT position, count(*) FILTER (NOT missing),
                count(*) FILTER ({self._is_number}),
                count(*) FILTER (regexp_full_match(text, '[^\pL]*\d[^\pL]*(T\d[^\pL]*Z?)?')),
                arg_min(text, row) FILTER (NOT {self._is_number} AND NOT missing),
                min(row) FILTER (NOT {self._is_number} AND NOT missing)
            FROM cells GROUP BY position"""  # noqa: S608  (Only our own names are put in.)
        ).fetchall()
        return {
            position: Census(
                filled, numbers, figures, text and (text, int(self._rows.searchsorted(row)) + 1)
            )
            for position, filled, numbers, figures, text, row in rows
        }

    def numbers(self, positions: list[int]) -> Array:
        """Return these columns as a matrix with NaN for missing."""
        found = self._fetch(
            rf"""SELECT row, position, CAST(translate(
                regexp_replace(text, ?, '', 'g'), ',' || chr(8722), '.-') AS DOUBLE) AS number
            FROM cells WHERE {self._is_number} AND position IN (SELECT unnest(?::INTEGER[]))""",  # noqa: S608
            rf"{_GAP}|\{',' if self.decimal == '.' else '.'}",
            positions,
        )
        matrix = np.full((self.n_rows, len(positions)), np.nan)
        place_of = np.zeros(max(positions, default=0) + 1, np.intp)
        place_of[positions] = np.arange(len(positions))
        matrix[self._rows.searchsorted(found["row"]), place_of[found["position"]]] = found["number"]
        return matrix

    def words(self, position: int) -> tuple[list[str], Array]:
        """Return a column's distinct values, sorted, and each row's number among them, or -1."""
        found = self._fetch(
            """SELECT nfc_normalize(text) AS level, list(row) AS rows
            FROM cells WHERE position = ? GROUP BY level ORDER BY level""",
            position,
        )
        codes = np.full(self.n_rows, -1)
        for code, rows in enumerate(found["rows"]):
            codes[self._rows.searchsorted(rows)] = code
        return list(found["level"]), codes
