"""``jaxlogreg fit``, against answers found with pandas, NumPy and scikit-learn."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from support import oracle
from support.cases import PLAIN, RIDGE, TINY_Y, A, B
from support.table_commands import call, design, fit, mixed_table, path_of

import jaxlogreg as jlr
from jaxlogreg.evaluation.splits import stratified_split
from jaxlogreg.experiments import settings as config
from jaxlogreg.workflows.fit.settings import Settings


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"a": A, "b": B, "y": TINY_Y}).to_csv("tiny.csv", index=False)


def saved(frame, name="data.csv"):
    frame.to_csv(name, index=False)
    return name


@pytest.mark.parametrize("name", ["titanic", "penguins", "house_votes", "birthwt"])
def test_real_files_go_through_fit_and_predict(name):
    frame = pd.read_csv(path_of(name))
    label = frame.columns[-1]
    classes, y = np.unique(frame.pop(label).astype(str), return_inverse=True)
    ended = fit(path_of(name), label)
    assert ended.code == 0
    assert "held-out" in ended.out
    assert ("median" in ended.err) == frame.select_dtypes("number").isna().any(axis=None)

    expected = oracle.newton(design(frame), y, len(classes), alpha=1.0)
    expected = np.c_[1 - expected, expected] if len(classes) == 2 else expected
    predicted = call("predict", "model.json", path_of(name))
    header, *rows = predicted.rows
    assert header == ["prediction", *(f"p_{each}" for each in classes)]
    np.testing.assert_allclose(predicted.probabilities, expected, atol=1e-6)
    assert [row[0] for row in rows] == list(classes[expected.argmax(axis=1)])
    np.testing.assert_allclose(jlr.load("model.json").predict_proba(frame), expected, atol=1e-6)


def test_held_out_scores_learn_nothing_from_the_held_out_rows():
    frame = pd.read_csv(path_of("titanic"))
    y = (frame.pop("survived") == "survived").to_numpy(int)
    train, test = stratified_split(y, 0.4, 7)
    X = design(frame, frame.iloc[train])
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X[train], y[train])
    p = peer.predict_proba(X[test])[:, 1]
    found = fit(path_of("titanic"), "survived", "--json", "--seed=7", "--test-fraction=0.4").json
    assert (found["n_rows"], found["test"]["n_rows"]) == (1309, len(test))
    assert found["test"]["log_loss"] == pytest.approx(metrics.log_loss(y[test], p), rel=1e-6)
    assert found["test"]["accuracy"] == pytest.approx(np.mean((p >= 0.5) == y[test]))
    assert found["test"]["roc_auc"] == pytest.approx(metrics.roc_auc_score(y[test], p))


def test_coefficients_are_in_the_files_units_and_ranked_in_standard_ones():
    data = saved(pd.DataFrame({"b": B / 1000, "a": 2e6 + 5e4 * A, "y": TINY_Y}))
    found = fit(data, "y", "--alpha=0", "--json").json
    assert found["features"] == ["b", "a"]
    np.testing.assert_allclose(found["coef"], [-1006.157172, 9.12312158e-6], rtol=1e-5)
    assert found["intercept"] == pytest.approx(-20.25289135, rel=1e-5)
    text = fit(data, "y", "--alpha=0").out
    assert 0 < text.index("9.1231e-06") < text.index("-1006.2")


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        (["--alpha=0"], PLAIN),
        (["--no-standardize"], RIDGE),
        (["--no-standardize", "--l1-ratio=1"], ([0.362858589, 0], -1.995722239)),
        (["--alpha=0", "--positive=0"], (-np.array(PLAIN[0]), -PLAIN[1])),
    ],
)
def test_known_fits(arguments, answer):
    found = fit("tiny.csv", "y", "--json", *arguments).json
    np.testing.assert_allclose([*found["coef"], found["intercept"]], np.r_[*answer], rtol=1e-5)


def test_weights_and_trials_are_copies_of_rows():
    frame = mixed_table(0, 120).dropna()
    frame["n"] = np.arange(len(frame)) % 4
    copies = frame.loc[frame.index.repeat(frame["n"])].drop(columns="n")
    expected = fit(saved(copies), "label", "--json").json
    weighted = fit(saved(frame), "label", "--weights=n", "--json").json
    frame["label"] = frame["n"] * (frame["label"] == "bee")
    counted = fit(saved(frame), "label", "--trials=n", "--json").json
    for found in (weighted, counted):
        assert found["objective"] == pytest.approx(expected["objective"], rel=1e-9)
        np.testing.assert_allclose(found["coef"], expected["coef"], rtol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_equal_weights_score_like_none(n_classes):
    frame = mixed_table(1, 300, n_classes).assign(w=2)
    expected = fit(saved(frame), "label", "--drop=w", "--json").json["test"]
    found = fit("data.csv", "label", "--weights=w", "--alpha=2", "--json").json["test"]
    assert found == pytest.approx({name: expected[name] for name in found}, rel=1e-5)


def test_an_offset_is_fitted_and_needed_to_predict():
    frame = pd.DataFrame({"a": A, "b": B, "y": TINY_Y})
    assert fit("tiny.csv", "y", "--offset=b").code == 0
    expected = oracle.newton(design(frame[["a"]]), TINY_Y, alpha=1.0, offset=B)
    found = call("predict", "model.json", "tiny.csv").probabilities[:, 1]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert "'b'" in call("predict", "model.json", saved(frame[["a"]])).error()


def test_clusters_are_held_out_whole():
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(40), 10)
    frame = pd.DataFrame({"site": [f"s{k}" for k in site], "y": site % 2, "x": rng.random(400)})
    data = saved(frame.assign(group=frame["site"]))
    leaky = fit(data, "y", "--drop=group", "--json").json["test"]
    honest = fit(data, "y", "--clusters=group", "--json").json["test"]
    assert (leaky["accuracy"], honest["n_rows"]) == (1, 100)
    assert honest["accuracy"] < 0.7


def test_cross_validation_scores_each_alpha_as_scikit_learn_does():
    frame = mixed_table(2, 200)
    found = fit(saved(frame), "label", "--alpha=cv", "--test-fraction=0", "--json").json
    tuning, y = found["cross_validation"], (frame.pop("label") == "bee").to_numpy(int)
    best = int(np.argmin(tuning["log_loss"]))
    assert 0 < best < len(tuning["alphas"]) - 1
    assert found["settings"]["alpha"] == tuning["alphas"][best]

    X, p = design(frame), np.empty(len(y))
    shuffled = np.random.default_rng(0).permutation(len(y))
    deck = shuffled[np.argsort(y[shuffled], kind="stable")]
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-12)
    weight = np.full(len(y), 1 / tuning["alpha"])  # Its penalty is 1.
    for test in (deck[fold::5] for fold in range(5)):
        train = np.setdiff1d(deck, test)
        p[test] = peer.fit(X[train], y[train], weight[train]).predict_proba(X[test])[:, 1]
    assert tuning["log_loss"][best] == pytest.approx(metrics.log_loss(y, p), rel=1e-5)
    final = call("predict", "model.json", "data.csv").probabilities
    np.testing.assert_allclose(final, peer.fit(X, y, weight).predict_proba(X), atol=1e-6)


def test_separation_is_named_and_leaves_an_earlier_model_whole():
    Path("model.json").write_text("earlier")
    frame = pd.DataFrame({"exposed": [0] * 6 + [1] * 4, "y": [0] * 4 + [1] * 6})
    message = fit(saved(frame), "y", "--alpha=0").error(code=1)
    assert all(word in message for word in ("separation", "'exposed'", "--alpha"))
    assert Path("model.json").read_text() == "earlier"


def test_dependent_columns_are_named():
    ended = fit(saved(pd.DataFrame({"a": A, "b": B, "c": 1 - B, "y": TINY_Y})), "y", "--alpha=0")
    assert ended.code == 0
    assert "'c'" in ended.err


def test_too_few_rows_to_hold_out_still_give_a_model():
    ended = fit(saved(pd.DataFrame({"x": [1.0, 2.0], "y": ["a", "b"]})), "y", "--json")
    assert ended.json["test"] is None
    assert "no held-out scores" in ended.err


def test_classes_with_one_row_or_no_weight_are_named():
    frame = pd.DataFrame({"x": range(22), "y": ["no", "yes"] * 10 + ["yse", "maybe"]})
    ended = fit(saved(frame.assign(w=[1] * 21 + [0])), "y", "--weights=w")
    assert "misspelt: 'yse'" in ended.err
    assert "with weight: 'maybe'" in ended.err
    assert (
        "have 'yes'" in fit(saved(frame.assign(w=[0, 1] * 10 + [0, 0])), "y", "--weights=w").error()
    )


def test_names_reach_the_terminal_as_text():
    name = "[red]x[/red] \x1b[2J :smile:"
    ended = fit(saved(pd.DataFrame({name: A, "y": np.where(TINY_Y, "[/b]", "[b]")})), "y")
    assert "[red]x[/red] \\x1b[2J :smile:" in ended.out
    assert (ended.out + ended.err).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv", "y"], "absent.csv"),
        (["tiny.csv", "z"], "'z'"),
        (["tiny.csv", "y", "--alpha=-1"], "--alpha"),
        (["tiny.csv", "y", "--alpha=nan"], "--alpha"),
        (["tiny.csv", "y", "--test-fraction=1"], "--test-fraction"),
        (["tiny.csv", "y", "--memory=lots"], "--memory"),
        (["tiny.csv", "y", "--drop=a,b"], "column"),
        (["tiny.csv", "y", "--out=nowhere/model.json"], "nowhere"),
        (["tiny.csv", "y", "--out=."], "folder"),
        (["tiny.csv", "y", "--out=-"], "--out"),
        ([path_of("penguins"), "species", "--offset=year"], "two classes"),
    ],
)
def test_a_mistake_is_one_line(arguments, cause):
    ended = fit(*arguments)
    assert cause in ended.error()
    assert len(ended.err.splitlines()) == 1
    assert [path.name for path in Path().iterdir()] == ["tiny.csv"]


@pytest.mark.parametrize("link", [os.link, os.symlink, None])
def test_the_model_never_overwrites_the_data(link):
    before = Path("tiny.csv").read_bytes()
    if link:
        link("tiny.csv", "other.csv")
    assert "overwrite" in fit("tiny.csv", "y", out="other.csv" if link else "./tiny.csv").error()
    assert Path("tiny.csv").read_bytes() == before


def test_the_defaults_are_those_of_a_config():
    found = config.Settings.model_validate({"data": {"source": "wdbc"}})
    model, fraction = found.model, found.data.test_fraction
    assert Settings() == (
        model.alpha,
        model.l1_ratio,
        found.features.standardize,
        fraction,
        found.seed,
    )
