"""``fit`` and `read_batches` on streamed rows, in a job, and after a fault."""

import errno
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from support import oracle
from support.peers import free_address
from support.table_commands import call, design, finish, fit, mixed_table, start

import jaxlogreg as jlr
from jaxlogreg.files import checkpoint, holding


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same_fit(found, expected):
    assert found["objective"] == pytest.approx(expected["objective"], rel=1e-8)
    assert (found["features"], found["classes"]) == (expected["features"], expected["classes"])
    assert found["n_rows"] == expected["n_rows"]
    np.testing.assert_allclose(found["coef"], expected["coef"], rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize(
    ("n_classes", "n_rows", "arguments"),
    [(2, 100_000, []), (3, 600, ["--l1-ratio=1", "--alpha=5"]), (2, 200, ["--alpha=cv"])],
)
def test_a_streamed_fit_is_the_fit_in_memory(n_classes, n_rows, arguments):
    mixed_table(0, n_rows, n_classes).round(7).to_csv("data.csv", index=False)
    expected = fit("data.csv", "label", "--json", *arguments).json
    found = fit("data.csv", "label", "--json", "--memory=0", *arguments).json
    assert (found["streamed"], expected["streamed"]) == (True, False)
    assert_same_fit(found, expected)
    assert found["test"]["log_loss"] == pytest.approx(expected["test"]["log_loss"], rel=1e-6)


def test_it_streams_by_itself_when_memory_is_short(monkeypatch):
    mixed_table(0, 600).to_csv("data.csv", index=False)
    monkeypatch.setattr(holding, "free_bytes", lambda: 20_000)
    ended = fit("data.csv", "label", "--json")
    assert ended.json["streamed"]
    assert "streaming" in ended.err


def test_a_batch_of_few_columns_and_many_indicators_is_cut():
    levels = [f"level {number % 60}" for number in range(140_000)]
    pd.DataFrame({"text": levels, "label": np.arange(140_000) % 7 > 2}).to_csv("d.csv", index=False)
    with jlr.read_batches("d.csv", "label") as batches:
        sizes = [(X.nbytes, X.sum()) for X, *_ in batches]
    assert max(sizes)[0] <= 32 << 20
    assert sum(ones for _, ones in sizes) == 140_000


def job(n_processes, *arguments):
    joining = ["--coordinator", free_address(), "--num-processes", n_processes]
    common = ["fit", *arguments, "--label=label", "--json", *joining]
    ranks = range(n_processes)
    return finish(*(start(*common, f"--process-id={k}", f"--out=job{k}.json") for k in ranks))


def test_a_job_with_uneven_shares_of_which_one_has_a_single_class():
    frame, arguments = mixed_table(1, 900, 3), ["--l1-ratio=0.5", "--alpha=3"]
    Path("data").mkdir()
    frame[:40].to_csv("data/0.csv", index=False)
    frame[40:].to_csv("data/1.csv", index=False)
    assert frame["label"][:40].nunique() == 1
    first, second = job(2, "data", *arguments)
    expected = fit("data", "label", "--json", *arguments).json
    assert_same_fit(first.json, expected)
    assert first.json["test"]["log_loss"] == pytest.approx(expected["test"]["log_loss"], rel=1e-6)
    assert first.json["n_processes"] == 2
    assert (second.code, second.out, "note:" in second.err) == (0, "", False)
    assert [path.name for path in Path().glob("job*")] == ["job0.json"]
    found, wanted = (call("predict", m, "data").probabilities for m in ("job0.json", "model.json"))
    np.testing.assert_allclose(found, wanted, atol=2e-6)


def test_a_streaming_job_whose_first_share_is_empty():
    frame = mixed_table(2, 400)
    frame[:0].to_csv("empty.csv", index=False)
    frame.to_csv("full.csv", index=False)
    first, _ = job(2, "empty.csv", "full.csv", "--memory=0")
    assert first.json["streamed"]
    assert_same_fit(first.json, fit("full.csv", "label", "--json").json)


def stop_after(monkeypatch, n_saves, error=KeyboardInterrupt):
    """Return a list that grows with each save of a checkpoint. The next after ``n_saves`` fails."""
    saves, write = [], checkpoint.write_atomically

    def counting(path, content):
        if len(saves) == n_saves:
            raise error
        saves.append(write(path, content))

    monkeypatch.setattr(checkpoint, "write_atomically", counting)
    return saves


@pytest.mark.parametrize("arguments", [["--alpha=cv"], ["--memory=0"]])
def test_a_resumed_fit_does_less_work_for_the_same_result(arguments, monkeypatch):
    mixed_table(3, 300).to_csv("data.csv", index=False)
    arguments = ["data.csv", "label", "--json", "--checkpoint-every=0", *arguments]
    with monkeypatch.context() as patch:
        unbroken = stop_after(patch, None)
        expected = fit(*arguments, out="unbroken.json").json
    with monkeypatch.context() as patch:
        stop_after(patch, 4)
        assert fit(*arguments).code == 130
    assert not Path("model.json").exists()
    resumed = stop_after(monkeypatch, None)
    assert_same_fit(fit(*arguments, "--resume").json, expected)
    assert len(resumed) <= len(unbroken) - 3
    assert not Path("model.json.checkpoint").exists()


def test_a_checkpoint_of_other_data_or_settings_is_refused(monkeypatch):
    frame = mixed_table(3, 300)
    frame.to_csv("data.csv", index=False)
    Path("model.json").write_text("earlier")
    with monkeypatch.context() as patch:
        stop_after(patch, 2, OSError(errno.ENOSPC, "No space left on device"))
        assert "No space" in fit("data.csv", "label", "--checkpoint-every=0").error()
    assert "alpha" in fit("data.csv", "label", "--resume", "--alpha=2").error()
    assert "other data" in fit("data.csv", "label", "--resume", "--drop=c").error()
    frame.loc[200, "b"] += 1
    frame.to_csv("data.csv", index=False)
    assert "other data" in fit("data.csv", "label", "--resume").error()
    assert Path("model.json").read_text() == "earlier"


def test_a_file_in_the_place_of_the_checkpoint_is_kept():
    mixed_table(3, 50).to_csv("model.json.checkpoint", index=False)
    assert "not a checkpoint" in fit("model.json.checkpoint", "label").error()
    assert Path("model.json.checkpoint").read_text().startswith("a,b,c")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_read_batches_gives_solve_the_rows_of_files(form):
    frame = mixed_table(4, 500, 3)
    for number, part in enumerate((frame[:100], frame[100:])):
        getattr(duckdb.from_df(part), f"write_{form}")(f"part{number}.{form}")
    with jlr.read_batches(f"part*.{form}", "label", standardize=True, drop="c") as batches:
        found = jlr.solve(batches, n_classes=batches.n_classes, alpha=1.0)
        X = np.concatenate([batch[0] for batch in batches])
    assert (batches.classes, batches.n_rows) == (["ant", "bee", "cat"], 500)
    assert len(batches.feature_names) == X.shape[1]
    y = np.unique(frame["label"], return_inverse=True)[1]
    expected = oracle.newton(design(frame[["a", "b", "shade"]]), y, 3, alpha=1.0)
    np.testing.assert_allclose(jlr.predict_proba(found.params, X), expected, atol=1e-6)
    with pytest.raises(ValueError, match="closed"):
        list(batches)
    with pytest.raises(TypeError, match="weigths"):
        jlr.read_batches(f"part*.{form}", "label", weigths="a")


@pytest.mark.gpu
def test_a_fit_on_a_gpu_names_it():
    mixed_table(5, 5000).to_csv("data.csv", index=False)
    expected = fit("data.csv", "label", "--json").json
    for arguments in ([], ["--memory=0"]):
        found = fit("data.csv", "label", "--json", "--device=gpu", *arguments).json
        assert found["device"].startswith("gpu")
        assert_same_fit(found, expected)
