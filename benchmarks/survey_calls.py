"""The public calls other than a plain fit, each beside what a user would otherwise call."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.optimize
import scipy.special
from sklearn import linear_model, metrics, naive_bayes, preprocessing
from statsmodels.discrete.discrete_model import Logit
from workloads import Workload, mixed_units

import jaxlogreg as jlr

SHAPES = {"small": (200, 10), "medium": (20_000, 20), "large": (500_000, 30)}


class Pair(NamedTuple):
    """Our call and the peer's. Neither has been made yet."""

    ours: Callable[[], Any]
    peer: Callable[[], Any]


Case = Callable[[Workload], Pair]


def build(size: str, seed: int) -> Workload:
    """Return the rows of one size."""
    return mixed_units(np.random.default_rng([seed, 9]), *SHAPES[size])


def _theirs(work: Workload) -> tuple[Any, jlr.Params]:
    """Return a model of the first rows, in scikit-learn's form and in ours."""
    model = linear_model.LogisticRegression(solver="newton-cholesky")
    model.fit(work.X[:2000], work.y[:2000])
    return model, jlr.Params(model.coef_[0], model.intercept_[0])


def _prediction(name: str, method: str, work: Workload) -> Pair:
    model, params = _theirs(work)
    return Pair(
        partial(getattr(jlr, name), params, work.X), partial(getattr(model, method), work.X)
    )


def _loss(name: str, metric: Callable[..., float], work: Workload) -> Pair:
    model, params = _theirs(work)
    return Pair(
        partial(getattr(jlr, name), params, work.X, work.y),
        lambda: metric(work.y, model.predict_proba(work.X)[:, 1]),
    )


def _logit(work: Workload) -> Callable[[], Logit]:
    design = np.c_[np.ones(len(work.y)), work.X]
    return partial(Logit, work.y.astype(float), design, check_rank=False)


def _closed_form(name: str, method: str, work: Workload) -> Pair:
    params = _theirs(work)[1]
    return Pair(
        partial(getattr(jlr, name), params, work.X, work.y),
        partial(getattr(_logit(work)(), method), np.r_[params.intercept, params.coef]),
    )


def _method(kind: str, method: str, work: Workload) -> Pair:
    theirs = _theirs(work)[0] if kind == "LogisticRegression" else naive_bayes.GaussianNB()
    models = [model.fit(work.X[:2000], work.y[:2000]) for model in (getattr(jlr, kind)(), theirs)]
    labels = (work.y,) if method in ("fit", "partial_fit", "score") else ()
    return Pair(*(partial(getattr(model, method), work.X, *labels) for model in models))


def _naive_bayes(work: Workload) -> Pair:
    rows = work.X, work.y
    return Pair(partial(jlr.fit_naive_bayes, *rows), lambda: naive_bayes.GaussianNB().fit(*rows))


def _least_squares(work: Workload) -> Pair:
    return Pair(
        partial(jlr.least_squares, work.X, work.y, alpha=1.0),
        lambda: linear_model.RidgeClassifier().fit(work.X, work.y),
    )


def _polynomial(work: Workload) -> Pair:
    X, peer = work.X[:, :8].copy(), preprocessing.PolynomialFeatures(2, include_bias=False)
    return Pair(partial(jlr.expand_polynomial, X, 2), partial(peer.fit_transform, X))


def _log_odds(work: Workload) -> Pair:
    p = scipy.special.expit(work.X[:, 0] / work.X[:, 0].std())
    return Pair(partial(jlr.log_odds, p), partial(scipy.special.logit, p))


def _errors(name: str, work: Workload) -> Pair:
    model = _logit(work)
    return Pair(
        lambda: getattr(jlr, name)(work.X, work.y).std_err, lambda: model().fit(disp=False).bse
    )


def _of_a_table(ours: Callable[..., Any], peer: Callable[..., Any], work: Workload) -> Pair:
    table, result = jlr.infer(work.X, work.y), _logit(work)().fit(disp=False)
    return Pair(partial(ours, table, work.X), partial(peer, result))


def _separability(work: Workload) -> Pair:
    X, y = work.X[:50_000], work.y[:50_000]
    sides = (1 - 2 * y)[:, None] * np.c_[np.ones(len(y)), X]
    program = np.zeros(sides.shape[1]), sides, -np.ones(len(y))
    return Pair(
        partial(jlr.check_separability, X, y),
        partial(scipy.optimize.linprog, *program, bounds=(None, None)),
    )


def _gradient_check(work: Workload) -> Pair:
    X = preprocessing.scale(work.X[:50_000])
    work = work._replace(X=X, y=work.y[:50_000])
    params, model = _theirs(work)[1], _logit(work)()
    params = jlr.Params(params.coef / 2, params.intercept)
    return Pair(
        partial(jlr.check_gradients, partial(jlr.loss, X=X, y=work.y), params),
        partial(scipy.optimize.check_grad, model.loglike, model.score, np.r_[params[1], params[0]]),
    )


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _save_and_load(work: Workload) -> Pair:
    path, theirs = Path(_scratch().name, "model.json"), _theirs(work)[0]
    ours, other = jlr.LogisticRegression().fit(work.X[:2000], work.y[:2000]), path.with_suffix("")
    return Pair(
        lambda: (jlr.save(ours, path), jlr.load(path)),
        lambda: (other.write_bytes(pickle.dumps(theirs)), pickle.loads(other.read_bytes())),
    )


def _load_dataset(work: Workload) -> Pair:
    path = Path(_scratch().name, "rows.csv")
    frame = pd.DataFrame(work.X[:200_000, :10]).add_prefix("x").assign(y=work.y[:200_000])
    frame.to_csv(path, index=False, float_format="%.6g")
    return Pair(partial(jlr.load_dataset, path), lambda: pd.read_csv(path).to_numpy())


def cases() -> Iterator[tuple[str, str, Case]]:
    """Yield each call's name, its peer's, and a function that prepares both."""
    for name in ("logits", "predict", "predict_proba", "predict_log_proba"):
        method = "decision_function" if name == "logits" else name
        yield f"`{name}`", "scikit-learn", partial(_prediction, name, method)
    yield "`loss`", "scikit-learn", partial(_loss, "loss", metrics.log_loss)
    yield "`squared_loss`", "scikit-learn", partial(_loss, "squared_loss", metrics.brier_score_loss)
    for name, method in (("closed_form_grad", "score"), ("closed_form_hessian", "hessian")):
        yield f"`{name}`", "statsmodels", partial(_closed_form, name, method)
    yield "`check_gradients`", "SciPy `check_grad`", _gradient_check
    for kind, methods in {
        "LogisticRegression": ("decision_function", "predict", "predict_proba", "score"),
        "GaussianNB": ("fit", "partial_fit", "predict", "predict_proba"),
    }.items():
        for method in methods:
            yield f"`{kind}.{method}`", "scikit-learn", partial(_method, kind, method)
    yield "`fit_naive_bayes`", "scikit-learn", _naive_bayes
    yield "`least_squares`", "`RidgeClassifier`", _least_squares
    yield "`expand_polynomial`", "scikit-learn", _polynomial
    yield "`log_odds`", "SciPy", _log_odds
    yield "`check_separability`", "SciPy `linprog`", _separability
    for name in ("infer", "wald_test"):
        yield f"`{name}`", "statsmodels", partial(_errors, name)
    for name, ours, peer in (
        ("summary", lambda table, _: str(table.summary()), lambda fit: str(fit.summary())),
        (
            "marginal_effects",
            lambda table, _: table.marginal_effects(),
            lambda fit: fit.get_margeff(),
        ),
        ("predict", lambda table, X: table.predict(X), lambda fit: fit.get_prediction().conf_int()),
    ):
        yield f"`Inference.{name}`", "statsmodels", partial(_of_a_table, ours, peer)
    yield "`save`, then `load`", "pickle", _save_and_load
    yield "`load_dataset`", "pandas", _load_dataset
