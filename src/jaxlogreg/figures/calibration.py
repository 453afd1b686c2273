"""Whether events happen as often as a model says."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxlogreg.figures.scales import linear, logarithmic
from jaxlogreg.figures.sheet import COLOURS, GREY, Sheet, styled
from jaxlogreg.model.arrays import Array

RARE = 0.1
"""An event below this rate gets logarithmic axes."""

_Z = 1.959964  # For 95%.
_MOST_BINS = 12


class Bins(NamedTuple):
    """For each bin: the mean probability, the event's rate, and that rate's 95% Wilson interval."""

    predicted: Array
    observed: Array
    low: Array
    high: Array


def calibration_bins(probabilities: Array, happened: Array) -> Bins:
    """Group rows by probability, without looking at what happened. Ties share a bin.

    Bins with equal numbers of rows would put nearly every rare event in the last one. So each holds
    an equal share of a blend of the rows and of their variance, p (1 - p).
    """
    ordered = np.sort(probabilities)
    variance = ordered * (1 - ordered)
    shares = np.cumsum(1 / len(ordered) + 3 * variance / (variance.sum() or 1))
    count = int(np.clip(np.sqrt(min(happened.sum(), (~happened).sum())), 5, _MOST_BINS))
    cuts = ordered[np.searchsorted(shares, shares[-1] * np.arange(1, count) / count)]
    if len(set(cuts)) < len(cuts):  # Ties, as among sure answers: keep the noes from the yeses.
        cuts = np.append(cuts, 0.5)
    bins = np.searchsorted(np.unique(cuts), probabilities)
    rows = np.bincount(bins)
    n = rows[rows > 0]
    predicted, observed = (
        np.bincount(bins, each)[rows > 0] / n for each in (probabilities, happened)
    )
    centre = observed + _Z**2 / (2 * n)
    reach = _Z * np.sqrt(observed * (1 - observed) / n + (_Z / (2 * n)) ** 2)
    low, high = ((centre + sign * reach) / (1 + _Z**2 / n) for sign in (-1, 1))
    return Bins(predicted, observed, np.where(observed > 0, low, 0), high)


@styled
def calibration_figure(probabilities: Array, happened: Array, event: str) -> Figure:
    """Draw how often an event happened against its predicted probability.

    Args:
        probabilities: Shape ``(rows,)``.
        happened: Shape ``(rows,)``, Boolean.
        event: Its name.
    """
    bins = calibration_bins(probabilities, happened)
    scale = linear(0, 1, pad=0.025)
    if 0 < happened.mean() < RARE:
        known = np.r_[bins.predicted, bins.observed[bins.observed > 0]]
        least = min(max(known.min(), 0.1 / len(happened)), RARE / 2)
        scale = logarithmic(least, 1, zero=bool(np.any(bins.observed == 0) or known.min() < least))
    x, y, low, high = map(scale.place, bins)
    points = Line2D(x, y, color=COLOURS[0], marker="o", linewidth=1)
    diagonal = Line2D(
        scale.limits, scale.limits, color=GREY, linestyle=":", linewidth=1.2, zorder=1
    )
    legend = [(points, event), (diagonal, "perfect")]
    sheet = Sheet("Calibration", legend=legend, left=scale.margin)
    (axes,) = sheet.panels
    axes.vlines(x, low, high, color=COLOURS[0], alpha=0.45, linewidth=2.5)
    axes.add_line(diagonal)
    axes.add_line(points)
    sheet.set_axes("predicted probability", scale, "observed frequency", scale)
    return sheet.figure
