import math
from decimal import Decimal, localcontext

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from support.cases import answers, reference_problem

import jaxlogreg as jlr


def test_odds_keep_their_digits_at_the_ends_and_in_the_middle():
    p = [1e-300, 1e-17, 0.25, 0.3, 0.5 - 2**-54, 0.5 + 1e-12, 0.7, 0.75, 1 - 2**-53]
    with localcontext(prec=60):
        exact = [Decimal(each) / (1 - Decimal(each)) for each in p]
        logarithms = [float(each.ln()) for each in exact]
    assert_allclose(jlr.odds(p), np.array(exact, float), rtol=1e-15)
    assert_allclose(jlr.log_odds(p), logarithms, rtol=1e-13)
    assert_allclose(jlr.probability_from_odds(np.array(exact, float)), p, rtol=1e-15)
    assert_array_equal(jlr.odds([0, 1]), [0, np.inf])
    assert_array_equal(jlr.log_odds([0, 1]), [-np.inf, np.inf])
    assert_array_equal(jlr.probability_from_odds([0, 1e308, np.inf]), [0, 1, 1])


def test_log_odds_has_the_right_slope_on_both_branches():
    p = jnp.array([1e-9, 0.25, 0.5, 0.9])
    assert_allclose(jax.vmap(jax.grad(jlr.log_odds))(p), 1 / (p * (1 - p)), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("odds", 0.5, 1.5),
        ("log_odds", 0.5, math.nan),
        ("probability_from_odds", 3.0, -2.0),
        ("from_signs", -1.0, 0.0),
        ("to_signs", 0.0, -1.0),
    ],
)
def test_a_value_out_of_range_is_an_error_or_nan_when_traced(name, good, bad):
    function, values = getattr(jlr, name), np.array([good, bad])
    with pytest.raises(ValueError, match=rf"\[1\] is {bad}"):
        function(values)
    assert_allclose(jax.jit(function)(values), [function(good), np.nan])
    assert isinstance(function(jnp.array([good])), jax.Array)


def test_odds_ratios_are_ratios_of_predicted_odds():
    rng = np.random.default_rng(0)
    params = jlr.Params(rng.normal(size=(3, 4)), rng.normal(size=3))
    row, change = rng.normal(size=4), np.array([1, 10, -2, 0.1])
    before = softmax(params.coef @ row + params.intercept)
    after = softmax((row + np.diag(change)) @ params.coef.T + params.intercept, axis=1)
    expected = (after / after[:, [2]] / (before / before[2])).T
    assert_allclose(jlr.odds_ratios(params, change, baseline=2), expected)
    pair = jlr.Params(params.coef[1] - params.coef[2], np.zeros(()))
    assert_allclose(jax.jit(jlr.odds_ratios)(pair, change), expected[1], rtol=1e-5)
    assert_allclose(jlr.odds_ratios(pair, baseline=1), np.exp(-pair.coef))
    with pytest.raises(ValueError, match="from 0 to 2"):
        jlr.odds_ratios(params, baseline=3)
    with pytest.raises(ValueError, match=r"shape \(4,\)"):
        jlr.odds_ratios(params, np.ones(3))
    with pytest.raises(TypeError, match="Params"):
        jlr.odds_ratios(params.coef)


@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
def test_signs_go_out_and_come_back(dtype):
    y = np.array([0, 1, 1], dtype)
    for convert in (jlr.to_signs, jax.jit(jlr.to_signs)):
        assert_array_equal(convert(y), [-1, 1, 1])
        assert_array_equal(np.bincount(jlr.from_signs(convert(y))), [1, 2])


def test_counts_give_the_fit_of_r_and_empty_rows_change_nothing():
    answer = next(fit for fit in answers("glm").values() if fit.get("trials"))
    X, shares, settings = reference_problem(answer)
    trials = settings["sample_weight"]
    y, weight = jlr.binomial_proportions(np.r_[np.round(shares * trials), 0], np.r_[trials, 0])
    params = jlr.solve(np.r_[X, [[99.0]]], y, sample_weight=weight).params
    assert_allclose(np.r_[params.intercept, params.coef], answer["coef"], rtol=1e-6)


def test_all_successes_are_exactly_one():
    for trials in range(1, 200):
        assert_array_equal(jlr.binomial_proportions([trials, 0], trials), [[1, 0], [trials] * 2])


def test_bad_counts_are_named_or_nan_when_traced():
    with pytest.raises(ValueError, match=r"successes\[1\] is 5"):
        jlr.binomial_proportions([1, 5], 4)
    with pytest.raises(ValueError, match=r"trials\[0\] is -1"):
        jlr.binomial_proportions([0], [-1])
    with pytest.raises(ValueError, match="shape"):
        jlr.binomial_proportions([1, 2], [3, 3, 3])
    y, _ = jax.jit(jlr.binomial_proportions)(np.array([1, 5, 1]), np.array([4, 4, 0]))
    assert_array_equal(y, [0.25, np.nan, np.nan])
