"""Odds, log-odds and odds ratios."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
from jax.typing import ArrayLike

from jaxlogreg.model.arrays import Array, call_like, float_dtype, is_traced, namespace
from jaxlogreg.model.data import as_array, check_count, check_params, require
from jaxlogreg.model.params import Params


@partial(jax.jit, static_argnums=(0, 1))
def _compiled(function: Callable[[Array], Array], upper: float, values: Array) -> Array:
    values = values.astype(float_dtype(values))
    return jnp.where((values >= 0) & (values <= upper), function(values), jnp.nan)


def _apply(function: Callable[[Array], Array], name: str, value: ArrayLike, upper: float) -> Array:
    """Map ``function`` over values that must lie between 0 and ``upper``."""
    array = as_array(name, value)
    if not is_traced(array):
        values = np.asarray(array)
        rule = "at least 0" if upper == np.inf else f"between 0 and {upper}"
        require(name, values, (values >= 0) & (values <= upper), rule)
    if isinstance(array, np.ndarray):
        with np.errstate(all="ignore"):
            return function(
                array.astype(np.float32 if array.dtype.char in "ef" else np.float64, copy=False)
            )[()]
    return _compiled(function, upper, array)


def _odds(p: Array) -> Array:
    return p / (1 - p)


def _log_odds(p: Array) -> Array:
    if isinstance(p, np.ndarray):
        return scipy.special.logit(p)
    # Near one half the odds round to 1, so take the logarithm of their exact distance from it.
    central = (p > 0.25) & (p < 0.75)
    near = jnp.where(central, p, 0.5)
    return jnp.where(central, jnp.log1p((2 * near - 1) / (1 - near)), jnp.log(_odds(p)))


def _probability(odds: Array) -> Array:
    return namespace(odds).where(odds == np.inf, 1, odds / (1 + odds))


def odds(p: ArrayLike) -> Array:
    """Return ``p / (1 - p)``, which is infinite at 1.

    Raises:
        ValueError: A concrete ``p`` is not between 0 and 1. A traced one gives NaN.

    >>> odds([0.0, 0.5, 0.75, 1.0])
    array([ 0.,  1.,  3., inf])
    """
    return _apply(_odds, "p", p, upper=1)


def log_odds(p: ArrayLike) -> Array:
    """Return ``log(p / (1 - p))``, the inverse of the sigmoid; it is infinite at 0 and 1.

    A model's own log-odds are its `logits`, which stay finite where a probability rounds to 1.

    Raises:
        ValueError: A concrete ``p`` is not between 0 and 1. A traced one gives NaN.

    >>> log_odds([0.1, 0.5, 0.9]).round(4)
    array([-2.1972,  0.    ,  2.1972])
    """
    return _apply(_log_odds, "p", p, upper=1)


def probability_from_odds(odds: ArrayLike) -> Array:
    """Return ``odds / (1 + odds)``, which is 1 for infinite odds.

    Raises:
        ValueError: Concrete odds are negative or NaN. Traced ones give NaN.

    >>> probability_from_odds([0.0, 3.0, np.inf])
    array([0.  , 0.75, 1.  ])
    """
    return _apply(_probability, "odds", odds, upper=np.inf)


def odds_ratios(params: Params, change: ArrayLike = 1.0, baseline: int = 0) -> Array:
    """Return the factor on the odds when one column grows by ``change`` and the others stay.

    Args:
        params: The model.
        change: One number, or one for each column, such as ``X.std(axis=0)``.
        baseline: The class that the odds are against.

    Returns:
        An array shaped like ``params.coef``. With two classes it is ``exp(coef * change)``. With
        more, row k is ``exp((coef[k] - coef[baseline]) * change)``, so the baseline's row is 1.

    >>> odds_ratios(Params(np.log([2.0, 0.5]), np.zeros(())), change=[3, 1]).round(6)
    array([8. , 0.5])
    """
    columns = np.shape(params[0])[-1:] if isinstance(params, tuple) and params else ()
    (coef, intercept), _ = check_params(params, np.zeros(columns))
    n_classes = max(2, intercept.size)
    if check_count("baseline", baseline, least=0) >= n_classes:
        raise ValueError(f"baseline must be a class from 0 to {n_classes - 1}, not {baseline}")
    change = as_array("change", change)
    if change.shape not in ((), columns):
        raise ValueError(f"change must be one number or have shape {columns}, not {change.shape}")
    if not is_traced(change):
        require("change", np.asarray(change), np.isfinite(np.asarray(change)), "finite")
    return call_like(coef, _ratios, coef, change, int(baseline))


@partial(jax.jit, static_argnums=2)
def _ratios(coef: Array, change: Array, baseline: int) -> Array:
    coef = coef.astype(float_dtype(coef))
    if coef.ndim == 2:
        coef -= coef[baseline : baseline + 1]
    elif baseline == 1:
        coef = -coef
    return jnp.exp(coef * jnp.broadcast_to(change, coef.shape))
