"""Figures of one fitted model: the first split of the best combination."""

from collections.abc import Iterator

import numpy as np

from jaxlogreg.experiments.outcomes import Detail, Result
from jaxlogreg.experiments.report.exhibit import Exhibit, exhibit
from jaxlogreg.experiments.report.grouping import MOST_LINES, omission, thin
from jaxlogreg.experiments.report.study import PARTS, THRESHOLD, Study
from jaxlogreg.figures import coefficients, confusion
from jaxlogreg.figures.calibration import RARE, calibration_figure
from jaxlogreg.figures.ranking import precision_recall_figure, rank, roc_figure
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array
from jaxlogreg.wording import counted

_MOST_THRESHOLDS = 6


def model_exhibits(study: Study) -> Iterator[Exhibit]:
    """Draw those that fit."""
    run = study.first_runs[study.best.combination]
    detail = run.detail
    if detail is None or detail.probabilities is None or detail.log_odds is None:
        return
    model = study.best_name or run.settings.method
    if study.best.n_runs > 1:
        model += ", first split"
    if run.status != Status.CONVERGED:
        model += f" (status {run.status})"
    rows = counted(len(detail.labels), f"{PARTS[detail.scored]} row")
    n_scored = run.n_test or run.n_train
    whose = "its" if len(detail.labels) == n_scored else "a sample of"
    source = f"Run: {model}. Scored on {whose} {rows}."
    matrices = _confusions(study, run, detail)
    # A threshold's counts are of all rows, and would not lie on the curve of a sample.
    marked = matrices if len(detail.labels) == n_scored else {}
    yield from _rankings(detail, detail.log_odds, marked, source)
    yield _calibration(detail, detail.probabilities, source)
    if matrices:
        rows = counted(n_scored, f"{PARTS[detail.scored]} row")
        yield _confusion(matrices, detail.classes, f"Run: {model}. Scored on its {rows}.")
    if detail.coef is not None and detail.coef.any():
        yield exhibit(
            "coefficients",
            coefficients.coefficient_figure(detail.coef, detail.features, detail.classes),
            _coefficient_caption(detail),
            f"Run: {model}. Fitted to its {counted(run.n_train, 'training row')}.",
        )


def _confusions(study: Study, run: Result, detail: Detail) -> dict[str, Array]:
    """Return the model's confusion matrix at each swept threshold, by title."""
    if len(detail.classes) > 2:
        runs = {"": run}
    else:
        same = [
            study.first_runs[summary.combination]
            for summary in study.summaries
            if all(summary.values[key] == study.best.values[key] for key in study.fit_keys)
        ]
        runs = {f"threshold {study.text(THRESHOLD, r.settings.model.threshold)}": r for r in same}
    titles = thin(list(runs), _MOST_THRESHOLDS, next(iter(runs)))
    found = {title: getattr(runs[title], detail.scored)["confusion"] for title in titles}
    return {title: np.array(counts) for title, counts in found.items() if counts is not None}


def _rankings(
    detail: Detail, log_odds: Array, matrices: dict[str, Array], source: str
) -> Iterator[Exhibit]:
    sizes = np.bincount(detail.labels, minlength=len(detail.classes))
    present = int(np.count_nonzero(sizes))
    if present < 2:
        return
    if len(sizes) == 2:
        shown = [1]
        choices = {title: (counts[1, 1], counts[0, 1]) for title, counts in matrices.items()}
        how = f"The positive class is “{detail.classes[1]}”, and markers are chosen thresholds."
    else:
        shown, choices = sorted(np.argsort(-sizes, kind="stable")[: min(present, MOST_LINES)]), {}
        how = "Each class stands against all the others."
        source += omission(len(shown), present, "classes, the commonest,")
    rankings = [rank(detail.classes[k], log_odds[:, k], detail.labels == k) for k in shown]
    yield exhibit(
        "roc",
        roc_figure(rankings, choices),
        "As the threshold falls, more positives are found (up) and more negatives are flagged "
        f"(right). Nearer the top left is better; AUC is the area below the curve. {how}",
        source,
    )
    yield exhibit(
        "precision_recall",
        precision_recall_figure(rankings, choices),
        "The share of flagged rows that are positive, against the share of positives that are "
        f"flagged. Nearer the top right is better; guessing scores the base rate. {how}",
        source,
    )


def _calibration(detail: Detail, probabilities: Array, source: str) -> Exhibit:
    if len(detail.classes) == 2:
        is_negative_rare = detail.labels.mean() > 1 - RARE
        event = 0 if is_negative_rare else 1
        figure = calibration_figure(
            probabilities[:, event], detail.labels == event, detail.classes[event]
        )
        grouped = f"their probability of “{detail.classes[event]}”"
    else:
        right = probabilities.argmax(axis=1) == detail.labels
        figure = calibration_figure(probabilities.max(axis=1), right, "predicted class is right")
        grouped = "the probability of their predicted class"
    caption = (
        f"Rows are grouped by {grouped}. Points on the diagonal mean that the probabilities can be "
        "taken at face value, and points below it that they are too high. Bars are 95% intervals."
    )
    return exhibit("calibration", figure, caption, source)


def _confusion(matrices: dict[str, Array], classes: list[str], source: str) -> Exhibit:
    caption = (
        "Counts of rows; right answers lie on the diagonal. The shade is a cell's share of its "
        "true class."
    )
    if len(classes) > confusion.MOST_CLASSES:
        caption += f" All but the {confusion.KEPT_CLASSES} classes with the most errors are pooled,"
        caption += " so the last cell also holds the errors among the others."
    return exhibit("confusion", confusion.confusion_figure(matrices, classes), caption, source)


def _coefficient_caption(detail: Detail) -> str:
    if len(detail.classes) == 2:
        caption = f"The change in the log-odds of “{detail.classes[1]}”"
    else:
        caption = "The change in each class's logit (red raises it, blue lowers it)"
    if detail.standardized:
        caption += " for one standard deviation more of a number, or for an indicator's level."
    else:
        caption += " for one unit more of a feature. Units differ, so size is not importance."
    total = len(detail.classes)
    shown = min(total, coefficients.MOST_CLASSES)
    return caption + omission(shown, total, "classes, those with the largest coefficients,")
