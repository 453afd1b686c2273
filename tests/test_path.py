"""`solve_path`: every fit is the optimum, for fewer passes."""

import jax
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support.cases import TINY_X, TINY_Y, awkward, real_data, synthetic
from support.oracle import assert_lasso_optimal, assert_optimal

import jaxlogreg as jlr


def fits_of(path):
    return [jax.tree.map(lambda leaf, n=n: np.asarray(leaf)[n], path) for n in range(len(path.gap))]


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("shape", [(300, 6, 2), (200, 5, 3), (80, 900, 2), (30_000, 4, 2)])
def test_every_fit_is_optimal_in_the_order_given(shape, l1_ratio):
    X, y, settings = awkward(2, *shape)
    del settings["alpha"]
    alphas = np.random.default_rng(0).permutation(np.r_[np.geomspace(1e4, 0.1, 7), 0.1])
    given = scipy.sparse.csr_array(X) if l1_ratio == 0.5 else X
    path = jlr.solve_path(given, y, alphas, l1_ratio=l1_ratio, **settings)
    for fit, alpha in zip(fits_of(path), alphas, strict=True):
        if l1_ratio:
            assert_lasso_optimal(fit, X, y, alpha, l1_ratio, **settings)
        else:
            assert_optimal(fit, X, y, alpha=alpha, **settings)


def test_warm_starts_save_steps():
    X, y = real_data("wdbc")
    alphas = np.geomspace(1e3, 1e-2, 30)
    cold = sum(jlr.solve(X, y, alpha=alpha).steps for alpha in alphas)
    assert jlr.solve_path(X, y, alphas).steps.sum() < 0.6 * cold


def test_a_path_down_to_no_penalty_finds_separation():
    X, y = real_data("wdbc")
    assert jlr.solve_path(X, y, [0, 1e-3, 1]).status.tolist() == [jlr.Status.SEPARATED, 0, 0]


def test_a_traced_path_agrees():
    X, y = synthetic(0, 60, 3)
    alphas = np.array([1.0, 10.0, 0.1])
    traced = jax.jit(lambda alphas: jlr.solve_path(X, y, alphas))(alphas)
    assert_allclose(traced.params.coef, jlr.solve_path(X, y, alphas).params.coef, atol=1e-4)


@pytest.mark.parametrize("alphas", [[], 1.0, [[1.0]], [1.0, -1.0], [np.nan]])
def test_bad_alphas_are_refused(alphas):
    with pytest.raises(ValueError, match="alpha"):
        jlr.solve_path(TINY_X, TINY_Y, alphas)


def test_a_huge_first_penalty_does_not_spoil_the_rest():
    X, y = synthetic(0, 60, 3)
    assert_optimal(fits_of(jlr.solve_path(X, y, [1e300, 1.0]))[1], X, y, alpha=1.0)
