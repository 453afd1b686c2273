"""The commands as processes: imports, the cache, pipes and the terminal."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from support.cases import DATA
from support.table_commands import call, finish, mixed_table, start

from jaxlogreg.cli import cache
from jaxlogreg.cli.main import main

FIT = ("fit", "data.csv", "--label=label", "--out=model.json")
PREDICT = ("predict", str(DATA / "model_format_1.json"), "data.csv")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mixed_table(0, 3000).to_csv("data.csv", index=False)


def traced(*arguments, **keywords):
    """Return how a command ended, and the packages that it imported."""
    (ended,) = finish(start(*arguments, python=["-X", "importtime"], **keywords))
    assert ended.code == 0, ended.err
    packages = set(re.findall(r"^import time:.*\| +(\w+)", ended.err, re.MULTILINE))
    assert "jaxlogreg" in packages
    return ended, packages


def test_help_imports_nothing_heavy():
    ended, packages = traced("--help")
    assert all(command in ended.out for command in ("fit", "predict", "infer", "run"))
    assert not packages & {"jax", "numpy", "scipy", "duckdb", "rich", "pydantic"}


def test_a_second_fit_compiles_nothing_and_neither_command_loads_what_it_does_not_need():
    logging = {"JAX_EXPLAIN_CACHE_MISSES": "1", "JAX_LOG_COMPILES": "1"}
    first, packages = traced(*FIT, env=logging)
    assert not packages & {"sklearn", "optax", "pydantic", "matplotlib"}
    kept = sorted(Path().rglob("jaxlogreg/compiled/*-cache"))
    assert kept
    assert all(path.with_name(path.name[:-5] + "atime").exists() for path in kept)  # It is limited.
    second, _ = traced(*FIT, env=logging)
    assert "CACHE MISS for 'jit" in first.err
    assert "CACHE MISS for 'jit" not in second.err
    assert sorted(Path().rglob("jaxlogreg/compiled/*-cache")) == kept
    assert second.out == first.out

    with Path("data.csv").open() as rows:
        ended, packages = traced("predict", "model.json", "-", stdin=rows)
    assert ended.rows == call("predict", "model.json", "data.csv").rows
    assert not packages & {"jax", "scipy", "sklearn"}


def test_the_cache_yields_to_the_users_own_and_to_a_folder_that_cannot_be_made(monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda name: Path("data.csv", name))
    for environment in ({}, {"JAX_COMPILATION_CACHE_DIR": "mine"}):
        monkeypatch.setattr(os, "environ", dict(environment))
        cache.keep_compiled_code()
        assert os.environ == environment


@pytest.mark.parametrize("arguments", [PREDICT, ["--help"]])
def test_a_closed_pipe_is_quiet(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    (ended,) = finish(start(*arguments, stdout=writer))
    os.close(writer)
    assert (ended.code, ended.err) == (141, "")


def test_sigterm_leaves_no_temporary_file():
    Path("scratch").mkdir()
    arguments = (*PREDICT[:2], "-", "--out=out.csv")
    process = start(*arguments, stdin=subprocess.PIPE, env={"TMPDIR": "scratch"})
    while process.poll() is None and not list(Path("scratch").glob("*/*")):
        time.sleep(0.02)
    process.terminate()
    assert finish(process) == [(143, "", "")]
    assert sorted(p.name for p in Path().rglob("*") if p.is_file()) == ["data.csv"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        (ended,) = finish(start(*PREDICT, stdout=full))
    assert "No space" in ended._replace(out="").error()


@pytest.mark.parametrize("arguments", [FIT, ("infer", *FIT[1:3]), PREDICT])
def test_no_result_is_appended_to_an_input(arguments):
    before = Path("data.csv").read_bytes()
    with Path("data.csv").open("a") as appended, redirect_stdout(appended):
        assert main(arguments) == 2
    assert Path("data.csv").read_bytes() == before


def test_a_terminal_shows_progress_apart_from_the_results(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main([*FIT, "--json", "--memory=0"]) == 0
    shown = capsys.readouterr()
    assert json.loads(shown.out)["streamed"]
    assert "fitting all rows" in shown.err
    assert "3000/3000" in shown.err
