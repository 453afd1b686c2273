"""A metric against a swept setting, with intervals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from jaxlogreg.figures.lines import Panels, gather, line_looks
from jaxlogreg.figures.scales import Scale, categories, linear, logarithmic, suited
from jaxlogreg.figures.sheet import Sheet, legend_of, styled
from jaxlogreg.figures.text import fit

_MOST_MARKED = 25


@styled
def curve_figure(panels: Panels, setting: str, metric: str) -> Figure:
    """Draw a metric ``y`` against a numeric setting ``x``, with intervals as bands."""
    x = suited(gather(panels, "x"), ticks=6 if len(panels) < 3 else 4)
    y, looks = _metric_scale(panels, ticks=6), line_looks(panels, markersize=4.5)
    sheet = Sheet(_heading(metric, setting), list(panels), legend=legend_of(looks), left=y.margin)
    for axes, lines in zip(sheet.panels, panels.values(), strict=True):
        for name, line in lines.items():
            places, look = x.place(line.x), looks[name]
            axes.plot(places, y.place(line.y), markevery=1 + len(places) // _MOST_MARKED, **look)
            if line.low is not None and line.high is not None:
                ends = y.place(line.low), y.place(line.high)
                axes.fill_between(places, *ends, color=look["color"], alpha=0.16, linewidth=0)
    sheet.set_axes(setting, x, metric, y)
    return sheet.figure


@styled
def dot_figure(panels: Panels, setting: str, metric: str, values: Sequence[str]) -> Figure:
    """Draw a metric ``y`` for each of a setting's named values, which ``x`` indexes."""
    x, looks = (
        _metric_scale(panels, ticks=5 if len(panels) == 1 else 3),
        line_looks(panels, linestyle=""),
    )
    y = categories([fit(value, 1.7) for value in values], downward=True)
    sheet = Sheet(
        _heading(metric, setting),
        list(panels),
        legend=legend_of(looks),
        left=y.margin,
        right=0.35,
        height=max(len(values) * (0.14 + 0.08 * len(looks)), 1.5),
    )
    shifts = dict(zip(looks, np.linspace(-0.4, 0.4, len(looks) + 2)[1:], strict=False))
    for axes, lines in zip(sheet.panels, panels.values(), strict=True):
        for name, line in lines.items():
            rows, look = np.asarray(line.x) + shifts[name], looks[name]
            axes.plot(x.place(line.y), rows, **look)
            if line.low is not None and line.high is not None:
                axes.hlines(rows, x.place(line.low), x.place(line.high), color=look["color"])
        axes.grid(False, axis="y")
        for row in range(1, len(values), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
    sheet.set_axes(metric, x, setting, y)
    return sheet.figure


def _heading(metric: str, setting: str) -> str:
    return f"{metric[:1].upper()}{metric[1:]} by {setting}"


def _metric_scale(panels: Panels, ticks: int) -> Scale:
    """Use a logarithmic scale for a loss that is far larger in a few runs."""
    means, values = gather(panels, "y"), gather(panels, "y", "low", "high")
    if means.max() > 1 and means.max() / 20 > means.min():
        least = max(means[means > 0].min(), 1e-4)
        return logarithmic(least, values.max(), ticks=ticks, zero=means.min() < least)
    # Differences in the sixth digit are rounding, and should not fill the panel.
    slack = max(1e-3 * abs(values.max()) - np.ptp(values), 0) / 2
    return linear(values.min() - slack, values.max() + slack, ticks=ticks, pad=0.06)
