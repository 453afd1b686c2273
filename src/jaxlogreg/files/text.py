"""Open a user's text file, whatever its encoding, gzipped or not."""

import codecs
import gzip
import io
from pathlib import Path
from typing import TextIO

import chardet

from jaxlogreg.errors import UserError

UTF8 = ("ascii", "utf-8", "utf-8-sig")

# Unicode, and the code pages of Windows.
_SAVED_AS = [
    *(*UTF8, "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)),
]
_BLOCK_BYTES = 1 << 18
_PLAIN_BYTES = 1 << 10


def is_gzipped(path: Path) -> bool:
    """Tell by the first bytes, whatever the name."""
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    """Open for reading the contents."""
    return gzip.GzipFile(path) if is_gzipped(path) else path.open("rb")


def find_encoding(path: Path) -> str:
    """Return the encoding of a text file, judged by the lines that show it, wherever they are."""
    with open_bytes(path) as stream:
        sample = block = stream.read(_BLOCK_BYTES)
        if b"\0" not in sample:  # Its lines can be told apart, as those of UTF-16 cannot.
            telling = b""
            while block and len(telling) < _BLOCK_BYTES:
                block += stream.readline(_BLOCK_BYTES)
                if not block.isascii():
                    telling += b"".join(
                        line for line in block.splitlines(True) if not line.isascii()
                    )
                block = stream.read(_BLOCK_BYTES)
            sample = telling or sample[:_PLAIN_BYTES]
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_SAVED_AS)
    if found["encoding"] is None:
        raise UserError(f"{path} is not a text file; save a table as CSV, or name its encoding")
    return codecs.lookup(found["encoding"]).name


def open_text(path: Path, encoding: str) -> TextIO:
    """Open for reading, past any byte-order mark, with every kind of line end read as one."""
    stream = io.TextIOWrapper(open_bytes(path), encoding=encoding)
    try:
        if stream.read(1) != "\ufeff":
            stream.seek(0)
    except BaseException:
        stream.close()
        raise
    return stream
