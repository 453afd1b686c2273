"""A sweep's curves: a figure for each metric that suits it."""

from collections.abc import Iterator, Sequence

import numpy as np

from jaxlogreg.experiments.outcomes import Summary
from jaxlogreg.experiments.report.exhibit import Exhibit, exhibit
from jaxlogreg.experiments.report.grouping import group, is_numeric, omission, thin
from jaxlogreg.experiments.report.study import METRIC_NAMES, PARTS, THRESHOLD, Study
from jaxlogreg.experiments.wording import key_name
from jaxlogreg.figures.calibration import RARE
from jaxlogreg.figures.lines import Line, Panels, gather
from jaxlogreg.figures.sweep import curve_figure, dot_figure

_MOST_NUMBERS, _MOST_NAMES = 100, 20


def sweep_exhibits(study: Study) -> Iterator[Exhibit]:
    """Draw metrics against one swept key, with lines and panels for the others."""
    if not study.keys:
        return
    key = max(study.keys, key=lambda key: _claim_on_the_axis(study, key))
    numeric = is_numeric(study, key)
    every = _positions(study, key, numeric)
    chosen = study.text(key, study.best.values[key])
    kept = thin(list(every), _MOST_NUMBERS if numeric else _MOST_NAMES, chosen)
    positions = {text: every[text] if numeric else row for row, text in enumerate(kept)}
    summaries = [each for each in study.summaries if study.text(key, each.values[key]) in positions]
    others = [other for other in study.keys if other != key]
    groups = group(study, summaries, others)
    named = any(name for lines in groups.panels.values() for name in lines)
    parts = ["train"]
    if study.judged_on == "test":
        parts = ["test"] if named else ["test", "train"]

    def line(members: Sequence[Summary], part: str, metric: str) -> Line:
        estimates = {
            positions[study.text(key, each.values[key])]: getattr(each, part)[metric]
            for each in members
        }
        rows = [
            (x, each.mean, each.low, each.high) if each else (x, None, None, None)
            for x, each in sorted(estimates.items())
        ]
        return Line(*np.array(rows, float).T)  # None becomes NaN.

    source = f"The {' and '.join(PARTS[part] for part in parts)} rows."
    source += groups.omitted + omission(len(kept), len(every), f"values of {key_name(key)}")
    for metric in _metrics(study):
        panels = {
            title: {
                name or f"{PARTS[part]} rows": line(members, part, metric)
                for name, members in lines.items()
                for part in parts
            }
            for title, lines in groups.panels.items()
        }
        if len(gather(panels, "y")) > 1:
            axis = METRIC_NAMES[metric]
            if len(parts) == 1:
                axis = f"{PARTS[parts[0]]} {axis}"
            names = (key_name(key), axis)
            figure = curve_figure(panels, *names) if numeric else dot_figure(panels, *names, kept)
            yield exhibit(f"sweep_{metric}", figure, _caption(panels, metric, numeric), source)


def _claim_on_the_axis(study: Study, key: str) -> tuple[bool, bool, bool, int]:
    size = len(study.config.sweep[key])
    return key == "data.train_size", is_numeric(study, key) and size > 2, key != "seed", size


def _positions(study: Study, key: str, numeric: bool) -> dict[str, float]:
    values = [summary.values[key] for summary in study.summaries]
    return {study.text(key, value): value for value in (sorted(values) if numeric else values)}


def _metrics(study: Study) -> list[str]:
    """Choose what to draw. Accuracy says little of a rare class."""
    if study.keys == [THRESHOLD]:
        return ["precision", "recall"]
    metrics = ["log_loss", "accuracy"]
    detail = study.first_runs[study.best.combination].detail
    if detail and len(detail.classes) == 2 and 0 < detail.labels.mean() < RARE:
        metrics[1] = "average_precision"
    if THRESHOLD in study.keys:
        metrics += ["precision", "recall"]
    return metrics


def _caption(panels: Panels, metric: str, numeric: bool) -> str:
    caption = f"{'Lower' if metric == 'log_loss' else 'Higher'} is better."
    if len(gather(panels, "low")):
        caption += f" Points are means over splits, and {'bands' if numeric else 'bars'} are their"
        caption += " 95% intervals."
    else:
        caption += " Each point is one run; set repeats or data.folds to get intervals."
    if len(gather(panels, "y")) < len(gather(panels, "x")):
        caption += " A point is missing where the metric is undefined."
    return caption
