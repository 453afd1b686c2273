"""Keep batches of arrays in memory or in a temporary file, and give them as a `Table`."""

import json
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import IO, Any, TypeAlias

import numpy as np

from jaxlogreg.files.tables.cells.batch import Vector
from jaxlogreg.files.tables.paths import writing_temporary_files
from jaxlogreg.files.tables.table import Rows, Table

Chunk: TypeAlias = dict[str, Vector]
"""Arrays by name. Joined along their first axes, several chunks are a chunk."""


class Spool:
    """Chunks, in order. The file has no name, so it goes even if the process is killed."""

    def __init__(self, resources: ExitStack, *, on_disk: bool) -> None:
        """Start empty. The chunks last until ``resources`` closes."""
        self._chunks: list[Any] = []
        self._file, self._lock = None, threading.Lock()
        self.n_rows = self.n_bytes = 0
        resources.callback(self._chunks.clear)
        if on_disk:
            with writing_temporary_files():
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
            resources.callback(_discard, self._file)

    def clear(self) -> None:
        """Start again."""
        self._chunks.clear()
        self.n_rows = self.n_bytes = 0
        if self._file:
            self._file.seek(0)
            self._file.truncate()

    def add(self, chunk: Chunk, n_rows: int) -> None:
        """Keep a chunk. Its object arrays must hold text."""
        if not n_rows:
            return
        self.n_rows += n_rows
        self.n_bytes += sum(array.nbytes for array in chunk.values())
        if self._file is None:
            self._chunks.append(chunk)
            return
        layout: list[Any] = []
        with writing_temporary_files():
            self._chunks.append((self._file.tell(), layout))
            for name, array in chunk.items():
                is_text = array.dtype == object
                content = json.dumps(array.tolist()).encode() if is_text else np.ravel(array).data
                layout.append((name, array.shape, array.dtype, self._file.write(content)))
            self._file.flush()

    def __iter__(self) -> Iterator[Chunk]:
        """Yield the chunks. Several passes may go on at once."""
        if self.n_rows and not self._chunks:
            raise ValueError("this table is closed")
        for entry in self._chunks:
            if self._file is None:
                yield entry
                continue
            (start, layout), chunk = entry, Chunk()
            with self._lock:
                self._file.seek(start)
                for name, shape, dtype, size in layout:
                    if dtype.hasobject:
                        chunk[name] = np.array(json.loads(self._file.read(size)), object)
                    else:
                        chunk[name] = np.empty(shape, dtype)
                        self._file.readinto(chunk[name].ravel().data)
            yield chunk


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, closing tries again to write the last bytes.
        file.close()


class SpooledTable(Table):
    """A table whose rows ``finish`` makes of a spool's chunks. ``empty`` is a chunk of no rows."""

    def __init__(
        self, spool: Spool, empty: Chunk, finish: Callable[[Chunk], Rows], resources: ExitStack
    ) -> None:
        """Take over ``resources``. The caller fills in what the rows do not show."""
        self._spool, self._empty, self._finish = spool, empty, finish
        self.n_rows, self.n_bytes = spool.n_rows, spool.n_bytes
        self.label, self.classes, self.notes, self.conventions = None, [], [], {}
        self._resources = resources.pop_all()

    def read(self) -> Rows:
        """Return all the rows."""
        chunks = [self._empty, *self._spool]
        return self._finish({name: np.concatenate([c[name] for c in chunks]) for name in chunks[0]})

    def batches(self) -> Iterator[Rows]:
        """Yield the rows in order. A process that has none gets one batch with no rows."""
        return map(self._finish, self._spool if self.n_rows else [self._empty])
