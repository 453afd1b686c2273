"""One pass over the files: turn cells into arrays as a plan says, and gather the evidence."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from jaxlogreg.files.tables.catalogue import Catalogue
from jaxlogreg.files.tables.cells.batch import Batch, Cells, Place, Places, Texts, Vector, take
from jaxlogreg.files.tables.cells.census import Census
from jaxlogreg.files.tables.cells.dates import ORDERS
from jaxlogreg.files.tables.cells.levels import Vocabulary
from jaxlogreg.files.tables.cells.looks import DATE, NUMBER, Look, examine, trim
from jaxlogreg.files.tables.paths import about
from jaxlogreg.files.tables.plan import Column, Plan
from jaxlogreg.files.tables.sources.base import Query
from jaxlogreg.files.tables.spool import Chunk, Spool
from jaxlogreg.files.tables.team import Share
from jaxlogreg.wording import counted

_MOST_WEIGHT = 1e100
_NEEDED = {
    "label": "label",
    "successes": "label",
    "weights": "weight",
    "trials": "number of trials",
    "offset": "offset",
    "clusters": "cluster",
}


class Evidence(NamedTuple):
    """What all processes found.

    Attributes:
        censuses: For each column.
        vocabularies: For the columns that were read as levels, by number.
        n_rows: The rows that were kept.
        n_left_out: The data rows that were not.
        fault: The first number that its role forbids: what is wrong, and where.
        notes: What was left out or assumed.
    """

    censuses: list[Census]
    vocabularies: dict[int, Vocabulary]
    n_rows: int
    n_left_out: int
    fault: tuple[str, Place] | None
    notes: list[str]


class Scan:
    """This process's pass.

    A chunk has the features in ``numbers`` and ``codes``, and every other column under its role.
    """

    def __init__(self, catalogue: Catalogue, columns: list[Column], plan: Plan) -> None:
        """Start with no rows."""
        self._catalogue, self._columns, self._plan = catalogue, columns, plan
        self.censuses = [Census() for _ in columns]
        self.vocabularies = {
            index: Vocabulary(column.most_levels, column.known or ())
            for index, (column, reading) in enumerate(zip(columns, plan.readings, strict=True))
            if column.role == "label"
            or (reading.kind == "category" and column.role != "identifier")
        }
        self._sides = {c.role: index for index, c in enumerate(columns) if c.role != "feature"}
        features = [index for index, column in enumerate(columns) if column.role == "feature"]
        self.numeric = [index for index in features if index not in self.vocabularies]
        self.coded = [index for index in features if index in self.vocabularies]
        self._is_training = bool(self._sides.keys() & {"label", "successes"})
        self._missing = {word.strip() for word in catalogue.options.missing}
        self._missing_numbers = examine(list(self._missing), plan.decimal or ".").numbers
        self._n_rows = 0
        self._fault: tuple[str, Place] | None = None
        self._notes: list[str] = []
        # Each key is a note, with {} in place of its count.
        self._mended_lines: Counter[str] = Counter()
        self._left_out_rows: Counter[str] = Counter()

    def run(self, shares: dict[int, Any], spool: Spool | None) -> Any:
        """Read a `Share` of each file, or its top for None. Return what `merge` takes."""
        for number, share in shares.items():
            self._read_file(number, share, spool)
        censuses = [census.as_json() for census in self.censuses]
        vocabularies = [each.as_json() for each in self.vocabularies.values()]
        counts = self._n_rows, self._mended_lines, self._left_out_rows
        return censuses, vocabularies, *counts, self._fault, self._notes

    def merge(self, parts: list[Any]) -> Evidence:
        """Join what every process's `run` returned."""
        censuses, vocabularies, n_rows, lines, rows, faults, notes = zip(*parts, strict=True)
        told = list(dict.fromkeys(note for each in notes for note in each))
        for noun, counts in (("line", lines), ("row", rows)):
            total = sum(map(Counter, counts), Counter[str]())
            told += [deed.format(counted(n, noun)) for deed, n in total.items()]
        merged = map(Vocabulary.merge, zip(*vocabularies, strict=True))
        return Evidence(
            [Census.merge(each) for each in zip(*censuses, strict=True)],
            dict(zip(self.vocabularies, merged, strict=True)),
            sum(n_rows),
            sum(sum(each.values()) for each in rows),
            next(filter(None, faults), None),
            told,
        )

    def empty_chunk(self) -> Chunk:
        """Return a chunk with no rows."""
        nothing = np.zeros(0, np.intp)
        columns: list[Cells] = [Texts([], nothing)] * len(self._columns)
        return self._convert(Batch(0, 0, columns), Places(0, 0, nothing), 0)

    def _read_file(self, number: int, share: Share | None, spool: Spool | None) -> None:
        source = self._catalogue.source(number)
        with about(self._catalogue.file(number).name):
            positions = [
                source.names.require(c.name, c.role if c.role == "identifier" else None)
                for c in self._columns
            ]
            self._notes += source.notes + source.names.notes
            decimal = self._plan.decimal or ("." if source.comma_is_taken else None)
            file_looks = Look.BETWEEN_COMMAS.value if source.comma_is_taken else 0
            batches: Any = source.batches(Query(positions, self._plan.forms, decimal, share))
            with closing(batches):
                for batch in batches:
                    self._mended_lines.update(batch.mended)
                    places = Places(number, batch.start, np.arange(batch.n_rows))
                    chunk = self._convert(batch, places, file_looks)
                    self._n_rows += len(chunk["numbers"])
                    if spool:
                        spool.add(chunk, len(chunk["numbers"]))

    def _convert(self, batch: Batch, places: Places, file_looks: int) -> Chunk:
        """Leave out the rows that lack a label or the like, and read the rest."""
        cells, chunk = list(batch.columns), Chunk()
        for role, index in self._sides.items():
            if role == "identifier":
                column: Any = cells[index]
                chunk[role] = np.array(column.texts, object)[column.codes]
                continue
            if role == "label" and self._plan.no_label:
                column = cells[index]
                cells[index] = trim(column, self._plan.no_label)
            chunk[role] = self._read(index, cells[index], places, file_looks, encode=False)
            lacks = np.isnan(chunk[role])
            if self._is_training and lacks.any():
                self._left_out_rows[f"left out {{}} with no {_NEEDED[role]}"] += int(lacks.sum())
                cells = [take(each, ~lacks) for each in cells]
                chunk = {name: array[~lacks] for name, array in chunk.items()}
                places = places._replace(rows=places.rows[~lacks])
        self._check_counts(chunk, places)
        for role, index in self._sides.items():
            if index in self.vocabularies:
                column = cells[index]
                chunk[role] = self.vocabularies[index].encode(trim(column, self._missing), places)
        for name, indexes, dtype in (("numbers", self.numeric, float), ("codes", self.coded, "i4")):
            by_column = np.empty((len(indexes), len(places.rows)), dtype)
            for row, index in zip(by_column, indexes, strict=True):
                row[:] = self._read(index, cells[index], places, file_looks, encode=name == "codes")
            chunk[name] = np.ascontiguousarray(by_column.T)
        return chunk

    def _read(
        self, index: int, cells: Cells, places: Places, file_looks: int, *, encode: bool
    ) -> Vector:
        """Count a column's looks. Return its codes, or its values with NaN for none."""
        census, (kind, order) = self.censuses[index], self._plan.readings[index]
        if not isinstance(cells, Texts):
            values = self._blank_missing(cells)
            census.add_numbers(len(values) - int(np.count_nonzero(np.isnan(values))))
            return values
        is_full = encode and self.vocabularies[index].is_full and self._is_training
        if is_full and not census.mostly(NUMBER | DATE):
            return np.zeros(len(cells.codes))  # It will be left out or refused.
        column = trim(cells, self._missing)
        if self._columns[index].known is not None and encode:
            return self.vocabularies[index].encode(column, places)
        looks, numbers, days = examine(column.texts, self._plan.decimal or ".")
        census.add_texts(column, looks | file_looks, places)
        if encode:
            return self.vocabularies[index].encode(column, places)
        if index in self.vocabularies:
            has_value = looks & Look.FILLED.value if kind == "number" else looks
            return np.where(has_value, 0.0, math.nan)[column.codes]
        values = days[:, ORDERS.index(order)] if order else self._blank_missing(numbers)
        return values[column.codes]

    def _blank_missing(self, values: Vector) -> Vector:
        if not self._missing:
            return values
        return np.where(np.isin(values, self._missing_numbers), np.nan, values)

    def _check_counts(self, chunk: Chunk, places: Places) -> None:
        """Remember the first fault. It counts only if the plan proves right."""
        for role, what, is_faulty in _forbidden_counts(chunk):
            if self._fault is None and is_faulty.any():
                name = self._columns[self._sides[role]].name
                (place,) = places.of(np.flatnonzero(is_faulty)[:1])
                self._fault = f"column {name!r} {what}", place


def _forbidden_counts(chunk: Chunk) -> Iterator[tuple[str, str, Vector]]:
    """Yield a role, what may be wrong with it, and a mask of the rows in which it is."""
    roles = [role for role in ("weights", "trials") if role in chunk]
    for role in roles:
        yield role, "is negative", chunk[role] < 0
    for role in roles:
        yield role, f"is above {_MOST_WEIGHT:g}", chunk[role] > _MOST_WEIGHT
    if "trials" in chunk:
        successes, trials = chunk["successes"], chunk["trials"]
        yield "trials", "is not a whole number", trials != np.floor(trials)
        yield "successes", "is not a count", (successes < 0) | (successes != np.floor(successes))
        yield "successes", "is more than the number of trials", successes > trials
