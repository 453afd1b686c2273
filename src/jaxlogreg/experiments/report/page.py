"""The HTML page. The template escapes everything that it is given."""

import base64
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import numpy as np

from jaxlogreg.experiments.data.sources import Source
from jaxlogreg.experiments.outcomes import INTERVAL, Detail, Estimate, Result, Summary, advice
from jaxlogreg.experiments.report.exhibit import Exhibit
from jaxlogreg.experiments.report.study import METRIC_NAMES, PARTS, Study
from jaxlogreg.experiments.summaries import standing
from jaxlogreg.experiments.wording import distinct, key_name, shortfall, span, statuses
from jaxlogreg.figures.coefficients import largest
from jaxlogreg.figures.sheet import WIDTH
from jaxlogreg.figures.text import abridge, number
from jaxlogreg.fitting.status import Status
from jaxlogreg.inputs.advice import ADVICE
from jaxlogreg.wording import counted

MOST_ROWS = 200
_MOST_LISTED = 50
_MOST_CHARACTERS = 2000


class Cell(NamedTuple):
    """A number in a table, with its interval below it."""

    text: str
    interval: str = ""


def render_page(study: Study, compared: Sequence[Exhibit], featured: Sequence[Exhibit]) -> str:
    """Return the page, with the figures that compare runs and those of the best one."""
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_showable,
    )
    environment.filters["base64"] = _base64
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    detail = study.first_runs[study.best.combination].detail
    return template.render(
        name=study.config.name,
        runs=counted(len(study.results), "run"),
        combinations=len(study.summaries),
        notes=_listed([*_sizes(study), *_notes(study)]),
        advice=_advice(study),
        results=_results(study),
        interval=INTERVAL if any(each.n_runs > 1 for each in study.summaries) else "",
        best=study.best_name,
        choice=_choice(study),
        compared=compared,
        featured=featured,
        narrow=WIDTH + 0.5,
        classes=_listed(detail.classes) if detail else [],
        coefficients=detail and _coefficients(detail),
        settings=_settings(study),
    )


def _showable(value: Any) -> Any:
    """Bound any text that the template does not mark as safe."""
    return abridge(value, _MOST_CHARACTERS) if type(value) is str else value


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _listed(texts: list[str]) -> list[str]:
    rest = len(texts) - _MOST_LISTED
    return texts[:_MOST_LISTED] + [f"and {rest:,} more"] * (rest > 0)


def _sizes(study: Study) -> list[str]:
    """Give the numbers of rows of each source."""
    by_source: dict[tuple[str, ...], list[Result]] = {}
    for run in study.results:
        by_source.setdefault(run.settings.data.paths, []).append(run)
    return [
        f"{study.text('data.source', source)}: {span({run.n_train for run in runs})} training and "
        f"{span({run.n_test for run in runs})} test rows"
        for source, runs in by_source.items()
    ]


def _notes(study: Study) -> list[str]:
    """Give each source's notes once, from a run with most rows, as they count cells."""
    runs = sorted(study.first_runs.values(), key=lambda run: run.n_train + run.n_test)
    notes = {Source.of(run.settings): run.detail.notes for run in runs if run.detail}
    return list(dict.fromkeys(note for each in notes.values() for note in each))


def _advice(study: Study) -> list[str]:
    troubles = Counter(
        (run.settings.method, run.status)
        for run in study.results
        if advice(run.settings, run.status)
    )
    return [
        f"{method}, {counted(count, 'run')}: {ADVICE[status]}."
        for (method, status), count in troubles.items()
    ]


def _choice(study: Study) -> str:
    """Say why the best combination was chosen, if there was a choice."""
    if not (study.fit_keys and study.judged_on):
        return ""
    reason = f"has the least {PARTS[study.judged_on]} log loss"
    if len({frozenset(each.statuses) for each in study.summaries}) > 1:
        converged = study.best.statuses.keys() == {Status.CONVERGED}
        reason += " of those that converged" if converged else " of those that ended best"
    return f"{reason}. Picking it by that score flatters the score."


def _cell(estimate: Estimate | None, summary: Summary, style: str = ".4f") -> Cell:
    if estimate is None:
        return Cell("-")
    mean, low, high, _ = estimate
    text = format(mean, style) if abs(mean) < 1e4 else number(mean)
    if low is None or high is None:
        return Cell(text, shortfall(estimate, summary))
    ends = (f"{end:#.3g}" if 1e-3 <= end < 100 else number(end) for end in (low, high))
    return Cell(text, "\N{EN DASH}".join(ends) + shortfall(estimate, summary))


def _results(study: Study) -> dict[str, Any]:
    """Tabulate the combinations or, of too many, the best. A column with no value is left out."""
    scored = study.judged_on or "train"
    shown = distinct(study.summaries)
    if is_cut := len(shown) > MOST_ROWS:
        shown = sorted(shown, key=standing)[:MOST_ROWS]
    on_training = METRIC_NAMES if scored == "train" else ("log_loss", "accuracy")
    groups = {
        "test rows": {METRIC_NAMES[m]: [_cell(s.test[m], s) for s in shown] for m in METRIC_NAMES},
        "training rows": {
            METRIC_NAMES[m]: [_cell(s.train[m], s) for s in shown] for m in on_training
        },
    }
    if any(each.settings.method not in ("solve", "naive_bayes") for each in shown):
        gaps = [Cell(_cell(each.gap, each, ".1e").text) for each in shown]
        groups["training rows"]["gap to optimum"] = gaps
    kept = {
        heading: {name: cells for name, cells in columns.items() if set(cells) != {Cell("-")}}
        for heading, columns in groups.items()
    }
    keys = study.keys or [
        "train.method" if study.best.settings.model.kind == "logistic" else "model.kind"
    ]
    return {
        "is_cut": is_cut,
        "keys": [key_name(key) for key in keys],
        "groups": {heading: columns for heading, columns in kept.items() if columns},
        "rows": [
            {
                "settings": [
                    "-" if key in each.ignored else study.text(key, each.settings.value(key))
                    for key in keys
                ],
                "status": statuses(each),
                "best": each is study.best and study.fit_keys and study.judged_on,
            }
            for each in shown
        ],
    }


def _coefficients(detail: Detail) -> dict[str, Any] | None:
    """Give the figure's numbers, with names that it may have shortened."""
    if detail.coef is None:
        return None
    matrix = np.atleast_2d(detail.coef)
    rows, columns = largest(matrix)
    return {
        "classes": [detail.classes[row] for row in (rows if len(matrix) > 1 else [1])],
        "rows": [
            (detail.features[column], [number(value, 4) for value in matrix[rows, column]])
            for column in columns
        ],
    }


def _settings(study: Study) -> list[tuple[str, str, bool]]:
    """Return each key that has an effect, its values, and whether it is swept."""
    fixed, sweep = study.config.runs[0].flat(), study.config.sweep
    idle = frozenset.intersection(*{settings.ignored() for settings in study.config.runs})
    values = {key: sweep.get(key, [value]) for key, value in fixed.items()}
    return [
        (key, ", ".join(_listed([study.text(key, value) for value in each])), key in sweep)
        for key, each in values.items()
        if key in sweep or (key not in idle and each[0] not in (None, []))
    ]
