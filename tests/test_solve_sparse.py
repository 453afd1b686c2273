"""`solve` on sparse rows, against the same rows dense."""

import tracemalloc

import jax
import numpy as np
import pytest
import scipy.sparse
from jax.experimental.sparse import BCOO, BCSR
from numpy.testing import assert_allclose
from scipy.special import expit
from support.cases import awkward, synthetic
from support.oracle import assert_optimal

import jaxlogreg as jlr
from jaxlogreg.fitting.solver.plan import choose_plan


def thinned(seed, n_rows, n_features, n_classes, density):
    X, y, settings = awkward(seed, n_rows, n_features, n_classes)
    X[:, 1:] *= np.random.default_rng(seed).random((n_rows, n_features - 1)) < density
    return X, y, settings


@pytest.mark.parametrize(
    ("shape", "n_seeds"),
    [
        ((300, 6, 2, 0.5), 20),
        ((400, 6, 4, 0.3), 10),
        ((3000, 200, 2, 0.01), 3),
        ((600, 40, 10, 0.1), 2),
        ((120, 2500, 2, 0.02), 3),
    ],
)
def test_awkward_problems(shape, n_seeds):
    for seed in range(n_seeds):
        X, y, settings = thinned(seed, *shape)
        assert_optimal(jlr.solve(scipy.sparse.csr_array(X), y, **settings), X, y, **settings)


def test_a_timestamp_column_with_a_few_zeros_keeps_its_digits():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 2))
    y = (rng.logistic(size=500) < 2 * X[:, 0]).astype(int)
    X[:, 0] += 1.7e9
    X[np.flatnonzero(y == 0)[:3], 0] = 0
    dense, sparse = (jlr.solve(each, y, alpha=1.0) for each in (X, scipy.sparse.csr_array(X)))
    assert sparse.converged
    assert sparse.params.coef[0] > 1
    assert_allclose(sparse.params.coef, dense.params.coef, rtol=1e-6)


@pytest.mark.usefixtures("x64")
def test_jax_matrices_concrete_and_traced():
    X, y, settings = thinned(0, 200, 5, 3, 0.4)
    X[:, 0] += 1e6  # Stored in every row, so it can be centred.
    assert_optimal(jlr.solve(BCSR.fromdense(X), y, **settings), X, y, **settings)
    # Each cell is stored as two halves, and padding follows.
    whole = BCOO.fromdense(X, nse=np.count_nonzero(X) + 3)
    halves = BCOO((np.tile(whole.data / 2, 2), np.tile(whole.indices, (2, 1))), shape=X.shape)
    assert_optimal(jax.jit(lambda X: jlr.solve(X, y, **settings))(halves), X, y, **settings)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_a_million_columns_are_never_made_dense(l1_ratio):
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(2000), 10)
    columns = (1_000_000 * rng.random(len(rows)) ** 6).astype(int)
    X = scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(2000, 1_000_000))
    y = rng.logistic(size=2000) < X @ rng.standard_normal(1_000_000)
    tracemalloc.start()
    fit = jlr.solve(X, y, alpha=1.5, l1_ratio=l1_ratio)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.converged
    assert peak < 200e6
    coef, intercept = fit.params
    pull = X.T @ (y - expit(X @ coef + intercept)) / 1.5
    expected = coef if l1_ratio == 0 else np.where(coef != 0, np.sign(coef), pull.clip(-1, 1))
    assert_allclose(pull, expected, atol=1e-6)


def test_no_entries_and_bad_entries():
    y = [0, 1, 1, 1]
    assert_allclose(jlr.solve(scipy.sparse.csr_array((4, 3)), y).params.intercept, np.log(3))
    with pytest.raises(ValueError, match=r"X\[2, 1\] is inf"):
        jlr.solve(scipy.sparse.csr_array(([np.inf], ([2], [1])), shape=(4, 3)), y)


def test_a_sample_of_sparse_rows_may_miss_rare_levels():
    rng = np.random.default_rng(0)
    numbers, y = synthetic(0, 60_000, 6)
    shares = np.geomspace(1, 1e-4, 40)
    X = np.c_[numbers, np.eye(40)[rng.choice(40, len(y), p=shares / shares.sum())]]
    assert choose_plan(X.shape, 2, 8192, stored_per_row=7).stages[0].sampled
    assert_optimal(jlr.solve(scipy.sparse.csr_array(X), y, alpha=0.1), X, y, alpha=0.1)
