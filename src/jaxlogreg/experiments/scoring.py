"""Score models on the rows of a part, which may be streamed or shared among processes."""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np

from jaxlogreg.evaluation.metrics import Scores, finish_scores, measure, roc_auc_of_bins, score
from jaxlogreg.experiments.data.features import densified
from jaxlogreg.experiments.data.parts import Part, Sample
from jaxlogreg.inputs.encoding.blocks import row_blocks
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.prediction import Model, logits
from jaxlogreg.passes import processes

MOST_GATHERED_LOGITS = 2_000_000
_LOGITS_FOR_EDGES = 500_000


def _n_classes(model: Model) -> int:
    return max(2, model.intercept.size) if isinstance(model, Params) else len(model.prior)


def _logits(model: Model, X: Array) -> Array:
    if isinstance(model, Params) or isinstance(X, np.ndarray):
        return logits(model, X)
    return np.concatenate([logits(model, densified(X[rows])) for rows in row_blocks(*X.shape)])


def sample_logits(model: Model, part: Part, most_logits: int | None = None) -> Sample:
    """Return the logits of all the rows or, if those are too many to gather, of a sample."""
    most = _most_rows(model, part, most_logits or MOST_GATHERED_LOGITS)
    return part.sample(partial(_logits, model), class_shape(_n_classes(model)), most)


def _most_rows(model: Model, part: Part, most_logits: int) -> int:
    if part.selection.share.is_whole:
        return part.n_rows
    return most_logits // int(np.prod(class_shape(_n_classes(model))))


def score_padded(
    logits: Array, parts: list[Part], thresholds: Sequence[float], *, confusion: bool
) -> list[list[Scores]]:
    """Score a batch's padded logits, taking together the models that have equally many rows."""
    lengths = np.array([part.n_rows for part in parts])
    scores: dict[int, list[Scores]] = {}
    for length in np.unique(lengths):
        slots = np.flatnonzero(lengths == length)
        y = np.stack([parts[slot].data.y for slot in slots])
        found = score(logits[slots, :length], y, thresholds, confusion=confusion)
        scores.update(zip(slots.tolist(), found, strict=True))
    return [scores[slot] for slot in range(len(parts))]


def score_part(
    model: Model, part: Part, thresholds: Sequence[float], *, confusion: bool
) -> list[Scores]:
    """Return the scores at each threshold, the same in every process."""
    if part.n_rows <= _most_rows(model, part, MOST_GATHERED_LOGITS):
        scores, y = sample_logits(model, part)
        return score(scores[None], y[None], thresholds, confusion=confusion)[0]
    with np.errstate(all="ignore"):
        return _score_in_bins(model, part, thresholds, confusion)


def _score_in_bins(
    model: Model, part: Part, thresholds: Sequence[float], confusion: bool
) -> list[Scores]:
    """Add up every row, but rank them only as finely as the log-odds of a sample divide them.

    Each edge is a bin of its own, so that tied rows stay apart from their neighbours.
    """
    scores, y = sample_logits(model, part, _LOGITS_FOR_EDGES)
    sums, log_odds, _ = measure(scores[None], y[None], thresholds, confusion=confusion)
    sums, edges = jax.tree.map(np.zeros_like, sums), np.sort(log_odds[0])
    counts = np.zeros((len(edges), 2 * edges.shape[1] + 1, 2))
    for X, y in part:
        if not len(y):
            continue
        own, log_odds, is_member = measure(
            _logits(model, X)[None], y[None], thresholds, confusion=confusion
        )
        sums = jax.tree.map(np.add, sums, own)
        for tally, edge, odds, member in zip(counts, edges, log_odds[0], is_member[0], strict=True):
            bins = edge.searchsorted(odds) + edge.searchsorted(odds, side="right")
            np.add.at(tally, (bins, member.astype(np.intp)), 1)
    sums, counts = processes.add_up((sums, counts))
    others, members = counts[:, ::-1, 0], counts[:, ::-1, 1]  # The highest log-odds come first.
    hits, misses = members.cumsum(axis=1), others.cumsum(axis=1)
    precisions = np.sum(members * hits / np.maximum(hits + misses, 1), axis=1)
    roc_auc = roc_auc_of_bins(counts[..., 1], counts[..., 0])
    return finish_scores(sums, part.n_rows, roc_auc[None], (precisions / hits[:, -1])[None])[0]
