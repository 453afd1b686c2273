"""`solve` with an L1 penalty: against glmnet's answers, and the conditions of optimality."""

import jax
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from support.cases import TINY_X, TINY_Y, answers, awkward, reference_problem, synthetic
from support.oracle import assert_lasso_optimal, assert_optimal, probabilities

import jaxlogreg as jlr

STORAGES = {"dense": np.asarray, "sparse": scipy.sparse.csr_array}


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("name", answers("elastic_net"))
def test_reference_fits_have_the_same_probabilities_and_zeros(name, storage):
    answer = answers("elastic_net")[name]
    X, y, settings = reference_problem(answer)
    penalty = {key: answer[key] for key in ("alpha", "l1_ratio")}
    fit = jlr.solve(STORAGES[storage](X), y, **penalty, **settings)
    assert fit.converged
    expected = probabilities(answer["coef"], answer["intercept"], X)
    assert_allclose(probabilities(*fit.params, X), expected, rtol=0, atol=1e-6)
    assert_array_equal(np.atleast_2d(fit.params.coef) == 0, np.array(answer["coef"]) == 0)
    assert_allclose(fit.objective, answer["objective"], rtol=1e-9)


@pytest.mark.parametrize(
    ("shape", "n_seeds"),
    [
        ((300, 6, 2), 30),
        ((30, 80, 2), 20),
        ((200, 5, 3), 20),
        ((200, 8, 4), 20),
        ((100, 1500, 2), 6),  # Working sets.
        ((150, 200, 3), 3),
        ((2000, 600, 2), 2),  # The diagonal model.
        ((40_000, 6, 2), 4),  # A sample's Hessian.
    ],
)
def test_awkward_problems(shape, n_seeds):
    for seed in range(n_seeds):
        X, y, settings = awkward(seed, *shape)
        X[:, -1] = [X[:, -1], X[:, 0], 3.0][seed % 3]
        settings |= {"l1_ratio": [1.0, 0.5][seed % 2], "fit_intercept": seed % 5 < 4}
        given = scipy.sparse.csr_array(X) if seed % 4 == 3 else X
        assert_lasso_optimal(jlr.solve(given, y, **settings), X, y, **settings)


def test_a_column_that_matters_only_beside_another_joins_the_working_set():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 3000))
    signal, noise = X[:, 0].copy(), 3 * X[:, 1].copy()
    y = (rng.logistic(size=400) < 6 * signal).astype(int)
    noise -= (y - y.mean()) * (noise @ (y - y.mean())) / (400 * y.var())
    X[:, 0], X[:, 1] = signal + noise, noise  # At the start, column 1 has no gradient at all.
    fit = jlr.solve(X, y, alpha=15.0, l1_ratio=1.0)
    assert_lasso_optimal(fit, X, y, alpha=15.0, l1_ratio=1.0)
    assert fit.params.coef[1] < -1


def test_a_fit_on_working_sets_reports_its_failures():
    X, y = synthetic(0, 100, 1500)
    assert jlr.solve(X, y, 2, 1.0, 1.0, max_steps=2).status == jlr.Status.MAX_STEPS
    assert jlr.solve(X, 0 * y, 2, 1.0, 1.0).status == jlr.Status.ONE_CLASS
    X[3, 1400] = np.nan
    with pytest.raises(ValueError, match=r"X\[3, 1400\] is nan"):
        jlr.solve(X, y, 2, 1.0, 1.0)


@pytest.mark.parametrize("n_features", [5, 300])
def test_an_absent_class_gets_no_coefficients_and_changes_nothing(n_features):
    X, y = synthetic(0, 200, n_features, 3)
    three, four = (jlr.solve(X, y, n_classes, 2.0, 1.0) for n_classes in (3, 4))
    assert four.converged
    assert not four.params.coef[3].any()
    assert_allclose(four.params.coef[:3], three.params.coef, atol=1e-6)


def test_the_intercept_is_free():
    y = [0, 0, 0, 0, 0, 0, 1, 0, 0, 1]
    coef, intercept = jlr.solve(TINY_X, y, alpha=6.5, l1_ratio=1).params
    assert_array_equal(coef, 0)
    assert_allclose(intercept, np.log(2 / 8))


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("shape", [(200, 5, 3), (60, 2500, 2)])
def test_traced_settings_from_lasso_to_ridge(shape):
    X, y, settings = awkward(1, *shape)
    ratios = np.array([1.0, 0.5, 0.0])
    fits = jax.vmap(lambda ratio: jlr.solve(X, y, l1_ratio=ratio, **settings))(ratios)
    *lassos, ridge = (jax.tree.map(lambda leaf, n=n: np.asarray(leaf)[n], fits) for n in range(3))
    for fit, ratio in zip(lassos, ratios, strict=False):
        assert_lasso_optimal(fit, X, y, l1_ratio=ratio, **settings)
    assert_optimal(ridge, X, y, **settings)


def test_float32_under_vmap_and_a_traced_alpha_of_zero():
    alphas = np.array([1.0, 0.0, -1.0], np.float32)
    fits = jax.vmap(lambda alpha: jlr.solve(TINY_X, TINY_Y, alpha=alpha, l1_ratio=1.0))(alphas)
    assert fits.status.tolist() == [0, 0, jlr.Status.INVALID_INPUT]
    assert_allclose(fits.params.coef[:2], [[0.362858589, 0], [0.456156079, -1.006157172]], 1e-4)


def word_counts(seed, n_rows, n_words):
    """Documents of a few words by Zipf's law, with labels that a weak penalty can separate."""
    rng = np.random.default_rng(seed)
    share = 1 / np.arange(1, n_words + 1)
    words = rng.choice(n_words, (n_rows, 6), p=share / share.sum())
    words = np.c_[words, (7 * words[:, :2] + 13) % n_words]
    X = np.zeros((n_rows, n_words))
    np.add.at(X, (np.arange(n_rows)[:, None], words), 1)
    return X, (rng.logistic(size=n_rows) < X @ rng.normal(0, 0.3, n_words)).astype(int)


@pytest.mark.parametrize("seed", range(3))
def test_a_weak_penalty_on_text_where_rare_words_lose_all_curvature(seed):
    X, y = word_counts(seed, 800, 1200)
    fit = jlr.solve(scipy.sparse.csr_array(X), y, 2, 1e-3, 1.0)
    assert fit.converged
    # Words that always occur together leave many optima, so check the conditions where it stands.
    coef, pull = fit.params.coef, (y - probabilities(*fit.params, X)) @ X
    assert_allclose(pull, np.where(coef, 1e-3 * np.sign(coef), pull.clip(-1e-3, 1e-3)), atol=1e-8)


def test_the_flat_shift_of_four_classes_does_not_stall_a_tight_fit():
    for seed in range(10):
        assert jlr.solve(*synthetic(seed, 200, 8, 4), 4, 1.0, 1.0, tol=1e-11).converged


def test_a_start_in_which_a_class_was_absent_is_dropped():
    X, y = synthetic(0, 100, 300, 4)
    without = jlr.solve(X, y, 4, 1.0, 1.0, sample_weight=y < 3)
    fit = jlr.solve(X, y, 4, 1.0, 1.0, init=without.params)
    assert_lasso_optimal(fit, X, y, 1.0, 1.0, n_classes=4)


@pytest.mark.parametrize(("seed", "alpha"), [(8, 1e-12), (2, 1e-9), (2, 0.0)])
def test_nearly_dependent_columns_are_never_called_converged_early(seed, alpha):
    rng = np.random.default_rng(seed)
    X, y = (rng.random((700, 1)) + 10) ** np.arange(1, 7), rng.integers(2, size=700)
    X[5, 2] = -100
    reached = jlr.loss(jlr.solve(X, y, max_steps=600).params, X, y, alpha, 1.0)
    path = jlr.solve_path(X, y, [1.0, alpha], l1_ratio=1.0, max_steps=600)
    fit = jlr.solve(X, y, 2, alpha, 1.0, max_steps=600)
    assert not path.converged[1] or path.objective[1] <= reached + 1e-6
    assert not fit.converged or fit.objective <= reached + 1e-6
