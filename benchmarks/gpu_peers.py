"""The other libraries on a GPU, each a function of its number of iterations."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import jax
import sklearn
import torch
from gpu_workloads import ALPHA, Problem
from optax_lbfgs import compiled_lbfgs
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

Fitter: TypeAlias = Callable[[int], tuple[Any, Any]]


def _optax(problem: Problem, precision: str, iterations: int) -> tuple[Any, Any]:
    with jax.default_matmul_precision(precision):
        return compiled_lbfgs(problem.n_classes)(problem.X, problem.y, ALPHA, iterations)


def _torch(X: Any, y: Any, n_classes: int, precision: str, iterations: int) -> tuple[Any, Any]:
    torch.set_float32_matmul_precision(precision)
    classes = () if n_classes == 2 else (n_classes,)
    coef = X.new_zeros((X.shape[1], *classes), requires_grad=True)
    intercept = X.new_zeros(classes, requires_grad=True)
    loss = functional.cross_entropy if classes else functional.binary_cross_entropy_with_logits
    y = y if classes else y.float()
    solver = torch.optim.LBFGS(
        [coef, intercept],
        max_iter=iterations,
        max_eval=25 * iterations,
        tolerance_grad=0,
        tolerance_change=0,
        history_size=20,
        line_search_fn="strong_wolfe",
    )

    def evaluate() -> Any:
        solver.zero_grad()
        value = loss(X @ coef + intercept, y) + ALPHA / 2 / len(y) * coef.square().sum()
        value.backward()
        return value

    solver.step(evaluate)
    return coef.detach().cpu().numpy().T, intercept.detach().cpu().numpy()


def _scikit_learn(X: Any, y: Any, iterations: int) -> tuple[Any, Any]:
    torch.set_float32_matmul_precision("highest")
    with sklearn.config_context(array_api_dispatch=True), warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(C=1 / ALPHA, max_iter=iterations, tol=1e-14).fit(X, y)
    return model.coef_.cpu().numpy(), model.intercept_.cpu().numpy()


def peers_for(problem: Problem) -> dict[str, Fitter]:
    """Return the peers. Products of matrices are also tried in the faster, coarser TF32."""
    X, y = torch.from_dlpack(problem.X), torch.from_dlpack(problem.y).long()
    peers = {
        "optax.lbfgs": partial(_optax, problem, "highest"),
        "torch.optim.LBFGS": partial(_torch, X, y, problem.n_classes, "highest"),
        "scikit-learn lbfgs": partial(_scikit_learn, X, y),
    }
    if problem.n_classes == 2:
        return peers
    return {
        "optax.lbfgs, TF32": partial(_optax, problem, "tensorfloat32"),
        "torch.optim.LBFGS, TF32": partial(_torch, X, y, problem.n_classes, "high"),
    } | peers
