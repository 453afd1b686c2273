"""The stages of ``fit``: choose ``alpha``, score on held-out rows, and fit all rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxlogreg.errors import FitError, UserError
from jaxlogreg.evaluation.metrics import Scores
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.predictor import Predictor
from jaxlogreg.passes import processes
from jaxlogreg.wording import counted
from jaxlogreg.workflows.classes import check_counts, count_by_class, require_binary
from jaxlogreg.workflows.fit.checkpoints import Checkpoints
from jaxlogreg.workflows.fit.fitter import Fitted, Fitter
from jaxlogreg.workflows.fit.holdout import Holdout, hold_out
from jaxlogreg.workflows.fit.scoring import score_rows
from jaxlogreg.workflows.fit.settings import Settings
from jaxlogreg.workflows.fit.storage import Store
from jaxlogreg.workflows.fit.tuning import Tuning, choose_alpha
from jaxlogreg.workflows.rows import select

Note = Callable[[str], None]


class Result(NamedTuple):
    """What ``fit`` found. The rows are those of all processes.

    Attributes:
        model: Fitted to all rows, in the file's own units.
        final: That fit.
        n_rows: The rows that have a label.
        n_held_out: Those of them that were scored.
        scores: Of a model that had not seen them; None if there is none.
        tuning: How ``alpha`` was chosen, if it was.
    """

    model: Predictor
    final: Fitted
    n_rows: int
    n_held_out: int
    scores: Scores | None
    tuning: Tuning | None


def fit_store(
    store: Store, settings: Settings, offset: str | None, checkpoints: Checkpoints, note: Note
) -> Result:
    """Fit a table. In a job, every process calls this.

    Raises:
        FitError: The fit to all rows has no optimum, or did not reach it.
    """
    table = store.table
    if offset is not None:
        require_binary(table, "--offset")
    counts = sum(count_by_class(rows, len(table.classes)) for rows in store.batches)
    on_classes = check_counts(table, processes.add_up(counts), "rows with weight")
    holdout = hold_out(store.batches, len(table.classes), settings.test_fraction, settings.seed)
    journal = checkpoints.journal(store, holdout.own.start, settings)
    was_resumed = checkpoints.resume and journal.resume()
    fitter, everything = Fitter(store, settings, journal), np.ones(table.n_rows, bool)
    encoder = fitter.learn(everything)
    if not encoder.n_features:
        raise UserError("no column is left to predict from: each has only one value")
    for text in (*table.notes, *on_classes, *encoder.notes):
        note(text)
    if checkpoints.resume:
        note("resumed from the checkpoint" if was_resumed else "found no checkpoint to resume")
    if not store.has_room_for(encoder):
        note(f"streaming the rows, as they would not fit in {store.limit >> 20:,} MiB (--memory)")

    n_held_out = int(np.count_nonzero(holdout.is_test))
    of_training = fitter.learn(~holdout.test) if n_held_out else encoder
    of_training = of_training if of_training.n_features else encoder
    tuning = _tune(fitter, holdout, of_training, note) if settings.alpha == "cv" else None
    alpha = tuning.alpha if tuning else float(settings.alpha)
    trial = None
    if n_held_out:
        trial = fitter.fit("the training rows", ~holdout.test, of_training, alpha)
    start = trial.params_for(encoder) if trial and trial.fit.converged else None
    final = fitter.fit("all rows", everything, encoder, alpha, start)
    if not final.fit.converged:
        raise FitError(f"the fit failed, so no model was saved: {final.verdict.advice}")
    if final.verdict.advice:
        note(final.verdict.advice)
    scores = _score(store, holdout, trial, note) if settings.test_fraction else None
    model = Predictor(
        encoder,
        table.classes,
        final.fit.params,
        label=table.label,
        offset=offset,
        hints=table.conventions,
        settings=settings._asdict() | {"alpha": alpha},
    )
    n_scored = n_held_out if scores else 0
    return Result(model, final, len(holdout.strata), n_scored, scores, tuning)


def _tune(fitter: Fitter, holdout: Holdout, encoder: Encoder, note: Note) -> Tuning:
    tuning = choose_alpha(fitter, holdout, encoder)
    if tuning.n_unconverged:
        note(f"{counted(tuning.n_unconverged, 'fit')} in the cross-validation reached no optimum")
    if tuning.alpha == max(tuning.alphas):
        note("cross-validation chose the strongest penalty: the columns predict little or nothing")
    return tuning


def _score(store: Store, holdout: Holdout, trial: Fitted | None, note: Note) -> Scores | None:
    if trial is None:
        note("there are no held-out scores: the rows or clusters are too few to hold any out")
        return None
    if not trial.fit.converged:
        note(f"there are no held-out scores: without those rows {trial.verdict.advice}")
        return None
    if holdout.is_limited:
        note("held out less than --test-fraction, as more rows would hardly change the scores")
    store.progress.begin("scoring")
    return score_rows(select(store.batches, holdout.test), trial.encoder, trial.fit.params)
