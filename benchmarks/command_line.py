"""``fit`` and ``predict`` as whole processes, beside a pandas and scikit-learn script (Linux)."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from itertools import groupby, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import peer_commands
from scipy.special import expit

_ROWS, _NUMERIC, _LEVELS, _HOLED = 2_000_000, 20, (2, 5, 12, 30, 50), 2
_GAP = 1e-8
_LAYOUTS, _SOLVERS = ("sparse", "dense"), ("lbfgs", "newton-cholesky", "newton-cg")
_TOLERANCES = [10 ** (-half / 2) for half in range(6, 21)]
OURS = (sys.executable, "-m", "jaxlogreg")
PEER = (sys.executable, peer_commands.__file__)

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


class Setting(NamedTuple):
    """How the script fits."""

    layout: str
    solver: str
    tol: float


LOOSEST = [Setting(*kind, _TOLERANCES[0]) for kind in product(_LAYOUTS, _SOLVERS)]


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


def write_table(path: Path, seed: int, n_rows: int, n_numeric: int, n_texts: int = 5) -> None:
    """Write correlated numbers in mixed units, a few of them missing; text; and a label."""
    rng = np.random.default_rng(seed)
    slopes, units = rng.normal(0, n_numeric**-0.5, n_numeric), 10 ** rng.uniform(0, 3, n_numeric)
    effects = [rng.normal(0, 0.4, n_levels) for n_levels in _LEVELS[:n_texts]]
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
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        database.from_df(pd.DataFrame(columns)).write_csv(str(path))


def run_process(command: Sequence[object], folder: Path, cache: str = "") -> Cost:
    """Run a command in ``folder``, which also holds the named cache of compiled code."""
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / f"{cache}.cache")}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    meter = [sys.executable, "-c", _METER, *map(str, command)]
    return Cost(*json.loads(subprocess.check_output(meter, env=environment, cwd=folder)))


def alternate(commands: Sequence[Sequence[object]], folder: Path, repeats: int) -> list[Cost]:
    """Return each command's median cost, running them in turn."""
    rounds = [[run_process(command, folder) for command in commands] for _ in range(repeats)]
    return [
        Cost(*(statistics.median(cost[field] for cost in costs) for field in (0, 1)))
        for costs in zip(*rounds, strict=True)
    ]


def our_fit(data: Path) -> list[object]:
    """Return the command that fits a table of `write_table`."""
    return [*OURS, "fit", data, "--label", "label", "--out", "ours.json", "--json"]


def tune(data: Path, optimum: float, starts: list[Setting]) -> list[Setting]:
    """Tighten each setting until it reaches the gap. Return those that did, the fastest first."""
    frame, reached = peer_commands.read(str(data)), []
    y = frame.pop("label").cat.codes.to_numpy()
    train, _, y_train, _ = peer_commands.split(frame, y)
    for layout, settings in groupby(sorted(starts), key=lambda each: each.layout):
        start = time.perf_counter()
        X_train, X = (peer_commands.learn_encoding(rows, layout)[1] for rows in (train, frame))
        encoding = time.perf_counter() - start
        for _, solver, loosest in settings:
            for tol in (each for each in _TOLERANCES if each <= loosest):
                start = time.perf_counter()
                model = peer_commands.new_classifier(solver, tol).fit(X_train, y_train).fit(X, y)
                seconds = encoding + time.perf_counter() - start
                losses = np.logaddexp(0, (1 - 2 * y) * model.decision_function(X))
                gap = (losses.sum() + np.square(model.coef_).sum() / 2) / optimum - 1
                if gap < -_GAP:
                    raise RuntimeError(f"{solver} found a lower objective than we did")
                if gap <= _GAP:
                    reached.append((seconds, Setting(layout, solver, tol)))
                if gap <= _GAP or (reached and seconds > 2 * min(reached)[0]):
                    break
    return [setting for _, setting in sorted(reached)]


def _compare(data: Path, n_rows: int, setting: Setting, folder: Path, repeats: int) -> Size:
    layout, solver, tol = setting
    theirs = [*PEER, "fit", data, "label", "peer.joblib", solver, tol, layout]
    fit = alternate([our_fit(data), theirs], folder, repeats)
    ours = [*OURS, "predict", "ours.json", data, "--out", "ours.csv"]
    predict = alternate(
        [ours, [*PEER, "predict", "peer.joblib", data, "peer.csv"]], folder, repeats
    )
    found, expected = (pd.read_csv(folder / name)["p_yes"] for name in ("ours.csv", "peer.csv"))
    np.testing.assert_allclose(found, expected, atol=5e-3)  # What the script's gap leaves open.
    return Size(n_rows, fit, predict, f"{solver}, {layout}, tol {tol:.0e}")


def measure(seed: int, repeats: int, rows: float = 1.0, columns: float = 1.0) -> Figures:
    """Tune the script on a tenth of the rows, and its two best settings again on all of them."""
    n_rows, n_numeric = max(20_000, round(_ROWS * rows)), max(1, round(_NUMERIC * columns))
    settings, first_fits, sizes = LOOSEST, [], []
    with TemporaryDirectory() as name:
        folder, data = Path(name), Path(name, "rows.csv")
        for size in (n_rows // 10, n_rows):
            write_table(data, seed, size, n_numeric)
            first_fits.append(run_process(our_fit(data), folder))
            settings = tune(data, json.loads(first_fits[-1].output)["objective"], settings)
            sizes.append(_compare(data, size, settings[0], folder, repeats))
            settings = [each._replace(tol=11 * each.tol) for each in settings[:2]]
        (usage,) = alternate([[*OURS, "--help"]], folder, repeats)
    return Figures(usage.seconds, first_fits[0], *sizes)
