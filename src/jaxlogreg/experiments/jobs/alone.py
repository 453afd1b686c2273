"""Fit one job by itself. Its rows may be sparse, streamed or shared, and a long fit can resume."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import jax
import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.experiments.data.datasets import Dataset
from jaxlogreg.experiments.data.features import densified
from jaxlogreg.experiments.jobs.batches import Budget
from jaxlogreg.experiments.jobs.job import Job
from jaxlogreg.experiments.jobs.together import Fitted, train_arguments
from jaxlogreg.files.journal import Journal, Record, Recorder
from jaxlogreg.fitting.moments import Moments, host_moments
from jaxlogreg.fitting.naive_bayes import VARIANCE_FLOOR, model_from_moments
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.train import train
from jaxlogreg.fitting.training.loop import Run
from jaxlogreg.fitting.training.state import TrainState
from jaxlogreg.model.arrays import Array, float64_scope, to_numpy
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params, init_params
from jaxlogreg.passes import processes
from jaxlogreg.passes.placement import accelerator_for, has_room


class LoneFit(NamedTuple):
    """A job and its rows. While it lasts, ``journal`` has its latest step under ``name``."""

    job: Job
    dataset: Dataset
    budget: Budget
    journal: Journal
    name: str

    def run(self) -> Fitted:
        """Fit the job. Every process makes the same call, and gets the same answer."""
        method = self.job.method
        if not (method.is_solve or method.is_iterative):
            return self._naive_bayes()
        with float64_scope():
            fitted = self._solve() if method.is_solve else self._train()
        self.journal.records.pop(self.name, None)
        return fitted

    def _solve(self) -> Fitted:
        (_, method, numbers), shape, part = self.job, self.dataset.shape, self.dataset.train
        is_short = shape.is_plain and not self.budget.is_long(method, shape)
        saved = self.journal.get(self.name)
        X, y = (part, None) if part.is_streamed else (part.data.X, part.data.y)
        recorder = Recorder(self.journal, self.name, progress=part.is_streamed)
        fit = solve(
            X,
            y,
            shape.n_classes,
            numbers.alpha,
            numbers.l1_ratio,
            init=Params(**saved) if saved else None,
            distributed=processes.n_processes() > 1,
            monitor=None if is_short else recorder,
        )
        return Fitted(to_numpy(fit.params), fit.status, fit.objective, fit.gap, fit.steps)

    def _train(self) -> Fitted:
        """Take the steps in segments, which together are one run of `train`."""
        (_, method, numbers), shape = self.job, self.dataset.shape
        X, y, distributed = self._matrix(), self.dataset.train.data.y, processes.n_processes() > 1
        arguments = train_arguments(method, numbers)
        arguments["distributed"] = distributed
        params, state = init_params(shape.n_features, shape.n_classes), None
        history, n_done = np.full(method.steps, np.nan), 0
        if saved := self.journal.get(self.name):
            params, state = _restored(saved)
            n_done = len(saved["history"])
            history[:n_done] = saved["history"]
        length = self.budget.segment_steps(method, shape)
        while True:
            steps = min(length, method.steps - n_done)
            run = to_numpy(train(params, X, y, steps=steps, state=state, **arguments))
            history[n_done : n_done + steps] = run.history.loss
            params, state, n_done = run.params, run.state, n_done + steps
            if n_done == method.steps or run.steps < n_done:  # The tolerance skips steps.
                return Fitted(params, run.status, run.objective, np.nan, run.steps, history)
            self.journal.put(self.name, _recorded(run) | {"history": history[:n_done]})

    def _matrix(self) -> Array:
        """Return the training rows as `train` takes them, moved to the device only once."""
        X = self.dataset.train.data.X
        if processes.n_processes() > 1:
            return densified(X)
        if (device := accelerator_for(X)) is not None and not has_room(device, X):
            raise UserError(
                f"train.method {self.job.method.name} needs all the rows on the GPU, which has no "
                "room for them; use train.method solve, which streams them, or --device cpu"
            )
        return jax.device_put(X) if isinstance(X, np.ndarray) else X

    @np.errstate(all="ignore")
    def _naive_bayes(self) -> Fitted:
        own = reduce(Moments.with_rows, self._moments())
        shares = map(processes.gather_arrays, own)
        moments = reduce(
            Moments.with_rows, (Moments(*share) for share in zip(*shares, strict=True))
        )
        floor, shared_variance = np.float64(VARIANCE_FLOOR), self.job.method.shared_variance
        model = model_from_moments(moments, floor, shared_variance)
        usable = np.isfinite(model.mean) & np.isfinite(model.variance)
        if not usable.all():
            name = self.dataset.features.names()[np.argmin(usable.all(axis=0))]
            raise UserError(
                f"naive Bayes: the variance of {name!r} is beyond the range of float64; change "
                "its units, or set features.standardize"
            )
        return Fitted.of_naive_bayes(model)

    def _moments(self) -> Iterator[Moments]:
        """Yield those of no rows, and then those of each batch."""
        n_classes, width = self.dataset.shape.n_classes, self.dataset.shape.n_features
        yield Moments(np.zeros(n_classes), *np.zeros((2, n_classes, width)))
        for X, y in self.dataset.train:
            if len(y):
                yield host_moments(Data(X, y), n_classes)


def _recorded(run: Run) -> Record:
    state = run.state
    record = run.params._asdict() | {"next_step": state.next_step, "first": state.first_objective}
    for field in ("optimizer", "stopping"):
        record |= {f"{field} {k}": array for k, array in enumerate(getattr(state, field))}
    return record if state.rate is None else record | {"rate": state.rate}


def _restored(record: Record) -> tuple[Params, TrainState]:
    def arrays(field: str) -> tuple[Array, ...]:
        return tuple(array for key, array in record.items() if key.startswith(field))

    rest = (record["next_step"], record["first"], record.get("rate"))
    state = TrainState(arrays("optimizer"), arrays("stopping"), *rest)
    return Params(record["coef"], record["intercept"]), state
