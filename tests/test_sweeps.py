"""Batched runs equal lone ones, share their work, and learn nothing from test rows."""

from pathlib import Path

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from jaxlogreg.errors import UserError
from jaxlogreg.evaluation.metrics import METRICS
from jaxlogreg.experiments import details, runner
from jaxlogreg.experiments.config import load_config
from jaxlogreg.experiments.data.datasets import Datasets, Recipe
from jaxlogreg.experiments.jobs import batches
from jaxlogreg.experiments.runner import Runner
from jaxlogreg.experiments.summaries import best

MOONS = '[data]\nsource = "generated_moons"\nrows = 200\n'
MESSY = '[data]\nsource = "messy.csv"\nlabel = "y"\n'


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def calls(monkeypatch):
    """Every batch that is fitted."""
    seen, fit = [], Runner._fit
    monkeypatch.setattr(Runner, "_fit", lambda *given: seen.append(given[1]) or fit(*given))
    return seen


def messy_rows():
    """Rows with gaps, rare levels, and a third class of one row."""
    rng = np.random.default_rng(0)
    rows = [
        [f"{rng.normal(k % 2):.3f}", f"{rng.normal(50, 9):.1f}", "ab"[k % 3 == 0], "pq"[k % 2]]
        for k in range(63)
    ]
    rows[3][0] = rows[40][1] = ""
    rows[7][2], rows[8][2], rows[61][3] = "c", "d", "r"
    return rows


def save(rows):
    Path("messy.csv").write_text("u,v,w,y\n" + "".join(",".join(row) + "\n" for row in rows))


def configure(text):
    Path("mine.toml").write_text(text)
    return load_config("mine.toml")


def results_of(text, **options):
    return Runner(configure(text)).run(**options).results


def planned(text, monkeypatch):
    """Return a config's batches, without fitting them."""
    plan = []

    def stop(*given):
        plan.extend(batches.plan_batches(*given))
        raise InterruptedError

    monkeypatch.setattr(runner, "plan_batches", stop)
    with pytest.raises(InterruptedError):
        results_of(text)
    return plan


@pytest.mark.parametrize(
    ("settings", "n_calls"),
    [
        ('[sweep]\n"model.alpha" = [0.1, 3.0]\n"data.train_size" = [12, 30]\n', 1),
        ('[sweep]\n"model.l1_ratio" = [0.5, 1.0]\n', 1),
        ('[model]\nkind = "naive_bayes"\n[sweep]\n"data.train_size" = [12, 30]\n', 1),
        (
            '[model]\nalpha = 2.0\n[train]\nmethod = "gd"\nsteps = 40\n'
            '[sweep]\n"train.tol" = [0.0, 1.0]\n"model.l1_ratio" = [0.2, 1.0]\n',
            1,
        ),
        (
            'columns = ["w"]\n[model]\nl1_ratio = 0.1\n'
            '[train]\nmethod = "adam"\nsteps = 20\nbatch_size = 8\n'
            '[sweep]\nseed = [0, 1]\n"train.learning_rate" = [0.01, 0.1]\n',
            2,  # The folds have two sizes, and minibatches allow no padded rows.
        ),
    ],
    ids=["solve", "lasso", "naive_bayes", "gd", "minibatches"],
)
def test_padded_batches_give_the_results_of_lone_runs(settings, n_calls, calls, monkeypatch):
    save(messy_rows())
    together = results_of(MESSY + "folds = 2\n" + settings)
    assert [result.fold for result in together[:4]] == [0, 1, 0, 1]
    calls[:] = [
        batch for batch in calls if batch.jobs[0].method.name == together[0].settings.method
    ]
    assert len(calls) == n_calls
    assert min(len(batch.jobs) for batch in calls) > 1
    monkeypatch.setattr(batches, "MOST_BATCH_BYTES", 0)
    alone = results_of(MESSY + "folds = 2\n" + settings)
    assert {batch.size for batch in calls[n_calls:]} == {1}
    for one, other in zip(together, alone, strict=True):
        assert one.status == other.status
        assert_allclose(one.objective, other.objective, rtol=1e-9)
        assert one.test["confusion"] == other.test["confusion"]
        for name in set(METRICS) - {"precision", "recall"}:
            assert_allclose(one.train[name], other.train[name], rtol=1e-6, err_msg=name)
            assert_allclose(one.test[name], other.test[name], rtol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    "name", sorted(batches._INDIFFERENT_TO_ZERO_COLUMNS - {"solve", "naive_bayes", "gd"})
)
def test_a_column_of_zeros_changes_no_update_of_an_optimizer_that_is_padded(name):
    optimizer = optax.lbfgs(0.1, linesearch=None) if name == "lbfgs" else getattr(optax, name)(0.1)

    @jax.jit
    def descend(target):
        def step(carry, _):
            updates, state = optimizer.update(carry[0] - target, carry[1], carry[0])
            return (carry[0] + updates, state), None

        return jax.lax.scan(step, (0 * target, optimizer.init(0 * target)), length=3)[0][0]

    narrow, padded = (descend(np.float32(target)) for target in ([1, -2], [1, -2, 0]))
    assert_allclose(padded, [*narrow, 0], rtol=1e-6)


def test_batches_fit_the_budget_share_one_compilation_and_report_progress(
    calls, compilations, monkeypatch
):
    monkeypatch.setattr(batches, "MOST_BATCH_BYTES", 150_000)
    config = "repeats = 11\n" + MOONS + '[model]\nkind = "naive_bayes"\n'
    progress = []
    results_of(config, progress=lambda *told: progress.append((*told, len(compilations))))
    assert [len(batch.jobs) for batch in calls] == [3, 3, 3, 2]
    assert [told[:2] for told in progress] == [(0, 11), (3, 11), (6, 11), (9, 11)]
    assert progress[0][2] < progress[1][2] == len(compilations)


def test_runs_on_the_same_rows_share_them_and_a_lone_run_is_a_plain_call(monkeypatch):
    [swept] = planned(MOONS + '[sweep]\n"model.alpha" = [1, 2, 3]\n', monkeypatch)
    [seeds] = planned("repeats = 2\n" + MOONS + "[sweep]\nseed = [0, 5]\n", monkeypatch)
    [lone] = planned(MOONS, monkeypatch)
    assert (swept.size, swept.shares_rows) == (3, True)
    assert (seeds.size, seeds.shares_rows) == (4, False)
    assert lone.size == 1


def test_tiny_training_sizes_are_not_padded_to_huge_ones(monkeypatch):
    plan = planned(
        'repeats = 150\n[data]\nsource = "generated_fraud"\ntest_fraction = 0.01\n'
        '[sweep]\n"data.train_size" = [10, 20, 40000]\n',
        monkeypatch,
    )
    padded = {
        (job.recipe.split.train_size, each.shape.n_train) for each in plan for job in each.jobs
    }
    assert padded == {(10, 20), (20, 20), (40000, 40000)}


def test_an_optimizer_that_averages_over_coefficients_gets_no_padded_columns(monkeypatch):
    sweep = '[sweep]\n"train.method" = ["adam", "adafactor"]\n"features.degree" = [1, 2]\n'
    plan = planned(MOONS + "[model]\nl1_ratio = 1\n" + sweep, monkeypatch)
    sizes = [(batch.jobs[0].method.name, batch.size) for batch in plan]
    assert sizes == [("solve", 2), ("adam", 2), ("adafactor", 1), ("adafactor", 1)]


def test_ignored_settings_and_thresholds_cost_no_fit(calls):
    config = configure(
        MOONS + '[sweep]\n"model.kind" = ["logistic", "naive_bayes"]\n"train.steps" = [1, 2]\n'
        '"features.interactions" = [true, false]\n"model.threshold" = [0.5, 0.1]\n'
    )
    results, summaries, *_ = Runner(config).run()
    assert (len(results), [len(batch.jobs) for batch in calls]) == (16, [1, 1])
    assert results[0].train["recall"] < results[1].train["recall"]
    assert results[0].test == results[2].test == results[4].test != results[8].test
    assert summaries[0].ignored == ("train.steps", "features.interactions")


def test_a_repeat_is_the_next_seed_and_combinations_share_its_splits(monkeypatch):
    def splits(text):
        plan = planned(text, monkeypatch)
        return [[job.recipe.split for job in batch.jobs] for batch in plan]

    folds = '[data]\nsource = "iris"\nfolds = 3\n'
    sweep = '[sweep]\n"model.kind" = ["logistic", "naive_bayes"]\n'
    logistic, naive_bayes = splits("seed = 4\nrepeats = 2\n" + folds + sweep)
    assert logistic == naive_bayes
    assert len(set(logistic)) == 6
    assert splits("seed = 5\n" + folds) == [logistic[3:]]


@pytest.mark.parametrize("kind", ["logistic", "naive_bayes"])
def test_changing_the_test_rows_changes_no_model(kind):
    rows = messy_rows()
    save(rows)
    text = MESSY + f'[features]\ndegree = 2\n[model]\nkind = "{kind}"\n'
    [before] = results_of(text, details=True)
    recipe = Recipe.of(before.settings)
    _, test = recipe.split.rows(Datasets().share(recipe.source).y)
    for number, row in enumerate(test):
        rows[row][:3] = ["" if number % 2 else "1e4", "-77", ["A new level", "b", ""][number % 3]]
    save(rows)
    [after] = results_of(text, details=True)
    assert (after.train, after.detail.features) == (before.train, before.detail.features)
    assert_array_equal(after.detail.coef, before.detail.coef)
    assert after.test != before.test


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        ("logistic", LogisticRegression(solver="newton-cholesky", tol=1e-12)),
        ("naive_bayes", GaussianNB(var_smoothing=0)),
    ],
)
def test_a_run_and_its_detail_match_a_scikit_learn_pipeline(kind, reference):
    [result] = results_of(
        '[data]\nsource = "wdbc"\ncolumns = ["mean_texture", "mean_radius"]\ntrain_size = 100\n'
        f'[features]\ndegree = 3\n[model]\nkind = "{kind}"\n',
        details=True,
    )
    recipe, detail, plane = Recipe.of(result.settings), result.detail, result.detail.plane
    table = Datasets().share(recipe.source).rows
    X, y, (train, test) = table.columns.numbers, table.y, recipe.split.rows(table.y)
    expand = PolynomialFeatures(3, include_bias=False)
    pipeline = make_pipeline(StandardScaler(), expand, StandardScaler(), reference)
    expected = pipeline.fit(X[train], y[train]).predict_proba(X[test])
    assert_allclose(detail.probabilities, expected, atol=1e-6)
    assert_allclose(result.test["brier"], metrics.brier_score_loss(y[test], expected), rtol=1e-5)
    assert detail.features[:3] == ["mean_texture", "mean_radius", "mean_texture^2"]
    assert (detail.coef is None) == (kind == "naive_bayes")
    assert plane.names == ("mean_texture", "mean_radius")
    assert_array_equal(plane.points, X[train])
    along_a_row = np.c_[plane.horizontal, np.full_like(plane.horizontal, plane.vertical[40])]
    assert_allclose(plane.probabilities[40], pipeline.predict_proba(along_a_row), atol=1e-5)


def test_few_runs_keep_a_detail_and_the_best_is_among_them(monkeypatch):
    monkeypatch.setattr(details, "MOST_DETAILS", 2)
    config = configure(
        MOONS + '[train]\nmethod = "gd"\nsteps = 900\n'
        '[sweep]\n"train.learning_rate" = [1e-6, 1e-5, 1e-2, 1e-4, 1e3]\n'
    )
    assert not any(result.detail for result in Runner(config).run().results)
    results, summaries, *_ = Runner(config).run(details=True)
    assert best(summaries).combination == 2
    slow, good, diverged = (result.detail for result in results if result.detail)
    assert good is results[2].detail
    assert (slow.gap_curve.steps[0], slow.gap_curve.steps[-1]) == (0, 900)
    assert len(slow.gap_curve.steps) <= 500
    assert np.all(np.diff(slow.gap_curve.gaps) < 0)
    assert slow.gap_curve.gaps[-1] == results[0].gap
    assert diverged.probabilities is diverged.plane is None
    assert np.isfinite(diverged.gap_curve.gaps).all()


def test_the_positive_class_can_be_the_one_that_sorts_first():
    x = np.random.default_rng(0).normal(size=(200, 2))

    def result(rare, common, setting=""):
        labels = np.where(x.sum(axis=1) > 2, rare, common)
        save([[f"{row[0]}", "1", "1", label] for row, label in zip(x, labels, strict=True)])
        [found] = results_of(f'{MESSY}{setting}\n[model]\nkind = "naive_bayes"', details=True)
        return found

    expected = result("fraud", "accepted")
    assert "data.positive to 'fraud'" in result("fraud", "legit").detail.notes[0]
    for found in (result("fraud", "legit", 'positive = "fraud"'), result("1", "2", "positive = 1")):
        assert (found.test, found.detail.notes) == (expected.test, [])
    with pytest.raises(UserError, match="did you mean 'fraud'"):
        result("fraud", "legit", 'positive = "fraude"')
    with pytest.raises(UserError, match="two classes, but 'species' has 3"):
        results_of('[data]\nsource = "iris"\npositive = "setosa"')
