"""A table of orders with gaps, words and dates, whose rows are sorted by their label."""

from pathlib import Path

import numpy as np

HEADER = "size,price,colour,day,kind\n"


def order_lines(n_rows=240, n_classes=2):
    """Return the lines. The colour teal is only in the last class."""
    rng = np.random.default_rng(n_classes)
    lines = []
    for label in np.sort(rng.integers(n_classes, size=n_rows)):
        size = "" if rng.random() < 0.1 else f"{rng.normal(label):.4f}"
        colours = ["red", "blue", "grey", "teal"][: 3 + (label == n_classes - 1)]
        price, day = rng.normal(900 - 40 * label, 70), rng.integers(1, 29)
        lines.append(f"{size},{price:.2f},{rng.choice(colours)},2021-03-{day:02},{'abc'[label]}\n")
    return lines


def write_orders(path, lines):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(HEADER + "".join(lines))
