"""Time the estimators' predictions of a few rows beside scikit-learn's."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from race import alternate
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from workloads import build

import jaxlogreg as jlr

_CALLS = 200


def _on_ever_more_rows(predict: Callable[[Any], object], X: Any) -> Callable[[], object]:
    """Return a function that predicts a number of rows that it has not predicted before."""
    counts = itertools.count(2)
    return lambda: predict(X[: next(counts)])


def compare(
    seed: int, repeats: int, _rows: float = 1.0, columns: float = 1.0
) -> Iterator[tuple[str, float, float]]:
    """Yield each case's description, and our seconds and scikit-learn's for one call."""
    dense = build("independent", seed, 0.005, columns)
    cases = [
        ("logistic", jlr.LogisticRegression, LogisticRegression, dense),
        (
            "ten classes",
            jlr.LogisticRegression,
            LogisticRegression,
            build("ten_classes", seed, 0.05, columns),
        ),
        (
            "sparse text",
            jlr.LogisticRegression,
            LogisticRegression,
            build("text_ridge", seed, 0.015, columns),
        ),
        ("naive Bayes", jlr.GaussianNB, GaussianNB, dense),
    ]
    for name, *kinds, work in cases:
        models = [kind().fit(work.X, work.y) for kind in kinds]
        row = work.X[:1]
        np.testing.assert_allclose(*(model.predict_proba(row) for model in models), atol=0.02)
        for method in ("predict", "predict_proba"):
            calls = [partial(getattr(model, method), row) for model in models]
            yield (f"{name}, {method} of one row", *alternate(calls, repeats, _CALLS))
        calls = [_on_ever_more_rows(model.predict_proba, work.X) for model in models]
        yield (f"{name}, predict_proba of a new number of rows", *alternate(calls, repeats, 20))
