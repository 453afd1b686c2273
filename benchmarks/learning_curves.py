"""The study of the generative-discriminative pair, beside the same study in scikit-learn."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from peers import Peer
from race import timed
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

sys.path.append(str(Path(__file__).parents[1] / "experiments"))
import generative_discriminative as pair

_SPLITS, _PEER_SPLITS, _PILOT_SPLITS = 1000, 100, 5
_AGREEMENT = 0.002


def _peer_errors(
    solver: str, tol: float, X: np.ndarray, y: np.ndarray, samples: np.ndarray
) -> np.ndarray:
    errors = []
    for rows in samples:
        scaled, is_test = StandardScaler().fit(X[rows]).transform(X), np.ones(len(y), bool)
        is_test[rows] = False
        bayes = GaussianNB().fit(scaled[rows], y[rows])
        bayes.var_[:] = bayes.class_prior_ @ bayes.var_
        logistic = LogisticRegression(C=1 / pair.ALPHA, solver=solver, tol=tol, max_iter=10_000)
        logistic.fit(scaled[rows], y[rows])
        test, labels = scaled[is_test], y[is_test]
        errors.append([np.mean(model.predict(test) != labels) for model in (bayes, logistic)])
    return np.transpose(errors)


def _curves(seed: int, splits: int, errors: pair.Errors) -> np.ndarray:
    results = pair.study(splits=splits, seed=seed, errors=errors).values()
    return np.concatenate([result["logistic"]["mean"] for result in results])


def compare(seed: int) -> Iterator[tuple[str, float, float]]:
    """Time our script as a whole process, and the peer's loop on a tenth of the splits, times ten.

    The peer gets its faster solver, at the loosest tolerance whose logistic curves agree with ours.
    """
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, pair.__file__, "--out", folder]
        seconds = timed(partial(subprocess.run, command, check=True, capture_output=True))
    expected, entrants = _curves(seed, _PILOT_SPLITS, pair.error_rates), []
    with Peer.quietly(threads=1):
        for solver in ("newton-cholesky", "lbfgs"):
            for tol in 10.0 ** -np.arange(4, 13, 2):
                pilot = partial(_curves, seed, _PILOT_SPLITS, partial(_peer_errors, solver, tol))
                if np.abs(pilot() - expected).max() <= _AGREEMENT:
                    entrants.append((timed(pilot), solver, tol))
                    break
        _, solver, tol = min(entrants)
        tenth = timed(partial(_curves, seed, _PEER_SPLITS, partial(_peer_errors, solver, tol)))
    yield f"learning curves ({solver}, tol {tol:g})", seconds, tenth * _SPLITS / _PEER_SPLITS
