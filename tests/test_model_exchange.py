"""A model from an estimator, ``fit`` or ``run`` predicts alike through `load` and ``predict``."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss
from support.cases import DATA, TINY_X, TINY_Y, synthetic
from support.command import run
from support.table_commands import call, fit

import jaxlogreg as jlr

pytestmark = pytest.mark.filterwarnings("ignore:left out", "ignore:filled missing")

X, Y = synthetic(0, 150, 5, 3)
TABLE = pd.DataFrame(
    {
        "key": [f"p{row}" for row in range(150)],
        "dose": np.where(X[:, 0] > 1, np.nan, 1e4 * X[:, 0]),
        "smoker": X[:, 1] > 0,
        "site": np.array(["east", "Zürich", None, "west"])[np.digitize(X[:, 2], [-0.5, 0, 0.5])],
        "day": (19_000 + 50 * X[:, 3]).astype("M8[D]"),
        "grade": np.digitize(X[:, 4], [-0.5, 0.5]) * 5,
        "ill": (Y > 0).astype(int),
        "kind": np.array(["ant", "bee", "cat"])[Y],
    }
)


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)


def assert_predict_agrees(path, model, frame):
    ended = call("predict", path, "table.csv")
    header, *rows = ended.rows
    order = [header.index(f"p_{label}") - 1 for label in model.classes_]
    assert_allclose(ended.probabilities[:, order], model.predict_proba(frame), rtol=0, atol=1e-8)
    assert [row[0] for row in rows] == list(map(str, model.predict(frame)))


@pytest.mark.parametrize(
    ("model", "frame", "label"),
    [
        (jlr.LogisticRegression(), TABLE.iloc[:, 5::-1], "ill"),
        (jlr.LogisticRegression(), TABLE[["grade", "smoker"]], "kind"),
        (jlr.LogisticRegressionCV(alphas=[1.0], cv=2), TABLE[["site", "day"]], "smoker"),
        (jlr.GaussianNB(), TABLE.iloc[:, :6].astype({"grade": "category"}), "kind"),
    ],
)
def test_a_saved_estimator_predicts_on_the_command_line(model, frame, label):
    jlr.save(model.fit(frame, TABLE[label]), "model.json")
    assert_predict_agrees("model.json", model, frame)


def test_the_command_line_matches_columns_by_name():
    Path("new.csv").write_text("b,a\n1,5\n")
    found = call("predict", DATA / "model_format_1.json", "new.csv").probabilities
    assert_allclose(found[0, 1], 0.411598188, rtol=1e-5)
    Path("new.csv").write_text("b\n1\n")
    assert "'a'" in call("predict", DATA / "model_format_1.json", "new.csv").error()
    jlr.save(jlr.LogisticRegression().fit(TINY_X, TINY_Y), "model.json")
    Path("new.csv").write_text("x1,x0\n1,5\n")
    assert_allclose(call("predict", "model.json", "new.csv").probabilities, found)


@pytest.mark.parametrize(
    ("label", "options"),
    [
        ("kind", "--drop ill --categorical grade"),
        ("ill", "--drop kind --positive 0 --offset grade"),
        ("smoker", "--alpha 0 --drop kind"),
    ],
)
def test_a_model_from_fit_loads_as_an_estimator(label, options):
    ended = fit("table.csv", label, *options.split())
    assert ended.code == 0, ended.err
    model = jlr.load("model.json")
    assert model.classes_.tolist() == sorted(set(TABLE[label].tolist()))
    for frame in (TABLE, pd.read_csv("table.csv").iloc[:, ::-1], pl.read_csv("table.csv")):
        assert_predict_agrees("model.json", model, frame)
    jlr.save(model, "again.json")
    assert_predict_agrees("again.json", model, TABLE)


@pytest.mark.parametrize(
    "setting", ["model.alpha=2", "features.degree=2", "model.kind=naive_bayes", "train.method=adam"]
)
def test_a_model_from_run_loads_as_an_estimator(setting):
    TABLE.drop(columns="ill").to_csv("table.csv", index=False)
    config = '[data]\nsource = "table.csv"\nlabel = "kind"\ntest_fraction = 0'
    (record,) = run(config, "--set", setting)
    model = jlr.load("out/model.json")
    assert_predict_agrees("out/model.json", model, TABLE)
    found = log_loss(TABLE.kind, model.predict_proba(TABLE))
    assert_allclose(found, record["train"]["log_loss"], rtol=1e-6)
    assert len(model.get_feature_names_out()) == model.params_[setting.endswith("bayes")].shape[1]
