"""Frames with text, booleans, categories and dates, through the estimators and `infer`."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from support.cases import DATA, TINY_X, TINY_Y, A, answers

import jaxlogreg as jlr
from jaxlogreg.files.bundled import bundled_data
from jaxlogreg.inputs.columns import MOST_COLUMNS

RNG = np.random.default_rng(0)
N = 120
SITE, DAY = RNG.choice(["east", "north", "west"], N), RNG.integers(19_000, 19_100, N)
DOSE, SMOKER = RNG.normal(size=N), RNG.uniform(size=N) < 0.4
Y = RNG.logistic(size=N) < DOSE + SMOKER - (SITE == "west") + (DAY - 19_050) / 50
DATES = DAY.astype("datetime64[D]")
CELLS = {"site": SITE.tolist(), "dose": DOSE, "smoker": SMOKER, "day": DATES.tolist()}
FRAME = pd.DataFrame(CELLS)
BY_HAND = np.c_[SITE[:, None] == ["east", "north", "west"], DOSE, SMOKER, DAY]
MODELS = [jlr.LogisticRegression(), jlr.LogisticRegressionCV(alphas=2, cv=2), jlr.GaussianNB()]
STAMPS = pd.to_datetime(DATES)

FORMS = {
    "objects": FRAME.astype(object),
    "nullable": FRAME.assign(day=STAMPS).convert_dtypes(),
    "categorical": FRAME.assign(site=pd.Categorical(SITE, ["east", "far", "north", "west"])),
    "time zone": FRAME.assign(day=STAMPS.tz_localize("UTC").tz_convert("Asia/Tokyo")),
    "periods": FRAME.assign(day=STAMPS.to_period("D")),
    "durations": FRAME.assign(day=pd.to_timedelta(DAY, "D")),
    "all text": FRAME.astype(str).assign(site=np.char.add(SITE, " ")),
    "shuffled index": FRAME.set_axis(RNG.permutation(N)),
    "polars": pl.DataFrame(CELLS),
    "polars categorical": pl.DataFrame(CELLS).cast({"site": pl.Categorical, "day": pl.Datetime}),
    "polars enum": pl.DataFrame(CELLS).cast({"site": pl.Enum(["east", "north", "west"])}),
}


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_frame_gives_the_model_of_its_indicators(model, form):
    expected = clone(model).fit(BY_HAND, Y).predict_proba(BY_HAND)
    model = clone(model).fit(FORMS[form], Y)
    assert_allclose(model.predict_proba(FORMS[form]), expected, atol=1e-9)
    assert_allclose(model.predict_proba(FORMS[form][7:8]), expected[7:8], atol=1e-9)
    assert model.feature_names_in_.tolist() == list(CELLS)
    names = "site=east site=north site=west dose smoker=True day"
    assert model.get_feature_names_out().tolist() == names.split()


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_penguins_as_they_are_against_scikit_learn(read):
    path = bundled_data()["penguins"]
    table = pd.read_csv(path)
    y, numbers = table.pop("species"), table.select_dtypes("number")
    gaps = numbers.isna().loc[:, numbers.isna().any()]
    text = pd.get_dummies(table.drop(columns=numbers.columns).fillna("blank"))
    X = np.c_[numbers.fillna(numbers.median()) - numbers.mean(), gaps, text].astype(float)
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X, y)
    frame = read(path)[list(table.columns)]
    with pytest.warns(UserWarning, match="training median: 2 in 'bill_length_mm'"):
        model = jlr.LogisticRegression().fit(frame, y)
    assert_allclose(model.predict_proba(frame), peer.predict_proba(X), atol=1e-6)


def test_without_a_penalty_no_column_is_redundant():
    model = jlr.LogisticRegression(alpha=0).fit(FRAME, Y)
    assert_allclose(model.coef_[0], jlr.infer(BY_HAND[:, 1:], Y).coef[1:], rtol=1e-5)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_an_identifier_is_left_out(model):
    named = FRAME.assign(key=[f"p{row}" for row in range(N)])
    with pytest.warns(UserWarning, match="'key' as an identifier: it has 120 different values"):
        found = clone(model).fit(named, Y).predict_proba(named.assign(key="new"))
    assert_allclose(found, clone(model).fit(FRAME, Y).predict_proba(FRAME))


def test_unseen_levels_and_new_gaps_are_reported():
    model = jlr.LogisticRegression().fit(FRAME, Y)
    row = BY_HAND[0] * [0, 0, 0, 1, 1, 1]
    with pytest.warns(UserWarning, match=r"'site' has a level unseen .* 1 row \(such as 'south'"):
        found = model.decision_function(FRAME[:1].assign(site="south"))
    assert_allclose(found, model.coef_ @ row + model.intercept_)
    with pytest.warns(UserWarning, match="training median: 1 in 'dose'"):
        found = model.predict_proba(FRAME[:1].assign(dose=None))
    assert_allclose(found, model.predict_proba(FRAME[:1].assign(dose=np.median(DOSE))))


def test_a_weight_is_a_number_of_copies():
    frame, weight = FRAME.assign(dose=np.where(DAY % 7, DOSE, np.nan)), DAY % 3 * (SITE != "east")
    rows = np.repeat(np.arange(N), weight)
    with pytest.warns(UserWarning, match="median"):
        weighted, repeated = (
            jlr.LogisticRegression().fit(*arguments)
            for arguments in ((frame, Y, weight), (frame.iloc[rows], Y[rows]))
        )
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-6)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_many_levels_give_the_model_of_dense_indicators(model):
    shop = np.arange(1200) % 100
    frame = pd.DataFrame({"shop": pd.Categorical(shop), "dose": np.tile(DOSE, 10)})
    X, y = np.c_[np.eye(100)[shop], frame.dose], np.tile(Y, 10)
    model = clone(model).fit(frame, y)
    assert model.encoder_.prefers_sparse
    assert_allclose(model.predict_proba(frame), clone(model).fit(X, y).predict_proba(X), atol=2e-6)


def test_model_selection_and_partial_fit():
    model = jlr.LogisticRegression()
    assert_allclose(cross_val_score(model, FRAME, Y), cross_val_score(model, BY_HAND, Y))
    bayes = jlr.GaussianNB().partial_fit(FRAME[:50], Y[:50], [False, True])
    bayes.partial_fit(FRAME[50:], Y[50:])
    assert_allclose(bayes.theta_, jlr.GaussianNB().fit(BY_HAND, Y).theta_)
    with pytest.raises(ValueError, match="every level, but lacked 'south' in column 'site'"):
        bayes.partial_fit(FRAME.assign(site="south"), Y)


def test_text_in_an_arrow_table_is_named():
    table = pa.table({"dose": DOSE, "site": SITE})
    with pytest.raises(ValueError, match="column 'site' of X must hold numbers"):
        jlr.LogisticRegression().fit(table, Y)


def test_numbers_alone_never_meet_the_encoder():
    model = jlr.LogisticRegression().fit(FRAME, Y)
    for X in (TINY_X, pd.DataFrame({"a": A, "b": A > 4}), pl.DataFrame({"a": A, "b": A > 4})):
        assert model.fit(X, TINY_Y).encoder_ is None


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.assign(dose=["n/a", *map(str, DOSE[1:])]), "'dose' .* as text, and also 'n/a'"),
        (FRAME.assign(dose=["?", *map(str, DAY[1:] % 3)]), r"'dose' .* as text, and also '\?'"),
        (FRAME.assign(dose=list(map(str, DAY))), "'dose' of X holds numbers as text; convert"),
        (FRAME.assign(day=["soon", *map(str, DATES[1:])]), "'day' .* as text, and also 'soon'"),
        (FRAME.assign(day=STAMPS.strftime("%d/%m/%Y")), "'day' of X holds dates as text; convert"),
        (FRAME.assign(dose=[f"${day:,}" for day in DAY]), "'dose' of X holds numbers as text"),
        (FRAME.assign(dose=[f"${k:,}.50" for k in range(N)]), "'dose' of X holds numbers as text"),
        (FRAME.assign(day=STAMPS.strftime("%B %d, %Y")), "'day' of X holds dates as text"),
        (FRAME.assign(day=STAMPS.strftime("%d-%b-%y")), "'day' of X holds dates as text"),
        (FRAME.set_axis(["site", "dose", "dose", "day"], axis=1), "two columns named 'dose'"),
        (FRAME[[]].assign(site="east"), "no column of X is left"),
        (FRAME[[]].assign(key=[f"p{row}" for row in range(N)]), "no column of X is left"),
        (pd.DataFrame(np.full((2, MOST_COLUMNS + 1), "a"), dtype=object), "limit .* is 50,000"),
    ],
)
def test_a_doubtful_column_is_named(frame, message):
    for fit in (jlr.LogisticRegression().fit, jlr.infer):
        with pytest.raises(ValueError, match=message):
            fit(frame, Y)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME.assign(day=DAY), "'day' of X must hold dates"),
        (FRAME.assign(day="20240101"), "'day' of X must hold dates"),
        (FRAME.assign(dose="high"), "'dose' has 'high', but held no text"),
        (FRAME.assign(dose=STAMPS), "'dose' holds dates, but held numbers"),
        (FRAME.assign(dose=np.inf), "infinity in column 'dose'"),
        (FRAME.iloc[:, ::-1], "feature names should match"),
        (BY_HAND, "must be a pandas or polars frame"),
    ],
)
def test_new_rows_of_another_kind_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        jlr.LogisticRegression().fit(FRAME, Y).predict(X)


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(
    "name", ["birthwt", "titanic", "credit_default", "breast_cancer_original", "housing_frequency"]
)
def test_infer_on_a_file_as_it_is_matches_r(name, read):
    fit = answers("glm")[name]
    frame = read(bundled_data().get(fit["data"], DATA / f"{fit['data']}.csv"))
    names = list(dict.fromkeys(column.partition("=")[0] for column in fit["columns"]))
    y = np.asarray(frame[frame.columns[-1]]) == fit["positive"]
    table = jlr.infer(frame[names], y, sample_weight=frame["freq"] if fit["weights"] else None)
    assert table.names[1:] == fit["columns"]
    assert_allclose(table.coef, fit["coef"], rtol=1e-6)
    assert_allclose(table.std_err, fit["se"], rtol=1e-5)


@pytest.mark.parametrize("library", [pd, pl])
def test_infer_drops_incomplete_rows_and_the_levels_that_only_they_have(library):
    site, dose = ["alone", None, *SITE[2:].tolist()], np.r_[np.nan, DOSE[1:]]
    y = [*Y[:2].tolist(), None, *Y[3:].tolist()]
    clusters = [*"abc", None, *map(str, DAY[4:] % 40)]
    note = "out 4 of 120 rows for missing values: 1 in 'site', 1 in 'dose', 1 in 'y', 1 in 'clus"
    with pytest.warns(UserWarning, match=note):
        table = jlr.infer(
            library.DataFrame({"site": site, "dose": dose}),
            library.Series(y),
            clusters=library.Series(clusters),
            baselines={"site": "west"},
        )
    expected = jlr.infer(BY_HAND[4:, [0, 1, 3]], Y[4:], clusters=clusters[4:])
    assert table.names == ["intercept", "site=east", "site=north", "dose"]
    assert table.classes.tolist() == [False, True]
    assert_allclose([table.coef, table.std_err], [expected.coef, expected.std_err], rtol=1e-6)
    assert note in repr(table)
    assert "against 'west'" in repr(table)


def test_effects_and_predictions_of_a_frame():
    table, expected = jlr.infer(FRAME, Y), jlr.infer(BY_HAND[:, 1:], Y)
    assert_allclose(table.predict(FRAME.iloc[:, ::-1]), expected.predict(BY_HAND[:, 1:]), rtol=1e-6)
    east, west = (table.predict(FRAME.assign(site=each)).probability for each in ("east", "west"))
    assert_allclose(table.marginal_effects().effect[1], (west - east).mean())
    new = FRAME[:3].assign(site=["south", "west", "west"], dose=[0, np.nan, 0])
    with pytest.warns(UserWarning, match="2 of 3 rows have no prediction.*'dose'.*'south'"):
        assert np.isnan(table.predict(new).probability).tolist() == [True, True, False]


def test_the_time_of_day_counts():
    noon = pd.DataFrame({"when": [datetime.datetime(2024, 1, 1, hour) for hour in range(1, 11)]})
    assert_allclose(jlr.infer(noon, TINY_Y).coef[1], 24 * jlr.infer(A[:, None], TINY_Y).coef[1])


def test_infer_names_the_column_that_has_too_many_levels():
    with pytest.raises(ValueError, match="to 8,192; column 'shop' has 9,000 levels"):
        jlr.infer(pd.DataFrame({"shop": pd.Categorical(range(9000))}), np.arange(9000) % 2)


def test_a_level_is_matched_in_any_case_and_form_of_accent():
    frame = pd.DataFrame({"town": ["Zürich", "Bern", "Bern", "Zürich", "Bern"] * 4})
    model = jlr.LogisticRegression().fit(frame, [1, 0, 0, 1, 1] * 4)
    written = pd.DataFrame({"town": ["ZÜRICH", "Zu\u0308rich", "bern", " Zürich", "Zürich"]})
    assert_allclose(model.predict_proba(written), model.predict_proba(frame.iloc[[0, 0, 1, 0, 0]]))


def test_labels_whose_index_is_in_another_order_draw_a_warning():
    X, y = pd.DataFrame(TINY_X), pd.Series(TINY_Y)
    with pytest.warns(UserWarning, match="paired by position, but X and y have the same index"):
        jlr.LogisticRegression().fit(X, y[::-1])
