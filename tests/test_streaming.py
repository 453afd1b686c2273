"""Batches and memory maps reach the optimum of the same rows in memory."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support.cases import TINY_X, TINY_Y, answers, awkward, hard_case, synthetic
from support.oracle import assert_lasso_optimal, assert_optimal, probabilities

import jaxlogreg as jlr
from jaxlogreg.model.data import Data
from jaxlogreg.passes.census import Census
from jaxlogreg.passes.fingerprint import MODULUS, fingerprint
from jaxlogreg.passes.streaming import mapped, pieces, reservoir


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1 << 14)
    monkeypatch.setattr(mapped, "LEAST_STREAMED_BYTES", 0)


def cut(*arrays, seed=0, count=7):
    """Cut rows into batches of random sizes, one of them empty."""
    n_rows = arrays[0].shape[0]
    edges = np.sort(np.r_[0, 0, np.random.default_rng(seed).integers(n_rows, size=count), n_rows])
    return [
        tuple(None if each is None else each[first:last] for each in arrays)
        for first, last in zip(edges, edges[1:], strict=False)  # noqa: RUF007
    ]


class Counted:
    def __init__(self, batches_of_pass):
        self.batches_of_pass, self.passes = batches_of_pass, 0

    def __iter__(self):
        self.passes += 1
        return iter(self.batches_of_pass(self.passes))


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("seed", range(12))
def test_awkward_rows_sorted_by_label(seed):
    X, y, settings = awkward(seed, 900, 6, 2 + seed % 3)
    order, l1_ratio = np.argsort(y), [0.0, 1.0, 0.0, 0.5][seed % 4]
    X, y = X[order], y[order]
    weight, offset = (settings.pop(name)[order] for name in ("sample_weight", "offset"))
    batches = cut(sparse.csr_array(X) if seed > 7 else X, y, weight, offset, seed=seed)
    fit = jlr.solve(batches, l1_ratio=l1_ratio, **settings)
    settings |= {"sample_weight": weight, "offset": offset}
    whole = jlr.solve(X, y, l1_ratio=l1_ratio, **settings)
    assert_allclose(fit.objective, whole.objective, rtol=1e-10)
    if l1_ratio:
        assert_lasso_optimal(fit, X, y, l1_ratio=l1_ratio, **settings)
    else:
        assert_optimal(fit, X, y, **settings)


@pytest.mark.parametrize("name", list(answers("hard_cases")))
def test_hard_cases_end_as_they_do_in_memory(name):
    X, y, settings = hard_case(name)
    whole = jlr.solve(X, y, **settings)
    fit = jlr.solve(cut(X, y, settings["sample_weight"]), n_classes=settings["n_classes"])
    assert fit.status == whole.status
    if fit.converged:
        assert_allclose(probabilities(*fit.params, X), probabilities(*whole.params, X), atol=1e-6)


def test_a_large_stream_takes_a_handful_of_passes(monkeypatch):
    monkeypatch.setattr(reservoir, "_SAMPLE_BYTES", 4 << 20)
    X, y = synthetic(0, 250_000, 20)
    X, y = X[np.argsort(y)] + np.r_[1.7e9, np.zeros(19)], np.sort(y)
    batches = Counted(lambda _: cut(X, y))
    fit = jlr.solve(batches, alpha=1.0)
    assert batches.passes <= 8
    assert_allclose(fit.objective, jlr.solve(X, y, alpha=1.0).objective, rtol=1e-10)


def test_a_path_over_batches():
    X, y = synthetic(1, 300, 4)
    streamed, whole = (
        jlr.solve_path(*rows, alphas=[0.1, 10.0], l1_ratio=1.0) for rows in ([cut(X, y)], [X, y])
    )
    assert_allclose(streamed.objective, whole.objective, rtol=1e-10)


@pytest.mark.usefixtures("small_pieces")
def test_a_source_may_reuse_its_buffer_shuffle_and_mix_types():
    X, y = synthetic(2, 1000, 3)
    X[:100] = X[:100].round()

    def batches(number):
        buffer = np.empty((100, 3))
        for first in np.random.default_rng(number).permutation(10) * 100:
            buffer[:] = X[first : first + 100]
            yield buffer if first else buffer.astype(int) + 0, y[first : first + 100]

    X += 0.0  # No negative zeros, which integers lack.
    assert_optimal(jlr.solve(Counted(batches)), X, y)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(("order", "mode"), [("C", "r"), ("F", "r+"), ("C", "c")])
def test_a_memory_map(tmp_path, order, mode):
    X, y = synthetic(3, 3000, 5, 3)
    np.save(tmp_path / "X.npy", np.asarray(X, order=order))
    held = np.load(tmp_path / "X.npy", mmap_mode=mode)
    if mode != "r":
        held[10, 1] = X[10, 1] = 7.0
    assert_optimal(jlr.solve(held[5:], y[5:], 3, 1.0), X[5:], y[5:], n_classes=3, alpha=1.0)
    assert np.array_equal(held, X)


@pytest.mark.skipif(not Path("/proc/self/smaps").exists(), reason="needs Linux")
def test_a_memory_map_does_not_stay_resident(tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "LEAST_STREAMED_BYTES", 0)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2 << 20)
    X, y = synthetic(4, 250_000, 20)
    np.save(tmp_path / "rows.npy", X)
    held, resident = np.load(tmp_path / "rows.npy", mmap_mode="r"), []

    class Gauge(jlr.Monitor):
        def read(self, n_read, n_rows):  # noqa: ARG002
            maps = Path("/proc/self/smaps").read_text() if n_read == len(y) else ""
            resident.extend(re.findall(r"rows\.npy\n(?:.*\n)*?Rss: +(\d+) kB", maps))

    assert jlr.solve(held, y, monitor=Gauge()).converged
    assert max(map(int, resident)) * 1024 < X.nbytes / 4


def _changed(number):
    X = TINY_X.copy()
    X[7, 1] += 1e-9 * (number > 2)
    return [(X, TINY_Y)]


WHOLE = (TINY_X, TINY_Y)


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        (lambda: iter([WHOLE]), "only once"),
        (lambda: Counted(lambda number: [WHOLE] * (number == 1)), "only once"),
        (lambda: Counted(_changed), "changed between passes.*other values"),
        (lambda: Counted(lambda number: [WHOLE] * number), "changed between passes.*more"),
        (lambda: Counted(lambda number: [WHOLE] * (3 - number)), "read 20 rows.*later one 10"),
        (list, "no rows"),
        (lambda: [(*WHOLE, np.zeros(10))], "no rows"),
        (lambda: [WHOLE, (TINY_X[:, :1], TINY_Y)], "row 10 has 1 dense columns"),
        (lambda: [WHOLE, (TINY_X, 2 * TINY_Y)], "starts at row 10: y must be"),
        (lambda: [WHOLE, (TINY_X * [1, np.nan], TINY_Y)], r"X\[10, 1\] is nan"),
        (lambda: [TINY_X], "must give batches"),
    ],
)
def test_a_bad_source_is_named(batches, message):
    with pytest.raises(ValueError, match=message):
        jlr.solve(batches())


def test_a_matrix_without_labels_is_named():
    with pytest.raises(TypeError, match="y is missing"):
        jlr.solve(TINY_X)


def test_the_reservoir_estimates_sums_and_keeps_a_rare_class(monkeypatch):
    monkeypatch.setattr(reservoir, "_MOST_ROWS", 2000)
    X, weight = np.random.default_rng(5).uniform(size=(2, 100_000))
    y = np.arange(len(X)) >= len(X) - 20
    kept, totals = reservoir.Reservoir(X[:, None]), 0
    for batch in cut(X[:, None], y * 1.0, weight, count=30)[1:]:
        totals += Census.of(Data(*batch), 2).totals
        kept.offer(Data(*batch), totals)
    sample = kept.drain()
    assert len(sample.y) == 2000
    assert sample.y.sum() >= 19
    assert_allclose(sample.weight @ sample.X[:, 0], weight @ X, rtol=0.05)


def test_a_fingerprint_sees_any_change_but_not_order_or_storage():
    X, y = np.random.default_rng(6).integers(-1, 2, (50, 4)) * 1.0, np.arange(50) % 2
    mark = fingerprint(X, y)
    assert fingerprint(sparse.csr_array(X), y) == mark
    assert (fingerprint(X[30:], y[30:]) + fingerprint(X[29::-1], y[29::-1])) % MODULUS == mark
    others = [(X, y[::-1]), (X[:, ::-1], y), (X * [-1, -1, 1, 1] + 0.0, y), (X * 2, y)]
    assert len({mark, *(fingerprint(*each) for each in others)}) == 5
