"""Pieces of dense arrays, read in place. The pages of a memory map are given back after use."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from jaxlogreg.model.data import Data
from jaxlogreg.passes.fingerprint import fingerprint
from jaxlogreg.passes.streaming.pieces import Piece, check_batch, pack, rows_per_piece

LEAST_STREAMED_BYTES = 512 << 20
"""A smaller memory map is treated as any other array."""

_CHECKED_EVERY = 251  # Rows. A checksum of all would take longer than the pass.


def _memory_map(array: Any) -> np.memmap[Any, Any] | None:
    """Return the map that holds ``array``, unless it is private: its changes would be lost."""
    while isinstance(array, np.ndarray) and not isinstance(array.base, mmap.mmap):
        array = array.base
    return array if isinstance(array, np.memmap) and array.mode != "c" else None


def is_large_map(X: Any) -> bool:
    """Tell whether ``X`` is a memory-mapped matrix that should not stay resident."""
    return _memory_map(X) is not None and X.ndim == 2 and X.nbytes >= LEAST_STREAMED_BYTES


def _advise(data: Data, advice: str) -> None:
    for array in data:
        whole: Any = _memory_map(array)
        if whole is None or not array.size or not hasattr(mmap, advice):
            continue
        origin = np.frombuffer(whole.base, np.uint8).ctypes.data
        low, high = (address - origin for address in byte_bounds(array))
        # Rows of a matrix that is stored by column span the whole file, too much to read ahead.
        if advice == "MADV_DONTNEED" or high - low <= 4 * array.nbytes:
            low -= low % mmap.PAGESIZE
            whole.base.madvise(getattr(mmap, advice), low, high - low)


@dataclass(frozen=True)
class ArrayPieces:
    """`Pieces` of arrays whose shapes agree, and whose values have not been checked."""

    data: Data
    classes: tuple[int, ...]

    def _windows(self) -> Iterator[tuple[int, Data]]:
        size = rows_per_piece(self.data.X)
        for first in range(0, len(self.data.y), size):
            _advise(self.data.take(slice(first + size, first + 2 * size)), "MADV_WILLNEED")
            yield first, self.data.take(slice(first, first + size))
            # The system maps the pages round each one that is read, so some earlier ones are back.
            _advise(self.data.take(slice(max(first - size, 0), first + size)), "MADV_DONTNEED")

    def __iter__(self) -> Iterator[Piece]:
        """Read the rows, while the system reads ahead."""
        for first, window in self._windows():
            data = check_batch(window, self.classes, first)
            if len(data.y) < rows_per_piece(data.X):
                yield from pack([data])
            else:
                some = data.take(slice(None, None, _CHECKED_EVERY))
                yield Piece(data, len(data.y), fingerprint(*some))

    def marks(self) -> Iterator[int]:
        """Yield checksums that cover every row."""
        for first, window in self._windows():
            yield fingerprint(*check_batch(window, self.classes, first))
