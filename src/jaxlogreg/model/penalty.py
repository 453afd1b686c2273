"""The elastic-net penalty."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxlogreg.model.arrays import Array, namespace
from jaxlogreg.model.data import check_number


class Penalty(NamedTuple):
    """``alpha * (l1_ratio * |coef|_1 + (1 - l1_ratio) / 2 * |coef|_2^2)``."""

    alpha: Array
    l1_ratio: Array

    @property
    def l1(self) -> Array:
        """The factor on ``|coef|_1``."""
        return self.alpha * self.l1_ratio

    @property
    def l2(self) -> Array:
        """The factor on ``|coef|_2^2 / 2``."""
        return self.alpha * (1 - self.l1_ratio)

    def __call__(self, coef: Array) -> Array:
        """Return the penalty. Its derivative at a zero coefficient is 0; that of ``abs`` is 1."""
        xp = namespace(coef)
        return xp.sum((self.l1 * xp.sign(coef) + self.l2 / 2 * coef) * coef)

    def cast(self, dtype: DTypeLike) -> "Penalty":
        """Convert to one float type, with NaN for a traced setting that is out of range."""
        alpha, l1_ratio = jnp.asarray(self.alpha, dtype), jnp.asarray(self.l1_ratio, dtype)
        valid = (alpha >= 0) & (l1_ratio >= 0) & (l1_ratio <= 1)
        return Penalty(alpha * jnp.where(valid, 1, jnp.nan), l1_ratio)


def check_penalty(alpha: Any, l1_ratio: Any) -> Penalty:
    """Return the penalty for a caller's settings."""
    return Penalty(check_number("alpha", alpha), check_number("l1_ratio", l1_ratio, upper=1))


def soft_threshold(values: Array, amount: Array) -> Array:
    """Move values towards 0 by ``amount``, stopping exactly there: the L1 proximal operator."""
    return jnp.where(jnp.abs(values) < amount, 0, values - jnp.sign(values) * amount)
