"""`train` with a caller's own loss, and ascent."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit
from support.cases import synthetic
from support.oracle import newton

import jaxlogreg as jlr

X, Y = synthetic(0, 103, 4)
START = jlr.Params(np.zeros(4), np.zeros(()))
ROWS = {"sample_weight": np.linspace(0, 2, 103), "offset": np.linspace(-1, 1, 103)}


def on_signs(params, X, signs):
    return jnp.sum(jax.nn.softplus(-signs * jlr.logits(params, X)))


def log_likelihood(params, X, y, **rows):
    return -jlr.loss(params, X, y, **rows)


def regression(params, X, y, scale=1.0):
    return scale * jnp.mean((jlr.logits(params, X) - y) ** 2)


@pytest.mark.parametrize(
    "settings",
    [
        {"learning_rate": 0.01, "l1_ratio": 0.5, "batch_size": 25},
        {"optimizer": optax.lbfgs, "fit_intercept": False},
    ],
)
def test_ascending_the_likelihood_retraces_descending_the_loss(settings):
    train = partial(jlr.train, START, X, Y, steps=8, alpha=2.0, **ROWS, **settings)
    down, up = train(), train(loss=log_likelihood, maximize=True)
    assert_allclose(np.hstack(up.params), np.hstack(down.params), atol=1e-10)
    assert_allclose(up.history.loss, -down.history.loss, rtol=1e-11)
    assert_allclose(up.objective, -down.objective, rtol=1e-11)
    assert up.status == down.status == jlr.Status.MAX_STEPS


def test_the_log_loss_can_be_named_or_ascended_as_a_likelihood():
    train = partial(jlr.train, START, X, Y, steps=8)
    assert_array_equal(train(loss=jlr.loss).history.loss, train().history.loss)
    assert_array_equal(train(maximize=True).history.loss, -train().history.loss)


def test_the_default_rate_reaches_the_optimum_on_signs():
    run = jlr.train(START, X, jlr.to_signs(Y), loss=on_signs, alpha=1.0, tol=1e-9)
    assert run.converged
    assert run.params.coef.dtype == np.float64
    assert np.all(np.diff(run.history.loss) <= 1e-14 * run.objective)
    assert_allclose(jlr.predict_proba(run.params, X), newton(X, Y, alpha=1.0), atol=1e-8)
    lasso = partial(jlr.train, START, X, alpha=13.0, l1_ratio=1.0, tol=1e-9)
    own, usual = lasso(jlr.to_signs(Y), loss=on_signs).params.coef, lasso(Y).params.coef
    assert 0 < np.count_nonzero(usual) < 4
    assert_allclose(own, usual, rtol=1e-7)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(("batch_size", "error"), [(None, 1e-7), (20, 0.05)])
def test_the_default_rate_suits_any_scale_and_a_loss_may_hold_a_traced_value(batch_size, error):
    target = 3 + X @ [1.0, -2.0, 0.0, 0.5] + 0.01 * Y

    def fit(scale):
        loss = partial(regression, scale=scale)
        return jlr.train(START, X, target, loss=loss, batch_size=batch_size, steps=200).params

    found = jax.vmap(fit)(np.array([1e-9, 1.0, 1e9]))
    expected = np.linalg.lstsq(np.c_[X, np.ones(103)], target)[0]
    assert_allclose(np.c_[found.coef, found.intercept], np.tile(expected, (3, 1)), atol=error)


def test_the_squared_loss_trains_with_weights_an_offset_and_a_penalty():
    def reference(theta):
        p = expit(X @ theta[:4] + theta[4] + ROWS["offset"])
        return ROWS["sample_weight"] @ (p - Y) ** 2 / 2 + theta[:4] @ theta[:4] / 2

    run = jlr.train(START, X, Y, loss=jlr.squared_loss, alpha=1.0, tol=1e-8, **ROWS)
    assert run.converged
    assert_allclose(np.hstack(run.params), minimize(reference, np.zeros(5), tol=1e-9).x, atol=1e-6)


@pytest.mark.parametrize("reduce", [jnp.sum, jnp.mean])
def test_a_minibatch_estimates_a_sum_or_a_mean_of_all_rows(reduce):
    def loss(params, _X, y):
        return reduce(y) + params.coef @ params.coef

    params, y = jlr.Params(np.ones(4), np.zeros(())), np.arange(103.0)
    run = jlr.train(params, X, y, loss=loss, batch_size=52, steps=2, learning_rate=0.0, alpha=3.0)
    assert_allclose(run.objective, reduce(y) + 4 + 6)
    assert_allclose(np.average(run.history.loss, weights=[52, 51]), run.objective)


def test_class_numbers_stay_integers_in_float32():
    def loss(params, X, y):
        return optax.softmax_cross_entropy_with_integer_labels(jlr.logits(params, X), y).sum()

    X, y = synthetic(1, 103, 4, 3)
    run = jlr.train(jlr.init_params(4, 3), jnp.asarray(X), y, loss=loss, alpha=1.0, steps=100)
    assert run.params.coef.dtype == jnp.float32
    assert_allclose(jlr.predict_proba(run.params, X), newton(X, y, 3, alpha=1.0), atol=1e-4)


def test_divergence_is_a_move_the_wrong_way_whatever_the_sign(compilations):
    def negative(params, X, y):
        return jlr.loss(params, X, y) - 1000

    for settings in ({"loss": negative}, {"loss": log_likelihood, "maximize": True}):
        train = partial(jlr.train, START, X, Y, steps=20, **settings)
        assert train(learning_rate=1e-6).status == jlr.Status.MAX_STEPS
        compilations.clear()
        assert train(learning_rate=50.0, alpha=0.001).status == jlr.Status.DIVERGED
        assert not compilations


@pytest.mark.usefixtures("x64")
def test_a_run_at_the_default_rate_can_be_differentiated():
    @jax.jit
    @jax.value_and_grad
    def final(alpha):
        return jlr.train(START, X, 2 * Y - 1, loss=on_signs, steps=4, alpha=alpha).params.coef[0]

    assert_allclose(final(2.0)[1], (final(2.001)[0] - final(1.999)[0]) / 0.002, rtol=1e-6)


def test_a_loss_need_not_be_hashable():
    @dataclass
    class Distance:
        goal: float

        def __call__(self, params, _X, _y):
            return (params.intercept - self.goal) ** 2

    run = jlr.train(START, X, Y, loss=Distance(3.0), steps=1, learning_rate=0.5)
    assert run.params.intercept == 3


def test_bad_input_is_named():
    train = partial(jlr.train, START, X, steps=1, learning_rate=0.1)
    with pytest.raises(TypeError, match="loss must be a function"):
        train(Y, loss="hinge")
    with pytest.raises(ValueError, match=r"one number.*not shape \(103,\)"):
        train(Y, loss=lambda params, X, y: jlr.logits(params, X) - y)
    with pytest.raises(TypeError, match="sample_weight"):
        train(Y, loss=on_signs, sample_weight=np.ones(103))
    with pytest.raises(ValueError, match="needs 103 rows"):
        train(Y[1:], loss=on_signs)
    with pytest.raises(ValueError, match=r"y\[0\] is nan"):
        train(Y * np.nan, loss=on_signs)
    with pytest.raises(ValueError, match="y must be between 0 and 1"):
        train(2 * Y - 1, loss=jlr.squared_loss)
    with pytest.raises(ValueError, match="finite at the starting params, but it is -inf"):
        train(Y, loss=lambda params, _X, _y: jnp.log(params.intercept))
