"""Read named columns: guess their meaning from the first rows, and test the guess on all rows.

A file is parsed once, unless a later row overturns the guess.
"""

from contextlib import ExitStack

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.assembly import Assembly
from jaxlogreg.files.tables.catalogue import Catalogue
from jaxlogreg.files.tables.cells.looks import Look
from jaxlogreg.files.tables.classes import words_for_no_label
from jaxlogreg.files.tables.interpretation import Interpretation
from jaxlogreg.files.tables.plan import Column, Plan, Reading
from jaxlogreg.files.tables.scan import Evidence, Scan
from jaxlogreg.files.tables.sources.base import Form
from jaxlogreg.files.tables.spool import Spool, SpooledTable
from jaxlogreg.files.tables.table import Table
from jaxlogreg.files.tables.team import Team
from jaxlogreg.wording import listed, quoted

_MOST_SCANS = 6


def read_columns(
    catalogue: Catalogue,
    columns: list[Column],
    team: Team,
    spool: Spool,
    resources: ExitStack,
    *,
    positive: str | None = None,
    hints: dict[str, str] | None = None,
) -> Table:
    """Fill the spool, and hand ``resources`` to the table. ``hints`` are earlier conventions."""
    hints = hints or {}
    meaning = _guess(catalogue, columns, team, hints)
    plan = meaning.plan(meaning.decimal)
    for _ in range(_MOST_SCANS):
        spool.clear()
        scan, shares = Scan(catalogue, columns, plan), team.shares(len(catalogue.paths))
        evidence = scan.merge(team.pool(lambda: scan.run(shares, spool)))  # noqa: B023
        meaning = Interpretation(catalogue, columns, evidence.censuses, hints, plan.decimal)
        decimal = meaning.likely_decimal()
        if meaning.readings != plan.readings or (decimal or ".") != (plan.decimal or "."):
            plan = _revise(plan, meaning.readings, decimal)
        elif no_label := _no_label(columns[0], plan.readings[0], evidence):
            plan = plan._replace(no_label=no_label)
        else:
            break
    else:
        raise UserError(
            "the kinds of its columns cannot be told; name them in "
            f"{catalogue.options.spell('categorical')} and {catalogue.options.spell('numeric')}"
        )

    notes = list(meaning.check(decimal))
    if plan.no_label:
        words = listed(map(quoted, sorted(plan.no_label)), most=5)
        notes.append(
            f"took {words} for a missing label; to keep a class of that "
            f"name, name the label in {catalogue.options.spell('categorical')}"
        )
    if evidence.fault:
        raise UserError(f"{evidence.fault[0]} in {catalogue.where(evidence.fault[1])}")
    label = columns[0].name if columns[0].role in ("label", "successes") else None
    if label is not None and not evidence.n_rows:
        if evidence.n_left_out:
            raise UserError(f"no rows are left: {evidence.notes[-1]}")
        raise UserError("there are no rows below the header")
    assembly = Assembly(catalogue, columns, plan, scan, evidence, positive)
    table = SpooledTable(spool, scan.empty_chunk(), assembly.rows, resources)
    table.label, table.classes, table.conventions = label, assembly.classes, meaning.conventions
    table.notes = [*evidence.notes, *notes, *assembly.notes]
    return table


def _guess(
    catalogue: Catalogue, columns: list[Column], team: Team, hints: dict[str, str]
) -> Interpretation:
    """Judge by the top of the first file. Every process reads it, and so guesses alike."""
    decimal = catalogue.options.decimal
    readings = [
        Reading("category" if c.role != "feature" and c.kind != "number" else "number")
        for c in columns
    ]
    forms = [Form.TEXT if reading.kind == "category" else Form.STORED for reading in readings]
    scan = Scan(catalogue, columns, Plan(readings, forms, decimal))
    team.together(lambda: scan.run({0: None}, None))
    return Interpretation(catalogue, columns, scan.censuses, hints, decimal)


def _revise(plan: Plan, readings: list[Reading], decimal: str | None) -> Plan:
    """Read as text what was misjudged. Its census is then whole, so it is not misjudged again."""
    forms = [
        form if old == new else Form.TEXT
        for form, old, new in zip(plan.forms, plan.readings, readings, strict=True)
    ]
    return Plan(readings, forms, plan.decimal or decimal, plan.no_label)


def _no_label(column: Column, reading: Reading, evidence: Evidence) -> frozenset[str]:
    """Return the words whose rows must go, if this is a label of words."""
    if column.role != "label" or column.kind or reading.kind != "category":
        return frozenset()
    missing_share = evidence.censuses[0].count(Look.MISSING_WORD) / max(evidence.n_rows, 1)
    return words_for_no_label(evidence.vocabularies[0].places, missing_share)
