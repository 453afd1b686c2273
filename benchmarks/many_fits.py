"""A thousand small fits in one vmapped call, beside a scikit-learn loop."""

from collections.abc import Callable, Iterator
from functools import partial

import jax
import numpy as np
from judge import Coefficients, objective
from peers import PEERS, Peer, Setting
from race import alternate, timed
from workloads import ALPHA, Workload, independent

import jaxlogreg as jlr

_GAP = 1e-8


def _fewest_iterations(peer: Peer, work: Workload, target: float) -> int:
    return next(n for n in range(1, 200) if objective(work, peer.fit(work, Setting(n))) <= target)


def _loop(peer: Peer, works: list[Workload], iterations: list[int]) -> list[Coefficients]:
    return [peer.fit(work, Setting(n)) for work, n in zip(works, iterations, strict=True)]


def compare(
    seed: int, repeats: int, rows: float = 1.0, columns: float = 1.0, count: int = 1000
) -> Iterator[tuple[str, float, float]]:
    """Yield each case with our time and that of the faster loop, in which no fit steps too far."""
    rng = np.random.default_rng(seed)
    works = [independent(rng, round(500 * rows), round(20 * columns)) for _ in range(count)]
    X, y = np.stack([work.X for work in works]), np.stack([work.y for work in works])
    batched = jax.vmap(lambda X, y: jlr.solve(X, y, alpha=ALPHA))

    def ours(function: Callable[..., jlr.Fit]) -> jlr.Fit:
        with jax.enable_x64(True):
            return jax.device_get(function(X, y))

    calls = {"`vmap`": partial(ours, batched), "`jit` of `vmap`": partial(ours, jax.jit(batched))}
    first_calls = [timed(call) for call in calls.values()]
    targets = [objective(w, jlr.solve(w.X, w.y, alpha=ALPHA, tol=1e-9).params) for w in works]
    targets = np.array(targets) * (1 + _GAP)
    for call in calls.values():
        if not np.all(list(map(objective, works, zip(*call().params, strict=True))) <= targets):
            raise RuntimeError("a vmapped fit is short of the gap")

    loops = []
    for peer in PEERS:
        if peer.name in ("scikit-learn lbfgs", "scikit-learn newton-cholesky"):
            with peer.quietly(threads=1):
                iterations = list(map(partial(_fewest_iterations, peer), works, targets))
            loops.append(peer.quietly(threads=1)(partial(_loop, peer, works, iterations)))
    times = alternate([*calls.values(), *loops], repeats)
    for name, first, seconds in zip(calls, first_calls, times, strict=False):
        shape = "{:,} fits of {} x {}".format(*X.shape)
        yield f"{shape}, {name} (first call {first:.1f} s)", seconds, min(times[len(calls) :])
