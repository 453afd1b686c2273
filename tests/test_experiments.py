"""Each study shows its claim, at a reduced size."""

import numpy as np
from numpy.testing import assert_allclose
from support.cases import answers
from support.studies import run_study


def test_far_points_move_linear_regression_and_not_logistic(tmp_path):
    numbers = run_study("linear_against_logistic", tmp_path, radii=(30, 80))
    before, (near, far) = numbers["before"], numbers["after"]
    assert abs(before["linear"]["accuracy"] - before["logistic"]["accuracy"]) < 0.01
    assert before["linear"]["accuracy"] > near["linear"]["accuracy"] > far["linear"]["accuracy"]
    assert far["linear"]["accuracy"] < 0.7
    assert_allclose(far["logistic"]["threshold"], before["logistic"]["threshold"], rtol=1e-5)


def test_the_squared_loss_is_bounded_not_convex_and_stalls(tmp_path):
    losses = run_study("squared_against_cross_entropy", tmp_path, steps=300)["losses"]
    entropy, squared = losses["cross-entropy"], losses["squared"]
    assert max(squared["one_row"]["value"]) < 0.5 < 8 < max(entropy["one_row"]["value"])
    assert min(squared["line"]["curvature"]) < 0 < min(entropy["line"]["curvature"])
    assert squared["error_by_step"]["wrong"][-1] > 0.8
    assert squared["error_by_step"]["zero"][-1] < 0.12
    assert entropy["error_by_step"]["wrong"][-1] < 0.12


def test_the_taylor_expansion_gives_the_direction_the_safe_rate_and_newtons_step(tmp_path):
    numbers = run_study("taylor_expansion", tmp_path, n_rates=10)
    directions, line, sweep, gaps = (
        {key: np.array(each) for key, each in numbers[part].items()}
        for part in ("directions", "line", "sweep", "gap_by_step")
    )
    assert directions["angle"][directions["change"].argmin()] == 0
    between = (line["first_order"] < line["loss"]) & (line["loss"] < line["second_order"])
    assert between[line["rate"] > 0].all()
    safe = sweep["rate"] < 2 / numbers["smoothness"]
    too_large = sweep["rate"] > 2 / numbers["curvature_at_optimum"]
    assert set(sweep["always_falls"][safe]) == {True}
    assert sweep["last_gap"][too_large].min() > 0.1
    assert gaps["newton"][7] < 1e-9 < 1 < gaps["descent"][7]


def test_weights_grow_on_separable_data_until_a_penalty_stops_them(tmp_path):
    numbers = run_study("separable_data", tmp_path, steps=10_000)
    assert [pair["separable"] for pair in numbers["pairs"]] == [True, False]
    free, *_, penalised = numbers["runs"]
    assert free["status_of_solve"] == "separated"
    assert np.min(np.diff(free["norm"]) / np.diff(np.log(numbers["steps"]))) > 0.5
    assert_allclose(penalised["norm"][-10:], penalised["norm_at_optimum"], rtol=1e-5)


def test_proportions_give_the_fit_of_r_and_of_single_trials(tmp_path):
    numbers = run_study("odds_and_proportions", tmp_path)
    intercept, slope = next(f for f in answers("glm").values() if f["data"] == "menarche")["coef"]
    for key in ("params", "params_from_each_girl"):
        assert_allclose(np.hstack(numbers[key]), [slope, intercept], rtol=1e-6)
    odds = np.array(numbers["fitted"]["odds"])  # Ten to a year.
    assert_allclose(odds[10:] / odds[:-10], numbers["odds_ratio_per_year"])


def test_naive_bayes_is_a_logistic_model_but_not_the_fitted_one(tmp_path):
    numbers = run_study("naive_bayes_is_logistic", tmp_path)
    for identity in numbers["identities"].values():
        assert identity["largest_difference_in_probability"] < 1e-10
        assert_allclose(identity["logits"], identity["by_bayes_rule"], atol=1e-9)
    models = numbers["boundaries"]
    assert [model["parameters"] for model in models.values()] == [7, 9, 3]
    assert models["logistic regression"]["log_loss"] < 0.9 * models["shared variance"]["log_loss"]


def test_units_slow_gradient_descent_and_not_solve(tmp_path):
    runs = run_study("gradient_descent_and_units", tmp_path, steps=8000)["runs"]
    assert runs[0]["gap_by_step"][-1] < 1e-8
    assert runs[-1]["gap_by_step"][-1] > 100
    assert len({run["steps_of_solve"] for run in runs}) == 1
