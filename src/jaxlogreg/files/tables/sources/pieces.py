"""Cut a text table into pieces of whole rows, and deal them out to the processes in runs."""

import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.team import Share

LONGEST_LINE = 2 << 20
PIECE_CHARACTERS = 16 << 20
_FIRST_CHARACTERS = 1 << 20
_CELLS_IN_PIECE = 2 << 20
_SAMPLE_CHARACTERS = 1 << 16
_PIECES_IN_SHARE = 8


class Piece(NamedTuple):
    """Whole rows, below ``start`` lines."""

    start: int
    text: str


def read_line(text: TextIO, number: int) -> str:
    """Return the rest of a line, unless it is too long."""
    line = text.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        raise UserError(f"line {number} is longer than the limit of {LONGEST_LINE:,} characters")
    return line


def pieces(text: TextIO, n_above: int, n_columns: int, share: Share | None) -> Iterator[Piece]:
    """Yield a share of the lines below the first ``n_above``; with none, a small first piece."""
    for _ in range(n_above):
        text.readline()
    if share is None:
        yield from itertools.islice(
            _cut(text, n_above, n_columns, _SAMPLE_CHARACTERS + 32 * n_columns), 1
        )
        return
    size = PIECE_CHARACTERS
    if share.n_parts == 1:
        yield from _cut(text, n_above, n_columns, size)
        return
    # The length of the text is not known, but that of the file is. Each process cuts alike.
    n_bytes, n_done = os.fstat(text.fileno()).st_size, 0
    size = min(size, n_bytes // (_PIECES_IN_SHARE * share.n_parts) + 1)
    for piece in _cut(text, n_above, n_columns, size):
        position = min(n_done, os.lseek(text.fileno(), 0, os.SEEK_CUR) - 1)
        part = position * share.n_parts // n_bytes
        if part > share.part:
            return
        if part == share.part:
            yield piece
        n_done += len(piece.text)


def _cut(text: TextIO, start: int, n_columns: int, most: int) -> Iterator[Piece]:
    """Cut outside quotes. Empty lines go with the row below, so those at the end are dropped."""
    n_empty, size = 0, min(_FIRST_CHARACTERS, most)
    while block := text.read(size):
        n_lines = block.count("\n")
        size = min(len(block) * _CELLS_IN_PIECE // (n_columns * n_lines + 1) + 1, most)
        end = start + n_empty + n_lines
        parts, n_more = ["\n" * n_empty, block], 0
        is_quoted = '"' in block and block.count('"') % 2 == 1
        # An inch sign looks like an open quote, so the search for its end is bounded.
        while (not n_more or is_quoted) and n_more < LONGEST_LINE:
            if not (line := read_line(text, end + 1)):
                break
            parts.append(line)
            is_quoted ^= line.count('"') % 2 == 1
            end, n_more = end + line.endswith("\n"), n_more + len(line)
        rows, n_empty = "".join(parts), 0
        if rows.endswith(("\n\n", "\x1a")):  # Old programs end a file with Ctrl-Z.
            whole = rows.rstrip("\x1a")
            kept = whole.rstrip("\n")
            rows = kept and kept + "\n"
            n_empty = max(len(whole) - len(rows), 0)
        if rows not in ("", "\n"):
            yield Piece(start, rows)
        start = end - n_empty
