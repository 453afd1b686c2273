"""Print the benchmark's tables, and whether each target is met: ``python benchmarks/run.py``."""

import argparse
import os
import platform
import statistics
from collections.abc import Iterable
from importlib.metadata import version

import bare_scan
import fresh_process
import learning_curves
import many_fits
import naive_bayes
import workloads
from race import race

LEAST_RATIO = 2.0
LEAST_MEAN_RATIO = 4.0
LEAST_BATCH_RATIO = 5.0
MOST_FIRST_CALL_SECONDS = 1.0
MOST_TRAIN_RATIO = 1.1


def _memory_limit(work: workloads.Workload) -> float:
    return work.X.nbytes / 4 + 300e6


def _row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _heading(*names: str) -> None:
    print()
    _row(*names)
    print("|" + "---|" * len(names))


def _solve(options: argparse.Namespace) -> dict[str, bool]:
    ratios, first_calls, memories, details = [], [], [], []
    _heading(
        "Data", "Shape", "Steps", "`solve`", "Fastest peer", "Ratio", "First call", "Memory (limit)"
    )
    for kind in options.kinds:
        work = workloads.build(kind, options.seed, options.rows, options.columns)
        standing, fresh = race(work, options.repeats), fresh_process.measure(work)
        fastest = standing.peers[0]
        ratios.append(fastest.seconds / standing.seconds)
        first_calls.append(fresh.first - fresh.warm)
        memories.append(fresh.extra_bytes <= _memory_limit(work))
        details += [(kind, peer) for peer in standing.peers]
        _row(
            kind,
            "{:,} x {}".format(*work.X.shape),
            standing.steps,
            f"{standing.seconds:.3f} s",
            f"{fastest.seconds:.2f} s, {fastest.name}",
            f"{ratios[-1]:.1f}x",
            f"{fresh.first:.2f} s",
            f"{fresh.extra_bytes / 1e6:.0f} MB ({_memory_limit(work) / 1e6:.0f})",
        )
    _heading("Data", "Peer", "Time", "Setting")
    for kind, peer in details:
        _row(kind, peer.name, f"{peer.seconds:.2f} s" if peer.fit else "-", peer.note)
    mean = statistics.geometric_mean(ratios)
    return {
        f"least ratio {min(ratios):.1f}x, target {LEAST_RATIO}x": min(ratios) >= LEAST_RATIO,
        f"geometric mean {mean:.1f}x, target {LEAST_MEAN_RATIO}x": mean >= LEAST_MEAN_RATIO,
        f"first call at most {max(first_calls):.2f} s over a warm one, target "
        f"{MOST_FIRST_CALL_SECONDS} s": max(first_calls) <= MOST_FIRST_CALL_SECONDS,
        "memory within a quarter of X plus 300 MB": all(memories),
    }


def _train(options: argparse.Namespace) -> dict[str, bool]:
    ratios = []
    _heading("Case", "`train`", "Bare scan", "Ratio")
    for case, ours, bare in bare_scan.compare(options.seed, options.repeats):
        ratios.append(ours / bare)
        _row(case, f"{ours * 1e3:.1f} ms", f"{bare * 1e3:.1f} ms", f"{ratios[-1]:.2f}")
    worst = max(ratios)
    return {
        f"train at most {worst:.2f} of a bare scan, target {MOST_TRAIN_RATIO}": worst
        <= MOST_TRAIN_RATIO
    }


def _against_scikit_learn(
    cases: Iterable[tuple[str, float, float]], least_ratio: float
) -> dict[str, bool]:
    targets = {}
    _heading("Case", "jaxlogreg", "scikit-learn", "Ratio")
    for case, ours, peer in cases:
        ratio = peer / ours
        _row(case, f"{ours:.3g} s", f"{peer:.3g} s", f"{ratio:.1f}x")
        targets[f"{case} {ratio:.1f}x, target {least_ratio}x"] = ratio >= least_ratio
    return targets


def _sized(options: argparse.Namespace) -> tuple[int, int, float, float]:
    return options.seed, options.repeats, options.rows, options.columns


def main() -> None:
    """Run the parts that the arguments ask for."""
    parts = {
        "solve": _solve,
        "train": _train,
        "many_fits": lambda given: _against_scikit_learn(
            many_fits.compare(*_sized(given)), LEAST_BATCH_RATIO
        ),
        "learning_curves": lambda given: _against_scikit_learn(
            learning_curves.compare(given.seed), LEAST_BATCH_RATIO
        ),
        "naive_bayes": lambda given: _against_scikit_learn(
            naive_bayes.compare(*_sized(given)), LEAST_RATIO
        ),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--kinds", nargs="+", choices=workloads.KINDS, default=workloads.DENSE_KINDS
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=float, default=1.0, help="a factor on the number of rows")
    parser.add_argument("--columns", type=float, default=1.0, help="the same, on columns")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    libraries = ("jax", "optax", "numpy", "scikit-learn", "glum")
    print(
        f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}, ", end=""
    )
    print(", ".join(f"{name} {version(name)}" for name in libraries))
    targets = {}
    for part in options.parts:
        targets |= parts[part](options)
    print()
    for target, met in targets.items():
        print("met:   " if met else "MISSED:", target)


if __name__ == "__main__":
    main()
