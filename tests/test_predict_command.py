"""``jaxlogreg predict``."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support.cases import DATA, RIDGE, TINY_X, TINY_Y, A, B
from support.table_commands import call, fit, mixed_table

import jaxlogreg as jlr
from jaxlogreg.workflows import rows

H7 = 0.411598188


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ridge = jlr.LogisticRegression(alpha=1).fit(pd.DataFrame({"a": A, "b": B}), TINY_Y)
    jlr.save(ridge, "model.json")


def predict(text, *arguments, model="model.json"):
    Path("new.csv").write_text(text, encoding="utf-8")
    return call("predict", model, "new.csv", *arguments)


def test_h7_columns_are_matched_by_name():
    assert predict("b,a\n1,5\n").rows[0] == ["prediction", "p_0", "p_1"]
    for text in ("b,a\n1,5\n", "note,B,y,A\nanything,1,?,5\n"):
        assert predict(text).probabilities[0] == pytest.approx([1 - H7, H7], rel=1e-5)
    assert "'a'" in predict("b,c\n1,5\n").error()


def test_h7_after_the_command_fit():
    pd.DataFrame({"a": A, "b": B, "y": TINY_Y}).to_csv("tiny.csv", index=False)
    assert fit("tiny.csv", "y", "--no-standardize").code == 0
    assert predict("b,a\n1,5\n").probabilities[0, 1] == pytest.approx(H7, rel=1e-5)


def test_h20_a_file_of_format_1_and_files_that_cannot_be_read():
    kept = DATA / "model_format_1.json"
    assert predict("b,a\n1,5\n", model=kept).probabilities[0, 1] == pytest.approx(H7, rel=1e-5)
    Path("newer.json").write_text(json.dumps(json.loads(kept.read_text()) | {"format": 97}))
    message = predict("b,a\n1,5\n", model="newer.json").error()
    assert "format 97" in message
    assert "format 1" in message
    Path("cut.json").write_bytes(kept.read_bytes()[:-40])
    assert "truncated" in predict("b,a\n1,5\n", model="cut.json").error()
    assert "absent.json" in predict("b,a\n1,5\n", model="absent.json").error()


def test_many_rows_keep_their_order_and_identifiers(monkeypatch):
    monkeypatch.setattr(rows, "_MOST_CELLS", 100_000)
    X = np.random.default_rng(0).normal(5, 3, (150_000, 2)).round(2)
    keys = np.char.zfill(np.arange(len(X))[::-1].astype(str), 7)
    text = "a,key,b\n" + "".join(map("{},{},{}\n".format, X[:, 0], keys, X[:, 1]))
    ended = predict(text, "--id=key", "--out=out.csv")
    assert (ended.code, ended.out) == (0, "")
    found = pd.read_csv("out.csv", dtype={"key": str})
    assert list(found) == ["key", "prediction", "p_0", "p_1"]
    assert list(found["key"]) == list(keys)
    np.testing.assert_allclose(found["p_1"], expit(X @ RIDGE[0] + RIDGE[1]), atol=1e-5)
    assert list(found["prediction"]) == list(found["p_1"] > 0.5)


def test_gaps_and_unseen_levels_keep_their_rows_and_are_reported():
    frame = mixed_table(0, 200)
    frame.to_csv("train.csv", index=False)
    learnt = fit("train.csv", "label", "--json").json
    coef = dict(zip(learnt["features"], learnt["coef"], strict=True))
    ended = predict("shade,a,b,c\nmid,1,5e5,0\nmauve,1,5e5,0\nmid,,5e5,0\n")
    base = learnt["intercept"] + 5e5 * coef["b"]
    filled = frame["a"].median() * coef["a"] + coef["a missing"]
    effects = [coef["a"] + coef["shade=mid"], coef["a"], filled + coef["shade=mid"]]
    np.testing.assert_allclose(ended.probabilities[:, 1], expit(base + np.array(effects)))
    assert "'mauve'" in ended.err
    assert "1 in 'a'" in ended.err


def test_a_row_without_an_answer_is_blank():
    ended = predict("a,b\n5,1\n,1\n5,1\n")
    assert [bool(row[0]) for row in ended.rows[1:]] == [True, False, True]
    assert ended.rows[2] == ["", "", ""]
    assert "1 row blank" in ended.err


def test_no_rows_give_only_the_header():
    assert predict("a,b\n").rows == [["prediction", "p_0", "p_1"]]


def test_threshold():
    chosen = [predict("a,b\n5,1\n", "--threshold", each).rows[1][0] for each in (0.41, 0.42)]
    assert chosen == ["1", "0"]


def test_naive_bayes_and_unnamed_columns():
    model = jlr.GaussianNB().fit(TINY_X, TINY_Y)
    jlr.save(model, "model.json")
    np.testing.assert_allclose(predict("p,q\n5,1\n").probabilities, model.predict_proba([[5, 1]]))


def test_no_cell_is_a_formula():
    labels = np.where(TINY_Y, "=1+1", "-1")
    jlr.save(jlr.LogisticRegression().fit(pd.DataFrame({"a": A}), labels), "model.json")
    keys = ["=SUM(A1)", "@x", "+a", "-2.5", 'say "hi", twice', "two\nlines", "NA", "東京"]
    text = pd.DataFrame({"=key": keys, "a": [100, -100] * 4}).to_csv(index=False)
    header, *lines = predict(text, "--id", "=key").rows
    assert header == ["'=key", "prediction", "p_-1", "p_=1+1"]
    assert [row[0] for row in lines] == [f"'{key}" for key in keys[:3]] + keys[3:]
    assert [row[1] for row in lines[:2]] == ["'=1+1", "-1"]


@pytest.mark.parametrize("out", ["new.csv", "model.json"])
def test_no_input_is_overwritten(out):
    model = Path("model.json").read_bytes()
    assert "overwrite" in predict("a,b\n5,1\n", "--out", out).error()
    assert (Path("model.json").read_bytes(), Path("new.csv").read_text()) == (model, "a,b\n5,1\n")


def test_a_mistake_leaves_earlier_predictions_whole():
    Path("out.csv").write_text("earlier")
    assert "'five'" in predict("a,b\n5,1\nfive,1\n", "--out=out.csv").error()
    assert Path("out.csv").read_text() == "earlier"
    assert len(list(Path().iterdir())) == 3
