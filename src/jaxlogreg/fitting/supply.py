"""From a caller's rows to the `Source` that the host's loop fits: in memory, streamed or shared."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from jaxlogreg.model.arrays import Array, in_jax
from jaxlogreg.model.data import Data, on_host, require_finite
from jaxlogreg.model.params import class_shape
from jaxlogreg.model.sparse import is_sparse, to_scipy
from jaxlogreg.passes import processes
from jaxlogreg.passes.census import Census
from jaxlogreg.passes.fingerprint import MODULUS, fingerprint
from jaxlogreg.passes.framed import Source
from jaxlogreg.passes.host import LARGE_BYTES
from jaxlogreg.passes.placement import accelerator_for, has_room
from jaxlogreg.passes.shared import Processes, SharedSource, share_census
from jaxlogreg.passes.sources import HostSource
from jaxlogreg.passes.streaming.mapped import ArrayPieces, is_large_map
from jaxlogreg.passes.streaming.pieces import BatchPieces, Pieces
from jaxlogreg.passes.streaming.source import READ_ONCE, OnRead, survey

_ENTRIES_PER_COLUMN = 32  # With fewer, the width of a sparse X costs more than its entries.


@dataclass(frozen=True)
class Supply:
    """Rows that are ready to fit.

    Attributes:
        source: The rows.
        census: Their summary.
        n_columns: The width of the caller's X.
        is_coarse: Whether X is large and float32, which loosens the default tolerance.
        fingerprint: Returns a checksum of all rows.
        require_finite: Names a cell that is not finite. It reads X, so call it only on a failure.
        columns: The columns that ``source`` has, if it leaves out empty ones.
    """

    source: Source
    census: Census
    n_columns: int
    is_coarse: bool
    fingerprint: Callable[[], int]
    require_finite: Callable[[], None]
    columns: Array | None = None


def supply(rows: Data | Iterable[Any], n_classes: int, on_read: OnRead) -> Supply:
    """Prepare checked arrays, or batches."""
    found = _own(rows, n_classes, on_read, may_narrow=True)
    if found is None:
        raise ValueError("there are no rows to fit: none was given, or all have weight 0")
    return found


def _own(
    rows: Data | Iterable[Any], n_classes: int, on_read: OnRead, *, may_narrow: bool
) -> Supply | None:
    classes = class_shape(n_classes)
    if not isinstance(rows, Data):
        if isinstance(rows, Iterator):
            raise ValueError(READ_ONCE)
        return _streamed(BatchPieces(rows, classes), n_classes, on_read)
    if is_large_map(rows.X):
        return _streamed(ArrayPieces(rows, classes), n_classes, on_read)
    X = rows.X
    X = np.asarray(X) if not is_sparse(X) else to_scipy(X) if in_jax(X) else X
    data, accelerator = on_host(rows._replace(X=X)), accelerator_for(X)
    if not data.weight.any():
        return None
    if accelerator is not None and not has_room(accelerator, X):
        pieces = BatchPieces([data], classes) if is_sparse(X) else ArrayPieces(data, classes)
        return _streamed(pieces, n_classes, on_read)
    return _in_memory(data, n_classes, _stored_columns(X) if may_narrow else None)


def _in_memory(data: Data, n_classes: int, columns: Array | None = None) -> Supply:
    X = data.X
    narrowed = data if columns is None else data._replace(X=X[:, columns])
    return Supply(
        HostSource(narrowed, n_logits=math.prod(class_shape(n_classes))),
        Census.of(data, n_classes),
        X.shape[1],
        not is_sparse(X) and X.nbytes >= LARGE_BYTES and X.dtype == np.float32,
        lambda: fingerprint(*data),
        lambda: require_finite(X),
        columns,
    )


def _stored_columns(X: Array) -> Array | None:
    """Return the columns that have entries, if it pays to drop the rest, as after hashing."""
    if not is_sparse(X) or X.nnz > _ENTRIES_PER_COLUMN * X.shape[1]:
        return None
    stored = np.flatnonzero(np.bincount(X.indices))
    return stored if 0 < len(stored) < 0.8 * X.shape[1] else None


def _streamed(pieces: Pieces, n_classes: int, on_read: OnRead) -> Supply | None:
    if (found := survey(pieces, n_classes, on_read)) is None:
        return None
    source, census = found

    def require_finite_pieces() -> None:
        first_row = 0
        for piece in pieces:
            require_finite(piece.data.X, first_row)
            first_row += piece.n_rows

    def checksum() -> int:
        return sum(pieces.marks()) % MODULUS if isinstance(pieces, ArrayPieces) else source.mark

    is_large = source.stored_per_row is None and source.nbytes >= LARGE_BYTES
    is_coarse = is_large and source.dtype == np.float32
    return Supply(source, census, source.shape[1], is_coarse, checksum, require_finite_pieces)


def shared_supply(rows: Data | Iterable[Any], n_classes: int, on_read: OnRead) -> Supply:
    """Prepare this process's share, which may be empty, and agree with the others on the whole."""
    own = processes.together(lambda: _own(rows, n_classes, on_read, may_narrow=False))
    shares = [each for each in processes.gather(own and _describe(own)) if each]
    if not shares:
        raise ValueError("there are no rows to fit: no process has one with a weight above 0")
    n_rows, widths, n_stored, fractions, coarse = zip(*shares, strict=True)
    if len(set(widths)) > 1:
        raise ValueError(f"the processes have different numbers of columns: {sorted(set(widths))}")
    is_dense, shape = not any(n_stored), (sum(n_rows), widths[0])
    if own is None:
        blank = np.zeros((1, shape[1])) if is_dense else sparse.csr_array((1, shape[1]))
        own = _in_memory(Data(blank, np.zeros(1), np.zeros(1)), n_classes)
    census, weights = share_census(own.census, Processes())
    stored_per_row = None if is_dense else sum(n_stored) / shape[0]
    largest_sample = int(min(fractions) * shape[0])
    return Supply(
        SharedSource(own.source, Processes(), weights, shape, stored_per_row, largest_sample),
        census,
        shape[1],
        any(coarse),
        lambda: (
            sum(processes.gather(own.fingerprint() if own.census.totals.any() else 0)) % MODULUS
        ),
        lambda: processes.together(own.require_finite),
    )


def _describe(own: Supply) -> tuple[int, int, float, float, bool]:
    (n_rows, n_columns), stored = own.source.shape, own.source.stored_per_row or 0
    return (
        n_rows,
        n_columns,
        n_rows * stored,
        own.source.largest_sample / n_rows,
        bool(own.is_coarse),
    )
