"""Rows that are shared among peers: the devices of a mesh, or the processes of a job.

Every peer runs the whole solver on the same sums, so all take the same steps. A sample stays with
the peer that holds its rows.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from jax import lax

from jaxlogreg.model.arrays import Array, PyTree, namespace
from jaxlogreg.passes import processes
from jaxlogreg.passes.census import Census
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.framed import FramedRows, Source
from jaxlogreg.passes.rows import BlockSize, Kernel, Tally
from jaxlogreg.passes.sampling import N_TYPICAL_ROWS, draw_rows

Result = TypeVar("Result")


class Peers(Protocol):
    """Those who hold the shares."""

    @property
    def is_own(self) -> Array:
        """A truth value for each peer: whether it is this one."""

    def add_up(self, tree: PyTree) -> PyTree:
        """Return the sum of each array over all peers."""

    def together(self, work: Callable[[], Result]) -> Result:
        """Do some work of this peer's own. If it fails for any peer, it fails for all."""


class Devices(NamedTuple):
    """`Peers` inside ``jax.shard_map``."""

    axes: tuple[Hashable, ...]

    @property
    def is_own(self) -> Array:
        """See `Peers`."""
        return lax.axis_index(self.axes) == np.arange(lax.axis_size(self.axes))

    def add_up(self, tree: PyTree) -> PyTree:
        """See `Peers`."""
        return lax.psum(tree, self.axes)

    def together(self, work: Callable[[], Result]) -> Result:
        """See `Peers`. Traced code fails by returning NaN, which the sums spread."""
        return work()


class Processes:
    """`Peers` in a ``jax.distributed`` job."""

    add_up = staticmethod(processes.add_up)
    together = staticmethod(processes.together)

    @property
    def is_own(self) -> Array:
        """See `Peers`."""
        return np.arange(processes.n_processes()) == processes.rank()


def _in_own_place(peers: Peers, number: Array) -> Array:
    """Return a vector whose sum over the peers lists each one's number."""
    return namespace(peers.is_own).where(peers.is_own, number, 0)


@dataclass(frozen=True)
class SharedSource:
    """A `Source` of all shares. ``weights`` has the total of each."""

    own: Source
    peers: Peers
    weights: Array
    shape: tuple[int, int]
    stored_per_row: float | None
    largest_sample: int

    can_centre = True

    def typical_rows(self) -> Array:
        """See `Source`. Each peer gives as many as its weight earns."""
        is_own = self.peers.is_own[draw_rows(self.weights, N_TYPICAL_ROWS)]
        rows = self.own.typical_rows()
        return self.peers.add_up(namespace(rows).where(is_own[:, None], rows, 0))

    def in_frame(self, frame: Frame) -> FramedRows:
        """See `Source`."""
        return _SharedRows(self.own.in_frame(frame), self.peers)

    def sample(self, frame: Frame, totals: Array, size: int) -> FramedRows:
        """See `Source`."""
        own_size = -(-size * self.own.shape[0] // self.shape[0])
        return _SharedRows(self.own.sample(frame, totals, own_size), self.peers)


def share_census(own: Census, peers: Peers) -> tuple[Census, Array]:
    """Return the census of all shares, and the weight of each."""
    lists = [_in_own_place(peers, each) for each in (own.totals.sum(), own.least_weight)]
    totals, offset, n_blurred, weights, least_weights = peers.add_up(
        (own.totals, own.offset, (~own.has_sides).astype(own.totals.dtype), *lists)
    )
    return Census(totals, offset, least_weights.min(), n_blurred == 0), weights


@dataclass(frozen=True)
class _SharedRows:
    own: FramedRows
    peers: Peers

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        sums, peak = self.peers.together(lambda: self.own.tally(kernel, arguments, block))
        sums, peaks = self.peers.add_up((sums, _in_own_place(self.peers, peak)))
        return Tally(sums, peaks.max())

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        self.own.anticipate(kernel, arguments, block)
