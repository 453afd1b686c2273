"""What a report draws of one run."""

from typing import Literal

import jax
import numpy as np

from jaxlogreg.experiments.dataset import Datasets, Recipe, Shape, design_matrix, feature_names
from jaxlogreg.experiments.fits import Fitted, predict_logits
from jaxlogreg.experiments.jobs import Job
from jaxlogreg.experiments.metrics import class_log_odds, probabilities
from jaxlogreg.experiments.outcomes import Detail, GapCurve, Plane
from jaxlogreg.experiments.splits import stratified_sample
from jaxlogreg.files.table import Table
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.naive_bayes import NaiveBayes
from jaxlogreg.model.params import Params

MOST_DETAILS = 24
_MOST_DETAIL_BYTES = 256 << 20
_MOST_CURVE_POINTS = 500
_MOST_PLANE_POINTS = 2000
_GRID_SIDE = 120
_GRID_MARGIN = 0.08


def choose_spread(candidates: list[int], largest: Shape) -> list[int]:
    """Return evenly spaced candidates, as many as may have a `Detail`."""
    n_rows = (largest.n_test or largest.n_train) + _GRID_SIDE**2
    n_bytes = 8 * largest.n_classes * (3 * n_rows + largest.n_features)
    count = min(len(candidates), MOST_DETAILS, _MOST_DETAIL_BYTES // n_bytes)
    return [candidates[round(place)] for place in np.linspace(0, len(candidates) - 1, count)]


def describe_fit(
    datasets: Datasets, job: Job, fitted: Fitted, logits: Array, optimum: float | None
) -> Detail:
    """Describe one job's fit.

    ``logits`` are those of the test rows or, without any, the training rows. ``optimum`` is the
    least objective that an iterative method could reach, if that is known.
    """
    dataset = datasets.prepare(job.recipe)
    scored: Literal["test", "train"] = "test" if len(dataset.test.y) else "train"
    labels = getattr(dataset, scored).y
    detail = Detail(
        features=feature_names(dataset, job.recipe),
        classes=dataset.classes,
        scored=scored,
        labels=labels,
        probabilities=None,
        log_odds=None,
        coef=None,
        standardized=job.recipe.standardize,
        gap_curve=_gap_curve(job, fitted, optimum),
        notes=dataset.notes,
        plane=None,
    )
    model = _without_padding(fitted.model, dataset.train.X.shape[1])
    log_odds = class_log_odds(logits[None, : len(labels)])[0].T
    if np.isnan(log_odds).any() or not all(np.isfinite(leaf).all() for leaf in model):
        return detail
    return detail._replace(
        probabilities=probabilities(log_odds),
        log_odds=log_odds,
        coef=model.coef if isinstance(model, Params) else None,
        plane=_plane(datasets.table(job.recipe.source), job.recipe, model),
    )


def _without_padding(model: Params | NaiveBayes, width: int) -> Params | NaiveBayes:
    if isinstance(model, Params):
        return model._replace(coef=model.coef[..., :width].copy())
    return model._replace(mean=model.mean[:, :width], variance=model.variance[..., :width])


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


def _plane(table: Table, recipe: Recipe, model: Params | NaiveBayes) -> Plane | None:
    if len(table.columns.names) != 2 or table.columns.categories:
        return None
    train, _ = recipe.split.rows(table.y)
    columns = table.columns.take(train)
    complete = np.flatnonzero(~np.isnan(columns.numbers).any(axis=1))
    if not len(complete):
        return None
    y, n_shown = table.y[train], min(len(complete), _MOST_PLANE_POINTS)
    shown = complete[stratified_sample(y[complete], n_shown, seed=0)]
    horizontal, vertical = map(_axis, columns.numbers[shown].T)
    grid = np.stack(np.meshgrid(horizontal, vertical), axis=-1).reshape(-1, 2)
    # The grid passes through the same steps as test rows do.
    with_grid = columns._replace(numbers=np.concatenate([columns.numbers, grid]))
    X = design_matrix(with_grid, len(train), recipe)[0][len(train) :]
    log_odds = class_log_odds(predict_logits(jax.tree.map(lambda leaf: leaf[None], model), X))
    return Plane(
        (columns.names[0], columns.names[1]),
        columns.numbers[shown],
        y[shown],
        horizontal,
        vertical,
        probabilities(log_odds[0].T).reshape(_GRID_SIDE, _GRID_SIDE, -1),
    )


def _axis(values: Array) -> Array:
    margin = _GRID_MARGIN * (float(np.ptp(values)) or max(abs(float(values[0])), 1.0))
    return np.linspace(values.min() - margin, values.max() + margin, _GRID_SIDE)
