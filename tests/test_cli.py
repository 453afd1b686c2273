import json
import os
import shutil
import tomllib
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.cases import DATA, answers

from jaxlogreg.cli.main import main
from jaxlogreg.experiments import gradients
from jaxlogreg.experiments.dataset import stratified_split
from jaxlogreg.files.bundled import bundled_configs, bundled_data

WDBC = '[data]\nsource = "wdbc"\n'


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(config, *arguments, out="out"):
    """Run a config, given by name or as text, and return its runs."""
    if "\n" in config:
        Path("mine.toml").write_text(config)
        config = "mine.toml"
    assert main(["run", config, "--out", out, *arguments]) == 0
    return json.loads(Path(out, "metrics.json").read_text())["runs"]


def test_the_first_config_checks_the_gradient_and_fits_three_ways(capsys):
    gd, adam, solve = run("tumour")
    printed = capsys.readouterr().out
    assert "gradient check passed" in printed
    assert f"{solve['objective']:.4f}" in printed
    assert [each["settings"]["train.method"] for each in (gd, adam, solve)] == [
        "gd",
        "adam",
        "solve",
    ]
    assert solve["status"] == "converged"
    assert gd["gap"] == pytest.approx(gd["objective"] - solve["objective"])
    assert solve["gap"] < 1e-10 < gd["gap"]
    assert min(each["test"]["accuracy"] for each in (gd, adam, solve)) > 0.94


@pytest.mark.parametrize("name", sorted(set(bundled_configs()) - {"tumour"}))
def test_every_other_config_runs(name):
    solved = [each for each in run(name) if each["settings"]["train.method"] == "solve"]
    assert {each["status"] for each in solved} == {"converged"}
    assert max(each["test"]["accuracy"] for each in solved) > 0.9


@pytest.mark.parametrize("name", bundled_data())
def test_every_bundled_set_is_fitted_and_credited(name):
    [result] = run(f'[data]\nsource = "{name}"\n')
    assert result["status"] == "converged"
    assert result["test"]["accuracy"] > 0.7
    assert f"`{name}`" in bundled_data()[name].with_name("CREDITS.md").read_text()


def test_raw_columns_give_the_reference_objective():
    [result] = run(WDBC + "test_fraction = 0\n", "--set", "features.standardize=false")
    answer = answers("elastic_net")["wdbc_l2_1"]
    assert_allclose(result["objective"], answer["objective"], rtol=1e-10)
    penalty = np.sum(np.square(answer["coef"])) / 2
    assert_allclose(result["train"]["log_loss"], (answer["objective"] - penalty) / 569, rtol=1e-6)
    assert result["test"]["log_loss"] is None


def test_a_path_is_relative_to_its_config_and_the_resolved_config_repeats_the_run():
    Path("study").mkdir()
    shutil.copy(DATA / "titanic.csv", "study")
    Path("study/a.toml").write_text(
        '[data]\nsource = "titanic.csv"\nlabel = "survived"\n'
        '[train]\nmethod = "adam"\nbatch_size = 64\nsteps = 50\n[sweep]\nseed = [3, 4]\n'
    )
    first = run("study/a.toml")
    assert first[0]["objective"] != first[1]["objective"]
    run("out/config.resolved.toml", out="again")
    assert Path("out/metrics.json").read_bytes() == Path("again/metrics.json").read_bytes()
    environment = tomllib.loads(Path("out/config.resolved.toml").read_text())["environment"]
    assert environment["jax"] == jax.__version__
    assert environment["device"].startswith(jax.default_backend())


def test_an_earlier_run_is_overwritten_only_on_request(capsys):
    first = run(WDBC)
    assert main(["run", "mine.toml", "--out", "out", "--set", "seed=1"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert json.loads(Path("out/metrics.json").read_text())["runs"] == first
    assert run(WDBC, "--set", "seed=1", "--overwrite") != first
    assert main(["run", "mine.toml"]) == main(["run", "mine.toml"]) == 0
    assert sorted(path.name for path in Path("runs").iterdir()) == ["mine", "mine-2"]


def test_a_failed_write_leaves_the_earlier_run_whole(monkeypatch, capsys):
    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    run(WDBC)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    monkeypatch.setattr(os, "fsync", full_disk)
    assert main(["run", "mine.toml", "--out", "out", "--overwrite", "--set", "seed=1"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_bad_endings_are_explained(capsys):
    [separated] = run(WDBC, "--set", "model.alpha=.0")
    [diverged] = run(WDBC + '[train]\nmethod = "gd"\nlearning_rate = 100\n', out="other")
    assert (separated["status"], separated["gap"]) == ("separated", None)
    assert (diverged["status"], diverged["objective"]) == ("diverged", None)
    notes = capsys.readouterr().err
    assert "separation" in notes
    assert "lower the learning rate" in notes


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (WDBC + "[model]\nalhpa = 1\n", "'model.alhpa'; did you mean 'model.alpha'?"),
        (WDBC + "[modle]\nalpha = 1\n", "did you mean 'model.alpha'?"),
        (WDBC + "seed = 1\n", "'data.seed'; did you mean 'seed'?"),
        (WDBC + '[model]\nalpha = "1"\n', "model.alpha should be a valid number, not '1'"),
        (WDBC + "[model]\nalpha = -1\n", "model.alpha should be greater than or equal to 0"),
        (WDBC + "[model]\nalpha = nan\n", "model.alpha should be a finite number"),
        (WDBC + "[train]\nsteps = true\n", "train.steps should be a valid integer"),
        (WDBC + '[train]\nmethod = "adma"\n', "did you mean 'adam'?"),
        (WDBC + '[sweep]\n"model.alpah" = [1]\n', "did you mean 'model.alpha'?"),
        (WDBC + '[sweep]\n"model.alpha" = 1\n', "must be a list"),
        (WDBC + 'label = "diagnosys"\n', "did you mean 'diagnosis'?"),
        (WDBC + 'drop = ["mean_radios"]\n', "did you mean 'mean_radius'?"),
        (WDBC + 'encoding = "klingon"\n', "not an encoding"),
        ('[data]\nsource = "wdcb"\n', "did you mean 'wdbc'?"),
        ('[data]\nsource = "tabel.csv"\nlabel = "y"\n', "did you mean 'table.csv'?"),
        ('[data]\nsource = "table.csv"\n', "data.label is required"),
        ("seed = 1\n", "data.source is required"),
        ("[data\n", "line 1"),
    ],
)
@pytest.mark.parametrize("command", ["run", "gradcheck"])
def test_a_mistake_gets_one_line(config, message, command, capsys):
    Path("mine.toml").write_text(config)
    Path("table.csv").write_text("x,y\n1,0\n2,1\n")
    assert main([command, "mine.toml"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("runs").exists()


def test_a_config_saved_by_windows_is_read():
    Path("bom.toml").write_bytes((WDBC + "# café\n").replace("\n", "\r\n").encode("utf-8-sig"))
    assert run("bom.toml") == run(WDBC, out="plain")


def test_labels_stay_text_on_the_terminal(capsys):
    Path("table.csv").write_text("x,y\n1,[/b]\n2,:smile:\x1b[2J\n3,[/b]\n")
    run('[data]\nsource = "table.csv"\nlabel = "y"\n')
    assert r"'[/b]' against ':smile:\x1b[2J'" in capsys.readouterr().err


def test_gradcheck_exits_with_its_verdict(monkeypatch, capsys):
    assert main(["gradcheck", "spam", "--set", "features.standardize=false"]) == 0
    right = gradients.closed_form_grad
    monkeypatch.setattr(gradients, "closed_form_grad", lambda *given: right(*given[:3]))
    assert main(["gradcheck", "tumour"]) == main(["run", "tumour"]) == 1
    assert "FAILED" in capsys.readouterr().out


def test_the_split_is_stratified_and_keeps_every_class_for_training():
    y = np.repeat([0, 1, 2], [80, 20, 1])
    train, test = stratified_split(y, 0.75, seed=0)
    assert np.bincount(y[test], minlength=3).tolist() == [60, 15, 0]
    assert sorted([*train, *test]) == list(range(101))
