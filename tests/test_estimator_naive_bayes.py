"""`GaussianNB` against scikit-learn's, and in batches."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.naive_bayes
from support.cases import synthetic

import jaxlogreg as jlr
from jaxlogreg import GaussianNB

G = np.array([[1, 10], [2, 30], [3, 20], [4, 20], [5, 40], [6, 30.0]])
LABELS = np.array([0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_units_and_constant_columns_do_not_matter(store):
    for unit in ([1, 1], [1e-3, 1e4]):
        model = GaussianNB().fit(store(G * unit), LABELS)
        found = model.predict_proba(store(np.array([[3.0, 25]]) * unit))
        assert found[0, 1] == pytest.approx(1 / (1 + np.exp(2.25)))
    for value in (7.0, 0.1, 0.0):
        model = GaussianNB().fit(store(np.full((4, 2), value)), [0, 0, 0, 1])
        np.testing.assert_allclose(model.predict_proba([[7, 7], [0, 1e6]]), [[0.75, 0.25]] * 2)


@pytest.mark.parametrize("settings", [{}, {"var_smoothing": 0.3}, {"priors": [0.7, 0.1, 0.2]}])
def test_it_equals_scikit_learns_on_standard_columns(settings):
    X, y = synthetic(0, 200, 2, 3)
    X /= X.std(axis=0)
    ours = GaussianNB(**settings).fit(X, y)
    theirs = sklearn.naive_bayes.GaussianNB(**settings).fit(X, y)
    for name in ("theta_", "var_", "class_prior_", "class_count_", "epsilon_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name))
    for name in ("predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X))


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_batches_give_the_fit_of_all_rows(seed, store, shared):
    rng = np.random.default_rng(seed)
    y, weight = np.sort(rng.choice(list("abc"), 90)), rng.integers(0, 3, 90)
    rare = (rng.random(90) < 0.2) * (y != "a")
    X = np.c_[1.7e9 + 100 * rng.normal(size=90), rare, np.full(90, 0.1)]
    weight[0] = 0
    whole = GaussianNB(shared_variance=shared).fit(X.repeat(weight, axis=0), y.repeat(weight))
    model = GaussianNB(shared_variance=shared)
    for rows in np.split(np.arange(90), [1, 2, *np.sort(rng.choice(range(3, 90), 5, False))]):
        model.partial_fit(store(X[rows]), y[rows], list("cab"), weight[rows])
    for name in ("theta_", "var_", "class_prior_", "class_count_"):
        np.testing.assert_allclose(getattr(model, name), getattr(whole, name), atol=1e-15)


def test_shared_variance_is_a_logistic_model():
    model = GaussianNB(shared_variance=True).fit(G, LABELS)
    line = jlr.naive_bayes_to_logistic(model.params_)
    np.testing.assert_allclose(line.coef, [3 / (2 / 3), 10 / (200 / 3)])
    np.testing.assert_allclose(jlr.predict_proba(line, G), model.predict_proba(G)[:, 1])


def test_a_class_not_yet_seen_has_probability_0():
    model = GaussianNB().partial_fit(G[:3], LABELS[:3], classes=[0, 1])
    np.testing.assert_array_equal(model.predict_proba(G), [[1, 0]] * 6)
    assert np.isneginf(model.predict_joint_log_proba(G)[:, 1]).all()


def test_bad_batches_are_refused_and_forgotten():
    with pytest.raises(ValueError, match="classes must be passed"):
        GaussianNB().partial_fit(G, LABELS)
    model = GaussianNB().fit(G, LABELS)
    for arguments, message in (
        ((G, LABELS + 1), r"labels \[2\]"),
        ((G, LABELS, [0, 1, 2]), "not the same"),
        ((G[:, :1], LABELS), "expecting 2 features"),
        ((G * [1, np.nan], LABELS), "NaN.* column 1"),
    ):
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)
    assert model.partial_fit(G, LABELS).class_count_.tolist() == [6, 6]


@pytest.mark.parametrize(
    ("settings", "unit", "message"),
    [
        ({"priors": [1.0]}, 1, "2 classes"),
        ({"priors": [0.6, 0.6]}, 1, "sum to 1"),
        ({"priors": [-1, 2]}, 1, "non-negative"),
        ({"var_smoothing": -1}, 1, "var_smoothing"),
        ({}, 1e200, "variance of column 'b'"),
    ],
)
def test_bad_settings(settings, unit, message):
    with pytest.raises(ValueError, match=message):
        GaussianNB(**settings).fit(pd.DataFrame(G * [1, unit], columns=["a", "b"]), LABELS)


@pytest.mark.parametrize("n_classes", [2, 12])
def test_a_small_fit_compiles_nothing_and_equals_that_of_many_copies(n_classes, compilations):
    X, y = synthetic(0, 300, 7, n_classes)
    X = X * np.geomspace(1e-120, 1e120, 7) + [0, 0, 0, 1.7e9, 0, 0, 0]
    small = GaussianNB().fit(X, y)
    assert not compilations
    large = GaussianNB().fit(np.tile(X, (40, 1)), np.tile(y, 40))
    np.testing.assert_allclose([small.theta_, small.var_], [large.theta_, large.var_], rtol=1e-9)
