"""Time our fit beside the peers, each at the cheapest setting that reaches the same gap."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from judge import allowed_gap, objective
from ours import Result
from peers import FOLDS_AT_ONCE, peers_for
from tuning import REACH, SPARE_SECONDS, Entrant, tune
from workloads import Workload

_CLOSE = 1.3
_LEAST_SECONDS = 0.1  # Shorter fits are timed several at a time.
_MOST_CALLS = 30


class Standing(NamedTuple):
    """The outcome on one workload. ``peers`` is sorted, fastest first."""

    seconds: float
    steps: int
    peers: list[Entrant]


def timed(function: Callable[[], object], calls: int = 1) -> float:
    """Return the seconds that one call takes, once the last call's threads have gone to sleep."""
    time.sleep(0.15)
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) / calls


def alternate(
    functions: Sequence[Callable[[], object]], repeats: int, calls: int = 1
) -> list[float]:
    """Return each function's median time, calling them in turn."""
    rounds = [[timed(function, calls) for function in functions] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _call(work: Workload, entrant: Entrant) -> Callable[[], object]:
    return partial(entrant.peer.run, work, entrant.setting, entrant.threads)


def _calls(entrant: Entrant) -> int:
    return math.ceil(_LEAST_SECONDS / entrant.seconds)


def _best_threads(work: Workload, entrant: Entrant) -> Entrant:
    """Warm the peer up in this process, and time its setting with each use of the cores."""
    choices = entrant.peer.threads + (() if work.alphas is None else (FOLDS_AT_ONCE,))
    timings = []
    for threads in choices:
        call = _call(work, entrant._replace(threads=threads))
        if not timings or threads == FOLDS_AT_ONCE:
            call()
        timings.append(entrant._replace(threads=threads, seconds=timed(call, _calls(entrant))))
    return min(timings, key=lambda each: each.seconds)


def _field(work: Workload, optimum: np.ndarray, skipped: Sequence[str]) -> list[Entrant]:
    """Tune the peers, and have the fastest confirm the optimum by going well beyond the gap."""
    peers = [peer for peer in peers_for(work) if not any(word in peer.name for word in skipped)]
    entrants = tune(work, optimum, peers)
    first = entrants[0]
    if first.setting is None:
        return entrants
    furthest = objective(work, first.peer.run(work, first.setting.tighter(), first.threads))
    if np.any(furthest < optimum * (1 - 1e-11)):
        raise RuntimeError(f"{first.peer.name} found a lower objective than we did")
    reach = REACH * first.seconds + SPARE_SECONDS
    entrants = [_best_threads(work, each) if each.seconds <= reach else each for each in entrants]
    return sorted(entrants, key=lambda each: each.seconds)


def race(
    work: Workload,
    ours: Callable[..., Result],
    repeats: int,
    peers: list[Entrant] | None = None,
    skipped: Sequence[str] = (),
) -> Standing:
    """Alternate ``ours``, with its defaults, and the leading peers, tuned here unless given.

    No peer is tuned whose name has one of the words in ``skipped``.
    """
    fit = ours(work)
    reached = objective(work, fit.coefficients)
    optimum = np.minimum(reached, objective(work, ours(work, tol=1e-9).coefficients))
    gap = np.max(reached / optimum - 1)
    if not (fit.converged and gap <= allowed_gap(work)):
        raise RuntimeError(f"our fit has converged={fit.converged}, at a relative gap of {gap:.1e}")

    peers = peers or _field(work, optimum, skipped)
    close = [each for each in peers if each.setting and each.seconds <= _CLOSE * peers[0].seconds]
    functions = [partial(ours, work), *(_call(work, each) for each in close)]
    calls = min(_calls(close[0]), _MOST_CALLS) if close else 1
    seconds, *medians = alternate(functions, repeats, calls)
    timings = [each._replace(seconds=median) for each, median in zip(close, medians, strict=True)]
    timings.sort(key=lambda each: each.seconds)
    return Standing(seconds, fit.steps, timings + peers[len(close) :])
