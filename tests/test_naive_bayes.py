import tracemalloc
from fractions import Fraction
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax, softmax
from scipy.stats import norm
from support.cases import answers, real_data

import jaxlogreg as jlr
from jaxlogreg.fitting.moments import Moments

BOTH_KINDS = pytest.mark.parametrize("n_classes", [2, 3])


def problem(seed, n_classes, n_rows=60):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    X = rng.normal(size=(n_rows, 4)) * rng.uniform(0.5, 2, (n_classes, 4))[y]
    return X + rng.normal(size=(n_classes, 4))[y], y


def textbook_fit(X, y, n_classes, weight=None, shared=False):
    members = np.eye(n_classes)[y].T * (1 if weight is None else weight)
    prior = members.sum(axis=1) / members.sum()
    mean = np.array([np.average(X, 0, each) for each in members])
    variance = np.array([np.average((X - mean[y]) ** 2, 0, each) for each in members])
    return jlr.NaiveBayes(prior, mean, prior @ variance if shared else variance)


def log_joint(model, X):
    return np.log(model.prior) + norm.logpdf(X[:, None], model.mean, model.variance**0.5).sum(-1)


def as_predicted(per_class):
    return per_class[:, 1] if per_class.shape[1] == 2 else per_class


def assert_same_model(found, expected, rtol=1e-12):
    for name, ours, theirs in zip(found._fields, found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=rtol, err_msg=name)


traced_fit = jax.jit(jlr.fit_naive_bayes, static_argnums=2, static_argnames="shared_variance")


@pytest.fixture(params=["host", "traced"])
def fit(request):
    """`fit_naive_bayes` in float64, by each of its two routes."""

    def traced(*arguments, **keywords):
        with jax.enable_x64(True):
            return jax.tree.map(np.asarray, traced_fit(*arguments, **keywords))

    return jlr.fit_naive_bayes if request.param == "host" else traced


@pytest.mark.parametrize("name", ["iris", "wdbc"])
def test_matches_r(name):
    expected, (X, y) = answers("naive_bayes")[name], real_data(name)
    model = jlr.fit_naive_bayes(X, y, len(expected["classes"]))
    assert_same_model(model, (expected["prior"], expected["mean"], np.square(expected["sd_ddof0"])))
    posterior = as_predicted(np.array(expected["posterior_ddof0"]))
    assert_allclose(jlr.predict_proba(model, X[expected["rows"]]), posterior, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("n_classes", "shared"), [(2, False), (3, False), (12, True)])
def test_random_weighted_fits_match_the_textbook(fit, n_classes, shared):
    for seed in range(10):
        X, y = problem(seed, n_classes)
        weight = np.random.default_rng(seed).lognormal(size=60)
        expected = textbook_fit(X, y, n_classes, weight, shared)
        for unit in (1, 1e-250, 1e250):
            found = fit(X, y, n_classes, sample_weight=weight * unit, shared_variance=shared)
            assert_same_model(found, expected, rtol=1e-11)


@BOTH_KINDS
def test_every_prediction_matches_the_densities(n_classes):
    X, y = problem(0, n_classes)
    model = jlr.fit_naive_bayes(X, y, n_classes)
    joint = log_joint(model, X)
    found = jlr.logits(model, X)
    relative = found if n_classes == 2 else found - found[:, :1]
    assert_allclose(relative, as_predicted(joint - joint[:, :1]), atol=1e-12, strict=True)
    logs = as_predicted(log_softmax(joint, axis=1))
    assert_allclose(jlr.predict_log_proba(model, X), logs, atol=1e-12, strict=True)
    assert_array_equal(jlr.predict(model, X), joint.argmax(axis=1))
    assert_allclose(jlr.logits(model, X[7], offset=found[7]), 2 * found[7], strict=True)


def test_units_do_not_matter_in_a_worked_case():
    X, y = np.array([[1, 10], [2, 30], [3, 20], [4, 20], [5, 40], [6, 30]]), [0, 0, 0, 1, 1, 1]
    for units in np.array([[1, 1], [1e-3, 1e4]]):
        found = jlr.predict_proba(jlr.fit_naive_bayes(X * units, y), [[3, 25]] * units[None])
        assert_allclose(found, [expit(-2.25)], rtol=1e-12)
    model = jlr.fit_naive_bayes(np.full((4, 2), 7.0), [0, 0, 0, 1])
    assert_allclose(jlr.predict_proba(model, [[7, 7]]), [0.25])


@BOTH_KINDS
def test_extreme_units_and_timestamps(fit, n_classes):
    X, y = problem(1, n_classes)
    X = np.round(X * 1024) / 1024
    expected = textbook_fit(X, y, n_classes)
    units = np.array([1e-150, 1e153, -1e-8, 1])
    moved = X * units + [0, 0, 0, 1.7e9]
    model = fit(moved, y, n_classes)
    assert_allclose(model.variance, expected.variance * units**2, rtol=1e-12)
    posterior = as_predicted(softmax(log_joint(expected, X), axis=1))
    assert_allclose(jlr.predict_proba(model, moved), posterior, atol=1e-6)


def test_distant_classes_and_a_distant_first_row(fit):
    X, y = problem(2, 3)
    X[:, 0] += 1e9 * y
    X[0, 1] = 1e9
    assert_same_model(fit(X, y, 3, variance_floor=0.0), textbook_fit(X, y, 3))


def test_the_floor_is_relative_to_each_column(fit):
    X, y = problem(3, 3)
    X[y == 1, 0] = 0.1
    X *= [1e-6, 1e6, 1, 1]
    expected = textbook_fit(X, y, 3).variance
    for floor in (1e-9, 0.5):
        found = fit(X, y, 3, variance_floor=floor).variance
        assert_allclose(found, np.maximum(expected, floor * X.var(axis=0)), rtol=1e-12)
    assert np.isfinite(jlr.logits(fit(X, y, 3, variance_floor=0.0), X)).all()


@BOTH_KINDS
def test_a_constant_column_has_no_influence(fit, n_classes):
    X, y = problem(4, n_classes)
    weight = np.linspace(0, 1, 60)
    expected = softmax(log_joint(textbook_fit(X[:, 1:], y, n_classes, weight), X[:, 1:]), axis=1)
    X[1:, 0] = 0.1  # The first row has no weight.
    model = fit(X, y, n_classes, sample_weight=weight)
    for value in (0.1, 5, -1.7e308):
        X[:, 0] = value
        assert_allclose(jlr.predict_proba(model, X), as_predicted(expected), atol=1e-13)
    assert not jlr.naive_bayes_to_quadratic(model).coef[..., [0, 4]].any()


@BOTH_KINDS
def test_rows_without_weight_count_for_nothing(fit, n_classes):
    X, y = problem(5, n_classes)
    weight = 1.0 * (np.arange(60) >= 4)
    expected = textbook_fit(X, y, n_classes, weight)
    X[:4] = [[np.nan], [np.inf], [-1e308], [1e70]]
    assert_same_model(fit(X, y, n_classes, sample_weight=weight), expected)


@pytest.mark.parametrize(("n_classes", "absent"), [(2, 0), (2, 1), (3, 0), (3, 2)])
def test_a_class_without_weight_has_probability_zero(fit, n_classes, absent):
    X, y = problem(6, n_classes)
    model = fit(X, y, n_classes, sample_weight=1.0 * (y != absent))
    X[0] = 1e200
    found = jlr.predict_proba(model, X).reshape(60, -1)
    found = np.c_[1 - found, found] if n_classes == 2 else found
    assert not found[:, absent].any()
    assert_allclose(found.sum(axis=1), 1)
    squares = jlr.expand_polynomial(X[1:], 2, interactions=False)
    converted = jlr.predict_proba(jlr.naive_bayes_to_quadratic(model), squares)
    assert_allclose(converted, as_predicted(found[1:]), atol=1e-12)


def test_a_proportion_divides_its_row(fit):
    X, _ = problem(7, 2)
    share = np.linspace(0, 1, 60)
    expected = textbook_fit(np.r_[X, X], np.repeat([0, 1], 60), 2, np.r_[1 - share, share])
    assert_same_model(fit(X, share, 2), expected)


@BOTH_KINDS
@pytest.mark.parametrize("shared", [False, True])
def test_far_queries_match_exact_arithmetic(n_classes, shared):
    X, y = problem(8, n_classes)
    model = jlr.fit_naive_bayes(X, y, n_classes, shared_variance=shared)
    X *= 10.0 ** np.linspace(3, 306, 60)[:, None]
    exact = np.vectorize(Fraction)
    squares = ((exact(X)[:, None] - exact(model.mean)) ** 2 / exact(model.variance)).sum(axis=-1)
    assert_array_equal(jlr.predict(model, X), squares.argmin(axis=1))
    largest = np.finfo(float).max / 4
    ratios = np.maximum((squares.min(axis=1, keepdims=True) - squares) / 2, -largest).astype(float)
    heights = log_joint(model, model.mean).diagonal()
    ratios += heights - heights[squares.argmin(axis=1), None]
    assert_allclose(jlr.predict_log_proba(model, X), as_predicted(ratios), rtol=1e-11)


def test_float32_stays_accurate_when_classes_are_constant_in_a_column():
    X, y = problem(9, 3)
    X[y > 0, 0], X[y == 0, 1] = 3.0, X[y == 0, 1] + 1000
    query = X.astype(np.float32)
    model = traced_fit(query, y, 3)
    assert model.mean.dtype == jnp.float32
    assert_same_model(model, jlr.fit_naive_bayes(query, y, 3), rtol=1e-5)
    expected = softmax(log_joint(jax.tree.map(np.float64, model), np.float64(query)), axis=1)
    assert_allclose(jlr.predict_proba(model, jnp.asarray(query)), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["wdbc", "iris"])
def test_conversions_keep_the_posteriors(name):
    X, y = real_data(name)
    shared = jlr.fit_naive_bayes(X, y, y.max() + 1, shared_variance=True)
    found = jlr.predict_proba(jlr.naive_bayes_to_logistic(shared), X)
    assert_allclose(found, as_predicted(softmax(log_joint(shared, X), axis=1)), rtol=0, atol=1e-10)
    model = jlr.fit_naive_bayes(X, y, y.max() + 1)
    found = jlr.predict_proba(jlr.naive_bayes_to_quadratic(model), np.c_[X, X**2])
    assert_allclose(found, as_predicted(softmax(log_joint(model, X), axis=1)), rtol=0, atol=1e-10)
    with pytest.raises(ValueError, match="naive_bayes_to_quadratic"):
        jlr.naive_bayes_to_logistic(model)


def test_parameter_counts():
    assert jlr.count_parameters(30) == (31, 91, 121)
    assert jlr.count_parameters(4, n_classes=3) == (10, 18, 26)


def test_vmap_over_weights():
    X, y = problem(10, 2)
    weights = np.random.default_rng(0).integers(0, 2, (5, 60)).astype(float)

    def posterior(weight):
        model = jlr.fit_naive_bayes(X, y, shared_variance=True, sample_weight=weight)
        return jlr.predict_proba(jlr.naive_bayes_to_logistic(model), X)

    expected = [expit(np.diff(log_joint(textbook_fit(X, y, 2, w, True), X))[:, 0]) for w in weights]
    assert_allclose(jax.jit(jax.vmap(posterior))(weights), expected, atol=1e-5)


@pytest.mark.usefixtures("x64")
def test_gradients_through_fit_and_prediction():
    X, y = problem(11, 3)
    weight, column = np.linspace(0, 1, 60), np.ones((60, 1))

    @jax.jit
    @partial(jax.value_and_grad, argnums=(0, 1))
    def score(X, weight):
        X = jnp.hstack([X, column])
        model = jlr.fit_naive_bayes(X, y, 4, sample_weight=weight)  # The last class is absent.
        return jlr.predict_proba(model, X)[np.arange(60), y].sum()

    value, (by_cell, by_weight) = score(X, weight)
    step, first = 1e-6 * np.random.default_rng(0).normal(size=X.shape), 1e-7 * np.eye(60)[0]
    change = (score(X + step, weight)[0] - score(X - step, weight)[0]) / 2
    assert_allclose(np.sum(by_cell * step), change, rtol=1e-6)
    assert_allclose(by_weight[0] * 1e-7, score(X, weight + first)[0] - value, rtol=1e-4)


@pytest.mark.usefixtures("x64")
def test_many_rows_under_jit_and_grad():
    X, y = problem(12, 2, n_rows=40_000)
    assert_same_model(traced_fit(X, y, 2), textbook_fit(X, y, 2), rtol=1e-10)
    check_grads(lambda X: traced_fit(X, y, 2).variance, (X,), order=1, modes=["rev"])


def test_large_numpy_input_is_not_copied_and_shares_compilations(compilations):
    X, y = problem(13, 2, n_rows=1_050_000)  # Just over the size that is copied.
    tracemalloc.start()
    model = jlr.fit_naive_bayes(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert_same_model(model, textbook_fit(X, y, 2), rtol=1e-9)

    X, offset = np.asfortranarray(X[:200_001]), np.linspace(-1, 1, 200_001)
    expected = np.diff(log_joint(model, X))[:, 0] + offset
    assert_allclose(jlr.logits(model, X, offset), expected, atol=1e-11, strict=True)
    compilations.clear()
    assert_allclose(jlr.logits(model, X[:70_000], offset[:70_000]), expected[:70_000], atol=1e-11)
    assert compilations == []
    params = jlr.Params(np.arange(12.0).reshape(3, 4), np.ones(3))
    assert_array_equal(jlr.predict(params, X), np.argmax(X @ params.coef.T, axis=1))


def test_memory_does_not_grow_with_classes_times_features():
    model = jlr.NaiveBayes(jnp.ones(64), jnp.ones((64, 100)), jnp.ones((64, 100)))
    X = jnp.ones((1000, 100))
    gradient = jax.jit(jax.grad(lambda model, X: jlr.predict_log_proba(model, X).sum(), (0, 1)))
    assert gradient.lower(model, X).compile().memory_analysis().temp_size_in_bytes < 20 * X.nbytes


def test_moments_of_parts_merge_into_those_of_the_whole():
    X = problem(14, 2)[0] + 1e6
    X[:, 0] = 0.1
    parts = [
        Moments(len(part), part[0] + (part - part[0]).mean(0), part.var(0))
        for part in (X[:7], X[7:])
    ]
    parts.append(Moments(0, np.full(4, 1e300), np.zeros(4)))
    whole = jax.tree.map(lambda *leaves: np.stack(leaves), *parts).merge()
    assert whole.count == 60
    assert whole.mean[0] == 0.1
    assert_allclose(whole.mean, X.mean(axis=0), rtol=1e-14)
    assert_allclose(whole.variance, X.var(axis=0), rtol=1e-9, atol=1e-30)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.where(np.eye(60, 4, -5), np.nan, 1)}, r"X\[5, 0\] is nan"),
        ({"X": np.where(np.eye(60, 4, 2), np.inf, 1)}, r"X\[0, 2\] is inf"),
        ({"X": problem(0, 3)[0] * [1, 1e200, 1, 1]}, "column 1 of X is beyond the range"),
        ({"X": problem(0, 3)[0] * [1, 1, 1e-200, 1]}, "column 2 of X is beyond the range"),
        ({"y": np.arange(60) % 4}, "y must be"),
        ({"sample_weight": np.linspace(-1, 9, 60)}, "sample_weight must be"),
        ({"sample_weight": np.zeros(60)}, "0 in every row"),
        ({"variance_floor": -1.0}, "variance_floor must be"),
    ],
)
@pytest.mark.usefixtures("x64")
def test_bad_values_raise_or_give_nan(change, message):
    arguments = dict(zip("Xy", problem(0, 3), strict=True)) | change
    with pytest.raises(ValueError, match=message):
        jlr.fit_naive_bayes(n_classes=3, **arguments)
    model = traced_fit(arguments.pop("X"), arguments.pop("y"), 3, **arguments)
    assert np.isnan(model.variance).any()


def test_bad_models_and_queries_are_named():
    X, y = problem(0, 3)
    model = jlr.fit_naive_bayes(X, y, 3)
    predict = partial(jlr.predict, X=X)
    for change, message in [
        ({"prior": np.ones(2)}, r"prior has shape \(2,\)"),
        ({"prior": -model.prior}, "prior must be"),
        ({"mean": model.mean * np.nan}, "mean must be"),
        ({"variance": np.zeros(4)}, "variance must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            predict(model._replace(**change))
    with pytest.raises(ValueError, match=r"\(rows, 4\)"):
        jlr.predict(model, X[:, :1])
    with pytest.raises(ValueError, match="two classes"):
        predict(model, threshold=0.7)
    X[3, 1] = np.inf
    with pytest.raises(ValueError, match=r"X\[3, 1\] is inf"):
        predict(model)
