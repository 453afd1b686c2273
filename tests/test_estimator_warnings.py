"""What an unpenalised estimator says when the estimate is not finite, or not unique."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning
from support.cases import PLAIN, TINY_X, TINY_Y, A, B, synthetic
from support.oracle import probabilities

from jaxlogreg import LogisticRegression, Status
from jaxlogreg.estimators import linear
from jaxlogreg.inference.existence import conditioning
from jaxlogreg.inference.existence.separation import Separation, SeparationError

EXPOSED, OUTCOME = np.repeat([0.0, 1], [6, 4])[:, None], np.repeat([0, 1], [4, 6])


def test_separation_is_told_in_the_words_of_the_error():
    with pytest.warns(ConvergenceWarning) as caught:
        model = LogisticRegression(alpha=0).fit(pd.DataFrame(EXPOSED, columns=["smoker"]), OUTCOME)
    (warning,) = caught
    assert str(SeparationError(Separation("quasi", (0,), (0,)), ["smoker"])) in str(warning.message)
    assert "column 'smoker'" in str(warning.message)
    assert (warning.filename, model.status_) == (__file__, Status.SEPARATED)


def test_a_large_sparse_matrix_gets_no_names(monkeypatch):
    model, X = LogisticRegression(alpha=0), sp.csr_array(EXPOSED)
    with pytest.warns(ConvergenceWarning, match="separation by column 0"):
        model.fit(X, OUTCOME)
    monkeypatch.setattr(conditioning, "_MOST_SPARSE_CELLS", 9)
    with pytest.warns(ConvergenceWarning, match="show separation, so"):
        model.fit(X, OUTCOME)


def test_an_optimum_that_rests_on_far_rows_is_not_called_separation():
    X, _ = synthetic(0, 100, 1)
    y = np.r_[X[:, 0] + np.random.default_rng(0).logistic(size=100) > 0, True, False]
    X = np.r_[np.c_[X, np.zeros(100)], [[300, 1], [-300, 1]]]
    with pytest.warns(ConvergenceWarning, match="a finite optimum exists"):
        assert LogisticRegression(alpha=0).fit(X, y).status_ is Status.STALLED


def test_a_redundant_column_is_named():
    X = pd.DataFrame({"a": A, "b": B, "not b": 1 - B})
    with pytest.warns(UserWarning, match="dependent columns: column 'not b'") as caught:
        model = LogisticRegression(alpha=0).fit(X, TINY_Y)
    assert [warning.filename for warning in caught] == [__file__]
    expected = probabilities(*PLAIN, TINY_X)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-6)


def test_a_penalised_fit_looks_for_neither(monkeypatch):
    monkeypatch.setattr(linear, "settle_status", None)
    monkeypatch.setattr(linear, "dependence_message", None)
    model = LogisticRegression().fit(np.c_[EXPOSED, np.ones(10)], OUTCOME)
    np.testing.assert_allclose(model.coef_, [[1.033028018, 0]], atol=1e-5)
