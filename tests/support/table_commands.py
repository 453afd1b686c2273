"""Run ``fit``, ``predict`` and ``infer``, and find their answers without the library."""

import csv
import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlogreg.cli.main import main
from jaxlogreg.files.bundled import bundled_data
from support.cases import DATA, synthetic


class Ended(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def rows(self):
        assert self.code == 0, self.err
        return list(csv.reader(io.StringIO(self.out, newline="")))

    @property
    def probabilities(self):
        header, *rows = self.rows
        return np.array([row[header.index("prediction") + 1 :] for row in rows], float)

    def error(self, code=2):
        """Return the message, which must be all that was printed apart from notes."""
        assert (self.code, self.out) == (code, "")
        (line,) = (each for each in self.err.splitlines() if not each.startswith("note: "))
        assert line.startswith("jaxlogreg: error: ")
        return line


def call(*arguments):
    """Run the command line in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            code = main([str(each) for each in arguments])
        except SystemExit as stop:
            code = stop.code
    out.flush()
    return Ended(code, out.buffer.getvalue().decode(), err.getvalue())


def fit(data, label, *arguments, out="model.json"):
    return call("fit", data, "--label", label, "--out", out, *arguments)


def start(*arguments, python=(), **keywords):
    """Start the command line as a process, whose cache folder is in the current one."""
    home = {"HOME": str(Path.cwd()), "XDG_CACHE_HOME": str(Path.cwd() / "cache")}
    unwanted = ("JAX_COMPILATION_CACHE_DIR", "PYTHONUNBUFFERED")
    inherited = {name: value for name, value in os.environ.items() if name not in unwanted}
    environment = inherited | home | {"JAX_PLATFORMS": "cpu"} | keywords.pop("env", {})
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, *python, "-m", "jaxlogreg", *map(str, arguments)]
    return subprocess.Popen(command, env=environment, **streams | keywords)


def finish(*processes):
    """Wait for processes, and leave none of them running."""
    try:
        outputs = [process.communicate(timeout=200) for process in processes]
        return [Ended(p.returncode, *output) for p, output in zip(processes, outputs, strict=True)]
    finally:
        for process in processes:
            with process:
                process.kill()


def path_of(name):
    return bundled_data().get(name, DATA / f"{name}.csv")


def design(frame, train=None):
    """Encode a frame as the docs say that ``fit`` does, learning from the rows of ``train``."""
    train, columns = frame if train is None else train, []
    for name in frame:
        if pd.api.types.is_numeric_dtype(frame[name]):
            known, values = (each[name].fillna(train[name].median()) for each in (train, frame))
            columns.append((values - known.mean()) / known.std(ddof=0))
            columns += [frame[name].isna()] * bool(train[name].isna().any())
        else:
            levels = sorted(set(train[name].fillna("~")))
            columns += [frame[name].fillna("~") == each for each in levels[len(levels) == 2 :]]
    return np.array(columns, float).T


def mixed_table(seed, n_rows, n_classes=2):
    """Numbers in mixed units with gaps, text with a rare level, and a label that sorts the rows."""
    X, y = synthetic(seed, n_rows, 5, n_classes)
    frame = pd.DataFrame(X[:, :3] * [1, 1e4, 1e-3] + [0, 5e5, 0], columns=["a", "b", "c"])
    frame.loc[X[:, 3] > 1.3, "a"] = np.nan
    frame["shade"] = np.array(["dark", "mid", "pale"])[np.digitize(X[:, 4], [-0.5, 0.5])]
    frame["label"] = np.array(["ant", "bee", "cat", "dog"])[y]
    frame = frame.sort_values("label", ignore_index=True, kind="stable")
    frame.loc[n_rows - 2 :, "shade"] = "rare"
    return frame
