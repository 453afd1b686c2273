import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from support.cases import (
    TINY_X,
    TINY_Y,
    answers,
    hard_case,
    real_data,
    reference_problem,
    synthetic,
)
from support.oracle import newton

import jaxlogreg as jlr

X, Y = synthetic(0, 103, 4)
START = jlr.Params(np.zeros(4), np.zeros(()))


def test_gradient_descent_replays_the_slides_update():
    X, y = real_data("wdbc", standardize=True)
    rate, alpha = 1e-3, 2.0
    run = jlr.train(
        jlr.init_params(30), X, y, steps=50, learning_rate=rate, alpha=alpha, keep_params=True
    )
    design, theta = np.c_[np.ones(len(X)), X], np.zeros(31)
    for step in range(50):
        kept = run.history.params
        assert_allclose(np.r_[kept.intercept[step], kept.coef[step]], theta, atol=1e-12)
        h = expit(design @ theta)
        cost = -np.sum(np.log(np.where(y, h, 1 - h))) + alpha / 2 * theta[1:] @ theta[1:]
        gradient = design.T @ (h - y) + alpha * np.r_[0, theta[1:]]
        assert_allclose(run.history.loss[step], cost, rtol=1e-10)
        assert_allclose(run.history.grad_norm[step], np.linalg.norm(gradient), rtol=1e-10)
        theta = theta - rate * gradient
    assert_allclose(np.r_[run.params.intercept, run.params.coef], theta, atol=1e-12)
    assert (run.status, run.steps) == (jlr.Status.MAX_STEPS, 50)
    assert_allclose(run.objective, jlr.loss(run.params, X, y, alpha))


@pytest.mark.parametrize(
    "name", ["unix_timestamps", "huge_column", "extreme_weights", "wide", "multinomial_separable"]
)
@pytest.mark.parametrize("alpha", [0.0, 1e9])
def test_the_default_step_always_descends(name, alpha):
    X, y, settings = hard_case(name)
    start = jlr.init_params(X.shape[1], settings.pop("n_classes"))
    losses = jlr.train(start, X, y, steps=40, alpha=alpha, **settings).history.loss
    assert np.all(np.diff(losses) <= 1e-13 * losses[0])
    assert losses[-1] < losses[0] or alpha > 0


def test_the_default_step_is_one_over_the_smoothness_constant():
    X, y = real_data("wdbc", standardize=True)
    smoothness = np.linalg.norm(np.c_[np.ones(len(X)), X], 2) ** 2 / 4 + 3
    run = jlr.train(jlr.init_params(30), X, y, steps=1, alpha=3.0)
    gradient = jlr.closed_form_grad(jlr.init_params(30), X, y)
    assert_allclose(run.params.coef, -gradient.coef / smoothness, rtol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"learning_rate": optax.linear_schedule(0.02, 0.01, 100)},
        {"optimizer": optax.adam(0.05)},
        {"optimizer": optax.adam, "learning_rate": optax.cosine_decay_schedule(0.1, 600)},
        {"optimizer": optax.chain(optax.clip_by_global_norm(5.0), optax.sgd(0.01, momentum=0.8))},
        {"optimizer": optax.lbfgs()},
        {"optimizer": optax.lbfgs, "tol": 1e-7},
        {"optimizer": optax.chain(optax.sgd(1.0), optax.scale_by_backtracking_linesearch(20))},
    ],
)
def test_optimizers_reach_the_optimum(settings):
    run = jlr.train(START, X, Y, steps=600, alpha=1.0, **settings)
    assert_allclose(jlr.predict_proba(run.params, X), newton(X, Y, alpha=1.0), atol=1e-6)


def test_lbfgs_in_float32_with_classes_weights_and_offsets():
    X, y = synthetic(1, 200, 3, 4)
    rng = np.random.default_rng(0)
    settings = {
        "alpha": 1.0,
        "sample_weight": rng.uniform(size=200),
        "offset": rng.normal(size=(200, 4)),
    }
    run = jlr.train(
        jlr.init_params(3, 4), jnp.asarray(X), y, optimizer=optax.lbfgs(), steps=40, **settings
    )
    assert run.params.coef.dtype == jnp.float32
    found = jlr.predict_proba(run.params, X, settings["offset"])
    assert_allclose(found, newton(X, y, 4, **settings), atol=1e-3)


@pytest.mark.parametrize("batch_size", [1, 4, 5, 22])
def test_minibatches_use_every_row_once_an_epoch_and_scale_to_the_whole(batch_size):
    # With one column to a row, a step changes only the coefficients of its own rows.
    n_rows, per_epoch = 23, -(-23 // batch_size)
    run = jlr.train(
        jlr.init_params(n_rows), np.eye(n_rows), np.ones(n_rows), steps=2 * per_epoch,
        batch_size=batch_size, learning_rate=1e-9, keep_params=True,
    )  # fmt: skip
    used = np.diff(np.vstack([run.history.params.coef, run.params.coef]), axis=0) != 0
    epochs = used.reshape(2, per_epoch, n_rows)
    assert_array_equal(epochs.sum(axis=1), 1)
    assert used.sum(axis=1).max() <= batch_size
    assert batch_size == 22 or not np.array_equal(*epochs)
    assert_allclose(run.history.loss, n_rows * np.log(2), rtol=1e-6)


def test_minibatches_count_the_penalty_once():
    params, rows = jlr.Params(np.ones(2), np.zeros(())), (np.ones((10, 2)), np.ones(10))
    run = jlr.train(params, *rows, steps=4, batch_size=3, learning_rate=0.0, alpha=7.0)
    assert_allclose(run.history.loss, jlr.loss(params, *rows, alpha=7.0))


def test_minibatches_follow_the_seed_and_descend_by_default():
    first, again, key, other = (
        jlr.train(START, X, Y, steps=300, batch_size=8, alpha=1.0, seed=seed)
        for seed in (1, 1, jax.random.key(1), 2)
    )
    assert first.objective == again.objective == key.objective != other.objective
    assert first.objective < 1.15 * jlr.solve(X, Y, alpha=1.0).objective < 103 * np.log(2)


@pytest.mark.parametrize(("batch_size", "tol"), [(None, 1e-4), (30, 4.0)])
def test_a_tolerance_skips_the_remaining_steps(batch_size, tol):
    run = jlr.train(START, X, Y, steps=400, tol=tol, batch_size=batch_size, keep_params=True)
    assert run.converged
    assert 0 < run.steps < 300
    assert np.linalg.norm(np.hstack(jlr.closed_form_grad(run.params, X, Y))) <= tol
    assert_array_equal(run.history.loss[run.steps :], run.history.loss[-1])
    assert_array_equal(run.history.params.coef[run.steps], run.params.coef)
    assert not jlr.train(START, X, Y, steps=2, tol=1e-4).converged


@pytest.mark.parametrize("alpha", [0.0, 100.0])
def test_divergence_is_reported(alpha):
    run = jlr.train(jlr.init_params(30), *real_data("wdbc"), learning_rate=1.0, alpha=alpha)
    assert run.status == jlr.Status.DIVERGED
    assert np.isfinite(run.objective) == (alpha == 0)


@pytest.mark.parametrize("name", ["ionosphere_l1_2", "house_votes_enet_2"])
def test_proximal_steps_find_the_exact_zeros_of_the_reference(name):
    answer = answers("elastic_net")[name]
    X, y, _ = reference_problem(answer)
    run = jlr.train(
        jlr.init_params(X.shape[1]), X, y, steps=200_000, tol=1e-7,
        alpha=answer["alpha"], l1_ratio=answer["l1_ratio"],
    )  # fmt: skip
    assert run.converged
    assert_array_equal(run.params.coef == 0, np.array(answer["coef"][0]) == 0)
    assert_allclose(run.params.coef, answer["coef"][0], atol=1e-5)


def test_minibatch_noise_is_not_divergence():
    optimum = jlr.solve(X, Y).params
    for settings in ({"batch_size": 1}, {"batch_size": 8, "learning_rate": 0.005}):
        runs = [jlr.train(optimum, X, Y, seed=seed, **settings) for seed in range(8)]
        assert {run.status for run in runs} == {jlr.Status.MAX_STEPS}
    assert jlr.train(optimum, X, Y, batch_size=8, learning_rate=5.0).status == jlr.Status.DIVERGED


def test_the_intercept_can_be_held():
    run = jlr.train(START, X, Y, steps=400, fit_intercept=False)
    assert run.params.intercept == 0
    assert_allclose(jlr.predict_proba(run.params, X), newton(X, Y, fit_intercept=False), atol=1e-6)


@pytest.mark.usefixtures("x64")
def test_jit_and_vmap_agree_with_plain_calls():
    def final(rate, alpha):
        run = jlr.train(
            START, X, Y, optimizer=optax.adam, learning_rate=rate, alpha=alpha, tol=0.01
        )
        return run.objective, run.steps, run.status

    rates, alphas = np.array([0.01, 0.1]), np.array([0.0, 3.0])
    expected = np.array([final(*pair) for pair in zip(rates, alphas, strict=True)]).T
    assert_allclose(jax.jit(jax.vmap(final))(rates, alphas), expected, rtol=1e-10)


@pytest.mark.parametrize(
    "settings",
    [
        lambda _: {},
        lambda point: {"learning_rate": point["rate"], "l1_ratio": 0.5, "batch_size": 40},
        lambda point: {"learning_rate": point["rate"], "optimizer": optax.adam, "tol": 1e-9},
    ],
)
def test_a_run_can_be_differentiated(settings):
    def final(point):
        run = jlr.train(
            START, X * point["scale"], Y, steps=15, alpha=point["alpha"], **settings(point)
        )
        return jlr.loss(run.params, X, Y)

    report = jlr.check_gradients(final, {"rate": 0.01, "alpha": 2.0, "scale": 1.5})
    assert report.ok, str(report)


@pytest.mark.parametrize("optimizer", [None, optax.adam])
def test_new_numbers_compile_nothing(compilations, optimizer):
    def run(k):
        settings = {
            "learning_rate": 0.01 / (1 + k),
            "alpha": k,
            "seed": int(k),
            "optimizer": optimizer,
        }
        return jlr.train(jlr.init_params(2), TINY_X + k, TINY_Y, steps=7, **settings)

    run(0)
    assert compilations
    compilations.clear()
    assert len({float(run(k).objective) for k in (1, 2.5, np.float32(3))}) == 3
    assert not compilations


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="already has its learning rate"):
        jlr.train(START, X, Y, optimizer=optax.adam(0.1), learning_rate=0.1)
    with pytest.raises(TypeError, match="optax"):
        jlr.train(START, X, Y, optimizer="adam")
    with pytest.raises(ValueError, match="batch_size"):
        jlr.train(START, X, Y, batch_size=0)
    with pytest.raises(ValueError, match=r"X\[0, 0\] is inf"):
        jlr.train(START, X + np.inf, Y)
    assert jax.jit(jlr.train)(START, X, 2 * Y - 1).status == jlr.Status.INVALID_INPUT
