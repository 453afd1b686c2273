"""Open a user's text file, whatever its encoding."""

from pathlib import Path
from typing import TextIO

import charset_normalizer

from jaxlogreg.errors import UserError

# Unicode, and the code pages of Windows.
_SAVED_AS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030"] + [
    f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)
]


def find_encoding(path: Path) -> str:
    """Return the encoding of a text file."""
    match = charset_normalizer.from_path(path, cp_isolation=_SAVED_AS).best()
    if match is None:
        raise UserError(f"{path} is not a text file; save a table as CSV")
    return match.encoding


def open_text(path: Path, encoding: str) -> TextIO:
    """Open for reading, past any byte-order mark, with every kind of line end read as one."""
    stream = path.open(encoding=encoding)
    if stream.read(1) != "\ufeff":
        stream.seek(0)
    return stream
