"""Carry out the runs of a config: list their jobs, fit them in batches, and score them."""

import bisect
import itertools
import time
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple

import jax
import numpy as np

from jaxlogreg import __version__
from jaxlogreg.errors import UserError
from jaxlogreg.evaluation.metrics import Scores
from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.data.datasets import Dataset, Datasets, Recipe, Shape
from jaxlogreg.experiments.data.sources import Source
from jaxlogreg.experiments.details import as_predictor, choose_spread, describe_fit, what_to_keep
from jaxlogreg.experiments.gradients import check_objective
from jaxlogreg.experiments.jobs.alone import LoneFit
from jaxlogreg.experiments.jobs.batches import Batch, Budget, plan_batches
from jaxlogreg.experiments.jobs.job import Job
from jaxlogreg.experiments.jobs.ledger import Ending, Kept, Ledger
from jaxlogreg.experiments.jobs.together import Fitted, fit_batch
from jaxlogreg.experiments.outcomes import Findings, Result
from jaxlogreg.experiments.scoring import score_padded, score_part
from jaxlogreg.experiments.summaries import best, summarise
from jaxlogreg.files.digests import text_digest
from jaxlogreg.files.journal import Journal
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.gradient_check import GradientReport
from jaxlogreg.passes import processes

MOST_CONFUSION_CELLS = 20_000_000
MOST_KEPT_MODELS = 256
_MOST_KEPT_PARAMETERS = 8 << 20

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


class _Scored(NamedTuple):
    """The fits of a batch, with each one's scores at every threshold."""

    fitted: Fitted
    train: list[list[Scores]]
    test: list[list[Scores]]
    seconds: float


class Runner:
    """Runs a config, fitting each different model once. In a job, all processes make each call.

    Attributes:
        keeps_confusion: Whether the runs and classes are few enough for confusion matrices.
        is_streamed: Whether some run makes its features anew in each pass.
    """

    def __init__(self, config: Config, datasets: Datasets | None = None) -> None:
        """Read the data and size every run, so that a mistake in any stops before the first fit."""
        if len(set(processes.gather(text_digest(config.identity())))) > 1:
            raise UserError(
                f"the processes have different settings in their copies of {config.name}"
            )
        self._config, self._datasets = config, datasets or Datasets()
        self._budget = Budget.of_default_device()
        self._shapes: dict[Recipe, Shape] = {}
        self._digests: dict[Source, str] = {}
        self._runs = list(self._list_runs())
        self.is_streamed = any(shape.is_streamed for shape in self._shapes.values())
        self._thresholds = sorted({settings.model.threshold for settings in config.runs})
        n_classes = max(shape.n_classes for shape in self._shapes.values())
        if n_classes > 2 and self._thresholds != [0.5]:
            raise UserError(f"model.threshold applies to two classes, but there are {n_classes}")
        self.keeps_confusion = len(self._runs) * n_classes**2 <= MOST_CONFUSION_CELLS

    def _list_runs(self) -> Iterator[_Run]:
        for combination, settings in enumerate(self._config.runs):
            splits = itertools.product(range(settings.repeats), range(settings.data.folds or 1))
            for repeat, fold in splits:
                recipe = Recipe.of(settings, repeat, fold)
                if recipe not in self._shapes:
                    self._measure(recipe)
                shape = self._shapes[recipe]
                job = Job.of(settings, repeat, recipe, shape.n_train)
                if shape.is_streamed and job.method.is_iterative:
                    raise UserError(
                        f"{recipe.source.name} is streamed, but train.method {settings.method} "
                        "needs its rows in memory; use solve, more processes, or a larger --memory"
                    )
                yield _Run(combination, repeat, fold, job)

    def _measure(self, recipe: Recipe) -> None:
        """Take a dataset's shape and, while it is at hand, the checksum of its source."""
        self._shapes[recipe], source = self._datasets.shape(recipe), recipe.source
        if source not in self._digests:
            is_known = source.is_generated  # The settings decide its rows.
            self._digests[source] = (
                source.name if is_known else self._datasets.share(source).digest()
            )

    def identity(self) -> dict[str, str]:
        """Describe the work, so that no other resumes from its checkpoint."""
        data = text_digest(list(self._digests.values()))
        return self._config.identity() | {"version": __version__, "data": data}

    def overviews(self) -> Iterator[Overview]:
        """Describe each source. The notes are those of the first split that uses most rows."""
        recipes: dict[Source, list[Recipe]] = {}
        for recipe in self._shapes:
            recipes.setdefault(recipe.source._replace(seed=0), []).append(recipe)
        for source, its_recipes in recipes.items():
            shapes = [self._shapes[recipe] for recipe in its_recipes]
            fullest = np.argmax([shape.n_train + shape.n_test for shape in shapes])
            dataset = self._datasets.prepare(its_recipes[fullest])
            yield Overview(source, dataset.share.classes, dataset.notes, shapes)

    def check_gradients(self, *, only_if_asked: bool) -> Iterator[GradientReport]:
        """Check each different objective of the config once, on its first split."""
        objectives = {
            (Recipe.of(settings), settings.model.alpha, settings.model.l1_ratio): settings
            for settings in self._config.runs
            if settings.model.kind == "logistic" and (settings.check_gradients or not only_if_asked)
        }
        for (recipe, _, _), settings in objectives.items():
            yield check_objective(self._datasets.prepare(recipe), settings)

    def run(
        self,
        *,
        details: bool = False,
        progress: Progress | None = None,
        journal: Journal | None = None,
    ) -> Findings:
        """Fit and score every run that ``journal`` lacks. ``details`` are what a report draws."""
        jobs = dict.fromkeys(run.job for run in self._runs)
        jobs |= dict.fromkeys(job.optimum() for job in jobs if job.method.is_iterative)
        ledger, spread = Ledger(jobs, journal or Journal()), self._spread()
        wanted = {self._runs[place].job for place in spread} | self._contenders()
        for batch in plan_batches(jobs, self._shapes, self._budget):
            if progress:
                progress(len(ledger.endings), len(jobs))
            if not all(job in ledger.endings for job in batch.jobs):
                self._fit(batch, wanted, ledger)
        results = [self._result(run, ledger.endings[run.job]) for run in self._runs]
        summaries = summarise(self._config, results)
        featured = [run.combination for run in self._runs].index(best(summaries).combination)
        for place in sorted({*spread, featured}) if details else ():
            detail = describe_fit(*self._model(self._runs[place].job, ledger))
            results[place] = results[place]._replace(detail=detail)
        if results[featured].status not in (Status.CONVERGED, Status.MAX_STEPS):
            return Findings(results, summaries, featured)
        dataset, kept = self._model(self._runs[featured].job, ledger)
        model = as_predictor(dataset, kept.model, results[featured].settings)
        return Findings(results, summaries, featured, model)

    def _contenders(self) -> set[Job]:
        """Return the jobs that may prove the best, unless their models are too many to keep."""
        jobs = {run.job for run in self._runs if run.repeat == run.fold == 0}
        shapes = (self._shapes[job.recipe] for job in jobs)
        n_parameters = sum(shape.n_features * shape.n_classes for shape in shapes)
        is_few = len(jobs) <= MOST_KEPT_MODELS and n_parameters <= _MOST_KEPT_PARAMETERS
        return jobs if is_few or len(jobs) == 1 else set()

    def _model(self, job: Job, ledger: Ledger) -> tuple[Dataset, Kept]:
        """Return a job's rows and its model, which is fitted again if it was not kept."""
        while (kept := ledger.kept(job)) is None:
            self._fit(Batch([job], self._shapes[job.recipe], 1, True), {job}, ledger)
        return self._datasets.prepare(job.recipe), kept

    def _spread(self) -> list[int]:
        """Return the places of some first splits, leaving out those that repeat an earlier one."""
        different: dict[tuple[Job, float], int] = {}
        for place, run in enumerate(self._runs):
            if run.repeat == run.fold == 0:
                threshold = self._config.runs[run.combination].model.threshold
                different.setdefault((run.job, threshold), place)
        largest = Shape(*map(max, zip(*self._shapes.values(), strict=True)))
        return choose_spread(list(different.values()), largest)

    def _fit(self, batch: Batch, wanted: set[Job], ledger: Ledger) -> None:
        """Fit and score a batch, and keep the models of the ``wanted`` jobs."""
        scored = self._together(batch) if batch.size > 1 else self._alone(batch.jobs[0], ledger)
        fitted, train, test, seconds = scored
        endings = {}
        for slot, job in enumerate(batch.jobs):
            status, objective = Status(int(fitted.status[slot])), float(fitted.objective[slot])
            solved = ledger.endings[job.optimum()] if job.method.is_iterative else None
            optimum = solved.objective if solved and solved.status == Status.CONVERGED else None
            gap = None if optimum is None else max(objective - optimum, 0.0)
            if job.method.is_solve and status == Status.CONVERGED:
                gap = float(fitted.gap[slot])
            steps, share = int(fitted.steps[slot]), seconds / len(batch.jobs)
            endings[job] = Ending(status, objective, gap, steps, train[slot], test[slot], share)
            if job in wanted:
                own = jax.tree.map(itemgetter(slot), fitted)
                ledger.keep(
                    job, what_to_keep(job, own, self._shapes[job.recipe].n_features, optimum)
                )
        ledger.end(endings)

    def _together(self, batch: Batch) -> _Scored:
        datasets = [self._datasets.prepare(job.recipe) for job in batch.jobs]
        fitted, train_logits, test_logits, seconds = fit_batch(batch, datasets)
        train, test = (
            score_padded(logits, parts, self._thresholds, confusion=self.keeps_confusion)
            for logits, parts in (
                (train_logits, [dataset.train for dataset in datasets]),
                (test_logits, [dataset.test for dataset in datasets]),
            )
        )
        return _Scored(fitted, train, test, seconds)

    def _alone(self, job: Job, ledger: Ledger) -> _Scored:
        dataset, start = self._datasets.prepare(job.recipe), time.perf_counter()
        name = f"step {ledger.numbers[job]}"
        fitted = LoneFit(job, dataset, self._budget, ledger.journal, name).run()
        seconds = time.perf_counter() - start
        train, test = (
            [score_part(fitted.model, part, self._thresholds, confusion=self.keeps_confusion)]
            for part in (dataset.train, dataset.test)
        )
        as_batch = jax.tree.map(lambda leaf: np.asarray(leaf)[None], fitted)
        return _Scored(as_batch, train, test, seconds)

    def _result(self, run: _Run, ending: Ending) -> Result:
        settings = self._config.runs[run.combination]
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
