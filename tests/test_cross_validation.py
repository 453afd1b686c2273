"""`alpha_grid`, `cross_validate` and `LogisticRegressionCV`."""

import jax
import numpy as np
import pytest
import scipy.sparse as sp
import sklearn
from sklearn import metrics
from sklearn.exceptions import ConvergenceWarning, UndefinedMetricWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold
from support.cases import TINY_X, TINY_Y, real_data, synthetic
from support.oracle import assert_optimal, probabilities

import jaxlogreg as jlr
from jaxlogreg import LogisticRegression, LogisticRegressionCV

ALPHAS = [0.1, 300.0, 10.0]
EVEN, ODD = np.arange(0, 10, 2), np.arange(1, 10, 2)


def problem(seed=0, n_classes=2):
    X, y = synthetic(seed, 120, 3, n_classes)
    rng = np.random.default_rng(seed)
    return (X + 1) * (rng.random(X.shape) < 0.7), y, rng.integers(0, 4, len(y))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("n_classes", "l1_ratio"), [(2, 1), (3, 0.4)])
def test_an_l1_grid_starts_where_the_last_coefficient_leaves(n_classes, l1_ratio, fit_intercept):
    X, y, weight = problem(1, n_classes)
    first = jlr.alpha_grid(X, y, n_classes, l1_ratio, weight, fit_intercept)[0]
    for factor in (1, 0.999):
        fit = jlr.solve(X, y, n_classes, factor * first, l1_ratio, weight, None, fit_intercept)
        assert fit.params.coef.any() == (factor < 1)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_grid_follows_units_but_not_storage_or_copies(l1_ratio):
    X, y, weight = problem(2, 3)
    grid = jlr.alpha_grid(X, y, 3, l1_ratio, weight)
    assert np.all(np.diff(grid) < 0)
    for found in (
        jlr.alpha_grid(sp.coo_array(X), y, 3, l1_ratio, weight),
        jlr.alpha_grid(X.repeat(weight, axis=0), y.repeat(weight), 3, l1_ratio),
        jlr.alpha_grid(X * 1e6, y, 3, l1_ratio, weight) / 1e6 ** (2 - l1_ratio),
    ):
        np.testing.assert_allclose(found, grid)
    light, plain = (jlr.alpha_grid(X, y, 3, l1_ratio, np.full(120, each)) for each in (1e-6, 1))
    np.testing.assert_allclose(light, 1e-6 * plain)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("name", ["wdbc", "iris"])
def test_the_best_value_is_inside_the_default_grid(name, standardize):
    X, y = real_data(name, standardize=standardize)
    model = LogisticRegressionCV().fit(X, y)
    assert model.alphas_[-2] < model.alpha_ < model.alphas_[1]


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_are_those_of_separate_fits(n_classes, store):
    X, y, weight = problem(3, n_classes)
    rng = np.random.default_rng(3)
    offset = rng.normal(size=len(y) if n_classes == 2 else (len(y), n_classes))
    folds = [(rng.integers(0, 80, 80), np.arange(80, 120)), (np.arange(120) >= 50, [*range(50)])]
    given = {"n_classes": n_classes, "sample_weight": weight, "offset": offset}
    result = jlr.cross_validate(store(X), y, ALPHAS, folds=folds, **given)
    for (train, test), losses in zip(folds, result.log_loss, strict=True):
        for alpha, loss in zip(ALPHAS, losses, strict=True):
            fit = jlr.solve(X[train], y[train], n_classes, alpha, 0, weight[train], offset[train])
            p = probabilities(*fit.params, X[test], offset[test])
            assert loss == pytest.approx(metrics.log_loss(y[test], p, sample_weight=weight[test]))
    assert result.alpha == ALPHAS[result.log_loss.mean(axis=0).argmin()]
    assert_optimal(result.fit, X, y, alpha=result.alpha, **given)


def test_the_cores_folds_are_shuffled_stratified_and_seeded():
    X, y = problem()[0], np.repeat([0, 1, 2], [59, 59, 2])
    first, again, other = (jlr.cross_validate(X, y, 3, 3, seed=seed) for seed in (0, 0, 1))
    assert not first.missing.any()
    np.testing.assert_array_equal(first.log_loss, again.log_loss)
    assert not np.allclose(first.log_loss, other.log_loss)
    with pytest.raises(ValueError, match="only 120 rows"):
        jlr.cross_validate(X, y, 3, 3, folds=121)
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(jlr.cross_validate)(TINY_X, TINY_Y)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "neg_brier_score"])
def test_a_class_absent_from_a_training_fold(scoring):
    y = np.array([0, 0, 1, 0, 0, 1, 1, 0, 1, 2])
    model = LogisticRegressionCV(alphas=[1.0], cv=[(EVEN, ODD), (ODD, EVEN)], scoring=scoring)
    with pytest.warns(UserWarning, match="class 2 is missing"):
        model.fit(TINY_X, y)
    expected = [[0.650904663, 0.341608304, 0.007487034]]
    np.testing.assert_allclose(model.predict_proba([[5, 1]]), expected, rtol=1e-5)
    assert np.isfinite(model.scores_).all()


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_training_fold_of_one_class(l1_ratio, refit):
    model = LogisticRegressionCV(alphas=ALPHAS, l1_ratios=[l1_ratio], cv=KFold(2), refit=refit)
    with pytest.warns(UserWarning, match="class 'late' is missing"):
        model.fit(TINY_X, ["early"] * 8 + ["late"] * 2)
    assert np.isfinite(model.scores_).all()
    assert model.predict_proba(TINY_X)[-1, 1] > 0.1


@pytest.mark.parametrize("scoring", [None, "accuracy", "roc_auc", "f1"])
def test_it_scores_and_chooses_as_a_grid_search_does(scoring):
    X, y, weight = problem(4)
    labels, ratios = np.array(["no", "yes"])[y], [0.0, 0.5]
    model = LogisticRegressionCV(alphas=ALPHAS, l1_ratios=ratios, cv=3, scoring=scoring)
    model.fit(X, labels, weight + 1)
    grid = {"alpha": ALPHAS, "l1_ratio": ratios}
    search = GridSearchCV(LogisticRegression(), grid, cv=3, scoring=scoring or "neg_log_loss")
    expected = search.fit(X, y, sample_weight=weight + 1).cv_results_["mean_test_score"]
    np.testing.assert_allclose(model.scores_.mean(axis=0).T.ravel(), expected, atol=1e-6)
    chosen = model.scores_[:, ratios.index(model.l1_ratio_), ALPHAS.index(model.alpha_)]
    assert chosen.mean() == pytest.approx(search.best_score_)
    assert (model.n_iter_.shape, model.coefs_paths_.shape) == ((3, 2, 3), (3, 2, 3, 1, 4))
    single = LogisticRegression(alpha=model.alpha_, l1_ratio=model.l1_ratio_).fit(X, y, weight + 1)
    np.testing.assert_allclose(model.predict_proba(X), single.predict_proba(X), atol=1e-6)


def test_score_is_the_accuracy_unless_scoring_is_given():
    X, y, _ = problem()
    model = LogisticRegressionCV(alphas=[1.0]).fit(X, y)
    assert model.score(X, y) == np.mean(model.predict(X) == y)
    loss = metrics.log_loss(y, model.predict_proba(X))
    assert model.set_params(scoring="neg_log_loss").score(X, y) == pytest.approx(-loss)


def test_callable_scorers_and_ties():
    X, y, weight = problem()
    model = LogisticRegressionCV(alphas=ALPHAS, scoring=lambda *_: 1.0)
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        assert model.fit(X, y, weight).alpha_ == max(ALPHAS)
    named = model.set_params(scoring=metrics.make_scorer(metrics.recall_score, pos_label="no"))
    found = named.fit(X, np.array(["no", "yes"])[y]).scores_
    np.testing.assert_allclose(found, model.set_params(scoring="recall").fit(X, 1 - y).scores_)


def test_folds_without_a_score_are_left_out():
    X, y, _ = problem()
    rows = np.argsort(y, kind="stable")
    folds = [(rows[5:], rows[:5]), (rows[::2], rows[1::2])]
    model = LogisticRegressionCV(alphas=ALPHAS, cv=folds, scoring="roc_auc")
    with pytest.warns(UndefinedMetricWarning):
        model.fit(X, y)
    assert model.scores_[1, 0, ALPHAS.index(model.alpha_)] == model.scores_[1].max()
    with pytest.warns(UndefinedMetricWarning), pytest.raises(ValueError, match="NaN on every"):
        model.set_params(cv=folds[:1]).fit(X, y)


def test_every_form_of_cv():
    X, y, weight = problem()
    groups = np.arange(len(y)) % 7

    def scores(cv, **params):
        return LogisticRegressionCV(alphas=[1.0], cv=cv).fit(X, y, weight, **params).scores_

    np.testing.assert_array_equal(scores(None), scores(StratifiedKFold(5)))
    expected = scores(GroupKFold(3).split(X, y, groups))
    np.testing.assert_array_equal(scores(GroupKFold(3), groups=groups), expected)
    with sklearn.config_context(enable_metadata_routing=True):
        np.testing.assert_array_equal(scores(GroupKFold(3), groups=groups), expected)


def test_metadata_reaches_a_scorer_that_requests_it():
    def total(_y, _predicted, cost):
        return cost.sum()

    with sklearn.config_context(enable_metadata_routing=True):
        scorer = metrics.make_scorer(total).set_score_request(cost=True)
        model = LogisticRegressionCV(alphas=[1.0], cv=[(EVEN, ODD)], scoring=scorer)
        assert model.fit(TINY_X, TINY_Y, cost=np.arange(10)).scores_.item() == ODD.sum()
        assert model.score(TINY_X, TINY_Y, cost=np.arange(10)) == 45
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(TINY_X, TINY_Y, cost=np.arange(10))


def test_without_a_refit_the_best_fits_are_averaged():
    X, y, _ = problem(5, 3)
    model = LogisticRegressionCV(alphas=ALPHAS, refit=False).fit(X, y)
    best = model.scores_[:, 0].argmax(axis=1)
    expected = model.coefs_paths_[np.arange(5), 0, best].mean(axis=0)
    np.testing.assert_allclose(np.c_[model.coef_, model.intercept_], expected)
    assert model.alpha_ == pytest.approx(np.take(ALPHAS, best).mean())


def test_older_arguments_and_attributes():
    X, y, _ = problem(5, 3)
    model = LogisticRegressionCV(Cs=[0.5, np.inf], penalty="l1", solver="saga").fit(X, y)
    assert (model.alphas_.tolist(), model.Cs_.tolist()) == ([2, 0], [0.5, np.inf])
    assert (model.l1_ratio_, 1 / model.C_) == (1, model.alpha_)
    model = LogisticRegressionCV(Cs=4, use_legacy_attributes=True, fit_intercept=False).fit(X, y)
    assert (model.scores_[2].shape, model.coefs_paths_[2].shape) == ((5, 4, 1), (5, 4, 1, 3))
    assert model.C_.shape == (3,)


def test_folds_that_end_short_give_one_warning():
    X, y, _ = problem()
    with pytest.warns(ConvergenceWarning, match="of the folds' 15 fits.*raise max_iter") as seen:
        LogisticRegressionCV(alphas=ALPHAS, max_iter=1, refit=False).fit(X, y)
    assert len(seen) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alphas": [1.0], "Cs": [1.0]}, "either alphas or Cs"),
        ({"alphas": 0}, "at least 1"),
        ({"alphas": []}, "alphas must be"),
        ({"alphas": 0.1}, "alphas must be"),
        ({"alphas": [1, -1]}, "alphas must be"),
        ({"Cs": [0]}, "Cs must be above 0"),
        ({"l1_ratios": []}, "l1_ratios must be"),
        ({"l1_ratios": [2]}, "l1_ratios must be"),
        ({"scoring": ["f1"]}, "scoring must be"),
        ({"cv": iter([])}, "cv gave no folds"),
        ({"cv": [(EVEN, ODD + 1)]}, "fold 0 of cv must be"),
        ({"cv": [([], ODD)]}, "no training rows"),
        ({"cv": [(EVEN, [])]}, "holds out no rows"),
    ],
)
def test_bad_arguments(settings, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegressionCV(**settings).fit(TINY_X, TINY_Y)
