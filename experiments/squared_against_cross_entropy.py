"""Why logistic regression is not fitted by squared error.

The squared error of a sigmoid is bounded, is not convex, and is flat where the model is
confidently wrong. The data are the standardised radius and texture of the tumours in ``wdbc``.

Run it with ``python experiments/squared_against_cross_entropy.py``.
"""

from collections.abc import Callable

import jax
import numpy as np
from matplotlib.figure import Figure
from publish import BLUE, GREY, ORANGE, Numbers, main, panels, table

import jaxlogreg as jlr

LOSSES = {"cross-entropy": jlr.loss, "squared": jlr.squared_loss}
COLOURS = {"cross-entropy": BLUE, "squared": ORANGE}


def along(
    loss: Callable, params: jlr.Params, X: np.ndarray, y: np.ndarray, t: np.ndarray
) -> Numbers:
    """Return the mean loss at each multiple ``t`` of ``params``, with its slope and curvature."""

    def value(multiple: float) -> float:
        return loss(jax.tree.map(lambda leaf: multiple * leaf, params), X, y) / len(y)

    parts = {"value": value, "slope": jax.grad(value), "curvature": jax.hessian(value)}
    with jax.enable_x64(True):
        found = jax.jit(jax.vmap(lambda each: {key: f(each) for key, f in parts.items()}))(t)
    return jax.tree.map(np.asarray, found)


def study(steps: int = 3000, confidence: float = 20) -> Numbers:
    """Compare the two losses on one row, along a line, and from a confidently wrong start."""
    data = jlr.load_dataset("wdbc")
    X, y = data.X[:, :2], data.y
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    optimum = jlr.solve(X, y).params
    wrong = jax.tree.map(lambda leaf: -confidence * leaf, optimum)
    logits, multiples = np.linspace(-8, 8, 321), np.linspace(-2, 3, 201)
    spread = np.linalg.norm(np.c_[np.ones(len(X)), X], 2) ** 2
    losses = {}
    for name, loss in LOSSES.items():
        # With a single input of 1, the multiple of a unit coefficient is the row's logit.
        one_row = along(
            loss, jlr.Params(np.ones(1), np.zeros(())), np.ones((1, 1)), np.ones(1), logits
        )
        rate = 1 / (spread * np.abs(one_row["curvature"]).max())  # Each loss's own safe step.
        errors = {}
        for start, params in (("zero", jlr.Params(np.zeros(2), np.zeros(()))), ("wrong", wrong)):
            run = jlr.train(
                params, X, y, loss=loss, learning_rate=rate, steps=steps, keep_params=True
            )
            path = run.history.params
            errors[start] = np.mean((X @ path.coef.T + path.intercept[None] >= 0) != y[:, None], 0)
        line = along(loss, optimum, X, y, multiples)
        losses[name] = {"one_row": one_row, "line": line, "rate": rate, "error_by_step": errors}
    return {"logits": logits, "multiples": multiples, "confidence": confidence, "losses": losses}


def draw(numbers: Numbers) -> Figure:
    """Plot one row's cost and slope, the loss along a line, and the descents."""
    figure, (cost, slope, line, descent) = panels(2, 2, size=(5.2, 3.7))
    logits, multiples = numbers["logits"], numbers["multiples"]
    probability = 1 / (1 + np.exp(-logits))
    for name, found in numbers["losses"].items():
        colour, one_row, errors = COLOURS[name], found["one_row"], found["error_by_step"]
        cost.plot(probability, one_row["value"], color=colour, label=f"{name}, y = 1")
        cost.plot(1 - probability, one_row["value"], "--", color=colour, label=f"{name}, y = 0")
        slope.plot(logits, -one_row["slope"], color=colour, label=name)
        height = found["line"]["value"] / found["line"]["value"].max()
        line.plot(multiples, height, color=colour, label=name)
        descent.plot(errors["wrong"], color=colour, label=f"{name}, wrong start")
        descent.plot(errors["zero"], "--", color=colour, label=f"{name}, from 0")
    squared = numbers["losses"]["squared"]["line"]["value"]
    ends = [0, np.abs(multiples).argmin()]
    line.plot(
        multiples[ends],
        squared[ends] / squared.max(),
        "o:",
        color=GREY,
        linewidth=1.2,
        label="a chord below the curve",
    )
    cost.set(xlabel="predicted probability of class 1", ylabel="cost of one row", ylim=(0, 5))
    cost.set_title("A squared error costs at most 1/2")
    slope.set(xlabel="logit of a row of class 1", ylabel="minus the slope of its cost")
    slope.set_title("It stops pulling when the row is very wrong")
    line.set(xlabel="multiple of the fitted parameters", ylabel="loss, as a share of its largest")
    line.set_title("It is not convex")
    descent.set(
        xlabel="step of gradient descent", ylabel="share of rows misclassified", ylim=(0, 1)
    )
    descent.set_title(f"It stalls when started at -{numbers['confidence']:g} times the fit")
    cost.legend(loc="upper center")
    for axes in (slope, line):
        axes.legend(loc="upper right")
    descent.set_xscale("symlog", linthresh=1, linscale=0.4)
    descent.set_xlim(left=0)
    descent.legend(loc="center right", fontsize=8)
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate the extremes of each loss."""
    logit = numbers["logits"][0]
    measures = {
        f"cost of a row of class 1 at logit {logit:g}": lambda f: f["one_row"]["value"][0],
        "its slope": lambda f: f["one_row"]["slope"][0],
        "least curvature along the line": lambda f: f["line"]["curvature"].min(),
        "last error rate, from 0": lambda f: f["error_by_step"]["zero"][-1],
        "last error rate, from the wrong start": lambda f: f["error_by_step"]["wrong"][-1],
    }
    found = numbers["losses"]
    return table(["", *found], [[key, *map(f, found.values())] for key, f in measures.items()])


if __name__ == "__main__":
    main(__file__, study, draw, describe)
