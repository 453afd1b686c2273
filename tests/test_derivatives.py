"""Implicit derivatives of `solve`, against finite differences of tight fits in NumPy.

Each program takes seconds to compile, so the cases share a few shapes.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from jax.experimental.sparse import BCOO
from numpy.testing import assert_allclose, assert_array_equal
from support.cases import TINY_X, TINY_Y, synthetic

import jaxlogreg as jlr
from jaxlogreg.fitting.implicit.columns import choose_columns
from jaxlogreg.fitting.implicit.krylov import conjugate_residuals

N_ROWS, N_FEATURES = 120, 6
UNITS = np.array([1e-6, 1e6, 1, 1e3, 1e-3, 1])
SETTINGS = ("X", "alpha", "l1_ratio", "sample_weight", "offset")


def outcome(inputs, query, **options):
    fit = jlr.solve(**inputs, **options)
    return {
        "proba": jlr.predict_proba(fit.params, query),
        "objective": fit.objective,
        **fit.params._asdict(),
    }


@partial(jax.jit, static_argnums=0)
def both_modes(n_classes, inputs, change, query, seed):
    """Return the outcome, its tangent along ``change``, and the gradient of seed . proba."""
    value, forward = jax.linearize(partial(outcome, query=query, n_classes=n_classes), inputs)
    (gradient,) = jax.linear_transpose(lambda each: forward(each)["proba"], inputs)(seed)
    return value, forward(change), gradient


def difference(function, step):
    """Return a slope at 0 from the right, to second order."""
    values = [function(number * step) for number in range(3)]
    return jax.tree.map(lambda at, near, far: (4 * near - 3 * at - far) / (2 * step), *values)


def central_difference(function, step):
    return jax.tree.map(lambda up, down: (up - down) / (2 * step), function(step), function(-step))


def problem(n_classes, **replaced):
    X, y = synthetic(n_classes, N_ROWS, N_FEATURES, n_classes)
    rng = np.random.default_rng(0)
    inputs = {
        "X": X,
        "y": y,
        "alpha": 2.0,
        "l1_ratio": 0.0,
        "sample_weight": rng.uniform(0.5, 2, N_ROWS),
        "offset": rng.normal(0, 0.2, (N_ROWS, n_classes) if n_classes > 2 else N_ROWS),
    }
    return {name: np.asarray(value, float) for name, value in (inputs | replaced).items()}


def change_of(inputs, name):
    """Return a change of one input, which stays in range."""
    rng, value = np.random.default_rng(1), inputs[name]
    if name == "X":
        change = rng.normal(size=value.shape) * value.std(axis=0)
    elif name == "sample_weight":
        labels = inputs["y"].round().astype(int)
        change = rng.random(N_ROWS) * (np.bincount(labels, value)[labels] > 0)
    elif name == "l1_ratio":
        change = np.where(value == 1, -1.0, 1.0)
    else:
        change = rng.uniform(0.5, 1, value.shape)
    return jax.tree.map(np.zeros_like, inputs) | {name: change}


def differentiate(n_classes, inputs, change, query=None):
    query = inputs["X"] if query is None else query
    seed = np.random.default_rng(2).normal(size=inputs["offset"].shape)
    return seed, *both_modes(n_classes, inputs, change, query, seed)


def assert_derivatives(n_classes, inputs, names, outputs=("proba", "objective"), rtol=1e-5):
    for name in names:
        change = change_of(inputs, name)
        seed, _, tangent, gradient = differentiate(n_classes, inputs, change)

        def moved(step, change=change):
            shifted = jax.tree.map(lambda value, each: value + step * each, inputs, change)
            return outcome(shifted, inputs["X"], n_classes=n_classes, tol=1e-11)

        at_edge = name != "X" and np.isin(inputs[name], (0, 1)).any()
        expected = (difference if at_edge else central_difference)(moved, 2e-4)
        for output in outputs:
            size = np.abs(expected[output]).max()
            assert_allclose(
                tangent[output], expected[output], atol=rtol * size, err_msg=f"{output} in {name}"
            )
        backward = np.sum(gradient[name] * change[name])
        assert_allclose(backward, np.sum(seed * tangent["proba"]), rtol=1e-6, err_msg=name)


@pytest.mark.usefixtures("x64")
class TestInFloat64:
    @pytest.mark.parametrize("l1_ratio", [0, 0.5])
    @pytest.mark.parametrize("n_classes", [2, 4])
    def test_every_output_in_every_input(self, n_classes, l1_ratio):
        inputs = problem(n_classes, l1_ratio=l1_ratio)
        assert_derivatives(n_classes, inputs, SETTINGS, ("proba", "objective", "coef", "intercept"))

    def test_proportions(self):
        inputs = problem(2, y=np.random.default_rng(3).uniform(0.1, 0.9, N_ROWS))
        assert_derivatives(2, inputs, ["y", "alpha"], ("objective", "coef", "intercept"))

    @pytest.mark.parametrize("n_classes", [2, 4])
    def test_a_lasso_moves_on_its_support_only(self, n_classes):
        inputs = problem(n_classes, alpha=6.0, l1_ratio=1)
        assert_derivatives(n_classes, inputs, SETTINGS, rtol=1e-4)
        _, value, tangent, _ = differentiate(n_classes, inputs, change_of(inputs, "alpha"))
        assert np.any(value["coef"] == 0)
        assert_array_equal(tangent["coef"] == 0, value["coef"] == 0)

    def test_a_weak_lasso_leaves_shifts_of_four_classes_open(self):
        inputs = problem(4, alpha=0.5, l1_ratio=1)
        assert_derivatives(4, inputs, SETTINGS, rtol=1e-3)

    @pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
    @pytest.mark.parametrize("n_classes", [2, 4])
    def test_alpha_has_a_one_sided_derivative_at_zero(self, n_classes, l1_ratio):
        inputs = problem(n_classes, alpha=0, l1_ratio=l1_ratio)
        assert_derivatives(n_classes, inputs, ["alpha", "sample_weight"], rtol=1e-4)

    @pytest.mark.parametrize("n_classes", [2, 4])
    def test_units_and_timestamps(self, n_classes):
        inputs = problem(n_classes)
        inputs["X"] = inputs["X"] * UNITS + [0, 1.7e9, 2000, 0, 0, 0]
        assert_derivatives(n_classes, inputs, ["X", "alpha", "sample_weight", "offset"])

    @pytest.mark.parametrize("n_classes", [2, 4])
    def test_dependent_and_constant_columns_without_a_penalty(self, n_classes):
        inputs = problem(n_classes, alpha=0)
        X = inputs["X"]
        X[:, 4], X[:, 5] = 7.3, 2 * X[:, 0] - X[:, 1]
        assert_derivatives(n_classes, inputs, ["alpha", "sample_weight", "offset"], rtol=1e-3)

    def test_an_unknown_start_of_the_lasso_spoils_only_the_derivative_in_alpha(self):
        inputs = problem(2, alpha=0, l1_ratio=1)
        inputs["X"][:, 5] = 2 * inputs["X"][:, 0] - inputs["X"][:, 1]
        assert np.isnan(differentiate(2, inputs, change_of(inputs, "alpha"))[2]["proba"]).all()
        assert_derivatives(2, inputs, ["offset"], rtol=1e-3)

    def test_repeated_columns_under_the_lasso(self):
        inputs = problem(2, l1_ratio=1)
        query = inputs["X"].copy()  # It tells the two columns apart.
        inputs["X"][:, 5] = inputs["X"][:, 3]
        assert_derivatives(2, inputs, ["alpha", "sample_weight"], rtol=1e-4)
        change = change_of(inputs, "alpha")
        seed, _, tangent, gradient = differentiate(2, inputs, change, query)
        assert_allclose(gradient["alpha"] * change["alpha"], seed @ tangent["proba"], rtol=1e-8)

    @pytest.mark.parametrize("l1_ratio", [0, 1])
    def test_an_absent_class(self, l1_ratio):
        inputs = problem(4, l1_ratio=l1_ratio)
        inputs["sample_weight"][inputs["y"] == 1] = 0
        names = ["alpha", "sample_weight", "X"]
        assert_derivatives(4, inputs, names, ("proba", "objective", "coef"))

    @pytest.mark.parametrize("n_classes", [2, 4])
    def test_rows_without_weight(self, n_classes):
        inputs = problem(n_classes)
        inputs["sample_weight"][::3] = 0
        assert_derivatives(n_classes, inputs, ["sample_weight"])

        query, change = inputs["X"].copy(), change_of(inputs, "alpha")
        _, _, tangent, gradient = differentiate(n_classes, inputs, change, query)
        inputs["X"][0, 0], inputs["X"][3, 1], inputs["X"][6, 2] = np.nan, np.inf, 1e300
        _, _, found_tangent, found = differentiate(n_classes, inputs, change, query)
        gradient["sample_weight"] = gradient["sample_weight"].at[np.array([0, 3, 6])].set(0)
        jax.tree.map(
            partial(assert_allclose, atol=1e-9, equal_nan=False),
            (found_tangent, found),
            (tangent, gradient),
        )

    @pytest.mark.parametrize("fault", ["separated", "negative weight"])
    def test_a_fit_without_an_optimum_has_no_derivative(self, fault):
        inputs = problem(2, alpha=0)
        if fault == "negative weight":
            inputs["sample_weight"][0] = -1
        else:
            inputs["y"] = 1.0 * (inputs["X"][:, 0] > 0)
        _, _, tangent, gradient = differentiate(2, inputs, change_of(inputs, "offset"))
        assert all(np.isnan(leaf).all() for leaf in jax.tree.leaves((tangent, gradient)))

    def test_second_derivatives_without_an_intercept(self):
        X, y = synthetic(0, 40, 3, n_classes=3)

        def value(settings, tol=None):
            alpha, l1_ratio, power = settings
            weight = np.linspace(0.5, 2, 40) ** power
            fit = jlr.solve(X, y, 3, alpha, l1_ratio, weight, fit_intercept=False, tol=tol)
            return jlr.loss(fit.params, X[:9], y[:9]) + fit.objective

        def second(one, other):
            def slope(step):
                return central_difference(lambda s: value(at + step * one + s * other, 1e-12), 2e-4)

            return central_difference(slope, 2e-4)

        at = np.array([1.5, 0.4, 1.0])
        expected = [[second(one, other) for one in np.eye(3)] for other in np.eye(3)]
        assert_allclose(jax.jit(jax.hessian(value))(at), expected, rtol=1e-4)

    def test_a_wide_sparse_fit_in_its_stored_values(self):
        rng = np.random.default_rng(0)
        words = scipy.sparse.random_array((80, 2100), density=0.02, rng=rng)
        years = rng.normal(2000, 10, (80, 1))
        X, y = (
            scipy.sparse.hstack([words, words.tocsc()[:, :300], years]).tocoo(),
            np.arange(80) % 2,
        )

        def value(matrix, alpha, l1_ratio, tol=None):
            fit = jlr.solve(matrix, y, alpha=alpha, l1_ratio=l1_ratio, tol=tol)
            return jlr.loss(fit.params, X.tocsr()[:20], y[:20])

        @jax.jit
        @partial(jax.grad, argnums=(0, 1))
        def gradient(values, *settings):
            return value(BCOO((values, np.column_stack(X.coords)), shape=X.shape), *settings)

        change = rng.normal(size=2401)[X.col % 2100]  # Repeated columns stay so.
        for l1_ratio in (0.0, 1.0):

            def moved(step, l1_ratio=l1_ratio):
                matrix = scipy.sparse.coo_array((X.data + step * change, X.coords), X.shape)
                return value(matrix, 0.1 + step, l1_ratio, 1e-11)

            in_values, in_alpha = gradient(X.data, 0.1, l1_ratio)
            expected = central_difference(moved, 1e-5)
            assert_allclose(in_values @ change + in_alpha, expected, rtol=1e-4)

    def test_only_full_sparse_columns_are_centred(self):
        rows = [0, 1, 2, 2, 0, 0, 1, 0, 1, 3]  # With repeated cells, and padding.
        columns = [0, 0, 0, 0, 1, 1, 1, 2, 2, 3]
        values = jnp.array([1e9, 1e9 + 2, 1e9, 4, 1, 2, 5, 6, 7, 9])
        X = BCOO((values, np.c_[rows, columns]), shape=(3, 3))

        @jax.jit
        def convert(X):
            frame = choose_columns(X, jnp.ones(3, bool), fit_intercept=True)
            return frame.centre, frame.convert(X)[0].todense() / frame.scale[None]

        centre, centred = map(np.asarray, convert(X))
        assert_array_equal(centre[:2], [1e9 + 2, 0])
        assert_allclose(centred + centre, [[1e9, 3, 6], [1e9 + 2, 5, 7], [1e9 + 4, 0, 0]], 0, 1e-6)

    def test_the_iteration_gives_the_pseudo_inverse_or_nan(self):
        rng = np.random.default_rng(0)
        solve = jax.jit(lambda A, right: conjugate_residuals(lambda v: A.T @ (A @ v), right)[0])
        A, right = rng.normal(size=(60, 60)) / 8, rng.normal(size=60)
        singular = A * (np.arange(60) < 25)[:, None]
        expected = np.linalg.pinv(singular.T @ singular) @ right
        assert_allclose(solve(singular, right), expected, atol=1e-8)
        assert np.isnan(solve(A * np.geomspace(1, 1e-8, 60), right)).all()


def validation_loss(alpha, weight, init, l1_ratio):
    """H15's loss, from NumPy data."""
    fit = jlr.solve(TINY_X, TINY_Y, alpha=alpha, l1_ratio=l1_ratio, sample_weight=weight, init=init)
    return jlr.loss(fit.params, [[2.5, 1], [7.5, 0], [9.5, 1]], [0, 1, 1])


@pytest.mark.parametrize("from_optimum", [False, True])
@pytest.mark.parametrize(
    ("l1_ratio", "expected"),
    [(0.0, [0.752289951, 0.090059102, 0.420687002]), (1.0, [0.895377135, 0.160975648])],
)
def test_h15_with_jaxs_default_precision(l1_ratio, expected, from_optimum):
    optimum = jlr.solve(TINY_X, TINY_Y, alpha=1.0, l1_ratio=l1_ratio).params
    init = jax.tree.map(lambda leaf: jnp.float32(leaf * from_optimum), optimum)
    value, (in_alpha, in_weight, in_init, _) = jax.value_and_grad(validation_loss, (0, 1, 2, 3))(
        1.0, jnp.ones(10), init, l1_ratio
    )
    assert_allclose([value, in_alpha, in_weight[7]][: len(expected)], expected, rtol=1e-5)
    assert not any(leaf.any() for leaf in in_init)


def intercept_of(alpha):
    return jlr.solve(TINY_X, TINY_Y, alpha=alpha).params.intercept


def test_grad_of_grad():
    expected = (intercept_of(1.01) - 2 * intercept_of(1.0) + intercept_of(0.99)) / 1e-4
    assert_allclose(jax.grad(jax.grad(intercept_of))(1.0), expected, rtol=1e-3)


def test_a_failed_member_of_a_batch_leaves_the_others_alone():
    jacobian = jax.jacrev(jax.vmap(jax.jit(intercept_of)))(jnp.array([1.0, -1.0, 1.0]))
    slope = central_difference(lambda step: intercept_of(1 + step), 1e-3)
    assert_allclose(jacobian, np.diag([slope, np.nan, slope]), rtol=1e-4)
