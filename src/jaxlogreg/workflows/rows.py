"""Rows of a table, again and again, and as the batches that `solve` takes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxlogreg.files.tables import Rows
from jaxlogreg.inputs.columns import Array
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.learning import learn_encoder


@dataclass(frozen=True)
class Repeatable:
    """An iterable that calls ``start`` for each pass."""

    start: Callable[[], Iterator[Any]]

    def __iter__(self) -> Iterator[Any]:
        """Begin a pass."""
        return self.start()


def take(rows: Rows, index: Array) -> Rows:
    """Return some rows, given as numbers or a slice."""
    return Rows(rows.columns.take(index), *(e if e is None else e[index] for e in rows[1:]))


def masked(batches: Iterable[Rows], mask: Array) -> Iterator[tuple[Rows, Array]]:
    """Pair each batch with its part of a mask of all rows."""
    first = 0
    for rows in batches:
        yield rows, mask[first : first + len(rows.y)]
        first += len(rows.y)


def select(batches: Iterable[Rows], mask: Array) -> Iterator[Rows]:
    """Yield the rows that a mask of all rows marks."""
    for rows, own in masked(batches, mask):
        yield rows if own.all() else take(rows, np.flatnonzero(own))


def outcomes(rows: Rows) -> tuple[Array, Array | None]:
    """Return the labels and weights that a fit takes: counts become proportions."""
    if rows.trials is None:
        return rows.y, rows.weight
    weight = rows.trials if rows.weight is None else rows.trials * rows.weight
    return rows.y / np.maximum(rows.trials, 1), weight


def encode(rows: Rows, encoder: Encoder, standardize: bool) -> tuple[Array, Array, Array, Array]:
    """Return ``X``, ``y``, the weights and the offsets."""
    return encoder.matrix(rows.columns, standardize=standardize), *outcomes(rows), rows.offset


def learn_from(batches: Iterable[Rows], mask: Array | None = None, **choices: Any) -> Encoder:
    """Learn an encoder from all rows or the marked ones. ``choices`` go to `learn_encoder`."""

    def weighted() -> Iterator[tuple[Any, Array | None]]:
        pairs = ((rows, None) for rows in batches) if mask is None else masked(batches, mask)
        for rows, own in pairs:
            weight = outcomes(rows)[1]
            yield rows.columns, weight if own is None else own if weight is None else own * weight

    return learn_encoder(Repeatable(weighted), **choices)
