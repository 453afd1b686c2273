"""Weighted moments of each class: measured in passes over the rows, and merged between sets."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxlogreg.fitting.solver.control import namespace
from jaxlogreg.model.arrays import Array, matmul
from jaxlogreg.model.data import Data
from jaxlogreg.passes.rows import Rows, Tally

_BLOCK_CELLS = 1 << 15
_MOST_CLASSES_BY_PRODUCT = 16
# Squares about a point this many deviations from the mean lose two or three digits of 16.
_FARTHEST_CENTRE = 16
_LEAST_SAFE_SPREAD = 1e-100


class Moments(NamedTuple):
    """Total weight, mean and variance of some sets of rows. Means of empty sets are arbitrary.

    Attributes:
        count: Shape ``(sets, ...)``.
        mean: Shape ``(sets, ..., features)``.
        variance: Shaped like ``mean``: the sum of squares over ``count``, which overflows later.
    """

    count: Array  # type: ignore[assignment]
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


class _Frame(NamedTuple):
    """Where sums are taken: a centre for each class, and units for the columns and the weights."""

    centre: Array
    unit: Array
    weight_unit: Array


def _sums_by_label(X: Array, label: Array, weight: Array, frame: _Frame) -> tuple[Array, ...]:
    """Sum each class's weights, and its weighted deviations, their squares and their sizes."""
    n_classes = len(frame.centre)
    centre = frame.centre.at[label].get(mode="clip")
    deviation = jnp.where(weight[:, None] != 0, X - centre, 0) * (1 / frame.unit)[None]
    weight = weight / frame.weight_unit
    terms = (jnp.ones_like(weight)[:, None], deviation, deviation**2, jnp.abs(deviation))
    if n_classes > _MOST_CLASSES_BY_PRODUCT:
        weighted = (weight[:, None] * term for term in terms)
        return tuple(jax.ops.segment_sum(each, label, n_classes, mode="clip") for each in weighted)
    members = (jnp.arange(n_classes)[:, None] == label[None]) * weight[None]
    return tuple(matmul(members, term) for term in terms)


def _class_sums(block: Data, frame: _Frame) -> Tally:
    if len(frame.centre) > 2:
        return Tally(_sums_by_label(block.X, block.y.astype(jnp.int32), block.weight, frame))
    # A proportion divides its row's weight between the two classes.
    negative, positive = (
        Tally(_sums_by_label(block.X, jnp.full(len(block.y), label), block.weight * share, frame))
        for label, share in enumerate((1 - block.y, block.y))
    )
    return Tally(jax.tree.map(jnp.add, negative.sums, positive.sums))


def _measure(rows: Rows, frame: _Frame) -> tuple[Moments, Array]:
    """Make one pass. Also return each column's mean distance from the centres."""
    xp = namespace(frame.centre)
    n_classes, n_features = frame.centre.shape
    block_rows = max(_BLOCK_CELLS // max(n_features, 1), n_classes, 8)
    count, first, second, size = rows.tally(_class_sums, frame, block_rows).sums
    divisor, unit = xp.where(count == 0, 1, count), frame.unit[None]
    shift = first / divisor
    variance = second / divisor - shift**2
    variance = xp.where(variance < 0, 0, variance) * unit * unit
    moments = Moments(count[:, 0] * frame.weight_unit, frame.centre + shift * unit, variance)
    return moments, size.sum(axis=0) / count.sum() * frame.unit


def class_moments(rows: Rows, heaviest: Array, weight: Array, n_classes: int) -> Moments:
    """Return each class's moments, accurate wherever a column lies and whatever its units.

    The first pass is about one row, so a constant column sums to exactly 0. The second is about
    each class's mean, in each column's own unit; the host skips it when it would change nothing.
    A column that varies too little for its variance to be a normal float gets NaN.

    Args:
        rows: The rows, with their labels and weights.
        heaviest: Shape ``(1,)``: the number of a row that has the largest weight.
        weight: That row's weight.
        n_classes: The number of classes.
    """
    row = rows.features(heaviest)
    xp = namespace(row)
    frame = _Frame(xp.repeat(row, n_classes, axis=0), xp.ones_like(row[0]), weight)
    moments, spread = _measure(rows, frame)
    if xp is jnp:
        # Moments do not depend on the frame, so neither do their derivatives.
        moments, spread, weight = lax.stop_gradient((moments, spread, weight))
    elif _is_accurate(moments, frame, spread):
        return moments
    moments, _ = _measure(rows, _Frame(moments.mean, xp.where(spread == 0, 1, spread), weight))
    lost = (spread != 0) & (moments.merge().variance < xp.finfo(row.dtype).tiny)
    return moments._replace(variance=xp.where(lost[None], xp.nan, moments.variance))


def _is_accurate(moments: Moments, frame: _Frame, spread: Array) -> bool:
    near = abs(moments.mean - frame.centre) <= _FARTHEST_CENTRE * moments.variance**0.5
    in_range = (spread == 0) | ((spread > _LEAST_SAFE_SPREAD) & (spread < 1 / _LEAST_SAFE_SPREAD))
    return bool(near.all() and in_range.all())
