"""Load a delimited text file into DuckDB, with every cell as text."""

import csv
import itertools
import shutil
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import duckdb

from jaxlogreg.errors import UserError, suggest
from jaxlogreg.files.text import open_text

MOST_COLUMNS = 100_000
_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 50
_LONGEST_LINE = 16 << 20


class Header(NamedTuple):
    """The line of column names. Column i is ``c<i>`` in SQL, so no name ever enters a query."""

    names: list[str]
    delimiter: str
    line: int

    def find(self, name: str) -> int | None:
        """Return the position of a column, ignoring case and outer spaces if there is no other."""
        if name in self.names:
            return self.names.index(name)
        folded = [_fold(each) for each in self.names]
        return folded.index(_fold(name)) if folded.count(_fold(name)) == 1 else None

    def require(self, name: str, setting: str) -> int:
        """Return the position of a column that ``setting`` names."""
        position = self.find(name)
        if position is None:
            choices = filter(None, self.names)
            raise UserError(f"{setting}: there is no column {name!r}; {suggest(name, choices)}")
        return position


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _find_header(lines: Iterable[str], label: str | None) -> Header:
    """Take the widest reading of an early line that names the label; lines above it are a title."""
    top = list(itertools.islice(lines, _MOST_LINES_ABOVE_HEADER))
    readings = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(top, delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                readings.append(Header([name.strip() for name in row], delimiter, reader.line_num))
        except csv.Error:  # Under the wrong delimiter a wide line is one field, past csv's limit.
            continue
    named = [header for header in readings if label and header.find(label) is not None]
    header = max(
        named or readings,
        key=lambda header: (sum(map(bool, header.names)), -header.line),
        default=None,
    )
    if header is None or not any(header.names):
        raise UserError("the file is empty")
    if len(header.names) < 2:
        raise UserError("the file has one column; separate columns by commas, semicolons or tabs")
    if len(header.names) > MOST_COLUMNS:
        raise UserError(
            f"the file has {len(header.names):,} columns; the limit is {MOST_COLUMNS:,}"
        )
    for name, count in Counter(header.names).items():
        if name and count > 1:
            raise UserError(f"line {header.line} names {count} columns {name!r}; rename them")
    return header


def load_cells(
    database: duckdb.DuckDBPyConnection, path: Path, encoding: str, label: str | None
) -> Header:
    """Fill the table ``lines`` with the rows below the header, in order."""
    with open_text(path, encoding) as source:
        header = _find_header(source, label)
    if label is not None:
        header.require(label, "data.label")
    with tempfile.TemporaryDirectory() as folder:
        # DuckDB reads only this copy: it is UTF-8, and its name is no URL or pattern.
        copy = Path(folder) / "rows.csv"
        with open_text(path, encoding) as source, copy.open("w", encoding="utf-8") as target:
            # Blank lines stand in for the header and title, so that line numbers stay true.
            target.writelines("\n" for _ in itertools.islice(source, header.line))
            shutil.copyfileobj(source, target)
        database.execute(
            """CREATE TABLE lines AS FROM read_csv(
                ?, delim = ?, columns = ?, max_line_size = ?, header = false, auto_detect = false,
                quote = '"', escape = '"', store_rejects = true)""",
            [
                str(copy),
                header.delimiter,
                {f"c{position}": "VARCHAR" for position in range(len(header.names))},
                _LONGEST_LINE,
            ],
        )
    reject = database.execute(
        r"""SELECT line, error_type FROM reject_errors
        WHERE NOT regexp_full_match(csv_line, '[\s,;|\x1a]*') ORDER BY line LIMIT 1"""
    ).fetchone()
    if reject is not None:
        line, kind = reject
        raise UserError(
            f"line {line} does not fit the {len(header.names)} columns of line {header.line} "
            f"({kind.lower()}); mend or delete it"
        )
    return header
