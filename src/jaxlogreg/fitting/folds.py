"""Folds of rows, and the log loss of a whole path on the rows that a fold holds out."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data, check_count, require_finite
from jaxlogreg.model.params import Params

# As in scikit-learn, a scored row costs at most this, so one that a model rules out (such as a
# class that it never saw) does not decide a mean.
LARGEST_LOSS = -np.log(np.finfo(np.float64).eps)
_BLOCK_CELLS = 1 << 19


class Fold(NamedTuple):
    """The numbers of the rows that are fitted, and of those that are held out. They may repeat."""

    train: Array
    test: Array

    def training_weight(self, data: Data) -> Array:
        """Return a weight for every row, 0 outside the training rows, so X need not be copied."""
        copies = np.bincount(self.train, minlength=len(data.y)).astype(np.float64)
        return copies if data.weight is None else copies * data.weight


def shuffled_by_class(rows: Array, y: Array, seed: int) -> Array:
    """Return row numbers class after class, each in random order. Every kth makes a fold."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    return shuffled[np.argsort(y[shuffled], kind="stable")]


def stratified_folds(data: Data, n_folds: int, seed: int) -> list[Fold]:
    """Shuffle the rows that have weight, and deal each class to the folds in turn."""
    rows = np.arange(len(data.y)) if data.weight is None else np.flatnonzero(data.weight)
    if check_count("folds", n_folds, least=2) > len(rows):
        raise ValueError(f"folds is {n_folds:,}, but only {len(rows):,} rows have weight")
    deck = shuffled_by_class(rows, data.y, seed)
    tests = (np.sort(deck[number::n_folds]) for number in range(n_folds))
    return [Fold(np.setdiff1d(rows, test, assume_unique=True), test) for test in tests]


def check_folds(name: str, pairs: Iterable[Any], data: Data) -> list[Fold]:
    """Return pairs of row numbers or masks as folds that can be fitted and scored."""
    rows, folds = np.arange(len(data.y)), []
    has_weight = np.ones(len(rows), bool) if data.weight is None else data.weight > 0
    for number, pair in enumerate(pairs):
        try:
            fold = Fold(*(rows[np.asarray(part)] if len(part) else rows[:0] for part in pair))
        except (IndexError, TypeError) as error:
            raise ValueError(
                f"fold {number} of {name} must be a pair of training and held-out row numbers, "
                f"each below {len(rows):,}: {error}"
            ) from None
        if not has_weight[fold.train].any():
            raise ValueError(f"fold {number} of {name} has no training rows with weight")
        folds.append(fold)
    if not folds:
        raise ValueError(f"{name} gave no folds; a generator can be used only once, so pass a list")
    if not any(has_weight[fold.test].any() for fold in folds):
        raise ValueError(f"{name} holds out no rows with weight")
    return folds


def held_out_log_loss(path: Params, data: Data, rows: Array) -> Array:
    """Return the weighted mean log loss on ``rows`` of each model along the first axis of ``path``.

    If the rows have no weight every model gets 0, so that they favour none.
    """
    weight = np.ones(len(rows)) if data.weight is None else data.weight[rows].astype(np.float64)
    rows, share = rows[weight > 0], weight[weight > 0] / (weight.sum() or 1)
    n_rows, n_columns = data.X.shape
    coef = np.ascontiguousarray(path.coef.reshape(path.intercept.size, n_columns).T)
    size = max(_BLOCK_CELLS // (path.intercept.size + data.X.size // n_rows), 16)
    mean = np.zeros(len(path.intercept))
    for start in range(0, len(rows), size):
        block = rows[start : start + size]
        with np.errstate(all="ignore"):
            scores = (data.X[block] @ coef).reshape(len(block), *path.intercept.shape)
            if not np.isfinite(scores).all():
                require_finite(data.X)
            scores += path.intercept
            if data.offset is not None:
                scores += data.offset[block, None]
            mean += share[start : start + size] @ _clipped_losses(scores, data.y[block])
    return mean


def _clipped_losses(scores: Array, y: Array) -> Array:
    """Return shape ``(rows, models)``, for logits that have a third axis in a softmax."""
    if scores.ndim == 3:
        own = log_softmax(scores, axis=2)[np.arange(len(y)), :, y.astype(int)]
        return np.fmin(-own, LARGEST_LOSS)
    y, tail = y.astype(np.float64)[:, None], np.log1p(np.exp(-np.abs(scores)))
    if_negative, if_positive = (np.maximum(sign * scores, 0) + tail for sign in (1, -1))
    return (1 - y) * np.fmin(if_negative, LARGEST_LOSS) + y * np.fmin(if_positive, LARGEST_LOSS)
