"""The other libraries, each set to the benchmark's objective: NumPy arrays in, coefficients out."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any, NamedTuple

import glum
import jax
import joblib
import numpy as np
import scipy.optimize
from judge import Coefficients, folds, path_losses, unpack_paths
from optax_lbfgs import compiled_lbfgs
from skglm.datafits import Logistic
from skglm.penalties import L1_plus_L2
from skglm.solvers import AndersonCD, ProxNewton
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from threadpoolctl import ThreadpoolController
from workloads import FOLDS, Workload

FOLDS_AT_ONCE = "a process for each core"

_NEVER = 1e-14  # A tolerance that leaves the cap on iterations to stop the fit.
_UNLIMITED = 100_000
_WIDE = 2000  # Beyond this many columns, a solver that forms the Hessian is unlikely to win.

_controller = cache(ThreadpoolController)  # Finding the libraries takes longer than a small fit.


class Setting(NamedTuple):
    """What stops a peer: give one of the two."""

    max_iter: int = _UNLIMITED
    tol: float = _NEVER

    def __str__(self) -> str:
        """Name the one that was given."""
        return (
            f"tol {self.tol:.1e}" if self.max_iter == _UNLIMITED else f"{self.max_iter} iterations"
        )

    def tighter(self) -> "Setting":
        """Return a setting that goes well beyond this one."""
        if self.max_iter == _UNLIMITED:
            return Setting(max_iter=300, tol=self.tol / 30)
        return Setting(max_iter=2 * self.max_iter)


class Peer(NamedTuple):
    """A solver.

    Attributes:
        name: The library and the solver.
        fit: Fits a workload, or cross-validates it.
        by_tolerance: Its inner loops follow the tolerance, so a tiny one would slow every step.
        threads: The limits on threads that are worth trying.
        compiles: Its first call on a new shape is not to be timed.
    """

    name: str
    fit: Callable[[Workload, Setting], Coefficients]
    by_tolerance: bool = False
    threads: tuple[int | None, ...] = (None, 1)
    compiles: bool = False

    @staticmethod
    @contextmanager
    def quietly(threads: int | None) -> Iterator[None]:
        """Allow at most ``threads`` BLAS and OpenMP threads, and no warnings."""
        limit = nullcontext() if threads is None else _controller().limit(limits=threads)
        with limit, warnings.catch_warnings(action="ignore"):
            yield

    def run(self, work: Workload, setting: Setting, threads: int | str | None) -> Coefficients:
        """Fit `quietly`, or with `FOLDS_AT_ONCE`."""
        if threads == FOLDS_AT_ONCE:
            with joblib.parallel_config(n_jobs=-1):
                return self.run(work, setting, None)
        with self.quietly(threads):
            return self.fit(work, setting)


def _scikit_learn(work: Workload, setting: Setting, **options: Any) -> Coefficients:
    options |= setting._asdict() | {"random_state": 0}
    if work.alphas is None:
        model = LogisticRegression(C=1 / work.alpha, l1_ratio=work.l1_ratio, **options)
        return model.fit(work.given, work.y).coef_, model.intercept_
    model = LogisticRegressionCV(
        Cs=1 / work.alphas,
        l1_ratios=[work.l1_ratio],
        cv=FOLDS,
        scoring="neg_log_loss",
        use_legacy_attributes=False,
        **options,
    )
    return unpack_paths(model.fit(work.X, work.y).coefs_paths_)


def _by_paths(path: Callable[..., Coefficients], work: Workload, setting: Setting) -> Coefficients:
    """Fit or cross-validate with a warm-started ``path``, of a library that averages the loss.

    glum's own cross-validation does more: it scores the training rows, and refits the whole path.
    """
    if work.alphas is None:
        return path(work, np.array([work.alpha]) / len(work.y), setting)
    training, held_out = zip(*folds(work), strict=True)
    fits = (joblib.delayed(path)(rows, work.alphas / len(rows.y), setting) for rows in training)
    coef, intercept = map(np.array, zip(*joblib.Parallel()(fits), strict=True))
    best = np.argmin(sum(map(path_losses, held_out, coef, intercept)))
    path(work, work.alphas[[best]] / len(work.y), setting)
    return coef, intercept


def _without_iprint(*arguments: Any, **options: Any) -> Any:
    del options["iprint"]
    return scipy.optimize.fmin_l_bfgs_b(*arguments, **options)


glum._solvers.fmin_l_bfgs_b = _without_iprint  # glum 3.4 passes it, and SciPy 1.18 has dropped it.


def _glum(solver: str, work: Workload, alphas: np.ndarray, setting: Setting) -> Coefficients:
    search = len(alphas) > 1
    model = glum.GeneralizedLinearRegressor(
        family="binomial",
        alpha=alphas if search else float(alphas[0]),
        alpha_search=search,
        l1_ratio=work.l1_ratio,
        solver=solver,
        gradient_tol=setting.tol,
        max_iter=setting.max_iter,
    )
    model.fit(work.given, work.y)
    return (model.coef_path_, model.intercept_path_) if search else (model.coef_, model.intercept_)


def _skglm(kind: type, work: Workload, alphas: np.ndarray, setting: Setting) -> Coefficients:
    X = work.X.tocsc() if work.sparse else np.asfortranarray(work.X)
    X, signs = X.astype(np.float64, copy=False), 2.0 * work.y - 1
    solver, path = kind(**setting._asdict()), [np.zeros(X.shape[1] + 1)]
    for alpha in alphas:
        start = path[-1].copy()
        penalty, scores = L1_plus_L2(alpha, work.l1_ratio), X @ start[:-1] + start[-1]
        path.append(solver.solve(X, signs, Logistic(), penalty, start, scores)[0])
    found = np.array(path[1:])
    return found[:, :-1], found[:, -1]


def _optax(work: Workload, setting: Setting) -> Coefficients:
    X = work.X if work.X.dtype.kind == "f" else work.X.astype(np.float64)
    with jax.enable_x64(X.dtype == np.float64):
        coef, intercept = compiled_lbfgs(work.n_classes)(X, work.y, work.alpha, setting.max_iter)
        return np.asarray(coef), np.asarray(intercept)


def _scikit_learn_peer(solver: str, **traits: Any) -> Peer:
    return Peer(f"scikit-learn {solver}", partial(_scikit_learn, solver=solver), **traits)


def _liblinear(scaling: int, dual: bool = False) -> Peer:
    """It penalises the intercept: a larger scaling comes nearer our objective, but more slowly."""
    fit = partial(_scikit_learn, solver="liblinear", intercept_scaling=scaling, dual=dual)
    name = f"scikit-learn liblinear{' dual' * dual} (intercept_scaling {scaling})"
    return Peer(name, fit, by_tolerance=True, threads=(1,))


def _path_peer(name: str, path: Callable[..., Coefficients], solver: Any, **traits: Any) -> Peer:
    return Peer(name, partial(_by_paths, partial(path, solver)), **traits)


def _ridge(work: Workload) -> bool:
    return work.l1_ratio == 0


def _binary(work: Workload) -> bool:
    return work.n_classes == 2


def _offered(solver: str) -> bool:
    return solver in LogisticRegression._parameter_constraints["solver"][0].options


# Each peer, with the tests of the workloads that it takes. The likely fastest come first.
_FIELD: list[tuple[Peer, list[Callable[[Workload], bool]]]] = [
    (_scikit_learn_peer("newton-cholesky"), [_ridge]),
    (_scikit_learn_peer("newton-cg"), [_ridge]),
    (_scikit_learn_peer("lbfgs"), [_ridge]),
    (_path_peer("glum irls-ls", _glum, "irls-ls"), [_ridge, _binary]),
    (_path_peer("glum lbfgs", _glum, "lbfgs"), [_ridge, _binary]),
    (
        Peer("optax lbfgs", _optax, threads=(None,), compiles=True),
        [_ridge, lambda work: not work.sparse and work.alphas is None],
    ),
    (
        _scikit_learn_peer("newton-cd-gram", by_tolerance=True),
        [lambda _: _offered("newton-cd-gram")],
    ),
    (
        _path_peer("skglm ProxNewton", _skglm, ProxNewton, by_tolerance=True, threads=(1,)),
        [_binary],
    ),
    (_liblinear(10_000), [_binary]),
    (_scikit_learn_peer("newton-cd", by_tolerance=True), [lambda _: _offered("newton-cd")]),
    (_path_peer("glum irls-cd", _glum, "irls-cd", by_tolerance=True), [_binary]),
    (_liblinear(10), [_binary]),
    (_liblinear(1, dual=True), [_ridge, _binary, lambda work: work.sparse]),
    (_liblinear(10, dual=True), [_ridge, _binary, lambda work: work.sparse]),
    (
        _path_peer("skglm AndersonCD", _skglm, AndersonCD, by_tolerance=True, threads=(1,)),
        [_binary],
    ),
    (_scikit_learn_peer("saga", threads=(1,)), []),
    (_scikit_learn_peer("sag", threads=(1,)), [_ridge]),
]
PEERS = [peer for peer, _ in _FIELD]


def peers_for(work: Workload) -> list[Peer]:
    """Return the peers that take this kind of problem, in the order in which to try them."""
    able = [peer for peer, tests in _FIELD if all(test(work) for test in tests)]
    wide, hessians = work.X.shape[1] > _WIDE, ("cholesky", "gram", "irls-ls", "irls-cd")
    return sorted(able, key=lambda peer: wide and peer.name.endswith(hessians))
