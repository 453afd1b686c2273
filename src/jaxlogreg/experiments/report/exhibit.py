"""A figure as the page shows it."""

from typing import NamedTuple

from matplotlib.figure import Figure

from jaxlogreg.figures.sheet import to_svg


class Exhibit(NamedTuple):
    """A drawn figure.

    Attributes:
        name: The stem of its file. Users' text is never part of it.
        title: What it shows, for a reader who cannot see it.
        caption: How to read it.
        source: Which runs and rows it shows.
        svg: The drawing.
        size: Its width and height in inches.
    """

    name: str
    title: str
    caption: str
    source: str
    svg: bytes
    size: tuple[float, float]


def exhibit(name: str, figure: Figure, caption: str, source: str) -> Exhibit:
    """Draw a figure."""
    width, height = figure.get_size_inches()
    return Exhibit(name, figure.get_suptitle(), caption, source, to_svg(figure), (width, height))
