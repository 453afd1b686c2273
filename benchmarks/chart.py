"""Draw the README's chart from the first table of ``docs/benchmarks.md``."""

import re
from pathlib import Path

from matplotlib.figure import Figure

_DOCS = Path(__file__).parents[1] / "docs"
_ROW = re.compile(r"^\| (\w+) \| ([\d, x]+) \|.*s, ([\w-]+)[^|]*\| \**([\d.]+)x", re.MULTILINE)


def main() -> None:
    """Write ``docs/figures/speed.png``."""
    section = (_DOCS / "benchmarks.md").read_text(encoding="utf-8").split("\n## ")[2]
    table = next(block for block in section.split("\n\n") if block.startswith("|"))
    rows = sorted(_ROW.findall(table), key=lambda cells: float(cells[3]))
    figure = Figure(figsize=(7.2, 0.24 * len(rows) + 0.7), layout="constrained")
    axes = figure.subplots()
    names = [f"{kind.replace('_', ' ')}, {shape}" for kind, shape, *_ in rows]
    bars = axes.barh(names, [float(ratio) for *_, ratio in rows], color="#3f90da")
    labels = [f"{ratio}x {peer}" for *_, peer, ratio in rows]
    axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.axvline(1, color="#222222", linewidth=0.8, zorder=0)
    axes.set_xlabel("Speed of a warm fit over the fastest peer's, at equal accuracy", fontsize=9)
    axes.margins(x=0.2, y=0.02)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(_DOCS / "figures" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
