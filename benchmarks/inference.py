"""Standard errors beside statsmodels and glum, and a scan of columns beside a statsmodels loop."""

from collections.abc import Iterator
from functools import partial

import glum
import numpy as np
from race import alternate, timed
from statsmodels.discrete.discrete_model import Logit
from threadpoolctl import threadpool_limits
from workloads import independent

import jaxlogreg as jlr

_ROWS, _COLUMNS = 500_000, 50
_SCAN_ROWS, _CANDIDATES, _COVARIATES = 2000, 10_000, 3
_PEER_SHARE = 10  # The loop is timed on one candidate in this many.

Case = tuple[str, float, str, float]
"""A description, our seconds, the fastest peer and its seconds."""


def _ours(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return jlr.infer(X, y).std_err


def _statsmodels(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    return Logit(y, design, check_rank=False).fit(disp=False).bse


def _glum(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    model = glum.GeneralizedLinearRegressor(family="binomial", alpha=0).fit(X, y)
    return model.std_errors(X, y, dispersion=1.0, robust=False, expected_information=True)


def compare_table(
    seed: int, repeats: int, rows: float = 1.0, columns: float = 1.0
) -> Iterator[Case]:
    """Time a fit with its standard errors, from NumPy arrays, once all are warm."""
    shape = max(1000, round(_ROWS * rows)), max(1, round(_COLUMNS * columns))
    work = independent(np.random.default_rng(seed), *shape)
    X, y = work.X, work.y.astype(float)
    ours = partial(_ours, X, y)
    peers = {
        "statsmodels": partial(_statsmodels, np.c_[np.ones(len(X)), X], y),
        "glum": partial(_glum, X, y),
    }
    first = timed(ours)
    np.testing.assert_allclose(ours(), peers["statsmodels"](), rtol=1e-6)
    # glum stops sooner, and multiplies its covariance by n / (n - p).
    np.testing.assert_allclose(ours(), peers["glum"](), rtol=1e-3 + X.shape[1] / len(X))
    seconds, *others = alternate([ours, *peers.values()], repeats)
    fastest, name = min(zip(others, peers, strict=True))
    yield "`infer`, {:,} x {} (first call {:.1f} s)".format(*shape, first), seconds, name, fastest


def compare_scan(
    seed: int, repeats: int, rows: float = 1.0, columns: float = 1.0
) -> Iterator[Case]:
    """Time a p-value for each candidate. The loop starts from the null model, as the scan does."""
    rng = np.random.default_rng(seed)
    work = independent(rng, max(200, round(_SCAN_ROWS * rows)), _COVARIATES)
    X, y = work.X, work.y.astype(float)
    candidates = rng.standard_normal((len(X), max(_PEER_SHARE, round(_CANDIDATES * columns))))
    base, some = np.c_[np.ones(len(X)), X], candidates[:, ::_PEER_SHARE].T
    start = np.r_[Logit(y, base).fit(disp=False).params, 0]

    def ours() -> np.ndarray:
        return jlr.scan_columns(candidates, y, X).p_value

    def loop() -> list[float]:
        models = (Logit(y, np.c_[base, column], check_rank=False) for column in some)
        with threadpool_limits(1):
            return [model.fit(start, disp=False).pvalues[-1] for model in models]

    first = timed(ours)
    np.testing.assert_allclose(ours()[::_PEER_SHARE], loop(), rtol=1e-5)
    seconds, peer = alternate([ours, loop], repeats)
    yield (
        f"`scan_columns`, {candidates.shape[1]:,} candidates and {_COVARIATES} covariates on "
        f"{len(X):,} rows (first call {first:.1f} s)",
        seconds,
        f"statsmodels, timed on one candidate in {_PEER_SHARE}",
        peer * candidates.shape[1] / len(some),
    )
