"""A run in segments takes the same steps as one scan."""

import jax
import numpy as np
import optax
import pytest

import jaxlogreg as jlr

RNG = np.random.default_rng(0)
X = RNG.standard_normal((53, 3))
Y = (X[:, 0] + RNG.standard_normal(53) > 0).astype(int)
START = jlr.init_params(3)


def squared_error(params, X, y):
    return ((jlr.logits(params, X) - y) ** 2).sum()


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": 10, "seed": 3, "alpha": 1.0, "l1_ratio": 0.5},
        {"optimizer": optax.noisy_sgd(optax.linear_schedule(0.02, 0.0, 40), key=1)},
        {"optimizer": optax.lbfgs(), "tol": 1e-3},
        {"loss": squared_error},
    ],
    ids=["minibatches", "random keys and a schedule", "stopped early", "backtracking"],
)
def test_segments_equal_one_run(settings):
    whole = jlr.train(START, X, Y, steps=39, **settings)
    parts = [jlr.train(START, X, Y, steps=13, **settings)]
    for _ in range(2):
        params, state = parts[-1].params, parts[-1].state
        parts.append(jlr.train(params, X, Y, steps=13, state=state, **settings))
    assert (parts[-1].status, parts[-1].steps) == (whole.status, whole.steps)
    assert (whole.steps < 13) == ("tol" in settings)
    assert all(isinstance(leaf, np.ndarray | np.generic) for leaf in jax.tree.leaves(whole.state))
    np.testing.assert_array_equal(parts[-1].params.coef, whole.params.coef)
    losses = np.concatenate([part.history.loss for part in parts])
    np.testing.assert_array_equal(losses, whole.history.loss)


def test_divergence_is_judged_against_the_very_first_step():
    first = jlr.train(START, X, Y, steps=5, learning_rate=50.0)
    rest = jlr.train(first.params, X, Y, steps=0, learning_rate=50.0, state=first.state)
    assert first.status == rest.status == jlr.Status.DIVERGED


def test_the_state_of_another_optimizer_is_refused():
    run = jlr.train(START, X, Y, steps=5, learning_rate=50.0)
    with pytest.raises(ValueError, match="another optimizer"):
        jlr.train(run.params, X, Y, optimizer=optax.adam(0.1), state=run.state)
    with pytest.raises(TypeError, match="state of an earlier run"):
        jlr.train(run.params, X, Y, state=run)
