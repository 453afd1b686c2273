"""The core on a GPU, against answers computed in NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.sparse import BCOO
from numpy.testing import assert_allclose
from scipy import sparse
from support.cases import answers, awkward, hard_case, synthetic
from support.oracle import assert_lasso_optimal, assert_optimal, probabilities

import jaxlogreg as jlr
from jaxlogreg.fitting import supply
from jaxlogreg.passes import accelerator
from jaxlogreg.passes.streaming import pieces

pytestmark = pytest.mark.gpu


@pytest.fixture
def sent(monkeypatch):
    """The numbers of rows that the host has sent to the GPU."""
    sizes, send = [], accelerator.AcceleratorRows.__init__

    def counted(self, data, device):
        assert device.platform == "gpu"
        sizes.append(len(data.y))
        send(self, data, device)

    monkeypatch.setattr(accelerator.AcceleratorRows, "__init__", counted)
    return sizes


@pytest.mark.parametrize(("n_rows", "n_classes"), [(1_500_000, 2), (600_000, 12)])
def test_float32_stays_on_the_device(n_rows, n_classes):
    X, y = synthetic(0, n_rows, 64, n_classes)
    X = (X + 3).astype(np.float32)
    given = jax.device_put((X, y, np.float32(1.0)))
    fit_there = jax.jit(lambda X, y, alpha: jlr.solve(X, y, n_classes, alpha))
    with jax.transfer_guard_device_to_host("disallow"):
        fit = fit_there(*given)
    assert {device.platform for device in fit.params.coef.devices()} == {"gpu"}
    whole = jlr.solve(X, y, n_classes, 1.0, tol=1e-7)
    assert fit.converged
    assert_allclose(probabilities(*fit.params, X), probabilities(*whole.params, X), atol=1e-4)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("seed", "l1_ratio", "convert"),
    [(0, 0.0, jnp.asarray), (1, 1.0, jnp.asarray), (2, 0.0, BCOO.fromdense)],
)
def test_awkward_float64_arrays(seed, l1_ratio, convert):
    X, y, settings = awkward(seed, 900, 6, 2 + seed % 2)
    fit = jlr.solve(convert(X), y, l1_ratio=l1_ratio, **settings)
    if l1_ratio:
        assert_lasso_optimal(fit, X, y, l1_ratio=l1_ratio, **settings)
    else:
        assert_optimal(fit, X, y, **settings)


@pytest.mark.parametrize("name", list(answers("hard_cases"))[::5])
def test_hard_cases_end_as_they_do_on_the_cpu(name, sent):
    X, y, settings = hard_case(name)
    whole = jlr.solve(X, y, **settings)
    with jax.default_device(jax.devices("gpu")[0]):
        fit = jlr.solve(X, y, **settings)
    assert sent
    assert fit.status == whole.status
    if fit.converged:
        assert_allclose(probabilities(*fit.params, X), probabilities(*whole.params, X), atol=1e-6)


def test_large_numpy_rows_move_once_and_keep_their_digits(sent):
    X, y = synthetic(1, 250_000, 20)
    X[:, 0] += 1.7e9
    fit = jlr.solve(X, y, alpha=1.0)
    assert sent.count(len(y)) == 1
    assert isinstance(fit.params.coef, np.ndarray)
    X[:, 0] -= 1.7e9
    shifted = jlr.Params(fit.params.coef, fit.params.intercept + 1.7e9 * fit.params.coef[0])
    assert_optimal(
        fit._replace(params=shifted, objective=jlr.loss(shifted, X, y, 1.0)), X, y, alpha=1.0
    )


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_scipy_rows(sent, l1_ratio):
    X, y = synthetic(2, 3000, 40)
    X *= np.random.default_rng(2).uniform(size=X.shape) < 0.2
    with jax.default_device(jax.devices("gpu")[0]):
        fit = jlr.solve(sparse.csr_array(X), y, alpha=5.0, l1_ratio=l1_ratio)
    assert sent
    assert_allclose(fit.objective, jlr.solve(X, y, 2, 5.0, l1_ratio).objective, rtol=1e-10)


def test_rows_that_do_not_fit_are_streamed(sent, monkeypatch):
    monkeypatch.setattr(supply, "has_room", lambda _device, _X: False)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 8 << 20)
    X, y = synthetic(3, 250_000, 20)
    assert_optimal(jlr.solve(X, y, alpha=1.0), X, y, alpha=1.0)
    assert 0 < max(sent) < len(y)


def test_a_batch_of_fits():
    X, y = (
        np.stack(each) for each in zip(*(synthetic(n, 500, 20) for n in range(40)), strict=True)
    )
    X = X.astype(np.float32)
    fits = jax.vmap(lambda X, y: jlr.solve(X, y, alpha=1.0))(X, y)
    for number in range(len(X)):
        fit = jax.tree.map(lambda leaf: leaf[number], jax.device_get(fits))  # noqa: B023
        assert_optimal(fit, X[number], y[number], atol=1e-4, alpha=1.0)


@pytest.mark.usefixtures("x64")
def test_a_derivative():
    X, y = synthetic(4, 400, 5)

    def first(alpha, X):
        return jlr.solve(X, y, alpha=alpha, tol=1e-9).params.coef[0]

    change = (first(2.001, X) - first(1.999, X)) / 0.002
    assert_allclose(jax.grad(first)(2.0, jnp.asarray(X)), change, rtol=1e-5)


def test_a_bad_value_on_the_device_is_named():
    X, y = jax.device_put(synthetic(5, 100, 3))
    with pytest.raises(ValueError, match=r"y\[7\] is 2"):
        jlr.solve(X, y.at[7].set(2))
    with pytest.raises(ValueError, match=r"X\[5, 1\] is nan"):
        jlr.solve(X.at[5, 1].set(jnp.nan), y)
