"""Carry out the runs of a config."""

import time
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

import jax

from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.dataset import Dataset, load_table, prepare
from jaxlogreg.experiments.gradients import check_objective
from jaxlogreg.experiments.metrics import score
from jaxlogreg.experiments.settings import Settings, optax_optimizers
from jaxlogreg.files.table import Table
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.stages import Fit
from jaxlogreg.fitting.status import Status
from jaxlogreg.fitting.train import train
from jaxlogreg.fitting.training.loop import Run
from jaxlogreg.model.arrays import float64_scope, to_numpy
from jaxlogreg.model.gradient_check import GradientReport
from jaxlogreg.model.params import init_params

_ADAPTIVE_RATE = 0.1  # Suits standardised columns, for optimizers that normalise the gradient.

Value = TypeVar("Value")


class Result(NamedTuple):
    """What one run found. ``gap`` is None where the optimum is not known."""

    settings: Settings
    status: Status
    objective: float
    gap: float | None
    steps: int
    train: dict[str, float | None]
    test: dict[str, float | None]
    seconds: float


class _Latest(Generic[Value]):
    """Keep one value until its key changes: neighbouring runs share work, and memory stays flat."""

    def __init__(self) -> None:
        self._held: list[tuple[object, Value]] = []

    def get(self, key: object, compute: Callable[[], Value]) -> Value:
        if not self._held or self._held[0][0] != key:
            self._held.clear()
            self._held.append((key, compute()))
        return self._held[0][1]


def _data_key(settings: Settings) -> tuple[object, ...]:
    return settings.data, settings.features, settings.seed


class Runner:
    """Runs a config, reading each table and finding each optimum once for neighbouring runs."""

    def __init__(self, config: Config) -> None:
        """Prepare to run ``config``."""
        self._config = config
        self._table = _Latest[Table]()
        self._dataset = _Latest[Dataset]()
        self._optimum = _Latest[tuple[Fit, float]]()

    def dataset(self, settings: Settings) -> Dataset:
        """Return the rows of one run."""
        table = self._table.get(settings.data, lambda: load_table(settings.data))
        return self._dataset.get(_data_key(settings), lambda: prepare(table, settings))

    def check_gradients(self, *, only_if_asked: bool) -> Iterator[GradientReport]:
        """Check each different objective of the config once."""
        objectives = {
            repr((_data_key(settings), settings.model)): settings
            for settings in self._config.runs
            if settings.check_gradients or not only_if_asked
        }
        for settings in objectives.values():
            yield check_objective(self.dataset(settings), settings)

    def run(self, settings: Settings) -> Result:
        """Fit and score one run."""
        dataset, model = self.dataset(settings), settings.model
        optimum = None
        if not model.has_l1:
            optimum, seconds = self._optimum.get(
                (_data_key(settings), model), lambda: _timed(_solve, dataset, settings)
            )
        fit: Fit | Run
        if optimum is not None and settings.train.method == "solve":
            fit = optimum
        else:
            fit, seconds = _timed(_train, dataset, settings)
        return Result(
            settings,
            Status(int(fit.status)),
            float(fit.objective),
            _gap(fit, optimum),
            int(fit.steps),
            score(fit.params, dataset.train),
            score(fit.params, dataset.test),
            seconds,
        )


def _gap(fit: Fit | Run, optimum: Fit | None) -> float | None:
    if optimum is None or not optimum.converged:
        return None
    return (
        float(optimum.gap) if fit is optimum else max(float(fit.objective - optimum.objective), 0)
    )


def _timed(
    fit: Callable[[Dataset, Settings], Value], dataset: Dataset, settings: Settings
) -> tuple[Value, float]:
    """Fit in float64 on JAX's default device."""
    start = time.perf_counter()
    with float64_scope():
        result = to_numpy(fit(dataset._replace(train=jax.device_put(dataset.train)), settings))
    return result, time.perf_counter() - start


def _solve(dataset: Dataset, settings: Settings) -> Fit:
    return solve(dataset.train.X, dataset.train.y, len(dataset.classes), settings.model.alpha)


def _train(dataset: Dataset, settings: Settings) -> Run:
    method, rate = settings.train.method, settings.train.learning_rate
    if rate is None and method == "sgd":
        method = "gd"  # The same update, with a step that suits the data.
    if rate is None and method not in ("gd", "lbfgs"):
        rate = _ADAPTIVE_RATE
    return train(
        init_params(len(dataset.features), len(dataset.classes)),
        dataset.train.X,
        dataset.train.y,
        steps=settings.train.steps,
        optimizer=optax_optimizers().get(method),
        learning_rate=rate,
        alpha=settings.model.alpha,
        l1_ratio=settings.model.l1_ratio,
        batch_size=settings.train.batch_size,
        seed=settings.seed,
        tol=settings.train.tol,
    )
