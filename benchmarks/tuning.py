"""Find each peer's cheapest setting, in a process of its own that ends when a trial takes too long.

A solver that is busy in compiled code cannot be interrupted in any other way (Linux only).
"""

import math
import multiprocessing.forkserver
import os
import resource
import signal
import time
from collections.abc import Iterator
from contextlib import chdir
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from judge import allowed_gap, objective
from peers import Peer, Setting
from workloads import Workload, saved

# A trial does at most twice the work of the one before it. So if it takes more than twice the best
# peer's time, the one before was slower than that peer already, and still short of the gap.
REACH = 2.2
_LONGEST_WAIT = 60.0
SPARE_SECONDS = 0.05  # One timing of a short fit says little.
_MOST_ITERATIONS = 1 << 14
_LOOSEST_DIGITS, _FIRST_DIGITS, _TIGHTEST_DIGITS = 0.0, 3.0, 14.0


class Entrant(NamedTuple):
    """A peer at its best setting, with one timing of it; or the reason why it has none."""

    peer: Peer
    setting: Setting | None
    threads: int | str | None
    seconds: float
    reason: str = ""

    @property
    def note(self) -> str:
        """The setting, or the reason, in words."""
        threads = {None: "all threads", 1: "1 thread"}.get(self.threads, self.threads)
        return f"{self.setting}, {threads}" if self.setting else self.reason


def _miniature(work: Workload) -> Workload:
    """Return a problem that runs the same code in no time, to warm a new process up."""
    X = np.random.default_rng(0).poisson(1, (max(100, 2 * work.n_classes), 3)).astype(work.X.dtype)
    return work._replace(
        X=type(work.X)(X) if work.sparse else X,
        y=np.arange(len(X)) % work.n_classes,
        alphas=None if work.alphas is None else work.alphas[:2],
        frame=None,
    )


class _Search:
    """One peer's trials. Its methods yield each better `Entrant` as soon as it is known."""

    def __init__(self, work: Workload, peer: Peer, optimum: np.ndarray, best: float) -> None:
        self.work, self.peer, self.optimum = work, peer, optimum
        # A peer that is short of the gap after this long cannot win, even allowing for noise.
        self.patience = min(1.3 * best + SPARE_SECONDS, _LONGEST_WAIT)
        self.limit = min(REACH * best + 5 * SPARE_SECONDS, _LONGEST_WAIT)
        self.threads = peer.threads[0]

    def trial(self, setting: Setting, limit: float = math.inf) -> tuple[float, Entrant]:
        """Return the gap as a multiple of the allowed one, and the timing."""
        signal.setitimer(signal.ITIMER_REAL, min(limit, self.limit))
        start = time.perf_counter()
        found = self.peer.run(self.work, setting, self.threads)
        seconds = time.perf_counter() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
        gap = np.max(objective(self.work, found) / self.optimum - 1) / allowed_gap(self.work)
        entrant = Entrant(self.peer, setting, self.threads, seconds)
        return float(np.nan_to_num(gap, nan=1e30, posinf=1e30)), entrant

    def first_trial(self, setting: Setting) -> tuple[float, Entrant]:
        """Try each thread count, and keep the fastest for the rest."""
        self.peer.run(self.work if self.peer.compiles else _miniature(self.work), setting, None)
        trials = []
        for threads in self.peer.threads:
            self.threads = threads
            # With no other thread count to hope for, so rough a fit has to be quick.
            only = len(self.peer.threads) == 1
            trials.append(self.trial(setting, self.patience if only else math.inf))
        # One thread is steadier, so the others have to be clearly faster. `race` times them again.
        gap, entrant = min(trials, key=lambda t: t[1].seconds * (1 if t[1].threads == 1 else 1.15))
        self.threads = entrant.threads
        return gap, entrant

    def give_up(self, last: Entrant) -> Entrant:
        """Say how far the peer got."""
        reason = f"short of the gap after {last.seconds:.2g} s, with {last.note}"
        return Entrant(self.peer, None, None, math.inf, reason)

    def by_iterations(self) -> Iterator[Entrant]:
        """Find the fewest iterations that reach the gap: no tolerance could stop a peer sooner."""
        too_few, enough = 0, 2
        gap, entrant = self.first_trial(Setting(max_iter=enough))
        while gap > 1:
            if entrant.seconds > self.patience or enough > _MOST_ITERATIONS:
                yield self.give_up(entrant)
                return
            too_few, enough = enough, 2 * enough
            gap, entrant = self.trial(Setting(max_iter=enough))
        yield entrant
        while enough - too_few > max(1, enough // 32):
            middle = (too_few + enough) // 2
            gap, entrant = self.trial(Setting(max_iter=middle))
            if gap <= 1:
                enough = middle
                yield entrant
            elif entrant.seconds > self.patience:
                return
            else:
                too_few = middle

    def by_tolerance(self) -> Iterator[Entrant]:
        """Find the loosest tolerance that reaches the gap, to a quarter of a digit."""
        too_few, enough = _LOOSEST_DIGITS, _FIRST_DIGITS
        gap, entrant = self.first_trial(Setting(tol=10**-enough))
        while gap > 1:
            if entrant.seconds > self.patience or enough >= _TIGHTEST_DIGITS:
                yield self.give_up(entrant)
                return
            # The gap shrinks as the square of a tolerance on the gradient.
            too_few, enough = enough, enough + np.clip(round(math.log10(gap)) / 2, 0.5, 2)
            gap, entrant = self.trial(Setting(tol=10**-enough))
        yield entrant
        while enough - too_few > 0.25:
            middle = (too_few + enough) / 2
            gap, entrant = self.trial(Setting(tol=10**-middle))
            if gap <= 1:
                enough = middle
                yield entrant
            elif entrant.seconds > self.patience:
                return
            else:
                too_few = middle


def _child(path: Path, peer: Peer, optimum: np.ndarray, best: float, pipe: Connection) -> None:
    import_module("warm_peers")  # At once, if the server has loaded it.
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    search = _Search(joblib.load(path), peer, optimum, best)
    pipe.send(Entrant(peer, None, None, math.inf, f"stopped within {search.limit:.2g} s"))
    by_tolerance = peer.by_tolerance or search.work.alphas is not None
    try:
        for entrant in search.by_tolerance() if by_tolerance else search.by_iterations():
            pipe.send(entrant)
    except MemoryError:
        pipe.send(Entrant(peer, None, None, math.inf, "needs over half of the memory"))


def new_processes() -> multiprocessing.context.BaseContext:
    """Return a way to start processes that have made the imports, but have not used JAX."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warm_peers", "survey"])
    with chdir(Path(__file__).parent):  # The server looks for modules in its own folder.
        multiprocessing.forkserver.ensure_running()
    return context


def _tune_one(path: Path, peer: Peer, optimum: np.ndarray, best: float) -> Entrant:
    context = new_processes()
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(path, peer, optimum, best, sender))
    process.start()
    sender.close()
    try:
        while True:
            entrant = receiver.recv()
    except EOFError:
        process.join()
    if process.exitcode not in (0, -signal.SIGALRM):
        return Entrant(peer, None, None, math.inf, f"FAILED, with exit code {process.exitcode}")
    return entrant


def tune(work: Workload, optimum: np.ndarray, peers: list[Peer]) -> list[Entrant]:
    """Return the peers at their best, fastest first."""
    entrants: list[Entrant] = []
    with saved(work) as path:
        for peer in peers:
            best = min((entrant.seconds for entrant in entrants), default=math.inf)
            entrants.append(_tune_one(path, peer, optimum, best))
    return sorted(entrants, key=lambda entrant: entrant.seconds)
