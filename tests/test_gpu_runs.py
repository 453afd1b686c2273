"""`train` and ``run`` give the CPU's answers on a GPU."""

from pathlib import Path

import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support.command import assert_same_runs, run, saved

import jaxlogreg as jlr
from jaxlogreg.experiments.jobs import batches
from jaxlogreg.files.model_file import read_model

pytestmark = pytest.mark.gpu

FRAUD = '[data]\nsource = "generated_fraud"\nrows = 4000\n'
METHODS = (
    '[train]\nsteps = 60\n[sweep]\n"model.kind" = ["logistic", "naive_bayes"]\n'
    '"train.method" = ["solve", "gd", "adam"]\n'
)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 12)) * (rng.random((2000, 12)) < 0.5)
    scores = X @ rng.normal(size=(12, n_classes)) + rng.gumbel(size=(2000, n_classes))
    return X, scores.argmax(axis=1)


@pytest.mark.parametrize(
    ("n_classes", "form", "settings"),
    [
        (2, np.asarray, {"l1_ratio": 0.5}),
        (3, np.asarray, {"optimizer": optax.adam, "learning_rate": 0.05, "batch_size": 256}),
        (2, sparse.csr_array, {}),
    ],
    ids=["lasso", "minibatches", "sparse"],
)
def test_train_takes_the_steps_that_it_takes_on_the_cpu(n_classes, form, settings):
    X, y = rows(n_classes)

    def on(platform):
        with jax.default_device(jax.devices(platform)[0]):
            start = jlr.init_params(12, n_classes)
            return jlr.train(start, form(X), y, steps=80, alpha=1.0, **settings)

    found, expected = on("gpu"), on("cpu")
    assert_allclose(found.history.loss, expected.history.loss, rtol=1e-9)
    assert_allclose(found.params.coef, expected.params.coef, atol=1e-8)


def test_training_on_the_device_stays_there_and_keeps_the_precision_of_float32():
    X, y = rows(2)
    gpu, settings = jax.devices("gpu")[0], {"steps": 80, "alpha": 1.0, "learning_rate": 1e-3}
    on_gpu = jax.device_put((jlr.init_params(12), X.astype(np.float32), y.astype(np.int32)), gpu)
    with jax.transfer_guard_device_to_host("disallow"):
        found = jax.jit(lambda *given: jlr.train(*given, **settings))(*on_gpu)
    with jax.default_device(jax.devices("cpu")[0]):
        expected = jlr.train(jlr.init_params(12), X, y, **settings)
    assert found.params.coef.devices() == {gpu}
    assert_allclose(found.params.coef, expected.params.coef, atol=2e-5)


@pytest.mark.parametrize(
    "config",
    [FRAUD + "folds = 2\n" + METHODS + '"model.alpha" = [0.1, 10.0]\n', FRAUD + METHODS],
    ids=["batched", "alone"],
)
def test_a_sweep_gives_the_results_of_the_cpu_and_names_its_device(config, capsys):
    found = run(config, "--device", "gpu", out="gpu")
    assert "device: gpu (" in capsys.readouterr().err
    assert_same_runs(found, run(config, "--device", "cpu", out="cpu"))
    assert [saved(out)["device"][:3] for out in ("gpu", "cpu")] == ["gpu", "cpu"]
    assert read_model("gpu/model.json").encoder.n_features == 7


def test_long_fits_which_keep_checkpoints_give_the_results_of_the_cpu(monkeypatch):
    expected = run(FRAUD + METHODS, "--device", "cpu", out="cpu")
    monkeypatch.setattr(batches, "_MOST_BATCH_SECONDS", 1e-9)
    found = run('device = "gpu"\n' + FRAUD + METHODS, "--checkpoint-every", "0")
    assert_same_runs(found, expected)
    assert saved()["device"].startswith("gpu")
    assert not Path("out/checkpoint.npz").exists()
