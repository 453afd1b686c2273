"""`LogisticRegression`: `solve` behind scikit-learn's interface."""

from typing import Any, Self

from jaxlogreg.estimators import options
from jaxlogreg.estimators.linear import LinearClassifier
from jaxlogreg.model.data import check_number
from jaxlogreg.model.params import Params, class_shape


class LogisticRegression(LinearClassifier):
    """Logistic regression, fitted to its optimum whatever the units of the columns.

    It minimises the weighted sum of log losses plus
    ``alpha * (l1_ratio * |coef|_1 + (1 - l1_ratio) / 2 * |coef|_2^2)``. The intercept is free.

    Args:
        penalty: "l1" and "l2" set ``l1_ratio``, and None or "none" sets ``alpha`` to 0. "auto" and
            "elasticnet" leave both as given.
        alpha: Strength of the penalty.
        C: ``1 / alpha``, in place of ``alpha``.
        l1_ratio: The L1 share of the penalty, from 0 to 1.
        tol: From 1e-4 up, fitted probabilities are within 1e-6 of the optimum's. Below 1e-6, they
            are within ``tol``.
        fit_intercept: If false, the intercept is 0.
        class_weight: A weight for each label, or "balanced" to give all classes the same total.
        max_iter: The most iterations. The first 10 are one pass over X each, and later ones 25.
        warm_start: Whether to start from the last fit, if it had the same classes and shape.
        multi_class: "ovr" is refused with more than two classes; otherwise it has no effect.
        solver: No effect. Nor have ``dual``, ``intercept_scaling``, ``random_state``, ``verbose``
            and ``n_jobs``: there is one solver, which is deterministic and uses every core.

    Attributes:
        coef_: Shape ``(1, features)`` for two classes, else ``(classes, features)``.
        intercept_: Shape ``(1,)`` or ``(classes,)``.
        classes_: The sorted labels.
        encoder_: How a frame with text or dates became numbers, with ``notes``; else None.
        n_iter_: Shape ``(1,)``: the iterations used.
        status_: How the fit ended, as a `Status`.

    >>> model = LogisticRegression().fit([[1.0], [2.0], [3.0], [4.0]], ["no", "no", "yes", "yes"])
    >>> print(model.predict([[0.0], [9.0]]), model.coef_.round(3))
    ['no' 'yes'] [[0.958]]
    """

    def __init__(  # noqa: D107 - the class describes the arguments
        self,
        penalty: str | None = "auto",
        *,
        alpha: float | None = 1.0,
        C: float | None = None,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float | None = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int = 100,
        multi_class: str = "auto",
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.multi_class = multi_class
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the optimum, or give a ``ConvergenceWarning`` that says why not.

        Args:
            X: Shape ``(rows, features)``: an array, a sparse matrix or a data frame.
            y: Shape ``(rows,)``: labels of any one type.
            sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        """
        alpha = self._alpha()
        ratios = None if self.l1_ratio is None else [self.l1_ratio]
        (l1_ratio,) = options.choose_l1_ratios(self.penalty, "l1_ratio", ratios)
        with self._all_or_nothing():
            last_classes = getattr(self, "classes_", None)
            # The tests of separation run on the host, and a tight `tol` needs its float64.
            keep_device = alpha > 0 and options.solver_tol(self.tol) is None
            data = self._read_training_data(X, y, sample_weight, alpha > 0, keep_device)
            settings = options.solver_settings(self, len(self.classes_))
            fit = self._solve(
                data, alpha, l1_ratio, self._start(last_classes, data.X.shape[1]), **settings
            )
            self.n_iter_ = options.count_iterations([fit.steps], self.max_iter)
        return self

    def _alpha(self) -> float:
        alpha: float = 1.0 if self.alpha is None else check_number("alpha", self.alpha)
        if not options.is_unset(self.C):
            if alpha != 1:
                raise ValueError(
                    f"set either alpha or C, which is 1 / alpha, but not both: alpha is {alpha} "
                    f"and C is {self.C}"
                )
            alpha = options.alpha_from_inverse("C", self.C)
        return 0.0 if options.is_unpenalised(self.penalty) else alpha

    def _start(self, last_classes: Any, width: int) -> Params | None:
        """Return the last fit's parameters, if they are wanted and suit the new data."""
        if not (options.check_flag("warm_start", self.warm_start) and hasattr(self, "intercept_")):
            return None
        if last_classes is not None and list(last_classes) != list(self.classes_):
            return None
        params, shape = self.params_, (*class_shape(len(self.classes_)), width)
        return params if params.coef.shape == shape else None
