import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from support.cases import RIDGE, TINY_X, TINY_Y, A, B, real_data
from support.oracle import probabilities

import jaxlogreg as jlr

UNIT = jlr.Params(np.ones(1), np.zeros(()))


def random_problem(seed, n_classes):
    rng = np.random.default_rng(seed)
    classes = () if n_classes == 2 else (n_classes,)
    params = jlr.Params(rng.normal(size=(*classes, 5)), rng.normal(size=classes))
    y = rng.uniform(size=40) if n_classes == 2 and seed % 2 else rng.integers(n_classes, size=40)
    settings = {
        "alpha": rng.uniform(0, 5),
        "l1_ratio": rng.choice([0, 0.3, 1]),
        "sample_weight": rng.integers(0, 4, 40) * rng.uniform(size=40),
        "offset": rng.normal(size=(40, *classes)),
    }
    return params, rng.normal(size=(40, 5)) * 10 ** rng.uniform(-1, 1.5), y, settings


def assert_derivatives_match(params, X, y, **settings):
    def objective(params):
        return jlr.loss(params, X, y, **settings)

    for derive, closed_form in (
        (jax.grad, jlr.closed_form_grad),
        (jax.hessian, jlr.closed_form_hessian),
    ):
        jax.tree.map(
            lambda auto, closed: assert_allclose(auto, closed, rtol=1e-10, atol=1e-10, strict=True),
            derive(objective)(params),
            closed_form(params, X, y, **settings),
        )


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_closed_forms_match_autodiff_on_random_problems(n_classes):
    for seed in range(20):
        params, X, y, settings = random_problem(seed, n_classes)
        assert_derivatives_match(params, X, y, **settings)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("name", ["wdbc", "spambase", "wine"])
def test_closed_forms_match_autodiff_on_raw_real_data(name):
    X, y = real_data(name)
    zero = jlr.init_params(X.shape[1], y.max() + 1)
    rng = np.random.default_rng(0)
    moved = zero._replace(coef=rng.normal(size=zero.coef.shape) / np.abs(X).max(axis=0))
    for params in (zero, moved):
        assert_derivatives_match(params, X, y, alpha=0.7)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_values_match_numpy(n_classes):
    params, X, _, settings = random_problem(0, n_classes)
    y = np.arange(40) % n_classes
    alpha, l1_ratio, weight, offset = settings.values()
    scores = X @ params.coef.T + params.intercept + offset
    logs = log_softmax(np.c_[0 * scores, scores] if n_classes == 2 else scores, axis=1)
    penalty = l1_ratio * np.abs(params.coef).sum() + (1 - l1_ratio) / 2 * (params.coef**2).sum()
    expected = -weight @ logs[np.arange(40), y] + alpha * penalty
    assert_allclose(jlr.loss(params, X, y, **settings), expected, rtol=1e-13)
    assert_allclose(jlr.logits(params, X, offset), scores, rtol=1e-12, strict=True)
    assert_allclose(jlr.predict_proba(params, X, offset), probabilities(*params, X, offset))
    expected_logs = logs[:, 1] if n_classes == 2 else logs
    assert_allclose(jlr.predict_log_proba(params, X, offset), expected_logs, atol=1e-13)
    assert_array_equal(jlr.predict(params, X, offset=offset), logs.argmax(axis=1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("form", ["positive", "negative", "softmax"])
def test_loss_and_two_derivatives_are_exact_at_zero_and_the_extremes(dtype, form):
    def row_loss(logit):
        X = jnp.ones((1, 1), dtype)
        if form == "softmax":
            coef = jnp.stack([0 * logit, logit, 0 * logit - 1e4])[:, None]
            return jlr.loss(jlr.Params(coef, jnp.zeros(3, dtype)), X, [1])
        coef = logit[None] if form == "positive" else -logit[None]
        return jlr.loss(jlr.Params(coef, jnp.zeros((), dtype)), X, [form == "positive"])

    tail = 9.357623e-14
    table = {
        -800: (800, -1, 0),
        0: (np.log(2), -0.5, 0.25),
        30: (tail, -tail, tail),
        800: (0, 0, 0),
    }
    with jax.enable_x64(dtype == np.float64):
        functions = (row_loss, jax.grad(row_loss), jax.grad(jax.grad(row_loss)))
        for logit, expected in table.items():
            found = [function(jnp.asarray(logit, dtype)) for function in functions]
            assert found[0].dtype == dtype
            assert_allclose(found, expected, rtol=1e-6, atol=0)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_the_penalty_has_no_gradient_at_zero(l1_ratio):
    gradient = jax.grad(jlr.loss)
    penalised = gradient(jlr.init_params(2), TINY_X, TINY_Y, 5.0, l1_ratio)
    assert_array_equal(penalised.coef, gradient(jlr.init_params(2), TINY_X, TINY_Y).coef)


def test_threshold():
    X = np.array([[-1e-300], [0.0], [1.0], [3.0]])
    assert_array_equal(jlr.predict(UNIT, X), [0, 1, 1, 1])
    assert_array_equal(jlr.predict(UNIT, X, threshold=0.8), [0, 0, 0, 1])
    assert_array_equal(jlr.predict(UNIT, X, threshold=0), [1, 1, 1, 1])
    assert_array_equal(jlr.predict(UNIT, X, threshold=1), [0, 0, 0, 0])
    with pytest.raises(ValueError, match="two classes"):
        jlr.predict(jlr.init_params(1, 3), X, threshold=0.8)


def test_a_nan_is_never_given_a_class():
    X = np.array([[1.0], [np.nan]])
    with pytest.raises(ValueError, match=r"X\[1, 0\] is nan"):
        jlr.predict(UNIT, X)
    assert_array_equal(jax.jit(jlr.predict)(UNIT, X), [1, -1])


def test_log_probabilities_far_from_the_data():
    logs = jlr.predict_log_proba(jlr.Params(*RIDGE), [[200, 0], [-3000, 0]])
    assert_allclose(logs, [0, -1226.04103], rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("argument", ["y", "sample_weight", "offset"])
def test_a_column_vector_is_not_broadcast(argument):
    X, arguments = np.array([[2.0], [-1], [0.5]]), {"y": np.array([1, 0, 1])}
    assert_allclose(jlr.loss(UNIT, X, **arguments) / 3, 0.304755561)
    with pytest.raises(ValueError, match=rf"{argument} has shape \(3, 1\).*\(3,\)"):
        jlr.loss(UNIT, X, **arguments | {argument: np.ones((3, 1))})


@pytest.mark.parametrize(
    ("n_classes", "bad"),
    [
        (2, {"y": [1, -1, 1]}),
        (2, {"y": [1, 2, 1]}),
        (2, {"y": [1, np.nan, 1]}),
        (3, {"y": [0, -1, 1]}),
        (3, {"y": [0, 3, 1]}),
        (3, {"y": [0, 0.5, 1]}),
        (2, {"sample_weight": [1, -1, 1]}),
        (2, {"alpha": -1.0}),
        (2, {"l1_ratio": 1.5}),
    ],
)
def test_values_out_of_range_raise_or_give_nan(n_classes, bad):
    params, X = jlr.init_params(1, n_classes), np.ones((3, 1))
    arguments = {name: np.array(value) for name, value in ({"y": [0, 1, 1]} | bad).items()}
    for function in (jlr.loss, jax.grad(jlr.loss), jlr.closed_form_grad):
        with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
            function(params, X, **arguments)
    value, gradient = jax.jit(jax.value_and_grad(jlr.loss))(params, X, **arguments)
    assert np.isnan(value)
    assert np.isnan(gradient.coef).any()


def test_numpy_keeps_float64_while_jax_is_in_32_bit_mode():
    coef, intercept = RIDGE
    params = jlr.Params(np.array(coef), intercept - 1.7e9 * coef[0])
    found = jlr.predict_proba(params, np.c_[1.7e9 + A, B])
    assert type(found) is np.ndarray
    assert found.flags.writeable
    assert_allclose(found, probabilities(*RIDGE, TINY_X), atol=1e-6)
    assert jnp.ones(1).dtype == jnp.float32
    assert jlr.predict_proba(jlr.init_params(2), jnp.asarray(TINY_X)).dtype == jnp.float32


def test_gradients_of_single_rows_add_up():
    params, rows = jlr.Params(*map(jnp.asarray, RIDGE)), (jnp.asarray(TINY_X), jnp.asarray(TINY_Y))
    each = jax.vmap(jax.grad(jlr.loss), (None, 0, 0))(params, *rows)
    assert_allclose(each.coef.sum(axis=0), jlr.closed_form_grad(params, *rows).coef, atol=1e-5)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((3, 2)), r"X has shape \(3, 2\).*\(rows, 1\)"),
        ([["a"]], "real numbers"),
        (np.ones((3, 1), complex), "real numbers"),
        (np.ma.masked_equal([[1.0], [2.0]], 2), "masked"),
    ],
)
def test_unusable_features_are_named(X, message):
    with pytest.raises(ValueError, match=message):
        jlr.logits(UNIT, X)


def test_rows_that_a_jit_has_closed_over_in_float32_still_serve_in_float64():
    X, y, params = np.arange(8.0).reshape(4, 2), np.array([0, 1, 0, 1]), jlr.init_params(2)
    traced = jax.jit(lambda params: jlr.loss(params, X, y))
    assert_allclose(traced(params), 4 * np.log(2), rtol=1e-6)
    assert_allclose(jlr.loss(jax.device_get(params), X, y), 4 * np.log(2), rtol=1e-14)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_sums_over_chunks_of_numpy_rows_count_the_penalty_once(n_classes, monkeypatch):
    monkeypatch.setattr("jaxlogreg.model.chunks._CHUNK_CELLS", 1)
    rng, classes = np.random.default_rng(0), () if n_classes == 2 else (n_classes,)
    X, y, weight = rng.normal(size=(301, 4)), rng.integers(n_classes, size=301), rng.random(301)
    params = jlr.Params(rng.normal(size=(*classes, 4)), rng.normal(size=classes))
    rest = (y, 3.0, 0.5, weight, rng.normal(size=(301, *classes)))
    for function in (jlr.loss, jlr.closed_form_grad, jlr.closed_form_hessian):
        chunked, whole = (function(params, rows, *rest) for rows in (X, jnp.asarray(X)))
        jax.tree.map(lambda *both: assert_allclose(*both, rtol=1e-10), chunked, whole)
