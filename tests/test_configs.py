"""Every shipped config runs, at a reduced size, and shows what its comment claims."""

from pathlib import Path

import pytest
from support.command import run, saved

from jaxlogreg.experiments.config import load_config
from jaxlogreg.files.bundled import bundled_configs
from jaxlogreg.files.generated import GENERATED


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def means(config, *overrides, report=False):
    """Run a config, and return a function of a metric's name and the swept values."""
    run(config, *(f"--set={override}" for override in overrides), report=report)
    by_values = {tuple(each["values"].values()): each for each in saved()["summaries"]}

    def mean(name, *values, rows="test"):
        summary = by_values[values]
        return summary.get(name, summary[rows].get(name))["mean"]

    return mean


@pytest.mark.parametrize("name", bundled_configs())
def test_a_config_says_where_its_data_comes_from_and_has_a_test(name):
    is_generated = load_config(name).runs[0].data.source in GENERATED
    heading = bundled_configs()[name].read_text().splitlines()[0]
    assert ("Generated data" if is_generated else "bundled") in heading
    assert f"test_{name}" in globals()


def test_tumour(capsys):
    gd, adam, solve = runs = run("tumour")
    printed = capsys.readouterr().out
    assert "gradient check passed" in printed
    assert f"{solve['objective']:.4f}" in printed
    assert [each["settings"]["train.method"] for each in runs] == ["gd", "adam", "solve"]
    assert solve["status"] == "converged"
    assert gd["gap"] == pytest.approx(gd["objective"] - solve["objective"])
    assert solve["gap"] < 1e-10 < gd["gap"]
    assert min(each["test"]["accuracy"] for each in (gd, adam, solve)) > 0.94


def test_spam():
    mean = means("spam", "data.train_size=1000", "train.steps=500")
    assert mean("gap", False, "gd") > 10 * mean("gap", True, "gd")
    assert min(mean("accuracy", standardize, "solve") for standardize in (True, False)) > 0.9


def test_digits():
    mean = means("digits", "data.train_size=700")
    assert mean("accuracy", 0.01, rows="train") == 1
    assert mean("log_loss", 1.0) < min(mean("log_loss", 0.01), mean("log_loss", 100.0))
    assert mean("accuracy", 1.0) > 0.9


def test_fraud(capsys):
    mean = means("fraud", "data.rows=10000", "data.folds=2")
    assert mean("recall", 0.5) < 0.6 < 0.8 < mean("recall", 0.005)
    assert mean("precision", 0.5) > 3 * mean("precision", 0.005)
    assert mean("accuracy", 0.5) > 0.99
    printed = capsys.readouterr()
    assert "recall" in printed.out
    assert "generated" in printed.err


def test_boundary():
    mean = means("boundary", "repeats=2", report=True)
    assert mean("accuracy", 3, 0.1) > mean("accuracy", 1, 0.1) + 0.05
    assert mean("log_loss", 9, 0.0001) > 2 * mean("log_loss", 9, 0.1)
    assert Path("out/report.html").is_file()
    assert any("boundary" in path.name for path in Path("out/figures").iterdir())


def test_optimizers():
    mean = means("optimizers", "train.steps=100")
    assert mean("gap", "gd", 0.01) < min(mean("gap", "gd", 0.001), mean("gap", "gd", 1.0))
    assert mean("gap", "adagrad", 1.0) < mean("gap", "adagrad", 0.01)
    assert mean("gap", "solve", 1.0) < 1e-10


def test_naive_bayes():
    mean = means("naive_bayes", "repeats=8")
    assert mean("accuracy", "naive_bayes", 20) > mean("accuracy", "logistic", 20)
    assert mean("accuracy", "naive_bayes", 640) < mean("accuracy", "logistic", 640)
