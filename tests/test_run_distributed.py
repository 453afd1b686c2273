"""Two real processes on loopback give the results of one, also after one of them is killed."""

from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from numpy.testing import assert_allclose
from support.command import assert_same_runs, run, saved, started, wait_for
from support.orders import order_lines, write_orders
from support.peers import free_address

from jaxlogreg.cli.cluster.membership import find_membership
from jaxlogreg.errors import UserError
from jaxlogreg.files.model_file import read_model

CONFIG = """
[data]
label = "kind"
[train]
steps = 20
learning_rate = 0.01
[sweep]
"data.source" = ["uneven", "one_empty"]
"model.kind" = ["logistic", "naive_bayes"]
"train.method" = ["solve", "gd"]
"""


def test_a_job_that_loses_a_process_resumes_to_the_results_of_a_lone_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = order_lines()  # The first 30 are of one class, and lack a colour.
    for name, cut in (("uneven", 30), ("one_empty", 0)):
        write_orders(f"{name}/0.csv", lines[:cut])
        write_orders(f"{name}/1.csv", lines[cut:])
    expected = run(CONFIG, out="lone")
    command = ["run", "mine.toml", "--no-report", "--checkpoint-every=0"]

    with ExitStack() as stack:
        flags = [f"--coordinator={(address := free_address())}", "--num-processes=2"]
        first, second = (
            stack.enter_context(started([*command, *flags, f"--process-id={k}", f"--out=out{k}"]))
            for k in range(2)
        )
        wait_for(Path("out0/checkpoint.npz"), first)
        sockets = [s for p in (first, second) for s in psutil.Process(p.pid).net_connections()]
        second.kill()
        _, notes = first.communicate(timeout=120)
    listening = {
        "{}:{}".format(*each.laddr).removeprefix("::ffff:")
        for each in sockets
        if each.status == psutil.CONN_LISTEN
    }
    assert address in listening
    assert all(each.startswith("127.0.0.1:") for each in listening)
    assert first.returncode != 0
    assert "start them all again, with --resume" in notes
    assert not Path("out0/metrics.json").exists()

    with ExitStack() as stack:
        command += ["--resume", f"--coordinator={free_address()}"]
        launches = [{"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": rank} for rank in "01"]
        both = [
            stack.enter_context(started([*command, f"--out=out{k}"], variables))
            for k, variables in enumerate(launches)
        ]
        (table, notes), silent = (process.communicate(timeout=240) for process in both)
    assert [process.returncode for process in both] == [0, 0], notes
    assert "resuming from the checkpoint" in notes
    assert "device: cpu, in each of 2 processes" in notes
    assert "results are in out0" in table
    assert (silent, Path("out1").exists()) == (("", ""), False)
    assert_same_runs(saved("out0")["runs"], expected)
    found, wanted = (read_model(f"{out}/model.json") for out in ("out0", "lone"))
    assert list(found.classes) == ["a", "b"]
    assert found.encoder.features == wanted.encoder.features
    assert_allclose(found.encoder.scaling, wanted.encoder.scaling, rtol=1e-12)
    assert_allclose(found.encoder.fills, wanted.encoder.fills, rtol=0)


SRUN = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "3", "SLURM_LOCALID": "1"}
MPIRUN = {"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "3"}


@pytest.mark.parametrize(
    ("variables", "host"),
    [
        (SRUN | {"SLURM_STEP_NODELIST": "node[03-04,11],other"}, "node03"),
        (SRUN | {"SLURM_STEP_NODELIST": "node7"}, "127.0.0.1"),
        (MPIRUN | {"OMPI_COMM_WORLD_LOCAL_SIZE": "4"}, "127.0.0.1"),
        (MPIRUN | {"JAX_COORDINATOR_ADDRESS": "[::1]:7000"}, "::1"),
    ],
)
def test_a_launcher_gives_a_task_its_place_unless_it_is_told_to_run_alone(variables, host):
    place = find_membership(None, None, None, variables)
    assert (place.host, place.n_processes, place.rank) == (host, 4, 3)
    assert find_membership(None, 1, None, variables) is None


def test_a_batch_script_is_not_a_task_of_a_job():
    assert find_membership(None, None, None, {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("127.0.0.1:7000", 2, None, {}), "needs all of"),
        (("127.0.0.1:7000", 2, 2, {}), "from 0 to 1"),
        (("127.0.0.1", 2, 0, {}), "HOST:PORT"),
        ((None, None, None, MPIRUN), "give them --coordinator"),
    ],
)
def test_an_incomplete_job_is_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        find_membership(*arguments)
