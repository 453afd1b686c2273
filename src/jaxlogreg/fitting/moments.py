"""Weighted moments of each class: measured in passes over the rows, and merged between sets."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxlogreg.model.arrays import Array, PyTree, float64_scope, matmul, namespace
from jaxlogreg.model.data import Data
from jaxlogreg.model.sparse import Sparse, is_sparse
from jaxlogreg.passes.host import LARGE_BYTES, HostRows
from jaxlogreg.passes.rows import BlockSize, Kernel, Rows, Tally

_BLOCK_CELLS = 1 << 15
_MOST_CLASSES_BY_PRODUCT = 8
_MOST_NUMPY_CELLS = 1 << 16
# Squares about a point this many deviations from the mean lose two or three digits of 16.
_FARTHEST_CENTRE = 16
_LEAST_SAFE_SPREAD = 1e-100


class Moments(NamedTuple):
    """Total weight, mean and variance of some sets of rows. Means of empty sets are arbitrary.

    Attributes:
        count: Shape ``(sets, ...)``.
        mean: Shape ``(sets, ..., features)``.
        variance: Shaped like ``mean``: the sum of squares over ``count``, safe at any weight.
    """

    count: Array
    mean: Array
    variance: Array

    def merge(self) -> "Moments":
        """Return the moments of the union of the sets along the first axis.

        A column that is constant in the union keeps exactly that mean, and a variance of 0.
        """
        xp = namespace(self.mean)
        count, total = self.count[..., None], self.count.sum(axis=0)
        share = count / xp.where(total == 0, 1, total)[None, ..., None]
        origin = xp.take_along_axis(self.mean, xp.argmax(count, axis=0, keepdims=True), axis=0)
        apart = xp.where(count == 0, 0, self.mean - origin)
        shift = xp.sum(share * apart, axis=0, keepdims=True)
        variance = xp.sum(share * (self.variance + (apart - shift) ** 2), axis=0)
        return Moments(total, (origin + shift)[0], variance)

    def with_rows(self, other: "Moments") -> "Moments":
        """Return the moments of each set, joined by more rows of the same set."""
        return Moments(*map(np.stack, zip(self, other, strict=True))).merge()


class _Frame(NamedTuple):
    """Where sums are taken: a centre for each class, and units for the columns and the weights."""

    centre: Array
    unit: Array
    weight_unit: Array


def _sums_by_label(block: Data, frame: _Frame) -> Tally:
    """Sum each class's weights, deviations and squares, and the sizes of all the deviations."""
    xp = namespace(block.X)
    n_classes, label = len(frame.centre), block.y.astype(np.int32)
    deviation = (block.X - xp.take(frame.centre, label, 0, mode="clip")) * (1 / frame.unit)[None]
    # Without weight, blank only what could make 0 * inf: the rest has a derivative in its weight.
    harmless = abs(deviation) < float(jnp.finfo(deviation.dtype).max) ** 0.25
    deviation = xp.where(harmless | (block.weight[:, None] != 0), deviation, 0)
    weight = block.weight / frame.weight_unit
    terms = (xp.ones_like(weight)[:, None], deviation, deviation**2)
    if xp is np or n_classes <= _MOST_CLASSES_BY_PRODUCT:
        members = (xp.arange(n_classes)[:, None] == label[None]) * weight[None]
        sums = [matmul(members, term) for term in terms]
    else:
        weighted = (weight[:, None] * term for term in terms)
        sums = [jax.ops.segment_sum(term, label, n_classes, mode="clip") for term in weighted]
    return Tally((*sums, matmul(weight, abs(deviation))))


def _sums_by_proportion(block: Data, frame: _Frame) -> Tally:
    """Divide each row's weight between the two classes."""
    xp = namespace(block.X)
    negative, positive = (
        _sums_by_label(Data(block.X, xp.full(len(share), label), block.weight * share), frame).sums
        for label, share in enumerate((1 - block.y, block.y))
    )
    return Tally(jax.tree.map(xp.add, negative, positive))


class _FewRows(NamedTuple):
    """`Rows` that NumPy sums sooner than JAX could be handed them, and with nothing to compile."""

    data: Data

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:  # noqa: ARG002
        """See `Rows`."""
        return kernel(self.data, arguments)

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        """See `Rows`."""


def _host_rows(data: Data, n_classes: int) -> Rows:
    X, y, weight, _ = data
    if len(X) * (X.shape[1] + n_classes) <= _MOST_NUMPY_CELLS:
        weight = np.ones(len(y)) if weight is None else weight
        return _FewRows(Data(*(np.asarray(each, np.float64) for each in (X, y, weight))))
    return HostRows(data) if X.nbytes >= LARGE_BYTES else HostRows.padded(data)


def _measure(rows: Rows, kernel: Kernel, frame: _Frame, block: BlockSize) -> tuple[Moments, Array]:
    """Make one pass. Also return each column's mean distance from the centres."""
    xp = namespace(frame.centre)
    count, first, second, size = rows.tally(kernel, frame, block).sums
    divisor, unit = xp.where(count == 0, 1, count), frame.unit[None]
    shift = first / divisor
    variance = second / divisor - shift**2
    variance = xp.where(variance < 0, 0, variance) * unit * unit
    moments = Moments(count[:, 0] * frame.weight_unit, frame.centre + shift * unit, variance)
    return moments, size / count.sum() * frame.unit


def class_moments(
    rows: Rows, row: Array, weight: Array, n_classes: int, proportions: bool, block: BlockSize
) -> Moments:
    """Return each class's moments, accurate wherever a column lies and whatever its units.

    The first pass is about one row, so a constant column sums to exactly 0. The second is about
    each class's mean, in each column's own unit; the host skips it when it would change nothing.
    A column whose variance is too large or too small for the float type gets NaN.

    Args:
        rows: The rows, with their labels and weights.
        row: Shape ``(1, features)``: a row that has the largest weight, in the working precision.
        weight: That row's weight.
        n_classes: The number of classes.
        proportions: Whether a label may lie between 0 and 1.
        block: How to cut the rows.
    """
    xp, kernel = namespace(row), _sums_by_proportion if proportions else _sums_by_label
    frame = _Frame(xp.repeat(row, n_classes, axis=0), xp.ones_like(row[0]), weight)
    moments, spread = _measure(rows, kernel, frame, block)
    if xp is jnp:
        # Moments do not depend on the frame, so neither do their derivatives.
        moments, spread, weight = lax.stop_gradient((moments, spread, weight))
    elif _is_accurate(moments, frame, spread):
        return moments
    frame = _Frame(moments.mean, xp.where(spread == 0, 1, spread), weight)
    moments, _ = _measure(rows, kernel, frame, block)
    variance = moments.merge().variance
    lost = xp.isinf(variance) | ((spread != 0) & (variance < xp.finfo(row.dtype).tiny))
    return moments._replace(variance=xp.where(lost[None], xp.nan, moments.variance))


def _is_accurate(moments: Moments, frame: _Frame, spread: Array) -> bool:
    near = abs(moments.mean - frame.centre) <= _FARTHEST_CENTRE * moments.variance**0.5
    in_range = (spread == 0) | ((spread > _LEAST_SAFE_SPREAD) & (spread < 1 / _LEAST_SAFE_SPREAD))
    return bool(near.all() and in_range.all())


def block_size(X: Array, n_classes: int) -> BlockSize:
    """Return a block that fits the cache, unless adding up its sums would then be the work."""
    n_rows = max(_BLOCK_CELLS // max(X.shape[1], 1), n_classes, 8)
    return BlockSize(n_rows, 3 * X.shape[1] + n_classes, n_classes)


def host_moments(data: Data, n_classes: int) -> Moments:
    """Return each class's moments in float64, for a NumPy matrix or a canonical CSR.

    Some row must have weight. A column that is not finite gets moments that are not.
    """
    X, y = data.X, np.asarray(data.y)
    weight = None if data.weight is None else np.asarray(data.weight)
    proportions = y.dtype.kind not in "biu" and bool(np.any((y > 0) & (y < 1)))
    with float64_scope(), np.errstate(all="ignore"):
        if is_sparse(X):
            weight = np.ones(len(y)) if weight is None else weight.astype(np.float64)
            shares = (1 - y, y) if proportions else (y == label for label in range(n_classes))
            classes = [_sparse_moments(X, weight * share) for share in shares]
            return Moments(*map(np.stack, zip(*classes, strict=True)))
        heaviest = 0 if weight is None else np.argmax(weight)
        return class_moments(
            _host_rows(Data(X, y, weight), n_classes),
            X[[heaviest]].astype(np.float64),
            np.float64(1 if weight is None else weight[heaviest]),
            n_classes,
            proportions,
            block_size(X, n_classes),
        )


def _sparse_moments(X: Sparse, weight: Array) -> Moments:
    """Return the moments of one set of rows, reading only the stored cells."""
    members, n_columns = np.flatnonzero(weight), X.shape[1]
    if not len(members):
        return Moments(np.float64(0), np.zeros(n_columns), np.zeros(n_columns))
    X, count = X[members], weight.sum()
    share = np.repeat(weight[members] / count, np.diff(X.indptr))

    def total(terms: Array) -> Array:
        return np.bincount(X.indices, terms, n_columns)

    # The share of a column that is not stored must be exactly 0 where every cell is.
    blank = np.where(total(None) == len(members), 0, np.maximum(1 - total(share), 0))
    origin = X[[0]].toarray()[0].astype(np.float64)
    mean = origin + (total(share * (X.data - origin[X.indices])) - blank * origin)
    return Moments(
        count, mean, total(share * (X.data - mean[X.indices]) ** 2) + blank * mean * mean
    )
