"""`solve` on seeded awkward problems, against a plain Newton solver, through every stage."""

import re

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support.cases import awkward, synthetic
from support.oracle import assert_optimal, newton, probabilities

import jaxlogreg as jlr
from jaxlogreg.fitting.solver.curvature.dense import Dense
from jaxlogreg.fitting.solver.curvature.kronecker import Kronecker
from jaxlogreg.fitting.solver.curvature.wide import Diagonal
from jaxlogreg.fitting.solver.plan import choose_plan

# Rows, features and classes; and the first curvature tried, and whether it is from a sample.
SHAPES = {
    "small": ((300, 4, 2), (Dense, False)),
    "small classes": ((400, 4, 4), (Dense, False)),
    "tall": ((40_000, 4, 2), (Dense, True)),
    "tall classes": ((40_000, 4, 3), (Dense, True)),
    "many classes": ((3000, 40, 10), (Kronecker, False)),
    "wide": ((120, 3000, 2), (Diagonal, False)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_awkward_problems(name):
    shape, first_stage = SHAPES[name]
    assert choose_plan(shape[:2], shape[2], largest_dense=8192).stages[0][:2] == first_stage
    for seed in range(40 if name.startswith("small") else 8):
        X, y, settings = awkward(seed, *shape)
        assert_optimal(jlr.solve(X, y, **settings), X, y, **settings)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("name", SHAPES)
def test_awkward_problems_under_jit_and_vmap(name):
    problems = [awkward(seed, *SHAPES[name][0]) for seed in (100, 101)]
    X, y, settings = jax.tree.map(lambda *leaves: np.stack(leaves), *problems)
    n_classes = int(settings.pop("n_classes")[0])
    fits = jax.jit(jax.vmap(lambda X, y, rest: jlr.solve(X, y, n_classes, **rest)))(X, y, settings)
    for number, (X, y, settings) in enumerate(problems):
        assert_optimal(jax.tree.map(lambda leaf, i=number: leaf[i], fits), X, y, **settings)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU calls LAPACK")
@pytest.mark.parametrize("name", ["small", "many classes", "wide"])
def test_vmap_makes_no_batched_lapack_call_which_could_deadlock(name):
    X, y = synthetic(0, *SHAPES[name][0])
    fits = jax.vmap(lambda alpha: jlr.solve(X, y, SHAPES[name][0][2], alpha))
    program = jax.jit(fits).lower(np.ones(7)).as_text()
    batch_axes = re.findall(r'@lapack_.*num_batch_dims = "(\d+)"', program)
    assert set(batch_axes) == {"0"}


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_every_stage_names_a_cell_that_is_not_finite(name, bad):
    X, y, settings = awkward(0, *SHAPES[name][0])
    settings["sample_weight"] = np.ones(len(y))
    for row in (0, slice(None)):
        X[row, 2] = bad
        with pytest.raises(ValueError, match=r"X\[0, 2\] is"):
            jlr.solve(X, y, **settings)


@pytest.mark.parametrize("name", ["tall classes", "many classes"])
@pytest.mark.parametrize("alpha", [0.0, 1.0])
def test_every_stage_copes_with_an_absent_class_and_dependent_columns(name, alpha):
    n_classes = SHAPES[name][0][2]
    X, y = synthetic(0, *SHAPES[name][0])
    padded = np.c_[X, np.full(len(X), 0.1), X[:, 0] * (alpha == 0)]
    fit = jlr.solve(padded, y + 1, n_classes + 1, alpha)
    assert fit.converged
    found = probabilities(*fit.params, padded)
    assert np.all(found[:, 0] == 0)
    assert_allclose(found[:, 1:], newton(X, y, n_classes, alpha), rtol=0, atol=1e-6)


@pytest.mark.parametrize("shape", [(200, 20_000, 2), (90, 9000, 3)])
def test_tens_of_thousands_of_correlated_columns(shape):
    X, y = synthetic(0, *shape)
    rng = np.random.default_rng(0)
    X = (X + X[:, :10] @ rng.normal(size=(10, shape[1])) + 5) * 10 ** rng.uniform(-2, 2, shape[1])
    assert_optimal(jlr.solve(X, y, shape[2], alpha=1.0), X, y, n_classes=shape[2], alpha=1.0)
    assert jlr.solve(X, y, shape[2]).status == jlr.Status.SEPARATED


@pytest.mark.parametrize("name", [name for name in SHAPES if name != "wide"])
@pytest.mark.parametrize("hidden_in", ["one column", "the baseline level"])
@pytest.mark.parametrize("start", [None, 40.0, 2000.0])
def test_separation_of_a_few_rows_is_never_called_converged(name, hidden_in, start):
    n_rows, n_features, n_classes = SHAPES[name][0]
    X, y = synthetic(1, n_rows, n_features, n_classes)
    rare = np.isin(np.arange(n_rows), np.flatnonzero(y == 1)[:5])
    if hidden_in == "one column":
        X[:, 0], columns, direction = rare, [0], (1, 0)
    else:
        X[:, :2] = np.c_[X[:, 0] > 0, X[:, 0] <= 0] * ~rare[:, None]
        columns, direction = [0, 1], (-1, 1)
    init = None
    if start is not None:  # The best fit of the other rows, far along the separating direction.
        coef, intercept = (np.array(leaf) for leaf in jlr.solve(X, y, n_classes, alpha=1e-8).params)
        np.atleast_2d(coef)[min(n_classes - 2, 1), columns] += start * direction[0]
        np.atleast_1d(intercept)[min(n_classes - 2, 1)] += start * direction[1]
        init = jlr.Params(coef, intercept)
    assert jlr.solve(X, y, n_classes, init=init).status == jlr.Status.SEPARATED


@pytest.mark.parametrize("n_rows", [300, 40_000])
@pytest.mark.parametrize("size", [1e4, 1e8, 1e12])
def test_an_outlier_that_agrees_with_the_trend_changes_nothing(n_rows, size):
    X, y = synthetic(2, n_rows, 4)
    clean = jlr.solve(X[1:], y[1:])
    X[0, 0], y[0] = size, clean.params.coef[0] > 0
    fit = jlr.solve(X, y)
    assert fit.converged
    assert_allclose(fit.params.coef, clean.params.coef, atol=1e-6)


@pytest.mark.parametrize("unit", [1e-200, 1e-12, 1e12, 1e200])
def test_an_unpenalised_fit_does_not_depend_on_units(unit):
    X, y = synthetic(3, 300, 4)
    fit = jlr.solve(X * [unit, 1, 1 / unit, 1], y)
    assert fit.converged
    assert_allclose(
        fit.params.coef * [unit, 1, 1 / unit, 1], jlr.solve(X, y).params.coef, rtol=1e-6
    )


def test_a_raw_polynomial_fits_as_an_orthogonal_one_does():
    t, y = synthetic(4, 2000, 1)
    raw = (50 + 5 * t) ** np.arange(1, 7)
    fit, expected = jlr.solve(raw, y), jlr.solve(t ** np.arange(1, 7), y)
    assert fit.converged
    found = probabilities(*fit.params, raw)
    assert_allclose(found, probabilities(*expected.params, t ** np.arange(1, 7)), atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_no_intercept(n_classes):
    X, y = synthetic(5, 300, 4, n_classes)
    fit = jlr.solve(X + 3, y, n_classes, fit_intercept=False)
    assert np.all(fit.params.intercept == 0)
    assert_optimal(fit, X + 3, y, n_classes=n_classes, fit_intercept=False)


def test_a_fit_that_is_cut_short_says_so():
    X, y = synthetic(6, 300, 4)
    fit, optimum = jlr.solve(X, y, max_steps=1), jlr.solve(X, y)
    assert (fit.status, fit.steps, fit.converged) == (jlr.Status.MAX_STEPS, 1, False)
    assert_allclose(fit.gap, fit.objective - optimum.objective, rtol=0.5)


@pytest.mark.parametrize(("shape", "most"), [((200_000, 20, 2), 8), ((30_000, 50, 10), 45)])
def test_a_large_fit_takes_few_passes_and_a_loose_tolerance_fewer(shape, most):
    X, y = synthetic(7, *shape)
    fit, loose = (jlr.solve(X, y, shape[2], alpha=1.0, tol=tol) for tol in (None, 1e-2))
    assert loose.steps < fit.steps <= most
    assert_allclose(probabilities(*loose.params, X), probabilities(*fit.params, X), atol=1e-2)


def test_many_classes_take_few_steps():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 15))
    y = np.argmax(X @ rng.normal(0, 0.5, (15, 50)) + rng.gumbel(size=(2000, 50)), axis=1)
    fit = jlr.solve(X, y, 50, 1.0)
    assert fit.steps <= 24
    slopes = jlr.closed_form_grad(fit.params, X, y, 1.0)
    assert max(np.abs(slopes.coef).max(), np.abs(slopes.intercept).max()) < 1e-5


def test_wide_rows_without_an_intercept_take_no_more_steps():
    rng = np.random.default_rng(1)
    X = sparse.random_array((2000, 3000), density=0.005, rng=rng, format="csr")
    y = X @ rng.standard_normal(3000) > rng.logistic(size=2000)
    with_one, without = (jlr.solve(X, y, alpha=1.0, fit_intercept=each) for each in (True, False))
    assert without.converged
    assert without.steps <= with_one.steps + 4


@pytest.mark.parametrize("alpha", [0.0, 2.0])
def test_a_repeated_column_does_not_stall_a_tight_tolerance(alpha):
    for seed in range(20):
        X, y = synthetic(seed, 120, 3 + seed % 7)
        fit = jlr.solve(np.c_[X, X[:, 0]], y, 2, alpha, 1.0, tol=1e-11)
        assert fit.converged
        assert fit.steps < 30
        assert_allclose(fit.objective, jlr.solve(X, y, 2, alpha, 1.0).objective, rtol=1e-11)
