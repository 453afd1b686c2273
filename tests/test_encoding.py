"""The encoder, against NumPy and against itself on other splits of the same rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.encoding import assert_same_encoder, random_columns
from support.peers import free_address, run_together

from jaxlogreg.errors import UserError
from jaxlogreg.inputs.columns import MOST_LEVELS, Category, Columns
from jaxlogreg.inputs.encoding import medians
from jaxlogreg.inputs.encoding.learning import learn_encoder

NAN = np.nan
SMALL = Columns(
    ["dose", "day"],
    np.array([[1, 10], [NAN, 11], [4, 12], [9, 13]]),
    [
        Category("site", ["east", "north", "west"], np.array([2, 0, -1, 2])),
        Category("sex", ["f", "m"], np.array([0, 1, 1, 1])),
    ],
    dates=("day",),
    order=("site", "dose", "sex", "day"),
)


def test_the_features_of_a_small_table():
    encoder = learn_encoder(SMALL)
    assert dict(zip(encoder.features, encoder.matrix(SMALL).T.tolist(), strict=True)) == {
        "site=east": [0, 1, 0, 0],
        "site=west": [1, 0, 0, 1],
        "site missing": [0, 0, 1, 0],
        "dose": [1, 4, 4, 9],
        "sex=m": [0, 1, 1, 1],
        "day": [10, 11, 12, 13],
        "dose missing": [0, 1, 0, 0],
    }
    assert encoder.notes == (
        "made indicators of 'site' (3 levels, one blank), 'sex' (2 levels, against 'f')",
        "turned 1 column of dates into days since 1970: 'day'",
        "filled missing values with the training median, and added indicators: 1 in 'dose'",
    )


@pytest.mark.parametrize(
    ("settings", "indicators"),
    [
        ({"penalised": False}, "site=west,site missing,sex=m"),
        ({"penalised": False, "baselines": {"site": "west"}}, "site=east,site missing,sex=m"),
        ({"penalised": False, "intercept": False}, "site=east,site=west,site missing,sex=m"),
        ({"intercept": False}, "site=east,site=west,site missing,sex=f,sex=m"),
    ],
)
def test_which_levels_get_an_indicator(settings, indicators):
    features = learn_encoder(SMALL, **settings).features
    assert ",".join(name for name in features if name.startswith("s")) == indicators


def test_without_an_intercept_a_named_baseline_leaves_the_full_set_to_another_column():
    encoder = learn_encoder(SMALL, penalised=False, intercept=False, baselines={"site": "west"})
    assert [factor.baseline for factor in encoder.factors] == [1, None]


def test_new_rows_are_matched_by_name_and_surprises_are_counted():
    new = Columns(
        ["extra", "day", "dose"],
        np.array([[0, NAN, 2], [0, 20, NAN]]),
        [
            Category("sex", ["f", "x"], np.array([1, 0])),
            Category("site", ["north", "west"], np.array([0, 1])),
        ],
    )
    encoder = learn_encoder(SMALL)
    assert encoder.matrix(new).tolist() == [[0, 0, 0, 2, 1, 11.5, 0], [0, 1, 0, 4, 0, 20, 1]]
    found = encoder.surprises(new) + encoder.surprises(new.take([0]))
    assert found.notes() == [
        "filled missing values with the training median: 1 in 'dose', 2 in 'day'",
        "column 'site' has a level unseen in training in 2 rows (such as 'north'), given no effect",
        "column 'sex' has a level unseen in training in 2 rows (such as 'x'), counted as the "
        "commonest, 'm'",
    ]
    with pytest.raises(UserError, match=r"a column named 'dose'.* did you mean 'Dose'"):
        encoder.matrix(new._replace(names=["extra", "day", "Dose"]))


@pytest.mark.parametrize("seed", range(8))
def test_every_form_of_the_matrix_agrees_with_numpy(seed):
    columns, _ = random_columns(seed, 3000 if seed else 120_000)
    encoder = learn_encoder(columns, penalised=seed % 2 == 0)
    filled = np.where(np.isnan(columns.numbers), np.nanmedian(columns.numbers, 0), columns.numbers)
    filled = np.ascontiguousarray(filled.T)  # NumPy sums along rows more accurately.
    scaled = (filled - filled.mean(1, keepdims=True)) / filled.std(1, keepdims=True)
    expected = dict(zip(columns.names, scaled, strict=True))
    for name, values in zip(columns.names, columns.numbers.T, strict=True):
        expected[f"{name} missing"] = np.isnan(values)
    for name, levels, codes in columns.categories:
        expected |= {f"{name}={level}": codes == code for code, level in enumerate(levels)}
        expected[f"{name} missing"] = codes < 0
    dense = encoder.matrix(columns, standardize=True, sparse=False)
    assert_allclose(dense.T, [expected[name] for name in encoder.features], atol=1e-6)
    stored = encoder.matrix(columns, standardize=True, sparse=True)
    assert stored.has_canonical_format
    assert_array_equal(stored.toarray(), dense)
    rng = np.random.default_rng(seed)
    coef, intercept = rng.normal(size=(3, encoder.n_features)), rng.normal(size=3)
    coef /= encoder.scaling.scale
    found = encoder.logits(columns, coef, intercept)
    assert_allclose(found, encoder.matrix(columns) @ coef.T + intercept, rtol=1e-12, atol=1e-6)


def with_own_levels(columns):
    """List only the levels that these rows hold, as a reader of one batch would."""
    categories = []
    for name, levels, codes in columns.categories:
        held = np.unique(codes[codes >= 0])
        own = np.where(codes < 0, -1, held.searchsorted(codes))
        categories.append(Category(name, [levels[code] for code in held], own))
    return columns._replace(categories=categories)


@pytest.mark.parametrize("seed", range(12))
def test_batches_and_repeated_rows_teach_what_weights_do(seed, monkeypatch):
    columns, weight = random_columns(seed, 4000)
    whole = learn_encoder(columns, weight)
    repeated = columns.take(np.repeat(np.arange(4000), weight))
    assert_array_equal(whole.fills, np.nanmedian(whole.match(repeated).numbers, axis=0))
    assert_same_encoder(learn_encoder(repeated), whole)

    monkeypatch.setattr(medians, "_FIRST_SAMPLE", 1)  # So that the search takes several passes.
    monkeypatch.setattr(medians, "_MOST_KEPT", 1)
    order = np.argsort(columns.numbers[:, seed % 4])
    cuts = np.sort(np.r_[0, 1, np.random.default_rng(seed).integers(4000, size=5)])
    batches = [
        (with_own_levels(columns.take(rows)), weight[rows]) for rows in np.split(order, cuts)
    ]
    in_batches = learn_encoder(batches)
    assert_same_encoder(in_batches, whole)
    assert in_batches.notes == whole.notes
    with pytest.raises(ValueError, match="only once"):
        learn_encoder(iter(batches))


def test_two_processes_learn_the_encoder_of_all_rows():
    address = free_address()
    run_together("distributed_encoding.py", [address, "0"], [address, "1"])


def test_sparse_numbers_are_scaled_and_stay_sparse():
    X = sparse.random_array((200, 5), density=0.2, format="csr", rng=np.random.default_rng(0))
    columns = Columns([*"abcde"], X, [Category("sex", ["f", "m"], np.arange(200) % 2)])
    matrix = learn_encoder(columns).matrix(columns, standardize=True)
    expected = np.c_[X.toarray() / X.toarray().std(axis=0), np.arange(200) % 2]
    assert_allclose(matrix.toarray(), expected, rtol=1e-12)


def one_factor(n_levels):
    category = Category("shop", list(map(str, range(n_levels))), np.arange(n_levels))
    return Columns([], np.empty((n_levels, 0)), [category])


def test_many_levels_are_sparse_and_too_many_are_refused():
    columns = one_factor(50_000)
    encoder = learn_encoder(columns)
    assert encoder.matrix(columns).nnz == 50_000
    with pytest.raises(UserError, match="the limit is 8 GiB"):
        encoder.matrix(columns, sparse=False)
    with pytest.raises(UserError, match="'shop' has 250,001 levels, and the limit is 250,000"):
        learn_encoder(one_factor(MOST_LEVELS + 1))


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        (SMALL, {"baselines": {"site": "wset"}}, "no level 'wset'; did you mean 'west'"),
        (SMALL, {"baselines": {"dose": "1"}}, "needs a categorical column, which 'dose' is not"),
        (SMALL, {"weight": np.zeros(4)}, "no rows"),
        (SMALL._replace(numbers=SMALL.numbers * [1, np.inf]), {}, "'day' has a value that is not"),
        (SMALL._replace(names=["dose", "sex"]), {}, "two columns are named 'sex'"),
        ([], {}, "no rows"),
    ],
)
def test_mistakes_are_named(columns, settings, message):
    with pytest.raises(UserError, match=message):
        learn_encoder(columns, **settings)
