"""A softmax ignores a shift that is common to a column's coefficients, so the penalty settles it.

That is done here in closed form. Left to the Hessian, a weak penalty would drown in rounding.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.penalty import Penalty


class Shifts(NamedTuple):
    """The shift of each column near an optimum.

    Attributes:
        present: Shape ``(classes,)``: whether the class takes part in the fit.
        shiftable: Shape ``(features,)``: whether no zero holds the column in place.
        signs: Shape ``(features,)``: the mean sign of the column's coefficients; None if the
            penalty has no L1 part.
        balance: Shape ``(features,)``: the value that `_imbalance` keeps. It is 0, unless a pure
            L1 penalty leaves the shift open.
    """

    present: Array
    shiftable: Array
    signs: Array
    balance: Array

    @classmethod
    def around(
        cls, coef: Array, penalty: Penalty, present: Array, support: Array, has_l1: bool
    ) -> Self:
        """Describe the shifts at the optimum ``coef``, of which ``support`` can move."""
        shiftable = jnp.all(support == present[:, None], axis=0)
        shifts = cls(present, shiftable, _mean(jnp.sign(coef), present) if has_l1 else None, None)
        return shifts._replace(balance=shifts._imbalance(coef, penalty))

    def _imbalance(self, coef: Array, penalty: Penalty) -> Array:
        """Return the penalty's slope along each shift, divided by its curvature."""
        if self.signs is None:
            return _mean(coef, self.present)
        curved = penalty.l2 > 0
        ratio = jnp.where(curved, penalty.l1 / jnp.where(curved, penalty.l2, 1), 0)
        return _mean(coef, self.present) + ratio * self.signs

    def settle(self, coef: Array, penalty: Penalty) -> Array:
        """Shift the columns to where `solve` would leave them."""
        shift = jnp.where(self.shiftable, self._imbalance(coef, penalty) - self.balance, 0)
        return jnp.where(self.present[:, None], coef - shift[None], 0)

    def cheapest(self, coef: Array, penalty: Penalty) -> Array:
        """Shift the columns to where the penalty is least.

        At ``alpha=0`` or ``l1_ratio=1`` many shifts can tie. A one-sided derivative starts from the
        one that would win after the least change of that setting.
        """
        if self.signs is None:
            return self.settle(coef, penalty)
        may_tie = (penalty.l2 == 0) & (penalty.l1_ratio > 0) & self.present[:, None]
        shifted = coef - _best_shift(coef, penalty.l1_ratio, self.present)[None]
        return jnp.where(may_tie, shifted, self.settle(coef, penalty))


def _mean(values: Array, present: Array) -> Array:
    return jnp.sum(jnp.where(present[:, None], values, 0), axis=0) / jnp.maximum(present.sum(), 1)


def less_mean(values: Array, present: Array) -> Array:
    """Make each column sum to 0 over the classes that are present, and be 0 in the others."""
    return jnp.where(present[:, None], values - _mean(values, present)[None], 0)


def _best_shift(coef: Array, l1_ratio: Array, present: Array) -> Array:
    """Return the shift that minimises each column's elastic net.

    It is a coefficient, or the minimum of one of the parabolas between them. The coefficients rise
    as those minima fall, so it is the median of both together.
    """
    count, above = present.sum(), jnp.arange(len(present) + 1)
    mean_sign = (2 * above - count).astype(coef.dtype) / jnp.maximum(count, 1)
    ratio = l1_ratio / jnp.where(l1_ratio < 1, 1 - l1_ratio, jnp.finfo(coef.dtype).eps ** 2)
    minima = _mean(coef, present)[None] + ratio * mean_sign[:, None]
    real = jnp.concatenate([present, above <= count])
    return jnp.sort(jnp.where(real[:, None], jnp.vstack([coef, minima]), jnp.inf), axis=0)[count]
