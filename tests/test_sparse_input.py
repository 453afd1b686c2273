"""Sparse input to the model's functions and to `train`, against the same matrix held densely."""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp
from jax.experimental.sparse import BCOO, BCSR
from numpy.testing import assert_allclose

import jaxlogreg as jlr
from jaxlogreg.model.arrays import matmul
from jaxlogreg.model.data import check_matrix, require_finite
from jaxlogreg.model.sparse import to_bcoo, to_scipy

RNG = np.random.default_rng(0)
DENSE = RNG.integers(-8, 9, (12, 5)) * (RNG.random((12, 5)) < 0.4) / 4
DENSE[3], DENSE[:, 2] = 0, 0


def untidy_csr(dense):
    """Return a read-only CSR with 64-bit, descending indices, repeats and explicit zeros."""
    rows, columns = dense.shape
    buffers = (
        np.hstack([dense[:, ::-1] - 1, np.ones_like(dense)]).ravel(),
        np.tile(np.arange(columns, dtype=np.int64)[::-1], 2 * rows),
        np.arange(rows + 1, dtype=np.int64) * 2 * columns,
    )
    for buffer in buffers:
        buffer.flags.writeable = False
    return sp.csr_array(buffers, shape=dense.shape)


def untidy_bcoo(dense):
    """Return a BCOO with shuffled repeats, negative indices, and padding that is not zero."""
    cells = np.argwhere(dense)
    halves = dense[dense != 0] / 2
    indices = np.vstack([cells, cells - np.array([dense.shape]), [dense.shape, (0, 99), (99, 0)]])
    order = np.random.default_rng(1).permutation(len(indices))
    values = np.r_[halves, halves, 7, 7, 7]
    return BCOO((values[order], indices[order]), shape=dense.shape)


SCIPY = {
    f"{name}_{kind}": getattr(sp, f"{name}_{kind}")
    for name in ("csr", "csc", "coo", "bsr", "lil", "dok", "dia")
    for kind in ("array", "matrix")
} | {"untidy_csr": untidy_csr, "untidy_csc": lambda dense: untidy_csr(dense.T).T}
JAX = {
    "bcoo": BCOO.fromdense,
    "untidy_bcoo": untidy_bcoo,
    "batched_bcoo": lambda dense: BCOO.fromdense(dense, n_batch=1),
    "blocked_bcoo": lambda dense: BCOO.fromdense(dense, n_dense=1),
    "padded_bcsr": lambda dense: BCSR.fromdense(dense, nse=40),
}


@pytest.mark.parametrize("name", SCIPY)
def test_scipy_formats_become_a_canonical_csr(name):
    checked = check_matrix(SCIPY[name](DENSE), sparse=True)
    assert type(checked) is sp.csr_array
    rows = np.split(checked.indices, checked.indptr[1:-1])
    assert all(np.all(np.diff(row) > 0) for row in rows)
    np.testing.assert_array_equal(checked.toarray(), DENSE)
    np.testing.assert_array_equal(to_bcoo(checked).todense(), DENSE)


@pytest.mark.parametrize("name", JAX)
def test_jax_formats_become_a_plain_bcoo(name):
    given = JAX[name](DENSE)
    np.testing.assert_array_equal(to_scipy(given).toarray(), DENSE)

    @jax.jit
    def products(X):
        X = check_matrix(X, sparse=True)
        assert (type(X), X.n_sparse) == (BCOO, 2)
        return matmul(X, jnp.eye(5)), matmul(jnp.eye(12), X)

    for found in products(given):
        np.testing.assert_array_equal(found, DENSE)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float32, np.longdouble])
def test_values_become_floats_and_the_callers_matrix_is_kept(dtype):
    given = sp.csr_matrix((DENSE * 4).astype(dtype))
    checked = check_matrix(given, sparse=True)
    assert checked.dtype == (np.float32 if dtype == np.float32 else np.float64)
    assert given.dtype == dtype
    np.testing.assert_array_equal(checked.toarray(), given.toarray())


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csr_matrix])
def test_a_canonical_csr_is_not_copied(kind):
    given = kind(DENSE)
    checked = check_matrix(given, sparse=True)
    for name in ("data", "indices", "indptr"):
        assert np.shares_memory(getattr(checked, name), getattr(given, name))


def test_a_stale_claim_to_be_canonical_is_not_believed():
    given = untidy_csr(DENSE)
    given.has_canonical_format = True
    assert check_matrix(given, sparse=True).nnz == DENSE.size


def test_bad_sparse_matrices_are_refused():
    with pytest.raises(ValueError, match="real numbers"):
        check_matrix(sp.csr_array(DENSE * 1j), sparse=True)
    with pytest.raises(ValueError, match="some rows"):
        check_matrix(sp.csr_array((0, 3)), sparse=True)
    faults = [("indices", 0, 99), ("indices", 0, -1), ("indptr", 1, 99), ("indptr", -1, 99)]
    for kind, (name, place, value) in product((sp.csr_array, sp.csr_matrix, sp.csc_array), faults):
        broken = kind(DENSE)
        getattr(broken, name)[place] = value
        with pytest.raises(ValueError, match="X is not a valid sparse matrix"):
            check_matrix(broken, sparse=True)


@pytest.mark.parametrize("store", [sp.csc_array, BCOO.fromdense])
def test_a_cell_that_is_not_finite_is_named(store):
    require_finite(store(DENSE))
    spoiled = DENSE.copy()
    spoiled[4, 0], spoiled[7, 1] = -np.inf, np.nan
    with pytest.raises(ValueError, match=r"X\[4, 0\] is -inf"):
        require_finite(store(spoiled))


def model_and_labels(n_classes):
    rng = np.random.default_rng(2)
    classes = () if n_classes == 2 else (n_classes,)
    params = jlr.Params(rng.normal(size=(*classes, 5)), rng.normal(size=classes))
    return params, np.arange(12) % n_classes


def assert_same(found, expected, rtol=1e-12):
    jax.tree.map(lambda a, b: assert_allclose(a, b, rtol=rtol, atol=rtol), found, expected)


BOTH_KINDS = pytest.mark.parametrize("n_classes", [2, 3])


@BOTH_KINDS
def test_scipy_input_is_answered_in_numpy_float64(n_classes):
    params, y = model_and_labels(n_classes)
    X = untidy_csr(DENSE)
    for function in (jlr.logits, jlr.predict, jlr.predict_proba, jlr.predict_log_proba):
        assert_allclose(function(params, X), function(params, DENSE), rtol=1e-13, strict=True)
        assert_same(function(params, sp.coo_array(DENSE[0])), function(params, DENSE[0]))
        assert len(function(params, sp.csr_array((0, 5)))) == 0
    for function in (jlr.loss, jlr.squared_loss, jlr.closed_form_grad):
        found = function(params, X, y, alpha=0.5)
        assert not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(found))
        assert_same(found, function(params, DENSE, y, alpha=0.5))
    gradient = jax.grad(jlr.loss)(params, X, y, alpha=0.5)
    assert_same(gradient, jlr.closed_form_grad(params, DENSE, y, alpha=0.5), rtol=1e-5)


@BOTH_KINDS
@pytest.mark.usefixtures("x64")
def test_jax_input_under_jit_vmap_and_grad(n_classes):
    params, y = model_and_labels(n_classes)

    @jax.jit
    def everything(X, rows):
        many = jax.tree.map(lambda leaf: jnp.stack([leaf, -leaf]), params)
        return (
            jax.vmap(jlr.predict_proba, (0, None))(many, X),
            jax.hessian(jlr.loss)(params, X, y),
            jlr.closed_form_grad(params, X, y),
            jax.vmap(jax.grad(jlr.loss), (None, 0, 0))(params, rows, y),
            jax.vmap(jlr.closed_form_grad, (None, 0, 0))(params, rows, y),
        )

    found = everything(untidy_bcoo(DENSE), BCOO.fromdense(DENSE, n_batch=1))
    assert_same(found, everything(DENSE, DENSE))
    X = BCOO.fromdense(DENSE)
    by_entry = jax.grad(lambda v: jlr.loss(params, BCOO((v, X.indices), shape=X.shape), y))(X.data)
    assert_same(by_entry, jax.grad(jlr.loss, 1)(params, DENSE, y)[DENSE != 0])
    narrow = jax.tree.map(np.float32, params), BCOO.fromdense(np.float32(DENSE))
    assert jlr.logits(*narrow).dtype == jnp.float32


def hinge(params, X, y):
    return jnp.mean(jnp.maximum(0, 1 - (2 * y - 1) * (X @ params.coef + params.intercept)) ** 2)


@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [(2, {}), (3, {"batch_size": 3}), (2, {"batch_size": 2, "loss": hinge})],
)
@pytest.mark.usefixtures("x64")
def test_train_takes_the_steps_that_it_takes_on_dense_rows(n_classes, settings):
    params, y = model_and_labels(n_classes)
    dense = np.vstack([DENSE[:10], np.ones(5)])  # Uneven batches, and a full last row.

    def run(X):
        return jlr.train(params, X, y[:11], steps=30, alpha=0.1, **settings).history.loss

    expected = run(dense)
    assert_same(run(untidy_csr(dense)), expected, rtol=1e-10)
    assert_same(run(untidy_bcoo(dense)), expected, rtol=1e-10)
    if "loss" not in settings:
        assert_same(jax.jit(run)(JAX["padded_bcsr"](dense)), expected, rtol=1e-10)


def test_train_on_a_matrix_without_entries_or_with_a_nan():
    params, y = model_and_labels(2)
    run = jlr.train(params, sp.csr_array((12, 5)), y, steps=5, batch_size=6)
    assert_same(run.params.coef, params.coef)
    with pytest.raises(ValueError, match=r"X\[0, 0\] is nan"):
        jlr.train(params, sp.csr_array(DENSE * np.nan), y, steps=5)


def test_a_matrix_too_large_to_be_dense():
    n_rows, n_features = 100_000, 1_000_000
    y, rows = np.arange(n_rows) % 2, np.arange(n_rows)
    X = sp.coo_array((2.0 * y - 1, (rows, rows % 1000 * 1000)), shape=(n_rows, n_features))
    run = jlr.train(jlr.init_params(n_features), X, y, steps=3, batch_size=20_000)
    np.testing.assert_array_equal(jlr.predict(run.params, X), y)


@pytest.mark.parametrize("store", [sp.csr_array, BCOO.fromdense])
def test_functions_that_need_dense_rows_say_so(store):
    params, y = model_and_labels(2)
    bayes = jlr.NaiveBayes(np.ones(2), np.ones((2, 5)), np.ones(5))
    for call in (
        lambda X: jlr.fit_naive_bayes(X, y),
        lambda X: jlr.predict(bayes, X),
        lambda X: jlr.expand_polynomial(X, 2),
        lambda X: jlr.closed_form_hessian(params, X, y),
    ):
        with pytest.raises(TypeError, match="X is sparse"):
            call(store(DENSE))
