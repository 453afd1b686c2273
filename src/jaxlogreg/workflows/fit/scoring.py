"""How well a model predicts the held-out rows."""

from collections.abc import Iterable

import numpy as np

from jaxlogreg.evaluation.metrics import Scores, class_log_odds, roc_auc_of_bins, score
from jaxlogreg.files.tables import Rows
from jaxlogreg.fitting.folds import LARGEST_LOSS
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.predictor import choose
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.params import Params
from jaxlogreg.passes import processes
from jaxlogreg.workflows.rows import outcomes

_MOST_CLASSES_IN_CONFUSION = 100


def score_rows(batches: Iterable[Rows], encoder: Encoder, params: Params) -> Scores:
    """Score the rows of all processes. Weighted rows get only log loss, accuracy and ROC AUC."""
    parts = [(np.zeros((0, *params.intercept.shape)), np.zeros(0), np.zeros(0))]
    for rows in batches:
        y, weight = outcomes(rows)
        logits = encoder.logits(rows.columns, *params) + (0 if rows.offset is None else rows.offset)
        parts.append((logits, y, np.ones(len(y)) if weight is None else weight))
    logits, y, weight = (
        processes.join_arrays(np.concatenate(column))[0] for column in zip(*parts, strict=True)
    )
    if np.all(weight == 1):
        confusion = params.intercept.size <= _MOST_CLASSES_IN_CONFUSION
        return score(logits[None], y.astype(int)[None], [0.5], confusion=confusion)[0][0]
    if logits.ndim == 1:  # A proportion is some rows of each class.
        logits, weight = np.r_[logits, logits], np.r_[weight * (1 - y), weight * y]
        y = np.repeat([0, 1], len(y))
    return _score_weighted(logits, y.astype(int), weight / weight.sum())


@np.errstate(all="ignore")
def _score_weighted(logits: Array, y: Array, share: Array) -> Scores:
    log_odds = class_log_odds(logits[None])[0]
    losses = np.logaddexp(0, -log_odds[y, np.arange(len(y))])
    areas = []
    scored_classes = [1] if logits.ndim == 1 else range(len(log_odds))
    for label in scored_classes:
        places = np.unique(log_odds[label], return_inverse=True)[1]
        own, others = (np.bincount(places, share * side) for side in (y == label, y != label))
        if own.any() and others.any():
            areas.append(roc_auc_of_bins(own, others))
    return {
        "log_loss": float(share @ np.minimum(losses, LARGEST_LOSS)),
        "accuracy": float(share @ (choose(logits, 0.5) == y)),
        "roc_auc": float(np.mean(areas)) if areas else None,
    }
