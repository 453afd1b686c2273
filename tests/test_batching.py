"""`solve` under ``vmap``, which on a CPU takes the members one by one."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.cases import synthetic
from support.oracle import assert_optimal

import jaxlogreg as jlr

pytestmark = pytest.mark.usefixtures("x64")


def problems(count):
    X, y = zip(*(synthetic(seed, 60, 3) for seed in range(count)), strict=True)
    return np.stack(X), np.stack(y), np.geomspace(0.1, 10, count)


def fit(X, y, alpha):
    return jlr.solve(X, y, alpha=alpha)


def member(fits, index):
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index], fits)


def test_batches_of_any_size_are_right_and_share_their_code(compilations):
    for count in (5, 1, 32, 33, 150):
        X, y, alpha = problems(count)
        fits = jax.vmap(fit)(X, y, alpha)
        for n in range(count):
            assert_optimal(member(fits, n), X[n], y[n], alpha=alpha[n])
        if count == 5:
            compilations.clear()
    if jax.default_backend() == "cpu":
        assert compilations == []


def test_a_bad_member_leaves_the_others_alone():
    X, y, alpha = problems(5)
    X[1, 7, 0], y[2], alpha[3] = np.nan, 1, -1
    fits = jax.vmap(fit)(X, y, alpha)
    bad = [jlr.Status.INVALID_INPUT, jlr.Status.ONE_CLASS, jlr.Status.INVALID_INPUT]
    assert fits.status.tolist() == [0, *bad, 0]
    assert_optimal(member(fits, 4), X[4], y[4], alpha=alpha[4])


def test_nested_maps_over_other_axes():
    X, y, alpha = problems(3)
    grid = jax.vmap(jax.vmap(fit, (None, None, 0)), (2, 1, None))
    fits = grid(X.transpose(1, 2, 0), y.T, alpha[:2])
    for n, m in np.ndindex(3, 2):
        assert_optimal(member(fits, (n, m)), X[n], y[n], alpha=alpha[m])


def test_an_empty_batch_has_the_right_shape():
    X, y, alpha = (part[:0] for part in problems(1))
    assert jax.eval_shape(jax.vmap(fit), X, y, alpha).params.coef.shape == (0, 3)


def test_a_batch_follows_the_callers_precision():
    X, y, alpha = problems(3)
    with jax.enable_x64(False):
        single = jax.device_get(jax.vmap(fit)(X, y, alpha).params.coef)
    assert single.dtype == np.float32
    assert_allclose(single, jax.vmap(fit)(X, y, alpha).params.coef, atol=1e-4)
