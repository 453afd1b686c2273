"""The study of the generative-discriminative pair."""

import numpy as np
from numpy.testing import assert_allclose
from support.studies import run_study


def test_naive_bayes_leads_on_few_rows_and_logistic_regression_on_many(tmp_path):
    numbers = run_study("generative_discriminative", tmp_path, sets=["pima"], sizes=[10, 200])
    pima = numbers["pima"]
    assert_allclose(pima["naive Bayes"]["mean"], [0.327, 0.250], atol=0.01)
    assert_allclose(pima["logistic"]["mean"], [0.355, 0.238], atol=0.01)
    difference = np.array(pima["difference"]["mean"])
    assert difference[0] > 0 > difference[1]
    assert np.all(np.abs(difference) > pima["difference"]["margin"])
