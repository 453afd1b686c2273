"""Far-away points that are classified correctly still move a linear regression's threshold.

Both models tell malignant from benign tumours (``wdbc``) by their radius. The added tumours are
invented: malignant and very large, so that either model already gets them right.

Run it with ``python experiments/linear_against_logistic.py``.
"""

import numpy as np
from matplotlib.figure import Figure
from publish import BLUE, GREY, ORANGE, Numbers, main, panels, table

import jaxlogreg as jlr

COLOURS = {"linear": ORANGE, "logistic": BLUE}


def study(n_added: int = 30, radii: tuple[float, ...] = (20, 30, 40, 60, 80, 120, 160)) -> Numbers:
    """Add large malignant tumours, and refit linear and logistic regression."""
    data = jlr.load_dataset("wdbc")
    X, y = data.X[:, [data.features.index("mean_radius")]], data.y

    def fit_both(rows: np.ndarray, labels: np.ndarray) -> Numbers:
        models = {
            "linear": jlr.least_squares(rows, labels),
            "logistic": jlr.solve(rows, labels).params,
        }
        return {
            name: {
                "params": params,
                "threshold": -params.intercept / params.coef[0],
                "accuracy": np.mean(jlr.predict(params, X) == y),
            }
            for name, params in models.items()
        }

    added = [
        {"radius": radius}
        | fit_both(np.r_[X, np.full((n_added, 1), radius)], np.r_[y, np.ones(n_added)])
        for radius in radii
    ]
    return {"X": X, "y": y, "n_added": n_added, "before": fit_both(X, y), "after": added}


def draw(numbers: Numbers) -> Figure:
    """Plot both fits before and after, and their accuracy by the distance of the added points."""
    figure, (left, middle, right) = panels(1, 3)
    after = numbers["after"]
    shown = after[len(after) // 2]
    grid = np.linspace(0, 1.08 * shown["radius"], 400)[:, None]
    for axes, fits in ((left, numbers["before"]), (middle, shown)):
        axes.plot(numbers["X"], numbers["y"], "|", color=GREY, alpha=0.3)
        curves = {
            "linear": (jlr.logits(fits["linear"]["params"], grid) + 1) / 2,
            "logistic": jlr.predict_proba(fits["logistic"]["params"], grid),
        }
        for name, curve in curves.items():
            threshold = fits[name]["threshold"]
            axes.plot(grid, curve, color=COLOURS[name], label=f"{name}: cuts at {threshold:.1f}")
            axes.plot(threshold, 0.5, "o", color=COLOURS[name])
        axes.axhline(0.5, color=GREY, linestyle=":", linewidth=1)
        axes.set(xlabel="radius of the cell nuclei", ylabel="fitted value (1 is malignant)")
        axes.set_ylim(-0.15, 1.3)
        axes.legend(loc="lower right")
    middle.plot(shown["radius"], 1, "D", color="black")
    middle.annotate(
        "added", (shown["radius"], 1), (0, -15), textcoords="offset points", ha="center"
    )
    left.set_title("On the real tumours, the two agree")
    middle.set_title(
        f"With {numbers['n_added']} more at radius {shown['radius']:g}, the line tilts"
    )
    for name, colour in COLOURS.items():
        accuracy = [fits[name]["accuracy"] for fits in after]
        right.plot([fits["radius"] for fits in after], accuracy, "o-", color=colour, label=name)
    right.set(xlabel="radius of the added points", ylabel="accuracy on the real tumours")
    right.set_title("The further they lie, the worse it gets")
    right.legend(loc="center right")
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate each model's threshold and accuracy."""
    keys = [(name, key) for name in COLOURS for key in ("threshold", "accuracy")]
    return table(
        ["added at radius", *(f"{name} {key}" for name, key in keys)],
        [
            [fits.get("radius", "none"), *(fits[name][key] for name, key in keys)]
            for fits in (numbers["before"], *numbers["after"])
        ],
    )


if __name__ == "__main__":
    main(__file__, study, draw, describe)
