import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

from jaxlogreg.cli.main import main
from jaxlogreg.evaluation.metrics import METRICS


def run(config, *arguments, out="out", report=False):
    """Run a config, given by name or as text, in the current folder, and return its runs."""
    if "\n" in config:
        Path("mine.toml").write_text(config)
        config = "mine.toml"
    assert main(["run", config, "--out", out, *arguments, *["--no-report"] * (not report)]) == 0
    return saved(out)["runs"]


def saved(out="out"):
    return json.loads(Path(out, "metrics.json").read_text())


@contextmanager
def started(arguments, variables=()):
    """Give a process that runs a command on the CPU, and kill it if it outlasts the block."""
    own = {"JAX_PLATFORMS": "cpu", "XDG_CACHE_HOME": str(Path("cache").resolve())}
    with subprocess.Popen(
        [sys.executable, "-m", "jaxlogreg", *arguments],
        env=os.environ | own | dict(variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(path, process):
    """Wait until a running process has made a file."""
    deadline = time.monotonic() + 240
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def assert_same_runs(found, expected):
    """Require the same rows and optimum, and scores that agree as closely as two fits can."""
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        for name in ("status", "n_train", "n_test"):
            assert one[name] == other[name], name
        assert_allclose(*_numbers("objective", one, other), rtol=1e-8)
        for part in ("train", "test"):
            assert one[part]["confusion"] == other[part]["confusion"]
            for name in METRICS:
                scores = _numbers(name, one[part], other[part])
                assert_allclose(*scores, rtol=1e-5, atol=1e-6, err_msg=f"{part} {name}")


def _numbers(name, *records):
    return np.array([record[name] for record in records], float)  # None becomes NaN.
