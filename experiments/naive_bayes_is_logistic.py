"""Gaussian naive Bayes with shared variance is a logistic model, though not the one `solve` fits.

With a variance for each class, it is a logistic model on x and its squares. The data are the
tumours of ``wdbc``: all 30 columns for the identities, and two for the picture of the boundaries.

Run it with ``python experiments/naive_bayes_is_logistic.py``.
"""

import numpy as np
from matplotlib.figure import Figure
from publish import BLUE, GREEN, ORANGE, PURPLE, Numbers, main, panels, table

import jaxlogreg as jlr

SHOWN = ("mean_radius", "mean_concave_points")


def with_squares(X: np.ndarray) -> np.ndarray:
    """Return the columns and their squares."""
    return jlr.expand_polynomial(X, 2, interactions=False)


def by_bayes_rule(model: jlr.NaiveBayes, X: np.ndarray) -> np.ndarray:
    """Return the log-odds as the definition gives them: prior times normal densities."""
    variances = np.broadcast_to(model.variance, model.mean.shape)
    joint = [
        np.log(prior) - np.sum((X - mean) ** 2 / variance + np.log(2 * np.pi * variance), 1) / 2
        for prior, mean, variance in zip(model.prior, model.mean, variances, strict=True)
    ]
    return joint[1] - joint[0]


def study() -> Numbers:
    """Convert both kinds of naive Bayes to logistic models, and compare them with Bayes' rule."""
    data = jlr.load_dataset("wdbc")
    X, y = data.X, data.y
    shared, per_class = jlr.fit_naive_bayes(X, y, shared_variance=True), jlr.fit_naive_bayes(X, y)
    identities = {}
    for name, model, params, columns in (
        ("shared variance", shared, jlr.naive_bayes_to_logistic(shared), X),
        ("variance per class", per_class, jlr.naive_bayes_to_quadratic(per_class), with_squares(X)),
    ):
        difference = jlr.predict_proba(model, X) - jlr.predict_proba(params, columns)
        identities[name] = {
            "by_bayes_rule": by_bayes_rule(model, X),
            "logits": jlr.logits(params, columns),
            "largest_difference_in_probability": np.abs(difference).max(),
        }

    pair = X[:, [data.features.index(name) for name in SHOWN]]
    models = {
        "shared variance": jlr.naive_bayes_to_logistic(
            jlr.fit_naive_bayes(pair, y, shared_variance=True)
        ),
        "variance per class": jlr.naive_bayes_to_quadratic(jlr.fit_naive_bayes(pair, y)),
        "logistic regression": jlr.solve(pair, y).params,
    }
    counts = jlr.count_parameters(len(SHOWN))
    sizes = (counts.shared_variance, counts.per_class_variance, counts.logistic)
    boundaries = {
        name: {
            "params": params,
            "parameters": size,
            "log_loss": jlr.loss(params, with_squares(pair)[:, : len(params.coef)], y) / len(y),
        }
        for (name, params), size in zip(models.items(), sizes, strict=True)
    }
    return {
        "identities": identities,
        "X": pair,
        "y": y,
        "classes": data.classes,
        "boundaries": boundaries,
    }


def draw(numbers: Numbers) -> Figure:
    """Plot each identity, and the three boundaries."""
    figure, (*pair, plane) = panels(1, 3, size=(4.4, 4.4))
    titles = ("Shared variance: logistic in x", "Variance per class: logistic in x and x²")
    for axes, title, found in zip(pair, titles, numbers["identities"].values(), strict=True):
        axes.axline((0, 0), slope=1, color="black", linewidth=0.8, label="equality")
        axes.plot(found["by_bayes_rule"], found["logits"], "o", ms=4, alpha=0.4, label="a tumour")
        axes.set(
            xlabel="log-odds by Bayes' rule, 30 columns", ylabel="logit of the converted model"
        )
        axes.set_title(title)
        difference = found["largest_difference_in_probability"]
        axes.legend(
            loc="upper left", title=f"probabilities differ by {difference:.0e}", alignment="left"
        )

    X, y = numbers["X"], numbers["y"]
    for label, style in enumerate(
        ({"marker": "o", "color": BLUE}, {"marker": "^", "color": ORANGE})
    ):
        plane.plot(
            *X[y == label].T,
            linestyle="",
            ms=3,
            alpha=0.5,
            label=numbers["classes"][label],
            **style,
        )
    grid = np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 200).T)
    columns = with_squares(np.column_stack([axis.ravel() for axis in grid]))
    styles = ((GREEN, "-"), (PURPLE, "-."), ("black", "--"))
    for (name, found), (colour, dashes) in zip(numbers["boundaries"].items(), styles, strict=True):
        params = found["params"]
        logits = jlr.logits(params, columns[:, : len(params.coef)]).reshape(grid[0].shape)
        plane.contour(*grid, logits, [0], colors=colour, linestyles=dashes, zorder=3)
        plane.plot([], [], dashes, color=colour, label=name)
    plane.set(xlabel=SHOWN[0].replace("_", " "), ylabel=SHOWN[1].replace("_", " "))
    plane.set_title("On two columns: two lines and a curve")
    plane.set_ylim(top=1.25 * X[:, 1].max())
    plane.legend(loc="upper left")
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate the error of each identity, and the three models on two columns."""
    identities = table(
        ["naive Bayes on 30 columns", "largest difference from its logistic form"],
        [
            (name, f["largest_difference_in_probability"])
            for name, f in numbers["identities"].items()
        ],
    )
    boundaries = table(
        ["model on 2 columns", "parameters", "mean log loss"],
        [(name, f["parameters"], f["log_loss"]) for name, f in numbers["boundaries"].items()],
    )
    return f"{identities}\n\n{boundaries}"


if __name__ == "__main__":
    main(__file__, study, draw, describe)
