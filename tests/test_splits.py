"""Splits are stratified, and generated data is what it claims to be."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from jaxlogreg.evaluation.splits import Split, stratified_sample, stratified_split
from jaxlogreg.files.generated import GENERATED, GeneratedTable
from jaxlogreg.files.tables import Roles
from jaxlogreg.fitting.folds import stratified_folds
from jaxlogreg.model.data import Data

Y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [80, 20, 1]))


def test_the_split_is_stratified_and_keeps_every_class_for_training():
    train, test = stratified_split(Y, 0.75, seed=0)
    assert np.bincount(Y[test], minlength=3).tolist() == [60, 15, 0]
    assert sorted([*train, *test]) == list(range(101))


@pytest.mark.parametrize("folds", [2, 7, 101])
def test_folds_test_every_row_once_and_share_each_class_evenly(folds):
    splits = [Split(3, 0.0, folds, fold, None).rows(Y) for fold in range(folds)]
    assert sorted(row for _, test in splits for row in test) == list(range(101))
    assert all(sorted([*train, *test]) == list(range(101)) for train, test in splits)
    counts = np.array([np.bincount(Y[test], minlength=3) for _, test in splits])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1
    for (_, test), fold in zip(splits, stratified_folds(Data(None, Y), folds, 3), strict=True):
        assert_array_equal(test, fold.test)


@pytest.mark.parametrize("seed", range(5))
def test_samples_are_nested_hold_every_class_and_keep_its_share(seed):
    smaller = set()
    for size in range(2, 102):
        sample = set(stratified_sample(Y, size, seed).tolist())
        counts = np.bincount(Y[list(sample)], minlength=3)
        assert smaller < sample
        assert (len(sample), np.count_nonzero(counts)) == (size, min(size, 3))
        assert abs(counts[1] - size / 5) < 2
        smaller = sample


def test_every_training_size_has_the_same_test_rows():
    (small, test), (whole, same) = (Split(1, 0.3, None, 0, size).rows(Y) for size in (5, None))
    assert_array_equal(test, same)
    assert set(small) < set(whole)


@pytest.mark.parametrize("name", GENERATED)
def test_generated_data_follows_its_seed_and_says_what_it_is(name):
    tables = [GeneratedTable(name, seed, 1000, Roles()) for seed in (0, 0, 1)]
    first, again, other = (table.read() for table in tables)
    assert_array_equal(first.columns.numbers, again.columns.numbers)
    assert not np.array_equal(first.columns.numbers, other.columns.numbers)
    assert first.columns.numbers.shape == (1000, len(first.columns.names))
    assert first.y.sum() == 1000 * GENERATED[name].positive_share
    assert tables[0].classes == sorted(tables[0].classes)
    assert "generated" in tables[0].notes[0]
