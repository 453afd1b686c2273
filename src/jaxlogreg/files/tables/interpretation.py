"""Decide from a census what the cells mean, and refuse what it leaves open or contradicts."""

import re
from collections.abc import Iterator
from typing import Any

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.catalogue import Catalogue
from jaxlogreg.files.tables.cells.census import Census
from jaxlogreg.files.tables.cells.dates import FIRST_YEAR_OF_TWO_DIGITS, ORDERS
from jaxlogreg.files.tables.cells.looks import BY_MARK, BY_ORDER, BY_UNIT, DATE, NUMBER, Look
from jaxlogreg.files.tables.plan import Column, Plan, Reading
from jaxlogreg.files.tables.request import Kind
from jaxlogreg.files.tables.sources.base import Form

_SHORTEST_CODE = 3
_FEWEST_CODES = 10
_FEWEST_ENDS = 3
_NAME_OF_KEY = re.compile(r"(?i:(.*[ _.])?id|index|rownames|x?\.+1)|.*[a-z]I[dD]")
_MOST_EXACT_DIGITS = 15
_UNSURE = Look.UNSURE_POINT | Look.UNSURE_COMMA
_MARK_NAMES = {".": "point", ",": "comma"}


class Interpretation:
    """The likeliest meaning of the cells counted so far. Only `check` raises.

    Attributes:
        readings: For each column.
        decimal: The decimal mark, if it was given or some cell shows it.
        conventions: What a later file may go by.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        columns: list[Column],
        censuses: list[Census],
        hints: dict[str, str],
        decimal: str | None,
    ) -> None:
        """Judge. ``decimal`` is already settled; ``hints`` count only where nothing else does."""
        self._catalogue, self._hints, self._spell = catalogue, hints, catalogue.options.spell
        self._columns = [
            (column, census, column.kind or _kind(column, census))
            for column, census in zip(columns, censuses, strict=True)
        ]
        self._numbers = [(c, census) for c, census, kind in self._columns if kind == "number"]
        self.decimal = decimal or self._shown_decimal()
        dated = [census for _, census, kind in self._columns if kind == "date"]
        shown = {
            orders[0]
            for census in dated
            if len(orders := _possible_orders(census)) == 1 and census.count(Look.FILLED)
        }
        self._order = catalogue.options.date_order or (shown.pop() if len(shown) == 1 else None)
        self.readings = [
            Reading(kind, self._orders(census)[0] if kind == "date" else None)
            for _, census, kind in self._columns
        ]
        found = {"decimal": self.decimal, "date_order": self._order}
        self.conventions: dict[str, Any] = {name: value for name, value in found.items() if value}
        if catalogue.options.missing:
            self.conventions["missing"] = list(catalogue.options.missing)

    def _shown_decimal(self) -> str | None:
        """Find the mark from cells that only one of the two can explain, such as 1.5 or 1,25."""
        points = sum(census.count(Look.BY_POINT, Look.BY_COMMA) for _, census in self._numbers)
        commas = sum(census.count(Look.BY_COMMA, Look.BY_POINT) for _, census in self._numbers)
        if points or commas:
            return "." if points >= commas else ","
        return None

    def likely_decimal(self) -> str | None:
        """Return the mark, going by the kind of file or by the hints if no cell shows it."""
        is_bare = any(
            census.count(Look.UNSURE_POINT) > census.count(Look.UNSURE_POINT, Look.BETWEEN_COMMAS)
            for _, census in self._numbers
        )
        if self.decimal or is_bare:
            return self.decimal or "."
        is_open = any(census.count(_UNSURE) for _, census in self._numbers)
        return self._hints.get("decimal") if is_open else None

    def _orders(self, census: Census) -> list[str]:
        """Return the orders that a column may have; the first is the likeliest."""
        if self._catalogue.options.date_order:
            return [self._catalogue.options.date_order]
        possible = _possible_orders(census)
        for order in (self._order, self._hints.get("date_order")):
            if order in possible:
                return [order]
        return possible

    def plan(self, decimal: str | None) -> Plan:
        """Return how to read the rest of the cells."""
        return Plan(self.readings, [_form(*each) for each in self._columns], decimal)

    def check(self, decimal: str | None) -> Iterator[str]:
        """Refuse cells that the readings do not explain, and yield notes on those that they do."""
        for column, census, kind in self._columns:
            is_judged = column.kind is None and column.role == "feature"
            if kind == "number":
                yield from self._check_numbers(column, census, decimal)
                if is_judged and _NAME_OF_KEY.fullmatch(column.name):
                    yield (
                        f"took column {column.name!r} for a measurement; if it only tells the "
                        f"rows apart, name it in {self._spell('drop')}"
                    )
            elif kind == "date":
                yield from self._check_dates(column, census)
            elif is_judged and census.count(NUMBER) == census.count() > 0:
                yield (
                    f"took column {column.name!r} for codes; to read it as numbers, name it in "
                    f"{self._spell('numeric')}"
                )

    def _refuse(self, column: Column, fault: str, *, is_word: bool = False) -> UserError:
        remedies = ["mend it"]
        if is_word:
            remedies.append(f"name the word in {self._spell('missing')}")
        if column.kind is None:
            drop = f" or {self._spell('drop')}" if column.role == "feature" else ""
            remedies.append(f"name the column in {self._spell('categorical')}{drop}")
        title = "label column" if column.role in ("label", "successes") else "column"
        return UserError(f"{title} {column.name!r} {fault}; {', or '.join(remedies)}")

    def _require_only(self, column: Column, census: Census, look: Look, noun: str) -> None:
        if stray := census.first(Look.FILLED, look):
            verb = "must hold" if column.kind else "holds"
            fault = f"{verb} {noun}, but {self._catalogue.show(stray)}"
            raise self._refuse(column, fault, is_word=True)

    def _check_numbers(self, column: Column, census: Census, decimal: str | None) -> Iterator[str]:
        show, setting = self._catalogue.show, self._spell("decimal")
        self._require_only(column, census, NUMBER, "numbers")
        if decimal is None and (unsure := census.first(_UNSURE)):
            raise UserError(
                f"in column {column.name!r}, {show(unsure)}, which could have decimals or "
                f'thousands; set {setting} to "." or ","'
            )
        if decimal and (other := census.first(Look.FILLED, BY_MARK[decimal])):
            mark = f"has a decimal {_MARK_NAMES[decimal]} ({setting}), but {show(other)}"
            raise self._refuse(column, f"is in a table that {mark}")
        if large := census.first(Look.TOO_LARGE):
            raise self._refuse(column, f"has a number too large for float64: {show(large)}")
        if not census.count(sum(BY_UNIT.values())):
            return
        unit, bit = next((unit, bit) for unit, bit in BY_UNIT.items() if census.count(bit))
        # A bare number among amounts is an amount. Among percentages it might be a fraction.
        rivals = Look.FILLED if unit == "%" else sum(BY_UNIT.values())
        if census.count(rivals, bit):
            other = census.first(rivals, bit) or census.first(bit)
            assert other
            raise self._refuse(column, f"is in {unit} in only some rows: {show(other)}")
        if unit == "%":
            yield f"read the percentages in column {column.name!r} as fractions: 5% is 0.05"

    def _check_dates(self, column: Column, census: Census) -> Iterator[str]:
        show, setting = self._catalogue.show, self._spell("date_order")
        self._require_only(column, census, DATE, "dates")
        orders = self._orders(census)
        if other := census.first(Look.FILLED, BY_ORDER[orders[0]]):
            raise self._refuse(
                column, f"has dates in the order {orders[0]} ({setting}), but {show(other)}"
            )
        if unsure := census.first(Look.ORDER_MATTERS):
            if len(orders) > 1:
                choices = " or ".join(orders)
                raise UserError(
                    f"in column {column.name!r}, {show(unsure)}, and no date shows whether "
                    f"the day, the month or the year is first; set {setting} to {choices}"
                )
            if not self._catalogue.options.date_order:
                yield f"read the dates in column {column.name!r} in the order {orders[0]}"
        if census.count(Look.SHORT_YEAR):
            first = FIRST_YEAR_OF_TWO_DIGITS
            yield f"took the two-digit years in column {column.name!r} for {first} to {first + 99}"


def _kind(column: Column, census: Census) -> Kind:
    """Numbers with a stray word are numbers, and are refused: as a category they would mislead."""
    if column.role == "feature" and 0 < census.count(DATE) == census.count():
        return "date"
    if census.mostly(NUMBER):
        if _are_levels_with_numbers(census):
            return "category"
        width = census.width
        is_padded = width >= _SHORTEST_CODE and census.count(Look.ZERO_LED)
        return "category" if is_padded or width > _MOST_EXACT_DIGITS else "number"
    if column.role == "feature" and census.mostly(DATE):
        return "date"
    return "category" if census.count() else "number"


def _are_levels_with_numbers(census: Census) -> bool:
    """Tell whether the words are no strays: the ends of a scale, or many codes with letters."""
    n_words = census.count(Look.FILLED, NUMBER)
    is_scale = max(_FEWEST_ENDS, census.count() / 100) <= n_words == census.count(Look.OPEN_ENDED)
    return is_scale or census.count(Look.CODE) >= max(_FEWEST_CODES, census.count() / 10)


def _possible_orders(census: Census) -> list[str]:
    """Return the orders that explain the most dates."""
    counts = [census.count(look) for look in BY_ORDER.values()]
    return [order for order, n_dates in zip(ORDERS, counts, strict=True) if n_dates == max(counts)]


def _form(column: Column, census: Census, kind: Kind) -> Form:
    if kind != "number" or column.role == "label":
        return Form.TEXT
    may_be_codes = column.kind is None and census.width >= _SHORTEST_CODE
    if may_be_codes or census.count(sum(BY_UNIT.values())):
        return Form.STORED
    return Form.GAPPY if census.count(Look.MISSING_WORD) else Form.PLAIN
