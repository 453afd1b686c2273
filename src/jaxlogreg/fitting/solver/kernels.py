"""What the solver computes on one block of rows, whose ``X`` is a `Design`.

The derivatives of a row's loss in its logits come from autodiff. The logits are linear in
``theta``, so the rest is products with the design.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxlogreg.model.arrays import Array, namespace
from jaxlogreg.model.cross_entropy import cross_entropy
from jaxlogreg.model.data import Data
from jaxlogreg.passes.rows import Tally

_LONGEST_STEP = 16.0  # In logits.


def block_scores(block: Data, theta: Array) -> Array:
    """Return the logits."""
    scores = block.X.scores(theta)
    return scores if block.offset is None else scores + block.offset


def _margins(scores: Array) -> Array:
    """Remove the common shift that a softmax ignores. Rows become the last axis."""
    return scores[None] if scores.ndim == 1 else scores.T - jnp.max(scores.T, axis=0, keepdims=True)


def _row_terms(scores: Array, change: Array, y: Array, weight: Array) -> tuple[Array, ...]:
    losses, pull_back = jax.vjp(lambda each: cross_entropy(each, y), scores)
    before = _margins(scores - change)
    moves = jnp.max(jnp.abs(_margins(scores) - before) / (1 + jnp.abs(before)), axis=0)
    return weight * losses, *pull_back(weight), jnp.where(weight != 0, moves, 0)


def loss_and_gradient(block: Data, arguments: tuple[Array, Array, Array]) -> Tally:
    """Sum the loss and its gradient at ``theta``, and measure the step there from an origin.

    The peak is the step's *move*: the largest change of a logit, relative to 1 + its size.
    No probability changes by more than about half of it.
    """
    *_, theta = arguments
    losses, slopes, moves = block.X.map_rows(
        _row_terms, block_scores(block, theta), block.X.change(*arguments), block.y, block.weight
    )
    return Tally((losses.sum(), block.X.sums(slopes)), moves.max())


def row_slopes(block: Data, theta: Array) -> Array:
    """Return the derivative of each row's weighted loss in its logits."""
    scores = block_scores(block, theta)
    return block.X.map_rows(_row_terms, scores, scores, block.y, block.weight)[1]


def _row_hessians(scores: Array, y: Array, weight: Array) -> tuple[Array]:
    shape = (len(scores), scores[0].size, scores[0].size)
    return (jax.vmap(jax.hessian(cross_entropy))(scores, y).reshape(shape) * weight[:, None, None],)


def _row_spread(scores: Array, y: Array, weight: Array) -> tuple[Array, Array]:
    """Return the diagonal of each row's Hessian, and a vector v: ``-v_k v_l`` is the rest.

    That is the form of a softmax's Hessian, whose ingredients the gradient holds. The Hessian
    ignores the label, and with the likeliest class as the label no digits are lost in the tail.
    """
    if scores.ndim == 1:
        variances = _row_hessians(scores, y, weight)[0][:, 0]
        return variances, jnp.zeros_like(variances)
    likeliest = jnp.argmax(scores, axis=1)
    is_likeliest = likeliest[:, None] == jnp.arange(scores.shape[1])[None]
    slopes = jax.grad(lambda each: cross_entropy(each, likeliest).sum())(scores)
    shares, others = slopes + is_likeliest, ~is_likeliest - slopes
    return weight[:, None] * shares * others, jnp.sqrt(weight)[:, None] * shares


def row_expansion(scores: Array, y: Array, weight: Array) -> tuple[Array, ...]:
    """Return each row's weighted loss, its slopes, and its curvature: one number, or a spread."""

    def slopes_and_losses(scores: Array) -> tuple[Array, Array]:
        losses, pull_back = jax.vjp(lambda each: cross_entropy(each, y), scores)
        return pull_back(weight)[0], weight * losses

    if scores.ndim == 2:
        return *slopes_and_losses(scores)[::-1], *_row_spread(scores, y, weight)
    ones = jnp.ones_like(scores)
    slopes, variances, losses = jax.jvp(slopes_and_losses, (scores,), (ones,), has_aux=True)
    return losses, slopes, variances


def _spread(block: Data, theta: Array) -> tuple[Array, Array]:
    variances, roots = block.X.map_rows(
        _row_spread, block_scores(block, theta), block.y, block.weight
    )
    return variances, roots


def hessian_blocks(block: Data, arguments: tuple[Array]) -> Tally:
    """Sum the Hessian's block for each pair of logits, in the order of ``np.triu_indices``."""
    (hessians,) = block.X.map_rows(
        _row_hessians, block_scores(block, *arguments), block.y, block.weight
    )
    n_logits = hessians.shape[1]
    pairs = hessians[:, 0] if n_logits == 1 else hessians[:, *np.triu_indices(n_logits)]
    return Tally(block.X.grams(pairs))


def hessian_factors(block: Data, arguments: tuple[Array, Array]) -> Tally:
    """Sum the Hessian over features, over classes, as `hessian_moments`, and along ``axes``."""
    theta, axes = arguments
    xp, (variances, roots) = namespace(theta), _spread(block, theta)
    same = np.eye(len(theta), dtype=bool)
    classes = xp.where(same, variances.sum(axis=0)[None], -roots.T @ roots)
    features = block.X.grams(variances.sum(axis=1, keepdims=True))[0]
    sums, exact = block.X.sums(variances), xp.zeros((classes.size, 0), theta.dtype)
    if len(axes):
        along = block.X.scores(axes)
        hessians = xp.where(same[None], variances[:, None], -roots[:, :, None] * roots[:, None, :])
        products = (along[:, :, None] * along[:, None, :]).reshape(len(along), -1)
        exact = hessians.reshape(len(along), -1).T @ products
    return Tally((classes, features, sums, block.X.sums(variances, squared=True), exact))


def _row_variances(scores: Array, y: Array, weight: Array) -> tuple[Array]:
    """Return the diagonal of each row's Hessian, raised for a row that is far on the wrong side.

    Such a row has a slope but no curvature, so a column that has no others would step without end.
    """
    variances = _row_spread(scores, y, weight)[0]
    slopes = _row_terms(scores, scores, y, weight)[1].reshape(variances.shape)
    return (jnp.maximum(variances, jnp.abs(slopes) / _LONGEST_STEP),)


def hessian_moments(block: Data, arguments: tuple[Array]) -> Tally:
    """Sum, for each logit, the columns and their squares, with the curvatures as weights."""
    scores = block_scores(block, *arguments)
    (variances,) = block.X.map_rows(_row_variances, scores, block.y, block.weight)
    return Tally((block.X.sums(variances), block.X.sums(variances, squared=True)))


def hessian_sketch(block: Data, arguments: tuple[Array, Array, Array]) -> Tally:
    """Sum the product of ``probe`` with the classes' mean Hessian, on columns less ``means``."""
    theta, means, probe = arguments
    variances = _spread(block, theta)[0].mean(axis=1, keepdims=True)
    weighted = variances * (block.X.scores(probe.T) - means @ probe)
    image = block.X.sums(weighted) - weighted.sum(axis=0)[:, None] * means
    return Tally(namespace(theta).where(np.arange(len(probe))[:, None] > 0, image.T, 0))
