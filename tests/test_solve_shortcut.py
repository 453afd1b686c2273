"""The shortcut for few rows: what it finishes is the optimum, and the rest it hands over."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support.cases import awkward, synthetic
from support.oracle import assert_lasso_optimal, assert_optimal

import jaxlogreg as jlr
from jaxlogreg.fitting.solver.descent import Descent
from jaxlogreg.fitting.solver.memory import Memory
from jaxlogreg.fitting.solver.shortcut.steps import Shortcut

# A Hessian at every point, for two classes and for more; then sampled ones, and an ageing one.
SHAPES = [(200, 6, 2), (300, 4, 3), (6000, 40, 2), (8000, 12, 3)]


@pytest.fixture
def descents(monkeypatch):
    """A list that grows by one whenever the careful solver runs."""
    seen, run = [], Descent.run
    monkeypatch.setattr(Descent, "run", lambda *given: seen.append(1) or run(*given))
    return seen


@pytest.mark.parametrize("shape", SHAPES)
def test_it_finishes_most_awkward_problems(shape, descents):
    for seed in range(100, 108):
        X, y, settings = awkward(seed, *shape)
        assert_optimal(jlr.solve(X, y, **settings), X, y, **settings)
    assert len(descents) <= 2


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("shape", "l1_ratio"),
    [*((each, 0.0) for each in SHAPES[:3]), (SHAPES[0], 1.0), (SHAPES[2], 1.0)],
)
def test_it_finishes_a_path_in_few_steps(shape, l1_ratio, store, descents):
    (X, y), alphas = synthetic(1, *shape), np.geomspace(0.05, 0.001, 8) * shape[0]
    path = jlr.solve_path(store(X), y, alphas, shape[2], l1_ratio)
    for number, alpha in enumerate(alphas):
        fit = jax.tree.map(lambda leaf, number=number: leaf[number], path)
        assert_lasso_optimal(fit, X, y, alpha, l1_ratio, shape[2])
        assert_allclose(fit.objective, jlr.loss(fit.params, X, y, alpha, l1_ratio), rtol=1e-11)
    assert not descents
    assert path.steps.mean() <= 5


def test_it_hands_separated_rows_over(descents):
    X, y = synthetic(2, 200, 3)
    X[:, 0] = y * (np.arange(200) < 10)
    assert jlr.solve(X, y).status == jlr.Status.SEPARATED
    assert descents


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_the_careful_solver_needs_no_shortcut(shape, monkeypatch):
    monkeypatch.setattr(Shortcut, "of", lambda *_: None)
    for seed in range(20):
        X, y, settings = awkward(seed, *shape)
        assert_optimal(jlr.solve(X, y, **settings), X, y, **settings)


def test_the_hosts_memory_is_bfgs_on_its_latest_pairs():
    rng, identity = np.random.default_rng(3), np.eye(7)
    memory, pairs = Memory.empty(4, np.zeros(7)), []
    for _ in range(20):  # Enough to fill the shelf several times.
        step = rng.standard_normal(7)
        pairs.append((step, step * rng.uniform(0.5, 2, 7)))
        memory, inverse = memory.remember(*pairs[-1]), identity
        for step, change in pairs[-4:]:
            turn = identity - np.outer(step, change) / (step @ change)
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / (step @ change)
        assert_allclose(memory.solve(np.ones(7), lambda vector: vector), inverse.sum(axis=1))


def test_a_fit_needs_no_jit():
    X, y = synthetic(4, 50, 2)
    with jax.disable_jit():
        assert_optimal(jlr.solve(X, y, alpha=1.0), X, y, alpha=1.0)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(("width", "l1_ratio"), [(3, 0.0), (3, 1.0), (900, 1.0)])
@pytest.mark.parametrize("max_steps", [0, 100])
def test_a_cell_that_is_not_finite_is_named_before_any_step(max_steps, width, l1_ratio, bad):
    X = synthetic(5, 60, width)[0]
    X[7, 1] = bad
    with pytest.raises(ValueError, match=r"X\[7, 1\] is"):
        jlr.solve(X, np.arange(60) % 2, 2, 1.0, l1_ratio, max_steps=max_steps)
