import runpy
from pathlib import Path

EXPERIMENTS = Path(__file__).parents[1] / "experiments"


def test_units_slow_gradient_descent_and_not_solve():
    results = runpy.run_path(str(EXPERIMENTS / "gradient_descent_and_units.py"))["study"]()
    gaps, steps = zip(*results.values(), strict=True)
    assert gaps[0] < 1e-8
    assert gaps[-1] > 100
    assert len(set(steps)) == 1
