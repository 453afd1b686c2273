"""Choose ``alpha`` by cross-validation within the training rows, however they are stored."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxlogreg.errors import UserError
from jaxlogreg.fitting.alpha_grid import alpha_grid
from jaxlogreg.fitting.cross_validation import choose_best
from jaxlogreg.fitting.folds import held_out_log_loss
from jaxlogreg.fitting.status import Status
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.model.arrays import Array
from jaxlogreg.passes import processes
from jaxlogreg.workflows.fit.fitter import Fitter
from jaxlogreg.workflows.fit.holdout import Holdout

N_FOLDS = 5

# The range of values comes from a sample of the rows.
_SAMPLE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 4_000_000, 2_000, 20_000


class Tuning(NamedTuple):
    """The value chosen, and those tried with their mean log loss over all folds' held-out rows."""

    alpha: float
    alphas: list[float]
    log_loss: list[float]
    n_folds: int
    n_unconverged: int


def choose_alpha(fitter: Fitter, holdout: Holdout, encoder: Encoder) -> Tuning:
    """Fit a path for each fold, and take the value with the least log loss."""
    folds, n_folds = holdout.folds(N_FOLDS)
    if n_folds < 2:
        raise UserError("--alpha cv needs at least two training rows or clusters; give a number")
    alphas = _grid(fitter, holdout, encoder)

    def score_fold(fold: int) -> dict[str, Array]:
        fitter.store.progress.begin(f"fold {fold + 1} of {n_folds}")
        path = fitter.path((folds >= 0) & (folds != fold), encoder, alphas)
        loss, weight = np.zeros(len(alphas)), 0.0
        for data in fitter.batches(folds == fold, encoder):
            total = len(data.y) if data.weight is None else data.weight.sum()
            if total:
                loss += total * held_out_log_loss(path.params, data, np.arange(len(data.y)))
                weight += total
        unconverged = np.count_nonzero(path.status != Status.CONVERGED)
        return processes.add_up({"loss": loss, "weight": weight}) | {"unconverged": unconverged}

    scores = [fitter.journal.once(f"fold {k}", partial(score_fold, k)) for k in range(n_folds)]
    loss, weight, unconverged = (
        np.sum([each[name] for each in scores], axis=0)
        for name in ("loss", "weight", "unconverged")
    )
    best = choose_best(-loss[None], alphas)[1]
    return Tuning(
        float(alphas[best]), alphas.tolist(), (loss / weight).tolist(), n_folds, int(unconverged)
    )


def _grid(fitter: Fitter, holdout: Holdout, encoder: Encoder) -> Array:
    affordable = _SAMPLE_CELLS // max(len(encoder.columns), 1)
    size = min(max(affordable, _FEWEST_SAMPLED), _MOST_SAMPLED)
    mask, copies = holdout.sample(size)
    blocks, labels = [sparse.csr_array((0, encoder.n_features))], [np.zeros((0, 2))]
    for X, y, weight, _ in fitter.batches(mask, encoder):
        blocks.append(sparse.csr_array(X))
        labels.append(np.c_[y, np.ones(len(y)) if weight is None else weight])
    X = _join_rows(sparse.vstack(blocks, format="csr"))
    y, weight = processes.join_arrays(np.concatenate(labels))[0].T
    return alpha_grid(X, y, fitter.n_classes, fitter.settings.l1_ratio, copies * weight)


def _join_rows(own: Array) -> Array:
    """Stack the CSR matrices of all processes."""
    values, _ = processes.join_arrays(own.data)
    columns, _ = processes.join_arrays(own.indices.astype(np.int64))
    lengths, _ = processes.join_arrays(np.diff(own.indptr).astype(np.int64))
    starts = np.r_[0, lengths.cumsum()]
    return sparse.csr_array((values, columns, starts), (len(lengths), own.shape[1]))
