"""A fit that is broken off goes on from its checkpoint, and from no other's."""

import errno
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.cases import synthetic

import jaxlogreg as jlr
from jaxlogreg.files import checkpoint

X, Y = synthetic(0, 400, 700)
LASSO = {"alpha": 3.0, "l1_ratio": 1.0}

KILLED = """
import os, signal, sys
import jaxlogreg as jlr
from support.cases import synthetic

class Doomed(jlr.Monitor):
    def step(self, params, objective):
        super().step(params, objective)
        if objective < float(sys.argv[2]):
            os.kill(os.getpid(), signal.SIGKILL)

monitor = Doomed(checkpoint=sys.argv[1], interval_seconds=0)
jlr.solve(*synthetic(0, 400, 700), alpha=3.0, l1_ratio=1.0, monitor=monitor)
"""


def eager(path, resume=True):
    return jlr.Monitor(checkpoint=path, resume=resume, interval_seconds=0)


@pytest.fixture
def saved(tmp_path):
    jlr.solve(X, Y, **LASSO, max_steps=3, monitor=eager(tmp_path / "fit.npz"))
    return tmp_path / "fit.npz"


def test_a_killed_fit_resumes(tmp_path):
    whole, path = jlr.solve(X, Y, **LASSO), tmp_path / "fit.npz"
    command = [sys.executable, "-c", KILLED, path, str(whole.objective * 1.0001)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run(command, env=environment, check=False).returncode == -signal.SIGKILL
    resumed = jlr.solve(X, Y, **LASSO, monitor=eager(path))
    assert resumed.steps < whole.steps
    assert_allclose(resumed.objective, whole.objective, rtol=1e-10)
    assert np.array_equal(resumed.params.coef == 0, whole.params.coef == 0)
    assert not list(tmp_path.iterdir())


def test_batches_resume_from_a_fit_of_the_same_rows_in_memory(saved):
    batches = [(X[:100], Y[:100]), (X[100:], Y[100:])]
    start = jlr.solve(batches, **LASSO, max_steps=0, monitor=eager(saved))
    assert start.objective < 0.9 * jlr.solve(batches, **LASSO, max_steps=0).objective


def test_other_work_is_refused_and_the_checkpoint_kept(saved):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match="other data"):
        jlr.solve(X, np.r_[1 - Y[0], Y[1:]], **LASSO, monitor=eager(saved))
    with pytest.raises(ValueError, match=r"other settings \(alpha\)"):
        jlr.solve(X, Y, alpha=3.5, l1_ratio=1.0, monitor=eager(saved))
    assert saved.read_bytes() == before


@pytest.mark.parametrize("resume", [False, True])
def test_another_file_is_never_replaced(saved, resume):
    for content in (b"", b"a,b\n1,2\n", saved.read_bytes()[:-200]):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match="not a checkpoint"):
            jlr.solve(X, Y, **LASSO, monitor=eager(saved, resume))
        assert saved.read_bytes() == content


def test_a_newer_format_is_named(saved, monkeypatch):
    monkeypatch.setattr(checkpoint, "FORMAT", 0)
    with pytest.raises(ValueError, match=r"format 1.*reads 0"):
        jlr.solve(X, Y, **LASSO, monitor=eager(saved))


def test_a_full_disk_leaves_the_last_checkpoint_whole(saved, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        jlr.solve(X, Y, **LASSO, monitor=eager(saved))
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_progress_shows_only_on_a_terminal(capsys, monkeypatch):
    jlr.solve([(X, Y)], alpha=10.0, monitor=jlr.Monitor())
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    jlr.solve([(X, Y)], alpha=10.0, monitor=jlr.Monitor())
    assert "400 rows of this pass" in capsys.readouterr().err
