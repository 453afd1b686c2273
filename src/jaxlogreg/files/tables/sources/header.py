"""Find the delimiter of a text table, and the line that names its columns."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, TextIO

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.names import fold, require_few_columns
from jaxlogreg.files.tables.request import Options
from jaxlogreg.files.tables.sources.pieces import LONGEST_LINE, read_line

_DELIMITERS = ",;\t|"
_TOP_LINES = 100
_TOP_CHARACTERS = 1 << 18
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_RULE = re.compile(r"(?=.*---)[-+:,;|\s]+")  # What SQL shells and Markdown put below a header.


class Header(NamedTuple):
    """The top of a text table.

    Attributes:
        names: The cells of the header, without outer spaces.
        delimiter: The character between cells.
        line: The line on which the header ends, or 0 if there is none.
        notes: What is left out.
    """

    names: list[str]
    delimiter: str
    line: int
    notes: list[str]


class _Line(NamedTuple):
    cells: list[str]
    start: int
    end: int
    n_filled: int
    n_numbers: int
    n_sought: int


def csv_reader(lines: Iterable[str], delimiter: str, *, strict: bool) -> Any:
    """Return a reader that takes a cell as long as a line may be, and spaces before a quote."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def find_header(text: TextIO, sought: Collection[str], options: Options) -> Header:
    """Read the top of a file. ``sought`` are names that the header should have."""
    top = _read_top(text, options.header_line or 0)
    folded = {fold(name) for name in sought}
    offered, joined = _delimiters(options), "".join(top)
    present = [each for each in offered if each in joined or each == offered[0]]
    readings = {each: _split(top, each, folded) for each in present}
    delimiter = max(readings, key=lambda each: _fitness(readings[each], each))
    lines = readings[delimiter]
    if options.delimiter is None and _are_undivided(lines):
        spaced = _split(top, " ", folded)
        if _fitness(spaced, " ")[0] > _fitness(lines, delimiter)[0]:
            delimiter, lines = " ", spaced
    if not lines:
        raise UserError("the file is empty")
    if options.header_line == 0:
        names = [f"column{number + 1}" for number in range(len(lines[0].cells))]
        header = _Line(names, 0, 0, len(names), 0, 0)
    else:
        header = _choose(lines, options)
    require_few_columns(len(header.cells))

    below = [line for line in lines if line.start > header.end]
    if below and header.end and _RULE.fullmatch(top[below[0].start - 1]):
        header, below = header._replace(end=below[0].end), below[1:]
    if delimiter != "," and _have_row_names(below, len(header.cells), top):
        header = header._replace(cells=["", *header.cells])
    notes = [
        f"left out column {position + 1}, which has no name"
        for position, name in enumerate(header.cells)
        if not name and any(any(line.cells[position : position + 1]) for line in below)
    ]
    if lines[0].start < header.start and options.header_line is None:
        notes.insert(0, f"took line {header.start} for the header, and left out what is above it")
    return Header(header.cells, delimiter, header.end, notes)


def _delimiters(options: Options) -> str:
    given = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.delimiter or "", options.delimiter)
    if given is not None and (len(given) != 1 or given in '"\r\n' or not given.isascii()):
        raise UserError(f"{options.spell('delimiter')} must be one character, tab or space")
    return given or _DELIMITERS


def _read_top(text: TextIO, header_line: int) -> list[str]:
    top, size = list[str](), 0
    while len(top) < header_line + (_TOP_LINES if size < _TOP_CHARACTERS else 8):
        if not (line := read_line(text, len(top) + 1)):
            break
        top.append(line)
        size += len(line)
    return top


def _split(top: list[str], delimiter: str, sought: set[str]) -> list[_Line]:
    """Return the lines that are not blank, as one delimiter cuts them."""
    reader, lines, end = csv_reader(top, delimiter, strict=False), list[_Line](), 0
    with suppress(csv.Error):
        for row in reader:
            cells, start, end = [cell.strip() for cell in row], end + 1, reader.line_num
            if filled := list(filter(None, cells)):
                words = [cell for cell in filled if not _NUMBER.fullmatch(cell)]
                named = sought.intersection(map(fold, words if len(lines) > 8 else filled))
                lines.append(
                    _Line(cells, start, end, len(filled), len(filled) - len(words), len(named))
                )
    return lines


def _fitness(lines: list[_Line], delimiter: str) -> tuple[int, int, bool, int]:
    """Prefer the delimiter that shows the names sought, then one that cuts lines alike.

    Commas lose a tie, as they also stand in names and in numbers.
    """
    widths = Counter(len(line.cells) for line in lines if len(line.cells) > 1)
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    return (
        max((line.n_sought for line in lines), default=0),
        count,
        count > 0 and delimiter != ",",
        width,
    )


def _are_undivided(lines: list[_Line]) -> bool:
    """Tell whether the first line is one cell, and no line has as many cells as it has words."""
    return bool(lines) and all(len(line.cells) < len(lines[0].cells[0].split()) for line in lines)


def _have_row_names(lines: list[_Line], width: int, top: list[str]) -> bool:
    """Tell whether each row begins with a name or number that the header leaves out, as in R."""
    names = [line.cells[0] for line in lines]
    are_counted = any(names == [*map(str, range(first, first + len(names)))] for first in (0, 1))
    return (
        all(len(line.cells) == width + 1 for line in lines)
        and any(line.cells[-1] for line in lines)
        and len(set(names)) == len(names) > 1
        and (are_counted or all(top[line.start - 1].startswith('"') for line in lines))
    )


def _recurs(line: _Line, below: list[_Line]) -> bool:
    """Tell whether most of a line's words stand again in their columns, as levels do."""
    others = [each.cells for each in below if each.cells != line.cells]
    n_recurring = sum(
        any(cells[at : at + 1] == [cell] for cells in others)
        for at, cell in enumerate(line.cells)
        if cell
    )
    return 2 * n_recurring >= line.n_filled


def _choose(lines: list[_Line], options: Options) -> _Line:
    setting = options.spell("header_line")
    if options.header_line is not None:
        for line in lines:
            if line.start == options.header_line:
                return line
        raise UserError(f"{setting}: line {options.header_line} has no names")

    widest = max(line.n_filled for line in lines)
    candidates = list[_Line]()
    for index, line in enumerate(lines):
        # A header may leave one column unnamed. Data ends the search below a full line of words.
        is_below = any(
            not each.n_numbers and each.n_filled >= max(widest - 1, 2) for each in candidates
        )
        if is_below and (line.n_numbers or _recurs(line, lines[index + 1 :])):
            break
        candidates.append(line)

    def rank(line: _Line) -> tuple[bool, int, bool, bool, int]:
        is_wide = line.n_filled >= min(2, widest)
        is_worded = 2 * line.n_numbers < line.n_filled
        is_full = line.n_filled >= widest - 1
        return is_wide, line.n_sought, is_worded, is_full, len(line.cells) if line.n_sought else 0

    header = max(candidates, key=rank)
    if not header.n_sought and 2 * header.n_numbers >= header.n_filled:
        raise UserError(
            f"line {header.start} holds numbers where the names of the columns should be; add a "
            f"header, or set {setting} to 0 to call them column1, column2 and so on"
        )
    return header
