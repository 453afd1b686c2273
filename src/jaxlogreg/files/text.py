"""Open a user's text file, whatever its encoding."""

import codecs
from pathlib import Path
from typing import TextIO

import chardet

from jaxlogreg.errors import UserError

# Unicode, and the code pages of Windows.
_SAVED_AS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)),
]


def find_encoding(path: Path) -> str:
    """Return the encoding of a text file. All of it counts: the only accent may be at its end."""
    content = path.read_bytes()
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_SAVED_AS)
    if found["encoding"] is None:
        raise UserError(f"{path} is not a text file; save a table as CSV, or name its encoding")
    return codecs.lookup(found["encoding"]).name


def open_text(path: Path, encoding: str) -> TextIO:
    """Open for reading, past any byte-order mark, with every kind of line end read as one."""
    stream = path.open(encoding=encoding)
    if stream.read(1) != "\ufeff":
        stream.seek(0)
    return stream
