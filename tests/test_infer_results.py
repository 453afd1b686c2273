"""What a table offers beyond its coefficients, and the input that `infer` refuses."""

import importlib

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax
from scipy.stats import chi2
from support.cases import TINY_X, TINY_Y, A, B, synthetic

import jaxlogreg as jlr


def probabilities(coef, X):
    scores = np.c_[np.ones(len(X)), X] @ coef.reshape(-1, 1 + X.shape[1]).T
    return softmax(np.c_[np.zeros(len(X)), scores], axis=1)


def delta_method(function, table):
    """Return a function of the coefficients with its standard errors, by finite differences."""
    coef = table.coef.ravel()
    steps = 1e-4 * np.eye(len(coef))
    jacobian = np.stack([function(coef + h) - function(coef - h) for h in steps], axis=-1) / 2e-4
    return function(coef), np.sqrt(((jacobian @ table.covariance_matrix()) * jacobian).sum(axis=-1))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_effects_and_predictions_match_finite_differences(n_classes):
    X, y = synthetic(0, 200, 3, n_classes)
    X = np.c_[X[:, 0] + 3, X[:, 1] > 0.5, X[:, 1] < -0.5]
    weight = 1 + np.arange(200) % 3
    frame = pd.DataFrame(X, columns=["age", "race=b", "race=c"])
    table = jlr.infer(frame, y, sample_weight=weight, covariance="robust")
    shown = 1 if n_classes == 2 else slice(None)

    def effects(coef):
        def mean(rows):
            return np.average(probabilities(coef, rows), axis=0, weights=weight)

        base = X * [1, 0, 0]
        slope = (mean(X + np.array([1e-4, 0, 0])) - mean(X - [1e-4, 0, 0])) / 2e-4
        return np.stack([slope, *(mean(base + h) - mean(base) for h in np.eye(3)[1:])], -1)[shown]

    found = table.marginal_effects()
    assert_allclose([found.effect, found.std_err], delta_method(effects, table), rtol=1e-5)
    assert found.is_discrete.tolist() == [False, True, True]
    assert not table.marginal_effects(discrete=False).is_discrete.any()

    found = table.predict(frame[["race=c", "age", "race=b"]][:5], level=0.9)
    expected = delta_method(lambda coef: probabilities(coef, X[:5])[:, shown], table)
    assert_allclose([found.probability, found.std_err], expected, rtol=1e-6)
    centre, error = delta_method(lambda coef: logit(probabilities(coef, X[:5])[:, shown]), table)
    assert_allclose(found.upper, expit(centre + 1.6448536 * error), rtol=1e-6)


def test_a_row_that_breaks_a_dependence_has_no_prediction():
    table = jlr.infer(np.c_[A, B, 1 - B], TINY_Y)
    found = table.predict([[5, 1, 0], [5, 1, 1]]).probability
    assert_allclose(found, [jlr.infer(TINY_X, TINY_Y).predict([[5, 1]]).probability[0], np.nan])
    assert np.isnan(table.marginal_effects().effect).tolist() == [False, False, True]


@pytest.mark.parametrize("method", ["mle", "firth"])
def test_counts_and_frequencies_equal_the_rows_that_they_stand_for(method):
    trials, successes = np.arange(10) % 4, np.array([0, 0, 1, 1, 0, 1, 1, 2, 0, 1])
    rows = np.repeat(np.r_[TINY_X, TINY_X], np.r_[successes, trials - successes], axis=0)
    labels = np.arange(len(rows)) < successes.sum()
    plain = jlr.infer(np.r_[rows, rows], np.r_[labels, labels], method)
    counted = jlr.infer(TINY_X, successes, method, trials=trials, sample_weight=np.full(10, 2))
    assert_allclose(counted.conf_int(), plain.conf_int(), rtol=1e-7)
    assert counted.statistics.mcfadden_r2 == pytest.approx(plain.statistics.mcfadden_r2)
    fit = plain.statistics
    assert fit.bic == pytest.approx(fit.deviance + 3 * np.log(2 * len(rows)))
    assert fit.mcfadden_r2 == pytest.approx(1 - fit.deviance / fit.null_deviance)


def test_a_constant_column_stands_in_for_the_intercept():
    X, y = synthetic(1, 200, 2, 3)
    offset = np.random.default_rng(0).normal(size=(200, 3))
    plain = jlr.infer(X, y, offset=offset)
    bare = jlr.infer(
        scipy.sparse.csr_array(np.c_[np.ones(200), X]), y, offset=offset, fit_intercept=False
    )
    assert_allclose(bare.conf_int("profile"), plain.conf_int("profile"), rtol=1e-6)
    null = -np.log(softmax(offset, axis=1)[np.arange(200), y]).sum()
    assert bare.statistics.null_deviance == pytest.approx(2 * null)
    assert plain.statistics.null_deviance == pytest.approx(
        jlr.infer(X[:, :0], y, offset=offset).statistics.deviance
    )


def test_the_likelihood_ratio_needs_nested_models_of_the_same_rows():
    X, y = synthetic(2, 200, 3, 3)
    large, small = jlr.infer(X, y), jlr.infer(X[:, :1] + X[:, 1:2], y)
    statistic = small.statistics.deviance - large.statistics.deviance
    expected = (statistic, 4, chi2.sf(statistic, 4))
    assert large.likelihood_ratio_test(small) == pytest.approx(expected)
    assert small.likelihood_ratio_test(large) == pytest.approx(expected)
    for other, message in [
        (jlr.infer(X[1:, :1], y[1:]), "same rows"),
        (jlr.infer(X[:, :1], y[::-1]), "same rows"),
        (jlr.infer(X[:, :1] ** 2, y), "not nested"),
        (jlr.infer(X[:, :1], y, covariance="robust"), "ignore the robust"),
    ]:
        with pytest.raises(ValueError, match=message):
            large.likelihood_ratio_test(other)


def test_the_bootstrap_agrees_with_the_covariance_of_its_unit():
    X, y = synthetic(3, 200, 2)
    grouped = {"sample_weight": np.full(200, 4)}
    trials = {"y": 4 * y, "trials": 4}
    for settings, unit in [
        (grouped, "rows"),
        (grouped | {"clusters": np.arange(200) // 2}, "clusters"),
        (trials, "trials"),
        (trials | {"covariance": "robust"}, "rows"),
        ({"method": "firth"}, "rows"),
    ]:
        table = jlr.infer(X, **({"y": y} | settings))
        result = table.bootstrap(300, seed=1)
        assert (result.unit, result.failures) == (unit, {})
        assert_allclose(result.std_err, table.std_err, rtol=0.2)
        assert_allclose(result.conf_int(), table.conf_int("wald"), atol=table.std_err.max())
    assert np.array_equal(table.bootstrap(3, seed=1).coef, result.coef[:3])


def test_the_bootstrap_reports_resamples_without_an_estimate():
    X, y = synthetic(3, 200, 2)
    X[:, 1], y[:2] = np.arange(200) < 2, (0, 1)
    with pytest.warns(UserWarning, match="no estimate"):
        result = jlr.infer(X, y, sample_weight=np.ones(200)).bootstrap(60)
    assert result.failures.keys() == {"separated", "dependent"}
    assert np.isnan(result.coef[~result.converged]).all()
    assert np.isfinite(result.std_err).all()


def test_a_summary_keeps_names_as_text_and_numbers_legible():
    frame = pl.DataFrame({"<b>\x1b[2J": A * 1e-9, "big": B * 1e12})
    table = jlr.infer(frame, np.where(TINY_Y, "yes", "no"))
    text, page = str(table.summary()), table.summary()._repr_html_()
    assert all(part in text for part in (r"<b>\x1b[2J", "4.562e+08", "-1.006e-12", "'yes' against"))
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert table.summary().to_frame()["std_err"].tolist() == table.std_err.tolist()
    assert table.summary().to_frame("polars")["term"].to_list() == ["intercept", *frame.columns]
    assert table.plot().axes


def test_several_classes_have_a_row_for_each_class_and_term():
    X, y = synthetic(2, 200, 3, 3)
    table = jlr.infer(X, np.array(["a", "b", "c"])[y])
    frame = table.summary().to_frame().set_index(["class", "term"])
    assert frame.loc[("c", "x1"), "upper"] == table.conf_int()[1, 2, 1]
    assert table.plot().axes


@pytest.mark.parametrize("method", ["mle", "firth"])
def test_a_missing_value_in_an_array_is_named_unless_its_row_has_no_weight(method):
    X = np.c_[A, np.where(A == 5, np.nan, B)]
    with pytest.raises(ValueError, match=r"NaN .* column 1, row 4"):
        jlr.infer(X, TINY_Y, method, sample_weight=A != 1)
    expected = jlr.infer(TINY_X[A != 5], TINY_Y[A != 5], method).coef
    assert_allclose(jlr.infer(X, TINY_Y, method, sample_weight=A != 5).coef, expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "ridge"}, "method must be"),
        ({"y": np.zeros(10)}, "only one class"),
        ({"y": TINY_Y[1:]}, "y has shape"),
        ({"y": A / 10}, "trials"),
        ({"y": A / 10, "trials": 3}, "whole number"),
        ({"y": A, "trials": 3}, "at most trials"),
        ({"y": 0 * A, "trials": 3}, "all successes or all failures"),
        ({"y": A % 3, "method": "firth"}, "two classes"),
        ({"sample_weight": -A}, "at least 0"),
        ({"covariance": "cluster"}, "needs clusters"),
        ({"clusters": np.zeros(10)}, "at least two"),
        ({"clusters": B, "method": "firth"}, "no robust"),
        ({"X": np.zeros((10, 9000))}, "8,192"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        jlr.infer(**({"X": TINY_X, "y": TINY_Y} | settings))


def test_a_fit_that_stops_short_gives_no_table(monkeypatch):
    estimation = importlib.import_module("jaxlogreg.inference.estimation")
    monkeypatch.setattr(estimation, "solve", lambda *a, **k: jlr.solve(*a, **k, max_steps=1))
    with pytest.raises(jlr.ConvergenceError, match="did not converge"):
        jlr.infer(TINY_X, TINY_Y)


def test_a_new_shape_compiles_nothing(compilations):
    str(jlr.infer(*synthetic(0, 200, 3), covariance="robust"))
    compilations.clear()
    str(jlr.infer(*synthetic(0, 180, 5), covariance="robust"))
    assert not compilations


@pytest.mark.parametrize("name", ["y", "sample_weight", "offset", "clusters"])
def test_an_index_in_another_order_is_refused(name):
    X, y = synthetic(0, 200, 3, 2)
    frame, y = pd.DataFrame(X).sample(frac=1, random_state=0), pd.Series(y)
    arguments = {"y": y[frame.index].to_numpy(), name: y}
    with pytest.raises(ValueError, match=f"X and {name} have the same index in different orders"):
        jlr.infer(frame, **arguments)


def test_rows_are_otherwise_paired_by_position():
    X, y = synthetic(0, 200, 3, 2)
    frame, expected = pd.DataFrame(X, index=np.arange(200)[::-1]), jlr.infer(X, y).coef
    for index in (frame.index, frame.index + 1, pd.MultiIndex.from_arrays([y, y])):
        assert_allclose(jlr.infer(frame, pd.Series(y, index)).coef, expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_categorical_outcome_keeps_the_order_of_its_levels(n_classes):
    X, y = synthetic(0, 200, 3, n_classes)
    levels = ["low", "mid", "high"][-n_classes:]
    labels, declared = [levels[each] for each in y], ["unused", *levels]
    for outcome in (pd.Categorical(labels, declared), pl.Series(labels, dtype=pl.Enum(declared))):
        table = jlr.infer(X, outcome)
        assert table.classes.tolist() == levels
        assert_allclose(table.coef, jlr.infer(X, y).coef)


def test_a_categorical_column_is_not_given_one_slope():
    table = jlr.infer(pd.DataFrame({"site": pd.Categorical([1, 2, 3])}), [2, 8, 5], trials=10)
    assert table.names == ["intercept", "site=2", "site=3"]
    assert_allclose(table.odds_ratio, [0.25, 16, 4])


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_effects_of_a_full_set_of_indicators_are_against_the_last(fit_intercept):
    frame = pd.DataFrame(np.eye(3), columns=["site=a", "site=b", "site=c"])
    effects = jlr.infer(frame, [2, 7, 4], trials=10, fit_intercept=fit_intercept).marginal_effects()
    assert_allclose(effects.effect, [-0.2, 0.3, np.nan])
    assert_allclose(effects.std_err, np.sqrt([0.016 + 0.024, 0.021 + 0.024, np.nan]))


@pytest.mark.parametrize("seed", [16, 19, 37])
def test_firths_profile_passes_saddles_and_nearly_singular_information(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.integers(0, 4, 24), rng.random(24) < 0.2, rng.standard_t(2, 24).round(1)]
    y = (0.7 * X @ rng.normal(size=(3, 2)) + rng.gumbel(size=(24, 2))).argmax(axis=1)
    X = X * 2.0 ** rng.integers(-30, 30, 3)
    weight = 10.0 ** rng.integers(0, 5, 24) if seed % 2 else None
    table = jlr.infer(X, y, "firth", sample_weight=weight)
    assert np.array_equal(table.p_value < 0.05, table.conf_int().prod(axis=-1) > 0)
