"""`infer` against R, against 256-bit arithmetic, and against its own claims of coverage."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2
from support.cases import DATA, TINY_X, TINY_Y, A, B, answers, hard_case, reference_problem

import jaxlogreg as jlr

HARD = answers("hard_cases")


def infer_reference(fit, **settings):
    X, y, given = reference_problem({"weights": None} | fit)
    if fit.get("trials"):
        return jlr.infer(X, y * given["sample_weight"], trials=given["sample_weight"], **settings)
    return jlr.infer(X, y, sample_weight=given["sample_weight"], offset=given["offset"], **settings)


def assert_matches(table, fit):
    got = {"coef": table.coef, "se": table.std_err, "z": table.z, "p": table.p_values("wald")}
    got |= {"wald_ci": table.conf_int("wald")} | table.statistics._asdict()
    for field in got.keys() & fit.keys():
        assert_allclose(got[field], fit[field], rtol=1e-6, atol=1e-300, err_msg=field)
    if fit.get("profile_ci"):
        assert_allclose(table.conf_int("profile"), fit["profile_ci"], rtol=1e-5)


@pytest.mark.parametrize("name", answers("glm"))
def test_binary_fits_match_r(name):
    fit = answers("glm")[name]
    assert_matches(infer_reference(fit), fit)
    assert_allclose(infer_reference(fit, covariance="robust").std_err, fit["se_hc0"], rtol=1e-6)


@pytest.mark.parametrize("name", answers("multinomial"))
def test_multinomial_fits_match_r(name):
    fit = answers("multinomial")[name]
    assert_matches(infer_reference(fit), fit)


@pytest.mark.parametrize("name", answers("firth"))
def test_firth_fits_match_r(name):
    fit = answers("firth")[name]
    table = infer_reference(fit, method="firth")
    assert_matches(table, fit)
    assert_allclose(table.conf_int(), fit["profile_ci"], rtol=1e-5)
    assert_allclose(table.p_value, fit["profile_p"], rtol=1e-6)
    assert "penalised profile likelihood" in str(table)


def test_clustered_errors_match_r():
    fit = answers("glm")["boston_clustered"]
    with (DATA / "boston.csv").open() as stream:
        clusters = [row["tax"] for row in csv.DictReader(stream)]
    for adjust, field in ((False, "se"), (True, "se_adjusted")):
        table = infer_reference(fit, clusters=clusters, adjust_clusters=adjust)
        assert_allclose(table.std_err, fit["cluster"][field], rtol=1e-6)
    assert "G = 66 clusters" in str(table)


@pytest.mark.parametrize("name", HARD)
def test_hard_cases(name):
    X, y, given = hard_case(name)
    case, weight = HARD[name], given["sample_weight"]
    if case["mle"] is None:
        with pytest.raises(jlr.SeparationError) as error:
            jlr.infer(X, y, sample_weight=weight)
        assert error.value.kind == case["separation"]["kind"]
        return
    table = jlr.infer(X, y, sample_weight=weight)
    expected = np.c_[case["mle"]["intercept_se"], case["mle"]["coef_se"]].astype(float)
    expected = expected[0] if len(expected) == 1 else expected[1:]
    assert_allclose(table.std_err, expected, rtol=1e-6)
    assert table.aliased == [f"x{column}" for column in case["aliased"]]
    assert table.classes.tolist() == case["classes"]


@pytest.mark.parametrize(
    ("name", "method"),
    [
        (name, method)
        for name, case in HARD.items()
        for method in ("mle", "firth")[case["mle"] is None :]
        if len(case["classes"]) == 2 and case["shape"][0] <= 2000
    ],
)
def test_profiles_of_hard_cases_surround_the_estimate_and_agree_with_their_tests(name, method):
    X, y, given = hard_case(name)
    table = jlr.infer(X[:, :8], y, method, sample_weight=given["sample_weight"])
    kept = ~np.isnan(table.coef)
    lower, upper = table.conf_int("profile")[kept].T
    assert np.all(
        (lower < table.coef[kept]) & (table.coef[kept] < upper) & np.isfinite(upper - lower)
    )
    assert np.array_equal(table.p_values("profile")[kept] < 0.05, (lower > 0) | (upper < 0))


@pytest.mark.parametrize(
    "name", ["almost_separated", "one_positive_row", "unix_timestamps", "outlier_against_trend"]
)
def test_a_refit_at_a_profile_limit_loses_the_critical_deviance(name):
    X, y, _ = hard_case(name)
    table = jlr.infer(X, y)
    for limit in table.conf_int("profile", level=0.99)[1]:
        held = jlr.solve(X[:, 1:], y, offset=limit * (X[:, 0] - np.median(X[:, 0])))
        lost = 2 * held.objective - table.statistics.deviance
        assert lost == pytest.approx(chi2.ppf(0.99, 1), rel=1e-5)


def test_h8_separation_in_one_group():
    exposed = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1.0])[:, None]
    outcome = np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 1])
    with pytest.raises(jlr.SeparationError, match=r"separation by column 0.*Firth"):
        jlr.infer(exposed, outcome)
    assert_allclose(jlr.infer(exposed, outcome, "firth").coef, np.log([5 / 9, 16.2]), rtol=1e-9)


def test_h9_a_redundant_column():
    table = jlr.infer(np.c_[A, B, 1 - B], TINY_Y)
    assert_allclose([table.coef[1], table.std_err[1]], [0.456156079, 0.304968575], rtol=1e-8)
    assert np.isnan([table.coef[3], table.p_value[3], *table.conf_int("profile")[3]]).all()
    assert "Not estimable" in str(table)
    assert "'x2'" in str(table)


def test_h19_the_defaults_are_those_of_r():
    table = jlr.infer(TINY_X, TINY_Y)
    assert_allclose(table.std_err, [1.865225648, 0.304968575, 1.547692114], rtol=1e-8)
    assert_allclose(table.p_value, [0.282007495, 0.134719385, 0.515626574], rtol=1e-8)
    assert_allclose(table.odds_ratio, [0.134438533, 1.577996618, 0.365621303], rtol=1e-8)
    limits = [[0.003474088, 5.202435637], [0.867993248, 2.868770389], [0.017604901, 7.593279880]]
    assert_allclose(np.exp(table.conf_int()), limits, rtol=1e-6)
    assert "inverse information" in str(table)
    assert "Wald" in str(table)
    robust = jlr.infer(TINY_X, TINY_Y, covariance="robust")
    assert_allclose(robust.std_err, [1.618310152, 0.295099114, 1.604158134], rtol=1e-8)
    assert "HC0" in str(robust)


@pytest.mark.parametrize("method", ["mle", "firth"])
@pytest.mark.parametrize("unit", [1e-9, 1e-200, 1e200])
def test_units_and_origins_change_nothing_else(method, unit):
    plain = jlr.infer(TINY_X, TINY_Y, method, offset=B / 3)
    raw = jlr.infer(np.c_[A + 1.7e9, B * unit], TINY_Y, method, offset=B / 3)
    units = np.array([1, unit])
    assert_allclose(raw.std_err[1:] * units, plain.std_err[1:], rtol=1e-6)
    limits = raw.conf_int("profile")[1:] * units[:, None]
    assert_allclose(limits, plain.conf_int("profile")[1:], rtol=1e-6)


def test_columns_that_agree_to_eight_digits_keep_their_errors():
    plain, near = jlr.infer(TINY_X, TINY_Y), jlr.infer(np.c_[A, A + B * 2.0**-24], TINY_Y)
    assert near.std_err[2] * 2.0**-24 == pytest.approx(plain.std_err[2], rel=1e-6)


def test_firths_likelihood_ratio_keeps_the_larger_determinant():
    design = np.c_[np.ones(10), TINY_X]

    def objective(beta):
        p = expit(design @ np.r_[beta, np.zeros(3 - len(beta))])
        penalty = np.linalg.slogdet(design.T * (p * (1 - p)) @ design)[1] / 2
        return -np.log(np.where(TINY_Y, p, 1 - p)).sum() - penalty

    null, full = (minimize(objective, np.zeros(size)).fun for size in (1, 3))
    large, small = (jlr.infer(X, TINY_Y, "firth") for X in (TINY_X, TINY_X[:, :0]))
    assert large.likelihood_ratio_test(small).statistic == pytest.approx(
        2 * (null - full), rel=1e-6
    )


def test_firth_finds_the_higher_of_two_maxima():
    x = np.r_[np.linspace(-1, 1, 14), 100]
    design, y = np.c_[np.ones(15), x], x > 0

    def penalised(slope, intercept):
        p = expit(intercept + slope * x)
        penalty = np.linalg.slogdet(design.T * (p * (1 - p)) @ design)[1] / 2
        return np.log(np.where(y, p, 1 - p)).sum() + penalty

    slopes, intercepts = np.geomspace(0.001, 30, 60), np.linspace(-1, 1, 11)
    ridge = np.array([max(penalised(a, b) for b in intercepts) for a in slopes])
    assert np.sum((ridge[1:-1] > ridge[:-2]) & (ridge[1:-1] > ridge[2:])) == 2
    table = jlr.infer(x[:, None], y, "firth")
    assert table.statistics.penalised_log_likelihood >= ridge.max()


def test_intervals_cover_at_their_nominal_rate():
    rng, truth, n_runs = np.random.default_rng(5), np.array([-0.5, 0.8, -0.4]), 300
    X = rng.normal(size=(250, 2))
    p = expit(truth[0] + X @ truth[1:])
    covered = []
    for _ in range(n_runs):
        y = rng.uniform(size=250) < p
        table = jlr.infer(X, y)
        # A profile interval covers the truth if the test of the truth, as an offset, accepts it.
        null = jlr.infer(X, y, offset=truth[0] + X @ truth[1:])
        lower, upper = table.conf_int().T
        wald = (lower < truth) & (truth < upper)
        prediction = table.predict(X[:1])
        inside = prediction.lower[0] < p[0] < prediction.upper[0]
        covered.append([*wald, *(null.p_values("profile") > 0.05), inside])
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=3 * np.sqrt(0.95 * 0.05 / n_runs))
