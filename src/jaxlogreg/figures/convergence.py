"""The gap to the optimum, by step."""

import numpy as np
from matplotlib.figure import Figure

from jaxlogreg.figures.lines import Panels, gather, line_looks, outline
from jaxlogreg.figures.scales import logarithmic
from jaxlogreg.figures.sheet import Sheet, legend_of, styled

_DECADES_BELOW, _DECADES_ABOVE = 14, 3  # Of the first gap. Below them lies only rounding.


@styled
def gap_figure(panels: Panels) -> Figure:
    """Draw gaps ``y`` against steps ``x``, on logarithmic axes, with a marker at each line's end.

    Gaps too small to tell from rounding lie along the bottom; a diverging line leaves at the top.
    """
    steps, gaps = gather(panels, "x"), gather(panels, "y")
    first = max(line.y[0] for lines in panels.values() for line in lines.values()) or 1.0
    low = max(gaps.min(), first / 10**_DECADES_BELOW)
    high = max(min(gaps.max(), float(first) * 10**_DECADES_ABOVE), first)
    y = logarithmic(min(low, high / 10), high)
    x = logarithmic(
        1, max(steps.max(), 10), ticks=6 if len(panels) < 3 else 5, zero=steps.min() == 0
    )
    looks = line_looks(panels)
    sheet = Sheet("Gap to the optimum", list(panels), legend=legend_of(looks), left=y.margin)
    for axes, lines in zip(sheet.panels, panels.values(), strict=True):
        for name, line in lines.items():
            places = outline(x.place(line.x), y.place(np.maximum(line.y, low)))
            axes.plot(*places, markevery=[-1], **looks[name])
    sheet.set_axes("step", x, "objective less its optimum", y)
    return sheet.figure
