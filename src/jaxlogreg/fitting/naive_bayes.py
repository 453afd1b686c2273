"""`fit_naive_bayes`: Gaussian naive Bayes by maximum likelihood."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.fitting.moments import Moments, block_size, class_moments, host_moments
from jaxlogreg.model.arrays import Array, float_dtype, is_traced, namespace
from jaxlogreg.model.data import (
    Data,
    check_count,
    check_data,
    check_matrix,
    check_number,
    require_finite,
)
from jaxlogreg.model.naive_bayes import NaiveBayes
from jaxlogreg.model.params import class_shape
from jaxlogreg.passes.device import DeviceRows
from jaxlogreg.passes.rows import BlockSize

VARIANCE_FLOOR = 1e-9


def fit_naive_bayes(
    X: ArrayLike,
    y: ArrayLike,
    n_classes: int = 2,
    *,
    shared_variance: bool = False,
    sample_weight: ArrayLike | None = None,
    variance_floor: ArrayLike = VARIANCE_FLOOR,
) -> NaiveBayes:
    """Fit Gaussian naive Bayes by maximum likelihood. Works under ``jit``, ``vmap`` and ``grad``.

    Posteriors do not depend on the units of the columns. A constant column gets variance 1 in every
    class, and so has no influence. NumPy input is fitted, and answered, in float64.

    Args:
        X: Shape ``(rows, features)``.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        n_classes: The number of classes. One without weight gets probability 0.
        shared_variance: Whether all classes have one variance, which makes the model logistic.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        variance_floor: The least variance, as a fraction of the variance of its own column.

    Raises:
        ValueError: Shapes disagree, a concrete value is out of range or not finite, or a column's
            variance is beyond the float type. In traced code such a value gives NaN.

    >>> model = fit_naive_bayes([[1.0], [3.0], [4.0], [8.0]], [0, 0, 1, 1])
    >>> print(model.prior, model.mean[:, 0], model.variance[:, 0])
    [0.5 0.5] [2. 6.] [1. 4.]
    """
    n_classes = check_count("n_classes", n_classes, least=2)
    data = check_data(check_matrix(X), y, sample_weight, None, class_shape(n_classes))
    floor = check_number("variance_floor", variance_floor)
    on_host = isinstance(data.X, np.ndarray) and not is_traced(data, floor)
    fit = _fit_on_host if on_host else _compiled
    model: NaiveBayes = fit(data, floor, n_classes, bool(shared_variance))
    if not is_traced(model):
        _require_usable(model, data)
    return model


def model_from_moments(moments: Moments, floor: Array, shared_variance: bool) -> NaiveBayes:
    """Return the model of each class's moments. A class with no weight gets those of all rows."""
    xp, whole = namespace(moments.mean), moments.merge()
    prior, absent = moments.count / whole.count, moments.count[:, None] == 0
    mean = xp.where(absent, whole.mean[None], moments.mean)
    if shared_variance:
        variance = xp.sum(prior[:, None] * moments.variance, axis=0, keepdims=True)
    else:
        variance = xp.where(absent, whole.variance[None], moments.variance)
    # Even a floor of 0 leaves the rounding of the column, so that every density is finite.
    limits = xp.finfo(mean.dtype)
    floor = xp.where(floor >= 0, xp.maximum(floor, limits.eps**2), xp.nan)
    least = xp.where(whole.variance == 0, 1, xp.maximum(floor * whole.variance, limits.tiny))
    variance = xp.maximum(variance, least[None])
    return NaiveBayes(prior, mean, variance[0] if shared_variance else variance)


def _fit_on_host(data: Data, floor: float, n_classes: int, shared_variance: bool) -> NaiveBayes:
    with np.errstate(all="ignore"):  # The caller reports what is not finite.
        return model_from_moments(host_moments(data, n_classes), np.float64(floor), shared_variance)


def _device_moments(data: Data, n_classes: int, proportions: bool, block: BlockSize) -> Moments:
    heaviest, weight = jnp.argmax(data.weight, keepdims=True), jnp.max(data.weight)
    return class_moments(DeviceRows(data), data.X[heaviest], weight, n_classes, proportions, block)


_blocked_moments = jax.custom_jvp(_device_moments, nondiff_argnums=(1, 2, 3))


@_blocked_moments.defjvp
def _unblocked_derivative(
    n_classes: int, proportions: bool, block: BlockSize, primals: tuple[Data], tangents: tuple[Data]
) -> tuple[Moments, Moments]:
    """Differentiate all rows at once: the loop over blocks has no reverse mode."""
    whole = block._replace(rows=len(primals[0].y), cells=1)
    return jax.jvp(
        lambda data: _device_moments(data, n_classes, proportions, whole), primals, tangents
    )


@partial(jax.jit, static_argnums=(2, 3))
def _compiled(data: Data, floor: Array, n_classes: int, shared_variance: bool) -> NaiveBayes:
    dtype = float_dtype(data.X)
    proportions = n_classes == 2 and jnp.issubdtype(data.y.dtype, jnp.floating)
    data = data.cast(dtype, class_shape(n_classes))
    moments = _blocked_moments(data, n_classes, proportions, block_size(data.X, n_classes))
    return model_from_moments(moments, jnp.asarray(floor, dtype), shared_variance)


def _require_usable(model: NaiveBayes, data: Data) -> None:
    """Name the cause of a fit that is not finite."""
    usable = np.isfinite(np.asarray(model.mean)) & np.isfinite(np.asarray(model.variance))
    if not np.all(np.isfinite(np.asarray(model.prior))):
        raise ValueError(f"the sum of sample_weight is beyond the range of {model.prior.dtype}")
    if usable.all():
        return
    X = np.asarray(data.X)
    require_finite(X if data.weight is None else np.where(np.asarray(data.weight)[:, None], X, 0))
    raise ValueError(
        f"the variance of column {np.argmin(usable.all(axis=0))} of X is beyond the range of "
        f"{model.variance.dtype}; change the column's units"
    )
