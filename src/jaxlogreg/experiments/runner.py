"""Carry out the runs of a config: list their jobs, fit them in batches, and score them."""

import bisect
import itertools
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple

import jax
import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.experiments.batches import Batch, plan_batches
from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.dataset import Datasets, Recipe, Shape, Source
from jaxlogreg.experiments.details import choose_spread, describe_fit
from jaxlogreg.experiments.fits import fit_batch
from jaxlogreg.experiments.gradients import check_objective
from jaxlogreg.experiments.jobs import Job
from jaxlogreg.experiments.metrics import score
from jaxlogreg.experiments.outcomes import Detail, Findings, Result, Scores, best, summarise
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.gradient_check import GradientReport

MOST_CONFUSION_CELLS = 20_000_000

Progress = Callable[[int, int], None]
"""Told how many fits are done, and how many there are."""


class Overview(NamedTuple):
    """One source's classes and notes, and the shapes that the runs give it."""

    source: Source
    classes: list[str]
    notes: list[str]
    shapes: list[Shape]


class _Run(NamedTuple):
    combination: int
    repeat: int
    fold: int
    job: Job


class _Ending(NamedTuple):
    """How a job ended: the fields of a `Result`, with scores for each threshold."""

    status: Status
    objective: float
    gap: float | None
    steps: int
    train: list[Scores]
    test: list[Scores]
    seconds: float


class Runner:
    """Runs a config, fitting each different model once."""

    def __init__(self, config: Config) -> None:
        """Read the data and size every run, so that a mistake in any stops before the first fit."""
        self._config = config
        self._datasets = Datasets()
        self._shapes: dict[Recipe, Shape] = {}
        self._runs = list(self._list_runs())
        self._thresholds = sorted({settings.model.threshold for settings in config.runs})
        n_classes = max(shape.n_classes for shape in self._shapes.values())
        if n_classes > 2 and self._thresholds != [0.5]:
            raise UserError(f"model.threshold applies to two classes, but there are {n_classes}")
        self.keeps_confusion = len(self._runs) * n_classes**2 <= MOST_CONFUSION_CELLS
        self._endings: dict[Job, _Ending] = {}
        self._details: dict[Job, Detail] = {}

    def _list_runs(self) -> Iterator[_Run]:
        for combination, settings in enumerate(self._config.runs):
            splits = itertools.product(range(settings.repeats), range(settings.data.folds or 1))
            for repeat, fold in splits:
                recipe = Recipe.of(settings, repeat, fold)
                if recipe not in self._shapes:
                    self._shapes[recipe] = self._datasets.shape(recipe)
                job = Job.of(settings, repeat, recipe, self._shapes[recipe].n_train)
                yield _Run(combination, repeat, fold, job)

    def overviews(self) -> Iterator[Overview]:
        """Describe each source. The notes are those of the first split that uses most rows."""
        recipes: dict[Source, list[Recipe]] = {}
        for recipe in self._shapes:
            recipes.setdefault(recipe.source._replace(seed=0), []).append(recipe)
        for source, its_recipes in recipes.items():
            shapes = [self._shapes[recipe] for recipe in its_recipes]
            fullest = np.argmax([shape.n_train + shape.n_test for shape in shapes])
            dataset = self._datasets.prepare(its_recipes[fullest])
            yield Overview(source, dataset.classes, dataset.notes, shapes)

    def check_gradients(self, *, only_if_asked: bool) -> Iterator[GradientReport]:
        """Check each different objective of the config once, on its first split."""
        objectives = {
            (Recipe.of(settings), settings.model.alpha, settings.model.l1_ratio): settings
            for settings in self._config.runs
            if settings.model.kind == "logistic" and (settings.check_gradients or not only_if_asked)
        }
        for (recipe, _, _), settings in objectives.items():
            yield check_objective(self._datasets.prepare(recipe), settings)

    def run(self, *, details: bool = False, progress: Progress | None = None) -> Findings:
        """Fit and score every run. With ``details``, keep what a report draws of some."""
        jobs = dict.fromkeys(run.job for run in self._runs)
        optima = dict.fromkeys(job.optimum() for job in jobs if job.method.is_iterative)
        detailed = self._spread() if details else []
        wanted = {self._runs[place].job for place in detailed}
        total = len(jobs | optima)
        for batch in plan_batches(jobs | optima, self._shapes):
            if progress:
                progress(len(self._endings), total)
            self._endings |= self._fit(batch, wanted)
        results = [self._result(run) for run in self._runs]
        summaries = summarise(self._config, results)
        if details:
            chosen = best(summaries).combination
            detailed.append([run.combination for run in self._runs].index(chosen))
            job = self._runs[detailed[-1]].job
            if job not in wanted:  # Fitting one again spares keeping every model.
                self._fit(Batch([job], self._shapes[job.recipe], 1, True), {job})
        for place in detailed:
            results[place] = results[place]._replace(detail=self._details[self._runs[place].job])
        return Findings(results, summaries)

    def _spread(self) -> list[int]:
        """Return the places of some first splits, leaving out those that repeat an earlier one."""
        different: dict[tuple[Job, float], int] = {}
        for place, run in enumerate(self._runs):
            if run.repeat == run.fold == 0:
                threshold = self._config.runs[run.combination].model.threshold
                different.setdefault((run.job, threshold), place)
        largest = Shape(*map(max, zip(*self._shapes.values(), strict=True)))
        return choose_spread(list(different.values()), largest)

    def _fit(self, batch: Batch, wanted: set[Job]) -> dict[Job, _Ending]:
        """Fit and score a batch, and keep the details of the ``wanted`` jobs."""
        datasets = [self._datasets.prepare(job.recipe) for job in batch.jobs]
        fitted, train_logits, test_logits, seconds = fit_batch(batch, datasets)
        train = self._score(train_logits, [dataset.train for dataset in datasets])
        test = self._score(test_logits, [dataset.test for dataset in datasets])
        endings = {}
        for slot, job in enumerate(batch.jobs):
            status, objective = Status(int(fitted.status[slot])), float(fitted.objective[slot])
            optimum = self._optimum(job) if job.method.is_iterative else None
            gap = None if optimum is None else max(objective - optimum, 0.0)
            if job.method.is_solve and status == Status.CONVERGED:
                gap = float(fitted.gap[slot])
            steps, share = int(fitted.steps[slot]), seconds / len(batch.jobs)
            endings[job] = _Ending(status, objective, gap, steps, train[slot], test[slot], share)
            if job in wanted:
                own = jax.tree.map(itemgetter(slot), fitted)
                logits = test_logits if len(datasets[slot].test.y) else train_logits
                self._details[job] = describe_fit(self._datasets, job, own, logits[slot], optimum)
        return endings

    def _optimum(self, job: Job) -> float | None:
        """Return the least value of a job's objective, if `solve` found it."""
        solved = self._endings[job.optimum()]
        return solved.objective if solved.status == Status.CONVERGED else None

    def _score(self, logits: Array, parts: list[Data]) -> list[list[Scores]]:
        """Score padded logits, taking together the jobs that have equally many rows."""
        lengths = np.array([len(part.y) for part in parts])
        scores: dict[int, list[Scores]] = {}
        for length in np.unique(lengths):
            slots = np.flatnonzero(lengths == length)
            found = score(
                logits[slots, :length],
                np.stack([parts[slot].y for slot in slots]),
                self._thresholds,
                confusion=self.keeps_confusion,
            )
            scores.update(zip(slots.tolist(), found, strict=True))
        return [scores[slot] for slot in range(len(parts))]

    def _result(self, run: _Run) -> Result:
        settings, ending = self._config.runs[run.combination], self._endings[run.job]
        place = bisect.bisect_left(self._thresholds, settings.model.threshold)
        shape = self._shapes[run.job.recipe]
        return Result(
            settings,
            ending.status,
            ending.objective,
            ending.gap,
            ending.steps,
            ending.train[place],
            ending.test[place],
            ending.seconds,
            run.combination,
            run.repeat,
            run.fold,
            shape.n_train,
            shape.n_test,
        )
