"""``run`` reads files as the commands do, streams large ones, and saves a model that they open."""

import io
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import accuracy_score, log_loss
from support.command import assert_same_runs, run, saved
from support.orders import HEADER, order_lines, write_orders

import jaxlogreg as jlr
from jaxlogreg.cli.main import main
from jaxlogreg.evaluation.splits import stratified_split
from jaxlogreg.experiments import runner, scoring
from jaxlogreg.experiments.data import datasets

ORDERS = '[data]\nsource = "orders.csv"\nlabel = "kind"\n'
BOTH_KINDS = '[sweep]\n"model.kind" = ["logistic", "naive_bayes"]\n'


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [
        (2, 'positive = "a"\n[model]\nthreshold = 0.3\n'),
        (3, "[features]\nstandardize = false\n"),
        (2, "[features]\ndegree = 2\n"),
        (3, 'drop = ["colour"]\n[features]\ndegree = 2\n[model]\nkind = "naive_bayes"\n'),
    ],
)
def test_the_saved_model_predicts_the_test_rows_as_the_run_scored_them(n_classes, settings, capsys):
    write_orders("orders.csv", order_lines(n_classes=n_classes))
    [result] = run(ORDERS + settings)
    capsys.readouterr()
    assert main(["predict", "out/model.json", "orders.csv"]) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    frame = pd.read_csv("orders.csv", parse_dates=["day"])
    labels, classes = frame.pop("kind"), list("abc"[:n_classes])
    shares = printed[[f"p_{name}" for name in classes]].to_numpy()
    y = labels.map([name[2:] for name in printed.columns[1:]].index).to_numpy()
    _, test = stratified_split(y, 0.25, seed=0)
    assert_allclose(log_loss(labels[test], shares[test]), result["test"]["log_loss"], rtol=1e-6)
    assert accuracy_score(labels[test], printed["prediction"][test]) == result["test"]["accuracy"]
    model = jlr.load("out/model.json")
    assert_allclose(model.predict_proba(frame[model.feature_names_in_]), shares, atol=1e-8)


@pytest.mark.parametrize("most_kept", [256, 0])
def test_the_best_combination_is_saved_whether_or_not_it_was_kept(most_kept, monkeypatch, capsys):
    monkeypatch.setattr(runner, "MOST_KEPT_MODELS", most_kept)
    monkeypatch.setattr("jaxlogreg.experiments.details.MOST_DETAILS", 1)
    monkeypatch.setattr("jaxlogreg.experiments.jobs.batches.MOST_BATCH_BYTES", 0)
    write_orders("orders.csv", order_lines())
    run(ORDERS + '[sweep]\n"model.alpha" = [1e6, 1.0, 1e4]\n')
    assert "the model is out/model.json (alpha 1.0)" in capsys.readouterr().out
    run(ORDERS, out="lone")
    assert saved()["saved_run"] == 1
    assert Path("out/model.json").read_bytes() == Path("lone/model.json").read_bytes()


def test_a_fit_with_no_optimum_saves_no_model_and_leaves_no_stale_one(capsys):
    run('[data]\nsource = "wdbc"\n')
    run("mine.toml", "--overwrite", "--set", "model.alpha=0")
    assert "saved no model.json" in capsys.readouterr().err
    assert not Path("out/model.json").exists()
    assert saved()["saved_run"] is None


def test_keys_settle_what_a_file_leaves_open(capsys):
    lines = order_lines()
    lines = [line.replace("2021-03-2", "2021-03-0").replace("-03-1", "-03-0") for line in lines]
    lines = [line.replace("-03-00", "-03-01") for line in lines]
    write_orders("orders.csv", lines)
    expected = run(ORDERS, out="clean")
    cells = [line.split(",") for line in lines]
    for number, row in enumerate(cells):
        row[0] = row[0] or "void"
        row[2] = row[2].upper() if number % 7 == 6 else row[2]
        row[3] = "/".join(row[3].split("-")[::-1])
    Path("orders.csv").write_text(HEADER + "".join(map(",".join, cells)) + "1,2\n")
    keys = {"ragged": "skip", "missing": ["void"], "letter_case": "merge", "date_order": "dmy"}
    for left_out in keys:
        others = "".join(f"{key} = {keys[key]!r}\n" for key in keys if key != left_out)
        Path("mine.toml").write_text(ORDERS + others)
        capsys.readouterr()
        assert main(["run", "mine.toml"]) == 2
        assert f"data.{left_out}" in capsys.readouterr().err
    assert_same_runs(run(ORDERS + "".join(f"{k} = {v!r}\n" for k, v in keys.items())), expected)


@pytest.mark.parametrize("source", ['["parts/0.csv", "parts/1.csv"]', '"parts"', '"parts/*.csv"'])
def test_several_files_are_one_table(source):
    lines = order_lines()
    for name, part in {"orders": lines, "parts/0": lines[:30], "parts/1": lines[30:]}.items():
        write_orders(f"{name}.csv", part)
    assert_same_runs(run(ORDERS.replace('"orders.csv"', source)), run(ORDERS, out="whole"))


@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [(2, "[features]\ndegree = 2\n" + BOTH_KINDS), (3, "train_size = 99\n[model]\nl1_ratio = 1\n")],
)
def test_a_source_that_does_not_fit_is_streamed_to_the_same_results(n_classes, settings, capsys):
    write_orders("orders.csv", order_lines(n_classes=n_classes))
    expected = run(ORDERS + settings, out="whole")
    assert "streaming" not in capsys.readouterr().err
    assert_same_runs(run("mine.toml", "--memory", "1K"), expected)
    assert "streaming orders.csv" in capsys.readouterr().err


def test_features_that_do_not_fit_are_streamed_from_a_table_that_does(monkeypatch, capsys):
    def matrix(*given):
        heights.append(given[1].n_rows)
        return make(*given)

    write_orders("orders.csv", order_lines())
    expected = run(ORDERS + "[features]\ndegree = 2\n" + BOTH_KINDS, out="whole")
    heights, make = [], datasets.Features.matrix
    monkeypatch.setattr(datasets.Features, "matrix", matrix)
    monkeypatch.setattr(datasets, "MOST_DENSE_CELLS", 44 * 70)
    assert_same_runs(run("mine.toml", "--memory", "100K"), expected)
    assert "streaming orders.csv" in capsys.readouterr().err
    assert max(heights) == 71


def test_a_stream_is_chosen_by_the_free_memory_and_refuses_training_loops(monkeypatch, capsys):
    write_orders("orders.csv", order_lines())
    Path("mine.toml").write_text(ORDERS + '[train]\nmethod = "adam"\n')
    monkeypatch.setattr("jaxlogreg.files.holding.free_bytes", lambda: 1000)
    assert main(["run", "mine.toml"]) == 2
    assert "orders.csv is streamed, but train.method adam" in capsys.readouterr().err


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rows_too_many_to_gather_get_exact_sums_and_close_rankings(n_classes, monkeypatch):
    write_orders("orders.csv", order_lines(2000, n_classes))
    [expected] = run(ORDERS, out="whole")
    monkeypatch.setattr(scoring, "MOST_GATHERED_LOGITS", 900)
    monkeypatch.setattr(scoring, "_LOGITS_FOR_EDGES", 900)
    [found] = run("mine.toml", "--memory", "0")
    for name in ("roc_auc", "average_precision"):
        assert 0 < abs(found["train"][name] - expected["train"][name]) < 2e-3
        for part in ("train", "test"):
            found[part][name] = expected[part][name]
    assert_same_runs([found], [expected])


def test_many_levels_are_fitted_as_a_sparse_matrix_to_the_same_results(monkeypatch):
    rng = np.random.default_rng(0)
    rows = (f"{rng.normal(k % 2):.3f},town {rng.integers(80)},{'ab'[k % 2]}\n" for k in range(400))
    Path("orders.csv").write_text("size,town,kind\n" + "".join(rows))
    config = ORDERS + BOTH_KINDS
    expected = run(config, out="dense")
    monkeypatch.setattr(datasets, "MOST_DENSE_CELLS", 0)
    monkeypatch.setattr("jaxlogreg.inputs.encoding.design.dense_matrix", None)
    assert_same_runs(run(config), expected)


def test_the_device_is_chosen_by_flag_or_key_and_is_named(capsys):
    config = 'device = "gpu"\n[data]\nsource = "generated_moons"\n'
    [result] = run(config, "--device", "cpu")
    assert "device: cpu" in capsys.readouterr().err
    assert result["settings"]["device"] == saved()["device"] == "cpu"


@pytest.mark.parametrize("command", ["run", "gradcheck"])
@pytest.mark.parametrize("request_", ["--device=gpu", "--set=device=gpu"])
def test_an_absent_gpu_is_one_clear_line(command, request_, capsys):
    if jax.default_backend() == "gpu":
        pytest.skip("there is a GPU")
    assert main([command, "tumour", request_]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "a GPU was asked for, but JAX finds none" in line
