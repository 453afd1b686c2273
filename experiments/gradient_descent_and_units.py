"""How the units of one column slow gradient descent, and leave `solve` alone.

The data are the tumour measurements of ``breast_cancer_original``, standardised; one column is
then multiplied by a constant, which changes no fitted probability.

Run it with ``python experiments/gradient_descent_and_units.py``.
"""

import numpy as np
from matplotlib.figure import Figure
from publish import Numbers, main, panels, table

import jaxlogreg as jlr


def study(steps: int = 10_000) -> Numbers:
    """Rescale one column, and measure the gap that descent leaves and the steps of solve."""
    data = jlr.load_dataset("breast_cancer_original", complete_rows=True)
    standard = (data.X - data.X.mean(axis=0)) / data.X.std(axis=0)
    runs = []
    for unit in (1, 10, 100, 1000):
        X = standard.copy()
        X[:, 0] *= unit
        fit = jlr.solve(X, data.y)
        run = jlr.train(jlr.init_params(X.shape[1]), X, data.y, steps=steps)
        gap = np.maximum(np.r_[run.history.loss, run.objective] - fit.objective, 0)
        runs.append({"unit": unit, "steps_of_solve": fit.steps, "gap_by_step": gap})
    return {"column": data.features[0], "steps": steps, "runs": runs}


def draw(numbers: Numbers) -> Figure:
    """Plot the gap by step for each unit."""
    figure, (axes,) = panels(1, 1, size=(8.5, 4))
    for run in numbers["runs"]:
        label = f"times {run['unit']:,} (solve takes {run['steps_of_solve']} steps)"
        axes.semilogy(run["gap_by_step"], label=label)
    axes.set(xlabel="step of gradient descent", ylabel="loss above the optimum", ylim=(1e-8, 1e3))
    axes.set_title("One column in other units stalls gradient descent")
    figure.legend(title=numbers["column"], loc="outside right center", reverse=True)
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate the last gap."""
    return table(
        ["unit", f"gap after {numbers['steps']:,} steps of descent", "steps of solve"],
        [(run["unit"], run["gap_by_step"][-1], run["steps_of_solve"]) for run in numbers["runs"]],
    )


if __name__ == "__main__":
    main(__file__, study, draw, describe)
