"""Figures that set single runs side by side: their descents, and their decision boundaries."""

from collections.abc import Iterator

from jaxlogreg.experiments.outcomes import GapCurve, Summary
from jaxlogreg.experiments.report.exhibit import Exhibit, exhibit
from jaxlogreg.experiments.report.grouping import group, omission, thin
from jaxlogreg.experiments.report.study import Study
from jaxlogreg.figures.boundary import Surface, boundary_figure
from jaxlogreg.figures.convergence import gap_figure
from jaxlogreg.figures.lines import Line
from jaxlogreg.fitting.status import Status

_MOST_BOUNDARIES = 20
_MOST_COLUMNS = 5


def comparison_exhibits(study: Study) -> Iterator[Exhibit]:
    """Draw those that fit."""
    yield from _gaps(study)
    yield from _boundaries(study)


def _source(study: Study) -> str:
    return "The training rows" + (" of the first split." if study.best.n_runs > 1 else ".")


def _not_kept(study: Study) -> str:
    return omission(len(study.detailed), len(study.summaries), "combinations")


def _gaps(study: Study) -> Iterator[Exhibit]:
    curves = {
        summary.combination: detail.gap_curve
        for summary, detail in study.detailed
        if detail.gap_curve is not None and len(detail.gap_curve.steps)
    }
    if not any(len(curve.steps) > 1 for curve in curves.values()):
        return
    summaries = [each for each in study.summaries if each.combination in curves]
    keys = [key for key in study.fit_keys if len({repr(s.values[key]) for s in summaries}) > 1]
    groups = group(study, summaries, keys)
    panels = {
        title: {
            name or summary.settings.method: _line(curves[summary.combination])
            for name, (summary, *_) in lines.items()
        }
        for title, lines in groups.panels.items()
    }
    caption = (
        "How far the objective is above its least possible value, on logarithmic axes: lower and "
        "sooner is better. A marker ends each run. Gaps lost in rounding lie along the bottom."
    )
    if any(summary.settings.method == "solve" for summary in summaries):
        caption += " solve keeps no history, so it is one marker."
    if any(Status.DIVERGED in summary.statuses for summary in summaries):
        caption += " A diverging run may leave at the top, or end where it overflowed."
    if not all(curve.exact for curve in curves.values()):
        caption += " Minibatches only estimate the objective, so just their marker is exact."
    source = _source(study) + groups.omitted + _not_kept(study)
    yield exhibit("gap", gap_figure(panels), caption, source)


def _line(curve: GapCurve) -> Line:
    """Skip a minibatch's estimates below the optimum, which would look like arrival."""
    kept = (curve.gaps > 0) | curve.exact
    kept[-1] = True
    return Line(curve.steps[kept], curve.gaps[kept])


def _boundaries(study: Study) -> Iterator[Exhibit]:
    mapped = {
        study.name(summary): (summary, detail.plane, detail.classes)
        for summary, detail in study.detailed
        if detail.plane is not None
    }
    if not mapped:
        return
    # The panels share their axes and legend, so they must show the same columns and classes.
    lead = study.name(study.best) if study.name(study.best) in mapped else next(iter(mapped))
    _, first, classes = mapped[lead]
    alike = [
        title
        for title, (_, plane, its_classes) in mapped.items()
        if (plane.names, its_classes) == (first.names, classes)
    ]
    titles = thin(alike, _MOST_BOUNDARIES, lead)
    surfaces = {}
    for title in titles:
        summary, plane, _ = mapped[title]
        surfaces[title] = Surface(
            plane.horizontal,
            plane.vertical,
            plane.probabilities,
            plane.points,
            plane.labels,
            summary.settings.model.threshold,
        )
    columns = _columns(study, [mapped[title][0] for title in titles])
    yield exhibit(
        "boundary",
        boundary_figure(surfaces, first.names, classes, columns),
        "The black line is where the predicted class changes. The tint shows the likeliest class, "
        "and deepens as the model grows surer. Points are rows, or a sample if there are many.",
        _source(study) + (omission(len(titles), len(mapped), "boundaries") or _not_kept(study)),
    )


def _columns(study: Study, summaries: list[Summary]) -> int | None:
    """Give each value of the last key a column, if the panels then line up."""
    values = [study.name(summary, study.keys[-1:]) for summary in summaries]
    count = len(set(values))
    regular = values == values[:count] * (len(values) // count)
    return count if regular and 1 < count <= _MOST_COLUMNS else None
