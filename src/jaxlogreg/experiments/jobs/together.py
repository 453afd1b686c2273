"""Fit a batch of jobs in one call, in float64 on JAX's default device."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxlogreg.experiments.data.datasets import Dataset
from jaxlogreg.experiments.jobs.batches import Batch
from jaxlogreg.experiments.jobs.job import Method, Numbers
from jaxlogreg.experiments.settings import optax_optimizers
from jaxlogreg.fitting.naive_bayes import fit_naive_bayes
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.status import Status
from jaxlogreg.fitting.train import train
from jaxlogreg.model.arrays import Array, float64_scope, namespace, to_numpy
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

    @classmethod
    def of_naive_bayes(cls, model: NaiveBayes) -> "Fitted":
        """Return a closed form, which counts as converged if it is usable."""
        xp = namespace(model.prior)
        status = xp.where(xp.sum(model.prior > 0) < 2, Status.ONE_CLASS, Status.CONVERGED)
        return cls(model, xp.where(xp.isfinite(model.variance).all(), status, Status.INVALID_INPUT))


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
    numbers = [job.numbers for job in jobs + jobs[-1:] * (batch.size - len(jobs))]
    columns: list[Any] = [np.array(column) for column in zip(*numbers, strict=True)]
    with float64_scope():
        rows = _pad([each.train.data for each in datasets], shape.n_train, batch)
        test = _pad([each.test.data for each in datasets], shape.n_test, batch)
        start = time.perf_counter()
        fitted = to_numpy(jax.vmap(fit, in_axes=(axis, 0))(rows, Numbers(*columns)))
        seconds = time.perf_counter() - start
        train_logits, test_logits = (_logits(fitted.model, part.X) for part in (rows, test))
    return FittedBatch(fitted, train_logits, test_logits, seconds)


def _logits(models: Params | NaiveBayes, X: Array) -> Array:
    """Return the logits of a batch of models, on one matrix or on a matrix each."""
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
        choices: Any = {"shared_variance": method.shared_variance, "sample_weight": rows.weight}
        return Fitted.of_naive_bayes(fit_naive_bayes(rows.X, rows.y, n_classes, **choices))
    run = train(
        init_params(rows.X.shape[1], n_classes),
        rows.X,
        rows.y,
        steps=method.steps,
        sample_weight=rows.weight,
        **train_arguments(method, numbers),
    )
    return Fitted(run.params, run.status, run.objective, np.nan, run.steps, run.history.loss)


def train_arguments(method: Method, numbers: Numbers) -> dict[str, Any]:
    """Return the settings of `train`, apart from its steps."""
    return {
        "optimizer": optax_optimizers().get(method.name),
        "learning_rate": numbers.learning_rate if method.has_rate else None,
        "alpha": numbers.alpha,
        "l1_ratio": numbers.l1_ratio,
        "batch_size": method.batch_size,
        "seed": numbers.seed,
        "tol": numbers.tol if method.has_tol else None,
    }
