"""Odds ratios with their intervals, on a logarithmic axis."""

from collections.abc import Sequence

import numpy as np
from jax.typing import ArrayLike
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import NullLocator

from jaxlogreg.figures.scales import categories, logarithmic
from jaxlogreg.figures.sheet import COLOURS, GREY, INK, Sheet, styled
from jaxlogreg.figures.text import fit, number, width_of
from jaxlogreg.model.arrays import Array

MOST_TERMS = 100
_ROW, _PANEL, _LONGEST_NAME = 0.24, 3.2, 2.4  # In inches.
_FARTHEST = 1e100
# One interval may stretch the axis this many times beyond the estimates, before it is cut off.
_LONGEST_REACH = 1e3


@styled
def draw_forest(
    names: Sequence[str], odds_ratios: ArrayLike, lower: ArrayLike, upper: ArrayLike
) -> Figure:
    """Draw a row for each of the first `MOST_TERMS` terms.

    An interval that is infinite, or runs off the axis, ends in an arrow. NaN is left undrawn.
    """
    arrays = [np.asarray(each, np.float64) for each in (odds_ratios, lower, upper)]
    if not len(names) or any(each.shape != (len(names),) for each in arrays):
        raise ValueError(
            f"a forest plot needs some terms, each with a ratio and two limits, but there are "
            f"{len(names)} names and the shapes are {[each.shape for each in arrays]}"
        )
    values = np.array(arrays)[:, :MOST_TERMS]
    heading = "Odds ratios"
    if len(names) > MOST_TERMS:
        heading += f": the first {MOST_TERMS} of {len(names):,} terms"
    y = categories([fit(str(name), _LONGEST_NAME) for name in names[:MOST_TERMS]], downward=True)
    notes = [_note(*term) for term in values.T]
    left, right = y.margin - 0.2, max(map(width_of, notes)) + 0.3
    height = max(_ROW * len(notes), 0.6)
    sheet = Sheet(heading, left=left, right=right, height=height, width=left + _PANEL + right)
    (axes,) = sheet.panels
    x = logarithmic(*_span(values), ticks=7).uncrowded(_PANEL)
    sheet.set_axes("odds ratio", x, "", y)
    # A true logarithmic axis, so that users can add to the figure in odds ratios.
    axes.set_xlim(*np.power(10, x.limits))
    axes.set_xscale("log")
    axes.set_xticks(np.power(10.0, x.ticks), x.labels)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.axvline(1, color=GREY, linewidth=0.9)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)
    axes.tick_params("y", length=0, pad=8)
    _draw_terms(axes, values)
    for row, note in enumerate(notes):
        axes.text(1.04, row, note, va="center", color=INK, transform=axes.get_yaxis_transform())
    for text in sheet.figure.findobj(Text):  # The figure is drawn later, under the user's style.
        text.set(parse_math=False, usetex=False)
    return sheet.figure


def _note(ratio: float, lower: float, upper: float) -> str:
    if np.isnan(ratio):
        return "not estimable"
    if np.isnan(lower) and np.isnan(upper):
        return number(ratio)
    limits = ("?" if np.isnan(each) else number(each) for each in (lower, upper))
    return f"{number(ratio)} ({' to '.join(limits)})".replace("inf", "∞")


def _span(values: Array) -> tuple[float, float]:
    """Return the least and greatest values to show, with 1 well between them."""
    drawable = (values >= 1 / _FARTHEST) & (values <= _FARTHEST)
    ratios = np.r_[values[0, drawable[0]], 1]
    near = (values >= ratios.min() / _LONGEST_REACH) & (values <= ratios.max() * _LONGEST_REACH)
    shown = np.r_[values[drawable & near], 0.4, 2.6]
    return shown.min(), shown.max()


def _draw_terms(axes: Axes, values: Array) -> None:
    rows, (least, most) = np.arange(values.shape[1]), axes.get_xlim()
    ratios, lower, upper = np.clip(values, least, most)
    start, stop = (np.where(np.isnan(limit), ratios, limit) for limit in (lower, upper))
    axes.hlines(rows, start, stop, color=COLOURS[0])
    inside = (least < ratios) & (ratios < most)
    axes.plot(ratios[inside], rows[inside], "s", color=INK, markersize=4.5)
    for marker, end, cut in (("<", least, start <= least), (">", most, stop >= most)):
        axes.plot(np.full(cut.sum(), end), rows[cut], marker, color=COLOURS[0], clip_on=False)
