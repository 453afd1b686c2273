"""The problems that the benchmark fits: seeded synthetic data, and one small real table."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import scipy.sparse
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.text import TfidfTransformer

ALPHA = 1.0
FOLDS = 5

_PATH_LENGTH = 50
_TOPICS, _TOPIC_WORDS = 200, 500


class Workload(NamedTuple):
    """A problem. With ``alphas``, which fall, it is to cross-validate them and refit the best."""

    X: Any
    y: NDArray[np.int64]
    n_classes: int
    alpha: float = ALPHA
    l1_ratio: float = 0.0
    alphas: NDArray[np.floating] | None = None
    frame: Any = None

    @property
    def given(self) -> Any:
        """What an estimator is handed: X as a data frame, if there is one."""
        return self.X if self.frame is None else self.frame

    @property
    def sparse(self) -> bool:
        """Whether X is a SciPy matrix."""
        return scipy.sparse.issparse(self.X)

    @property
    def nbytes(self) -> int:
        """The size of X."""
        parts = (self.X.data, self.X.indices, self.X.indptr) if self.sparse else (self.X,)
        return sum(part.nbytes for part in parts)


def labelled(
    rng: Generator, X: Any, coef: NDArray[np.floating], deviation: float = 2, mean: float = -0.5
) -> Workload:
    """Draw two classes from logits that are rescaled to this deviation and mean."""
    scores = X @ coef.astype(X.dtype if X.dtype.kind == "f" else float)
    scores = deviation * (scores - scores.mean()) / scores.std() + mean
    return Workload(X, (rng.logistic(size=len(scores)) < scores).astype(np.int64), 2)


def _few_effects(rng: Generator, d: int, count: int) -> NDArray[np.floating]:
    """Draw coefficients of which only ``count`` are not zero."""
    return rng.standard_normal(d) * (rng.permutation(d) < max(count, 1))


def _zeroing_alpha(work: Workload) -> float:
    """Return the smallest lasso penalty at which every coefficient is zero."""
    return float(np.abs(work.X.T @ (work.y - work.y.mean())).max())


def with_lasso(work: Workload, fraction: float) -> Workload:
    """Set a lasso penalty. Each workload's ``fraction`` is near the best on held-out rows."""
    return work._replace(alpha=fraction * _zeroing_alpha(work), l1_ratio=1.0)


def _chained(rng: Generator, n: int, d: int, correlation: float) -> NDArray[np.floating]:
    """Draw standard columns, of which i and j correlate by ``correlation ** abs(i - j)``."""
    columns = rng.standard_normal((d, n))
    for j in range(1, d):
        columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    return np.ascontiguousarray(columns.T)


def _zipf(count: int) -> NDArray[np.floating]:
    shares = 1 / np.arange(3, count + 3)
    return shares / shares.sum()


def correlated(rng: Generator, n: int, d: int, decay: float, dtype: type) -> NDArray[np.floating]:
    """Draw columns whose covariance has eigenvalues in proportion to ``rank ** -decay``."""
    rotation, _ = np.linalg.qr(rng.standard_normal((d, d)))
    spread = np.arange(1, d + 1) ** (-decay / 2)
    mixing = spread[:, None] * rotation / np.sqrt(np.mean(spread**2))
    return rng.standard_normal((n, d), dtype=dtype) @ mixing.astype(dtype)


def independent(rng: Generator, n: int, d: int) -> Workload:
    """Independent standard columns: the best case for L-BFGS."""
    return labelled(rng, rng.standard_normal((n, d)), rng.standard_normal(d))


def mixed_units(rng: Generator, n: int, d: int) -> Workload:
    """Correlated, uncentred columns whose units span five orders of magnitude."""
    X = correlated(rng, n, d, 1.5, np.float64)
    units = 10 ** rng.uniform(-2, 3, d)
    X += rng.uniform(-3, 3, d)
    X *= units
    return labelled(rng, X, rng.standard_normal(d) / units)


def one_hot(rng: Generator, n: int, d: int) -> Workload:
    """Ten raw measurements and two factors; the rarest level has about one row in 100,000."""
    X = np.zeros((n, d))
    units = 10 ** rng.uniform(0, 3, 10)
    X[:, :10] = rng.gamma(4.0, size=(n, 10)) * units
    X[np.arange(n), 10 + rng.integers(0, 4, n)] = 1
    share = np.geomspace(1, 5e-5, d - 14)
    X[np.arange(n), 14 + rng.choice(d - 14, n, p=share / share.sum())] = 1
    return labelled(rng, X, rng.standard_normal(d) / np.r_[4 * units, np.ones(d - 10)])


def embeddings(rng: Generator, n: int, d: int) -> Workload:
    """Single-precision vectors with a shared mean and a power-law spectrum."""
    X = correlated(rng, n, d, 1.0, np.float32)
    X += rng.standard_normal(d, dtype=np.float32)
    return labelled(rng, X, rng.standard_normal(d))


def many_classes(rng: Generator, n: int, d: int, n_classes: int = 10) -> Workload:
    """Overlapping classes on correlated columns."""
    X = correlated(rng, n, d, 1.0, np.float64)
    scores = X @ rng.standard_normal((d, n_classes))
    scores *= 2 / scores.std()
    return Workload(X, np.argmax(scores + rng.gumbel(size=scores.shape), axis=1), n_classes)


def text_ridge(rng: Generator, n: int, d: int) -> Workload:
    """Documents of about 50 different words, as tf-idf rows of unit length.

    Half of a document's words follow Zipf's law over the whole vocabulary. The rest come from its
    two topics, each with a list of words of its own, so words correlate. The label depends on the
    topics and on one word in twenty, and can be predicted about as well as a review's sentiment.
    """
    lengths = np.ceil(rng.lognormal(np.log(50), 0.6, n)).astype(int)
    rows = np.repeat(np.arange(n, dtype=np.int32), lengths)
    size, flatter = min(_TOPIC_WORDS, d), np.sqrt(_zipf(d))
    lists = rng.choice(d, (_TOPICS, size), p=flatter / flatter.sum())
    topics = rng.choice(_TOPICS, (n, 2), p=_zipf(_TOPICS))[rows, rng.integers(2, size=len(rows))]
    topical = lists[topics, rng.choice(size, len(rows), p=_zipf(size))]
    ranks = np.where(rng.random(len(rows)) < 0.5, topical, rng.choice(d, len(rows), p=_zipf(d)))
    coef = _few_effects(rng, d, d // 20)
    np.add.at(coef, lists, rng.normal(0, 0.1, (_TOPICS, 1)))
    column_of = rng.permutation(d).astype(np.int32)  # A vocabulary is not sorted by frequency.
    counts = scipy.sparse.csr_array((np.ones(len(rows)), (rows, column_of[ranks])), shape=(n, d))
    X = scipy.sparse.csr_array(TfidfTransformer().fit_transform(counts))
    X.sort_indices()
    return labelled(rng, X, coef[np.argsort(column_of)], deviation=4)


def text_lasso(rng: Generator, n: int, d: int) -> Workload:
    """The same documents, with a lasso."""
    return with_lasso(text_ridge(rng, n, d), 0.001)


def dense_lasso(rng: Generator, n: int, d: int) -> Workload:
    """Correlated columns, of which one in ten matters."""
    return with_lasso(labelled(rng, _chained(rng, n, d, 0.8), _few_effects(rng, d, d // 10)), 0.005)


def wide_lasso(rng: Generator, n: int, d: int) -> Workload:
    """Far more columns than rows, as in gene expression; twenty of them matter."""
    return with_lasso(labelled(rng, _chained(rng, n, d, 0.6), _few_effects(rng, d, 20), 4), 0.2)


def wdbc(rng: Generator, n: int, d: int) -> Workload:
    """The Wisconsin breast cancer table in its raw units, or a part of it."""
    X, y = load_breast_cancer(return_X_y=True)
    rows = np.sort(rng.permutation(len(X))[:n])
    return Workload(np.ascontiguousarray(X[rows, :d]), y[rows].astype(np.int64), 2)


def ridge_path(rng: Generator, n: int, d: int) -> Workload:
    """Correlated columns, and the range of penalties that scikit-learn searches by default."""
    work = labelled(rng, correlated(rng, n, d, 1.0, np.float64), rng.standard_normal(d))
    return work._replace(alphas=np.geomspace(1e4, 1e-4, _PATH_LENGTH))


def lasso_path(rng: Generator, n: int, d: int) -> Workload:
    """The columns of `dense_lasso`, from the penalty that zeroes them all to a thousandth of it."""
    work = dense_lasso(rng, n, d)
    return work._replace(alphas=_zeroing_alpha(work) * np.geomspace(1, 1e-3, _PATH_LENGTH))


KINDS: dict[str, tuple[Callable[[Generator, int, int], Workload], int, int]] = {
    "independent": (independent, 600_000, 100),
    "mixed_units": (mixed_units, 600_000, 100),
    "one_hot": (one_hot, 500_000, 54),
    "embeddings": (embeddings, 60_000, 768),
    "ten_classes": (many_classes, 60_000, 128),
    "text_ridge": (text_ridge, 200_000, 50_000),
    "text_lasso": (text_lasso, 200_000, 50_000),
    "dense_lasso": (dense_lasso, 50_000, 400),
    "wide_lasso": (wide_lasso, 500, 20_000),
    "wdbc": (wdbc, 569, 30),
    "ridge_path": (ridge_path, 10_000, 100),
    "lasso_path": (lasso_path, 10_000, 100),
}
DENSE_KINDS = tuple(KINDS)[:5]


def build(kind: str, seed: int = 0, rows: float = 1.0, columns: float = 1.0) -> Workload:
    """Build a workload, with its usual shape multiplied by ``rows`` and ``columns``."""
    generate, n, d = KINDS[kind]
    return generate(np.random.default_rng(seed), round(n * rows), round(d * columns))


@contextmanager
def saved(work: Workload) -> Iterator[Path]:
    """Keep a workload in a temporary file, for other processes to ``joblib.load``."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "workload")
        joblib.dump(work, path)
        yield path
