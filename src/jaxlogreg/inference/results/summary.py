"""A table of coefficients as text, as HTML and as a data frame."""

import math
from dataclasses import dataclass
from html import escape
from importlib import import_module
from typing import Any

from jaxlogreg.layout import align
from jaxlogreg.wording import printable

_HEADINGS = {"std_err": "std err", "p_value": "p", "odds_ratio": "odds ratio"}
_TEXT_COLUMNS = ("class", "term")
_LEAST_P = 1e-300


@dataclass(frozen=True, repr=False)
class Summary:
    """What `Inference.summary` returns: print it, show it in a notebook, or convert it.

    Attributes:
        title: The model and the method.
        columns: ``class`` (with more than two), ``term``, ``coef``, ``std_err``, ``z``,
            ``p_value``, ``lower``, ``upper``, ``odds_ratio``, ``odds_lower`` and ``odds_upper``.
        level: The coverage of the intervals.
        notes: The covariance, the kind of interval and the measures of fit, a line each.
    """

    title: str
    columns: dict[str, list[Any]]
    level: float
    notes: list[str]

    def to_frame(self, library: str = "pandas") -> Any:
        """Return ``columns`` as a data frame of "pandas" or "polars", which must be installed."""
        if library not in ("pandas", "polars"):
            raise ValueError(f"library must be 'pandas' or 'polars', not {library!r}")
        return import_module(library).DataFrame(self.columns)

    def _cells(self) -> list[list[str]]:
        """Return the headings, and then each row."""
        lower, upper = (f"{50 * (1 + sign * self.level):.6g}%" for sign in (-1, 1))
        limits = {"lower": lower, "upper": upper, "odds_lower": lower, "odds_upper": upper}
        columns = [
            [(_HEADINGS | limits).get(name, name), *(_cell(name, value) for value in values)]
            for name, values in self.columns.items()
        ]
        return [list(row) for row in zip(*columns, strict=True)]

    def __repr__(self) -> str:
        """Return the table as plain text."""
        columns = zip(self.columns, zip(*self._cells(), strict=True), strict=True)
        aligned = [align(cells, is_text=name in _TEXT_COLUMNS) for name, cells in columns]
        rows = map("  ".join, zip(*aligned, strict=True))
        return "\n".join([printable(self.title), "", *rows, "", *map(printable, self.notes)])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            sides = ("left" if name in _TEXT_COLUMNS else "right" for name in self.columns)
            parts = (
                f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>"

        headings, *body = self._cells()
        # The classes stop a notebook from reading dollar signs in names as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><caption>{escape(printable(self.title))}</caption>"
            f"<thead>{row('th', headings)}</thead>"
            f"<tbody>{''.join(row('td', cells) for cells in body)}</tbody></table>"
            f"<p>{'<br>'.join(escape(printable(note)) for note in self.notes)}</p></div>"
        )


def _cell(name: str, value: Any) -> str:
    if name in _TEXT_COLUMNS:
        return printable(str(value))
    if math.isnan(value):
        return "NA"
    if name == "p_value":
        return f"<{_LEAST_P}" if value < _LEAST_P else f"{value:#.3g}"
    if name.startswith("odds") and value in (0, math.inf):
        return ">1e+308" if value else "<1e-308"
    return f"{value:.2f}" if name == "z" and abs(value) < 1e4 else f"{value:#.4g}".rstrip(".")
