"""Decision boundaries in the plane of two features."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxlogreg.figures.scales import linear, spread
from jaxlogreg.figures.sheet import COLOURS, INK, Sheet, look, styled
from jaxlogreg.model.arrays import Array

_MOST_POINTS = 4000  # In all the panels together.
_MOST_OUTLINED = 100


class Surface(NamedTuple):
    """A model's probabilities over an even grid, and some rows.

    Attributes:
        horizontal: Shape ``(width,)``, rising.
        vertical: Shape ``(height,)``, rising.
        probabilities: Shape ``(height, width, classes)``.
        points: Shape ``(points, 2)``.
        labels: Shape ``(points,)``: their class numbers.
        threshold: Of two classes, the probability at which the second is chosen.
    """

    horizontal: Array
    vertical: Array
    probabilities: Array
    points: Array
    labels: Array
    threshold: float = 0.5


@styled
def boundary_figure(
    surfaces: Mapping[str, Surface],
    features: tuple[str, str],
    classes: Sequence[str],
    columns: int | None = None,
) -> Figure:
    """Draw a panel for each title, ``columns`` to a row. Past ten classes, colours repeat."""
    shown = list(surfaces.values())
    x, y = (
        linear(min(each[0] for each in grids), max(each[-1] for each in grids), ticks=5, pad=0)
        for grids in ([each.horizontal for each in shown], [each.vertical for each in shown])
    )
    looks = [look(index, linestyle="", mec=INK, mew=0.3) for index in range(len(COLOURS))]
    legend = [
        (Line2D([], [], **each), ", ".join(classes[index :: len(looks)]))
        for index, each in enumerate(looks[: len(classes)])
    ]
    sheet = Sheet(
        "Decision boundary", list(surfaces), columns=columns, legend=legend, left=y.margin
    )
    for axes, surface in zip(sheet.panels, shown, strict=True):
        _shade(axes, surface)
        kept = spread(len(surface.labels), min(_MOST_POINTS // len(shown), 1000))
        points, groups = surface.points[kept], surface.labels[kept] % len(looks)
        sizes = np.bincount(groups)
        for group in np.argsort(-sizes, kind="stable"):  # A rare class goes on top.
            axes.plot(*points[groups == group].T, ms=4.5 if len(shown) < 3 else 3, **looks[group])
        axes.grid(False)
    sheet.set_axes(features[0], x, features[1], y)
    return sheet.figure


def _shade(axes: Axes, surface: Surface) -> None:
    """Tint the plane by its likeliest class, more deeply where that is surer, and outline it."""
    horizontal, vertical = surface.horizontal, surface.vertical
    probabilities = np.nan_to_num(surface.probabilities)
    winner = probabilities.argmax(axis=2)
    second, first = np.moveaxis(np.partition(probabilities, -2, axis=2)[..., -2:], 2, 0)
    colours = to_rgba_array(COLOURS)[winner % len(COLOURS), :3]
    tint = np.clip(1 - 0.36 * (first - second)[..., None] * (1 - colours), 0, 1)
    extent = (horizontal[0], horizontal[-1], vertical[0], vertical[-1])
    axes.imshow(tint, extent=extent, origin="lower", aspect="auto", interpolation="none")

    def log(values: Array) -> Array:  # Nearly linear between grid points, so lines come out smooth.
        return np.log(np.maximum(values, 1e-300))

    if probabilities.shape[2] == 2:
        odds = log(probabilities[..., 1]) - log(probabilities[..., 0])
        leads = [odds - log(surface.threshold) + log(1 - surface.threshold)]
    else:
        widest = np.argsort(-np.bincount(winner.ravel()), kind="stable")[:_MOST_OUTLINED]
        leads = [
            log(probabilities[..., k]) - log(np.where(winner == k, second, first)) for k in widest
        ]
    for lead in leads:
        if lead.min() < 0 < lead.max():
            axes.contour(horizontal, vertical, lead, [0], colors=INK, linewidths=1.2, zorder=3)
