"""Time fits of float32 data that is on a GPU: ``python benchmarks/gpu.py``. It needs torch too."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Leave room for torch.
os.environ["SCIPY_ARRAY_API"] = "1"  # scikit-learn needs it for CUDA tensors.

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import jax
from gpu_peers import Fitter, peers_for
from gpu_workloads import ALPHA, KINDS, Problem, objective, small_problems

import jaxlogreg as jlr

MOST_BATCH_SECONDS = 0.03
LEAST_RATIO = {"embeddings": 5.0, "independent": 5.0, "probe": 3.0}

_PATIENCE = 12  # A peer that has run for this many times our time is not waited for.


def timed(function: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """Return the median seconds until a result is ready, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = jax.block_until_ready(function())
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def _tune(fit: Fitter, gap_of: Callable[[Any], float], goal: float, limit: float) -> tuple:
    """Return iterations, within 6% of the fewest that reach the goal or else outlast the limit."""
    fit(1)
    short, enough = 0, 4
    while True:
        seconds, found = timed(partial(fit, enough))
        if (gap := gap_of(found)) <= goal:
            break
        if seconds > limit or enough > 4000:
            return enough, gap
        short, enough = enough, 2 * enough
    while enough - short > max(1, 0.06 * enough):
        middle = (short + enough) // 2
        if (reached := gap_of(fit(middle))) <= goal:
            enough, gap = middle, reached
        else:
            short = middle
    return enough, gap


def race(kind: str, problem: Problem, repeats: int) -> None:
    """Print our time and each peer's, to the problem's gap."""
    ours = partial(jlr.solve, problem.X, problem.y, problem.n_classes, ALPHA)
    first, fit = timed(ours)
    with jax.enable_x64(True):
        start = jlr.Params(*(each.astype(float) for each in fit.params))
        exact = jlr.solve(problem.X.astype(float), *ours.args[1:], init=start, tol=1e-7)
    optimum = objective(problem, exact.params)

    def gap_of(found: Any) -> float:
        return objective(problem, found) / optimum - 1

    if not (exact.converged and fit.converged and gap_of(fit.params) <= problem.gap):
        raise RuntimeError(f"our fit is {fit.status}, at a gap of {gap_of(fit.params):.1e}")
    seconds, _ = timed(ours, repeats)
    print(f"\n{kind}: {problem.X.shape}, {problem.n_classes} classes, to a gap of {problem.gap}")
    print(f"  jaxlogreg: {seconds * 1e3:.1f} ms, {fit.steps} steps, first call {first:.1f} s")
    fastest = float("inf")
    for name, peer in peers_for(problem).items():
        limit = min(_PATIENCE * seconds, fastest)
        iterations, gap = _tune(peer, gap_of, problem.gap, limit)
        if gap < -problem.gap / 10:
            raise RuntimeError(f"{name} found a lower objective than our reference")
        theirs, _ = timed(partial(peer, iterations), repeats if gap <= problem.gap else 1)
        fastest = min(fastest, theirs) if gap <= problem.gap else fastest
        verdict = "reached" if gap <= problem.gap else "NOT REACHED after"
        print(
            f"  {name}: {verdict} {theirs * 1e3:.1f} ms ({theirs / seconds:.1f}x), "
            f"{iterations} iterations, gap {gap:.1e}",
            flush=True,
        )
    ratio = min(fastest / seconds, _PATIENCE)
    met = "met:   " if ratio >= LEAST_RATIO[kind] else "MISSED:"
    print(f"{met} {kind} {'over ' * (ratio == _PATIENCE)}{ratio:.1f}x, target {LEAST_RATIO[kind]}x")


def many_fits(seed: int, count: int, repeats: int) -> None:
    """Print the time of many small fits in one call."""
    X, y = small_problems(seed, count)
    batched = partial(jax.jit(jax.vmap(lambda X, y: jlr.solve(X, y, alpha=ALPHA))), X, y)
    first, fits = timed(batched)
    seconds, _ = timed(batched, repeats)
    if not fits.converged.all():
        raise RuntimeError("a vmapped fit did not converge")
    met = "met:   " if seconds <= MOST_BATCH_SECONDS else "MISSED:"
    print(
        f"\n{met} {count:,} fits of 500 x 20 in {seconds * 1e3:.1f} ms (first call {first:.1f} s), "
        f"target {MOST_BATCH_SECONDS * 1e3:.0f} ms",
        flush=True,
    )


def main() -> None:
    """Run the cases that the arguments ask for."""
    parser = argparse.ArgumentParser(description=__doc__)
    cases = ["many_fits", *KINDS]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=float, default=1.0, help="a factor on the number of rows")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    libraries = (f"{name} {version(name)}" for name in ("jax", "optax", "torch", "scikit-learn"))
    print(jax.devices("gpu")[0].device_kind, *libraries, sep=", ")
    for case in options.cases:
        if case == "many_fits":
            many_fits(options.seed, round(10_000 * options.rows), options.repeats)
        else:
            race(case, KINDS[case](options.seed, options.rows), options.repeats)


if __name__ == "__main__":
    main()
