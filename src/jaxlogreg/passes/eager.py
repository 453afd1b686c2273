"""Passes whose products with X are NumPy's or SciPy's, over a converted copy of the rows.

Only the function of one row is compiled, so a new number of columns compiles nothing. That suits
sparse rows, which SciPy multiplies several times faster than XLA; small problems, where compiling
would take longer than the fit; and the changing working sets of an L1 penalty.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import TypeVar

import numpy as np
from scipy import sparse

from jaxlogreg.model.arrays import Array, PyTree, float64_scope
from jaxlogreg.model.cores import n_cores, on_cores
from jaxlogreg.model.data import Data
from jaxlogreg.model.row_calls import SCRATCH_CELLS, map_rows
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.rows import BlockSize, Kernel, Tally

LEAST_THREADED_CELLS = 3 << 19
"""Fewer cells than this are held as one block."""

_PART_CELLS = LEAST_THREADED_CELLS  # A part is read several times in a pass, so keep it in cache.
_CELLS_PER_LOGIT = 12  # The function of a row costs as much as reading this many.
_FEW_CELLS = 1 << 13  # Up to here, fewer calls save more than a symmetric product does.
_BLOCK_CELLS = 1 << 15
_MOST_TRANSPOSED_COLUMNS = 100
_LEAST_STEP_BY_DIFFERENCE = 1e-10
_DENSE_ENOUGH = 0.05  # Above this share of stored cells, BLAS makes a Gram matrix sooner.

Item = TypeVar("Item")
Result = TypeVar("Result")


class EagerDesign:
    """A `Design` of a NumPy or CSR matrix that includes the constant column."""

    def __init__(self, matrix: Array) -> None:
        """Hold ``matrix`` and the scores of the last few ``theta``, which are asked for again."""
        self.matrix, self._transposed = matrix, matrix.T
        self._recent: list[tuple[Array, Array]] = []

    def __getitem__(self, rows: slice | Array) -> "EagerDesign":
        """Return some of the rows."""
        return EagerDesign(self.matrix[rows])

    def scores(self, theta: Array) -> Array:
        """See `Design`."""
        others = [entry for entry in self._recent if entry[0] is not theta]
        known = [entry for entry in self._recent if entry[0] is theta]
        self._recent = [*others[-2:], *(known or [(theta, self.matrix @ theta.T)])]
        return self._recent[-1][1]

    def change(self, origin: Array, step: Array, theta: Array) -> Array:
        """See `Design`. A difference saves a product, unless rounding would swamp it."""
        if abs(step).max() < _LEAST_STEP_BY_DIFFERENCE * abs(theta[..., 1:]).max(initial=0):
            return self.matrix @ step.T
        return self.scores(theta) - self.scores(origin)

    def sums(self, per_row: Array, *, squared: bool = False) -> Array:
        """See `Design`."""
        columns = self._transposed
        if squared and sparse.issparse(columns):
            columns = type(columns)(
                (columns.data**2, columns.indices, columns.indptr), columns.shape
            )
        elif squared:
            columns = columns**2
        return (columns @ per_row).T

    def grams(self, weights: Array) -> Array:
        """See `Design`."""
        matrix = self.matrix
        if sparse.issparse(matrix) and matrix.nnz < _DENSE_ENOUGH * np.prod(matrix.shape):
            by_column = matrix.T.tocsr()
            return np.stack([(by_column @ (matrix * w[:, None])).toarray() for w in weights.T])
        if isinstance(matrix, np.ndarray) and matrix.size <= _FEW_CELLS // weights.shape[1] ** 0.5:
            return (matrix.T * weights.T[:, None]) @ matrix
        grams = np.zeros((weights.shape[1], matrix.shape[1], matrix.shape[1]))
        # Each column of weights has one sign, so a symmetric product serves, at half the work.
        roots, size = np.sqrt(abs(weights.T)), max(_BLOCK_CELLS // matrix.shape[1], 512)
        for first in range(0, len(weights), size):
            block = matrix[first : first + size]
            block = block.toarray() if sparse.issparse(block) else block
            for number, root in enumerate(roots[:, first : first + size]):
                rooted = block * root[:, None]
                grams[number] += rooted.T @ rooted
        grams *= np.sign(weights.sum(axis=0))[:, None, None]
        return grams

    def map_rows(self, function: Callable[..., PyTree], *arrays: Array) -> PyTree:
        """See `Design`."""
        return map_rows(function, *arrays)


def convert(X: Array, frame: Frame) -> EagerDesign:
    """Return a copy of ``X`` in the frame."""
    if sparse.issparse(X):
        return EagerDesign(_convert_sparse(X, frame))
    shape = (len(X), 1 + X.shape[1])
    # NumPy's and BLAS's inner loops are quickest along the longer side.
    is_tall = X.shape[1] < min(shape[0], _MOST_TRANSPOSED_COLUMNS)
    matrix, size = np.empty(shape, order="F" if is_tall else "C"), _BLOCK_CELLS // shape[1] + 1
    for first in range(0, shape[0], size):
        matrix[first : first + size, 1:] = X[first : first + size]
    matrix[:, 0] = frame.constant
    matrix[:, 1:] -= frame.centre
    matrix[:, 1:] *= frame.scale
    return EagerDesign(matrix)


def _convert_sparse(X: Array, frame: Frame) -> Array:
    # A column has a centre only if most rows store it, so subtracting that adds few entries.
    shape = (X.shape[0], 1 + X.shape[1])
    scaled = sparse.csr_array((X.data * frame.scale[X.indices], X.indices + 1, X.indptr), shape)
    shift = sparse.csr_array(np.r_[frame.constant, -frame.centre * frame.scale][None])
    return scaled + shift[np.zeros(shape[0], np.int32)]


class EagerRows:
    """The rows that have weight, in parts that are shared among the cores."""

    def __init__(self, data: Data, frame: Frame, n_logits: int = 1) -> None:
        """Convert a copy of ``data``, which has a weight for every row."""
        X, kept = data.X, (data.weight != 0).nonzero()[0]
        if not len(kept):  # A blank row gives sums of the right shapes.
            X, kept = frame.centre[None], np.zeros(1, int)
        cells = (X.nnz if sparse.issparse(X) else X.size) * len(kept) // X.shape[0] + len(kept)
        cells += len(kept) * (n_logits - 1) * _CELLS_PER_LOGIT
        self._n_threads = min(n_cores(), len(kept)) if cells >= LEAST_THREADED_CELLS else 1
        # Each part yields sums as wide as X, which must be cheap beside the part itself.
        rounds = -(-cells // (self._n_threads * max(_PART_CELLS, 32 * X.shape[1])))
        n_parts = min(rounds * self._n_threads, len(kept))

        def make_part(number: int) -> Data:
            rows = kept[len(kept) * number // n_parts : len(kept) * (number + 1) // n_parts]
            if rows[-1] - rows[0] < len(rows):
                rows = slice(rows[0], rows[-1] + 1)
            return Data(convert(X[rows], frame), *Data(None, *data[1:]).take(rows)[1:])

        self._parts = self._map(make_part, range(n_parts))

    def _map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        if self._n_threads == 1:
            return list(map(function, items))

        def on_thread(item: Item) -> Result:
            with float64_scope(), np.errstate(all="ignore"):  # Each belongs to one thread.
                return function(item)

        return on_cores(on_thread, items)

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        """Apply ``kernel`` to every row."""
        most_rows = max(SCRATCH_CELLS // block.logit_cells, 1)
        if len(self._parts) == 1 and len(self._parts[0].y) <= most_rows:
            return kernel(self._parts[0], arguments)

        def tally_share(thread: int) -> Tally:
            blocks = (
                each
                for part in self._parts[thread :: self._n_threads]
                for each in _blocks(part, most_rows)
            )
            return reduce(Tally.merge, (kernel(each, arguments) for each in blocks))

        return reduce(Tally.merge, self._map(tally_share, range(self._n_threads)))

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        """Do nothing: there is little to compile."""


def whole_block(rows: object) -> Data | None:
    """Return the only block of ``rows``, if they are eager and so few."""
    return rows._parts[0] if isinstance(rows, EagerRows) and len(rows._parts) == 1 else None


def _blocks(part: Data, most_rows: int) -> Iterator[Data]:
    if len(part.y) <= most_rows:
        yield part
        return
    for first in range(0, len(part.y), most_rows):
        yield part.take(slice(first, first + most_rows))
