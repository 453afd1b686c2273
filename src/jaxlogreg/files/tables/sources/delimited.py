"""Read delimited text, a bundle at a time: typed by DuckDB if it is clean, and mended if not."""

import codecs
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

import duckdb
import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.cells.batch import Batch, Cells, Texts
from jaxlogreg.files.tables.cells.numbers import MISSING_WORDS
from jaxlogreg.files.tables.names import Names
from jaxlogreg.files.tables.paths import File, reading, temporary_folder, writing_temporary_files
from jaxlogreg.files.tables.request import Options
from jaxlogreg.files.tables.sources.base import Form, Query
from jaxlogreg.files.tables.sources.bundles import Bundle, bundles
from jaxlogreg.files.tables.sources.database import (
    NAN,
    Fetcher,
    Selection,
    in_threads,
    literal_path,
)
from jaxlogreg.files.tables.sources.header import find_header
from jaxlogreg.files.tables.sources.pieces import LONGEST_LINE
from jaxlogreg.files.tables.sources.records import PADDING, records
from jaxlogreg.files.text import UTF8, find_encoding, open_text


class DelimitedFile:
    """A `Source` of text. A batch starts below so many lines."""

    def __init__(self, file: File, sought: Collection[str], options: Options) -> None:
        """Find the encoding and the header, which should have the names ``sought``."""
        self._file, self._options, self._fetcher = file, options, Fetcher()
        self._encoding = self._find_encoding()
        with self._open() as text:
            self._header = header = find_header(text, sought, options)
        self.names = Names(header.names, options, f"line {header.line}")
        self.notes = [*header.notes]
        if self._encoding not in UTF8 and options.encoding is None:
            self.notes.insert(0, f"read {file.name} as {self._encoding}")
        self.delimiter = header.delimiter
        self.comma_is_taken = header.delimiter == "," and len(header.names) > 1

    def _find_encoding(self) -> str:
        if self._options.encoding is None:
            with reading(self._file.name):
                return find_encoding(self._file.path)
        try:
            "".encode(self._options.encoding)
        except LookupError:
            setting = self._options.spell("encoding")
            raise UserError(f"{setting}: {self._options.encoding!r} is no encoding") from None
        return codecs.lookup(self._options.encoding).name

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        encoding = "utf-8" if self._encoding == "ascii" else self._encoding
        try:
            with reading(self._file.name), open_text(self._file.path, encoding) as text:
                yield text
        except UnicodeError as error:
            reason, setting = getattr(error, "reason", error), self._options.spell("encoding")
            raise UserError(f"not all of it is {encoding} ({reason}); set {setting}") from None

    def place(self, start: int, row: int) -> str:
        """Say on which line a row of a batch begins."""
        with self._open() as text:
            lines = itertools.islice(text, start, None)
            rows = records(lines, start, self._header, self._options, Counter())
            line, _ = next(itertools.islice(rows, row, None), (start + row + 1, None))
        return f"line {line}"

    def batches(self, query: Query) -> Iterator[Batch]:
        """Yield a share of the rows. Those of other shares are passed over, and not parsed."""
        width = len(self._header.names)
        with ExitStack() as stack:
            text = stack.enter_context(self._open())
            saved = bundles(text, self._header, query.share, temporary_folder(stack))
            read = partial(self._read, query)
            yield from stack.enter_context(closing(in_threads(read, saved, width)))

    def _read(self, query: Query, bundle: Bundle) -> Batch:
        """Parse a bundle: once if it is clean, and else again with more care."""
        needs_care = query.decimal is None or self._options.missing or bundle.has_false_numbers
        instead = {Form.STORED: Form.TEXT, Form.PLAIN: Form.GAPPY if needs_care else Form.PLAIN}
        forms = [instead.get(form, form) for form in query.forms]
        is_tidy = bundle.has_spaced_quotes
        mended = self._tidy(bundle) if is_tidy else None
        while True:
            try:
                columns = self._parse(bundle.path, query._replace(forms=forms))
            except duckdb.Error as error:
                if Form.PLAIN in forms and isinstance(error, duckdb.ConversionException):
                    forms = [Form.GAPPY if form is Form.PLAIN else form for form in forms]
                    continue
                if is_tidy:
                    raise UserError(str(error).splitlines()[0]) from None
            else:
                doubtful = [not isinstance(c, Texts) and np.isinf(c).any() for c in columns]
                if is_tidy or not self._has_other_lines(bundle, columns, query.positions):
                    if not any(doubtful):
                        bundle.path.unlink()
                        return Batch(bundle.start, _length(columns[0]), columns, mended)
                    forms = [Form.TEXT if d else f for d, f in zip(doubtful, forms, strict=True)]
                    continue
            is_tidy, mended = True, self._tidy(bundle)

    def _tidy(self, bundle: Bundle) -> Counter[str]:
        """Write a bundle again with only data rows, all of one width. Return what was done."""
        lines, mended = io.StringIO(bundle.text()), Counter[str]()
        rows = records(lines, bundle.start, self._header, self._options, mended)
        with writing_temporary_files(), bundle.path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, delimiter=self._header.delimiter, lineterminator="\n")
            writer.writerows(cells for _, cells in rows)
        return mended

    def _parse(self, path: Path, query: Query) -> list[Cells]:
        """Run one query. Column i is ``c<i>`` in SQL, so no name enters it."""
        wanted = list(zip(query.positions, query.forms, strict=True))
        typed = set(query.positions) - {at for at, form in wanted if form is not Form.PLAIN}
        types = ", ".join(
            f"c{at}: '{'DOUBLE' if at in typed else 'VARCHAR'}'"
            for at in range(len(self._header.names))
        )
        expressions = [_expression(at, form, at in typed, query.decimal) for at, form in wanted]
        missing = {"missing": ["", *self._options.missing]}
        return self._fetcher.fetch(
            expressions,
            f"""FROM read_csv($path, columns = {{{types}}}, delim = $delimiter, quote = '"',
                escape = '"', decimal_separator = $decimal, new_line = '\\n', header = false,
                max_line_size = {4 * LONGEST_LINE}, buffer_size = {8 * LONGEST_LINE},
                auto_detect = false, hive_partitioning = false, compression = 'none')""",
            path=literal_path(path),
            delimiter=self._header.delimiter,
            decimal=query.decimal or ".",
            **(missing if any("$missing" in each.sql for each in expressions) else {}),
        )

    def _has_other_lines(self, bundle: Bundle, columns: list[Cells], positions: list[int]) -> bool:
        """Tell whether a row may be a second header, or have nothing between its delimiters."""
        names = self._header.names
        if len(names) == 1:
            return False
        if all(
            any(names[at] in text for text in each.texts)
            if isinstance(each, Texts)
            else np.isinf(each).any()
            for each, at in zip(columns, positions, strict=True)
        ):
            return True
        blank = np.ones(_length(columns[0]), bool)
        for each in columns:
            if isinstance(each, Texts):
                blank &= np.array([not text.strip() for text in each.texts], bool)[each.codes]
            else:
                blank &= np.isnan(each)
            if not blank.any():
                return False
        filler = re.escape(PADDING + self._header.delimiter)
        return bool(re.search(rf"\n[{filler}]+\n", f"\n{bundle.text()}\n"))


def _length(column: Cells) -> int:
    return len(column.codes if isinstance(column, Texts) else column)


def _expression(position: int, form: Form, is_typed: bool, decimal: str | None) -> Selection:
    column = f"c{position}"
    if is_typed:
        return Selection(f"coalesce({column}, {NAN})")
    if form is Form.TEXT:
        return Selection(column, is_text=True)
    # False numbers are spoiled, and so is a point unless it is known to be the decimal mark.
    figure = f"replace(replace({column}, '_', '!'), '+-', '!')"
    figure = figure if decimal == "." else f"replace({figure}, '.', '!')"
    figure = f"replace({figure}, ',', '.')" if decimal == "," else figure
    # Infinity marks a cell that is neither a plain number nor missing.
    words = ", ".join(f"'{word}'" for word in MISSING_WORDS)
    return Selection(
        f"coalesce(TRY_CAST({figure} AS DOUBLE), CASE WHEN {column} IS NULL "
        f"OR list_contains($missing, trim({column})) OR lower(trim({column})) IN ({words}) "
        f"THEN {NAN} ELSE 'inf'::DOUBLE END)"
    )
