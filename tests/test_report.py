"""The report shows the figures that fit a run, stays small, and keeps users' text as text."""

import base64
import csv
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.special import expit
from support.browser import chromium_tab

from jaxlogreg import Status
from jaxlogreg.evaluation.metrics import METRICS
from jaxlogreg.experiments.config import load_config
from jaxlogreg.experiments.outcomes import Findings, GapCurve, Result
from jaxlogreg.experiments.report import render_report
from jaxlogreg.experiments.runner import Runner
from jaxlogreg.experiments.summaries import summarise

OF_ONE_MODEL = {"roc", "precision_recall", "calibration", "confusion", "coefficients"}
OF_A_SWEEP = {"sweep_log_loss", "sweep_accuracy"}
COLUMNS = ["<b>$x$ é</b>", '"><img src=x>']
CLASSES = ["</script><i>", r"$\bad$", "_身長🙂"]
CONFIG_NAME = "<u>&amp;{{7}}"


def configure(folder, text, name="study"):
    path = folder / f"{name}.toml"
    path.write_text(text, encoding="utf-8")
    return load_config(str(path))


def fit(folder, text, name="study"):
    config = configure(folder, text, name)
    return config, Runner(config).run(details=True).results


def render(config, results):
    return render_report(config, Findings(results, summarise(config, results)))


def figure_names(files):
    return {path[len("figures/") : -len(".svg")] for path in files if path != "report.html"}


def texts(files, name):
    root = ElementTree.fromstring(files[f"figures/{name}.svg"])
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


def made_up(config, loss):
    """Results without a fit, whose metrics are a function of the settings."""
    scores = [dict.fromkeys(METRICS, loss(each)) | {"confusion": None} for each in config.runs]
    return [
        Result(settings, Status.CONVERGED, 1.0, 0.0, 1, each, each, 0.0, number)
        for number, (settings, each) in enumerate(zip(config.runs, scores, strict=True))
    ]


@pytest.fixture(scope="module")
def tumours(tmp_path_factory):
    text = '[data]\nsource = "wdbc"\n[sweep]\n"model.threshold" = [0.5, 0.1]'
    return fit(tmp_path_factory.mktemp("tumours"), text)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The folder that the command line writes for odd names, under an unhelpful matplotlibrc."""
    folder = tmp_path_factory.mktemp("hostile")
    rng = np.random.default_rng(0)
    with (folder / "<s>.csv").open("w", encoding="utf-8", newline="") as stream:
        rows = [[*rng.normal([k % 3, k % 3 == 1]), CLASSES[k % 3]] for k in range(90)]
        csv.writer(stream).writerows([[*COLUMNS, "<em>"], *rows])
    text = 'repeats = 2\n[data]\nsource = "<s>.csv"\nlabel = "<em>"\n[train]\nsteps = 20\n'
    configure(folder, text + '[sweep]\n"train.method" = ["gd", "solve"]', CONFIG_NAME)
    (folder / "matplotlibrc").write_text("text.usetex: True\nbackend: TkAgg\nfont.family: nosuch")
    command = ["-W", "error", "-m", "jaxlogreg", "run", f"{CONFIG_NAME}.toml", "--out", "out"]
    done = subprocess.run([sys.executable, *command], cwd=folder, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    assert b"findfont" not in done.stderr
    return folder / "out"


@pytest.fixture
def tab(tmp_path):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH")
    with chromium_tab(program, tmp_path / "profile") as tab:
        yield tab


def test_the_page_in_a_browser(tab, hostile, tmp_path):
    page = tmp_path / "report.html"  # Away from its figures.
    shutil.copy(hostile / "report.html", page)
    tab.open(page)

    images = tab.evaluate("""Promise.all([...document.images].map(async image => {
        await image.decode();
        const canvas = new OffscreenCanvas(200, 200).getContext("2d");
        canvas.drawImage(image, 0, 0, 200, 200);
        const figure = image.closest("figure");
        const pixels = new Uint32Array(canvas.getImageData(0, 0, 200, 200).data.buffer);
        return {name: figure.id, alt: image.alt, source: image.src, colours: new Set(pixels).size,
                caption: figure.querySelector("figcaption").textContent};
    }))""")
    assert {each["name"] for each in images} == OF_ONE_MODEL | OF_A_SWEEP | {"gap", "boundary"}
    for image in images:
        assert image["colours"] > 20
        assert image["alt"]
        assert re.search("(test|training) rows", image["caption"])
        embedded = base64.b64decode(image["source"].partition(",")[2])
        assert embedded == (hostile / "figures" / f"{image['name']}.svg").read_bytes()

    shown = tab.evaluate("document.body.textContent")
    assert [n for n in (*COLUMNS, *CLASSES, CONFIG_NAME, "<s>.csv", "<em>") if n not in shown] == []
    assert tab.evaluate("document.title").startswith(CONFIG_NAME)
    assert tab.evaluate("document.querySelectorAll('b, i, u, s, em, script, [href]').length") == 0

    requested = [each["request"]["url"] for each in tab.heard("Network.requestWillBeSent")]
    assert [url for url in requested if not url.startswith("data:")] == [page.as_uri()]
    assert tab.heard("Log.entryAdded") == []
    # The policy stops a script, should one ever get in.
    assert not tab.evaluate("""const script = document.createElement("script");
        script.textContent = "window.ran = true"; document.body.append(script); window.ran""")

    tab.resize(360)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_figure_files_hold_names_as_text_and_refer_to_nothing(hostile):
    files = {f"figures/{path.name}": path.read_bytes() for path in (hostile / "figures").iterdir()}
    assert {*COLUMNS, *CLASSES} <= set(texts(files, "boundary"))
    assert set(CLASSES) <= set(texts(files, "confusion"))
    for content in files.values():
        for element in ElementTree.fromstring(content).iter():
            assert element.tag.rpartition("}")[2] not in ("b", "i", "img", "script")
            assert element.get("{http://www.w3.org/1999/xlink}href", "#").startswith(("#", "data:"))
    runs = json.loads((hostile / "metrics.json").read_text())["runs"]
    means = {f"{np.mean([run['test']['log_loss'] for run in runs[k : k + 2]]):.4f}" for k in (0, 2)}
    assert means <= set(re.findall(r"\d\.\d{4}", (hostile / "report.html").read_text("utf-8")))


def test_the_same_run_gives_the_same_bytes(tumours):
    config, results = tumours
    slower = [result._replace(seconds=99.0) for result in results]
    assert render(config, results) == render(config, slower)


def test_figures_agree_with_the_metrics_at_each_threshold(tumours):
    files, results = render(*tumours), tumours[1]
    assert figure_names(files) == OF_ONE_MODEL | {"sweep_precision", "sweep_recall"}
    scores = results[0].test
    marks = {"threshold 0.5", "threshold 0.1"}
    assert {f"malignant: AUC {scores['roc_auc']:.3f}", *marks} <= set(texts(files, "roc"))
    area = f"malignant: AP {scores['average_precision']:.3f}"
    assert {area, *marks} <= set(texts(files, "precision_recall"))
    counts = [text for text in texts(files, "confusion") if text.isdigit()]
    assert counts == [str(n) for result in results for n in np.ravel(result.test["confusion"])]


def test_naive_bayes_without_test_rows(tmp_path):
    text = '[data]\nsource = "iris"\ntest_fraction = 0\n[model]\nkind = "naive_bayes"'
    files = render(*fit(tmp_path, text))
    assert figure_names(files) == OF_ONE_MODEL - {"coefficients"}
    assert b"Scored on its 150 training rows" in files["report.html"]
    assert b">test rows<" not in files["report.html"]


def test_diverged_runs_get_advice_and_what_can_be_drawn(tmp_path):
    text = '[data]\nsource = "wdbc"\n[train]\nmethod = "gd"\n[sweep]\n'
    config, results = fit(tmp_path, text + '"train.learning_rate" = [3.0, 1e3, 1e300]')
    assert results[0].objective > 1e100
    page = render(config, results)["report.html"]
    assert b"gd, 3 runs: it diverged" in page
    assert b"(status diverged)" in page
    assert figure_names(render(config, results[1:])) == {"gap"}


def test_a_minibatch_below_the_optimum_is_not_drawn_as_arrival(tumours):
    config, result = tumours[0]._replace(sweep={}), tumours[1][0]
    ticks = {}
    for exact in (True, False):
        curve = GapCurve(np.arange(4), np.array([100, 0, 10, 1.0]), exact)
        detail = result.detail._replace(gap_curve=curve, probabilities=None)
        ticks[exact] = texts(render(config, [result._replace(detail=detail)]), "gap")
    assert "1e-9" in ticks[True]
    assert not any("e-" in text for text in ticks[False])


def test_one_class_has_no_ranking_and_no_coefficients(tumours):
    config, result = tumours[0]._replace(sweep={}), tumours[1][0]
    detail = result.detail
    sure = np.tile([np.inf, -np.inf], (len(detail.labels), 1))
    detail = detail._replace(
        labels=0 * detail.labels, log_odds=sure, probabilities=expit(sure), coef=0 * detail.coef
    )
    files = render(config, [result._replace(status=Status.ONE_CLASS, detail=detail)])
    assert figure_names(files) == {"calibration", "confusion"}
    assert b"one class only" in files["report.html"]


def test_a_million_rows_make_a_small_page(tumours):
    config, result = tumours[0]._replace(sweep={}), tumours[1][0]
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, 1, 1_000_000)
    log_odds, labels = np.c_[-logits, logits], rng.binomial(1, expit(logits))
    detail = result.detail._replace(labels=labels, log_odds=log_odds, probabilities=expit(log_odds))
    files = render(config, [result._replace(detail=detail)])
    assert figure_names(files) == OF_ONE_MODEL
    assert len(files["report.html"]) < 500_000


def test_a_large_sweep_is_thinned_and_keeps_its_best(tmp_path):
    sweep = {"model.alpha": list(range(120)), "features.degree": list(range(1, 12))}
    sweep["data.source"] = ["iris", "wine"]
    lines = [f'"{key}" = {json.dumps(values)}' for key, values in sweep.items()]
    config = configure(tmp_path, "\n".join(["[sweep]", *lines]))
    results = made_up(config, lambda s: (abs(s.model.alpha - 3) + abs(s.features.degree - 6)) / 200)
    files = render(config, results)
    page = files["report.html"].decode()
    assert "the best 200 of 2,640 combinations" in page
    assert page.count("<td>converged</td>") == 200
    assert re.search(r'class="best">\s*<td>3</td>\s*<td>6</td>', page)
    assert "Only 10 of 11 lines are drawn. Only 100 of 120 values of alpha" in page
    assert {"degree = 6", "iris", "wine"} <= set(texts(files, "sweep_log_loss"))


@pytest.mark.parametrize(
    ("statuses", "chosen", "among"),
    [
        (["MAX_STEPS", "CONVERGED", "CONVERGED"], 2, " of those that converged"),
        (["SEPARATED", "DIVERGED", "MAX_STEPS"], 3, " of those that ended best"),
        (["MAX_STEPS"] * 3, 1, ""),
    ],
)
def test_how_runs_ended_counts_before_their_test_loss(tmp_path, statuses, chosen, among):
    config = configure(tmp_path, '[data]\nsource = "iris"\n[sweep]\n"model.alpha" = [1, 2, 3]')
    results = made_up(config, lambda settings: settings.model.alpha / 10)
    results = [each._replace(status=Status[s]) for each, s in zip(results, statuses, strict=True)]
    page = render(config, results)["report.html"].decode()
    assert re.search(rf'class="best">\s*<td>{chosen}</td>', page)
    assert f"The row in bold has the least test log loss{among}. Picking it" in page


def test_the_table_merges_ignored_settings_and_counts_the_splits_of_a_mean(tmp_path):
    sweep = '"model.kind" = ["logistic", "naive_bayes"]\n"model.alpha" = [1, 2]'
    config = configure(tmp_path, f'[data]\nsource = "iris"\n[sweep]\n{sweep}')
    results = [*made_up(config, lambda _: 0.5), made_up(config, lambda _: None)[0]]
    page = render(config, results)["report.html"].decode()
    assert re.findall(r"<td>naive_bayes</td>\s*<td>(.)</td>", page) == ["-"]
    assert "(1 of 2 splits)" in page
    assert "These are the best" not in page


def test_notes_that_count_cells_come_from_the_run_with_most_rows(tumours):
    results = [
        run._replace(n_train=n, detail=run.detail._replace(notes=[f"filled {n}"], log_odds=None))
        for run, n in zip(tumours[1], (90, 10), strict=True)
    ]
    assert re.findall(rb"filled \d+", render(tumours[0], results)["report.html"]) == [b"filled 90"]


SWEPT = {
    "seed": [0, 2**62],
    "data.drop": [[], ["<b>", "a\x07"]],
    "model.kind": ["logistic", "naive_bayes"],
    "model.alpha": [0, 1e-300, 1e308, 1e308],
}


@pytest.mark.parametrize("keys", [*itertools.combinations(SWEPT, 1), tuple(SWEPT)], ids=" ".join)
def test_any_kind_of_key_can_be_swept(tmp_path, keys):
    lines = [f'"{key}" = {json.dumps(SWEPT[key])}' for key in keys]
    config = configure(tmp_path, "\n".join(['[data]\nsource = "iris"\n[sweep]', *lines]))
    files = render(config, made_up(config, lambda settings: 0.5 + (settings.seed > 0) / 4))
    assert figure_names(files) == OF_A_SWEEP
    shown = " ".join(texts(files, "sweep_log_loss"))
    assert [key for key in keys if key.rpartition(".")[2] not in shown] in ([], ["model.kind"])
    assert ("naive_bayes" in shown) == ("model.kind" in keys)
    assert (rb"[&lt;b&gt;, a\x07]" in files["report.html"]) == ("data.drop" in keys)


def test_a_sweep_without_a_metric_has_no_figure(tmp_path):
    config = configure(tmp_path, '[data]\nsource = "iris"\n[sweep]\nseed = [1, 2]')
    assert list(render(config, made_up(config, lambda _: None))) == ["report.html"]
