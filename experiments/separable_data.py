"""On separable data the weights grow without bound, and a penalty stops them.

By their petals (``iris``), setosa and versicolor are separable; versicolor and virginica are not.

Run it with ``python experiments/separable_data.py``.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from publish import BLUE, GREEN, ORANGE, PURPLE, RED, SKY, Numbers, main, panels, table

import jaxlogreg as jlr

SPECIES = {"setosa": (BLUE, "o"), "versicolor": (ORANGE, "s"), "virginica": (GREEN, "^")}


def study(steps: int = 100_000) -> Numbers:
    """Test two pairs of species for separability, and follow the weights on the separable one."""
    data = jlr.load_dataset("iris")
    pairs = []
    for first in (0, 1):
        rows = np.isin(data.y, [first, first + 1])
        X, y = data.X[rows, 2:], data.y[rows] - first
        answer = jlr.check_separability(X, y)._asdict()
        pairs.append({"species": data.classes[first : first + 2], "X": X, "y": y, **answer})

    X, y = pairs[0]["X"], pairs[0]["y"]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    marks = np.unique(np.geomspace(1, steps, 80).round().astype(int))
    runs = []
    for alpha in (0.0, 0.001, 0.03, 1.0):
        run = jlr.train(jlr.init_params(2), X, y, steps=steps + 1, alpha=alpha, keep_params=True)
        fit = jlr.solve(X, y, alpha=alpha)
        runs.append(
            {
                "alpha": alpha,
                "norm": np.linalg.norm(run.history.params.coef[marks], axis=1),
                "objective": run.history.loss[marks],
                "status_of_solve": str(fit.status),
                "norm_at_optimum": np.linalg.norm(fit.params.coef) if fit.converged else None,
            }
        )
    return {"pairs": pairs, "steps": marks, "runs": runs}


def draw_pair(axes: Axes, pair: Numbers) -> None:
    """Plot two species with the proof that they do, or do not, separate."""
    X, y = pair["X"], pair["y"]
    for label, species in enumerate(pair["species"]):
        colour, marker = SPECIES[species]
        axes.plot(*X[y == label].T, marker, color=colour, ms=4, alpha=0.6, label=species)
        if not pair["separable"]:
            corners = X[(y == label) & (pair["weights"] > 0)]
            axes.fill(*corners.T, facecolor=(colour, 0.2), edgecolor=colour, linewidth=1.5)
    if pair["separable"]:
        coef, intercept = pair["params"]
        middle = X.mean(axis=0)
        on_line = middle - (middle @ coef + intercept) / (coef @ coef) * coef
        axes.axline(
            on_line,
            on_line + coef[::-1] * [1, -1] / np.abs(coef).sum() / 10,
            color="black",
            linewidth=1.2,
            label="hyperplane",
        )
        axes.set_title("Separable: a hyperplane proves it")
    else:
        axes.plot(*pair["point"], "*", color="black", ms=10, label="in both hulls")
        axes.set_title("Not separable: the convex hulls meet")
    axes.set(xlabel="petal length (cm)", ylabel="petal width (cm)")
    axes.legend(loc="lower right")


def draw(numbers: Numbers) -> Figure:
    """Plot both pairs, and the weights and the objective by step."""
    figure, (apart, mixed, norms, objectives) = panels(2, 2, size=(5.2, 3.7))
    draw_pair(apart, numbers["pairs"][0])
    draw_pair(mixed, numbers["pairs"][1])
    for run, colour in zip(numbers["runs"], (RED, PURPLE, SKY, "black"), strict=True):
        norms.semilogx(
            numbers["steps"], run["norm"], color=colour, label=f"alpha = {run['alpha']:g}"
        )
        objectives.loglog(
            numbers["steps"], run["objective"], color=colour, label=f"alpha = {run['alpha']:g}"
        )
        if run["norm_at_optimum"] is not None:
            norms.axhline(run["norm_at_optimum"], color=colour, linestyle=":", linewidth=1)
    norms.set(xlabel="step on the separable pair", ylabel="length of the weights")
    norms.set_title("Only a penalty stops the weights (dotted: optimum)")
    objectives.set(xlabel="step on the separable pair", ylabel="objective")
    objectives.set_title("Without one, the loss nears 0 and has no minimum")
    norms.legend(loc="upper left")
    objectives.legend(loc="lower left")
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate the two tests, and the weights at the middle mark and at the end."""
    tests = [(" and ".join(pair["species"]), pair["separable"]) for pair in numbers["pairs"]]
    marks = [len(numbers["steps"]) // 2, -1]
    header = ["alpha", *(f"length at step {numbers['steps'][mark]:,}" for mark in marks)]
    runs = [
        (
            run["alpha"],
            *run["norm"][marks],
            run["norm_at_optimum"] or "none",
            run["status_of_solve"],
        )
        for run in numbers["runs"]
    ]
    header += ["at the optimum", "solve"]
    return f"{table(['species', 'separable'], tests)}\n\n{table(header, runs)}"


if __name__ == "__main__":
    main(__file__, study, draw, describe)
