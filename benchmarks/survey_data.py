"""Problems beyond the usual: awkward synthetic kinds at three sizes, and real sets."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import workloads
from numpy.random import Generator
from workloads import Workload, correlated, labelled

import jaxlogreg as jlr

SIZES = ("small", "medium", "large")

_DENSE = ((200, 10), (10_000, 40), (250_000, 60))
_REAL = ("breast_cancer_original", "house_votes", "ionosphere", "iris", "penguins", "sonar", "wine")
_MEDIUM_REAL = ("adult_continuous", "optdigits", "spambase")
_TEST_DATA = Path(__file__).parents[1] / "tests" / "data"


def _plain(rng: Generator, n: int, d: int, **logits: float) -> Workload:
    return labelled(rng, correlated(rng, n, d, 1.0, np.float64), rng.standard_normal(d), **logits)


def _heavy_tails(rng: Generator, n: int, d: int) -> Workload:
    """Each row is scaled as in Student's t with two degrees of freedom, so has no variance."""
    X = correlated(rng, n, d, 1.0, np.float64) / np.sqrt(rng.chisquare(2, (n, 1)) / 2)
    return labelled(rng, X, rng.standard_normal(d), deviation=5)


def _rare_positives(rng: Generator, n: int, d: int) -> Workload:
    """One row in a thousand is positive, and at least two."""
    work = _plain(rng, n, d)
    scores = work.X @ rng.standard_normal(d) * 1.5 / np.sqrt(d) + rng.logistic(size=n)
    return work._replace(y=(scores >= np.sort(scores)[-max(n // 1000, 2)]).astype(np.int64))


def _hundred_classes(rng: Generator, n: int, d: int) -> Workload:
    work = workloads.many_classes(rng, n, d, 100)
    work.y[:100] = np.arange(100)
    return work


def _fortran_order(rng: Generator, n: int, d: int) -> Workload:
    work = _plain(rng, n, d)
    return work._replace(X=np.asfortranarray(work.X))


def _counts(rng: Generator, n: int, d: int) -> Workload:
    """Poisson counts with means from 0.1 to 50, which rise and fall together."""
    means = np.geomspace(0.1, 50, d)
    X = rng.poisson(means * rng.gamma(4, 0.25, (n, 1)))
    return labelled(rng, X, rng.standard_normal(d) / np.sqrt(means))


def _booleans(rng: Generator, n: int, d: int) -> Workload:
    X = correlated(rng, n, d, 1.0, np.float64) > rng.uniform(0, 2, d)
    return labelled(rng, X, rng.standard_normal(d))


def _data_frame(rng: Generator, n: int, d: int) -> Workload:
    """Columns in mixed units, of which every third holds integers."""
    work = workloads.mixed_units(rng, n, d)
    frame = pd.DataFrame(work.X).add_prefix("x")
    frame = frame.astype(dict.fromkeys(frame.columns[work.X.std(axis=0) > 10][::3], np.int64))
    return work._replace(X=frame.to_numpy(), frame=frame)


_KINDS: dict[str, tuple[Callable[[Generator, int, int], Workload], tuple[tuple[int, int], ...]]] = {
    "heavy tails": (_heavy_tails, _DENSE),
    "nearly separable": (partial(_plain, deviation=50), _DENSE),
    "0.1% positive": (_rare_positives, _DENSE),
    "alpha 1e-6": (lambda *given: _plain(*given, deviation=4)._replace(alpha=1e-6), _DENSE),
    "100 classes": (_hundred_classes, ((200, 10), (3000, 20), (30_000, 50))),
    "correlated words": (workloads.text_ridge, ((200, 2000), (5000, 10_000), (80_000, 30_000))),
    "lasso": (lambda *given: workloads.with_lasso(_plain(*given), 0.02), _DENSE),
    "Fortran order": (_fortran_order, _DENSE),
    "integers": (_counts, _DENSE),
    "booleans": (_booleans, _DENSE),
    "data frame": (_data_frame, _DENSE),
}


def _real(source: str | Path) -> Workload:
    data = jlr.load_dataset(source)
    return Workload(data.X, data.y.astype(np.int64), len(data.classes))


def cells(seed: int) -> Iterator[tuple[str, str, Callable[[], Workload]]]:
    """Yield each problem's name and size, and a function that builds it."""
    for name, (generate, shapes) in _KINDS.items():
        for size, shape in zip(SIZES, shapes, strict=True):
            yield name, size, partial(generate, np.random.default_rng([seed, 8]), *shape)
    for name in (*_REAL, *_MEDIUM_REAL):
        yield name, "small" if name in _REAL else "medium", partial(_real, name)
    for name, size in (("pima", "small"), ("credit_default", "medium")):
        yield name, size, partial(_real, _TEST_DATA / f"{name}.csv")
