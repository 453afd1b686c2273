"""Each study shows its claim, at a reduced size."""

from support.studies import run_study


def test_units_slow_gradient_descent_and_not_solve(tmp_path):
    runs = run_study("gradient_descent_and_units", tmp_path)["runs"]
    assert runs[0]["gap_by_step"][-1] < 1e-8
    assert runs[-1]["gap_by_step"][-1] > 100
    assert len({run["steps_of_solve"] for run in runs}) == 1
