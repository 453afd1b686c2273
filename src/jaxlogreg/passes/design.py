"""A block of rows as the solver's kernels see it: centred, scaled, and led by a constant column.

Kernels use only the products below, so each is written once for dense and sparse rows, whether it
runs inside a compiled pass or on NumPy and SciPy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jax import lax

from jaxlogreg.model.arrays import Array, PyTree, matmul
from jaxlogreg.model.params import Params
from jaxlogreg.model.prediction import linear_scores
from jaxlogreg.model.sparse import entries, is_sparse, with_values


class Frame(NamedTuple):
    """The map from a row x to ``[constant, (x - centre) * scale]``."""

    centre: Array
    scale: Array
    constant: Array
    """1, or 0 when no intercept is fitted."""


class Design(Protocol):
    """A matrix A of shape ``(rows, width)``. Rows of weight 0 hold nothing that could matter."""

    def scores(self, theta: Array) -> Array:
        """Return ``A @ theta.T``, for one vector or a stack of them."""

    def change(self, origin: Array, step: Array, theta: Array) -> Array:
        """Return the scores of ``step``, which led from ``origin`` to ``theta``."""

    def sums(self, per_row: Array, *, squared: bool = False) -> Array:
        """Return ``per_row.T @ A``, or the same of ``A * A``."""

    def grams(self, weights: Array) -> Array:
        """Return ``A.T @ diag(w) @ A`` for each column w of ``weights``."""

    def map_rows(self, function: Callable[..., PyTree], *arrays: Array) -> PyTree:
        """Apply a JAX function that treats each row on its own."""


@dataclass(frozen=True)
class TracedDesign:
    """A `Design` of a JAX array, or of a BCOO matrix that repeats no cell."""

    X: Array
    constant: Array

    @classmethod
    def of(cls, X: Array, weight: Array, frame: Frame) -> "TracedDesign":
        """Convert a block. A sparse column may have a centre only if it stores every row."""
        if not is_sparse(X):
            X = (X - frame.centre[None]) * frame.scale[None]
            return cls(jnp.where(weight[:, None] != 0, X, 0), frame.constant)
        rows, columns, values = entries(X)
        values = (values - frame.centre[columns]) * frame.scale[columns]
        return cls(with_values(X, jnp.where(weight[rows] != 0, values, 0)), frame.constant)

    def scores(self, theta: Array) -> Array:
        """See `Design`."""
        return linear_scores(Params(theta[..., 1:], theta[..., 0] * self.constant), self.X)

    def change(self, origin: Array, step: Array, theta: Array) -> Array:  # noqa: ARG002
        """See `Design`. The block is in cache, so another product costs little."""
        return self.scores(step)

    def sums(self, per_row: Array, *, squared: bool = False) -> Array:
        """See `Design`."""
        X = self.X
        if squared:
            X = with_values(X, X.data**2) if is_sparse(X) else X**2
        first = self.constant * per_row.sum(axis=0)
        return jnp.concatenate([first[..., None], matmul(per_row.T, X)], axis=-1)

    def grams(self, weights: Array) -> Array:
        """See `Design`."""
        n_rows, width = self.X.shape[0], 1 + self.X.shape[1]
        if is_sparse(self.X):
            units = jnp.eye(width, dtype=weights.dtype)
            rows = lax.map(lambda unit: self.sums(weights * self.scores(unit)[:, None]), units)
            return rows.transpose(1, 0, 2)
        matrix = jnp.column_stack([jnp.full(n_rows, self.constant), self.X])
        weighted = (weights.T[:, None, :] * matrix.T[None]).reshape(-1, n_rows)
        # Without the barrier XLA folds the transpose into a product that is up to twice as slow.
        return matmul(lax.optimization_barrier(weighted), matrix).reshape(-1, width, width)

    def map_rows(self, function: Callable[..., PyTree], *arrays: Array) -> PyTree:
        """See `Design`."""
        return function(*arrays)
