"""Gaussian naive Bayes: its parameters, its logits, and the logistic models that it equals."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxlogreg.model.arrays import (
    Array,
    call_like,
    cast,
    constant,
    float_dtype,
    is_traced,
    matmul,
    namespace,
)
from jaxlogreg.model.data import as_array, check_count
from jaxlogreg.model.params import Params


class NaiveBayes(NamedTuple):
    """A normal distribution for each class and column, as a pytree.

    Attributes:
        prior: Shape ``(classes,)``: each class's probability.
        mean: Shape ``(classes, features)``.
        variance: Shape ``(classes, features)``, or ``(features,)`` when the classes share it.
    """

    prior: Array
    mean: Array
    variance: Array


class ParameterCounts(NamedTuple):
    """The number of free parameters in logistic regression, and in the two kinds of naive Bayes."""

    logistic: int
    shared_variance: int
    per_class_variance: int


def count_parameters(n_features: int, n_classes: int = 2) -> ParameterCounts:
    """Count free parameters: d + 1, 3d + 1 and 4d + 1 for two classes and d features.

    A softmax has one class's worth fewer than `Params` holds, because it ignores a common shift.

    >>> count_parameters(10)
    ParameterCounts(logistic=11, shared_variance=31, per_class_variance=41)
    """
    n_features = check_count("n_features", n_features, least=0)
    n_classes = check_count("n_classes", n_classes, least=2)
    priors, means = n_classes - 1, n_classes * n_features
    return ParameterCounts(
        priors * (n_features + 1), priors + means + n_features, priors + 2 * means
    )


def check_naive_bayes(model: Any) -> NaiveBayes:
    """Return a model whose shapes agree, and whose concrete values are in range."""
    if not isinstance(model, NaiveBayes):
        raise TypeError(f"model must be a NaiveBayes, not {type(model).__name__}")
    prior, mean, variance = model = NaiveBayes(*map(as_array, model._fields, model))
    if (
        mean.ndim != 2
        or len(mean) < 2
        or prior.shape != mean.shape[:1]
        or variance.shape not in (mean.shape, mean.shape[1:])
    ):
        raise ValueError(
            f"prior has shape {prior.shape}, mean {mean.shape} and variance {variance.shape}; they "
            "must be (classes,), (classes, features), and (classes, features) or (features,), with "
            "at least two classes; for a batch of models, use jax.vmap"
        )
    if not is_traced(model):
        prior, mean, variance = map(np.asarray, model)
        if not (prior.min() >= 0 and 0 < prior.max() < np.inf):
            raise ValueError(f"prior must be finite, at least 0 and not all 0, but it is {prior}")
        if not np.isfinite(mean).all():
            raise ValueError("mean must be finite")
        if not (variance.min(initial=1) > 0 and variance.max(initial=1) < np.inf):
            raise ValueError("variance must be finite and above 0")
    return model


class _Normals(NamedTuple):
    """One class's distributions, or one class's for each row. ``sharpness`` is 1 / deviation."""

    mean: Array
    sharpness: Array


def _row_sums(terms: Array) -> Array:
    """Sum by a product, which XLA's CPU code does three times as fast."""
    return matmul(terms, namespace(terms).ones(terms.shape[1], terms.dtype))


def _distance(X: Array, own: _Normals, shrink: Array) -> Array:
    """Return half of each row's sum of squared z-scores, each multiplied by ``shrink`` first."""
    return _row_sums(((X - own.mean) * shrink * own.sharpness) ** 2) / 2


def _excess_distance(X: Array, own: _Normals, other: _Normals, shrink: Array) -> Array:
    """Return the difference of two `_distance` values, as a sum of ``(a - b) * (a + b) / 2``.

    Subtracting the squares would lose every digit far from the data. ``a - b`` is expanded about
    the narrower normal's mean, which keeps it accurate when the variances are equal or far apart.
    """
    xp, narrower = namespace(X), own.sharpness >= other.sharpness
    origin = xp.where(narrower, own.mean, other.mean)
    gap = (other.mean - own.mean) * xp.where(narrower, other.sharpness, own.sharpness)
    apart = (X - origin) * shrink * (own.sharpness - other.sharpness) + gap * shrink
    halves = [(X - mean) * shrink * (sharpness / 2) for mean, sharpness in (own, other)]
    return _row_sums(apart * (halves[0] + halves[1]))


def _shrinkage(X: Array, classes: _Normals) -> Array:
    """Return a factor for each row that keeps its squares finite: 1, unless it is very far away."""
    xp = namespace(X)
    longest = float(xp.finfo(X.dtype).max) ** 0.5 / 1024
    reach = matmul(xp.abs(X - classes.mean[0]), xp.max(classes.sharpness, axis=(0, 1)) / longest)
    return 1 / xp.maximum(1, reach[:, None])


def _for_each(function: Callable[[_Normals], Array], classes: _Normals) -> Array:
    """Stack each class's result. Memory is never rows x classes x features, even under `grad`."""
    if isinstance(classes.mean, jax.Array):
        return lax.map(jax.checkpoint(function), classes)
    return np.stack([function(_Normals(*own)) for own in zip(*classes, strict=True)])


def log_heights(model: NaiveBayes) -> Array:
    """Return each class's log joint density at its own mean, less a constant."""
    xp, present = namespace(model.prior), model.prior > 0
    log_prior = xp.where(present, xp.log(xp.where(present, model.prior, 1)), -np.inf)
    if model.variance.ndim == 1:
        return log_prior
    logs = xp.log(model.variance)
    return log_prior - (logs - logs[:1]).sum(axis=1) / 2


def naive_bayes_scores(model: NaiveBayes, X: Array) -> Array:
    """Compute the logits of rows that are already checked and of the model's library and type.

    With more than two classes they are relative to each row's likeliest class. Only a class whose
    prior is 0 has an infinite logit.
    """
    if X.ndim == 1:
        return naive_bayes_scores(model, X[None])[0]
    xp, heights = namespace(X), log_heights(model)
    variance = xp.broadcast_to(model.variance, model.mean.shape)
    # Each class is shaped like a row of X.
    classes = _Normals(model.mean[:, None], variance[:, None] ** -0.5)
    alike = xp.all((model.mean == model.mean[:1]) & (variance == variance[:1]), axis=0)
    sharpness = xp.where(alike[None, None], 0, classes.sharpness)
    rows, telling = constant(X), _Normals(constant(classes.mean), constant(sharpness))
    shrink = _shrinkage(rows, telling)

    def of_class(number: Array) -> _Normals:
        return _Normals(*(leaf[number, 0].reshape(np.size(number), X.shape[1]) for leaf in classes))

    def log_ratio(own: _Normals, other: _Normals) -> Array:
        ratio, largest = -_excess_distance(X, own, other, shrink), xp.finfo(X.dtype).max / 4
        for _ in range(2):
            ratio = xp.clip(ratio / shrink[:, 0], -largest, largest)
        return ratio

    if len(heights) == 2:
        return heights[1] - heights[0] + log_ratio(of_class(1), of_class(0))
    distances = _for_each(lambda own: _distance(rows, own, shrink), telling)
    likeliest = xp.argmax(heights[:, None] - distances, axis=0)
    ratios = _for_each(lambda own: log_ratio(own, of_class(likeliest)), classes)
    return heights[None] - heights[likeliest, None] + ratios.T


def _slopes(model: NaiveBayes) -> tuple[Array, Array]:
    """Return the coefficients of x and of x squared in each class's log density.

    They are relative to each column's broadest class, which keeps them as small as they can be.
    """
    variance = jnp.broadcast_to(model.variance, model.mean.shape)
    broadest = jnp.argmax(variance, axis=0, keepdims=True)
    centre, widest = (jnp.take_along_axis(leaf, broadest, 0) for leaf in (model.mean, variance))
    square = (variance - widest) / widest / 2 / variance
    return (model.mean - centre) / variance - 2 * square * centre, square


@partial(jax.jit, static_argnums=1)
def _as_params(model: NaiveBayes, squares: bool) -> Params:
    model = cast(model, float_dtype(model))
    linear, square = _slopes(model)
    coef = jnp.concatenate([linear, square], axis=1) if squares else linear
    intercept = naive_bayes_scores(model, jnp.zeros_like(model.mean[0]))
    return Params(coef[1] - coef[0] if len(coef) == 2 else coef, intercept)


def naive_bayes_to_logistic(model: NaiveBayes) -> Params:
    """Return the logistic model that has the posteriors of a model with shared variance.

    For two classes, ``coef = (mean[1] - mean[0]) / variance`` and ``intercept =
    log(prior[1] / prior[0]) + sum((mean[0]**2 - mean[1]**2) / (2 * variance))``.

    Raises:
        ValueError: The model has a variance for each class.

    >>> model = NaiveBayes(prior=[0.5, 0.5], mean=[[0.0], [2.0]], variance=[4.0])
    >>> print(*naive_bayes_to_logistic(model))
    [0.5] -0.5
    """
    model = check_naive_bayes(model)
    if model.variance.ndim != 1:
        raise ValueError(
            "with a variance for each class the log-odds are quadratic in x: use "
            "naive_bayes_to_quadratic, or fit with shared_variance=True"
        )
    return call_like(model.mean, _as_params, model, False)


def naive_bayes_to_quadratic(model: NaiveBayes) -> Params:
    """Return the logistic model on the columns ``[x, x**2]`` that has this model's posteriors.

    Those are the columns of ``expand_polynomial(X, 2, interactions=False)``. Squaring loses the
    digits of a column that lies far from 0 for its spread, so centre such a column before fitting.
    """
    model = check_naive_bayes(model)
    return call_like(model.mean, _as_params, model, True)
