"""Predictions on NumPy and SciPy rows: no compilation, no warning, and the answers of JAX."""

import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_expit

import jaxlogreg as jlr

PREDICTIONS = (jlr.logits, jlr.predict, jlr.predict_proba, jlr.predict_log_proba)
RNG = np.random.default_rng(0)
MODELS = {
    "sigmoid": jlr.Params(RNG.normal(size=6), RNG.normal(size=())),
    "softmax": jlr.Params(RNG.normal(size=(3, 6)), RNG.normal(size=3)),
    "two normals": jlr.NaiveBayes(RNG.random(2), RNG.normal(size=(2, 6)), RNG.random((2, 6))),
    "three normals": jlr.NaiveBayes(RNG.random(3), RNG.normal(size=(3, 6)), RNG.random(6)),
}


@pytest.mark.parametrize("name", MODELS)
def test_nothing_is_compiled_for_any_number_of_rows(name, compilations):
    model, X = MODELS[name], np.random.default_rng(1).normal(size=(100_001, 6))
    for function in PREDICTIONS:
        whole = function(model, X)
        for rows in (0, slice(0), slice(1), slice(-77, None), slice(None, None, 2)):
            found = function(model, X[rows])
            assert_allclose(found, whole[rows], atol=1e-11, strict=True)
            assert found.flags.c_contiguous
        if isinstance(model, jlr.Params):
            assert_allclose(function(model, sp.csr_array(X[:9])), whole[:9], atol=1e-11)
    assert compilations == []


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.usefixtures("x64")
def test_numpy_and_jax_agree_near_and_far(name):
    X = np.random.default_rng(2).normal(size=(60, 6)) * np.geomspace(1e-3, 1e200, 60)[:, None]
    X[7, 0] = np.nan
    traced = jax.jit(lambda X: [function(MODELS[name], X) for function in PREDICTIONS])(X)
    for function, expected in zip(PREDICTIONS, traced, strict=True):
        rows = np.arange(60) != 7 if function is jlr.predict else slice(None)
        assert_allclose(function(MODELS[name], X[rows]), expected[rows], rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.usefixtures("x64")
def test_naive_bayes_loses_no_digits_to_distant_or_narrow_classes(n_classes):
    traced = jax.jit(jlr.logits)
    for seed in range(30):
        rng = np.random.default_rng(seed)
        shape = (n_classes, 6)
        mean = rng.normal(size=shape) + 10 ** rng.uniform(0, 9) * rng.integers(2, size=shape)
        model = jlr.NaiveBayes(rng.random(n_classes), mean, 10 ** rng.uniform(-seed / 3, 1, shape))
        if n_classes > 2:  # Two close rivals, far from the others.
            mean[-1], model.variance[-1] = mean[-2] + 1e-4, model.variance[-2]
        y = rng.integers(n_classes, size=50)
        X = mean[y] + rng.normal(size=(50, 6)) * np.sqrt(model.variance[y])
        assert_allclose(jlr.logits(model, X), traced(model, X), rtol=1e-10, atol=1e-11)


def test_a_naive_bayes_tie_is_exact():
    for variance in np.geomspace(0.01, 100, 30):
        model = jlr.NaiveBayes([0.5, 0.5], [[0.0], [3.0]], [variance])
        assert jlr.logits(model, [1.5]) == 0


def test_extreme_logits_are_accurate_and_quiet():
    scores = np.array([-np.inf, -1e308, -800, -40, 0, 40, 800, 1e308, np.inf])
    params, X = jlr.Params(np.ones(1), np.zeros(())), np.tile(scores, 20_000)[:, None]
    with np.errstate(all="raise"):
        found = [function(params, X)[-9:] for function in PREDICTIONS]
    assert_array_equal(found[1], scores >= 0)
    assert_allclose(found[2:], [expit(scores), log_expit(scores)], rtol=1e-14)


@pytest.mark.usefixtures("x64")
def test_the_probability_has_its_slope_at_zero_and_in_the_tails():
    scores = np.array([-800.0, -40, 0, 40, 800])
    unit = jlr.Params(jnp.ones(1), jnp.zeros(()))
    slopes = jax.grad(lambda X: jlr.predict_proba(unit, X).sum())(scores[:, None])
    assert_allclose(slopes[:, 0], expit(scores) * expit(-scores), rtol=1e-13)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_float32_rows_meet_float64_parameters_in_float64(store):
    params, X = jlr.Params(np.array([1 + 1e-12]), np.array(-1.0)), store(np.ones((1, 1), "f4"))
    assert_allclose(jlr.logits(params, X), np.array([1e-12]), rtol=1e-3, strict=True)
    assert jlr.logits(jlr.init_params(1), X).dtype == np.float32


@pytest.mark.parametrize("name", ["sigmoid", "two normals"])
def test_large_rows_are_not_converted_whole(name, monkeypatch):
    monkeypatch.setattr("jaxlogreg.model.chunks._CHUNK_CELLS", 1 << 12)
    X = np.ones((1_000_000, 6), np.float32)
    tracemalloc.start()
    jlr.predict_proba(MODELS[name], X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
