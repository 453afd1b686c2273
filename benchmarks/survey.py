"""Every kind of call at three sizes, on awkward and real data, beside its peer."""

import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import groupby

import numpy as np
import ours
import survey_calls
import survey_commands
import survey_data
from race import alternate, race, timed
from tables import duration, heading, row
from tuning import new_processes
from workloads import Workload

import jaxlogreg as jlr
from jaxlogreg.fitting.solver.task import Form, Task
from jaxlogreg.fitting.supply import supply
from jaxlogreg.model.arrays import float64_scope
from jaxlogreg.model.blas import single_threaded_blas
from jaxlogreg.model.data import Data
from jaxlogreg.model.penalty import Penalty

LEAST_RATIO, LEAST_LARGE_MEAN = 2.0, 5.0

_QUICK_SECONDS = 1e-3  # Level is enough where the peer is quicker than this.
_SPAN_SECONDS = 0.03


def _once(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def _first_fit(seed: int, name: str, size: str) -> float:
    work = next(build for *key, build in survey_data.cells(seed) if key == [name, size])()
    return _once(partial(ours.estimator, work))


def _first_call(seed: int, name: str, size: str) -> float:
    case = next(case for key, _, case in survey_calls.cases() if key == name)
    return _once(case(survey_calls.build(size, seed)).ours)


def _cold(function: Callable[..., float], *arguments: object) -> float:
    with new_processes().Pool(1) as pool:
        return pool.apply(function, arguments)


def _pass_over_read(work: Workload) -> float:
    """Return the time of one pass, over that of BLAS reading as many bytes on every core."""
    flat = np.ones(work.nbytes // 8)
    read = min(timed(lambda: flat @ flat, 3) for _ in range(2))
    with float64_scope(), single_threaded_blas():
        rows = supply(Data(work.X, work.y), work.n_classes, lambda *_: None)
        task = Task.prepare(rows.source, rows.census, Form(work.n_classes, True), np.float64(1))
        problem = task.problem(Penalty(1.0, 0.0))
        theta = np.full((*task.present.shape, 1 + rows.source.shape[1]), 0.01)

        def step() -> None:
            nonlocal theta
            theta = problem.evaluate(theta, theta / 100)[0].theta

        return min(timed(step, 3) for _ in range(2)) / read


def _left_out(work: Workload, size: str) -> list[str]:
    """Name the solvers that do not suit the problem, and optax where it compiles for far longer."""
    names = ["sag", "AndersonCD", *(["optax"] * (size != "large"))]
    if work.sparse:
        return [*names, "gram", "irls", "cholesky"]
    return names if work.l1_ratio else [*names, "liblinear", "skglm", "irls-cd"]


def _cell(seconds: float, peer: float, cold: float) -> tuple[str, bool]:
    ratio = peer / seconds
    met = round(ratio, 1) >= (1 if peer < _QUICK_SECONDS else LEAST_RATIO)
    shown = f"{ratio:.1f}x" if ratio >= 0.095 else f"{ratio:.1g}x"
    return f"{shown if met else f'**{shown}**'} ({duration(seconds)}; {duration(cold)})", met


def fits(seed: int, repeats: int, wanted: list[str] | None) -> dict[str, bool]:
    """Print a row for each kind of data, fitted by `LogisticRegression`."""
    heading("Data", *survey_data.SIZES, "Fastest peer on the largest", "Passes", "Pass over read")
    verdicts, large = [], []
    for name, group in groupby(survey_data.cells(seed), key=lambda cell: cell[0]):
        if wanted and name not in wanted:
            continue
        cells, extra = dict.fromkeys(survey_data.SIZES, ""), ["", ""]
        for _, size, build in group:
            work = build()
            standing = race(work, ours.estimator, repeats, skipped=_left_out(work, size))
            peer, cold = standing.peers[0], _cold(_first_fit, seed, name, size)
            cells[size], met = _cell(standing.seconds, peer.seconds, cold)
            verdicts.append(met)
            if size == "large":
                large.append(peer.seconds / standing.seconds)
                extra = [ours.solve(work).steps + 1, f"{_pass_over_read(work):.1f}"]
        row(name, *cells.values(), peer.peer.name, *extra)
    mean = statistics.geometric_mean(large or [math.nan])
    return {
        f"{sum(verdicts)} of {len(verdicts)} fits at their target": all(verdicts),
        f"large fits {mean:.1f}x in geometric mean, target {LEAST_LARGE_MEAN}x": mean
        >= LEAST_LARGE_MEAN,
    }


def calls(seed: int, repeats: int, wanted: list[str] | None) -> dict[str, bool]:
    """Print a row for each other call."""
    works = {size: survey_calls.build(size, seed) for size in survey_calls.SHAPES}
    heading("Call", *works, "Peer")
    verdicts = []
    for name, peer_name, case in survey_calls.cases():
        if wanted and name.strip("`") not in wanted:
            continue
        cells = []
        for size, work in works.items():
            pair = case(work)
            pair.ours()
            count = math.ceil(_SPAN_SECONDS / max(map(_once, pair)))
            text, met = _cell(
                *alternate(pair, repeats, count), _cold(_first_call, seed, name, size)
            )
            cells.append(text)
            verdicts.append(met)
        row(name, *cells, peer_name)
    return {f"{sum(verdicts)} of {len(verdicts)} calls at their target": all(verdicts)}


def commands(seed: int, repeats: int) -> dict[str, bool]:
    """Print a row for each command."""
    sizes = [survey_commands.measure(n_rows, seed, repeats) for n_rows in survey_commands.ROWS]
    heading("Command", *survey_data.SIZES, "Beside pandas and")
    verdicts = []
    for name, peer_name in survey_commands.PEERS.items():
        cells, met = zip(*(_cell(*size[name]) for size in sizes), strict=True)
        row(f"`{name}`", *cells, peer_name)
        verdicts += met
    return {f"{sum(verdicts)} of {len(verdicts)} commands at their target": all(verdicts)}


for _name in jlr.__all__:  # A cold call is timed after the imports.
    getattr(jlr, _name)
