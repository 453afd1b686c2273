"""The pure core of inference, against `infer` and under transformations."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support.cases import synthetic

import jaxlogreg as jlr

X, Y = synthetic(0, 300, 2)
NOISE = np.random.default_rng(1).normal(size=(300, 4))
WEIGHT = np.arange(300.0) % 3
FIELDS = ("coef", "std_err", "z", "p_value")


def test_every_candidate_gets_the_answer_of_infer_or_a_status():
    a, b, c, d = NOISE.T
    outlier = np.where(np.arange(300) == 1, 1e9 * (2 * Y[1] - 1), a + Y)
    good = [a, b + 3 * Y, 1.7e9 + c, 1e-12 * d, X[:, 0] + 1e-6 * a, outlier, a > 1]
    bad = {
        "SEPARATED": [Y + 0.1 * np.tanh(a), Y * (a > 1), Y - X[:, 0]],
        "DEPENDENT": [0 * a, 0 * a + 0.1, X @ [0.3, 2.0] + 5, X[:, 0] + 1.7e9, WEIGHT == 0],
        "INVALID_INPUT": [np.where(a > 1, np.nan, a)],
    }
    candidates = np.array(good + [column for columns in bad.values() for column in columns]).T
    scan = jlr.scan_columns(candidates, Y, X, sample_weight=WEIGHT, offset=d / 4)
    expected = ["CONVERGED"] * len(good) + [name for name, each in bad.items() for _ in each]
    assert [jlr.Status(code).name for code in scan.status] == expected
    assert np.isnan(scan.p_value[len(good) :]).all()
    for number, column in enumerate(good):
        table = jlr.infer(np.c_[X, column], Y, sample_weight=WEIGHT, offset=d / 4)
        assert scan.log_likelihood[number] == pytest.approx(table.statistics.log_likelihood)
        for field in FIELDS:
            assert_allclose(getattr(scan, field)[number], getattr(table, field)[-1], rtol=1e-5)


def test_several_classes_under_jit_and_vmap_in_float32():
    X, y = synthetic(1, 300, 2, 3)
    outcomes = np.stack([y, y[::-1], y % 2, np.where(X[:, 0] > 1, 2, y % 2)])
    tests = jax.jit(jax.vmap(lambda y: jlr.wald_test(X, y, 3)))(outcomes)
    assert tests.coef.dtype == np.float32
    assert tests.status.tolist()[:3] == [jlr.Status.CONVERGED] * 2 + [jlr.Status.SEPARATED]
    assert np.isnan(tests.p_value[2:]).all()  # In float32 a quasi-separated fit may stall.
    for number in range(2):
        table = jlr.infer(X, outcomes[number])
        assert_allclose(tests.coef[number], table.coef, atol=1e-5)
        assert_allclose(tests.std_err[number], table.std_err, rtol=2e-4)


def test_shapes_are_checked():
    with pytest.raises(ValueError, match="candidate has shape"):
        jlr.wald_test(X, Y, candidate=NOISE)
    with pytest.raises(ValueError, match="3 terms"):
        jlr.wald_test(X[:2], Y[:2])


@pytest.mark.parametrize("shuffled", ["y", "covariates", "sample_weight", "offset"])
def test_a_scan_refuses_pandas_arguments_in_different_orders(shuffled):
    X, y = synthetic(0, 30, 4)
    arguments = {"y": pd.Series(y), "covariates": pd.DataFrame(X[:, :1])}
    arguments |= {"sample_weight": pd.Series(np.ones(30)), "offset": pd.Series(X[:, 1])}
    arguments[shuffled] = arguments[shuffled][::-1]
    with pytest.raises(ValueError, match=f"candidates and {shuffled} have the same index"):
        jlr.scan_columns(pd.DataFrame(X[:, 2:]), **arguments)
