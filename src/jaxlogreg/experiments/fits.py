"""Fit a batch of jobs in one call, in float64 on JAX's default device."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.experiments.batches import Batch
from jaxlogreg.experiments.dataset import Dataset
from jaxlogreg.experiments.jobs import Method, Numbers
from jaxlogreg.experiments.settings import optax_optimizers
from jaxlogreg.fitting.naive_bayes import fit_naive_bayes
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.status import Status
from jaxlogreg.fitting.train import train
from jaxlogreg.model.arrays import Array, float64_scope, to_numpy
from jaxlogreg.model.data import Data
from jaxlogreg.model.naive_bayes import NaiveBayes
from jaxlogreg.model.params import Params, init_params
from jaxlogreg.model.prediction import logits


class Fitted(NamedTuple):
    """What any method gives. In a batch, every leaf has a leading axis of jobs.

    Attributes:
        model: As wide as the batch's shape.
        status: The number of a `Status`.
        objective: NaN for naive Bayes.
        gap: The gap to the optimum that `solve` estimates; NaN for other methods.
        steps: The steps taken.
        history: The objective before each step of `train`; None for other methods.
    """

    model: Params | NaiveBayes
    status: Array
    objective: Array = np.nan
    gap: Array = np.nan
    steps: Array = 0
    history: Array = None


class FittedBatch(NamedTuple):
    """A batch's fits, their logits on its padded rows, and the seconds that fitting took."""

    fitted: Fitted
    train_logits: Array
    test_logits: Array
    seconds: float


def fit_batch(batch: Batch, datasets: Sequence[Dataset]) -> FittedBatch:
    """Fit each job of a batch to its entry in ``datasets``."""
    jobs, shape = batch.jobs, batch.shape
    fit = partial(_fit, jobs[0].method, shape.n_classes)
    axis = None if batch.shares_rows else 0
    with float64_scope():
        if batch.size == 1:
            rows, test = jax.device_put(datasets[0].train), datasets[0].test
        else:
            rows = _pad([each.train for each in datasets], shape.n_train, batch)
            test = _pad([each.test for each in datasets], shape.n_test, batch)
        start = time.perf_counter()
        if batch.size == 1:
            fitted = jax.tree.map(lambda leaf: np.asarray(leaf)[None], fit(rows, jobs[0].numbers))
        else:
            numbers = [job.numbers for job in jobs + jobs[-1:] * (batch.size - len(jobs))]
            columns: list[Any] = [np.array(column) for column in zip(*numbers, strict=True)]
            fitted = to_numpy(jax.vmap(fit, in_axes=(axis, 0))(rows, Numbers(*columns)))
        seconds = time.perf_counter() - start
        train_logits, test_logits = (predict_logits(fitted.model, part.X) for part in (rows, test))
    return FittedBatch(fitted, train_logits, test_logits, seconds)


def predict_logits(models: Params | NaiveBayes, X: Array) -> Array:
    """Return the logits of a batch of models, on one matrix or on a matrix each."""
    with float64_scope():
        return np.asarray(jax.vmap(logits, in_axes=(0, 0 if X.ndim == 3 else None))(models, X))


def _pad(parts: list[Data], n_rows: int, batch: Batch) -> Data:
    """Add rows of weight 0 and columns of zeros; stack the parts, unless the batch shares one."""
    size = 1 if batch.shares_rows else batch.size
    X = np.zeros((size, n_rows, batch.shape.n_features))
    y, weight = np.zeros((size, n_rows), np.int32), np.zeros((size, n_rows))
    for slot in range(size):
        part = parts[min(slot, len(parts) - 1)]
        height, width = part.X.shape
        X[slot, :height, :width], y[slot, :height], weight[slot, :height] = part.X, part.y, 1
    return jax.device_put(Data(X[0], y[0], weight[0]) if batch.shares_rows else Data(X, y, weight))


def _fit(method: Method, n_classes: int, rows: Data, numbers: Numbers) -> Fitted:
    if method.is_solve:
        l1_ratio = numbers.l1_ratio if method.has_l1 else 0.0
        fit = solve(rows.X, rows.y, n_classes, numbers.alpha, l1_ratio, rows.weight)
        return Fitted(fit.params, fit.status, fit.objective, fit.gap, fit.steps)
    if not method.is_iterative:
        return _fit_naive_bayes(method, n_classes, rows)
    run = train(
        init_params(rows.X.shape[1], n_classes),
        rows.X,
        rows.y,
        steps=method.steps,
        optimizer=optax_optimizers().get(method.name),
        learning_rate=numbers.learning_rate if method.has_rate else None,
        alpha=numbers.alpha,
        l1_ratio=numbers.l1_ratio,
        sample_weight=rows.weight,
        batch_size=method.batch_size,
        seed=numbers.seed,
        tol=numbers.tol if method.has_tol else None,
    )
    return Fitted(run.params, run.status, run.objective, np.nan, run.steps, run.history.loss)


def _fit_naive_bayes(method: Method, n_classes: int, rows: Data) -> Fitted:
    try:
        model = fit_naive_bayes(
            rows.X,
            rows.y,
            n_classes,
            shared_variance=method.shared_variance,
            sample_weight=rows.weight,
        )
    except ValueError as error:
        raise UserError(f"naive Bayes: {error}, or set features.standardize") from None
    return Fitted(model, _naive_bayes_status(model))


@jax.jit
def _naive_bayes_status(model: NaiveBayes) -> Array:
    status = jnp.where(jnp.sum(model.prior > 0) < 2, Status.ONE_CLASS, Status.CONVERGED)
    return jnp.where(jnp.isfinite(model.variance).all(), status, Status.INVALID_INPUT)
