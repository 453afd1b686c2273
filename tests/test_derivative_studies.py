"""The studies that differentiate through a fit show their claims, at a reduced size."""

from numpy.testing import assert_allclose
from support.studies import run_study


def test_a_few_steps_of_descent_tune_alpha_as_well_as_a_fine_grid(tmp_path):
    searches = run_study("tuning_alpha", tmp_path, n_train=400, n_curve=41)["searches"]
    low, high, coarse, fine = searches.values()
    assert_allclose(low["best_alpha"], high["best_alpha"], rtol=0.05)
    assert max(min(low["loss"]), min(high["loss"])) <= min(fine["loss"]) < min(coarse["loss"])


def test_influence_finds_wrong_labels_and_beats_the_loss_when_they_lean_one_way(tmp_path):
    noises = run_study("mislabelled_rows", tmp_path, n_train=1000, n_trials=2)["noises"]
    even, leaning = ({name: each["found"][5] for name, each in n.items()} for n in noises.values())
    assert even["own loss"] > even["influence"] > 3 * even["random"]
    assert leaning["influence"] > leaning["own loss"] + 0.15 > leaning["random"] + 0.3
