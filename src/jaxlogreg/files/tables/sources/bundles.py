"""Save runs of rows as small UTF-8 files. DuckDB reads only these, whatever the user's file is."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from jaxlogreg.files.tables.paths import writing_temporary_files
from jaxlogreg.files.tables.sources.base import CELLS_IN_BATCH
from jaxlogreg.files.tables.sources.header import Header
from jaxlogreg.files.tables.sources.pieces import pieces
from jaxlogreg.files.tables.team import Share

_SAMPLE_CHARACTERS = 1 << 16
_PIECE_CHARACTERS = 1 << 17  # Small enough to stay in the processor's cache.
_BUNDLE_BYTES = 15 << 20
_FIRST_BYTES = 1 << 20


class Bundle(NamedTuple):
    """Whole rows, below ``start`` lines, and what in them DuckDB would misread.

    Attributes:
        has_false_numbers: Whether there is a text such as 1_0 or +-1, which it takes for a number.
        has_spaced_quotes: Whether spaces stand before a quoted cell, or divide the cells.
    """

    start: int
    path: Path
    has_false_numbers: bool = False
    has_spaced_quotes: bool = False

    def text(self) -> str:
        """Return the rows."""
        return self.path.read_bytes().decode()


def bundles(text: TextIO, header: Header, share: Share | None, folder: Path) -> Iterator[Bundle]:
    """Yield a share of the rows, or the first few. The first bundle is small."""
    width = len(header.names)
    size = _PIECE_CHARACTERS if share else _SAMPLE_CHARACTERS + 32 * width
    own, most = pieces(text, header.line, share, size), min(_FIRST_BYTES, _BUNDLE_BYTES)
    for first in own:
        bundle = Bundle(first.start, folder / str(first.start))
        for piece in itertools.chain([first], own):
            content = piece.text.encode()
            with writing_temporary_files(), bundle.path.open("ab") as file:
                file.write(content)
                n_bytes = file.tell()
            if _has_false_numbers(content):
                bundle = bundle._replace(has_false_numbers=True)
            if _has_spaced_quotes(piece.text, header.delimiter):
                bundle = bundle._replace(has_spaced_quotes=True)
            if n_bytes >= most or (piece.start - first.start) * width >= CELLS_IN_BATCH:
                break
        yield bundle
        most = _BUNDLE_BYTES


def _has_false_numbers(content: bytes) -> bool:
    if b"+" in content and b"+-" in content:
        return True
    if b"_" not in content:
        return False
    characters = np.frombuffer(content, np.uint8)
    before = characters[np.flatnonzero(characters[1:] == ord("_"))]
    return bool(((before >= ord("0")) & (before <= ord("9"))).any())


def _has_spaced_quotes(text: str, delimiter: str) -> bool:
    if delimiter == " ":
        return True
    before = f"[{re.escape(delimiter)}\n]"
    return '"' in text and ' "' in text and bool(re.search(f'{before} +"', "\n" + text))
