"""`solve` against answers from R and from 256-bit arithmetic."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.cases import (
    PLAIN,
    RIDGE,
    TINY_X,
    TINY_Y,
    A,
    B,
    answers,
    hard_case,
    real_data,
    reference_problem,
)
from support.oracle import probabilities

import jaxlogreg as jlr

RIDGE_FITS = [name for name, fit in answers("elastic_net").items() if fit["l1_ratio"] == 0]


def assert_matches(answer, coef, intercept):
    X, y, settings = reference_problem(answer)
    fit = jlr.solve(X, y, alpha=answer.get("alpha", 0.0), **settings)
    assert fit.converged
    offset = settings["offset"]
    expected = probabilities(coef, intercept, X, offset)
    assert_allclose(jlr.predict_proba(fit.params, X, offset), expected, rtol=0, atol=1e-6)
    return fit


@pytest.mark.parametrize("name", answers("glm"))
def test_unpenalised_binary_fits(name):
    answer = answers("glm")[name]
    assert_matches(answer, answer["coef"][1:], answer["coef"][0])


@pytest.mark.parametrize("name", answers("multinomial"))
def test_unpenalised_multinomial_fits(name):
    answer = answers("multinomial")[name]
    theta = np.vstack([np.zeros(len(answer["coef"][0])), answer["coef"]])
    assert_matches(answer, theta[:, 1:], theta[:, 0])


@pytest.mark.parametrize("name", RIDGE_FITS)
def test_ridge_fits(name):
    answer = answers("elastic_net")[name]
    fit = assert_matches(answer, answer["coef"], answer["intercept"])
    assert_allclose(fit.objective, answer["objective"], rtol=1e-10)
    assert_allclose(np.atleast_1d(fit.params.intercept), answer["intercept"], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("driver", ["host", "traced"])
@pytest.mark.parametrize("name", answers("hard_cases"))
def test_hard_cases(name, driver):
    X, y, settings = hard_case(name)
    case, weight = answers("hard_cases")[name], settings["sample_weight"]

    def fit_at(alpha):
        return jlr.solve(X if driver == "host" else X.astype(float), y, alpha=alpha, **settings)

    fit_at = fit_at if driver == "host" else jax.jit(fit_at)
    for alpha, answer in ((1.0, case["l2"]), (0.0, case["mle"])):
        with jax.enable_x64(driver == "traced"):
            fit = jax.tree.map(np.asarray, fit_at(alpha))
        if answer is None:
            assert fit.status == jlr.Status.SEPARATED
            assert not fit.converged
            assert np.isfinite(fit.params.coef).all()
            continue
        assert fit.converged
        found = probabilities(*fit.params, X)
        if found.ndim == 2:
            assert np.all(np.delete(found, case["classes"], axis=1) == 0)
            found = found[:, case["classes"]]
        error = np.abs(found - probabilities(answer["coef"], answer["intercept"], X))
        assert error[slice(None) if weight is None else weight > 0].max() < 1e-6
        assert 0 <= fit.gap < 1e-10 * fit.objective


@pytest.mark.parametrize(
    "name", ["wdbc", "iris", "wine", "ionosphere", "sonar", "optdigits", "fruit"]
)
def test_separated_real_data_is_called_separated(name):
    X, y = real_data(name)
    assert jlr.solve(X, y, int(y.max()) + 1).status == jlr.Status.SEPARATED


def assert_params(fit, coef, intercept):
    assert fit.converged
    assert_allclose(fit.params.coef, coef, rtol=1e-6)
    assert_allclose(fit.params.intercept, intercept, rtol=1e-6)


def test_columns_in_very_different_units():
    fit = jlr.solve(np.c_[2e6 + 5e4 * A, B / 1000], TINY_Y)
    assert_params(fit, [9.12312158e-6, -1006.157172], -20.25289135)


def test_a_weight_is_a_number_of_copies():
    weight = np.array([3, 1, 0, 2, 1, 1, 4, 1, 2, 0])
    for fit in (
        jlr.solve(TINY_X, TINY_Y, alpha=1, sample_weight=weight),
        jlr.solve(TINY_X, TINY_Y, alpha=1000, sample_weight=1000 * weight),
        jlr.solve(TINY_X, TINY_Y, alpha=1e-20, sample_weight=1e-20 * weight),
        jlr.solve(TINY_X.repeat(weight, axis=0), TINY_Y.repeat(weight), alpha=1),
    ):
        assert_params(fit, [0.915062448, 0.254402031], -5.513439893)


def test_timestamps_while_jax_is_in_32_bit_mode():
    X = np.c_[1.7e9 + A, B]
    fit = jlr.solve(X, TINY_Y, alpha=1)
    assert_params(fit, RIDGE[0], -693571155.574)
    assert fit.params.coef.dtype == np.float64
    assert_allclose(jlr.predict_proba(fit.params, X), probabilities(*RIDGE, TINY_X), atol=1e-5)


@pytest.mark.parametrize(
    "init", [([0, 0], 6), ([0, 0], -800), ([1e6, -1e6], 0), ([np.nan, 0], 0), PLAIN]
)
def test_any_starting_point_gives_the_same_fit(init):
    assert_params(jlr.solve(TINY_X, TINY_Y, init=jlr.Params(*init)), *PLAIN)


def test_a_redundant_column():
    X = np.c_[A, B, 1 - B]
    assert_params(
        jlr.solve(X, TINY_Y, alpha=1), [0.408945989, -0.231573515, 0.231573515], -2.250286868
    )
    fit = jlr.solve(X, TINY_Y)
    assert fit.converged
    assert_allclose(jlr.predict_proba(fit.params, X), probabilities(*PLAIN, TINY_X), atol=1e-6)
