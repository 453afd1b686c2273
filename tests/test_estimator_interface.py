"""The estimators take scikit-learn's arguments, and work inside its tools."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.cases import TINY_X, TINY_Y, real_data, synthetic
from support.oracle import newton, probabilities

import jaxlogreg as jlr
from jaxlogreg import GaussianNB, LogisticRegression, LogisticRegressionCV
from jaxlogreg.estimators import linear


@parametrize_with_checks(
    [
        LogisticRegression(),
        LogisticRegression(l1_ratio=1),
        LogisticRegressionCV(alphas=2),
        GaussianNB(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|class .* missing from")
        check(estimator)


def test_the_package_loads_scikit_learn_only_for_the_estimators():
    code = "import sys, jaxlogreg as jlr; jlr.cross_validate; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("model", "alpha", "l1_ratio"),
    [
        (LogisticRegression(C=4), 0.25, 0),
        (LogisticRegression().set_params(C=0.5), 2, 0),
        (LogisticRegression(C=np.inf), 0, 0),
        (LogisticRegression(penalty=None, C=3), 0, 0),
        (LogisticRegression(penalty="none", l1_ratio=None), 0, 0),
        (LogisticRegression("l1", solver="liblinear", dual=False, intercept_scaling=9), 1, 1),
        (LogisticRegression(penalty="l2", n_jobs=-1, random_state=0, verbose=1), 1, 0),
        (LogisticRegression(penalty="elasticnet", l1_ratio=0.3, solver="saga"), 1, 0.3),
        (LogisticRegression(multi_class="ovr", tol=0, max_iter=10**6), 1, 0),
        (LogisticRegression(**sklearn.linear_model.LogisticRegression(C=2).get_params()), 0.5, 0),
    ],
    ids=repr,
)
def test_arguments_choose_the_objective(model, alpha, l1_ratio):
    expected = jlr.solve(TINY_X, TINY_Y, alpha=alpha, l1_ratio=l1_ratio).params
    np.testing.assert_allclose(model.fit(TINY_X, TINY_Y).coef_[0], expected.coef, rtol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 2, "C": 2}, "either alpha or C"),
        ({"alpha": -1}, "alpha must be"),
        ({"C": 0}, "C must be above 0"),
        ({"C": np.nan}, "C must be above 0"),
        ({"l1_ratio": 2}, "l1_ratio must be between"),
        ({"penalty": 0.1}, "name alpha= or C="),
        ({"penalty": "l3"}, "penalty must be one of"),
        ({"penalty": "elasticnet", "l1_ratio": None}, "needs l1_ratio"),
        ({"solver": "fast"}, "solver must be one of"),
        ({"multi_class": "ovr"}, "OneVsRestClassifier"),
        ({"max_iter": -1}, "max_iter must be"),
        ({"tol": -1}, "tol must be"),
        ({"fit_intercept": "False"}, "fit_intercept must be True or False"),
        ({"class_weight": "auto"}, "class_weight must be"),
        ({"class_weight": {"1": 2}}, r"keys \['1'\], which are not classes"),
        ({"class_weight": {1: -2}}, r"class_weight\[1\] must be"),
    ],
)
def test_bad_arguments(settings, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**settings).fit(TINY_X, np.arange(10) % 3)


def test_a_penalty_that_overrides_l1_ratio_says_so():
    with pytest.warns(UserWarning, match="overrides l1_ratio"):
        assert LogisticRegression("l2", l1_ratio=1).fit(TINY_X, TINY_Y).coef_.all()


def test_usual_limits_give_the_optimum_and_tiny_ones_stop_early():
    X, y = real_data("wdbc")
    expected = newton(X, y, alpha=1)
    for tol, atol in ((1e-3, 1e-6), (1e-4, 1e-6), (1e-12, 1e-9)):
        model = LogisticRegression(max_iter=100, tol=tol).fit(X, y)
        np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, rtol=0, atol=atol)
    used = model.n_iter_[0]
    assert model.set_params(max_iter=used).fit(X, y).n_iter_ == [used]
    for max_iter in (1, 2, 3):
        with pytest.warns(ConvergenceWarning, match="raise max_iter"):
            assert LogisticRegression(max_iter=max_iter).fit(X, y).n_iter_ == [max_iter]


def test_warm_start_saves_steps_and_survives_new_shapes():
    X, y = real_data("wdbc")
    model = LogisticRegression(warm_start=True)
    assert model.fit(X, y).n_iter_ > model.fit(X, y).n_iter_
    for labels in (TINY_Y, np.arange(10) % 3, np.arange(10) % 3 + 1, TINY_Y):
        for fit_intercept in (True, False):
            cold = LogisticRegression(fit_intercept=fit_intercept).fit(TINY_X, labels)
            model.set_params(fit_intercept=fit_intercept).fit(TINY_X, labels).sparsify()
            np.testing.assert_allclose(
                model.predict_proba(TINY_X), cold.predict_proba(TINY_X), atol=1e-6
            )
            assert model.intercept_.any() == fit_intercept


def test_assigned_coefficients_are_used():
    model = LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = [1, -2], 0, ["no", "yes"]
    assert model.predict([[3, 1], [2, 1], [1, 1]]).tolist() == ["yes", "no", "no"]
    model.fit(TINY_X, TINY_Y).coef_[0, 1] = 5
    expected = probabilities(model.coef_, model.intercept_, TINY_X)
    np.testing.assert_allclose(model.predict_proba(TINY_X)[:, 1], expected)
    assert sp.issparse(model.sparsify().coef_)
    np.testing.assert_allclose(jlr.predict_proba(model.params_, TINY_X), expected)
    assert model.densify().coef_[0, 1] == 5


def test_an_interrupted_fit_leaves_the_last_model(monkeypatch):
    def interrupt(*_args, **_kwargs):
        raise KeyboardInterrupt

    model = LogisticRegression().fit(TINY_X, TINY_Y)
    expected = model.predict(TINY_X)
    monkeypatch.setattr(linear, "solve", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(np.eye(3), list("abc"))
    np.testing.assert_array_equal(model.predict(TINY_X), expected)


def test_a_parallel_search_over_a_pipeline():
    X, y = synthetic(0, 200, 2)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    grid = [{"logisticregression__C": [1e-3, 0.5]}, {"logisticregression__alpha": [1e3, 2.0]}]
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=2, n_jobs=2).fit(X, y)
    scores = search.cv_results_["mean_test_score"]
    np.testing.assert_allclose(scores[:2], scores[2:])
    assert scores[1] > scores[0]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize("wrap", [CalibratedClassifierCV, OneVsRestClassifier])
def test_meta_estimators_answer_as_with_scikit_learns_class(wrap):
    X, y = synthetic(1, 200, 2, 3)
    theirs = sklearn.linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    found, expected = (wrap(each).fit(X, y) for each in (LogisticRegression(), theirs))
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("settings", [{"penalty": "l1"}, {"l1_ratio": 1}])
def test_selection_keeps_the_columns_that_l1_keeps(settings):
    X, y = real_data("wdbc")
    selector = SelectFromModel(LogisticRegression(**settings)).fit(X, y)
    np.testing.assert_array_equal(selector.get_support(), selector.estimator_.coef_[0] != 0)
    assert 0 < selector.get_support().sum() < X.shape[1]
