"""Sparse input to the model's functions and to `train`, against the same matrix held densely."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp
from jax.experimental.sparse import BCOO, BCSR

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

    for product in products(given):
        np.testing.assert_array_equal(product, DENSE)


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


def test_bad_sparse_matrices_are_refused():
    with pytest.raises(ValueError, match="real numbers"):
        check_matrix(sp.csr_array(DENSE * 1j), sparse=True)
    with pytest.raises(ValueError, match="some rows"):
        check_matrix(sp.csr_array((0, 3)), sparse=True)
    for kind in (sp.csr_array, sp.csc_array):
        broken = kind(DENSE)
        broken.indices[0] = 99
        with pytest.raises(ValueError, match="X is not a valid sparse matrix"):
            check_matrix(broken, sparse=True)


@pytest.mark.parametrize("store", [sp.csc_array, BCOO.fromdense])
def test_a_cell_that_is_not_finite_is_named(store):
    require_finite(store(DENSE))
    spoiled = DENSE.copy()
    spoiled[4, 0], spoiled[7, 1] = -np.inf, np.nan
    with pytest.raises(ValueError, match=r"X\[4, 0\] is -inf"):
        require_finite(store(spoiled))
