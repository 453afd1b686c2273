import os
import shutil
import tomllib
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.cases import DATA, answers
from support.command import run, saved

from jaxlogreg.cli.main import main
from jaxlogreg.experiments import gradients, report
from jaxlogreg.files.bundled import bundled_data

WDBC = '[data]\nsource = "wdbc"\n'
NAIVE_BAYES = WDBC + '[model]\nkind = "naive_bayes"\n'
MOONS = '[data]\nsource = "generated_moons"\n'


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
        "[model]\nl1_ratio = 0.5\n"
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
    assert saved()["runs"] == first
    assert run(WDBC, "--set", "seed=1", "--overwrite") != first
    assert [main(["run", "mine.toml", "--no-report"]) for _ in range(2)] == [0, 0]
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
        (WDBC + 'columns = ["mean_radios"]\n', "data.columns: there is no column"),
        (WDBC + 'columns = ["diagnosis"]\n', "'diagnosis' is the label"),
        (WDBC + "folds = 1\n", "data.folds should be greater than or equal to 2"),
        (WDBC + "folds = 570\n", "only 569 rows"),
        (WDBC + '[sweep]\n"data.train_size" = [10, 428]\n', "only 427 training rows"),
        (WDBC + "rows = 100\n", "data.rows is for generated data"),
        (WDBC + "[features]\ndegree = 9\n", "211,915,131 features need 898.4 GiB"),
        (WDBC + "[features]\ndegree = 100\n", "lower features.degree"),
        ("repeats = 20001\n" + WDBC + "folds = 5\n", "100,005 runs; the limit"),
        ('[data]\nsource = "iris"\n[model]\nthreshold = 0.2\n', "applies to two classes"),
        (
            WDBC + 'columns = ["worst_area"]\n[features]\ndegree = 100\nstandardize = false\n',
            "too large for float64",
        ),
        (MOONS + 'label = "x1"\n', "the label of generated_moons is 'moon'"),
        (MOONS + 'drop = ["x1", "x2"]\n', "no column is left"),
        (MOONS.replace("moons", "mons"), "did you mean 'generated_moons'?"),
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
    run('[data]\nsource = "table.csv"\nlabel = "y"\nencoding = "utf-8"\n')
    assert r"'[/b]' against ':smile:\x1b[2J'" in capsys.readouterr().err


def test_gradcheck_exits_with_its_verdict(monkeypatch, capsys):
    assert main(["gradcheck", "spam", "--set", "features.standardize=false"]) == 0
    right = gradients.closed_form_grad
    monkeypatch.setattr(gradients, "closed_form_grad", lambda *given: right(*given[:3]))
    assert main(["gradcheck", "tumour"]) == main(["run", "tumour"]) == 1
    assert "FAILED" in capsys.readouterr().out


def test_gradcheck_covers_expanded_features_and_passes_over_naive_bayes(capsys):
    assert (
        main(["gradcheck", "naive_bayes", "--set=features.degree=2", "--set=data.train_size=20"])
        == 0
    )
    printed = capsys.readouterr()
    assert printed.out.count("gradient check passed (28 entries") == 1
    assert "no gradient" in printed.err


def test_a_combination_is_one_line_and_one_summary_and_repeats_byte_for_byte(capsys):
    runs = run(
        "repeats = 3\n"
        + NAIVE_BAYES
        + '[sweep]\n"model.alpha" = [1, 2]\n"data.train_size" = [9, 30]\n'
    )
    printed = capsys.readouterr()
    assert [(each["n_train"], each["repeat"]) for each in runs[2:4]] == [(9, 2), (30, 0)]
    assert (len(runs), saved()["format"], len(saved()["summaries"])) == (12, 1, 4)
    accuracy = saved()["summaries"][1]["test"]["accuracy"]
    assert_allclose(accuracy["mean"], np.mean([each["test"]["accuracy"] for each in runs[3:6]]))
    _, larger = (line for line in printed.out.splitlines() if "converged" in line)
    assert larger.split()[:2] == ["-", "30"]
    assert "{mean:.3f} [{low:.3f}, {high:.3f}]".format(**accuracy) in larger
    assert "share rows" in printed.err
    run("out/config.resolved.toml", out="again")
    assert Path("out/metrics.json").read_bytes() == Path("again/metrics.json").read_bytes()


def test_a_terminal_gets_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    run(NAIVE_BAYES)
    assert "fitting" in capsys.readouterr().err


@pytest.fixture
def drawn(monkeypatch):
    """The files that the next report will consist of."""
    contents = {"report.html": b"page", "figures/a.png": b"a"}
    monkeypatch.setattr(report, "render_report", lambda *_: contents)
    return contents


def report_files():
    paths = [Path("out/report.html"), *Path("out").glob("figures/*")]
    return {path.name: path.read_text() for path in paths if path.exists()}


def test_overwriting_removes_the_earlier_report_and_nothing_else(drawn):
    run(NAIVE_BAYES, report=True)
    Path("out/figures/mine.png").write_text("mine")
    with Path("out/report.files.txt").open("a") as listing:
        listing.write("../mine.toml\nfigures/../../mine.toml\n")
    drawn["figures/b.png"] = drawn.pop("figures/a.png")
    run("mine.toml", "--overwrite", report=True)
    assert report_files() == {"report.html": "page", "b.png": "a", "mine.png": "mine"}
    run("mine.toml", "--overwrite")
    assert report_files() == {"mine.png": "mine"}


@pytest.mark.usefixtures("drawn")
def test_a_report_never_replaces_a_file_of_the_users(capsys):
    Path("out").mkdir()
    Path("out/report.html").write_text("mine")
    for _ in range(2):
        run(NAIVE_BAYES, "--overwrite", report=True)
        assert report_files() == {"report.html": "mine", "a.png": "a"}
        assert "did not write out/report.html" in capsys.readouterr().err


def test_a_failed_report_leaves_the_new_metrics_and_no_old_figures(drawn, monkeypatch, capsys):
    run(NAIVE_BAYES, report=True)
    monkeypatch.setattr(report, "render_report", lambda *_: drawn["no such figure"])
    assert main(["run", "mine.toml", "--out", "out", "--overwrite", "--set", "seed=7"]) == 3
    assert "the report failed" in capsys.readouterr().err
    assert saved()["runs"][0]["settings"]["seed"] == 7
    assert report_files() == {}
