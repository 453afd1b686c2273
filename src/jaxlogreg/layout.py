"""Columns of plain text."""

from collections.abc import Sequence

from rich.cells import cell_len


def align(cells: Sequence[str], is_text: bool) -> list[str]:
    """Pad cells to one width on the screen: text to the left, and numbers to the right.

    >>> align(["1.5", "10.5"], is_text=False)
    [' 1.5', '10.5']
    """
    lengths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
    width = max(lengths)
    return [
        cell + " " * (width - length) if is_text else " " * (width - length) + cell
        for cell, length in zip(cells, lengths, strict=True)
    ]
