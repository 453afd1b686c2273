"""Summarise the runs of each combination, and choose the best."""

import math
from collections import Counter
from collections.abc import Sequence

from scipy.special import stdtrit

from jaxlogreg.evaluation.metrics import METRICS, Scores
from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.outcomes import Estimate, Result, Summary
from jaxlogreg.fitting.status import Status


def summarise(config: Config, results: Sequence[Result]) -> list[Summary]:
    """Return a summary of each combination that has results, in order."""
    by_combination: dict[int, list[Result]] = {}
    for result in results:
        by_combination.setdefault(result.combination, []).append(result)
    return [_summary(config, by_combination[number]) for number in sorted(by_combination)]


def standing(summary: Summary) -> tuple[float, ...]:
    """Return a key that sorts combinations, the best first.

    Those whose runs all converged lead, and those that only ran out of steps follow. Among equals
    the mean test log loss decides or, without one, the training log loss.
    """
    troubles = summary.statuses.keys() - {Status.CONVERGED}
    losses = (summary.test["log_loss"], summary.train["log_loss"])
    return (
        not any(losses),
        bool(troubles - {Status.MAX_STEPS}),
        bool(troubles),
        *(math.inf if each is None else each.mean for each in losses),
    )


def best(summaries: Sequence[Summary]) -> Summary:
    """Return the first combination by `standing`."""
    return min(summaries, key=standing)


def _summary(config: Config, runs: list[Result]) -> Summary:
    settings = runs[0].settings
    ignored = settings.ignored()

    def estimates(scores: list[Scores]) -> dict[str, Estimate | None]:
        return {
            name: _estimate([each[name] for each in scores], math.inf if name == "log_loss" else 1)
            for name in METRICS
        }

    return Summary(
        runs[0].combination,
        settings,
        {key: settings.value(key) for key in config.sweep},
        tuple(key for key in config.sweep if key in ignored),
        len(runs),
        dict(Counter(run.status for run in runs)),
        sum(run.n_train for run in runs) / len(runs),
        _estimate([run.objective for run in runs], math.inf),
        _estimate([run.gap for run in runs], math.inf),
        estimates([run.train for run in runs]),
        estimates([run.test for run in runs]),
        sum(run.seconds for run in runs),
    )


def _estimate(values: list[float | None], highest: float) -> Estimate | None:
    """Estimate the mean of a quantity that lies between 0 and ``highest``."""
    known = [value for value in values if value is not None and math.isfinite(value)]
    n = len(known)
    if n < 2:
        return Estimate(known[0], None, None, 1) if known else None
    mean = min(max(math.fsum(value / n for value in known), min(known)), max(known))
    error = math.hypot(*(value - mean for value in known)) / math.sqrt(n * (n - 1))
    reach = float(stdtrit(n - 1, 0.975)) * error
    return Estimate(mean, max(mean - reach, 0.0), min(mean + reach, highest), n)
