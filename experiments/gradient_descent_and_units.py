"""How the units of one column slow gradient descent, and leave `solve` alone.

Run it with ``python experiments/gradient_descent_and_units.py``.
"""

import numpy as np

import jaxlogreg as jlr


def study(steps: int = 1000) -> dict[float, tuple[float, int]]:
    """Return, for each unit, the gap that gradient descent leaves and the steps of `solve`."""
    rng = np.random.default_rng(0)
    standard = rng.normal(size=(1000, 3))
    y = rng.logistic(size=1000) < standard @ [1.0, -2.0, 0.5]
    results = {}
    for unit in (1.0, 10.0, 100.0, 1000.0):
        X = standard * [unit, 1, 1]
        fit, run = jlr.solve(X, y), jlr.train(jlr.init_params(3), X, y, steps=steps)
        results[unit] = (max(float(run.objective - fit.objective), 0), fit.steps)
    return results


if __name__ == "__main__":
    print("unit   gap after 1,000 steps of descent   steps of solve")
    for unit, (gap, steps) in study().items():
        print(f"{unit:<6g} {gap:<34.1e} {steps}")
