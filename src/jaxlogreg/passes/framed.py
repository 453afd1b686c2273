"""What the solver may ask of its data: a `Source`, and its rows in a frame."""

from dataclasses import dataclass
from functools import cache
from typing import Protocol, runtime_checkable

from jaxlogreg.model.arrays import Array, PyTree
from jaxlogreg.model.data import Data
from jaxlogreg.passes.design import Design, Frame, TracedDesign
from jaxlogreg.passes.rows import BlockSize, Kernel, Rows, Tally


class FramedRows(Protocol):
    """Rows whose blocks reach a kernel with a `Design` as their ``X``."""

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        """Apply ``kernel`` to every row."""

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        """Hint that a `tally` like this one will follow."""


class Source(Protocol):
    """Labelled rows, however they are stored."""

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of X."""

    @property
    def stored_per_row(self) -> float | None:
        """The mean number of entries in a sparse row; None for dense rows."""

    @property
    def can_centre(self) -> Array:
        """Which columns a frame may give a centre: a mask, or one truth value."""

    @property
    def largest_sample(self) -> int:
        """The most rows that `sample` may be asked for."""

    def typical_rows(self) -> Array:
        """Return `N_TYPICAL_ROWS` rows of X, drawn by weight, dense and in working precision."""

    def sample(self, frame: Frame, totals: Array, size: int) -> FramedRows:
        """Return about ``size`` rows that stand for all, given the weight of each class."""

    def in_frame(self, frame: Frame) -> FramedRows:
        """Return all rows, as the frame maps them."""


@runtime_checkable
class SelectableSource(Source, Protocol):
    """A source on the host, of which an L1 fit can copy the columns that matter."""

    @property
    def data(self) -> Data:
        """The rows."""

    @property
    def most_selected(self) -> int:
        """The most columns that `select` may be asked for."""

    def select(self, columns: Array) -> "SelectableSource":
        """Return a copy of some columns."""

    def design(self, frame: Frame) -> Design:
        """Return a copy of all rows as one block."""

    def sums(self, per_row: Array) -> Array:
        """Return ``per_row.T @ X``, in the units of X."""


@dataclass(frozen=True)
class FramedOnRead:
    """Rows of which each block is converted as it is read, so X is neither copied nor changed."""

    rows: Rows
    frame: Frame

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        """Apply ``kernel`` to every row."""
        return self.rows.tally(_framed(kernel), (self.frame, arguments), block)

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        """Hint that a `tally` like this one will follow."""
        self.rows.anticipate(_framed(kernel), (self.frame, arguments), block)


@cache
def _framed(kernel: Kernel) -> Kernel:
    def framed(block: Data, arguments: tuple[Frame, PyTree]) -> Tally:
        frame, own = arguments
        return kernel(block._replace(X=TracedDesign.of(block.X, block.weight, frame)), own)

    return framed
