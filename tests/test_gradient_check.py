import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from support.cases import hard_case, real_data

import jaxlogreg as jlr

X, Y = real_data("pima")
ALPHA = 2.0
POINT = jlr.Params(np.random.default_rng(0).normal(size=8) / X.max(axis=0), np.array(-0.3))


def objective(params):
    return jlr.loss(params, X, Y, ALPHA)


def gradient(params):
    return jlr.closed_form_grad(params, X, Y, ALPHA)


def scale_gradient(value, factor):
    """Leave a value alone, but multiply its derivative."""
    return factor * value + lax.stop_gradient((1 - factor) * value)


def test_a_right_gradient_passes():
    report = jlr.check_gradients(objective, POINT, gradient)
    assert report.ok
    assert report
    assert [each.n_checked for each in report.comparisons] == [9, 9]
    assert "passed" in str(report)


@pytest.mark.parametrize("factor", [-1, 0.5, 1 + 1e-5, 0, np.nan])
@pytest.mark.parametrize("where", ["reference", "autodiff"])
def test_one_wrong_entry_is_found_by_its_path(factor, where):
    factors = np.where(np.arange(8) == 6, factor, 1)  # The smallest entry, by a factor of 100.
    if where == "reference":
        right = gradient(POINT)
        report = jlr.check_gradients(objective, POINT, right._replace(coef=right.coef * factors))
        assert report.finite_differences.n_failed == 0
    else:
        spoil = jax.custom_jvp(lambda coef: coef)
        spoil.defjvp(lambda primals, tangents: (primals[0], tangents[0] * factors))
        report = jlr.check_gradients(lambda p: objective(p._replace(coef=spoil(p.coef))), POINT)
    assert not report
    assert (report.worst.path, report.worst.n_failed) == ("params.coef[6]", 1)
    assert "FAILED" in str(report)


def test_a_stray_stop_gradient_on_the_penalty_is_caught():
    def spoiled(params):
        return jlr.loss(params, X, Y) + ALPHA / 2 * jnp.sum(lax.stop_gradient(params.coef) ** 2)

    assert not jlr.check_gradients(spoiled, POINT).ok


def test_the_slides_regularised_update_is_caught():
    def slide(params):
        plain = jlr.closed_form_grad(params, X, Y)
        return plain._replace(coef=plain.coef - ALPHA * params.coef)

    report = jlr.check_gradients(objective, POINT, slide)
    assert not report.ok
    assert report.worst.source == "reference"


@pytest.mark.parametrize(
    "name",
    ["huge_column", "tiny_column", "unix_timestamps", "year_and_year_squared", "near_collinear",
     "outlier_against_trend", "outlier_with_trend", "extreme_weights", "multinomial_tiny_class"],
)  # fmt: skip
def test_badly_scaled_data_passes_when_right_and_fails_when_wrong(name):
    X, y, settings = hard_case(name)
    optimum = jlr.solve(X, y, **settings).params
    arguments = (X, y, 0.0, 0.0, settings["sample_weight"])
    halfway = jax.tree.map(lambda leaf: leaf / 2, optimum)
    for params in (jax.tree.map(np.zeros_like, optimum), halfway, optimum):
        report = jlr.check_gradients(
            lambda p: jlr.loss(p, *arguments), params, lambda p: jlr.closed_form_grad(p, *arguments)
        )
        assert report.ok, str(report)
    wrong = jlr.check_gradients(lambda p: scale_gradient(jlr.loss(p, *arguments), 1.01), halfway)
    assert wrong.worst.n_failed >= wrong.n_entries - 1


@pytest.mark.parametrize(
    ("function", "point"),
    [
        (lambda x: jnp.exp(x) - 1 + x, 0.0),
        (lambda x: 1e9 + jnp.sin(x), 1.0),
        (lambda x: jnp.sin(1e7 * x), 1e-7),
        (jnp.sin, 1e6),
        (jnp.log, 1e-12),
        (lambda x: x**3, 0.0),
        (lambda x: jax.nn.relu(x - 1), 0.999),
        (lambda x: 0 * x + 3.0, 2.0),
        (lambda x: x * x if x > 0 else -x, 2.0),
    ],
)
def test_awkward_functions_pass(function, point):
    report = jlr.check_gradients(function, point)
    assert report.ok, str(report)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + lax.stop_gradient(jnp.sin(x)),
        lambda x: x + lax.stop_gradient(jnp.round(x) - x),
        lambda x: 1e-20 * lax.stop_gradient(x),
        lambda x: jnp.sqrt(x - 0.3),
        lambda x: jnp.where(x > 0, x, jnp.sqrt(-x)),
        lambda x: x + jnp.nan,
        lambda x: x * lax.stop_gradient(x),
        lambda x: lax.stop_gradient(x) ** 2,
        lambda x: scale_gradient(1e3 + (x - 5) ** 2, -1),
        lambda x: scale_gradient(3 * x, 1.0001),
        lambda x: scale_gradient(x**3 + jnp.exp(x), 1.0001),
    ],
)
def test_subtle_faults_fail(function):
    assert not jlr.check_gradients(function, 0.3).ok


@pytest.mark.parametrize("seed", range(12))
def test_random_least_squares_passes_when_right_and_fails_when_wrong(seed):
    rng = np.random.default_rng(seed)
    units = 10 ** rng.uniform(-6, 6, 4)
    A = rng.normal(size=(4 if seed % 3 == 0 else 30, 4)) * units
    b = rng.normal(size=len(A))

    def squares(w):
        return jnp.sum((A @ w - b) ** 2)

    def slope(w):
        return 2 * A.T @ (A @ np.asarray(w) - b)

    optimum = np.linalg.lstsq(A / units, b)[0] / units
    for point in (np.zeros(4), rng.normal(size=4) / units, optimum):
        report = jlr.check_gradients(squares, point, slope)
        assert report.ok, str(report)
        if point is not optimum:
            wrong = jlr.check_gradients(lambda w: scale_gradient(squares(w), 1.0001), point, slope)
            assert [each.n_failed for each in wrong.comparisons] == [4, 4]


def test_a_noisy_function_does_not_excuse_a_wrong_reference():
    report = jlr.check_gradients(lambda x: 1e14 + jnp.sin(x), 0.3, lambda x: 0.9 * jnp.cos(x))
    assert report.reference.n_failed == 1


def test_any_pytree_is_accepted_and_sampled_from_every_leaf():
    tree = {"big": jnp.ones((50, 40)), "nested": [3, None, (jnp.ones(2), "name")]}

    def function(tree):
        return jnp.sin(tree["big"]).sum() * tree["nested"][0] + scale_gradient(
            tree["nested"][2][0][1], 2
        )

    report = jlr.check_gradients(function, tree, max_entries=20)
    assert report.worst.path == "params['nested'][2][0][1]"
    assert (report.n_entries, report.worst.n_failed) == (2002, 1)
    assert report.worst.n_checked < 30


def test_misuse_is_named():
    with pytest.raises(ValueError, match="one float"):
        jlr.check_gradients(jnp.sin, np.ones(2))
    with pytest.raises(ValueError, match="no floating-point"):
        jlr.check_gradients(jnp.sum, np.arange(2))
    with pytest.raises(ValueError, match=r"shape \(2, 1\)"):
        jlr.check_gradients(jnp.sum, np.ones(2), np.ones((2, 1)))
    with pytest.raises(ValueError, match="structure"):
        jlr.check_gradients(objective, POINT, np.ones(9))


def test_a_straight_through_rounding_is_caught():
    def rounded(x):
        return (x + lax.stop_gradient(jnp.round(x, 6) - x)).sum()

    assert not jlr.check_gradients(rounded, np.array([0.0, 1.0, 2.0]))
