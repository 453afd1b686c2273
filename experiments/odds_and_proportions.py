"""The simple logistic model: the log-odds of a binomial proportion are a straight line.

The data (``tests/data/menarche.csv``; Milicer and Szczotka, 1966) count, in 25 age groups, how many
of 3,918 Warsaw girls had reached menarche.

Run it with ``python experiments/odds_and_proportions.py``.
"""

import numpy as np
from matplotlib.figure import Figure
from publish import BLUE, GREY, ORANGE, UNBUNDLED_DATA, Numbers, main, panels, table

import jaxlogreg as jlr


def on_three_scales(p: np.ndarray) -> Numbers:
    """Return probabilities with their odds and log-odds."""
    return {"probability": p, "odds": jlr.odds(p), "log-odds": jlr.log_odds(p)}


def study() -> Numbers:
    """Fit the proportions with their trials, and again with one row for each girl."""
    age, trials, successes = np.loadtxt(
        UNBUNDLED_DATA / "menarche.csv", delimiter=",", skiprows=1
    ).T
    y, weight = jlr.binomial_proportions(successes, trials)
    params = jlr.solve(age[:, None], y, sample_weight=weight).params
    copies = np.r_[successes, trials - successes].astype(int)
    each_girl = (
        np.repeat(np.r_[age, age], copies)[:, None],
        np.repeat([1, 0], len(age)).repeat(copies),
    )
    ages = np.linspace(9, 18, 91)
    return {
        "params": params,
        "params_from_each_girl": jlr.solve(*each_girl).params,
        "odds_ratio_per_year": jlr.odds_ratios(params)[0],
        "age_at_even_odds": -params.intercept / params.coef[0],
        "observed": {"age": age, "trials": trials, **on_three_scales(y)},
        "fitted": {"age": ages, **on_three_scales(jlr.predict_proba(params, ages[:, None]))},
    }


def draw(numbers: Numbers) -> Figure:
    """Plot the groups and the fit as probability, odds and log-odds."""
    figure, all_axes = panels(1, 3, sharex=True)
    observed, fitted, (coef, intercept) = numbers["observed"], numbers["fitted"], numbers["params"]
    titles = {
        "probability": f"Probability: one half at {numbers['age_at_even_odds']:.1f} years",
        "odds": f"Odds: times {numbers['odds_ratio_per_year']:.2f} each year",
        "log-odds": f"Log-odds: {intercept:.2f} + {coef[0]:.3f} age",
    }
    for axes, (scale, title) in zip(all_axes, titles.items(), strict=True):
        finite = np.isfinite(observed[scale])
        axes.plot(fitted["age"], fitted[scale], color=BLUE, label="fit")
        axes.scatter(
            observed["age"][finite],
            observed[scale][finite],
            observed["trials"][finite] / 5,
            color=ORANGE,
            alpha=0.8,
            linewidths=0,
            zorder=3,
            label="age group (area: girls)",
        )
        axes.set(xlabel="age (years)", ylabel=f"{scale} of menarche")
        axes.set_title(title)
    top = 1.15 * observed["odds"][np.isfinite(observed["odds"])].max()
    all_axes[1].set_ylim(-0.04 * top, top)
    all_axes[1].legend(loc="upper left")
    left_out = np.isinf(observed["log-odds"]).sum()
    note = f"{left_out} groups at 0% or 100% have\ninfinite log-odds, and are fitted too"
    all_axes[2].text(
        0.03, 0.97, note, transform=all_axes[2].transAxes, va="top", color=GREY, size=9
    )
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate the groups, and the two fits."""
    observed = numbers["observed"]
    fits = [
        (name, numbers[key].intercept, numbers[key].coef[0], jlr.odds_ratios(numbers[key])[0])
        for name, key in (("proportions", "params"), ("one row a girl", "params_from_each_girl"))
    ]
    groups = table(list(observed), zip(*observed.values(), strict=True))
    return f"{groups}\n\n{table(['fitted to', 'intercept', 'slope', 'odds ratio'], fits)}"


if __name__ == "__main__":
    main(__file__, study, draw, describe)
