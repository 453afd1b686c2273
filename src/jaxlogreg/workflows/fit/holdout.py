"""The part that each row plays in a fit: held out, or in one of the folds of the training rows.

It depends on the seed and on the labels in their order, and never on how rows are batched.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxlogreg.evaluation.splits import stratified_sample, stratified_split
from jaxlogreg.files.tables import Rows
from jaxlogreg.fitting.folds import shuffled_by_class
from jaxlogreg.model.arrays import Array
from jaxlogreg.passes import processes

# Ranking needs all held-out logits at once, and more would hardly change a score's third digit.
MOST_HELD_OUT_ROWS, MOST_HELD_OUT_LOGITS = 1_000_000, 4_000_000


class Holdout(NamedTuple):
    """A split of the rows of all processes. Its methods answer for this process's rows.

    Attributes:
        strata: For each row, 0 if it has no weight, and else a number for its class.
        clusters: For each row, the number of its cluster; or None.
        is_test: For each row, whether it is held out.
        own: Which rows this process has.
        seed: Decides every choice.
        is_limited: Whether fewer rows are held out than were asked for.
    """

    strata: Array
    clusters: Array | None
    is_test: Array
    own: slice
    seed: int
    is_limited: bool

    @property
    def test(self) -> Array:
        """A mask of the held-out rows."""
        return self.is_test[self.own]

    def folds(self, most: int) -> tuple[Array, int]:
        """Return each training row's fold, with -1 for the others, and the number of folds."""
        strata = _of_units(self.strata * ~self.is_test, self.clusters)
        deck = shuffled_by_class(np.flatnonzero(strata), strata, self.seed)
        folds = np.full(len(strata), -1, np.int8)
        folds[deck] = np.arange(len(deck)) % most
        return _of_rows(folds, self.clusters)[self.own], min(most, len(deck))

    def sample(self, most: int) -> tuple[Array, float]:
        """Return a mask of some training rows, and how many rows each of them stands for."""
        train = np.flatnonzero(self.strata * ~self.is_test)
        size, is_chosen = min(most, len(train)), np.zeros(len(self.strata), bool)
        is_chosen[train[stratified_sample(self.strata[train], size, self.seed)]] = True
        return is_chosen[self.own], len(train) / size


def hold_out(batches: Iterable[Rows], n_classes: int, fraction: float, seed: int) -> Holdout:
    """Hold out a fraction of each class. A cluster is held out whole or not at all."""
    dtype = np.min_scalar_type(n_classes + 1)
    own_strata, own_clusters = [np.zeros(0, dtype)], [np.zeros(0, np.int64)]
    for rows in batches:
        own_strata.append(_strata(rows).astype(dtype))
        if rows.clusters is not None:
            own_clusters.append(rows.clusters.astype(np.int64))
    strata, own = processes.join_arrays(np.concatenate(own_strata))
    names, _ = processes.join_arrays(np.concatenate(own_clusters))
    clusters = _in_order_met(names) if len(names) else None

    most = min(MOST_HELD_OUT_ROWS, MOST_HELD_OUT_LOGITS // n_classes) / len(strata)
    units = _of_units(strata, clusters)
    has_weight, is_test = units > 0, np.zeros(len(units), bool)
    if fraction:
        chosen = stratified_split(units[has_weight], min(fraction, most), seed)[1]
        is_test[np.flatnonzero(has_weight)[chosen]] = True
    return Holdout(strata, clusters, _of_rows(is_test, clusters), own, seed, fraction > most)


def _strata(rows: Rows) -> Array:
    strata = rows.y.astype(np.int64) + 1
    if rows.trials is not None:  # Rows with no trials, failures only, successes only, or both.
        strata = (rows.y < rows.trials) + 2 * (rows.y > 0)
    return strata if rows.weight is None else strata * (rows.weight > 0)


def _in_order_met(names: Array) -> Array:
    _, firsts, numbers = np.unique(names, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers]


def _of_units(strata: Array, clusters: Array | None) -> Array:
    """Give each cluster its rarest class, so that a split keeps every class in training."""
    if clusters is None:
        return strata
    counts = np.bincount(strata)
    counts[0] = len(strata) + 1
    by_rarity = np.argsort(counts, kind="stable")
    rarest = np.full(clusters.max() + 1, len(counts) - 1)
    np.minimum.at(rarest, clusters, np.argsort(by_rarity)[strata])
    return by_rarity[rarest]


def _of_rows(by_unit: Array, clusters: Array | None) -> Array:
    return by_unit if clusters is None else by_unit[clusters]
