"""``jaxlogreg infer``, against R's answers."""

import numpy as np
import pandas as pd
import pytest
from support.cases import TINY_Y, A, B, answers
from support.table_commands import call, path_of


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def infer(data, label, *arguments):
    if isinstance(data, pd.DataFrame):
        data.to_csv("data.csv", index=False)
    return call(
        "infer",
        path_of(data) if isinstance(data, str) else "data.csv",
        "--label",
        label,
        *arguments,
    )


def column(document, *names):
    return np.squeeze([[term[name] for name in names] for term in document["terms"]])


def housing():
    frame = pd.read_csv(path_of("housing"))
    return frame.assign(satisfaction=frame["satisfaction"] == "High")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("birthwt", ["birthwt", "low"]),
        ("menarche_counts", ["menarche", "menarche", "--trials=total"]),
        ("titanic", ["titanic", "survived"]),
        ("pima_offset", ["pima", "diabetes", "--offset=pedigree"]),
        ("housing_frequency", [housing(), "satisfaction", "--weights=freq"]),
    ],
)
def test_the_table_is_rs(name, arguments):
    found, expected = infer(*arguments, "--json").json, answers("glm")[name]
    assert list(column(found, "term")) == ["intercept", *expected["columns"]]
    for ours, theirs in {"coef": "coef", "std_err": "se", "z": "z", "p_value": "p"}.items():
        np.testing.assert_allclose(column(found, ours), expected[theirs], rtol=1e-6)
    np.testing.assert_allclose(column(found, "lower", "upper"), expected["wald_ci"], rtol=1e-6)
    np.testing.assert_allclose(column(found, "odds_ratio"), np.exp(expected["coef"]), rtol=1e-6)
    for measure in ("log_likelihood", "deviance", "null_deviance", "aic"):
        assert found[measure] == pytest.approx(expected[measure], rel=1e-6)


def test_profile_intervals_and_robust_errors():
    expected = answers("glm")["birthwt"]
    profiled = infer("birthwt", "low", "--json", "--intervals=profile").json
    np.testing.assert_allclose(
        column(profiled, "lower", "upper"), expected["profile_ci"], rtol=1e-5
    )
    robust = infer("birthwt", "low", "--json", "--robust", "--level=0.5").json
    np.testing.assert_allclose(column(robust, "std_err"), expected["se_hc0"], rtol=1e-6)
    upper = np.add(expected["coef"], 0.6744897502 * np.array(expected["se_hc0"]))
    np.testing.assert_allclose(column(robust, "upper"), upper, rtol=1e-5)


def test_clusters():
    expected, label = answers("glm")["boston_clustered"], pd.read_csv(path_of("boston")).columns[-1]
    features = ",".join(expected["columns"])
    found = infer("boston", label, "--features", features, "--clusters=tax", "--json").json
    assert found["n_clusters"] == 66
    np.testing.assert_allclose(column(found, "std_err"), expected["cluster"]["se_adjusted"], 1e-6)


def test_the_table_goes_to_stdout_and_the_rows_left_out_to_stderr():
    ended = infer("titanic", "survived")
    assert "'survived' against 'died'" in ended.out
    assert "odds ratio" in ended.out
    assert "263" in ended.err


def test_a_baseline_moves_the_contrasts():
    expected = answers("glm")["birthwt"]
    coef = dict(zip(["intercept", *expected["columns"]], expected["coef"], strict=True))
    found = infer("birthwt", "low", "--baseline=Race=white", "--json").json
    found = dict(zip(column(found, "term"), column(found, "coef"), strict=True))
    assert found["race=black"] == pytest.approx(-coef["race=white"], rel=1e-6)
    assert found["race=other"] == pytest.approx(coef["race=other"] - coef["race=white"], rel=1e-5)


def test_a_baseline_for_the_label():
    counts = {("p", 0): 4, ("q", 0): 2, ("r", 0): 1, ("p", 1): 1, ("q", 1): 3, ("r", 1): 6}
    frame = pd.DataFrame([(*cell, n) for cell, n in counts.items()], columns=["y", "x", "n"])
    found = infer(frame, "y", "--weights=n", "--baseline=y=r", "--json").json
    assert (found["classes"], list(column(found, "class"))) == (["r", "p", "q"], [*"ppqq"])
    np.testing.assert_allclose(column(found, "odds_ratio"), [4, 1 / 24, 2, 1 / 4], rtol=1e-6)


def test_the_positive_class_turns_the_signs():
    found = infer("birthwt", "low", "--positive=0", "--json").json
    assert found["classes"] == ["1", "0"]
    np.testing.assert_allclose(-column(found, "coef"), answers("glm")["birthwt"]["coef"], rtol=1e-6)


def test_separation_names_the_column_and_firth_survives_it():
    frame = pd.DataFrame({"exposed": [0] * 6 + [1] * 4, "y": [0] * 4 + [1] * 6})
    message = infer(frame, "y").error(code=1)
    assert all(word in message for word in ("separation", "'exposed'", "--firth"))
    found = infer(frame, "y", "--firth", "--json").json
    assert (found["method"], found["intervals"]) == ("firth", "profile")
    np.testing.assert_allclose(column(found, "odds_ratio"), [5 / 9, 16.2], rtol=1e-6)


def test_a_class_that_has_no_complete_row_is_named():
    frame = pd.DataFrame({"x": [1, None, 3], "y": ["well", "ill", "well"]})
    assert "all complete rows have 'well'" in infer(frame, "y").error()


def test_a_redundant_column_is_null_in_json():
    found = infer(pd.DataFrame({"a": A, "b": B, "c": 1 - B, "y": TINY_Y}), "y", "--json").json
    assert (found["not_estimable"], found["terms"][3]["coef"]) == (["c"], None)
    assert found["terms"][1]["std_err"] == pytest.approx(0.304968575, rel=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["birthwt", "low", "--baseline=race"], "COLUMN=LEVEL"),
        (["birthwt", "low", "--baseline=race=whyte"], "'white'"),
        (["birthwt", "low", "--baseline=rcae=white"], "'race'"),
        (["birthwt", "low", "--baseline=ftv=1"], "--categorical"),
        (["birthwt", "low", "--baseline=low=2"], "no class '2'"),
        (["birthwt", "low", "--firth", "--robust"], "--robust"),
        (["birthwt", "low", "--intervals=profile", "--clusters=race"], "--clusters"),
        (["birthwt", "low", "--level=95"], "--level"),
        (["penguins", "species", "--firth"], "two classes"),
    ],
)
def test_a_mistake_is_one_line(arguments, cause):
    ended = infer(*arguments)
    assert cause in ended.error()
    assert len(ended.err.splitlines()) == 1
