"""What the Taylor expansion of the loss says about a step: its direction, its length, and Newton's.

The model has two parameters, the intercept and the slope on the standardised radius of the tumours
in ``wdbc``. Every derivative comes from autodiff.

Run it with ``python experiments/taylor_expansion.py``.
"""

import jax
import numpy as np
from matplotlib.figure import Figure
from publish import BLUE, GREEN, GREY, ORANGE, Numbers, main, panels, table

import jaxlogreg as jlr

RADIUS = 0.1


@jax.enable_x64(True)
def study(steps: int = 200, n_rates: int = 60) -> Numbers:
    """Compare the loss with its expansions, sweep the learning rate, and race Newton's method."""
    data = jlr.load_dataset("wdbc")
    X, y = data.X[:, [data.features.index("mean_radius")]], data.y
    X = (X - X.mean()) / X.std()

    def loss(theta: np.ndarray) -> float:
        return jlr.loss(jlr.Params(theta[1:], theta[0]), X, y)

    losses = jax.jit(jax.vmap(loss))
    derivatives = jax.jit(
        lambda theta: (loss(theta), jax.grad(loss)(theta), jax.hessian(loss)(theta))
    )
    value, gradient, hessian = map(np.asarray, derivatives(np.zeros(2)))
    # Every probability is 1/2 at zero, where the curvature is therefore the largest it can be.
    smoothness = np.linalg.eigvalsh(hessian)[-1]

    angles = np.linspace(-180, 180, 73)
    turned = np.arctan2(-gradient[1], -gradient[0]) + np.radians(angles)
    moves = RADIUS * np.c_[np.cos(turned), np.sin(turned)]
    directions = {
        "angle": angles,
        "change": np.asarray(losses(moves)) - value,
        "first_order": moves @ gradient,
    }

    rates = np.linspace(0, 3, len(angles)) / smoothness
    first_order = value - rates * (gradient @ gradient)
    line = {
        "rate": rates,
        "loss": np.asarray(losses(-np.outer(rates, gradient))),
        "first_order": first_order,
        "second_order": first_order + rates**2 / 2 * (gradient @ hessian @ gradient),
    }

    least = jlr.solve(X, y).objective
    theta, newton = np.zeros(2), []
    for _ in range(10):
        here, slope, curvature = map(np.asarray, derivatives(theta))
        newton.append(here - least)
        theta = theta - np.linalg.solve(curvature, slope)

    def gaps(rate: float) -> np.ndarray:
        run = jlr.train(jlr.init_params(1), X, y, steps=steps, learning_rate=rate)
        return run.history.loss - least

    rates = np.geomspace(0.25, 64, n_rates) / smoothness
    histories = np.array([gaps(rate) for rate in rates])
    sweep = {
        "rate": rates,
        "last_gap": histories[:, -10:].max(axis=1),  # A run that bounces may end near by chance.
        "always_falls": np.all(np.diff(histories) <= 1e-12 * value, axis=1),
    }
    return {
        "steps": steps,
        "smoothness": smoothness,
        "curvature_at_optimum": np.linalg.eigvalsh(curvature)[-1],
        "directions": directions,
        "line": line,
        "sweep": sweep,
        "gap_by_step": {"newton": np.array(newton), "descent": gaps(1 / smoothness)},
    }


def draw(numbers: Numbers) -> Figure:
    """Plot the change by direction and by rate, the sweep of rates, and the race."""
    figure, (around, ahead, rates, race) = panels(2, 2, size=(5.2, 3.7))
    directions, line, sweep = numbers["directions"], numbers["line"], numbers["sweep"]
    L, floor = numbers["smoothness"], 1e-12

    around.plot(directions["angle"], directions["change"], label="loss")
    around.plot(directions["angle"], directions["first_order"], "--", label="first order")
    around.set(xlabel="angle from the negative gradient (degrees)", xticks=range(-180, 181, 90))
    around.set(ylabel=f"change in loss over a step of {RADIUS}")
    around.set_title("The negative gradient descends fastest")
    around.legend(loc="upper center")

    ahead.plot(L * line["rate"], line["loss"], label="loss")
    ahead.plot(L * line["rate"], line["first_order"], "--", label="first order")
    ahead.plot(L * line["rate"], line["second_order"], "-.", label="second order, curvature L")
    ahead.axhline(line["loss"][0], color=GREY, linestyle=":", linewidth=1)
    ahead.set(xlabel="learning rate, in units of 1 / L", ylabel="loss after one step")
    ahead.set_ylim(0, 1.6 * line["loss"][0])
    ahead.set_title("The upper bound descends until 2 / L")
    ahead.legend(loc="upper left")

    gap, falls = np.maximum(sweep["last_gap"], floor), sweep["always_falls"]
    rates.loglog(
        L * sweep["rate"][falls], gap[falls], "o", ms=4, color=BLUE, label="every step falls"
    )
    rates.loglog(
        L * sweep["rate"][~falls], gap[~falls], "x", ms=5, color=ORANGE, label="some steps rise"
    )
    rates.axvline(2, color=GREEN, linewidth=1.2, label="2 / L")
    limit = 2 * L / numbers["curvature_at_optimum"]
    rates.axvline(
        limit, color=GREY, linestyle="--", linewidth=1.2, label="2 / curvature\nat the optimum"
    )
    rates.set(
        xlabel="learning rate, in units of 1 / L",
        ylabel=f"worst gap in the last 10 of {numbers['steps']:,} steps",
    )
    rates.set_xscale("log", base=2)
    rates.xaxis.set_major_formatter("{x:g}")
    rates.set_title("Below 2 / L is safe; past the dashes, no convergence")
    rates.legend(loc="lower right")

    for name, style, label in (
        ("descent", "-", "gradient descent at 1 / L"),
        ("newton", "o-", "Newton's step"),
    ):
        gap = np.maximum(numbers["gap_by_step"][name], floor)
        race.semilogy(gap, style, ms=4, label=label)
    race.set_xscale("symlog", linthresh=1, linscale=0.4)
    race.set(xlabel="step", ylabel="loss above the optimum", xlim=(0, None))
    race.set_title("Newton's step minimises the second-order model")
    race.legend(loc="upper right")
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate the best direction, the limits on the rate, and the steps to the optimum."""
    directions, sweep = numbers["directions"], numbers["sweep"]
    rows = [
        (
            "best angle from the negative gradient",
            directions["angle"][directions["change"].argmin()],
        ),
        ("2 / L, safe from any start", 2 / numbers["smoothness"]),
        (
            "largest rate tried at which every step falls",
            sweep["rate"][sweep["always_falls"]].max(),
        ),
        ("2 / curvature at the optimum", 2 / numbers["curvature_at_optimum"]),
    ]
    for name, gaps in numbers["gap_by_step"].items():
        rows.append((f"steps with a gap above 1e-9, {name}", np.sum(gaps > 1e-9)))
    return table(["measure", "value"], rows)


if __name__ == "__main__":
    main(__file__, study, draw, describe)
