"""`save` and `load`: exact round trips, old files, damaged files, and the commands' models."""

import copy
import datetime
import enum
import json
import os
import pickle
import re
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from support.cases import DATA, TINY_X, TINY_Y, A, B, synthetic

import jaxlogreg as jlr
from jaxlogreg.files.model_file import read_model
from jaxlogreg.inputs.frames.reading import read_frame_for

KEPT, ENCODED = DATA / "model_format_1.json", DATA / "model_format_1_encoded.json"
X, Y = synthetic(0, 60, 3, 3)
MIXED = pd.DataFrame({"dose": np.where(X[:, 0] > 1, np.nan, X[:, 0]), "smoker": X[:, 1] > 0})
MIXED["site"] = np.array(["é\n", 'a "b"', "=1", None])[np.arange(60) % 4]
MIXED["day"] = pd.to_datetime(19_000 + 50 * X[:, 2], unit="D")
MIXED["key"] = [f"p{row}" for row in range(60)]
NEW = pd.DataFrame(
    {
        "day": pd.to_datetime(["1970-01-21", None, "1970-01-11"]),
        "exposure": [0, 0.5, 1],
        "site": ["east", None, "west"],
        "dose": [1, 6, None],
    }
)
NEW_LOGITS = np.array([-1.5 - 0.5 + 0.5, -1.5 - 1 + 2 + 0.5, -1.5 + 0.5 + 0.5 - 3 + 1])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def round_trip(model, path):
    jlr.save(model, path)
    written = path.read_bytes()
    loaded = jlr.load(str(path))
    jlr.save(loaded, path)
    assert path.read_bytes() == written
    return loaded


@pytest.mark.filterwarnings("ignore:left out", "ignore:filled missing")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "X",
    [
        X * [1e-9, 1, 1e9],
        sparse.csr_array(X),
        pl.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0}),
        MIXED,
        MIXED.set_axis(range(5), axis=1),
    ],
    ids=["array", "sparse", "numbers", "mixed", "numbered columns"],
)
@pytest.mark.parametrize(
    "model",
    [
        jlr.LogisticRegression(C=2, l1_ratio=0.5, class_weight={0: 2.0}, fit_intercept=False),
        jlr.LogisticRegressionCV(alphas=[3, 1], cv=2),
        jlr.LogisticRegressionCV(Cs=2, cv=2, use_legacy_attributes=True),
        jlr.GaussianNB(),
        jlr.GaussianNB(shared_variance=True),
    ],
    ids=["logistic", "cv", "legacy cv", "bayes", "shared bayes"],
)
def test_a_round_trip_is_exact(model, X, n_classes, path):
    model = clone(model).fit(X, Y % n_classes)
    loaded = pickle.loads(pickle.dumps(round_trip(model, path)))
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    for name in vars(model).keys() - {"encoder_", "coefs_paths_", "scores_"}:
        if name.endswith("_"):
            assert_array_equal(getattr(loaded, name), getattr(model, name), name, strict=True)
    for method in ("predict", "predict_proba", "predict_log_proba"):
        assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X), strict=True)
    assert_array_equal(loaded.get_feature_names_out(), model.get_feature_names_out())
    assert_array_equal(loaded.fit(X, Y % n_classes).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-1, 2**63 - 1]),
        np.array([7, 2**64 - 1], np.uint64),
        np.array([-3, 5], np.int8),
        np.array([0, 2], np.float32),
        np.array(["0", "1"]),
        np.array([b"\xff", b"a"]),
        np.array(["2020-01-01", "2021-01-01T00:00:00.000000001"], "M8[ns]"),
        np.array([1, 2], "m8[h]"),
        *(
            np.array(pair, object)
            for pair in [
                ("false", "true"),
                ("", "\ud800 ☃\0"),
                (b"\0", b"\xfe"),
                (1, 10**30),
                (Decimal("1.10"), Decimal(2)),
                (Fraction(1, 3), Fraction(2)),
                (datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)),
                (pd.Timestamp(2020, 1, 1, tz="Asia/Tokyo"), pd.Timestamp(2021, 1, 1, tz="UTC")),
                (datetime.time(9), datetime.time(17, 30)),
                (datetime.timedelta(1), datetime.timedelta(2, 0, 1)),
                (UUID(int=1), UUID(int=2)),
            ]
        ),
    ],
    ids=lambda classes: f"{classes.dtype}-{type(classes[0]).__name__}",
)
def test_labels_keep_their_type(classes, path):
    model = jlr.LogisticRegression().fit(TINY_X, classes[TINY_Y])
    found, expected = round_trip(model, path).predict(TINY_X), model.predict(TINY_X)
    assert found.dtype == expected.dtype
    assert found.tolist() == expected.tolist()
    assert isinstance(expected[0], type(found[0]))


def test_what_is_code_is_not_saved(path):
    model = jlr.LogisticRegressionCV(
        alphas=[1.0], cv=KFold(2), random_state=np.random.RandomState()
    )
    jlr.save(model.fit(X, Y), path)
    loaded = jlr.load(path)
    assert (loaded.cv, loaded.random_state, loaded.alpha_) == (None, None, 1)
    assert np.inf == round_trip(jlr.LogisticRegression(C=np.inf).fit(TINY_X, TINY_Y), path).C


def test_a_class_without_weight_and_coefficients_set_by_hand(path):
    model = jlr.LogisticRegression().fit(X, Y, Y != 1)
    assert not round_trip(model, path).predict_proba(X)[:, 1].any()
    loaded = jlr.load(KEPT)
    loaded.coef_ = np.array([[5e-324, 1 / 3]])
    assert round_trip(loaded.sparsify(), path).coef_.tolist() == [[5e-324, 1 / 3]]


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    model = jlr.LogisticRegression().fit(TINY_X, TINY_Y)
    jlr.save(model, path)
    earlier = path.read_bytes()
    colours = np.array(list(enum.Enum("Colour", ["BLUE", "RED"])))
    broken = copy.deepcopy(model)
    broken.coef_[0, 0] = np.nan
    for given, error, message in [
        (jlr.GaussianNB(), NotFittedError, "not fitted"),
        (make_pipeline(model), TypeError, "not sklearn.pipeline.Pipeline"),
        (clone(model).fit(TINY_X, colours[TINY_Y]), ValueError, "labels of type Colour"),
        (broken, ValueError, "coef must be finite"),
    ]:
        with pytest.raises(error, match=message):
            jlr.save(given, path)

    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left on device: .*model\.json'"):
        jlr.save(jlr.load(KEPT), path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (earlier, [path])


def test_a_save_follows_a_link_and_keeps_the_permissions(path):
    path.touch(0o600)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    jlr.save(jlr.load(KEPT), link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert_array_equal(jlr.load(path).coef_, jlr.load(KEPT).coef_)


def test_a_file_of_format_1_gives_its_answer_for_good():
    model, row = jlr.load(KEPT), pd.DataFrame({"a": [5], "b": [1]})
    assert_allclose(model.predict_proba(row)[0, 1], 0.411598188, rtol=1e-5)
    assert (model.classes_.tolist(), model.feature_names_in_.tolist()) == ([0, 1], ["a", "b"])
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict_proba(row[["b", "a"]])
    assert_allclose(
        model.coef_, clone(model).fit(pd.DataFrame({"a": A, "b": B}), TINY_Y).coef_, 1e-5
    )


def test_an_encoded_file_of_format_1_means_what_the_manual_says(path):
    saved = read_model(ENCODED)
    chosen, shares = saved.predict(read_frame_for(saved.encoder, NEW), NEW.exposure.to_numpy())
    assert_allclose(shares[:, 1], expit(NEW_LOGITS))
    assert saved.classes[chosen].tolist() == ["well", "ill", "well"]
    for model in (jlr.load(ENCODED), round_trip(jlr.load(ENCODED), path)):
        assert (model.classes_.tolist(), model.alpha) == (["ill", "well"], 2)
        with pytest.warns(UserWarning, match="median: 1 in 'day'$"):
            found, labels = model.predict_proba(NEW), model.predict(NEW.assign(exposure=0.5))
        assert_allclose(found[:, 0], expit(NEW_LOGITS))
        assert labels.tolist() == ["ill", "ill", "well"]  # The first has a probability of 0.27.
        with pytest.raises(ValueError, match="column named 'exposure'"):
            model.predict(NEW[:1].drop(columns="exposure"))
    assert read_model(path).classes.tolist() == ["well", "ill"]


def test_reading_needs_neither_jax_nor_scikit_learn():
    script = f"""
import sys
from jaxlogreg.files.model_file import read_model
read_model({str(ENCODED)!r})
assert not {{"jax", "sklearn"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_newer_format_is_refused_with_both_numbers(path):
    path.write_text(KEPT.read_text().replace('"format": 1', '"format": 37'))
    with pytest.raises(ValueError, match=r"has format 37, .* up to format 1;"):
        jlr.load(path)


def test_a_file_cut_anywhere_is_refused(path):
    size = path.write_bytes(KEPT.read_bytes().strip())
    while size:
        os.truncate(path, size := size - 1)
        with pytest.raises(ValueError, match=r"model\.json is (empty|truncated)"):
            jlr.load(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({"coef": [1]}), "is not a jaxlogreg model file"),
        (b'{"runs": []}', "is not a jaxlogreg model file"),
        (b'{"a": "\xff"}', "not valid JSON"),
        (b'{"a":' * 100_000, "not valid JSON"),
        (ENCODED.read_bytes().replace(b"-1.5", b"NaN"), "it holds NaN"),
        (ENCODED.read_bytes().replace(b"-1.5", b"1e999"), "intercept must be finite"),
        (ENCODED.read_bytes().replace(b", -3.0", b""), r"coef must be of shape \[5\], not \[4\]"),
        (ENCODED.read_bytes().replace(b'"offset"', b'"offsed"'), "offset must be present"),
    ],
    ids=range(8),
)
def test_other_files_are_refused(content, message, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        jlr.load(path)


def damaged(value):
    """Yield copies of a document in which one value, at any depth, is changed or gone."""
    yield from (None, True, -1, 0, 10**400, 0.5, "a", [], [[1]], ["a", None], {})
    if not isinstance(value, dict | list):
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        shorter = copy.copy(value)
        del shorter[key]
        yield shorter
        for each in damaged(value[key]):
            changed = copy.copy(value)
            changed[key] = each
            yield changed


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("source", ["command", "estimator"])
def test_damage_to_any_field_is_refused_on_loading_or_leaves_a_sound_model(source, path):
    frame = NEW.assign(a=1.0)
    if source == "estimator":
        frame = MIXED[["dose", "site"]]
        jlr.save(jlr.GaussianNB().fit(frame, Y % 2), path)
    original = json.loads((ENCODED if source == "command" else path).read_text())
    refusals, mismatches = [], []
    for document in damaged(original):
        path.unlink(missing_ok=True)  # Overwriting would wait for the disk.
        path.write_text(json.dumps(document))
        try:
            model = jlr.load(path)
        except ValueError as error:
            refusals.append(str(error))
            continue
        try:
            assert_allclose(model.predict_proba(frame[:1]).sum(), 1)
        except ValueError as error:  # The file is now a sound model of other columns.
            mismatches.append(str(error))
    assert len(refusals) > 300
    assert all(message.startswith(str(path)) for message in refusals)
    assert all(re.search("column|feature", message) for message in mismatches)


def test_the_example_in_the_manual_gives_its_answer(path):
    page = (DATA.parents[1] / "docs" / "model-file.md").read_text(encoding="utf-8")
    path.write_text(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    found = jlr.load(path).predict_proba(pd.DataFrame({"site": ["west"], "dose": [6]}))
    assert_allclose(found, [[expit(1), expit(-1)]])
