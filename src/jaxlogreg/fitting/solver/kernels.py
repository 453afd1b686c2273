"""What the solver computes on one block of rows. All derivatives come from the loss by autodiff."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxlogreg.fitting.solver.frame import Frame
from jaxlogreg.model.arrays import Array, matmul
from jaxlogreg.model.cross_entropy import cross_entropy
from jaxlogreg.model.data import Data
from jaxlogreg.model.objective import data_loss
from jaxlogreg.model.params import Params
from jaxlogreg.model.prediction import linear_scores
from jaxlogreg.passes.rows import Tally


def _in_frame(block: Data, frame: Frame) -> Data:
    """Convert a block, blanking rows without weight so that nothing in them can matter."""
    X = (block.X - frame.centre[None]) * frame.scale[None]
    return block._replace(X=jnp.where(block.weight[:, None] != 0, X, 0))


def _unpack(theta: Array, frame: Frame) -> Params:
    return Params(theta[..., 1:], theta[..., 0] * frame.constant)


def _margins(scores: Array) -> Array:
    """Remove the common shift that a softmax ignores. Rows become the last axis."""
    return scores if scores.ndim == 1 else scores.T - jnp.max(scores.T, axis=0, keepdims=True)


def loss_and_gradient(block: Data, arguments: tuple[Frame, Array, Array]) -> Tally:
    """Sum the loss and its gradient at ``theta``, and measure the ``step`` that led there.

    The peak is the step's *move*: the largest change of a logit, relative to 1 + its size.
    No probability changes by more than about half of it.
    """
    frame, theta, step = arguments
    block, params = _in_frame(block, frame), _unpack(theta, frame)
    sums = jax.value_and_grad(data_loss)(params, block)
    after = linear_scores(params, block.X, block.offset)
    before = _margins(after - linear_scores(_unpack(step, frame), block.X))
    move = jnp.abs(_margins(after) - before) / (1 + jnp.abs(before))
    return Tally(sums, jnp.max(jnp.where(jnp.broadcast_to(block.weight != 0, move.shape), move, 0)))


def _row_hessians(block: Data, frame: Frame, theta: Array) -> tuple[Array, Array]:
    """Return the design ``(rows, 1 + features)`` and each row's Hessian in its logits."""
    block = _in_frame(block, frame)
    scores = linear_scores(_unpack(theta, frame), block.X, block.offset)
    n_rows, n_logits = len(scores), theta[..., 0].size
    hessians = jax.vmap(jax.hessian(cross_entropy))(scores, block.y)
    hessians = hessians.reshape(n_rows, n_logits, n_logits) * jnp.reshape(block.weight, (-1, 1, 1))
    return jnp.column_stack([jnp.full(n_rows, frame.constant), block.X]), hessians


def _grams(design: Array, weights: Array) -> Array:
    """Return ``design.T @ diag(w) @ design`` for each column w of ``weights``."""
    n_rows, width = design.shape
    weighted = (weights.T[:, None, :] * design.T[None]).reshape(-1, n_rows)
    # Without the barrier XLA folds the transpose into a product that is up to twice as slow.
    return matmul(lax.optimization_barrier(weighted), design).reshape(-1, width, width)


def hessian_blocks(block: Data, arguments: tuple[Frame, Array]) -> Tally:
    """Sum the Hessian's block for each pair of logits, in the order of ``np.triu_indices``."""
    design, hessians = _row_hessians(block, *arguments)
    return Tally(_grams(design, hessians[:, *np.triu_indices(hessians.shape[1])]))


def hessian_factors(block: Data, arguments: tuple[Frame, Array, Array]) -> Tally:
    """Sum the Hessian over features, over classes, its diagonal, and its blocks along ``axes``."""
    frame, theta, axes = arguments
    design, hessians = _row_hessians(block, frame, theta)
    variances = jnp.diagonal(hessians, axis1=1, axis2=2)
    features = _grams(design, variances.sum(axis=1, keepdims=True))[0]
    flat = hessians.reshape(len(design), -1)
    along = matmul(design, axes.T)
    products = (along[:, :, None] * along[:, None, :]).reshape(len(design), -1)
    diagonal = matmul(variances.T, design**2)
    return Tally((hessians.sum(axis=0), features, diagonal, matmul(flat.T, products)))


def hessian_moments(block: Data, arguments: tuple[Frame, Array]) -> Tally:
    """Sum, for each logit, the first row and the diagonal of its block of the Hessian."""
    design, hessians = _row_hessians(block, *arguments)
    variances = jnp.diagonal(hessians, axis1=1, axis2=2).T
    return Tally((matmul(variances * design[None, :, 0], design), matmul(variances, design**2)))


def hessian_sketch(block: Data, arguments: tuple[Frame, Array, Array, Array]) -> Tally:
    """Sum the product of ``probe`` with the classes' mean Hessian, on columns less ``means``."""
    frame, theta, means, probe = arguments
    design, hessians = _row_hessians(block, frame, theta)
    centred = (design - means).at[:, 0].set(0)
    variances = jnp.diagonal(hessians, axis1=1, axis2=2).mean(axis=1, keepdims=True)
    return Tally(matmul(centred.T, variances * matmul(centred, probe)))
