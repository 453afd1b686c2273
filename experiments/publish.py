"""What every study shares: its command line, its files and the look of its figure.

A study is a script with three functions, and ends in ``main(__file__, study, draw, describe)``:

- ``study(...)`` returns its numbers, as dictionaries and lists of numbers, text and arrays;
- ``draw(numbers)`` returns a figure, made with `panels`;
- ``describe(numbers)`` returns the text to print, made with `table`.
"""

import argparse
import json
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

Numbers = dict[str, Any]

# Okabe and Ito's palette, whose colours stay apart under every common colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#666666"

# Real data that may not be redistributed in the package.
UNBUNDLED_DATA = Path(__file__).parents[1] / "tests" / "data"

_STYLE = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.prop_cycle": mpl.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "font.size": 10,
    "grid.color": "#ebebeb",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 2,
    "savefig.dpi": 100,
}


def panels(
    rows: int, columns: int, size: tuple[float, float] = (4.4, 3.8), **sharing: Any
) -> tuple[Figure, Any]:
    """Return a figure and a flat array of its axes, each ``size`` inches. It needs no display."""
    figure = Figure((columns * size[0], rows * size[1]), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing).ravel()


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return aligned columns of text, with floats to four significant digits."""
    lines = [list(header)]
    lines += [
        [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def main(
    script: str,
    study: Callable[[], Numbers],
    draw: Callable[[Numbers], Figure],
    describe: Callable[[Numbers], str],
    arguments: Sequence[str] | None = None,
) -> None:
    """Run a study, print it, and write ``<name>.png`` and ``<name>.json`` into ``--out``."""
    name = Path(script).stem
    parser = argparse.ArgumentParser(Path(script).name, description=study.__doc__)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("runs", name),
        metavar="DIR",
        help="the folder for the figure and the numbers (default: %(default)s)",
    )
    out = parser.parse_args(arguments).out
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {out}: {error.strerror}")
    numbers = study()
    print(describe(numbers))
    figure_path, numbers_path = out / f"{name}.png", out / f"{name}.json"
    numbers_path.write_text(json.dumps(_plain(numbers), indent=1) + "\n", encoding="utf-8")
    with mpl.rc_context(_STYLE):
        draw(numbers).savefig(figure_path, pil_kwargs={"optimize": True})
    print(f"\nWrote {figure_path} and {numbers_path}")


def _plain(value: Any) -> Any:
    """Return ``value`` in JSON's types, with null for a number that is not finite."""
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
