"""Named lines in titled panels, where a name has the same look in every panel."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from jaxlogreg.figures.sheet import look
from jaxlogreg.model.arrays import Array

_CELLS = 600  # Along an axis: finer than a panel's pixels.


class Line(NamedTuple):
    """Points of shape ``(points,)``, and the ends of their intervals. NaN marks what is unknown."""

    x: Array
    y: Array
    low: Array | None = None
    high: Array | None = None


Panels: TypeAlias = Mapping[str, Mapping[str, Line]]
"""Lines by their panel's title, then by their name. A lone panel's title may be empty."""


def line_looks(panels: Panels, **changes: Any) -> dict[str, dict[str, Any]]:
    """Return a `look` for each name."""
    names = dict.fromkeys(name for lines in panels.values() for name in lines)
    return {name: look(index, **changes) for index, name in enumerate(names)}


def gather(panels: Panels, *fields: str) -> Array:
    """Return every finite value of some of `Line`'s fields."""
    lines = [line for lines in panels.values() for line in lines.values()]
    parts = [getattr(line, field) for line in lines for field in fields]
    values = np.concatenate([np.asarray(part, float) for part in parts if part is not None])
    return values[np.isfinite(values)]


def outline(x: Array, y: Array) -> tuple[Array, Array]:
    """Thin a curve whose ``x`` never falls, keeping its ends, peaks and troughs in each cell."""
    if len(x) <= _CELLS:
        return x, y
    cells = ((x - x[0]) / (x[-1] - x[0] or 1) * _CELLS).astype(int)
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    kept = set()
    for start, stop in pairwise([*starts, len(x)]):
        cell = y[start:stop]
        kept |= {start, start + cell.argmin(), start + cell.argmax(), stop - 1}
    return x[sorted(kept)], y[sorted(kept)]
