"""Rows of a table, again and again, and as the batches that `solve` takes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxlogreg.files.tables import Rows
from jaxlogreg.inputs.columns import Array
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.learning import learn_encoder

Encoded = tuple[Array, Array, Array, Array]

_MOST_CELLS = 1 << 22


@dataclass(frozen=True)
class Repeatable:
    """An iterable that calls ``start`` for each pass."""

    start: Callable[[], Iterator[Any]]

    def __iter__(self) -> Iterator[Any]:
        """Begin a pass."""
        return self.start()


def in_parts(rows: Rows, width: int) -> Iterator[Rows]:
    """Cut a batch, so that ``width`` numbers for each row of a part take a bounded amount."""
    size = max(_MOST_CELLS // max(width, 1), 1)
    if rows.columns.n_rows <= size:
        return iter([rows])
    return (rows.take(slice(at, at + size)) for at in range(0, rows.columns.n_rows, size))


def masked(batches: Iterable[Rows], mask: Array) -> Iterator[tuple[Rows, Array]]:
    """Pair each batch with its part of a mask of all rows."""
    first = 0
    for rows in batches:
        yield rows, mask[first : first + len(rows.y)]
        first += len(rows.y)


def select(batches: Iterable[Rows], mask: Array) -> Iterator[Rows]:
    """Yield the rows that a mask of all rows marks."""
    for rows, own in masked(batches, mask):
        yield rows if own.all() else rows.take(np.flatnonzero(own))


def outcomes(rows: Rows) -> tuple[Array, Array | None]:
    """Return the labels and weights that a fit takes: counts become proportions."""
    if rows.trials is None:
        return rows.y, rows.weight
    weight = rows.trials if rows.weight is None else rows.trials * rows.weight
    return rows.y / np.maximum(rows.trials, 1), weight


def encode(rows: Rows, encoder: Encoder, standardize: bool) -> Encoded:
    """Return ``X``, ``y``, the weights and the offsets."""
    return encoder.matrix(rows.columns, standardize=standardize), *outcomes(rows), rows.offset


def encode_each(batches: Iterable[Rows], encoder: Encoder, standardize: bool) -> Iterator[Encoded]:
    """Encode a bounded amount at a time: indicators take far more room than their levels did."""
    for rows in batches:
        is_sparse = rows.columns.is_sparse or encoder.prefers_sparse
        for part in [rows] if is_sparse else in_parts(rows, encoder.n_features):
            yield encode(part, encoder, standardize)


def learn_from(batches: Iterable[Rows], mask: Array | None = None, **choices: Any) -> Encoder:
    """Learn an encoder from all rows or the marked ones. ``choices`` go to `learn_encoder`."""

    def weighted() -> Iterator[tuple[Any, Array | None]]:
        if mask is None:
            yield from ((rows.columns, outcomes(rows)[1]) for rows in batches)
            return
        for rows, own in masked(batches, mask):
            _, weight = outcomes(rows)
            yield rows.columns, own if weight is None else own * weight

    return learn_encoder(Repeatable(weighted), **choices)
