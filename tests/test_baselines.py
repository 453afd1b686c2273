"""The squared loss and the least-squares classifier."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.linear_model import RidgeClassifier
from support.cases import hard_case, synthetic

import jaxlogreg as jlr


def fitted_signs(X, y):
    design = np.c_[np.ones(len(X)), X]
    return design @ np.linalg.lstsq(design, 2 * y - 1)[0]


def test_the_squared_loss_is_half_the_weighted_sum():
    rng = np.random.default_rng(0)
    X, y = synthetic(0, 40, 3, 3)
    coef, intercept, weight = rng.normal(size=(3, 3)), rng.normal(size=3), rng.uniform(size=40)
    errors = softmax(X @ coef.T + intercept, axis=1) - np.eye(3)[y]
    found = jlr.squared_loss(jlr.Params(coef, intercept), X, y, 2.0, sample_weight=weight)
    assert_allclose(found, weight @ (errors**2).sum(axis=1) / 2 + (coef**2).sum())
    errors = expit(X @ coef[0] + intercept[0] + weight) - y / 2
    found = jlr.squared_loss(jlr.Params(coef[0], intercept[0]), X, y / 2, offset=weight)
    assert_allclose(found, errors @ errors / 2)


@pytest.mark.usefixtures("x64")
def test_the_squared_loss_keeps_its_tiny_slope_in_both_tails():
    for score, y in ((60.0, 0), (-60.0, 1)):
        slope = jax.grad(jlr.squared_loss)(jlr.Params(np.zeros(1), score), np.zeros(1), y)
        assert_allclose(slope.intercept, np.sign(score) * np.exp(-60), rtol=1e-12)


@pytest.mark.parametrize(
    ("n_features", "n_classes", "fit_intercept"), [(5, 2, True), (5, 4, False), (90, 3, True)]
)
def test_least_squares_is_scikit_learns_ridge_classifier(n_features, n_classes, fit_intercept):
    X, y = synthetic(0, 60, n_features, n_classes)
    X, weight = X * np.geomspace(0.1, 100, n_features) + 3, 0.5 * (np.arange(60) % 5)
    peer = RidgeClassifier(2.0, fit_intercept=fit_intercept, solver="svd").fit(X, y, weight)
    params = jlr.least_squares(
        X, y, n_classes, 2.0, sample_weight=weight, fit_intercept=fit_intercept
    )
    assert_allclose(jlr.logits(params, X), peer.decision_function(X), atol=1e-9)
    assert_array_equal(jlr.predict(params, X), peer.predict(X))


def test_least_squares_reads_a_large_matrix_in_place(monkeypatch):
    monkeypatch.setattr("jaxlogreg.passes.sources.LARGE_BYTES", 0)
    X, y = synthetic(3, 3000, 4)
    raw = X * [1, 1e-8, 1000, 1] + [0, 0, 1.7e9, 0]
    assert_allclose(jlr.logits(jlr.least_squares(raw, y), raw), fitted_signs(X, y), atol=1e-8)


def test_least_squares_ignores_units_offsets_and_dependent_columns():
    X, y = synthetic(1, 500, 3)
    a, b, c = X.T
    time = 1.7e9 + 1000 * a
    for columns in (
        [time, 1e-200 * b, 1e200 * c, time, np.full(500, 0.1)],
        [time, b, c, time + b, np.zeros(500)],
        [a, a + 1e-6 * b, c, 2 * c, 0.1 * a + 0.3 * c],
        [a, b, c, 1e6 + c, 0.1 * a + 0.3 * c],
    ):
        raw = np.column_stack(columns)
        assert_allclose(jlr.logits(jlr.least_squares(raw, y), raw), fitted_signs(X, y), atol=1e-6)


def test_least_squares_interpolates_wide_data():
    X, y, _ = hard_case("wide")
    X = X * np.geomspace(1e-9, 1e9, X.shape[1])
    assert_allclose(jlr.logits(jlr.least_squares(X, y), X), 2 * y - 1, atol=1e-9)


def test_least_squares_maps_over_problems_and_marks_the_bad_ones():
    X, y = synthetic(2, 60, 3)
    raw = np.c_[X * [1, 1e6, 1e-6] + [2000, 0, 0], X[:, 1]]
    many, labels = np.stack([raw, raw + np.inf, raw]), np.stack([y, y, 2 * y])
    params = jax.jit(jax.vmap(jlr.least_squares))(many, labels)
    assert_allclose(raw @ params.coef[0] + params.intercept[0], fitted_signs(X, y), atol=1e-3)
    assert np.isnan(params.coef[1:]).all()
    with pytest.raises(ValueError, match=r"X\[0, 0\] is inf"):
        jlr.least_squares(raw + np.inf, y)
