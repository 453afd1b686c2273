"""A grid of coloured cells with a name for each row and column."""

from collections.abc import Mapping, Sequence
from typing import Any

from jaxlogreg.figures.scales import categories
from jaxlogreg.figures.sheet import WIDTH, Sheet
from jaxlogreg.figures.text import fit, width_of
from jaxlogreg.model.arrays import Array


def heatmap(
    heading: str,
    panels: Mapping[str, Array],
    rows: tuple[str, Sequence[str]],
    columns: tuple[str, Sequence[str]],
    cell: tuple[float, float],
    right: float = 0.2,
    **colouring: Any,
) -> Sheet:
    """Draw matrices of one shape side by side.

    Args:
        heading: What the figure shows.
        panels: The matrices, by title.
        rows: What the rows are, and their names.
        columns: The same for the columns.
        cell: The least width of a cell and its height, in inches.
        right: The room to leave on the right.
        colouring: For matplotlib's ``imshow``.
    """
    x = categories([fit(name, 1.4) for name in columns[1]])
    y = categories([fit(name, 1.9) for name in rows[1]], downward=True)
    across = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    least = len(x.labels) * cell[0] + (0.3 if across > 1 else 0)
    width = max(WIDTH, y.margin + right + across * max(least, 2.2 if across > 1 else 0))
    longest = max(map(width_of, x.labels))
    upright = longest + 0.1 <= ((width - y.margin - right + 0.3) / across - 0.3) / len(x.labels)
    sheet = Sheet(
        heading,
        list(panels),
        columns=across,
        left=y.margin,
        right=right,
        bottom=0.58 if upright else longest + 0.45,
        width=width,
        height=max(len(y.labels) * cell[1], 1.4),
    )
    for axes, values in zip(sheet.panels, panels.values(), strict=True):
        axes.imshow(values, aspect="auto", interpolation="none", **colouring)
        axes.grid(False)
        axes.spines[:].set_visible(True)
        axes.tick_params(length=0, pad=5)
    sheet.set_axes(columns[0], x, rows[0], y, turned=not upright)
    return sheet
