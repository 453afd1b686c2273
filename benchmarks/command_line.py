"""``fit`` and ``predict`` as whole processes, beside a pandas and scikit-learn script (Linux)."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
import joblib
import numpy as np
import pandas as pd
import peer_commands
from scipy.special import expit

_ROWS, _NUMERIC, _LEVELS, _HOLED = 2_000_000, 20, (2, 5, 12, 30, 50), 2
_GAP = 1e-8
_PEER_KINDS = [
    (solver, layout)
    for solver in ("lbfgs", "newton-cholesky", "newton-cg")
    for layout in ("sparse", "dense")
]
_TOLERANCES = [10 ** (-half / 2) for half in range(6, 21)]
_OURS = (sys.executable, "-m", "jaxlogreg")
_PEER = (sys.executable, peer_commands.__file__)

# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
output = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds = time.perf_counter() - start
if output.returncode:
    sys.exit(output.stderr)
peak = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([seconds, peak, output.stdout]))
"""


class Cost(NamedTuple):
    """A process's time and peak resident memory, and what it printed."""

    seconds: float
    peak_bytes: float
    output: str = ""


class Size(NamedTuple):
    """The costs on one file: ours and then the script's, for each command."""

    n_rows: int
    fit: list[Cost]
    predict: list[Cost]
    peer_setting: str


class Figures(NamedTuple):
    """``first_fit`` had an empty cache of compiled code, and the file of ``tenth``."""

    help_seconds: float
    first_fit: Cost
    tenth: Size
    whole: Size


def write_table(path: Path, seed: int, n_rows: int, n_numeric: int = _NUMERIC) -> None:
    """Write correlated numbers in mixed units, a few of them missing; text; and a label."""
    rng = np.random.default_rng(seed)
    slopes, units = rng.normal(0, n_numeric**-0.5, n_numeric), 10 ** rng.uniform(0, 3, n_numeric)
    effects = [rng.normal(0, 0.4, n_levels) for n_levels in _LEVELS]
    shared, logits, columns = rng.standard_normal(n_rows), np.zeros(n_rows), {}
    for number, (slope, unit) in enumerate(zip(slopes, units, strict=True)):
        values = rng.standard_normal(n_rows) + 0.7 * shared
        logits += slope * values
        values[rng.random(n_rows) < 0.03 * (number < _HOLED)] = np.nan
        columns[f"x{number}"] = ((values + 2) * unit).round(3)
    for number, effect in enumerate(effects):
        shares = 1 / np.arange(2, len(effect) + 2)
        codes = rng.choice(len(effect), n_rows, p=shares / shares.sum())
        logits += effect[codes]
        levels = [f"level_{code:02}" for code in range(len(effect))]
        columns[f"text{number}"] = pd.Categorical.from_codes(codes, levels)
    is_positive = rng.random(n_rows) < expit(logits)
    columns["label"] = pd.Categorical.from_codes(is_positive.astype(int), ["no", "yes"])
    duckdb.from_df(pd.DataFrame(columns)).write_csv(str(path))


def _measure(command: Sequence[object], folder: Path) -> Cost:
    """Run a command whose cache of compiled code is in ``folder``."""
    environment = os.environ | {"XDG_CACHE_HOME": str(folder)}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    meter = [sys.executable, "-c", _METER, *map(str, command)]
    return Cost(*json.loads(subprocess.check_output(meter, env=environment, cwd=folder)))


def _alternate(commands: Sequence[Sequence[object]], folder: Path, repeats: int) -> list[Cost]:
    rounds = [[_measure(command, folder) for command in commands] for _ in range(repeats)]
    return [
        Cost(*(statistics.median(cost[field] for cost in costs) for field in (0, 1)))
        for costs in zip(*rounds, strict=True)
    ]


def _our_fit(data: Path) -> list[object]:
    return [*_OURS, "fit", data, "--label", "label", "--out", "ours.json", "--json"]


def _peer_fit(data: Path, solver: str, layout: str, tol: float) -> list[object]:
    return [*_PEER, "fit", data, "label", "peer.joblib", solver, tol, layout]


def _peer_objective(folder: Path, frame: pd.DataFrame) -> float:
    model = joblib.load(folder / "peer.joblib")
    logits = model["pipeline"].decision_function(peer_commands.prepare(model, frame))
    losses = np.logaddexp(0, np.where(frame["label"] == "yes", -logits, logits))
    return float(losses.sum() + np.square(model["pipeline"][-1].coef_).sum() / 2)


def _tune(
    data: Path, folder: Path, optimum: float, starts: list[tuple[str, str, float]]
) -> list[tuple[str, str, float]]:
    """Tighten each setting until it reaches the gap. Return those that did, the fastest first."""
    frame, timed = peer_commands.read(str(data)), []
    for solver, layout, loosest in starts:
        for tol in (each for each in _TOLERANCES if each <= loosest):
            seconds = _measure(_peer_fit(data, solver, layout, tol), folder).seconds
            gap = _peer_objective(folder, frame) / optimum - 1
            if gap < -_GAP:
                raise RuntimeError(f"the script found a lower objective than we did, by {-gap:.1e}")
            if gap <= _GAP:
                timed.append((seconds, (solver, layout, tol)))
            if gap <= _GAP or (timed and seconds > 2 * min(timed)[0]):
                break
    return [setting for _, setting in sorted(timed)]


def _compare(
    data: Path, n_rows: int, setting: tuple[str, str, float], folder: Path, repeats: int
) -> Size:
    fit = _alternate([_our_fit(data), _peer_fit(data, *setting)], folder, repeats)
    ours = [*_OURS, "predict", "ours.json", data, "--out", "ours.csv"]
    predict = _alternate(
        [ours, [*_PEER, "predict", "peer.joblib", data, "peer.csv"]], folder, repeats
    )
    found, expected = (pd.read_csv(folder / name)["p_yes"] for name in ("ours.csv", "peer.csv"))
    np.testing.assert_allclose(found, expected, atol=5e-3)  # What the script's gap leaves open.
    return Size(n_rows, fit, predict, "{}, {}, tol {:.0e}".format(*setting))


def measure(seed: int, repeats: int, rows: float = 1.0, columns: float = 1.0) -> Figures:
    """Tune the script on a tenth of the rows, and its two best settings again on all of them."""
    n_rows, n_numeric = max(20_000, round(_ROWS * rows)), max(1, round(_NUMERIC * columns))
    settings = [(*kind, _TOLERANCES[0]) for kind in _PEER_KINDS]
    first_fits, sizes = [], []
    with TemporaryDirectory() as name:
        folder, data = Path(name), Path(name, "rows.csv")
        for size in (n_rows // 10, n_rows):
            write_table(data, seed, size, n_numeric)
            first_fits.append(_measure(_our_fit(data), folder))
            settings = _tune(data, folder, json.loads(first_fits[-1].output)["objective"], settings)
            sizes.append(_compare(data, size, settings[0], folder, repeats))
            settings = [(solver, layout, 10 * tol) for solver, layout, tol in settings[:2]]
        (usage,) = _alternate([[*_OURS, "--help"]], folder, repeats)
    return Figures(usage.seconds, first_fits[0], *sizes)
