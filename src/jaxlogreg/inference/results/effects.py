"""Probabilities and their changes, with standard errors by the delta method."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxlogreg.fitting.baseline import baseline_loss, with_baseline
from jaxlogreg.inference.estimation import Estimate
from jaxlogreg.inference.likelihood import scores_of
from jaxlogreg.inference.results.normal import length, two_sided_p
from jaxlogreg.inference.sample import Sample
from jaxlogreg.model.arrays import Array, float64_scope
from jaxlogreg.model.chunks import map_chunks
from jaxlogreg.model.data import Data
from jaxlogreg.model.row_calls import map_rows
from jaxlogreg.passes.eager import convert

_RELATION_ERROR = 1e-5


class Prediction(NamedTuple):
    """Probabilities, shaped ``(rows,)`` for the later of two classes, else ``(rows, classes)``.

    The limits are found on the log-odds scale, so they lie between 0 and 1.
    """

    probability: Array
    std_err: Array
    lower: Array
    upper: Array


class MarginalEffects(NamedTuple):
    """Mean changes of probability, shaped ``(features,)``, or ``(classes, features)`` for K > 2.

    Attributes:
        names: The columns.
        is_discrete: For each column, whether its effect is a change from 0 to 1 and not a slope.
        effect: The mean over the rows.
        std_err: By the delta method, with the rows held fixed.
        p_value: Two-sided.
        lower: The interval's lower limit.
        upper: Its upper limit.
    """

    names: list[str]
    is_discrete: Array
    effect: Array
    std_err: Array
    p_value: Array
    lower: Array
    upper: Array


def _probabilities(scores: Array) -> Array:
    labels = jnp.arange(len(scores) + 1, dtype=scores.dtype)
    return jnp.exp(-jax.vmap(baseline_loss, (None, 0))(scores, labels))


def _probability_terms(scores: Array) -> tuple[Array, Array]:
    return jax.vmap(_probabilities)(scores), jax.vmap(jax.jacfwd(_probabilities))(scores)


def _slope_terms(scores: Array) -> tuple[Array, Array]:
    first = jax.jacfwd(_probabilities)
    return jax.vmap(first)(scores), jax.vmap(jax.jacfwd(first))(scores)


def _log_odds(scores: Array) -> Array:
    """Return the log-odds of each class against all the others."""
    logits = with_baseline(scores)
    others = jnp.where(jnp.eye(len(logits), dtype=bool), -jnp.inf, logits[None])
    return logits - jax.nn.logsumexp(others, axis=1)


def _log_odds_terms(scores: Array) -> tuple[Array, Array]:
    return jax.vmap(_log_odds)(scores), jax.vmap(jax.jacfwd(_log_odds))(scores)


def predict(estimate: Estimate, root: Array, data: Data, z: float) -> Prediction:
    """Return probabilities with limits ``z`` errors away, given a root of the covariance."""
    n_classes, basis = estimate.sample.n_classes, estimate.basis
    per_class = root.reshape(n_classes - 1, basis.width, -1)

    def on_rows(X: Array, offset: Array | None, is_unknown: Array) -> Array:
        design = basis.design(X)
        scores = scores_of(design, estimate.optimum.theta, offset, slice(None))
        if n_classes == 2:
            log_odds, loadings = scores[:, 0], (per_class[0].T @ design.T).T
        else:
            with float64_scope():
                log_odds, jacobians = map_rows(_log_odds_terms, scores)
            loadings = jacobians @ (design @ per_class).swapaxes(0, 1)
        errors = np.sqrt(np.einsum("...p,...p->...", loadings, loadings))
        log_odds = np.where(is_unknown, np.nan, log_odds.T).T
        ends = [log_odds, -log_odds, log_odds - z * errors, log_odds + z * errors]
        results = 1 / (1 + np.exp(-np.array(ends)))
        results[1] *= results[0] * errors
        return results.swapaxes(0, 1)

    is_unknown = _breaks_a_relation(estimate, data.X) | (data.weight == 0)
    results = map_chunks(on_rows, basis.chunk_rows(n_classes), data.X, data.offset, is_unknown)
    return Prediction(*results.swapaxes(0, 1).copy())


def _breaks_a_relation(estimate: Estimate, X: Array) -> Array:
    """Mark the rows in which a dependent column is not what the others make it in the fit."""
    basis, fitted = estimate.basis, estimate.sample.data.X
    if basis.estimable[1:].all():
        return np.zeros(len(X), bool)
    aliased = np.r_[False, ~basis.estimable[1:]]
    even = basis.orthogonal(fitted, np.ones(len(fitted)))
    design, dependent = even.design(fitted), convert(fitted, basis.frame).matrix[:, aliased]
    recipes = design.T @ dependent / len(design)
    rounding = abs(dependent - design @ recipes).max(axis=0, keepdims=True)
    design, dependent = even.design(X), convert(X, basis.frame).matrix[:, aliased]
    allowed = 4 * rounding + _RELATION_ERROR * (abs(design) @ abs(recipes))
    return (abs(dependent - design @ recipes) > allowed).any(axis=1)


def marginal_effects(
    estimate: Estimate, root: Array, data: Data, discrete: bool, z: float
) -> MarginalEffects:
    """Return each column's marginal effect, averaged over the rows of ``data``."""
    sample = estimate.sample
    X, names = sample.data.X, sample.column_labels
    is_discrete = _are_indicators(X) if discrete else np.zeros(X.shape[1], bool)
    effects, gradients = _mean_slopes(estimate, data)
    defined = estimate.basis.estimable[1:].copy()
    for column in np.flatnonzero(is_discrete & defined).tolist():
        levels = _levels(sample, is_discrete, column)
        # If every row has one of the levels, none is left out as the baseline, so the last is it.
        baseline = levels[-1:] if X[:, levels].any(axis=1).all() else levels[:0]
        defined[column] = column not in baseline
        effects[:, column], gradients[:, column] = _mean_change(
            estimate, data, column, levels, baseline
        )
    errors = length(gradients @ root)
    effects[:, ~defined] = errors[:, ~defined] = np.nan
    if sample.n_classes == 2:
        effects, errors = effects[1], errors[1]
    limits = effects - z * errors, effects + z * errors
    return MarginalEffects(
        names, is_discrete, effects, errors, two_sided_p(effects / errors), *limits
    )


def _are_indicators(X: Array) -> Array:
    found = _holds_bits(X[:100])
    found[found] = [_holds_bits(X[:, column]) for column in np.flatnonzero(found)]
    return found


def _holds_bits(values: Array) -> Array:
    return ((values == 0) | (values == 1)).all(axis=0)


def _levels(sample: Sample, is_discrete: Array, column: int) -> Array:
    """Return the indicators of the factor of ``column``: encoded, or named ``factor=level``."""
    X, names, encoder = sample.data.X, sample.column_labels, sample.encoder
    for own, first in zip(encoder.factors, encoder.layout.factors, strict=True) if encoder else ():
        if first <= column < first + own.width:
            return np.arange(first, first + own.width)
    factor, equals, _ = names[column].partition("=")
    levels = np.flatnonzero(is_discrete & np.char.startswith(names, f"{factor}="))
    return levels if equals and X[:, levels].sum(axis=1).max() <= 1 else np.array([column])


def _mean_slopes(estimate: Estimate, data: Data) -> tuple[Array, Array]:
    """Return the effects, ``(classes, features)``, and their gradients in ``theta``."""
    (X, _, weight, offset), n_classes = data, estimate.sample.n_classes
    theta, shares = estimate.optimum.theta, weight / weight.sum()
    slopes = bends = np.zeros(())
    for rows, design in estimate.basis.chunks(X, n_classes):
        first, second = map_rows(_slope_terms, scores_of(design, theta, offset, rows))
        slopes = slopes + np.tensordot(shares[rows], first, 1)
        bends = bends + np.tensordot(second, design * shares[rows, None], (0, 0))
    coef = estimate.in_terms(theta)[:, 1:]
    gradients = np.einsum("klmp,lj->kjmp", bends, coef)
    gradients += np.einsum("km,jp->kjmp", slopes, estimate.basis.to_terms[1:])
    return slopes @ coef, gradients.reshape(n_classes, X.shape[1], len(theta))


def _mean_change(
    estimate: Estimate, data: Data, column: int, levels: Array, baseline: Array
) -> tuple[Array, Array]:
    """Return the effect of a move from ``baseline`` (one level or none), and its gradient."""
    (X, _, weight, offset), n_classes = data, estimate.sample.n_classes
    shares, per_unit = weight / weight.sum(), estimate.basis.to_terms[1:]
    effect = gradient = np.zeros(())
    for rows, design in estimate.basis.chunks(X, n_classes):
        without = design - X[rows][:, levels] @ per_unit[levels]
        for sign, level in ((-1, baseline), (1, [column])):
            moved = without + per_unit[level].sum(axis=0, keepdims=True)
            scores = scores_of(moved, estimate.optimum.theta, offset, rows)
            probabilities, jacobians = map_rows(_probability_terms, scores)
            effect = effect + sign * shares[rows] @ probabilities
            gradient = gradient + sign * np.tensordot(jacobians, moved * shares[rows, None], (0, 0))
    return effect, gradient.reshape(n_classes, -1)
