"""The objective near its optimum, as a smooth function of the parameters and of every input.

Parameters are one array, ``theta``, of shape ``(logits, 1 + features)``: each logit's intercept and
coefficients, for centred and scaled columns. Two classes have one logit.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import lax

from jaxlogreg.fitting.implicit.columns import Columns, choose_columns
from jaxlogreg.fitting.implicit.shifts import Shifts, less_mean
from jaxlogreg.fitting.solver.task import Form
from jaxlogreg.model.arrays import Array, matmul
from jaxlogreg.model.cross_entropy import cross_entropy
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.model.prediction import linear_scores


class Problem(NamedTuple):
    """What stays fixed while the inputs change a little.

    Attributes:
        columns: The coordinates.
        present: Shaped like one row's logits: whether the class takes part in the fit.
        free: Shaped like ``theta``: whether the parameter can move.
        shifts: How a softmax's common shift is settled; None for two classes.
        redundant: Orthonormal changes of the flattened coefficients that move no logit, as
            columns, for the penalty to ignore; or None.
    """

    columns: Columns
    present: Array
    free: Array
    shifts: Shifts | None
    redundant: Array = None

    @classmethod
    def around(cls, params: Params, data: Data, penalty: Penalty, form: Form) -> Self:
        """Pose the problem at its optimum, ``params``."""
        params, data, penalty = lax.stop_gradient((params, data, penalty))
        coef, weighted = jnp.atleast_2d(params.coef), data.weight > 0
        present = jnp.ones(params.intercept.shape, bool)
        if present.ndim and form.fit_intercept:
            present = jnp.zeros_like(present).at[data.y.astype(int)].max(weighted)
        # The kink of an L1 penalty holds a zero where it is.
        support = ((coef != 0) | (penalty.l1 == 0)) & present.reshape(-1, 1)
        return cls(
            choose_columns(data.X, weighted, form.fit_intercept),
            present,
            jnp.column_stack([present.reshape(-1) & form.fit_intercept, support]),
            Shifts.around(coef, penalty, present, support, form.has_l1) if present.ndim else None,
        )

    def convert(self, data: Data) -> Data:
        """Return rows in these coordinates, leaving out those whose loss would not be finite."""
        X, usable = self.columns.convert(data.X)
        if self.present.ndim:
            usable &= self.present[data.y.astype(int)]
        offset = data.offset
        if offset is not None:
            usable &= jnp.isfinite(offset).reshape(len(usable), -1).all(axis=1)
            offset = jnp.where(jnp.isfinite(offset), offset, 0)
        return Data(X, data.y, jnp.where(usable, data.weight, 0), offset)

    def to_theta(self, params: Params) -> Array:
        """Express parameters in these coordinates."""
        coef = jnp.atleast_2d(params.coef)
        intercept = params.intercept.reshape(-1) + matmul(coef, self.columns.centre)
        return jnp.column_stack([intercept, coef / self.columns.scale[None]])

    def to_params(self, theta: Array, penalty: Penalty) -> Params:
        """Express ``theta`` in the units of X, with the shifts that `solve` would choose."""
        coef = self.coef(theta)
        intercept = theta[:, 0] - matmul(coef, self.columns.centre)
        if self.shifts is None:
            return Params(coef[0], intercept[0])
        intercept = less_mean(intercept[:, None], self.present)[:, 0]
        return Params(self.shifts.settle(coef, penalty), intercept)

    def coef(self, theta: Array) -> Array:
        """Return the coefficients in the units of X, shape ``(logits, features)``."""
        return theta[:, 1:] * self.columns.scale[None]

    def scores(self, theta: Array, rows: Data) -> Array:
        """Return the logits of converted rows."""
        theta = theta if self.present.ndim else theta[0]
        return linear_scores(Params(theta[..., 1:], theta[..., 0]), rows.X, rows.offset)

    def objective(self, theta: Array, rows: Data, penalty: Penalty) -> Array:
        """Return the objective over converted rows."""
        loss = weighted_loss(self.scores(theta, rows), rows)
        return loss + penalty(self.best_shifted(self.shortest(theta), penalty))

    def shortest(self, theta: Array) -> Array:
        """Return the coefficients of ``theta``, less their part along the `redundant` changes."""
        coef = self.coef(theta)
        if self.redundant is None:
            return coef
        along = matmul(coef.reshape(-1), self.redundant)
        return coef - matmul(self.redundant, along).reshape(coef.shape)

    def best_shifted(self, coef: Array, penalty: Penalty) -> Array:
        """Return ``coef`` with a softmax's shifts where the penalty is least."""
        return coef if self.shifts is None else self.shifts.cheapest(coef, penalty)

    def gradient(self, theta: Array, rows: Data, penalty: Penalty) -> Array:
        """Return the objective's gradient in the free parameters: 0 at the optimum."""
        return jnp.where(self.free, jax.grad(self.objective)(theta, rows, penalty), 0)


def weighted_loss(scores: Array, rows: Data) -> Array:
    """Return the weighted sum of log losses.

    Each row's top logit is subtracted first, so that the curvature along a common shift is 0, and
    not a rounding error.
    """
    if scores.ndim == 2:
        is_top = lax.broadcasted_iota(int, scores.shape, 1) == scores.argmax(axis=1, keepdims=True)
        scores -= jnp.sum(jnp.where(is_top, scores, 0), axis=1, keepdims=True)
    return jnp.sum(rows.weight * cross_entropy(scores, rows.y))
