"""Confusion matrices."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from jaxlogreg.figures.heatmap import heatmap
from jaxlogreg.figures.sheet import INK, styled
from jaxlogreg.figures.text import FONT_SIZE, width_of
from jaxlogreg.model.arrays import Array

MOST_CLASSES = 26
KEPT_CLASSES = 15
"""Of more than `MOST_CLASSES`, those with the most errors are kept and the others pooled."""


@styled
def confusion_figure(matrices: Mapping[str, Array], classes: Sequence[str]) -> Figure:
    """Draw counts of shape ``(true, predicted)`` by title, shaded by their share of their row."""
    counts = np.array(list(matrices.values()))
    if len(classes) > MOST_CLASSES:
        counts, classes = _pool(counts, classes)
    shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
    size = FONT_SIZE + (2 if len(classes) <= 4 else -1)
    cell_width = max(width_of(f"{counts.max():,}") * size / FONT_SIZE + 0.08, 0.26)
    sheet = heatmap(
        "Confusion matrix",
        dict(zip(matrices, shares, strict=True)),
        ("true class", classes),
        ("predicted class", classes),
        (cell_width, max(0.26, (3.2 if len(matrices) == 1 else 1.6) / len(classes))),
        cmap="Blues",
        vmin=0,
        vmax=1.15,
    )
    for axes, count, share in zip(sheet.panels, counts, shares, strict=True):
        for row, column in np.argwhere((count > 0) | (len(classes) <= 4)).tolist():
            colour = "white" if share[row, column] > 0.7 else INK
            text = f"{count[row, column]:,}"
            axes.text(column, row, text, ha="center", va="center_baseline", size=size, color=colour)
    return sheet.figure


def _pool(counts: Array, classes: Sequence[str]) -> tuple[Array, list[str]]:
    total = counts.sum(axis=0)
    errors = total.sum(axis=0) + total.sum(axis=1) - 2 * total.diagonal()
    kept = np.sort(np.argsort(-errors, kind="stable")[:KEPT_CLASSES])
    order = np.r_[kept, np.setdiff1d(np.arange(len(classes)), kept)]
    for axis in (1, 2):
        counts = np.add.reduceat(counts.take(order, axis), np.arange(KEPT_CLASSES + 1), axis)
    return counts, [*(classes[k] for k in kept), f"{len(classes) - KEPT_CLASSES:,} others"]
