"""Which rows train a model and which test it. A split reads the labels, and no feature."""

from typing import NamedTuple

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.fitting.folds import shuffled_by_class
from jaxlogreg.model.arrays import Array


class Split(NamedTuple):
    """Everything that decides a split, so equal values mean equal rows."""

    seed: int
    test_fraction: float
    folds: int | None
    fold: int
    train_size: int | None

    def rows(self, y: Array) -> tuple[Array, Array]:
        """Return the training and the test row numbers."""
        if not (self.folds or self.test_fraction):
            train, test = np.arange(len(y)), np.arange(0)
        elif self.folds:
            train, test = stratified_fold(y, self.folds, self.fold, self.seed)
        else:
            train, test = stratified_split(y, self.test_fraction, self.seed)
        if self.train_size:
            train = train[stratified_sample(y[train], self.train_size, self.seed)]
        return train, test


def _shuffled_classes(y: Array, rng: np.random.Generator) -> list[Array]:
    """Return the row numbers of each class that has any, in random order."""
    return [rng.permutation(np.flatnonzero(y == label)) for label in np.flatnonzero(np.bincount(y))]


def _divide(n_rows: int, test: Array) -> tuple[Array, Array]:
    is_test = np.zeros(n_rows, bool)
    is_test[test] = True
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def stratified_split(y: Array, test_fraction: float, seed: int) -> tuple[Array, Array]:
    """Return training and test row numbers. Every class keeps at least one training row."""
    held_out = [
        members[: min(round(test_fraction * len(members)), len(members) - 1)]
        for members in _shuffled_classes(y, np.random.default_rng(seed))
    ]
    return _divide(len(y), np.concatenate(held_out))


def stratified_fold(y: Array, folds: int, fold: int, seed: int) -> tuple[Array, Array]:
    """Return the rows outside and inside one fold. They are those of `cross_validate`."""
    if folds > len(y):
        raise UserError(f"data.folds is {folds:,}, but there are only {len(y):,} rows")
    return _divide(len(y), shuffled_by_class(np.arange(len(y)), y, seed)[fold::folds])


def stratified_sample(y: Array, size: int, seed: int) -> Array:
    """Return the numbers of ``size`` rows: one of each class first, and then classes in proportion.

    Under one seed, a larger sample holds every smaller one.
    """
    if size > len(y):
        raise UserError(f"data.train_size is {size:,}, but there are only {len(y):,} training rows")
    rng = np.random.default_rng([seed, 1])
    turn = np.empty(len(y))
    for members in _shuffled_classes(y, rng):
        turn[members] = (np.arange(len(members)) + rng.random()) / len(members)
        turn[members[0]] -= 1
    return np.sort(np.argpartition(turn, size - 1)[:size])
