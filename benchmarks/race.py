"""Time `solve` beside the peers, each at the cheapest setting that reaches the same gap."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from peers import PEERS, Coefficients, Peer
from scipy.special import logsumexp
from workloads import ALPHA, Workload

import jaxlogreg as jlr

_GIVE_UP_FACTOR = 1.5
_LONGEST_WAIT = 20.0
_MOST_ITERATIONS = 4096


class Entrant(NamedTuple):
    """A peer at its best setting, with one timing of it; or the reason why it has none."""

    name: str
    fit: Callable[[], Coefficients] | None
    seconds: float
    note: str


class Standing(NamedTuple):
    """The outcome on one workload. ``peers`` is sorted, fastest first."""

    seconds: float
    steps: int
    gap: float
    peers: list[Entrant]


def timed(function: Callable[[], object]) -> float:
    """Return the seconds that one call takes, once the last call's threads have gone to sleep."""
    time.sleep(0.15)
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def alternate(functions: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """Return each function's median time, calling them in turn."""
    rounds = [[timed(function) for function in functions] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def objective(work: Workload, coefficients: Coefficients) -> float:
    """Evaluate the objective in float64, with no code from any entrant."""
    coef, intercept = (np.asarray(part, np.float64) for part in coefficients)
    scores = work.X.astype(np.float64, copy=False) @ np.atleast_2d(coef).T + intercept
    if work.n_classes == 2:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    losses = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), work.y]
    return float(losses.sum() + ALPHA / 2 * np.sum(coef**2))


def _tune(work: Workload, peer: Peer, target: float, patience: float) -> Entrant:
    """Find the fewest iterations that reach ``target``: no tolerance could stop a peer sooner."""
    try:
        peer.run(work, 1, None)  # Compile, or load libraries.
    except TypeError as error:  # glum 3.4's lbfgs passes an argument that SciPy 1.18 has dropped.
        return Entrant(peer.name, None, math.inf, f"does not run: {error}")
    too_few, enough = 0, 4
    while True:
        start = time.perf_counter()
        found = peer.run(work, enough, None)
        seconds = time.perf_counter() - start
        if objective(work, found) <= target:
            break
        if seconds > patience or enough > _MOST_ITERATIONS:
            note = f"short of the gap after {seconds:.1f} s, with a cap of {enough} iterations"
            return Entrant(peer.name, None, math.inf, note)
        too_few, enough = enough, 2 * enough
    while enough - too_few > max(1, enough // 50):
        middle = (too_few + enough) // 2
        if objective(work, peer.run(work, middle, None)) <= target:
            enough = middle
        else:
            too_few = middle
    entrants = []
    for threads in peer.threads:
        fit = partial(peer.run, work, enough, threads)
        note = f"{enough} iterations, {'all threads' if threads is None else '1 thread'}"
        entrants.append(Entrant(peer.name, fit, timed(fit), note))
    return min(entrants, key=lambda entrant: entrant.seconds)


def race(work: Workload, repeats: int) -> Standing:
    """Tune every peer, then alternate `solve`, with its defaults, and those that are in reach."""
    ours = partial(jlr.solve, work.X, work.y, work.n_classes, ALPHA)
    fit = ours()
    optimum = objective(work, ours(tol=1e-9).params)
    gap = 1e-6 if work.X.dtype == np.float32 else 1e-8
    our_gap = objective(work, fit.params) / optimum - 1
    if not fit.converged or our_gap > gap:
        raise RuntimeError(f"solve ended {fit.status}, at a relative gap of {our_gap:.1e}")

    entrants: list[Entrant] = []
    for peer in PEERS:
        if work.n_classes == 2 or not peer.binary_only:
            best = min((entrant.seconds for entrant in entrants), default=math.inf)
            patience = min(_GIVE_UP_FACTOR * best, _LONGEST_WAIT)
            entrants.append(_tune(work, peer, optimum * (1 + gap), patience))
    entrants.sort(key=lambda entrant: entrant.seconds)
    close = [each for each in entrants if each.fit and each.seconds <= 1.5 * entrants[0].seconds]
    if any(objective(work, each.fit()) < optimum * (1 - 1e-12) for each in close):
        raise RuntimeError("a peer found a lower objective than solve did")
    seconds, *medians = alternate([ours, *(each.fit for each in close)], repeats)
    entrants[: len(close)] = sorted(
        (each._replace(seconds=median) for each, median in zip(close, medians, strict=True)),
        key=lambda entrant: entrant.seconds,
    )
    return Standing(seconds, fit.steps, our_gap, entrants)
