"""How well a batch of models predicts some rows. Arrays have a leading axis of models."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from jaxlogreg.fitting.folds import LARGEST_LOSS
from jaxlogreg.model.arrays import Array

METRICS = ("log_loss", "accuracy", "roc_auc", "average_precision", "brier", "precision", "recall")
"""The metrics that are single numbers."""

Scores: TypeAlias = dict[str, Any]
"""Each of `METRICS` as a float, and ``"confusion"`` as lists of counts with a row for each true
class. A value is None where it is undefined; ``precision`` and ``recall`` need two classes."""

_UNDEFINED: Scores = dict.fromkeys((*METRICS, "confusion"))


class Sums(NamedTuple):
    """What sets of rows can add up: totals by metric, and the counts at each threshold."""

    totals: dict[str, Array]
    counts: list[dict[str, Array]]


def class_log_odds(logits: Array) -> Array:
    """Return the log-odds of each class against the rest, shape ``(models, classes, rows)``.

    They keep the order of rows whose probabilities round to 0 or 1.

    Args:
        logits: Shape ``(models, rows)`` for two classes, else ``(models, rows, classes)``.
    """
    if logits.ndim == 2:
        return np.stack([-logits, logits], axis=1)
    scores = np.ascontiguousarray(logits.swapaxes(1, 2))
    with np.errstate(all="ignore"):
        is_top = np.arange(scores.shape[1])[:, None] == scores.argmax(axis=1, keepdims=True)
        scores = scores - scores.max(axis=1, keepdims=True)
        others = np.where(is_top, -np.inf, scores)
        second = np.maximum(others.max(axis=1, keepdims=True), np.finfo(np.float64).min)
        log_others = second + np.log(np.exp(others - second).sum(axis=1, keepdims=True))
        rest = np.log1p(np.maximum(np.exp(log_others) - np.exp(others), 0))
        return np.where(is_top, -log_others, scores - rest)


def probabilities(log_odds: Array) -> Array:
    """Turn log-odds into probabilities."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def score(
    logits: Array, y: Array, thresholds: Sequence[float], *, confusion: bool = True
) -> list[list[Scores]]:
    """Return the scores of each model at each threshold; all None without rows, or for NaN.

    Args:
        logits: Shape ``(models, rows)`` for two classes, else ``(models, rows, classes)``.
        y: Shape ``(models, rows)``: class numbers.
        thresholds: The least probabilities at which a row is the later of two classes.
        confusion: Whether to count the confusion matrix.
    """
    if y.shape[1] == 0:
        return [[_UNDEFINED] * len(thresholds)] * len(y)
    with np.errstate(all="ignore"):  # What is undefined becomes NaN, and then None.
        sums, log_odds, is_member = measure(logits, y, thresholds, confusion=confusion)
        return finish_scores(sums, y.shape[1], *_score_ranking(log_odds, is_member))


def measure(
    logits: Array, y: Array, thresholds: Sequence[float], *, confusion: bool
) -> tuple[Sums, Array, Array]:
    """Return the rows' `Sums`, the log-odds of the scored classes, and which rows are in each."""
    log_odds = class_log_odds(logits)
    losses = np.logaddexp(0, -np.take_along_axis(log_odds, y[:, None], axis=1)[:, 0])
    first = int(logits.ndim == 2)  # Of two classes, only the positive one is scored.
    is_member = y[:, None] == np.arange(first, log_odds.shape[1])[:, None]
    log_odds = log_odds[:, first:]
    totals = {
        "log_loss": np.minimum(losses, LARGEST_LOSS).sum(axis=1),
        "brier": np.square(probabilities(log_odds) - is_member).sum(axis=(1, 2)),
    }
    counts = [_count_decisions(logits, y, each, confusion) for each in thresholds]
    return Sums(totals, counts), log_odds, is_member


def finish_scores(
    sums: Sums, n_rows: int, roc_auc: Array, average_precision: Array
) -> list[list[Scores]]:
    """Turn the `Sums` of all rows, and each class's scores of ranking, into those of `score`."""
    common = {name: total / n_rows for name, total in sums.totals.items()} | {
        "roc_auc": _mean_where_defined(roc_auc),
        "average_precision": _mean_where_defined(average_precision),
    }
    by_threshold = [_by_model(common | _score_decisions(counts, n_rows)) for counts in sums.counts]
    return [
        [_UNDEFINED if each["log_loss"] is None else _UNDEFINED | each for each in scores]
        for scores in zip(*by_threshold, strict=True)
    ]


def roc_auc_of_bins(members: Array, others: Array) -> Array:
    """Return the ROC AUC of rows that are counted in bins of rising log-odds, on the last axis."""
    right_pairs = np.sum(members * (others.cumsum(axis=-1) - others / 2), axis=-1)
    return right_pairs / (members.sum(axis=-1) * others.sum(axis=-1))


def _by_model(metrics: dict[str, Array]) -> list[Scores]:
    columns = [
        values.tolist()
        if name == "confusion"
        else [each if math.isfinite(each) else None for each in values.tolist()]
        for name, values in metrics.items()
    ]
    return [dict(zip(metrics, row, strict=True)) for row in zip(*columns, strict=True)]


def _mean_where_defined(by_class: Array) -> Array:
    return np.nansum(by_class, axis=1) / np.sum(~np.isnan(by_class), axis=1)


def _score_ranking(log_odds: Array, is_member: Array) -> tuple[Array, Array]:
    """Return ROC AUC and average precision along the last axis. Tied rows share one threshold."""
    n_rows = log_odds.shape[-1]
    order = np.argsort(-log_odds, axis=-1)
    ranked, hit = (np.take_along_axis(each, order, axis=-1) for each in (log_odds, is_member))
    starts_tie = np.ones(ranked.shape, bool)
    starts_tie[..., 1:] = ranked[..., 1:] != ranked[..., :-1]
    places = np.arange(n_rows, dtype=np.int32)
    first = np.maximum.accumulate(np.where(starts_tie, places, 0), axis=-1)
    ends = np.where(np.roll(starts_tie, -1, axis=-1), places, n_rows)
    last = np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]
    hits = np.cumsum(hit, axis=-1)
    n_members = hits[..., -1]
    # Mann and Whitney's count of the pairs in which a member is above a row of another class.
    rows_below = np.sum(hit * (n_rows - 1 - (first + last) / 2), axis=-1)
    right_pairs = rows_below - n_members * (n_members - 1) / 2
    precision = np.take_along_axis(hits, last, axis=-1) / (last + 1)
    return (
        right_pairs / (n_members * (n_rows - n_members)),
        np.sum(hit * precision, axis=-1) / n_members,
    )


def _count_decisions(
    logits: Array, y: Array, threshold: float, confusion: bool
) -> dict[str, Array]:
    if logits.ndim == 2:
        n_classes, chosen = 2, logits >= np.log(np.divide(threshold, 1 - threshold))
        marks = {"caught": chosen & (y == 1), "flagged": chosen, "positive": y}
    else:
        n_classes, chosen, marks = logits.shape[2], logits.argmax(axis=2), {}
    counts = {name: each.sum(axis=1) for name, each in (marks | {"right": chosen == y}).items()}
    if confusion:
        cells = (np.arange(len(y))[:, None] * n_classes + y) * n_classes + chosen
        matrices = np.bincount(cells.ravel(), minlength=len(y) * n_classes**2)
        counts["confusion"] = matrices.reshape(len(y), n_classes, n_classes)
    return counts


def _score_decisions(counts: dict[str, Array], n_rows: int) -> dict[str, Array]:
    metrics = {"accuracy": counts["right"] / n_rows}
    if "caught" in counts:
        metrics["precision"] = counts["caught"] / counts["flagged"]
        metrics["recall"] = counts["caught"] / counts["positive"]
    if "confusion" in counts:
        metrics["confusion"] = counts["confusion"].astype(int)
    return metrics
