"""Name the classes and levels that a scan found, and refuse texts that cannot well be either."""

import re
from collections.abc import Iterable
from itertools import islice

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.catalogue import Catalogue
from jaxlogreg.files.tables.cells.census import Example
from jaxlogreg.files.tables.cells.levels import are_answers, name_levels
from jaxlogreg.files.tables.cells.looks import NUMBER, Look, look_of
from jaxlogreg.files.tables.cells.numbers import MISSING_WORDS, SURE_MISSING_WORDS, read_numbers
from jaxlogreg.files.tables.classes import (
    name_number,
    require_few_classes,
    require_no_measurements,
)
from jaxlogreg.files.tables.plan import Column, Plan
from jaxlogreg.files.tables.scan import Evidence
from jaxlogreg.inputs.columns import MOST_LEVELS
from jaxlogreg.inputs.encoding.factors import in_order
from jaxlogreg.inputs.encoding.spelling import match_levels
from jaxlogreg.wording import quoted

_SUMS = ("Total", "Totals", "Grand Total", "Grand total", "Sum", "Summe", "Gesamt")
_MEANS = ("Average", "Avg", "Mean", "Mittelwert", "Durchschnitt", "Moyenne")
_TOTALS = {
    spell(word) + end
    for word in (*_SUMS, *_MEANS)
    for spell in (str, str.lower, str.upper)
    for end in ("", ":")
}
_MOST_FIGURES_AS_LEVELS = 12
_MOST_WORDS_AMONG_NUMBERS = 3
_FIGURES = re.compile(r"[-+\d.,\s]")
_TEXTS_TO_JUDGE = 200
_MOST_UNITS = 15


class Naming:
    """What the texts of each column stand for. Columns go by their number in ``columns``.

    Attributes:
        notes: What was left out or assumed.
    """

    def __init__(self, catalogue: Catalogue, columns: list[Column], evidence: Evidence) -> None:
        """Go by the evidence of all processes, so that each finds the same names."""
        self._catalogue, self._columns, self._evidence = catalogue, columns, evidence
        self._options, self._spell = catalogue.options, catalogue.options.spell
        self.notes: list[str] = []

    def has_values(self, index: int) -> bool:
        """Tell whether a numeric column is kept, with a note if it is not."""
        column = self._columns[index]
        if column.known is not None or self._evidence.censuses[index].count():
            return True
        self.notes.append(f"left out column {column.name!r}, which has no values")
        return False

    def _show(self, index: int, text: str) -> str:
        place = self._evidence.vocabularies[index].places[text]
        return self._catalogue.show(Example(place, text))

    def name_levels(self, index: int) -> dict[str, str]:
        """Return each text's level. Among numbers, or yes and no, ``NA`` is missing."""
        texts = self._evidence.vocabularies[index].places

        def refuse(first: str, second: str) -> None:
            raise UserError(
                f"column {self._columns[index].name!r} has both {quoted(first)} and "
                f"{quoted(second)}, which differ only in letter case: {self._show(index, second)}; "
                f"spell them alike, or set {self._spell('letter_case')} to merge or keep"
            )

        is_feature = self._columns[index].role == "feature"
        kept = _without_missing_words(texts, texts) if is_feature else texts
        return name_levels(kept, self._options.letter_case, refuse)

    def name_classes(self, index: int, plan: Plan) -> tuple[dict[str, str], list[str]]:
        """Return each text's class, and the classes in sorted order."""
        column, vocabulary = self._columns[index], self._evidence.vocabularies[index]
        texts = list(vocabulary.places)
        if vocabulary.is_full or vocabulary.is_identifier:
            require_few_classes(column.name, len(texts), vocabulary.n_filled, self._options)
        if plan.readings[index].kind == "number":
            values = read_numbers(texts, plan.decimal or ".")
            if column.kind is None:
                require_no_measurements(column.name, set(values), self._options)
                self._require_no_total(dict(zip(values, texts, strict=True)), index)
            class_of = dict(zip(texts, map(name_number, values), strict=True))
        else:
            class_of = self.name_levels(index)
            for word in texts:
                if column.kind is None and word.lower() in SURE_MISSING_WORDS:
                    raise UserError(
                        f"in label column {column.name!r}, {self._show(index, word)}; leave a "
                        f"missing label blank or name the word in {self._spell('missing')}; if it "
                        f"is a class, name the column in {self._spell('categorical')}"
                    )
        classes = in_order(set(class_of.values()))
        require_few_classes(column.name, len(classes), vocabulary.n_filled, self._options)
        return class_of, classes

    def _require_no_total(self, text_of: dict[float, str], label: int) -> None:
        """Refuse a row of totals or means, whose label would pass for one more class."""
        values, vocabularies = sorted(text_of), self._evidence.vocabularies
        if len(values) < 3:
            return
        suspects = [value for value in values[1:-1] if value % 1]
        suspects += [values[-1]] if values[-1] > values[-2] + 1 else []
        places = [vocabularies[label].places[text_of[value]] for value in suspects]
        for index, vocabulary in vocabularies.items():
            for word in _TOTALS & vocabulary.places.keys():
                if vocabulary.places[word] in places:
                    raise UserError(
                        f"{self._show(index, word)}, so it seems to hold totals; delete it, or "
                        f"name the label in {self._spell('categorical')}"
                    )

    def learn_levels(self, index: int) -> dict[str, str] | None:
        """Return each text's level, or None if the column is left out."""
        column, vocabulary = self._columns[index], self._evidence.vocabularies[index]
        if column.kind is None:
            self._require_words(index)
            if vocabulary.is_identifier:
                self.notes.append(
                    f"left out column {column.name!r}, which differs in nearly every row "
                    f"({len(vocabulary.places):,} values in {vocabulary.n_filled:,} rows)"
                )
                return None
        if vocabulary.is_full:
            raise UserError(
                f"column {column.name!r} has more than {MOST_LEVELS:,} levels, which is the limit; "
                f"name it in {self._spell('drop')}"
            )
        level_of = self.name_levels(index)
        if not level_of:
            self.notes.append(f"left out column {column.name!r}, which has no values")
            return None
        if word := next((text for text in level_of if text.lower() in SURE_MISSING_WORDS), None):
            self.notes.append(
                f"kept {word!r} as a level of column {column.name!r}; if it means a missing value, "
                f"name it in {self._spell('missing')}"
            )
        return level_of

    def _require_words(self, index: int) -> None:
        """Refuse measurements that would pass for levels: with units, or among a few words."""
        census, name = self._evidence.censuses[index], self._columns[index].name
        vocabulary = self._evidence.vocabularies[index]
        n_levels = len(vocabulary.places)
        remedy = f"name the column in {self._spell('categorical')} or {self._spell('drop')}"
        are_many = n_levels > _MOST_FIGURES_AS_LEVELS or 2 < n_levels == vocabulary.n_filled
        unread = Look.TIME
        if are_many and census.count(Look.AMOUNT):  # Amounts share a few units, as keys do not.
            units = {_FIGURES.sub("", text) for text in islice(vocabulary.places, _TEXTS_TO_JUDGE)}
            if len(units) <= _MOST_UNITS:
                unread |= Look.AMOUNT
        if are_many and census.mostly(unread) and (amount := census.first(unread)):
            if not amount.text.isascii():
                remedy += f"; if its signs are not the file's, set {self._spell('encoding')}"
            raise UserError(
                f"column {name!r} holds dates, times or amounts in a form that is not read: "
                f"{self._catalogue.show(amount)}; write them as plain numbers, or {remedy}"
            )
        if are_many and census.count(NUMBER) and (stray := census.first(Look.FILLED, NUMBER)):
            n_numbers = sum(bool(look_of(text) & NUMBER.value) for text in vocabulary.places)
            if (
                n_numbers > _MOST_FIGURES_AS_LEVELS
                and n_levels - n_numbers <= _MOST_WORDS_AMONG_NUMBERS
            ):
                raise UserError(
                    f"column {name!r} holds numbers, but {self._catalogue.show(stray)}; name the "
                    f"word in {self._spell('missing')}, or {remedy}"
                )

    def match_levels(self, index: int, texts: Iterable[str]) -> dict[str, str]:
        """Return each text's level in a model's spelling."""
        known = self._columns[index].known or []
        if not any(level.lower() in SURE_MISSING_WORDS for level in known):
            texts = _without_missing_words(texts, known)
        return match_levels(texts, known, exactly=self._options.letter_case == "keep")


def _without_missing_words(texts: Iterable[str], levels: Iterable[str]) -> Iterable[str]:
    """Leave out words such as ``NA``, if the other ``levels`` show that they cannot be names."""
    others = [level for level in levels if level.lower() not in MISSING_WORDS]
    are_numbers = others and all(look_of(level) & NUMBER.value for level in others)
    if are_numbers or are_answers(others):
        return [text for text in texts if text.lower() not in SURE_MISSING_WORDS]
    return texts
