"""Dependent columns."""

import numpy as np
import pytest
import scipy.sparse as sp
from support.cases import answers, hard_case

from jaxlogreg.inference.existence.aliasing import find_aliased, is_clearly_full_rank


def aliased(*arguments, **settings):
    return np.flatnonzero(find_aliased(*arguments, **settings)).tolist()


@pytest.mark.parametrize("name", answers("hard_cases"))
def test_hard_cases(name):
    X, _, settings = hard_case(name)
    expected = answers("hard_cases")[name]["aliased"]
    assert aliased(X, settings["sample_weight"]) == expected
    design = np.c_[np.ones(len(X)), X]
    assert not (expected and is_clearly_full_rank(design.T @ design))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("seed", range(30))
def test_a_rounded_sum_in_any_units(seed, dtype):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rng.choice([20, 300, 5000]), 8))
    X[:, 1] = rng.random(len(X)) < 0.5
    X[:, 2] = np.exp(2 * X[:, 2])
    X[:, 3] = np.arange(len(X)) == 7
    shifts = 10 ** rng.uniform(-1, 3 if dtype is np.float32 else 9, (1, 8))
    X = (X + shifts * (rng.random((1, 8)) < 0.5)).astype(dtype)
    units = (10 ** rng.uniform(-9, 9, (1, 8))).astype(dtype)
    assert aliased(X * units) == []
    X[:, 6] = X[:, :6].sum(axis=1)
    assert aliased(X * units) == aliased((X * units).astype(float)) == [6]


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sp.csr_array])
def test_single_rows_count_unless_they_have_no_weight(store):
    X = np.random.default_rng(0).standard_normal((60_000, 5))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 0], 0, 0
    X[123, 1] += 1e-3
    X[[40_000, 50_000], 2], X[[40_000, 555], 3] = 1, 1
    assert aliased(store(X)) == []
    weight = np.ones(len(X))
    weight[[123, 555, 50_000]], X[123] = 0, np.nan
    assert aliased(store(X), weight) == [1, 3]


def test_a_row_of_outliers_hides_nothing():
    X = np.random.default_rng(0).standard_normal((100, 3))
    X[0] = 1e13
    assert aliased(X) == []


def test_a_constant_is_the_intercept_if_there_is_none():
    X = np.c_[np.zeros(5), np.full(5, 0.1), np.arange(5), [0.3, 0.1 + 0.2, 0.3, 0.3, 0.3]]
    assert aliased(X) == [0, 1, 3]
    assert aliased(X, fit_intercept=False) == [0, 3]


def test_the_certificate():
    X = np.random.default_rng(0).standard_normal((50, 3)) * [[1e-9, 1, 1e9]]
    assert is_clearly_full_rank(X.T @ X)
    assert not is_clearly_full_rank(np.diag([1, 0]))
    assert not is_clearly_full_rank(np.diag([1, np.nan]))
