"""Inputs with known answers. Files are read with the csv module, apart from the library."""

import csv
import json
from functools import cache
from pathlib import Path

import numpy as np

from jaxlogreg.files.bundled import bundled_data

DATA = Path(__file__).parents[1] / "data"

A = np.arange(1.0, 11.0)
B = np.array([1.0, 0, 0, 1, 1, 0, 1, 0, 0, 1])
TINY_X, TINY_Y = np.c_[A, B], np.array([0, 0, 1, 0, 0, 1, 1, 0, 1, 1])
PLAIN = ([0.456156079, -1.006157172], -2.006648186)
RIDGE = ([0.407983031, -0.305341640], -2.091935983)


@cache
def answers(name):
    document = json.loads((DATA / f"{name}.json").read_text())
    return document.get("fits", document)


def hard_case(name):
    """Return X, y and the keywords of the fit."""
    with np.load(DATA / "hard_cases.npz") as arrays:
        X, y, weight = (arrays.get(f"{name}.{part}") for part in ("X", "y", "sample_weight"))
    return X, y, {"n_classes": max(2, int(y.max()) + 1), "sample_weight": weight}


def _rows(name):
    with bundled_data().get(name, DATA / f"{name}.csv").open() as stream:
        return list(csv.DictReader(stream))


def real_data(name, *, standardize=False):
    """Return X and y of an all-numeric set."""
    *columns, labels = zip(*(row.values() for row in _rows(name)), strict=True)
    X = np.array(columns, float).T
    if standardize:
        X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    return X, np.unique(labels, return_inverse=True)[1]


def reference_problem(fit):
    """Return X, y and the keywords of a fit in one of the reference files."""
    terms = [column.partition("=") for column in fit["columns"]]
    rows = [row for row in _rows(fit["data"]) if all(row[name] for name, _, _ in terms)]
    assert len(rows) == fit["n_rows"]
    X = np.array(
        [
            [row[name] == level if level else float(row[name]) for name, _, level in terms]
            for row in rows
        ],
        float,
    )

    def column(name):
        return np.array([float(row[name]) for row in rows])

    labels, weight = [list(row.values())[-1] for row in rows], None
    if fit.get("trials"):
        weight = column(fit["trials"])
        y = np.array(labels, float) / weight
    elif "positive" in fit:
        y = np.array(labels) == str(fit["positive"])
    else:
        y = np.array([[str(each) for each in fit["classes"]].index(label) for label in labels])
    n_classes = 2 if "positive" in fit else len(fit["classes"])
    if fit["weights"] == "freq":
        weight = column("freq")
    elif fit["weights"] == "cycle":
        weight = 0.5 * (np.arange(len(y)) % 5)
    elif fit["weights"] == "balanced":
        weight = len(y) / (n_classes * np.bincount(y)[y])
    offset = column(fit["offset"]) if fit.get("offset") else None
    return X, y, {"n_classes": n_classes, "sample_weight": weight, "offset": offset}


def synthetic(seed, n_rows, n_features, n_classes=2):
    """Standard columns, and labels drawn from a logistic model of them."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features))
    scores = X @ rng.standard_normal((n_features, n_classes)) / np.sqrt(n_features)
    return X, np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)


def awkward(seed, n_rows, n_features, n_classes):
    """Distort an ordinary problem in a random choice of ways."""
    X, y = synthetic(seed, n_rows, n_features, n_classes)
    rng = np.random.default_rng(seed)
    chosen = iter(rng.uniform(size=10) < 0.35)
    weight, offset = np.ones(n_rows), np.zeros((n_rows, n_classes))
    if next(chosen):
        X = X * 0.01 + X[:, :1]
    if next(chosen):
        X[:, 1] = np.exp(2 * X[:, 1])
    if next(chosen):
        X[:, 2] = np.isin(np.arange(n_rows), rng.choice(n_rows, 4))
    if next(chosen):
        X[rng.integers(n_rows), 3] = 10 ** rng.uniform(2, 4)
    if next(chosen):
        X = (X + rng.uniform(0, 1000, n_features)) * 10 ** rng.uniform(-2, 1, n_features)
    if next(chosen):
        y[(y == 1) & (np.cumsum(y == 1) > 12)] = 0
    if next(chosen):
        weight = 10 ** rng.uniform(-2, 2, n_rows) * (rng.uniform(size=n_rows) < 0.8)
    if next(chosen):
        offset = rng.normal(size=offset.shape) + rng.normal(0, 3, n_classes)
    order = np.argsort(y) if next(chosen) else np.arange(n_rows)
    offset = offset[order, 0] if n_classes == 2 else offset[order]
    settings = {"n_classes": n_classes, "alpha": 10 ** rng.uniform(-2, 1)}
    return X[order], y[order], settings | {"sample_weight": weight[order], "offset": offset}
