"""The work of the command ``infer``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from jaxlogreg.errors import FitError, UserError, suggest
from jaxlogreg.files.holding import free_bytes
from jaxlogreg.files.tables import Options, Roles, Rows, Table, estimate_bytes, open_table
from jaxlogreg.inference.estimation import ConvergenceError
from jaxlogreg.inference.existence.separation import SeparationError
from jaxlogreg.inference.infer import infer
from jaxlogreg.inference.results.summary import Summary
from jaxlogreg.inference.results.table import Inference
from jaxlogreg.workflows.classes import check_counts, count_by_class, require_binary


class Question(NamedTuple):
    """What is asked of the rows. Each of ``baselines`` has the form ``COLUMN=LEVEL``."""

    firth: bool = False
    baselines: Sequence[str] = ()
    robust: bool = False
    intervals: Literal["wald", "profile"] | None = None
    level: float = 0.95

    @property
    def kind(self) -> str:
        """The kind of interval and p-value."""
        return self.intervals or ("profile" if self.firth else "wald")


class Answer(NamedTuple):
    """The estimates, their table, the label's name, and what was left out or assumed."""

    inference: Inference
    summary: Summary
    label: str | None
    notes: list[str]


def infer_files(files: list[Path], roles: Roles, reading: Options, question: Question) -> Answer:
    """Fit the complete rows without a penalty.

    Raises:
        FitError: No estimate exists, or it was not reached.
    """
    _require_compatible(question, roles)
    free = free_bytes()
    with open_table(files, roles, reading, stream=estimate_bytes(files) > free) as table:
        if table.n_bytes > free:
            raise UserError(
                f"infer holds all rows in memory, and these need {table.n_bytes >> 20:,} MiB with "
                f"{free >> 20:,} MiB free; use fewer rows or columns, or fit, which streams them"
            )
        if roles.offset is not None or question.firth:
            require_binary(table, "--firth" if question.firth else "--offset")
        rows = table.read()
    on_classes = _check_complete_rows(table, rows)
    baselines = _read_baselines(question.baselines, table, rows)
    order = _order_classes(table, baselines.pop(str(table.label), None), roles)
    try:
        inference = infer(
            rows.columns,
            rows.y if roles.trials else np.argsort(order)[rows.y],
            "firth" if question.firth else "mle",
            trials=rows.trials,
            sample_weight=rows.weight,
            offset=rows.offset,
            covariance="robust" if question.robust and not roles.clusters else None,
            clusters=rows.clusters,
            baselines=baselines,
        )
        inference.classes = np.array(table.classes, object)[order][inference.classes]
        notes, inference.notes = [*table.notes, *on_classes, *inference.notes], []
        summary = inference.summary(question.kind, level=question.level)
    except SeparationError as error:
        remedy = "use --firth, or a penalty" if len(order) == 2 else "use a penalty"
        message = error.separation.message(error.names, f"{remedy} (fit with --alpha above 0)")
        raise FitError(message) from None
    except ConvergenceError as error:
        raise FitError(str(error)) from None
    except ValueError as error:
        raise UserError(str(error)) from None
    return Answer(inference, summary, table.label, notes)


def _require_compatible(question: Question, roles: Roles) -> None:
    sandwich = "--clusters" if roles.clusters else "--robust" if question.robust else None
    if sandwich and (question.firth or question.intervals == "profile"):
        other = "--firth" if question.firth else "--intervals profile"
        raise UserError(f"{other} rests on the likelihood, and cannot be combined with {sandwich}")


def _check_complete_rows(table: Table, rows: Rows) -> list[str]:
    is_complete = rows.columns.complete_rows()
    if not is_complete.any():
        return []  # The error from infer names the columns.
    weight = is_complete if rows.weight is None else is_complete * rows.weight
    counts = count_by_class(rows._replace(weight=weight), len(table.classes))
    usable = "complete rows" if rows.weight is None else "complete rows with weight"
    return check_counts(table, counts, usable)


def _read_baselines(given: Sequence[str], table: Table, rows: Rows) -> dict[str, str]:
    """Split each at the sign that follows a column's name. Names and levels may hold one too."""
    names = [str(table.label), *(category.name for category in rows.columns.categories)]
    baselines: dict[str, str] = {}
    for text in given:
        splits = [(text[:k].strip(), text[k + 1 :].strip()) for k, c in enumerate(text) if c == "="]
        found = [(name, level) for start, level in splits for name in _matches(start, names)]
        if not found:
            column = splits[0][0]
            is_numeric = _matches(column, rows.columns.names)
            hint = "add it to --categorical" if is_numeric else suggest(column, names)
            raise UserError(
                f"--baseline needs a categorical column, which {column!r} is not; {hint}"
            )
        name, level = found[-1]
        if baselines.setdefault(name, level) != level:
            raise UserError(f"--baseline gives two levels for column {name!r}")
    return baselines


def _matches(word: str, names: list[str]) -> list[str]:
    """Return the name that is spelt so, or else the only one that is in another letter case."""
    alike = [word] if word in names else [n for n in names if n.casefold() == word.casefold()]
    return alike if len(alike) == 1 else []


def _order_classes(table: Table, baseline: str | None, roles: Roles) -> list[int]:
    """Return the numbers of the classes, starting with the one that the others are set against."""
    numbers = range(len(table.classes))
    if baseline is None:
        return list(numbers)
    if roles.trials or roles.positive:
        other = "--trials" if roles.trials else "--positive"
        raise UserError(f"--baseline for the label cannot be combined with {other}")
    if not (found := _matches(baseline, table.classes)):
        hint = suggest(baseline, table.classes)
        raise UserError(f"the label {table.label!r} has no class {baseline!r}; {hint}")
    return sorted(numbers, key=lambda number: table.classes[number] != found[0])
