"""Cut rows into blocks whose temporary arrays stay in the cache."""

from collections.abc import Iterator

import numpy as np

from jaxlogreg.inputs.columns import Array

_BLOCK_CELLS = 1 << 17
_LEAST_BLOCK_ROWS = 64


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """Return slices that cover the rows."""
    size = max(_BLOCK_CELLS // max(width, 1), _LEAST_BLOCK_ROWS)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def column_blocks(numbers: Array, weight: Array | None) -> Iterator[tuple[Array, Array | None]]:
    """Yield the rows that have weight, as float64 blocks of shape ``(columns, rows)``."""
    if not numbers.shape[1]:
        return
    for rows in row_blocks(*numbers.shape):
        block, share = numbers[rows].T, None if weight is None else weight[rows]
        if share is not None and not share.all():
            kept = np.flatnonzero(share)
            block, share = block[:, kept], share[kept]
        if block.size:
            is_mask = share is None or share.dtype == bool
            yield np.ascontiguousarray(block, np.float64), None if is_mask else share
