"""Labels in other forms: -1 and +1, and counts of successes."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.model.arrays import Array, call_like, float_dtype, is_traced
from jaxlogreg.model.data import as_array, require


def _relabel(y: ArrayLike, old_negative: int, new_negative: int) -> Array:
    y = as_array("y", y)
    if is_traced(y):
        y = y.astype(float_dtype(y))
        return jnp.where(y == 1, y, jnp.where(y == old_negative, new_negative, jnp.nan))
    values = np.asarray(y)
    require("y", values, (values == 1) | (values == old_negative), f"{old_negative} or 1")
    labels = np.where(values == 1, 1, new_negative)
    return jnp.asarray(labels) if isinstance(y, jax.Array) else labels[()]


def from_signs(y: ArrayLike) -> Array:
    """Turn labels of -1 and +1 into the 0 and 1 that every fit takes.

    Raises:
        ValueError: A concrete label is neither. Traced labels become floats, and such a one NaN.

    >>> from_signs([-1, 1, 1])
    array([0, 1, 1])
    """
    return _relabel(y, -1, 0)


def to_signs(y: ArrayLike) -> Array:
    """Turn labels of 0 and 1, such as those of `predict`, into -1 and +1.

    Raises:
        ValueError: A concrete label is neither. Traced labels become floats, and such a one NaN.

    >>> to_signs([0, 1, 1])
    array([-1,  1,  1])
    """
    return _relabel(y, 0, -1)


def binomial_proportions(successes: ArrayLike, trials: ArrayLike) -> tuple[Array, Array]:
    """Return ``y`` and ``sample_weight`` for rows that each count the successes of some trials.

    The loss is then that of one row for each trial. A row without trials has no weight.

    Args:
        successes: Shape ``(rows,)``, from 0 to ``trials``. Counts need not be whole.
        trials: Shaped like ``successes``, or one number for all rows.

    Raises:
        ValueError: Shapes disagree, or a concrete count is out of range. A traced one gives NaN.

    >>> binomial_proportions([1, 0, 6], [4, 0, 6])
    (array([0.25, 0.  , 1.  ]), array([4., 0., 6.]))
    """
    successes, trials = as_array("successes", successes), as_array("trials", trials)
    if trials.shape not in ((), successes.shape):
        raise ValueError(
            f"trials must be one number or have the shape of successes, {successes.shape}, "
            f"not {trials.shape}"
        )
    if not is_traced(successes, trials):
        counts, totals = np.asarray(successes), np.asarray(trials)
        require("trials", totals, np.isfinite(totals) & (totals >= 0), "finite and at least 0")
        require("successes", counts, (counts >= 0) & (counts <= totals), "between 0 and trials")
    return call_like(successes, _proportions, successes, trials)


@jax.jit
def _proportions(successes: Array, trials: Array) -> tuple[Array, Array]:
    dtype = float_dtype(successes, trials)
    successes = successes.astype(dtype)
    trials = jnp.broadcast_to(trials.astype(dtype), successes.shape)
    valid = (successes >= 0) & (successes <= trials) & jnp.isfinite(trials)
    # XLA may multiply by the reciprocal, which leaves n / n a rounding away from 1.
    share = jnp.where(
        successes == trials, jnp.sign(trials), successes / jnp.where(trials > 0, trials, 1)
    )
    return jnp.where(valid, share, jnp.nan), jnp.where(valid, trials, jnp.nan)
