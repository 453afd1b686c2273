"""The fits that a config needs. Runs that differ only in what a fit ignores share one `Job`."""

from typing import NamedTuple

from jaxlogreg.experiments.data.datasets import Recipe
from jaxlogreg.experiments.settings import Settings

_ADAPTIVE_RATE = 0.1  # Suits standardised columns, for optimizers that normalise the gradient.


class Method(NamedTuple):
    """The settings that shape a compiled program. Jobs that agree in these can share a batch."""

    name: str
    shared_variance: bool = False
    steps: int = 0
    batch_size: int | None = None
    has_rate: bool = False
    has_tol: bool = False
    has_l1: bool = False

    @property
    def is_solve(self) -> bool:
        """Whether `solve` does the fit."""
        return self.name == "solve"

    @property
    def is_iterative(self) -> bool:
        """Whether `train` does the fit."""
        return self.steps > 0


class Numbers(NamedTuple):
    """The settings that may differ within a batch. One that the method ignores is 0."""

    alpha: float = 0.0
    l1_ratio: float = 0.0
    learning_rate: float = 0.0
    tol: float = 0.0
    seed: int = 0


class Job(NamedTuple):
    """Everything that decides a fitted model."""

    recipe: Recipe
    method: Method
    numbers: Numbers

    @classmethod
    def of(cls, settings: Settings, repeat: int, recipe: Recipe, n_train: int) -> "Job":
        """Return the job of one run, whose recipe gives ``n_train`` training rows."""
        model, train, name = settings.model, settings.train, settings.method
        if name == "naive_bayes":
            return cls(recipe, Method(name, model.shared_variance), Numbers())
        if name == "solve":
            return cls.solving(recipe, model.alpha, model.l1_ratio)
        rate = train.learning_rate
        if rate is None and name == "sgd":
            name = "gd"  # The same update, with a step that suits the data.
        if rate is None and name not in ("gd", "lbfgs"):
            rate = _ADAPTIVE_RATE
        batch_size = train.batch_size if train.batch_size and train.batch_size < n_train else None
        method = Method(
            name, False, train.steps, batch_size, rate is not None, train.tol is not None
        )
        seed = settings.seed_of(repeat) if batch_size else 0
        numbers = Numbers(model.alpha, model.l1_ratio, rate or 0.0, train.tol or 0.0, seed)
        return cls(recipe, method, numbers)

    @classmethod
    def solving(cls, recipe: Recipe, alpha: float, l1_ratio: float) -> "Job":
        """Return the job that finds the optimum under a penalty."""
        has_l1 = alpha * l1_ratio > 0
        return cls(recipe, Method("solve", has_l1=has_l1), Numbers(alpha, l1_ratio * has_l1))

    def optimum(self) -> "Job":
        """Return the job that finds the optimum of this one's objective."""
        return self.solving(self.recipe, self.numbers.alpha, self.numbers.l1_ratio)
