"""Seeded synthetic data of the five dense kinds that the benchmark fits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

ALPHA = 1.0


class Workload(NamedTuple):
    """A problem, fitted with the ridge penalty `ALPHA`."""

    X: NDArray[np.floating]
    y: NDArray[np.int64]
    n_classes: int


def _labels(rng: Generator, X: NDArray[np.floating], coef: NDArray[np.floating]) -> Workload:
    """Draw two classes from logits that are rescaled to mean -0.5 and deviation 2."""
    scores = X @ coef.astype(X.dtype)
    scores = 2 * (scores - scores.mean()) / scores.std() - 0.5
    return Workload(X, (rng.logistic(size=len(X)) < scores).astype(np.int64), 2)


def _correlated(rng: Generator, n: int, d: int, decay: float, dtype: type) -> NDArray[np.floating]:
    """Draw columns whose covariance has eigenvalues in proportion to ``rank ** -decay``."""
    rotation, _ = np.linalg.qr(rng.standard_normal((d, d)))
    spread = np.arange(1, d + 1) ** (-decay / 2)
    mixing = spread[:, None] * rotation / np.sqrt(np.mean(spread**2))
    return rng.standard_normal((n, d), dtype=dtype) @ mixing.astype(dtype)


def independent(rng: Generator, n: int, d: int) -> Workload:
    """Independent standard columns: the best case for L-BFGS."""
    return _labels(rng, rng.standard_normal((n, d)), rng.standard_normal(d))


def mixed_units(rng: Generator, n: int, d: int) -> Workload:
    """Correlated, uncentred columns whose units span five orders of magnitude."""
    X = _correlated(rng, n, d, 1.5, np.float64)
    units = 10 ** rng.uniform(-2, 3, d)
    X += rng.uniform(-3, 3, d)
    X *= units
    return _labels(rng, X, rng.standard_normal(d) / units)


def one_hot(rng: Generator, n: int, d: int) -> Workload:
    """Ten raw measurements and two factors; the rarest level has about one row in 100,000."""
    X = np.zeros((n, d))
    units = 10 ** rng.uniform(0, 3, 10)
    X[:, :10] = rng.gamma(4.0, size=(n, 10)) * units
    X[np.arange(n), 10 + rng.integers(0, 4, n)] = 1
    share = np.geomspace(1, 5e-5, d - 14)
    X[np.arange(n), 14 + rng.choice(d - 14, n, p=share / share.sum())] = 1
    return _labels(rng, X, rng.standard_normal(d) / np.r_[4 * units, np.ones(d - 10)])


def embeddings(rng: Generator, n: int, d: int) -> Workload:
    """Single-precision vectors with a shared mean and a power-law spectrum."""
    X = _correlated(rng, n, d, 1.0, np.float32)
    X += rng.standard_normal(d, dtype=np.float32)
    return _labels(rng, X, rng.standard_normal(d))


def ten_classes(rng: Generator, n: int, d: int) -> Workload:
    """Ten overlapping classes on correlated columns."""
    X = _correlated(rng, n, d, 1.0, np.float64)
    scores = X @ rng.standard_normal((d, 10))
    scores *= 2 / scores.std()
    return Workload(X, np.argmax(scores + rng.gumbel(size=scores.shape), axis=1), 10)


KINDS: dict[str, tuple[Callable[[Generator, int, int], Workload], int, int]] = {
    "independent": (independent, 600_000, 100),
    "mixed_units": (mixed_units, 600_000, 100),
    "one_hot": (one_hot, 500_000, 54),
    "embeddings": (embeddings, 60_000, 768),
    "ten_classes": (ten_classes, 60_000, 128),
}


def build(kind: str, seed: int = 0, rows: float = 1.0, columns: float = 1.0) -> Workload:
    """Build a workload, with its usual shape multiplied by ``rows`` and ``columns``."""
    generate, n, d = KINDS[kind]
    return generate(np.random.default_rng(seed), round(n * rows), round(d * columns))
