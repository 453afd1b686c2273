"""Tune ``alpha`` by gradient descent on the validation loss, through the fit itself.

The data are the standardised e-mails of ``spambase``, split into rows to fit, to validate and to
test. The rival is a grid search over eight decades.

Run it with ``python experiments/tuning_alpha.py``.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure
from publish import BLUE, GREY, ORANGE, RED, Numbers, main, panels, table

import jaxlogreg as jlr

DECADES = (-4.0, 4.0)
STARTS = {"descent from 0.001": (-3.0, BLUE), "descent from 1,000": (3.0, RED)}


def descend(value_and_slope: Callable, start: float, n_fits: int) -> Numbers:
    """Take gradient steps of at most two decades, at the rate that the last two slopes suggest."""
    place, (value, slope) = start, value_and_slope(start)
    places, values, rate = [place], [value], 1 / abs(slope)
    for _ in range(n_fits - 1):
        trial = place - np.clip(rate * slope, -2, 2)
        trial_value, trial_slope = value_and_slope(trial)
        places.append(trial)
        values.append(trial_value)
        if trial == place:
            break
        curvature = (trial_slope - slope) / (trial - place)
        rate = 1 / curvature if curvature > 0 else 2 * rate
        if trial_value <= value:
            place, value, slope = trial, trial_value, trial_slope
    return {"alpha": 10 ** np.array(places), "loss": np.array(values)}


def study(n_train: int = 1000, n_fits: int = 8, n_curve: int = 161, seed: int = 0) -> Numbers:
    """Give descent and a grid search the same number of fits, and compare what they find."""
    data = jlr.load_dataset("spambase")
    order = np.random.default_rng(seed).permutation(len(data.y))
    train, (validation, test) = order[:n_train], np.array_split(order[n_train:], 2)
    spread = data.X[train].std(axis=0)
    X, y = (data.X - data.X[train].mean(axis=0)) / np.where(spread > 0, spread, 1), data.y

    def mean_loss(exponent: jax.Array, rows: np.ndarray = validation) -> jax.Array:
        fit = jlr.solve(X[train], y[train], alpha=10**exponent)
        return jlr.loss(fit.params, X[rows], y[rows]) / len(rows)

    def grid(size: int) -> Numbers:
        exponents = np.linspace(*DECADES, size)
        return {"alpha": 10**exponents, "loss": np.array([mean_loss(each) for each in exponents])}

    with jax.enable_x64(True):
        compiled = jax.jit(jax.value_and_grad(mean_loss))

        def value_and_slope(exponent: float) -> np.ndarray:
            return np.array(compiled(jnp.float64(exponent)))

        searches = {
            name: descend(value_and_slope, start, n_fits) for name, (start, _) in STARTS.items()
        }
    searches[f"grid of {n_fits}"] = grid(n_fits)
    curve = searches[f"grid of {n_curve}"] = grid(n_curve)
    for search in searches.values():
        best = search["alpha"][search["loss"].argmin()]
        search.update(best_alpha=best, test_loss=mean_loss(np.log10(best), test))
    return {"searches": searches, "curve": curve, "coarse": searches[f"grid of {n_fits}"]}


def draw(numbers: Numbers) -> Figure:
    """Plot the searches on the validation curve, and their progress by fit."""
    figure, (on_curve, by_fit) = panels(1, 2, size=(5.2, 4))
    curve, coarse, searches = numbers["curve"], numbers["coarse"], numbers["searches"]
    least = min(search["loss"].min() for search in searches.values())
    on_curve.semilogx(curve["alpha"], curve["loss"], color=GREY, linewidth=1)
    on_curve.plot(coarse["alpha"], coarse["loss"], "s", color=ORANGE, label="grid")
    for name, (_, colour) in STARTS.items():
        search = searches[name]
        on_curve.plot(search["alpha"], search["loss"], "o", color=colour, ms=5, label=name)
        excess = np.maximum(np.minimum.accumulate(search["loss"]) - least, 1e-9)
        by_fit.semilogy(np.arange(len(excess)) + 1, excess, "o-", color=colour, label=name)
    for search, style in ((coarse, "-"), (curve, ":")):
        label = f"best of a grid of {len(search['loss'])}"
        by_fit.axhline(search["loss"].min() - least, color=ORANGE, linestyle=style, label=label)
    on_curve.set(xlabel="alpha", ylabel="mean validation loss")
    on_curve.set_title("Descent spends its fits near the minimum")
    by_fit.set(xlabel="fits", ylabel="loss above the best found (at least 1e-9)")
    by_fit.set_title("A few fits do the work of a fine grid")
    on_curve.legend()
    by_fit.legend(loc="lower left")
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate each search's best ``alpha``."""
    rows = [
        (
            name,
            len(search["loss"]),
            search["best_alpha"],
            f"{search['loss'].min():.6f}",
            f"{search['test_loss']:.6f}",
        )
        for name, search in numbers["searches"].items()
    ]
    return table(["search", "fits", "alpha", "validation loss", "test loss"], rows)


if __name__ == "__main__":
    main(__file__, study, draw, describe)
