"""`check_separability`: a hyperplane between two classes, or a point that shows there is none."""

from typing import NamedTuple

import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.inference.existence.alternative import decide
from jaxlogreg.inference.existence.conditioning import standardizing_basis
from jaxlogreg.model.arrays import Array, is_traced
from jaxlogreg.model.data import check_matrix, check_per_row, require, require_finite
from jaxlogreg.model.params import Params

# The first program has this many rows of each class, and two more for each column: enough that
# classes which overlap well already overlap in it.
_FIRST_ROWS = 50


class Separability(NamedTuple):
    """The answer of `check_separability`, with its proof. It is true if the classes separate.

    Attributes:
        separable: Whether a hyperplane has each class strictly on its own side.
        params: If so, such a hyperplane: `logits` is positive on class 1 and negative on class 0.
        point: If not, a point in the convex hulls of both classes; shape ``(features,)``.
        weights: If not, shape ``(rows,)``: at least 0 and summing to 1 within each class, so that
            the weighted mean of either class's rows is ``point``.
    """

    separable: bool
    params: Params | None = None
    point: Array | None = None
    weights: Array | None = None

    def __bool__(self) -> bool:
        """Return ``separable``."""
        return self.separable


def check_separability(X: ArrayLike, y: ArrayLike) -> Separability:
    """Tell whether a hyperplane separates two classes, which is when their hulls do not meet.

    The answer does not depend on the units or offsets of the columns, and its proof is checked
    on ``X`` itself, in float64. Hulls that only touch are not separable, and a gap within the last
    digits of the values beside it counts as touching. A single class is separable.

    Args:
        X: Shape ``(rows, features)``.
        y: Shape ``(rows,)``: 0 or 1. For one class of several against the rest, pass ``y == k``.

    Raises:
        ValueError: Shapes disagree, ``X`` is not finite, or a label is not 0 or 1.
        TypeError: An argument is traced. The linear programs run in SciPy.

    >>> square = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> check_separability(square, [0, 1, 1, 1]).separable
    True
    >>> check_separability(square, [0, 0, 1, 1]).point
    array([0.5, 0.5])
    """
    if is_traced(X, y):
        raise TypeError("check_separability needs concrete arrays: call it outside jit and vmap")
    X = np.asarray(check_matrix(X), np.float64)
    labels = np.asarray(check_per_row("y", y, X.shape[:1], X))
    rule = "0 or 1 (use from_signs for -1 and +1, and y == k for one class of several)"
    require("y", labels, (labels == 0) | (labels == 1), rule)
    require_finite(X)
    positive = labels == 1
    if positive.all() or not positive.any():
        return Separability(True, Params(np.zeros(X.shape[1]), np.float64(2 * positive[0] - 1)))

    rows = np.c_[np.ones(len(X)), X]
    rows[~positive] *= -1
    with np.errstate(all="ignore"):  # An answer that overflows fails its check.
        direction, weights = _threshold(X, positive), None
        if direction is None:
            first = _first_rows(positive, _FIRST_ROWS + 2 * X.shape[1])
            direction, weights = decide(rows, lambda some: standardizing_basis(X[some]), first)
        if weights is None:
            direction = _with_unit_margin(rows, direction)
            return Separability(True, Params(direction[1:], direction[0]))
    weights /= np.where(positive, weights[positive].sum(), weights[~positive].sum())
    return Separability(False, point=np.where(positive, weights, 0) @ X, weights=weights)


def _threshold(X: Array, positive: Array) -> Array | None:
    """Return ``[intercept, *coef]`` if one column separates the classes: that test is exact."""
    for sign, above in ((1, positive[:, None]), (-1, ~positive[:, None])):
        low = X.max(axis=0, where=~above, initial=-np.inf)
        high = X.min(axis=0, where=above, initial=np.inf)
        middle = low / 2 + high / 2
        for column in np.flatnonzero((low < middle) & (middle < high))[:1]:
            direction = np.zeros(1 + X.shape[1])
            direction[[0, 1 + column]] = -sign * middle[column], sign
            return direction
    return None


def _first_rows(positive: Array, per_class: int) -> Array:
    """Return the numbers of some rows of each class, the same on every call."""
    rng = np.random.default_rng(0)
    classes = np.flatnonzero(positive), np.flatnonzero(~positive)
    return np.concatenate([rng.permutation(members)[:per_class] for members in classes])


def _with_unit_margin(rows: Array, direction: Array) -> Array:
    """Scale by a power of 2, which is exact, so that the nearest row has a logit of 1 to 2."""
    scaled = np.ldexp(direction, 1 - np.frexp((rows @ direction).min())[1])
    return scaled if np.isfinite(rows @ scaled).all() else direction
