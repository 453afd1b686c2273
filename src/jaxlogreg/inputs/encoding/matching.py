"""Find an encoder's columns among those given, and give each the kind that it had in training."""

from collections.abc import Iterable

import numpy as np

from jaxlogreg.errors import UserError, suggest
from jaxlogreg.inputs.columns import Array, Category, Columns
from jaxlogreg.inputs.encoding.factors import level_as_number, number_as_level


def match_columns(
    given: Columns, numeric: list[str], text: list[str], dates: tuple[str, ...]
) -> Columns:
    """Return just these numeric and text columns, in order. Those already so are not copied."""
    words = {category.name: category for category in given.categories}
    is_same = given.names == numeric
    places = {} if is_same and words.keys() >= set(text) else _places(given, numeric + text)
    for name in sorted(set(dates).symmetric_difference(given.dates).intersection(numeric)):
        column = given.names.index(name) if name in given.names else None
        if name in given.dates and not np.isnan(given.numbers[:, column]).all():
            raise UserError(f"column {name!r} holds dates, but held numbers in training")
    if is_same:
        numbers = given.numbers
    elif words.keys().isdisjoint(numeric):
        numbers = given.numbers[:, [places[name] for name in numeric]]
    else:
        stacked = [
            _as_numbers(words[name]) if name in words else _column(given, places[name])
            for name in numeric
        ]
        numbers = np.stack(stacked).T
    categories = [
        words.get(name) or as_category(name, _column(given, places[name])) for name in text
    ]
    return Columns(numeric, numbers, categories, dates)


def _places(given: Columns, wanted: list[str]) -> dict[str, int]:
    places = {name: place for place, name in enumerate(given.names)}
    places |= {category.name: -1 for category in given.categories}
    require_names(places, wanted)
    return places


def require_names(given: Iterable[str], wanted: list[str]) -> None:
    """Name the first column that is wanted and not given."""
    present = set(given)
    for name in wanted:
        if name not in present:
            others = sorted(present.difference(wanted))
            hint = f"; {suggest(name, others)}" if others else ""
            raise UserError(f"the model needs a column named {name!r}, and there is none{hint}")


def _column(given: Columns, place: int) -> Array:
    return given.numbers[:, [place]].toarray()[:, 0] if given.is_sparse else given.numbers[:, place]


def _as_numbers(category: Category) -> Array:
    name, levels, codes = category
    values = np.array([*map(level_as_number, levels), None], float)[codes]
    if len(strays := np.flatnonzero(np.isnan(values) & (codes >= 0))):
        raise UserError(
            f"column {name!r} has {levels[codes[strays[0]]]!r}, but held no text in training"
        )
    return values


def as_category(name: str, values: Array) -> Category:
    """Return numbers as a category, with its levels in numerical order."""
    levels = np.unique(values[~np.isnan(values)])
    codes = np.where(np.isnan(values), -1, levels.searchsorted(values))
    return Category(name, [number_as_level(level) for level in levels.tolist()], codes)
