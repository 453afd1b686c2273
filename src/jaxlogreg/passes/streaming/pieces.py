"""Turn a caller's batches, of any sizes, into checked pieces of one size, read ahead."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from jaxlogreg.model.arrays import Array, in_jax
from jaxlogreg.model.data import Data, as_rows, check_data, on_host
from jaxlogreg.model.sparse import is_sparse, to_scipy
from jaxlogreg.passes.fingerprint import fingerprint
from jaxlogreg.passes.host_memory import aligned_zeros

PIECE_BYTES = 32 << 20

_LABEL_BYTES = 32  # A row's label and weight, and what the first pass derives from them.


class Piece(NamedTuple):
    """Rows of which the first ``n_rows`` count; the rest have weight 0. ``mark`` is a checksum."""

    data: Data
    n_rows: int
    mark: int

    @property
    def filled(self) -> Data:
        """The rows that count."""
        whole = self.n_rows == len(self.data.y)
        return self.data if whole else self.data.take(slice(self.n_rows))


class Pieces(Protocol):
    """Rows that can be read any number of times."""

    def __iter__(self) -> Iterator[Piece]:
        """Read them. A piece may be unusable once the next has been asked for."""


def rows_per_piece(X: Array) -> int:
    """Return a multiple of 64 where there is room, so that all pieces are aligned alike."""
    n_rows = max(PIECE_BYTES // (X.shape[1] * X.dtype.itemsize + _LABEL_BYTES), 1)
    return int(n_rows // 64 * 64 or n_rows)


def check_batch(batch: Any, classes: tuple[int, ...], first_row: int) -> Data:
    """Return ``(X, y[, weight[, offset]])`` on the host, with float64 labels and weights."""
    if not isinstance(batch, tuple | list) or not 2 <= len(batch) <= 4:
        raise ValueError(
            "without y, X must give batches (X, y), (X, y, weight) or (X, y, weight, offset), "
            f"but it gave {type(batch).__name__}"
        )
    given = Data(*batch)
    try:
        X = as_rows(given.X, sparse=True)
        if X.ndim != 2:
            raise ValueError(f"X must have shape (rows, features), not {X.shape}")
        X = np.asarray(X) if not is_sparse(X) else to_scipy(X) if in_jax(X) else X
        data = on_host(check_data(X, *given[1:], classes, may_be_weightless=True))
    except ValueError as error:
        raise ValueError(f"in the batch that starts at row {first_row:,}: {error}") from None
    return data._replace(y=data.y.astype(np.float64, copy=False))


@dataclass(frozen=True)
class BatchPieces:
    """`Pieces` of a re-iterable source. Each batch is copied at once, so it may reuse a buffer."""

    batches: Iterable[Any]
    classes: tuple[int, ...]

    def __iter__(self) -> Iterator[Piece]:
        """Make each piece on another thread, while the one before is in use."""
        pieces = pack(self._checked())
        with ThreadPoolExecutor(1, thread_name_prefix="jaxlogreg-reader") as reader:
            coming = reader.submit(next, pieces, None)
            while (piece := coming.result()) is not None:
                coming = reader.submit(next, pieces, None)
                yield piece

    def _checked(self) -> Iterator[Data]:
        n_rows, first = 0, None
        for batch in self.batches:
            data = check_batch(batch, self.classes, n_rows)
            first = first or _describe(data)
            if _describe(data) != first:
                raise ValueError(
                    f"the batch that starts at row {n_rows:,} has {_describe(data)}, "
                    f"but the first has {first}"
                )
            n_rows += len(data.y)
            yield data


def _describe(data: Data) -> str:
    kind = "sparse" if sparse.issparse(data.X) else "dense"
    return f"{data.X.shape[1]} {kind} columns and {'no' if data.offset is None else 'an'} offset"


def pack(batches: Iterable[Data]) -> Iterator[Piece]:
    """Copy batches into pieces."""
    tray: _DenseTray | _SparseTray | None = None
    for batch in batches:
        done = 0
        while done < len(batch.y):
            tray = tray or (_SparseTray() if sparse.issparse(batch.X) else _DenseTray(batch))
            done += tray.add(batch, done)
            if done < len(batch.y):
                yield _sealed(*tray.contents())
                tray = None
    if tray is not None:
        yield _sealed(*tray.contents())


def _sealed(data: Data, n_rows: int) -> Piece:
    piece = Piece(data, n_rows, 0)
    return piece._replace(mark=fingerprint(*piece.filled))


class _DenseTray:
    """Room for one piece, in which the unused part costs no memory."""

    def __init__(self, like: Data) -> None:
        size, self._n_rows = rows_per_piece(like.X), 0
        self._data = Data(
            *(
                None if each is None else aligned_zeros((size, *each.shape[1:]), each.dtype)
                for each in like
            )
        )

    def add(self, batch: Data, first: int) -> int:
        """Copy rows from ``first`` on, and return how many there was room for."""
        if batch.X.dtype != self._data.X.dtype:
            return 0
        count = min(len(batch.y) - first, len(self._data.y) - self._n_rows)
        for room, given in zip(self._data, batch, strict=True):
            if room is not None:
                room[self._n_rows : self._n_rows + count] = given[first : first + count]
        self._n_rows += count
        return count

    def contents(self) -> tuple[Data, int]:
        return self._data, self._n_rows


class _SparseTray:
    """The same for CSR rows, whose number varies."""

    def __init__(self) -> None:
        self._parts: list[Data] = []
        self._room = PIECE_BYTES

    def add(self, batch: Data, first: int) -> int:
        if self._room <= 0:
            return 0
        starts = batch.X.indptr[first : first + self._room // _LABEL_BYTES + 2].astype(np.int64)
        sizes = 12 * (starts[1:] - starts[0]) + _LABEL_BYTES * np.arange(1, len(starts))
        count = min(int(sizes.searchsorted(self._room)) + 1, len(sizes))
        self._parts.append(batch.take(np.arange(first, first + count)))
        self._room -= int(sizes[count - 1])
        return count

    def contents(self) -> tuple[Data, int]:
        data = concatenate(self._parts)
        return data, len(data.y)


def concatenate(parts: list[Data]) -> Data:
    """Join the rows of some batches."""
    X, *labels = zip(*parts, strict=True)
    return Data(
        sparse.vstack(X, "csr") if sparse.issparse(X[0]) else np.concatenate(X),
        *(None if each[0] is None else np.concatenate(each) for each in labels),
    )
