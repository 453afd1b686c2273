"""Print the benchmark's tables, and whether each target is met: ``python benchmarks/run.py``."""

import argparse
import math
import os
import platform
import statistics
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import NamedTuple

import bare_scan
import command_line
import exchange
import first_call
import fresh_process
import growth
import inference
import learning_curves
import many_fits
import naive_bayes
import ours
import prediction
import streaming
import survey
import workloads
from race import race
from tables import heading, row
from tuning import Entrant

LEAST_RATIO = 2.0
LEAST_MEAN_RATIO = 4.0
LEAST_BATCH_RATIO = 5.0
MOST_FIRST_CALL_SECONDS = 1.0
MOST_TRAIN_RATIO = 1.1
LEAST_PREDICTION_RATIO = 1.0
LEAST_INFER_RATIO = 3.0
LEAST_SCAN_RATIO = 10.0
MOST_HELP_SECONDS = 0.3
MOST_GROWTH = 11.0  # Of time and memory, at ten times the rows.

_tuned: dict[str, list[Entrant]] = {}  # Each kind's peers are tuned once, for both of our entrants.


def _memory_limit(work: workloads.Workload) -> float:
    return work.nbytes / 4 + 300e6


class _Figures(NamedTuple):
    """One workload's results. The ratio is NaN if no peer reached the gap."""

    ratio: float
    first_call_wait: float
    within_memory: bool


def _races(
    fit: Callable[..., ours.Result], title: str, kinds: list[str], options: argparse.Namespace
) -> dict[str, _Figures]:
    figures = {}
    heading(
        "Data", "Shape", "Steps", title, "Fastest peer", "Ratio", "First call", "Memory (limit)"
    )
    for kind in kinds:
        work = workloads.build(kind, options.seed, options.rows, options.columns)
        standing = race(work, fit, options.repeats, _tuned.get(kind))
        fresh, fastest = fresh_process.measure(work, fit), standing.peers[0]
        _tuned[kind] = standing.peers
        ratio = fastest.seconds / standing.seconds if fastest.setting else math.nan
        within_memory = fresh.extra_bytes <= _memory_limit(work)
        figures[kind] = _Figures(ratio, fresh.first - fresh.warm, within_memory)
        row(
            kind,
            "{:,} x {:,}".format(*work.X.shape),
            standing.steps,
            f"{standing.seconds:.3g} s",
            f"{fastest.seconds:.3g} s, {fastest.peer.name}" if fastest.setting else "none finished",
            f"{ratio:.1f}x",
            f"{fresh.first:.2f} s",
            f"{fresh.extra_bytes / 1e6:.0f} MB ({_memory_limit(work) / 1e6:.0f})",
        )
    heading("Data", "Peer", "Time", "Setting")
    for kind in kinds:
        for each in _tuned[kind]:
            row(kind, each.peer.name, f"{each.seconds:.3g} s" if each.setting else "-", each.note)
    return figures


def _estimators(options: argparse.Namespace) -> dict[str, bool]:
    return {
        f"estimator on {kind} {ratio:.1f}x, target {LEAST_RATIO}x": ratio >= LEAST_RATIO
        for kind, (ratio, *_) in _races(ours.estimator, "Estimator", options.kinds, options).items()
    }


def _solve(options: argparse.Namespace) -> dict[str, bool]:
    kinds = [kind for kind in options.kinds if kind in workloads.DENSE_KINDS]
    if not kinds:
        return {}
    figures = _races(ours.solve, "`solve`", kinds, options)
    ratios, first_calls, memories = zip(*figures.values(), strict=True)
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
    heading("Case", "`train`", "Bare scan", "Ratio")
    for case, seconds, bare in bare_scan.compare(options.seed, options.repeats):
        ratios.append(seconds / bare)
        row(case, f"{seconds * 1e3:.1f} ms", f"{bare * 1e3:.1f} ms", f"{ratios[-1]:.2f}")
    worst = max(ratios)
    return {
        f"train at most {worst:.2f} of a bare scan, target {MOST_TRAIN_RATIO}": worst
        <= MOST_TRAIN_RATIO
    }


def _against_scikit_learn(
    cases: Iterable[tuple[str, float, float]], least_ratio: float
) -> dict[str, bool]:
    targets = {}
    heading("Case", "jaxlogreg", "scikit-learn", "Ratio")
    for case, seconds, peer in cases:
        ratio = peer / seconds
        row(case, f"{seconds:.3g} s", f"{peer:.3g} s", f"{ratio:.1f}x")
        targets[f"{case} {ratio:.1f}x, target {least_ratio}x"] = ratio >= least_ratio
    return targets


def _inference(options: argparse.Namespace) -> dict[str, bool]:
    targets = {}
    heading("Case", "jaxlogreg", "Fastest peer", "Ratio")
    for compare, least in (
        (inference.compare_table, LEAST_INFER_RATIO),
        (inference.compare_scan, LEAST_SCAN_RATIO),
    ):
        for case, seconds, name, peer in compare(*_sized(options)):
            ratio = peer / seconds
            row(case, f"{seconds:.3g} s", f"{peer:.3g} s, {name}", f"{ratio:.1f}x")
            targets[f"{case} {ratio:.1f}x, target {least}x"] = ratio >= least
    return targets


def _command_line(options: argparse.Namespace) -> dict[str, bool]:
    usage, first_fit, tenth, whole = command_line.measure(*_sized(options))
    targets = {f"--help in {usage:.2f} s, target {MOST_HELP_SECONDS} s": usage <= MOST_HELP_SECONDS}
    heading("Command", "Rows", "jaxlogreg", "pandas and scikit-learn", "Ratio", "Their setting")
    for command in ("fit", "predict"):
        for size in (tenth, whole):
            own, peer = getattr(size, command)
            costs = (f"{c.seconds:.3g} s, {c.peak_bytes / 1e6:,.0f} MB" for c in (own, peer))
            ratio = peer.seconds / own.seconds
            row(f"`{command}`", f"{size.n_rows:,}", *costs, f"{ratio:.1f}x", size.peer_setting)
        targets[f"{command} {ratio:.1f}x, target {LEAST_RATIO}x"] = ratio >= LEAST_RATIO
        small = getattr(tenth, command)[0]
        growth = own.seconds / small.seconds, own.peak_bytes / small.peak_bytes
        text = "{} at ten times the rows: {:.1f}x the time and {:.1f}x the memory"
        targets[text.format(command, *growth)] = max(growth) <= MOST_GROWTH
    first, second = first_fit.seconds, tenth.fit[0].seconds
    text = f"fit of {tenth.n_rows:,} rows: {first:.2f} s at first, {second:.2f} s with the cache"
    return targets | {text: second < first}


def _sized(options: argparse.Namespace) -> tuple[int, int, float, float]:
    return options.seed, options.repeats, options.rows, options.columns


def main() -> None:
    """Run the parts that the arguments ask for."""
    parts = {
        "solve": _solve,
        "estimators": _estimators,
        "prediction": lambda given: _against_scikit_learn(
            prediction.compare(*_sized(given)), LEAST_PREDICTION_RATIO
        ),
        "train": _train,
        "inference": _inference,
        "command_line": _command_line,
        "streaming": lambda given: streaming.report(given.seed, given.rows, given.columns),
        "exchange": lambda given: exchange.report(given.seed),
        "survey_fits": lambda given: survey.fits(given.seed, given.repeats, given.only),
        "survey_calls": lambda given: survey.calls(given.seed, given.repeats, given.only),
        "survey_commands": lambda given: survey.commands(given.seed, given.repeats),
        "first_call": lambda given: first_call.report(given.seed, given.repeats),
        "growth": lambda given: growth.report(given.seed),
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
        "--kinds", nargs="+", choices=workloads.KINDS, default=list(workloads.KINDS)
    )
    parser.add_argument("--only", nargs="+", help="the names of some of the surveys' rows")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=float, default=1.0, help="a factor on the number of rows")
    parser.add_argument("--columns", type=float, default=1.0, help="the same, on columns")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    libraries = ("jax", "optax", "numpy", "scikit-learn", "glum", "skglm", "statsmodels")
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
