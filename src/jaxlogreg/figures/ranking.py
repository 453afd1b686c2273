"""ROC and precision-recall curves."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxlogreg.figures.lines import Line, outline
from jaxlogreg.figures.scales import linear
from jaxlogreg.figures.sheet import GREY, INK, MARKERS, Sheet, look, styled
from jaxlogreg.figures.text import fit, number
from jaxlogreg.model.arrays import Array


class Ranking(NamedTuple):
    """How one class's rows rank against the rest. Both kinds of row must occur.

    Attributes:
        name: The class.
        hits: Shape ``(thresholds,)``: its rows at or above each falling threshold, ending with all.
        false_alarms: The same for the other rows.
    """

    name: str
    hits: Array
    false_alarms: Array


def rank(name: str, scores: Array, members: Array) -> Ranking:
    """Rank rows by score; ``members`` marks those of the class. Tied rows share one threshold."""
    order = np.argsort(-scores)
    ordered = scores[order]
    ends = np.flatnonzero(np.r_[ordered[1:] != ordered[:-1], True])
    hits = np.cumsum(members[order])[ends]
    return Ranking(name, hits, ends + 1 - hits)


Choices = Mapping[str, tuple[int, int]]
"""The hits and false alarms of the first ranking at some chosen thresholds, by their names."""


@styled
def roc_figure(rankings: Sequence[Ranking], choices: Choices) -> Figure:
    """Draw the true positive rate against the false positive rate."""
    curves = []
    for each in rankings:
        line = Line(np.r_[0, each.false_alarms / each.false_alarms[-1]], np.r_[0, _recall(each)])
        curves.append((f"{_name(each, rankings)}: AUC {np.trapezoid(line.y, line.x):.3f}", line))
    positives, negatives = rankings[0].hits[-1], rankings[0].false_alarms[-1]
    marks = {name: (false / negatives, hits / positives) for name, (hits, false) in choices.items()}
    names = ("ROC curve", "false positive rate", "true positive rate (recall)")
    return _draw(names, curves, marks, {"chance": (0.0, 1.0)}, "default")


@styled
def precision_recall_figure(rankings: Sequence[Ranking], choices: Choices) -> Figure:
    """Draw precision against recall, as the steps whose area is the average precision."""
    curves = []
    for each in rankings:
        precision = each.hits / (each.hits + each.false_alarms)
        line = Line(np.r_[0, _recall(each)], np.r_[precision[0], precision])
        curves.append((f"{_name(each, rankings)}: AP {np.diff(line.x) @ precision:.3f}", line))
    marks = {
        name: (hits / rankings[0].hits[-1], hits / (hits + false))
        for name, (hits, false) in choices.items()
        if hits + false
    }
    rate = float(np.mean([line.y[-1] for _, line in curves]))
    chance = f"{'base' if len(curves) == 1 else 'mean base'} rate {number(rate)}"
    names = ("Precision and recall", "recall", "precision")
    return _draw(names, curves, marks, {chance: (rate, rate)}, "steps-pre")


def _recall(ranking: Ranking) -> Array:
    return ranking.hits / ranking.hits[-1]


def _name(ranking: Ranking, rankings: Sequence[Ranking]) -> str:
    return fit(ranking.name, 3.0 if len(rankings) == 1 else 1.6)


def _draw(
    names: tuple[str, str, str],
    curves: list[tuple[str, Line]],
    marks: dict[str, tuple[float, float]],
    guides: dict[str, tuple[float, float]],
    drawstyle: Literal["default", "steps-pre"],
) -> Figure:
    heading, x_name, y_name = names
    parts = [
        (Line2D(*outline(line.x, line.y), drawstyle=drawstyle, **look(index, marker="")), name)
        for index, (name, line) in enumerate(curves)
    ]
    parts += [
        (Line2D([0, 1], ends, color=GREY, linestyle=":", linewidth=1.2, zorder=1), name)
        for name, ends in guides.items()
    ]
    parts += [
        (Line2D([x], [y], marker=shape, linestyle="", color=INK, mfc="white", mew=1.4), name)
        for shape, (name, (x, y)) in zip(MARKERS, marks.items(), strict=False)
    ]
    unit = linear(0, 1, pad=0.025)
    legend: list[tuple[Artist, str]] = list(parts)
    sheet = Sheet(heading, legend=legend, left=unit.margin)
    for artist, _ in parts:
        sheet.panels[0].add_line(artist)
    sheet.set_axes(x_name, unit, y_name, unit)
    return sheet.figure
