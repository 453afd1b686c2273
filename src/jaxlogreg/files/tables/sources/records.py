"""Walk a text table row by row: the slow way, for files that DuckDB refuses and for messages."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.request import Options
from jaxlogreg.files.tables.sources.header import Header, csv_reader
from jaxlogreg.wording import counted

PADDING = '\ufeff\xa0" \t'
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? selected\.")


def _closed_up(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    after_quote = re.compile(rf'" +(?={re.escape(delimiter)}|$)')
    for line in lines:
        yield after_quote.sub('"', line) if '" ' in line and delimiter != " " else line


def records(
    lines: Iterable[str], start: int, header: Header, options: Options, mended: Counter[str]
) -> Iterator[tuple[int, list[str]]]:
    """Yield each data row's line and cells, and count in ``mended`` what was done to the rest.

    ``lines`` begin with a row, below ``start`` lines of the file.
    """
    reader = csv_reader(_closed_up(lines, header.delimiter), header.delimiter, strict=True)
    width, end = len(header.names), start
    needed = max(position for position, name in enumerate(header.names) if name) + 1
    try:
        for cells in reader:
            line, end = end + 1, start + reader.line_num
            if width == 1 and not cells:
                yield line, [""]
            elif width > 1 and not any(map(str.strip, cells)):
                mended["left out {} with nothing between the delimiters"] += len(cells) > 1
            elif len(cells) == 1 < width and _ROW_COUNT.fullmatch(cells[0].strip()):
                mended["left out {} that gave the number of rows"] += 1
            elif _repeats(cells, header):
                if options.repeated_headers is None:
                    raise UserError(
                        f"line {line} repeats the header; delete it, or set "
                        f"{options.spell('repeated_headers')} to skip"
                    )
                mended["left out {} that repeated the header"] += 1
            elif len(cells) == width:
                yield line, cells
            elif _fits(cells, line, needed, header, options, mended):
                yield line, (cells + [""] * width)[:width]
    except csv.Error as error:
        raise UserError(
            f"line {end + 1} has a quote that is not closed where its cell ends ({error}); "
            'put the whole cell in quotes, and write a quote inside it as ""'
        ) from None


def _repeats(cells: list[str], header: Header) -> bool:
    return len(cells) == len(header.names) > 1 and all(
        cell.strip(PADDING) == name for cell, name in zip(cells, header.names, strict=True)
    )


def _fits(
    cells: list[str], line: int, needed: int, header: Header, options: Options, mended: Counter[str]
) -> bool:
    """Tell whether to keep a row of another width than the header's."""
    width = len(header.names)
    is_long = any(map(str.strip, cells[width:]))
    if not is_long and len(cells) >= needed:
        return True
    if options.ragged == "skip":
        mended["left out {} with too few or too many cells"] += 1
        return False
    if options.ragged == "pad" and not is_long:
        mended["padded {} with blank cells"] += 1
        return True
    if is_long:
        fault, remedy = f"one past column {header.names[needed - 1]!r}", "skip"
    else:
        fault, remedy = f"none for column {header.names[needed - 1]!r}", "skip or pad"
    raise UserError(
        f"line {line} does not fit the {width} columns of line {header.line or 1}: it has "
        f"{counted(len(cells), 'cell')}, and {fault}; mend it, or set "
        f"{options.spell('ragged')} to {remedy}"
    )
