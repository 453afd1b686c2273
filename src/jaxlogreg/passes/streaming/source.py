"""A `Source` of rows that are read again for every pass, of which only a sample is kept."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import jax
import numpy as np
from scipy import sparse

from jaxlogreg.model.arrays import Array, PyTree
from jaxlogreg.passes.accelerator import on_accelerator
from jaxlogreg.passes.census import Census
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.eager import EagerRows
from jaxlogreg.passes.fingerprint import MODULUS
from jaxlogreg.passes.framed import FramedOnRead, FramedRows
from jaxlogreg.passes.host import LARGE_BYTES, HostRows
from jaxlogreg.passes.placement import accelerator_of_size
from jaxlogreg.passes.rows import BlockSize, Kernel, Tally
from jaxlogreg.passes.sources import HostSource
from jaxlogreg.passes.streaming.pieces import Piece, Pieces
from jaxlogreg.passes.streaming.reservoir import Reservoir

OnRead: TypeAlias = Callable[[int, int | None], None]
"""Told how many rows a pass has read, and how many there are once that is known."""


@dataclass(frozen=True)
class StreamedSource:
    """What the first pass found. ``mark`` is the sum of the pieces' checksums."""

    pieces: Pieces
    on_read: OnRead
    shape: tuple[int, int]
    stored_per_row: float | None
    nbytes: int
    mark: int
    reservoir: HostSource

    can_centre = True

    @property
    def dtype(self) -> np.dtype:
        """The type of X."""
        return self.reservoir.data.X.dtype

    @property
    def largest_sample(self) -> int:
        """See `Source`."""
        return self.reservoir.shape[0]

    def typical_rows(self) -> Array:
        """See `Source`."""
        return self.reservoir.typical_rows()

    def sample(self, frame: Frame, totals: Array, size: int) -> FramedRows:
        """See `Source`. A pass is dearer here than in memory, so a larger sample pays."""
        size *= 3
        if 4 * size > 3 * self.largest_sample:  # Drawing from it would lose more than it saves.
            return self.reservoir.in_frame(frame)
        return self.reservoir.sample(frame, totals, size)

    def in_frame(self, frame: Frame) -> FramedRows:
        """See `Source`."""
        return _StreamedRows(self, frame, accelerator_of_size(self.nbytes))

    def read_again(self) -> Iterator[Piece]:
        """Yield every piece, and then check that the rows were those of the first pass."""
        n_rows, mark = 0, 0
        for piece in self.pieces:
            n_rows, mark = n_rows + piece.n_rows, (mark + piece.mark) % MODULUS
            if n_rows > self.shape[0]:
                break
            yield piece
            self.on_read(n_rows, self.shape[0])
        if n_rows == 0:
            raise ValueError(READ_ONCE)
        if n_rows != self.shape[0] or mark != self.mark:
            now = "more" if n_rows > self.shape[0] else f"{n_rows:,}"
            now = "other values" if n_rows == self.shape[0] else now
            raise ValueError(
                f"the data changed between passes: the first read {self.shape[0]:,} rows, and a "
                f"later one {now}; every pass must give the same rows, in any order"
            )


READ_ONCE = (
    "the batches can be read only once, but a fit reads them several times; pass a list, or an "
    "object whose __iter__ starts from the first batch each time"
)


def survey(pieces: Pieces, n_classes: int, on_read: OnRead) -> tuple[StreamedSource, Census] | None:
    """Make the first pass: count the rows and keep a sample. Return None if none has weight."""
    census, reservoir = None, None
    n_rows = n_stored = nbytes = mark = 0
    for piece in pieces:
        data = piece.filled
        counted = Census.of(data, n_classes)
        census = counted if census is None else census.merge(counted)
        reservoir = reservoir or Reservoir(data.X)
        reservoir.offer(data, census.totals)
        values = data.X.data if sparse.issparse(data.X) else data.X
        n_rows, n_stored = n_rows + piece.n_rows, n_stored + values.size
        nbytes, mark = nbytes + values.nbytes, (mark + piece.mark) % MODULUS
        on_read(n_rows, None)
    if census is None or reservoir is None or not census.totals.any():
        return None
    kept = HostSource(reservoir.drain())
    stored_per_row = None if kept.stored_per_row is None else n_stored / n_rows
    shape = (n_rows, kept.shape[1])
    return StreamedSource(pieces, on_read, shape, stored_per_row, nbytes, mark, kept), census


@dataclass(frozen=True)
class _StreamedRows:
    source: StreamedSource
    frame: Frame
    accelerator: jax.Device | None

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        pieces = self.source.read_again()
        return reduce(
            Tally.merge, (self._rows(each).tally(kernel, arguments, block) for each in pieces)
        )

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        """Do nothing: the first piece compiles."""

    def _rows(self, piece: Piece) -> FramedRows:
        if self.accelerator is not None:
            return on_accelerator(piece.data, self.frame, self.accelerator)
        if sparse.issparse(piece.data.X) or self.source.nbytes < LARGE_BYTES:
            return EagerRows(piece.filled, self.frame)
        return FramedOnRead(HostRows(piece.data, piece.n_rows), self.frame)
