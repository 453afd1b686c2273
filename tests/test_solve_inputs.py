"""What `solve` accepts and refuses, and what it leaves alone."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.cases import RIDGE, TINY_X, TINY_Y, synthetic
from support.oracle import assert_optimal
from threadpoolctl import threadpool_info, threadpool_limits

import jaxlogreg as jlr
from jaxlogreg.passes import sources
from jaxlogreg.passes.host_memory import lend

LAYOUTS = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "offset start": lambda X: X[3:],
    "some columns": lambda X: X[:, 1:-1],
    "some rows of columns": lambda X: np.asfortranarray(X)[5:-5],
    "strided and reversed": lambda X: X[::-2, ::-2],
    "float32": lambda X: X.astype(np.float32),
    "int8": lambda X: (5 * X).astype(np.int8),
    "bool": lambda X: X > 0,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_large_array_is_read_in_place_in_any_layout(layout, monkeypatch):
    monkeypatch.setattr(sources, "LARGE_BYTES", 0)
    X = LAYOUTS[layout](synthetic(0, 12_001, 6)[0])
    X.flags.writeable = False
    y = (X[:, 0] + np.random.default_rng(1).logistic(size=len(X)) > 0).astype(int)
    with jax.enable_x64(True):
        assert np.shares_memory(np.asarray(lend(X).flat), X)
    assert_optimal(jlr.solve(X, y, alpha=1.0), X, y, alpha=1.0)


def test_large_arrays_of_similar_heights_share_their_code(compilations, monkeypatch):
    monkeypatch.setattr(sources, "LARGE_BYTES", 0)
    X, y = synthetic(0, 13_107, 5)
    for number, rows in enumerate(np.s_[:6554, 1:6560, 3:9000, 6:, :]):
        assert_optimal(jlr.solve(X[rows], y[rows], alpha=1.0), X[rows], y[rows], alpha=1.0)
        assert number == 0 or not compilations
        compilations.clear()


def test_a_memory_mapped_array_is_not_copied(tmp_path):
    X, y = synthetic(0, 100_000, 100)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    expected = jlr.solve(X, y)
    tracemalloc.start()
    fit = jlr.solve(mapped, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(fit.params.coef, expected.params.coef, rtol=1e-9)


def test_types_follow_the_input():
    for X in (TINY_X.astype(np.float32), TINY_X.astype(int), TINY_X.tolist(), TINY_X.astype(">f8")):
        coef = jlr.solve(X, TINY_Y == 1, alpha=1).params.coef
        assert (type(coef), coef.dtype) == (np.ndarray, np.float64)
        assert_allclose(coef, RIDGE[0], rtol=1e-7)
    for solve in (jlr.solve, jax.jit(jlr.solve)):
        fit = solve(jnp.asarray(TINY_X), jnp.asarray(TINY_Y), alpha=1)
        assert isinstance(fit.params.coef, jax.Array)
        assert fit.params.coef.dtype == jnp.float32
        assert fit.converged
        assert_allclose(fit.params.coef, RIDGE[0], rtol=1e-5)


def test_concrete_data_inside_jit_is_fitted_at_once():
    def scaled(factor):
        return factor * jlr.solve(TINY_X, TINY_Y, alpha=1).params.coef

    assert_allclose(jax.jit(scaled)(1.0), RIDGE[0], rtol=1e-6)


def test_repeated_fits_compile_nothing_and_hold_nothing(compilations):
    def fit_and_predict(k):
        rows = slice(k % 3, None)  # Other numbers of rows share the compiled passes.
        fit = jlr.solve(TINY_X[rows] + k, TINY_Y[rows], alpha=1 + k)
        return jlr.predict_proba(fit.params, TINY_X + k)

    fit_and_predict(0)
    compilations.clear()
    live = len(jax.live_arrays())
    for k in range(1, 20):
        fit_and_predict(k)
    assert not compilations
    assert len(jax.live_arrays()) <= live


def test_rows_without_weight_cannot_matter():
    X, y = np.vstack([[np.nan, 1e300], TINY_X]), np.r_[1, TINY_Y]
    fit = jlr.solve(X, y, alpha=1, sample_weight=np.arange(11) > 0)
    assert_allclose(fit.params.coef, RIDGE[0], rtol=1e-7)


@pytest.mark.parametrize(("n_classes", "label"), [(2, 0), (2, 1), (3, 2)])
def test_one_class_has_no_optimum_and_all_the_probability(n_classes, label):
    fit = jlr.solve(TINY_X, np.full(10, label), n_classes, alpha=1)
    assert fit.status == jlr.Status.ONE_CLASS
    expected = label if n_classes == 2 else np.tile(np.eye(3)[label], (10, 1))
    assert_array_equal(jlr.predict_proba(fit.params, TINY_X), expected)


def test_no_columns_gives_the_log_odds():
    fit = jlr.solve(np.zeros((10, 0)), np.arange(10) < 2)
    assert fit.converged
    assert_allclose(fit.params.intercept, np.log(2 / 8))


BAD_VALUES = [
    ({"X": np.where(TINY_X == 4, np.nan, TINY_X)}, r"X\[3, 0\] is nan"),
    ({"X": np.where(TINY_X == 4, np.inf, TINY_X)}, r"X\[3, 0\] is inf"),
    ({"y": 2 * TINY_Y - 1}, r"y\[0\] is -1"),
    ({"y": 2 * TINY_Y}, "n_classes"),
    ({"sample_weight": TINY_Y - 0.5}, r"sample_weight\[0\] is -0.5"),
    ({"sample_weight": np.zeros(10)}, "0 in every row"),
    ({"offset": np.full(10, np.nan)}, "offset"),
    ({"alpha": -1.0}, "alpha"),
]


def test_bad_values_raise_or_give_a_failed_status():
    good = {
        "X": TINY_X,
        "y": TINY_Y,
        "sample_weight": np.ones(10),
        "offset": np.zeros(10),
        "alpha": 1.0,
    }
    for bad, message in BAD_VALUES:
        with pytest.raises(ValueError, match=message):
            jlr.solve(**good | bad)
        fit = jax.jit(jlr.solve)(**good | bad)
        assert fit.status == jlr.Status.INVALID_INPUT
        assert np.isnan(fit.params.coef).all()


def test_empty_input_and_a_start_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match="some rows"):
        jlr.solve(np.zeros((0, 2)), [])
    with pytest.raises(ValueError, match="n_classes is 2"):
        jlr.solve(TINY_X, TINY_Y, init=jlr.init_params(2, 3))


@threadpool_limits.wrap(2, "blas")
def test_fits_in_several_threads_are_right_and_restore_blas():
    problems, before = [synthetic(seed, 30_000, 4) for seed in range(6)], threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda problem: jlr.solve(*problem), problems))
    assert threadpool_info() == before
    for fit, problem in zip(fits, problems, strict=True):
        assert_optimal(fit, *problem)


def test_importing_changes_no_setting_and_loads_no_upper_layer():
    script = """
import sys, jax
before = dict(jax.config.values)
import jaxlogreg
jaxlogreg.solve([[1.7e9], [1.7e9 + 1], [1.7e9 + 2]], [0, 1, 0])
assert all(jax.config.values[name] == value for name, value in before.items())
assert jax.numpy.ones(1).dtype == "float32"
assert not {"duckdb", "optax", "pydantic", "jaxlogreg.experiments"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_forked_child_gets_an_error_in_place_of_a_hang(monkeypatch):
    jlr.solve(TINY_X, TINY_Y)
    with monkeypatch.context() as patch:
        patch.setattr("os.getpid", lambda: -1)
        with pytest.raises(RuntimeError, match="spawn"):
            jlr.solve(TINY_X, TINY_Y)
