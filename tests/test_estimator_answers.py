"""`LogisticRegression` against known answers, and what its fit must not depend on."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning
from support.cases import PLAIN, RIDGE, TINY_X, TINY_Y, A, B, answers, hard_case, synthetic
from support.oracle import newton, probabilities

from jaxlogreg import LogisticRegression, Status


def assert_fit(model, coef, intercept):
    np.testing.assert_allclose(model.coef_, [coef], rtol=1e-5)
    np.testing.assert_allclose(model.intercept_, [intercept], rtol=1e-5)


def assert_same_probabilities(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


def test_columns_in_very_different_units():
    X = np.c_[2e6 + 5e4 * A, B / 1000]
    model = LogisticRegression(alpha=0).fit(X, TINY_Y)
    assert_fit(model, [9.12312158e-6, -1006.157172], -20.25289135)
    assert_same_probabilities(model.predict_proba(X)[:, 1], probabilities(*PLAIN, TINY_X))


def test_a_weight_is_a_number_of_copies():
    weight = np.array([3, 1, 0, 2, 1, 1, 4, 1, 2, 0])
    for model in (
        LogisticRegression().fit(TINY_X, TINY_Y, weight),
        LogisticRegression().fit(TINY_X.repeat(weight, axis=0), TINY_Y.repeat(weight)),
        LogisticRegression(alpha=1000).fit(TINY_X, TINY_Y, 1000 * weight),
    ):
        assert_fit(model, [0.915062448, 0.254402031], -5.513439893)
    assert_fit(LogisticRegression(alpha=3).fit(TINY_X, TINY_Y, sample_weight=3), *RIDGE)


def test_probabilities_far_from_the_data():
    model, far = LogisticRegression().fit(TINY_X, TINY_Y), [[200, 0], [-3000, 0]]
    expected = [[-79.5046703, 0], [0, -1226.04103]]
    np.testing.assert_allclose(model.predict_log_proba(far), expected, rtol=1e-5, atol=1e-12)
    assert model.predict_proba(far)[0, 0] == pytest.approx(np.exp(-79.5046703), rel=1e-3, abs=0)
    model.fit(TINY_X, np.arange(10) // 4)
    assert -1e5 < model.predict_log_proba(far).min() < -1000


def test_sparse_input_with_long_indices_and_repeated_entries():
    values, columns = np.c_[B, A - 1, np.ones(10)].ravel(), np.tile([1, 0, 0], 10).astype("i8")
    S = sp.csr_array((values.copy(), columns.copy(), np.arange(0, 31, 3, dtype="i8")), (10, 2))
    assert_fit(LogisticRegression().fit(S, TINY_Y), *RIDGE)
    assert_fit(LogisticRegression(l1_ratio=1).fit(S, TINY_Y), [0.362858589, 0], -1.995722239)
    np.testing.assert_array_equal(S.data, values)
    np.testing.assert_array_equal(S.indices, columns)


def test_l1_leaves_the_intercept_alone():
    y = [0, 0, 0, 0, 0, 0, 1, 0, 0, 1]
    assert_fit(LogisticRegression(alpha=6.5, l1_ratio=1).fit(TINY_X, y), [0, 0], np.log(2 / 8))
    model = LogisticRegression(alpha=3, l1_ratio=1).fit(TINY_X, y)
    assert_fit(model, [0.245664638, 0], -2.882165309)


def test_timestamps_while_jax_is_in_32_bit_mode():
    X = np.c_[1.7e9 + A, B]
    model = LogisticRegression().fit(X, TINY_Y)
    assert_fit(model, RIDGE[0], -693571155.574)
    assert_same_probabilities(model.predict_proba(X)[:, 1], probabilities(*RIDGE, TINY_X))
    assert (model.coef_.dtype, jnp.ones(1).dtype) == (np.float64, np.float32)


def test_new_fits_and_new_numbers_of_rows_compile_nothing(compilations):
    def fit_and_predict(k):
        model = LogisticRegression(alpha=1 + k).fit(TINY_X + k, TINY_Y)
        model.predict(np.ones((1 + k, 2)))
        model.predict_proba(np.ones((30 + k, 2)))

    fit_and_predict(0)
    compilations.clear()
    n_arrays = len(jax.live_arrays())
    for k in range(1, 20):
        fit_and_predict(k)
    assert compilations == []
    assert len(jax.live_arrays()) < n_arrays + 19


def test_a_poor_starting_point():
    model = LogisticRegression(alpha=0, warm_start=True)
    model.coef_, model.intercept_ = np.zeros((1, 2)), np.array([6.0])
    assert_fit(model.fit(TINY_X, TINY_Y), *PLAIN)
    assert model.status_ is Status.CONVERGED


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("name", answers("hard_cases"))
def test_hard_cases(name, store):
    X, y, settings = hard_case(name)
    case, weight = answers("hard_cases")[name], settings["sample_weight"]
    model = LogisticRegression().fit(store(X), y, weight)
    counted = slice(None) if weight is None else weight > 0
    expected = probabilities(case["l2"]["coef"], case["l2"]["intercept"], X[counted])
    found = model.predict_proba(store(X[counted]))[:, case["classes"]]
    assert_same_probabilities(found[:, 1] if expected.ndim == 1 else found, expected)


@pytest.mark.parametrize("name", ["complete_separation", "multinomial_one_class_apart"])
def test_separation_is_named(name):
    X, y, _ = hard_case(name)
    with pytest.warns(ConvergenceWarning, match="separation.*alpha"):
        model = LogisticRegression(penalty=None).fit(X, y)
    assert model.status_ is Status.SEPARATED


def problem(seed, n_classes):
    X, y = synthetic(seed, 150, 3, n_classes)
    rng = np.random.default_rng(seed)
    return X * (rng.random(X.shape) < 0.7) * [1, 30, 0.2], y, rng


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(("seed", "n_classes"), [(0, 2), (1, 2), (2, 3), (3, 3)])
def test_order_storage_and_copies_do_not_matter(seed, n_classes, l1_ratio):
    X, y, rng = problem(seed, n_classes)
    weight, order = rng.integers(0, 4, len(y)), rng.permutation(len(y))
    for class_weight in (None, "balanced"):
        model = LogisticRegression(alpha=3, l1_ratio=l1_ratio, class_weight=class_weight)
        expected, zeros = model.fit(X, y, weight).predict_proba(X), model.coef_ == 0
        for variant in (
            (X[order], y[order], weight[order]),
            (sp.csc_matrix(X), y, weight),
            (X.repeat(weight, axis=0), y.repeat(weight)),
        ):
            assert_same_probabilities(model.fit(*variant).predict_proba(X), expected)
            np.testing.assert_array_equal(model.coef_ == 0, zeros)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(("seed", "n_classes"), [(4, 2), (5, 3)])
def test_units_do_not_matter_without_a_penalty(seed, n_classes, l1_ratio):
    X, y, rng = problem(seed, n_classes)
    changed = (X + rng.normal(0, 100, 3)) * 10.0 ** rng.integers(-9, 9, 3)
    found = LogisticRegression(alpha=0, l1_ratio=l1_ratio).fit(changed, y).predict_proba(changed)
    assert_same_probabilities(found[:, 1] if n_classes == 2 else found, newton(X, y, n_classes))


def test_class_weights_multiply_sample_weights():
    X, y, rng = problem(6, 3)
    weight, labels = rng.random(len(y)), np.array(["a", "b", "c"])[y]
    balanced = weight.sum() / 3 / np.bincount(y, weight)
    for class_weight, factors in (("balanced", balanced), ({"b": 4}, np.array([1, 4, 1]))):
        model = LogisticRegression(class_weight=class_weight).fit(X, labels, weight)
        assert_same_probabilities(model.predict_proba(X), newton(X, y, 3, 1, weight * factors[y]))


def test_a_class_without_weight_is_never_predicted():
    X, y, _ = problem(7, 3)
    for model in (
        LogisticRegression(class_weight={1: 0}).fit(X, y),
        LogisticRegression(class_weight="balanced").fit(X, y, y != 1),
    ):
        assert model.classes_.tolist() == [0, 1, 2]
        assert not model.predict_proba(X)[:, 1].any()
        assert np.isfinite(model.predict_log_proba(X)).all()
