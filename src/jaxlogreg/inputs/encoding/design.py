"""Write a design matrix, dense or sparse, block by block; or its logits, without writing it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from jaxlogreg.inputs.columns import Array
from jaxlogreg.inputs.encoding.blocks import row_blocks
from jaxlogreg.inputs.encoding.scaling import Scaling

_THREADS = 4  # Writing is bound by memory, which a few threads saturate.
_FEWEST_BLOCKS_TO_SHARE = 16


class Layout(NamedTuple):
    """Places among the features.

    Attributes:
        width: The number of features.
        numbers: The feature of each numeric column.
        factors: The first feature of each factor.
        flagged: Which numeric columns the last features mark as missing.
    """

    width: int
    numbers: Array
    factors: Array
    flagged: Array


class Parts(NamedTuple):
    """Rows to encode. Each lookup is the feature that each code sets or -1, and the codes."""

    layout: Layout
    numbers: Array
    fills: Array | None
    lookups: list[tuple[Array, Array]]

    def block(self, rows: slice, scaling: Scaling | None = None) -> tuple[Array, Array]:
        """Return some rows' numbers, filled and scaled, and which flagged ones were missing."""
        values = self.numbers[rows]
        values = values if isinstance(values, np.ndarray) else values.toarray()
        flags = np.isnan(values[:, self.layout.flagged])
        if self.fills is not None and (missing := np.isnan(values)).any():
            values = np.where(missing, self.fills, values)
        return values if scaling is None else scaling.apply(values), flags

    def numbers_scaling(self, scaling: Scaling | None) -> Scaling | None:
        """Return the part of the features' scaling that belongs to the numeric columns."""
        return scaling and Scaling(*(each[self.layout.numbers] for each in scaling))


def _for_each_block(work: Callable[[slice], None], n_rows: int, width: int) -> None:
    def quietly(blocks: list[slice]) -> None:
        with np.errstate(all="ignore"):  # What overflows is reported where it is used.
            for rows in blocks:
                work(rows)

    blocks = row_blocks(n_rows, width)
    if len(blocks) < _FEWEST_BLOCKS_TO_SHARE:
        quietly(blocks)
        return
    size = -(-len(blocks) // _THREADS)
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(quietly, [blocks[k : k + size] for k in range(0, len(blocks), size)]))


def _runs(places: Array) -> list[tuple[slice, slice]]:
    """Return runs of adjacent places, as a slice of ``places`` and the slice that it holds."""
    ends = [0, *(np.flatnonzero(np.diff(places) != 1) + 1).tolist(), len(places)]
    pairs = pairwise(ends) if len(places) else ()
    return [(slice(a, b), slice(places[a], places[a] + b - a)) for a, b in pairs]


def dense_matrix(parts: Parts, scaling: Scaling | None, dtype: Any) -> Array:
    """Return the features as a NumPy matrix."""
    layout, numbers, fills, lookups = parts
    is_plain = isinstance(numbers, np.ndarray) and numbers.shape[1] == layout.width
    if is_plain and scaling is None and (fills is None or not np.isnan(numbers).any()):
        return numbers.astype(dtype, copy=False)
    X = np.zeros((numbers.shape[0], layout.width), dtype)
    runs, scaling = _runs(layout.numbers), parts.numbers_scaling(scaling)

    def write(rows: slice) -> None:
        (values, flags), block = parts.block(rows, scaling), X[rows]
        for source, target in runs:
            block[:, target] = values[:, source]
        block[:, layout.width - flags.shape[1] :] = flags
        cells, starts = block.reshape(-1), np.arange(len(block)) * layout.width
        for lookup, codes in lookups:
            features = lookup[codes[rows]]
            cells[(starts + features)[features >= 0]] = 1

    _for_each_block(write, len(X), layout.width // 2)
    return X


def sparse_matrix(parts: Parts, scaling: Scaling | None, dtype: Any) -> Array:
    """Return the features as a canonical CSR matrix."""
    import scipy.sparse  # noqa: PLC0415 - slow to load, and most predictions need none of it

    layout, numbers, _, lookups = parts
    n_rows, scaling = numbers.shape[0], parts.numbers_scaling(scaling)
    if not isinstance(numbers, np.ndarray) and (scaling is None or not scaling.centre.any()):
        data = numbers.data if scaling is None else numbers.data / scaling.scale[numbers.indices]
        places = numbers.indices
        if numbers.shape[1] != layout.width:
            places = layout.numbers[places]
        stored = (data.astype(dtype, copy=False), places, numbers.indptr)
        X = scipy.sparse.csr_array(stored, shape=(n_rows, layout.width))
        if not lookups:
            return X
        only_text = layout._replace(numbers=layout.numbers[:0], flagged=layout.flagged[:0])
        return X + sparse_matrix(
            Parts(only_text, np.empty((n_rows, 0)), None, lookups), None, dtype
        )

    # Each row has a slot for each column and flag. The slots left at 0 are then squeezed out.
    flags_at = np.arange(layout.width - len(layout.flagged), layout.width)
    firsts = np.concatenate([layout.numbers, layout.factors, flags_at])
    slots = np.argsort(np.argsort(firsts, kind="stable"))
    runs, text_slots = _runs(slots[: len(layout.numbers)]), slots[len(layout.numbers) :]
    index = np.int32 if max(n_rows * len(slots), layout.width) < 2**31 else np.int64
    data, places = np.empty((n_rows, len(slots)), dtype), np.empty((n_rows, len(slots)), index)
    usual = np.sort(firsts)

    def write(rows: slice) -> None:
        values, flags = parts.block(rows, scaling)
        places[rows] = usual
        for source, target in runs:
            data[rows, target] = values[:, source]
        data[rows, len(slots) - flags.shape[1] :] = flags
        for slot, (lookup, codes) in zip(text_slots, lookups, strict=False):
            features = lookup[codes[rows]]
            data[rows, slot], places[rows, slot] = features >= 0, np.maximum(features, 0)

    _for_each_block(write, n_rows, len(slots))
    starts = np.arange(n_rows + 1, dtype=index) * len(slots)
    X = scipy.sparse.csr_array((data.ravel(), places.ravel(), starts), (n_rows, layout.width))
    X.eliminate_zeros()
    return X


def logits(parts: Parts, coef: Array, intercept: Array) -> Array:
    """Return the logits, looking up each level's coefficient."""
    layout, numbers, _, lookups = parts
    by_feature = np.asarray(coef, float).T
    padded = np.concatenate([by_feature, np.zeros((1, *by_feature.shape[1:]))])  # For -1.
    slopes, of_flags = by_feature[layout.numbers], by_feature[layout.width - len(layout.flagged) :]
    effects = [(padded[lookup], codes) for lookup, codes in lookups]
    is_dense = isinstance(numbers, np.ndarray)
    scores = np.zeros((len(numbers), *slopes.shape[1:])) if is_dense else numbers @ slopes

    with np.errstate(all="ignore"):
        for rows in row_blocks(len(scores), len(slopes) if is_dense else 1):
            if is_dense:
                values, flags = parts.block(rows)
                scores[rows] = values @ slopes + flags @ of_flags
            scores[rows] += intercept
            for effect, codes in effects:
                scores[rows] += effect[codes[rows]]
    return scores
