"""Cut a text table into pieces of whole rows, and deal them out to the processes in runs."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, TextIO

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.team import Share

LONGEST_LINE = 2 << 20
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


def pieces(text: TextIO, n_above: int, share: Share | None, size: int) -> Iterator[Piece]:
    """Yield a share of the lines below the first ``n_above``; with none, only the first piece."""
    for _ in range(n_above):
        text.readline()
    if share is None:
        yield from itertools.islice(_cut(text, n_above, size), 1)
        return
    if share.n_parts == 1:
        yield from _cut(text, n_above, size)
        return
    top, n_done = text.tell(), 0
    length = sum(map(len, iter(partial(text.read, size), "")))
    text.seek(top)
    size = min(size, length // (_PIECES_IN_SHARE * share.n_parts) + 1)
    for piece in _cut(text, n_above, size):
        part = n_done * share.n_parts // length
        if part > share.part:
            return
        if part == share.part:
            yield piece
        n_done += len(piece.text)


def _cut(text: TextIO, start: int, size: int) -> Iterator[Piece]:
    """Cut outside quotes. Empty lines go with the row below, so those at the end are dropped."""
    n_empty = 0
    while block := text.read(size):
        end = start + n_empty + block.count("\n")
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
