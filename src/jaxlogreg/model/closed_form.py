"""The gradient and Hessian by hand. No fit uses them, and they share no formula with the loss."""

from typing import Any

import jax
import jax.scipy.special
import numpy as np
import scipy.special
from jax.typing import ArrayLike

from jaxlogreg.model.arrays import Array, matmul, namespace
from jaxlogreg.model.data import Data
from jaxlogreg.model.objective import call_with_loss_arguments
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.model.sparse import entries, is_sparse, new_bcoo


def _matrix(X: Array) -> Array:
    if X.ndim == 2:
        return X
    return new_bcoo(*entries(X), (1, *X.shape)) if is_sparse(X) else X[None]


def _probabilities(params: Params, data: Data) -> Array:
    """Return the slides' h, with one column per logit."""
    scores = matmul(_matrix(data.X), namespace(data.y).atleast_2d(params.coef).T)
    scores += params.intercept.reshape(1, -1)
    if data.offset is not None:
        scores += data.offset.reshape(scores.shape)
    special: Any = scipy.special if isinstance(scores, np.ndarray) else jax.scipy.special
    return special.expit(scores) if params.coef.ndim == 1 else special.softmax(scores, axis=1)


def _gradient(params: Params, data: Data, penalty: Penalty) -> Params:
    xp, h = namespace(data.y), _probabilities(params, data)
    y = data.y.reshape(-1, 1)
    target = y if params.coef.ndim == 1 else y == xp.arange(h.shape[1])[None]
    errors = xp.reshape(data.weight, (-1, 1)) * (h - target)
    shrinkage = penalty.l2 * params.coef + penalty.l1 * xp.sign(params.coef)
    return Params(
        matmul(errors.T, _matrix(data.X)).reshape(params.coef.shape) + shrinkage,
        errors.sum(axis=0).reshape(params.intercept.shape),
    )


def _hessian(params: Params, data: Data, penalty: Penalty) -> Params:
    xp, h = namespace(data.y), _probabilities(params, data)
    design = xp.column_stack([xp.ones(len(h), h.dtype), _matrix(data.X)])
    identity = xp.eye(h.shape[1], dtype=h.dtype)
    covariance = (
        xp.reshape(data.weight, (-1, 1, 1)) * h[:, :, None] * (identity[None] - h[:, None, :])
    )

    def gram(weight: Array) -> Array:
        return matmul(design.T * weight[None], design)

    # One pair of classes at a time, so that memory does not grow as rows x features x classes^2.
    pairs = covariance.reshape(len(h), -1).T
    grams = np.array(list(map(gram, pairs))) if xp is np else jax.lax.map(gram, pairs)
    hessian = grams.reshape(*identity.shape, *grams.shape[1:]).transpose(0, 2, 1, 3)
    coef, intercept = params.coef.shape, params.intercept.shape
    ridge = penalty.l2 * xp.eye(params.coef.size, dtype=h.dtype).reshape(coef + coef)
    return Params(
        coef=Params(
            hessian[:, 1:, :, 1:].reshape(coef + coef) + ridge,
            hessian[:, 1:, :, 0].reshape(coef + intercept),
        ),
        intercept=Params(
            hessian[:, 0, :, 1:].reshape(intercept + coef),
            hessian[:, 0, :, 0].reshape(intercept + intercept),
        ),
    )


def closed_form_grad(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    alpha: ArrayLike = 0.0,
    l1_ratio: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
) -> Params:
    """Return the gradient of `loss`, whose arguments these are.

    For coefficient j it is ``sum_i weight_i (h_i - y_i) x_ij``, where h is the predicted
    probability, *plus* ``alpha ((1 - l1_ratio) coef_j + l1_ratio sign(coef_j))``. For the intercept
    x is 1 and there is no penalty. With several classes, y is the indicator of each class.
    """
    gradient: Params = call_with_loss_arguments(
        _gradient, params, X, y, alpha, l1_ratio, sample_weight, offset
    )
    return gradient


def closed_form_hessian(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    alpha: ArrayLike = 0.0,
    l1_ratio: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
) -> Params:
    """Return the Hessian of `loss`, laid out as by ``jax.hessian``: a `Params` of `Params`.

    It is ``sum_i weight_i h_i (1 - h_i) x_i x_i^T``, plus ``alpha (1 - l1_ratio)`` on the diagonal
    of the coefficients. Between classes k and l the factor is ``h_ik ([k = l] - h_il)``.
    ``X`` must be dense.
    """
    hessian: Params = call_with_loss_arguments(
        _hessian, params, X, y, alpha, l1_ratio, sample_weight, offset, sparse=False
    )
    return hessian
