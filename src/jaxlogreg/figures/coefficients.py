"""A model's largest coefficients."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from jaxlogreg.figures.heatmap import heatmap
from jaxlogreg.figures.scales import categories, linear
from jaxlogreg.figures.sheet import COLOURS, GREY, Sheet, styled
from jaxlogreg.figures.text import fit
from jaxlogreg.model.arrays import Array

MOST_FEATURES = 20
MOST_CLASSES = 12


def largest(coef: Array) -> tuple[Array, Array]:
    """Return which rows (classes) and columns (features) to show, the largest column first."""
    sizes = np.abs(coef)
    rows = np.sort(np.argsort(-sizes.max(axis=1), kind="stable")[:MOST_CLASSES])
    return rows, np.argsort(-sizes[rows].max(axis=0), kind="stable")[:MOST_FEATURES]


@styled
def coefficient_figure(coef: Array, features: Sequence[str], classes: Sequence[str]) -> Figure:
    """Draw bars for ``coef`` of shape ``(features,)``, or a grid for ``(classes, features)``."""
    matrix = np.atleast_2d(coef)
    rows, columns = largest(matrix)
    shown, names = matrix[np.ix_(rows, columns)], [features[column] for column in columns]
    heading = "Coefficients"
    if len(names) < len(features):
        heading += f": the {len(names)} largest of {len(features):,} features"
    if coef.ndim == 1:
        return _bars(heading, shown[0], names, classes)
    return _grid(heading, shown.T, names, [classes[row] for row in rows])


def _bars(heading: str, values: Array, names: list[str], classes: Sequence[str]) -> Figure:
    x = linear(min(values.min(), 0), max(values.max(), 0), ticks=5)
    y = categories([fit(name, 2.1) for name in names], downward=True)
    colours = {True: COLOURS[1], False: COLOURS[0]}
    legend = [(Patch(color=colours[sign]), f"toward {classes[sign]}") for sign in (False, True)]
    sheet = Sheet(heading, legend=legend, left=y.margin - 0.25, height=max(0.19 * len(names), 0.9))
    (axes,) = sheet.panels
    axes.barh(y.ticks, x.place(values), 0.72, color=[colours[value > 0] for value in values])
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)
    axes.tick_params("y", length=0)
    sheet.set_axes("change in log-odds", x, "", y)
    return sheet.figure


def _grid(heading: str, values: Array, names: list[str], classes: list[str]) -> Figure:
    reach = np.abs(values).max()
    scale = linear(-reach, reach, pad=0)
    room = scale.margin
    sheet = heatmap(
        heading,
        {"": scale.place(values)},
        ("feature", names),
        ("class", classes),
        (0.2, 0.19),
        right=room,
        cmap="RdBu_r",
        vmin=scale.limits[0],
        vmax=scale.limits[1],
    )
    (axes,) = sheet.panels
    key = axes.inset_axes((1 + 0.1 / sheet.panel_width, 0, 0.13 / sheet.panel_width, 1))
    sheet.figure.colorbar(axes.images[0], cax=key).set_ticks(scale.ticks, labels=scale.labels)
    return sheet.figure
