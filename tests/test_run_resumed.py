"""A run that was stopped resumes to the results of an unbroken one, and no other work does."""

import errno
import os
import signal
from pathlib import Path

import pytest
from support.command import assert_same_runs, run, saved, started, wait_for
from support.orders import order_lines, write_orders

from jaxlogreg.cli.main import main
from jaxlogreg.experiments.jobs import alone, batches
from jaxlogreg.experiments.runner import Runner
from jaxlogreg.files.journal import Journal

ORDERS = '[data]\nsource = "orders.csv"\nlabel = "kind"\n'
SWEEP = ORDERS + '[sweep]\n"model.alpha" = [100.0, 0.1, 10.0]\n'
CHECKPOINT = Path("out/checkpoint.npz")


@pytest.fixture(autouse=True)
def _with_orders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_orders("orders.csv", order_lines())


@pytest.fixture
def _one_job_a_batch(monkeypatch):
    monkeypatch.setattr(batches, "MOST_BATCH_BYTES", 0)


def stop(config, n_saves, *arguments, out=("--out", "out")):
    """Run a config, and interrupt it once it has saved so many checkpoints."""
    Path("mine.toml").write_text(config)
    save, saves = Journal.save, iter(range(n_saves - 1))

    def save_and_stop(journal):
        save(journal)
        if next(saves, None) is None:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Journal, "save", save_and_stop)
        assert main(["run", "mine.toml", *out, "--checkpoint-every=0", *arguments]) == 130


def spy(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(
        owner, name, lambda *a, **named: calls.append(named) or function(*a, **named)
    )
    return calls


def contents(folder, names=("metrics.json", "model.json")):
    return {name: Path(folder, name).read_bytes() for name in names}


@pytest.mark.usefixtures("_one_job_a_batch")
@pytest.mark.parametrize(("n_saves", "n_left"), [(2, 1), (4, 0)])
def test_a_sweep_repeats_no_fit_and_gives_the_same_bytes(n_saves, n_left, monkeypatch):
    run(SWEEP, out="unbroken")
    stop(SWEEP, n_saves)
    fits = spy(monkeypatch, Runner, "_fit")
    run(SWEEP, "--resume")
    assert len(fits) == n_left
    assert contents("out") == contents("unbroken")
    assert not CHECKPOINT.exists()


def test_training_goes_on_from_its_last_segment(monkeypatch):
    config = ORDERS + '[train]\nmethod = "adam"\nsteps = 30\n'
    [in_one_piece] = run(config, out="whole")
    monkeypatch.setattr(batches.Budget, "segment_steps", lambda *_: 5)
    stop(config, 3)  # The optimum, and two segments.
    segments = spy(monkeypatch, alone, "train")
    [resumed] = run(config, "--resume")
    assert [each["state"].next_step for each in segments] == [10, 15, 20, 25]
    assert resumed["objective"] == pytest.approx(in_one_piece["objective"], rel=1e-13)


def test_a_streamed_fit_goes_on_from_its_last_step(monkeypatch):
    expected = run(ORDERS, out="unbroken")
    stop(ORDERS, 1, "--memory=0")
    fits = spy(monkeypatch, alone, "solve")
    assert_same_runs(run(ORDERS, "--resume", "--memory=0"), expected)
    assert fits[0]["init"].coef.any()


def test_a_killed_process_leaves_a_checkpoint_to_resume_from(capsys):
    config = ORDERS + '[train]\nmethod = "adam"\nsteps = 30\n'
    run(config, out="unbroken")
    with started(["run", "mine.toml", "--out=out", "--checkpoint-every=0"]) as process:
        wait_for(CHECKPOINT, process)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert not Path("out/metrics.json").exists()
    run(config, "--resume")
    assert "resuming from the checkpoint" in capsys.readouterr().err
    assert contents("out") == contents("unbroken")


@pytest.mark.usefixtures("_one_job_a_batch")
def test_other_work_is_refused_and_leaves_the_checkpoint_alone(capsys):
    def refusal(*arguments):
        capsys.readouterr()
        assert main(["run", "mine.toml", "--out=out", *arguments]) == 2
        [line] = capsys.readouterr().err.splitlines()
        return line

    stop(SWEEP, 1)
    before, lines = CHECKPOINT.read_bytes(), order_lines()
    assert "unfinished run; add --resume" in refusal()
    assert "other settings (seed)" in refusal("--resume", "--set=seed=1")
    assert "other settings (model.alpha)" in refusal("--resume", "--set=model.alpha=100.0")
    for changed in (lines[::-1], [lines[0].replace("2021", "2020"), *lines[1:]], lines[1:]):
        write_orders("orders.csv", changed)
        assert "other data" in refusal("--resume")
    assert CHECKPOINT.read_bytes() == before
    CHECKPOINT.write_bytes(before[:-40])
    assert "damaged" in refusal("--resume")
    assert "is not a checkpoint" in refusal("--overwrite")
    CHECKPOINT.write_bytes(before)
    assert len(run(SWEEP, "--overwrite")) == 3


def test_resuming_starts_a_run_that_has_no_checkpoint_and_repeats_none_that_ended(capsys):
    first = run(ORDERS, "--resume")
    assert "no checkpoint to resume from" in capsys.readouterr().err
    assert run(ORDERS, "--resume") == first
    assert "nothing is left to resume" in capsys.readouterr().out
    write_orders("orders.csv", order_lines()[1:])
    assert main(["run", "mine.toml", "--out=out", "--resume"]) == 2
    assert "other data or settings" in capsys.readouterr().err
    assert saved()["runs"] == first


@pytest.mark.usefixtures("_one_job_a_batch")
def test_without_a_folder_the_stopped_run_of_that_config_is_found():
    Path("runs/mine").mkdir(parents=True)
    stop(SWEEP, 1, out=())
    assert main(["run", "mine.toml", "--resume", "--no-report"]) == 0
    assert [str(path) for path in Path("runs").glob("*/metrics.json")] == [
        "runs/mine-2/metrics.json"
    ]


@pytest.mark.parametrize("n_files_that_fit", range(5))
def test_a_disk_that_fills_leaves_every_earlier_result_whole(n_files_that_fit, monkeypatch, capsys):
    def sync(_descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run(ORDERS)
    names, room = [path.name for path in Path("out").iterdir()], iter(range(n_files_that_fit))
    before = contents("out", names)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        assert main(["run", "mine.toml", "--out=out", "--overwrite", "--set=seed=1"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert contents("out", names) == before
    assert {path.name for path in Path("out").iterdir()} <= {*names, CHECKPOINT.name}
    [result] = run(ORDERS, "--overwrite", "--resume", "--set=seed=1")
    assert result["settings"]["seed"] == 1
