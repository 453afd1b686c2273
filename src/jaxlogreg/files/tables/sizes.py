"""Guess how much memory a table takes, without reading it."""

import os
import sys
from contextlib import ExitStack
from typing import Any

from jaxlogreg.files.tables.catalogue import Catalogue
from jaxlogreg.files.tables.paths import Paths, find_files, is_pipe, reading
from jaxlogreg.files.tables.request import Options
from jaxlogreg.files.text import open_bytes

_SAMPLE_BYTES = 1 << 20
_CELL_BYTES = 8
_SPARSE_CELL_BYTES = 12


def estimate_bytes(paths: Paths) -> int:
    """Guess the memory that `Table.read` would take, from the files' sizes and first lines.

    A pipe is not touched, and may hold any amount.
    """
    files = find_files(paths)
    if any(map(is_pipe, files)):
        return sys.maxsize
    with ExitStack() as resources:
        catalogue = Catalogue(files, (), Options(), resources)
        return sum(_estimate(catalogue, number) for number in range(len(files)))


def _estimate(catalogue: Catalogue, number: int) -> int:
    file = catalogue.file(number)
    if file.format not in ("delimited", "libsvm"):
        source: Any = catalogue.source(number)
        return _CELL_BYTES * source.n_rows * len(source.names.names)
    with reading(file.name), open_bytes(file.path) as stream:
        sample = stream.read(_SAMPLE_BYTES)
        n_read = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
    if file.format == "libsvm":
        size = _SPARSE_CELL_BYTES * (sample.count(b":") + sample.count(b"\n"))
    else:
        size = _CELL_BYTES * (max(map(sample.count, b",;\t|")) + sample.count(b"\n"))
    return size * file.path.stat().st_size // max(n_read, 1)
