"""What an experiment found: a `Result` for each run, and a `Summary` for each combination.

A *combination* is one choice of the swept values: an entry of ``Config.runs``. It is run once on
each *split*, which is one fold of one repeat. Results come in the order of their combinations,
then repeats, then folds.
"""

from typing import Any, Literal, NamedTuple

from jaxlogreg.evaluation.metrics import Scores
from jaxlogreg.experiments.settings import Settings
from jaxlogreg.fitting.status import Status
from jaxlogreg.inputs.advice import ADVICE
from jaxlogreg.inputs.predictor import Predictor
from jaxlogreg.model.arrays import Array

INTERVAL = (
    "95% Student's t interval for the mean over splits. The splits share rows, so it shows the "
    "luck of splitting this data set, and understates the doubt about new data."
)
"""What an `Estimate`'s interval is, for the user to read."""


def advice(settings: Settings, status: Status) -> str | None:
    """Return what to tell the user of how a run ended, if it ended badly."""
    took_its_steps = settings.method != "solve" and settings.train.tol is None
    return None if status == Status.MAX_STEPS and took_its_steps else ADVICE.get(status)


class GapCurve(NamedTuple):
    """The objective less its optimum, at some of the steps. The last entry is the final model.

    `solve` keeps no history, so its curve is that one entry. With minibatches a step sees only an
    estimate of the objective, so ``exact`` is false and all but the last entry are noisy.

    Attributes:
        steps: Shape ``(points,)``, rising: the updates taken so far.
        gaps: Shape ``(points,)``: finite and at least 0. A curve that overflows ends early.
        exact: Whether every entry was measured on all the training rows.
    """

    steps: Array
    gaps: Array
    exact: bool = True


class Plane(NamedTuple):
    """A model of two numeric columns, in their own units.

    Attributes:
        names: The columns along the horizontal and the vertical axis.
        points: Shape ``(points, 2)``: a bounded sample of the training rows.
        labels: Shape ``(points,)``: their class numbers.
        horizontal: Shape ``(width,)``: the grid's values of the first column, rising.
        vertical: Shape ``(height,)``: those of the second.
        probabilities: Shape ``(height, width, classes)``, for two classes as well.
    """

    names: tuple[str, str]
    points: Array
    labels: Array
    horizontal: Array
    vertical: Array
    probabilities: Array


class Detail(NamedTuple):
    """What a report draws of one run. Few runs have one, so that memory stays flat.

    Attributes:
        features: The names of the model's columns, after encoding and expansion.
        classes: The labels, by class number; of two, the second is positive.
        scored: Which rows ``labels`` describes: the test rows, unless there are none.
        labels: Shape ``(rows,)``: their class numbers. Of very many rows it is a sample.
        probabilities: Shape ``(rows, classes)``, for two classes as well. None if the model is
            not finite; ``log_odds``, ``coef`` and ``plane`` are then None too.
        log_odds: Shape ``(rows, classes)``: each class against the rest, perhaps infinite. Rank
            rows by these, as the metrics do, since probabilities round to 0 and 1.
        coef: Shape ``(features,)`` for two classes, else ``(classes, features)``. None for naive
            Bayes.
        standardized: Whether ``coef`` applies to standardised columns.
        gap_curve: None where the optimum is not known, and for naive Bayes.
        notes: What the data is and what was done to it, including that it is generated.
        plane: Present when the data has exactly two input columns, both numeric.
    """

    features: list[str]
    classes: list[str]
    scored: Literal["test", "train"]
    labels: Array
    probabilities: Array | None
    log_odds: Array | None
    coef: Array | None
    standardized: bool
    gap_curve: GapCurve | None
    notes: list[str]
    plane: Plane | None


class Result(NamedTuple):
    """What one combination found on one split.

    Attributes:
        settings: Those of its combination.
        status: How the fit ended. Naive Bayes has a closed form, which counts as converged.
        objective: NaN for naive Bayes, and perhaps not finite after a failure.
        gap: The objective less its optimum; None where that is not known.
        steps: The steps taken.
        train: The scores on the training rows.
        test: The scores on the test rows.
        seconds: Its share of its batch's time, with any compilation.
        combination: Its place in ``Config.runs``.
        repeat: From 0.
        fold: From 0, and 0 without cross-validation.
        n_train: The number of training rows.
        n_test: The number of test rows.
        detail: Present for the first split of some combinations, the `best` among them, and only
            when a report is wanted.
    """

    settings: Settings
    status: Status
    objective: float
    gap: float | None
    steps: int
    train: Scores
    test: Scores
    seconds: float
    combination: int = 0
    repeat: int = 0
    fold: int = 0
    n_train: int = 0
    n_test: int = 0
    detail: Detail | None = None


class Estimate(NamedTuple):
    """A mean over the ``n`` splits that have a value, and its `INTERVAL`: None if ``n`` is 1."""

    mean: float
    low: float | None
    high: float | None
    n: int


class Summary(NamedTuple):
    """One combination, over all its splits.

    Attributes:
        combination: Its place in ``Config.runs``.
        settings: Its settings.
        values: Its value of each swept key, in the sweep's order.
        ignored: The swept keys that it takes no notice of, as naive Bayes of ``model.alpha``.
            Combinations that differ only in those have the same results.
        n_runs: The number of splits.
        statuses: How many runs ended in each way.
        n_train: The mean number of training rows.
        objective: None if no run has a finite one.
        gap: None if no run has one.
        train: Each of `METRICS`; None if no run has it.
        test: The same, on the test rows.
        seconds: The total over its runs.
    """

    combination: int
    settings: Settings
    values: dict[str, Any]
    ignored: tuple[str, ...]
    n_runs: int
    statuses: dict[Status, int]
    n_train: float
    objective: Estimate | None
    gap: Estimate | None
    train: dict[str, Estimate | None]
    test: dict[str, Estimate | None]
    seconds: float


class Findings(NamedTuple):
    """Every run of a config, a summary of each combination, and the model of one run.

    ``featured`` is the place in ``results`` of the first split of the `best` combination. ``model``
    is its model, unless that fit failed.
    """

    results: list[Result]
    summaries: list[Summary]
    featured: int = 0
    model: Predictor | None = None
