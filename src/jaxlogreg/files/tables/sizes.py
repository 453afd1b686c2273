"""Guess how much memory a table takes, without reading it."""

import os
import sys
from contextlib import ExitStack

from jaxlogreg.files.tables.paths import File, Paths, find_files, is_pipe, open_file, reading
from jaxlogreg.files.tables.request import Options
from jaxlogreg.files.tables.sources.arrays import ArrayFile
from jaxlogreg.files.tables.sources.parquet import ParquetFile
from jaxlogreg.files.tables.wording import about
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
        return sum(_estimate(open_file(path, resources)) for path in files)


def _estimate(file: File) -> int:
    with about(file.name), reading(file.name):
        if file.format not in ("delimited", "libsvm"):
            source = (ParquetFile if file.format == "parquet" else ArrayFile)(file, Options())
            return _CELL_BYTES * source.n_rows * len(source.names.names)
        with open_bytes(file.path) as stream:
            sample = stream.read(_SAMPLE_BYTES)
            n_read = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
    if file.format == "libsvm":
        size = _SPARSE_CELL_BYTES * (sample.count(b":") + sample.count(b"\n"))
    else:
        size = _CELL_BYTES * (max(map(sample.count, b",;\t|")) + sample.count(b"\n"))
    return size * file.path.stat().st_size // max(n_read, 1)
