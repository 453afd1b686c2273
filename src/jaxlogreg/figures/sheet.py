"""The look and layout that every figure shares, and its SVG.

Sizes are in inches. Margins come from the widths of the texts, because matplotlib's layout engines
cost more than the drawing does.
"""

import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxlogreg.figures.scales import Scale
from jaxlogreg.figures.text import FONT_SIZE, fit, width_of, wrap

WIDTH = 5.2
"""Of a figure with one panel: its text is still legible across a phone."""
INK, GREY = "#222222", "#6b6b6b"
COLOURS = (
    "#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#94a4a2",
    "#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd",
)  # fmt: skip
"""Matplotlib's ``petroff10`` cycle, which colour-blind readers can tell apart."""
MARKERS = "os^DvP<X>*"

_WIDEST = 10.6
_EDGE, _HEADING, _LINE, _GAP = 0.2, 0.45, 0.215, 0.3
_LEGEND_KEY = 0.62  # The sample of a line, and the space around it.
_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": FONT_SIZE,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.7,
    "svg.fonttype": "none",  # Real text, so that the viewer's fonts show every script.
    "svg.hashsalt": "jaxlogreg",  # Otherwise the ids are random.
    "text.color": INK,
    "text.parse_math": False,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def styled(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Run a function under this package's style, whatever the user's matplotlibrc says."""

    @wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        with style.context(["default", _STYLE]):
            return function(*args, **kwargs)

    return wrapper


@styled
def to_svg(figure: Figure) -> bytes:
    """Return an SVG file that refers to no other. The same figure gives the same bytes."""
    stream = io.BytesIO()
    with warnings.catch_warnings():
        # matplotlib only measures the text here; the viewer draws it.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(
            stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return stream.getvalue()


class _ShownFigure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_svg_(self) -> str:
        return to_svg(self).decode()


def look(index: int, **changes: Any) -> dict[str, Any]:
    """Return the style of a figure's ``index``-th line. Lines differ in grey print as well."""
    dashes = ("-", (0, (4, 1.2)), (0, (1.2, 1)), (0, (4, 1, 1, 1)))
    cycles = {"color": COLOURS, "linestyle": dashes, "marker": MARKERS}
    return {key: cycle[index % len(cycle)] for key, cycle in cycles.items()} | changes


def legend_of(looks: Mapping[str, dict[str, Any]]) -> list[tuple[Artist, str]]:
    """Return a sample of each named `look`."""
    return [(Line2D([], [], **each), name) for name, each in looks.items()]


def _legend_rows(names: Sequence[str], width: float) -> int:
    """Return the fewest rows with which a legend fits."""
    widths = np.array([width_of(name) + _LEGEND_KEY for name in names])
    for rows in range(1, len(names)):
        columns = np.array_split(widths, math.ceil(len(names) / rows))
        if sum(column.max() for column in columns) <= width:
            return rows
    return len(names)


class Sheet:
    """A figure with a heading, a grid of panels, and a legend below them."""

    def __init__(
        self,
        heading: str,
        titles: Sequence[str] = ("",),
        *,
        columns: int | None = None,
        legend: Sequence[tuple[Artist, str]] = (),
        left: float = 0.8,
        bottom: float = 0.58,
        right: float = _EDGE,
        height: float | None = None,
        width: float | None = None,
    ) -> None:
        """Lay out one panel for each title.

        Args:
            heading: What the figure shows.
            titles: The panels' titles, row by row.
            columns: How many panels make a row. By default, up to four.
            legend: A sample of each kind of mark, with its name.
            left: The room for the vertical axis's ticks and label.
            bottom: The same for the horizontal axis.
            right: The room to the right of the panels.
            height: Of a panel. By default it suits the width.
            width: Of the figure. By default it suits the number of columns.
        """
        self._columns = columns or math.ceil(len(titles) / math.ceil(len(titles) / 4))
        rows = math.ceil(len(titles) / self._columns)
        width = width or (WIDTH if self._columns == 1 else min(_WIDEST, 1 + 3.6 * self._columns))
        self.panel_width = (width - left - right + _GAP) / self._columns - _GAP
        self.panel_height = height or min(
            3.2, max(0.9 * self.panel_width, 3.0 if rows == 1 else 1.5)
        )
        titles = [wrap(title, self.panel_width + _GAP / 2) for title in titles]
        above = 0.3 + 0.17 * max(title.count("\n") for title in titles) if any(titles) else 0.0
        names = [fit(name, min(width, 6) - 2 * _EDGE - _LEGEND_KEY) for _, name in legend]
        legend_rows = _legend_rows(names, width - _EDGE)
        below = 0.05 + (legend_rows * _LINE + 0.1 if legend else 0)
        pitch = above + self.panel_height + 0.12
        total = _HEADING + rows * pitch - 0.12 + bottom + below

        self.figure: Figure = _ShownFigure((width, total))
        self.figure.suptitle(
            fit(heading, (width - 2 * _EDGE) / 1.3),
            x=0.12 / width,
            y=1 - 0.12 / total,
            ha="left",
            size=FONT_SIZE + 1,
            weight="bold",
        )
        self.panels: list[Axes] = []
        for index, title in enumerate(titles):
            row, column = divmod(index, self._columns)
            x = left + column * (self.panel_width + _GAP)
            y = total - _HEADING - row * pitch - above - self.panel_height
            axes = self.figure.add_axes(
                (x / width, y / total, self.panel_width / width, self.panel_height / total)
            )
            # A given y spares matplotlib from measuring every tick to place the title.
            axes.set_title(title, size=FONT_SIZE, y=1, pad=5)
            axes.tick_params(
                color=GREY, labelleft=column == 0, labelbottom=index + self._columns >= len(titles)
            )
            self.panels.append(axes)
        self._bottom = bottom
        if legend:
            self._add_legend([mark for mark, _ in legend], names, legend_rows)

    def _add_legend(self, marks: list[Artist], names: list[str], rows: int) -> None:
        legend = self.figure.legend(
            marks,
            ["name"] * len(marks),  # matplotlib may drop a name that starts with an underscore.
            loc="lower center",
            ncols=math.ceil(len(marks) / rows),
            frameon=False,
            borderaxespad=0.3,
            columnspacing=1.2,
            handlelength=2.2,
            handletextpad=0.6,
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)

    def set_axes(
        self, x_name: str, x: Scale, y_name: str, y: Scale, *, turned: bool = False
    ) -> None:
        """Give all the drawn panels the same axes. ``turned`` stands the labels of ``x`` on end."""
        x = x if turned else x.uncrowded(self.panel_width)
        for axes in self.panels:
            x.apply(axes.xaxis)
            y.apply(axes.yaxis)
            for label in axes.get_xticklabels() if turned else ():
                label.set(rotation=90, ha="right", va="center", rotation_mode="anchor")
            # matplotlib measures every tick to place a label, even an empty one, unless told where.
            axes.xaxis.set_label_coords(0.5, 0)
            axes.yaxis.set_label_coords(0, 0.5)
        width, height = self.figure.get_size_inches()
        first, last = self.panels[0].get_position(), self.panels[-1].get_position()
        right = self.panels[min(self._columns, len(self.panels)) - 1].get_position().x1
        self.figure.supxlabel(
            fit(x_name, (right - first.x0) * width + _EDGE),
            x=(first.x0 + right) / 2,
            y=last.y0 - (self._bottom - 0.07) / height,
            size=FONT_SIZE,
        )
        self.figure.supylabel(
            fit(y_name, (first.y1 - last.y0) * height + 0.4),
            x=0.24 / width,
            y=(first.y1 + last.y0) / 2,
            size=FONT_SIZE,
            ha="center",
            va="baseline",
            rotation_mode="anchor",
        )
