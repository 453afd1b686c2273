"""What a report draws of one run, and the model that is saved."""

from typing import Literal

import numpy as np

from jaxlogreg.evaluation.metrics import class_log_odds, probabilities
from jaxlogreg.evaluation.splits import stratified_sample
from jaxlogreg.experiments.data.datasets import Dataset, Shape
from jaxlogreg.experiments.data.parts import Part
from jaxlogreg.experiments.jobs.job import Job
from jaxlogreg.experiments.jobs.ledger import Kept
from jaxlogreg.experiments.jobs.together import Fitted
from jaxlogreg.experiments.outcomes import Detail, GapCurve, Plane
from jaxlogreg.experiments.scoring import sample_logits
from jaxlogreg.experiments.settings import Settings
from jaxlogreg.fitting.status import Status
from jaxlogreg.inputs.columns import Columns
from jaxlogreg.inputs.predictor import Predictor
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.naive_bayes import NaiveBayes
from jaxlogreg.model.params import Params
from jaxlogreg.model.prediction import logits

MOST_DETAILS = 24
_MOST_DETAIL_BYTES = 256 << 20
_MOST_CURVE_POINTS = 500
_MOST_PLANE_POINTS = 2000
_PLANE_CANDIDATES = 200_000
_GRID_SIDE = 120
_GRID_MARGIN = 0.08


def choose_spread(candidates: list[int], largest: Shape) -> list[int]:
    """Return evenly spaced candidates, as many as may have a `Detail`."""
    n_rows = (largest.n_test or largest.n_train) + _GRID_SIDE**2
    n_bytes = 8 * largest.n_classes * (3 * n_rows + largest.n_features)
    count = min(len(candidates), MOST_DETAILS, _MOST_DETAIL_BYTES // n_bytes)
    return [candidates[round(place)] for place in np.linspace(0, len(candidates) - 1, count)]


def what_to_keep(job: Job, fitted: Fitted, width: int, optimum: float | None) -> Kept:
    """Return what a report and a model file need of a fit to ``width`` features.

    ``optimum`` is the least objective that an iterative method could reach, if that is known.
    """
    return Kept(_without_padding(fitted.model, width), _gap_curve(job, fitted, optimum))


def as_predictor(dataset: Dataset, model: Params | NaiveBayes, settings: Settings) -> Predictor:
    """Return a model with all that it needs to predict from the source's own columns."""
    features, share = dataset.features, dataset.share
    record = {"method": settings.method}
    if settings.model.kind == "logistic":
        record |= settings.model.model_dump(include={"alpha", "l1_ratio"})
    return Predictor(
        features.encoder,
        share.classes,
        features.rescaling.to_own_units(model) if features.rescaling else model,
        features.standardize,
        features.degree,
        features.interactions,
        settings.model.threshold if len(share.classes) == 2 else None,
        share.label,
        hints=share.conventions,
        settings=record,
    )


def describe_fit(dataset: Dataset, kept: Kept) -> Detail:
    """Describe a model on its test rows or, without any, its training rows."""
    model = kept.model
    scored: Literal["test", "train"] = "test" if dataset.test.n_rows else "train"
    scores, labels = sample_logits(model, getattr(dataset, scored))
    detail = Detail(
        features=dataset.features.names(),
        classes=dataset.share.classes,
        scored=scored,
        labels=labels,
        probabilities=None,
        log_odds=None,
        coef=None,
        standardized=dataset.features.standardize,
        gap_curve=kept.gap_curve,
        notes=dataset.notes,
        plane=None,
    )
    log_odds = class_log_odds(scores[None])[0].T
    if np.isnan(log_odds).any() or not all(np.isfinite(leaf).all() for leaf in model):
        return detail
    return detail._replace(
        probabilities=probabilities(log_odds),
        log_odds=log_odds,
        coef=model.coef if isinstance(model, Params) else None,
        plane=_plane(dataset, model),
    )


def _without_padding(model: Params | NaiveBayes, width: int) -> Params | NaiveBayes:
    if isinstance(model, Params):
        return Params(model.coef[..., :width].copy(), np.array(model.intercept))
    return NaiveBayes(model.prior.copy(), *(leaf[..., :width].copy() for leaf in model[1:]))


def _gap_curve(job: Job, fitted: Fitted, optimum: float | None) -> GapCurve | None:
    """Keep steps that are spread evenly on a linear and on a logarithmic axis."""
    n_steps = int(fitted.steps)
    if job.method.is_solve and fitted.status == Status.CONVERGED:
        return GapCurve(np.array([n_steps]), np.array([max(fitted.gap, 0.0)]))
    if optimum is None:
        return None
    steps = np.arange(n_steps + 1)
    if n_steps > _MOST_CURVE_POINTS:
        spreads = np.linspace(0, n_steps, _MOST_CURVE_POINTS // 2)
        spreads = np.append(spreads, np.geomspace(1, n_steps, _MOST_CURVE_POINTS // 2))
        steps = np.unique(spreads.round().astype(int))
    objectives = np.append(fitted.history[steps[:-1]], fitted.objective)
    finite = np.logical_and.accumulate(np.isfinite(objectives))
    gaps = np.maximum(objectives[finite] - optimum, 0)
    return GapCurve(steps[finite], gaps, exact=job.method.batch_size is None)


def _plane(dataset: Dataset, model: Params | NaiveBayes) -> Plane | None:
    encoder = dataset.features.encoder
    if len(encoder.columns) != 2 or encoder.factors or dataset.share.is_sparse:
        return None
    unencoded = Part(dataset.train.selection, lambda columns: encoder.match(columns).numbers, True)
    points, y = unencoded.sample(np.asarray, (2,), _PLANE_CANDIDATES)
    complete = np.flatnonzero(~np.isnan(points).any(axis=1))
    if not len(complete):
        return None
    shown = complete[stratified_sample(y[complete], min(len(complete), _MOST_PLANE_POINTS), seed=0)]
    horizontal, vertical = map(_axis, points[shown].T)
    grid = np.stack(np.meshgrid(horizontal, vertical), axis=-1).reshape(-1, 2)
    X = dataset.features.matrix(Columns(encoder.numeric, grid, [], encoder.dates))
    log_odds = class_log_odds(logits(model, X)[None])
    return Plane(
        (encoder.columns[0], encoder.columns[1]),
        points[shown],
        y[shown],
        horizontal,
        vertical,
        probabilities(log_odds[0].T).reshape(_GRID_SIDE, _GRID_SIDE, -1),
    )


def _axis(values: Array) -> Array:
    margin = _GRID_MARGIN * (float(np.ptp(values)) or max(abs(float(values[0])), 1.0))
    return np.linspace(values.min() - margin, values.max() + margin, _GRID_SIDE)
