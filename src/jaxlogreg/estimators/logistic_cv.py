"""`LogisticRegressionCV`: cross-validation over a path, behind scikit-learn's interface."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from jaxlogreg.estimators import options
from jaxlogreg.estimators.features import naming_bad_cells
from jaxlogreg.estimators.linear import LinearClassifier
from jaxlogreg.estimators.scoring import check_scorer, score_folds, weight_keywords
from jaxlogreg.fitting.cross_validation import FoldPaths, choose_alphas, choose_best, fit_folds
from jaxlogreg.fitting.folds import Fold, check_folds
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data

_USUAL_FOLDS = 5
_MOST_CLASSES_NAMED = 5


class LogisticRegressionCV(LinearClassifier):
    """`LogisticRegression` with ``alpha`` and ``l1_ratio`` chosen by cross-validation.

    Args:
        alphas: The values to try, or how many to take from `alpha_grid`. None leaves both to it.
        Cs: The same with inverse strengths, in place of ``alphas``.
        l1_ratios: The L1 shares to try.
        cv: A number of stratified folds (5 if None), a splitter, or pairs of training and held-out
            row numbers.
        scoring: A scorer's name, or a callable ``(estimator, X, y)``. With None, the choice is by
            log loss and `score` is the accuracy.
        refit: Whether to fit all rows at the best values. If not, each fold's best fit is averaged.
        use_legacy_attributes: Whether the attributes have the shapes of scikit-learn before 1.10.
        penalty: This and the other arguments are those of `LogisticRegression`.

    Attributes:
        alpha_: The chosen strength; of equally good ones, the strongest. ``C_`` is its inverse.
        l1_ratio_: The chosen L1 share.
        alphas_: The strengths tried. ``Cs_`` holds their inverses.
        l1_ratios_: The shares tried.
        scores_: Shape ``(folds, l1_ratios, alphas)``; higher is better.
        n_iter_: Shaped like ``scores_``.
        coefs_paths_: Shape ``(folds, l1_ratios, alphas, 1 or classes, features + 1)``, with the
            intercept last if there is one.
    """

    def __init__(  # noqa: D107 - the class describes the arguments
        self,
        *,
        alphas: Any = None,
        Cs: Any = None,
        l1_ratios: Any = (0.0,),
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str | None = "auto",
        scoring: Any = None,
        solver: str = "auto",
        tol: float | None = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        multi_class: str = "auto",
        random_state: Any = None,
        use_legacy_attributes: bool = False,
    ) -> None:
        self.alphas = alphas
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.multi_class = multi_class
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Score every setting on every fold, and fit the best.

        Args:
            X: Shape ``(rows, features)``: an array, a sparse matrix or a data frame.
            y: Shape ``(rows,)``: labels of any one type.
            sample_weight: Shape ``(rows,)``. It weighs held-out rows too, as ``class_weight`` does.
            params: ``groups`` for the splitter or, with metadata routing on, whatever the splitter
                and the scorer request.
        """
        ratios = options.choose_l1_ratios(self.penalty, "l1_ratios", self._given_ratios())
        refit, legacy = options.check_flag("refit", self.refit), self._wants_legacy_shapes()
        with self._all_or_nothing():
            given = self._given_alphas()
            data = self._read_training_data(
                X, y, sample_weight, given is None or bool(np.any(given))
            )
            n_classes = len(self.classes_)
            settings = options.solver_settings(self, n_classes)
            for_splitter, for_scorer = self._route("fit", data.weight, params)
            folds = self._split(data, for_splitter)
            with naming_bad_cells(self, data.X, data.weight):
                alphas = choose_alphas(given, data, n_classes, ratios, settings["fit_intercept"])
                paths = fit_folds(data, n_classes, folds, ratios, alphas, **settings)
            self.alphas_, self.l1_ratios_ = alphas, np.array(ratios)
            self._warn_of_folds(paths)
            self.scores_: Any = self._score_folds(data, folds, paths, for_scorer)
            average = paths.average(self._choose(refit))
            if refit or average is None:
                self._solve(data, self.alpha_, self.l1_ratio_, average, **settings)
            else:
                self._keep(average, Status(paths.status[~paths.missing.any(axis=1)].max()))
            self.coefs_paths_ = paths.packed if self.fit_intercept else paths.packed[..., :-1]
            self.n_iter_ = options.count_iterations(paths.steps, self.max_iter)
            with np.errstate(divide="ignore"):
                self.Cs_, self.C_ = 1 / alphas, 1 / np.float64(self.alpha_)
            if legacy:
                self._use_legacy_shapes()
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """Return the score that ``scoring`` names, or the accuracy if it is None."""
        _, for_scorer = self._route("score", sample_weight, params)
        if options.is_unset(self.scoring):
            return super().score(X, y, sample_weight)
        return check_scorer(self.scoring)(self, X, y, **for_scorer)

    def get_metadata_routing(self) -> Any:
        """Say that the splitter and a callable scorer may request metadata."""
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )
        if callable(self.scoring):
            calls = MethodMapping().add(caller="fit", callee="score")
            router.add(
                scorer=self.scoring, method_mapping=calls.add(caller="score", callee="score")
            )
        return router

    def _route(self, method: str, weight: Any, params: dict[str, Any]) -> tuple[Any, Any]:
        """Return the keywords for the splitter, and those for the scorer."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, sample_weight=weight, **params)
            params = routed.splitter.split if method == "fit" else {}
            if callable(self.scoring):
                return params, routed.scorer.score
        elif unknown := sorted(params.keys() - ({"groups"} if method == "fit" else set())):
            raise ValueError(f"{method} takes {unknown} only with enable_metadata_routing=True")
        if options.is_unset(self.scoring):
            return params, {}
        return params, weight_keywords(check_scorer(self.scoring), weight)

    def _split(self, data: Data, metadata: dict[str, Any]) -> list[Fold]:
        cv = self.cv
        if cv is None:  # No stratified split has more folds than the largest class has rows.
            cv = int(np.clip(np.bincount(data.y).max(), 2, _USUAL_FOLDS))
        splitter = check_cv(cv, data.y, classifier=True)
        return check_folds("cv", splitter.split(data.X, data.y, **metadata), data)

    def _given_ratios(self) -> list[Any] | None:
        if options.is_unset(self.l1_ratios):
            return None
        if np.ndim(self.l1_ratios) > 1 or not np.size(self.l1_ratios):
            raise ValueError(f"l1_ratios must be a list of numbers, not {self.l1_ratios!r}")
        return list(np.ravel(self.l1_ratios))

    def _given_alphas(self) -> Any:
        """Return the strengths, their number, or None."""
        if options.is_unpenalised(self.penalty):
            return [0.0]
        if options.is_unset(self.Cs):
            return self.alphas
        if self.alphas is not None:
            raise ValueError("set either alphas or Cs, which are 1 / alphas, but not both")
        if isinstance(self.Cs, int | np.integer):
            return self.Cs
        if np.ndim(self.Cs) != 1 or not len(self.Cs):
            raise ValueError(f"Cs must be a count or a list of numbers, not {self.Cs!r}")
        return [options.alpha_from_inverse("Cs", C) for C in np.asarray(self.Cs)]

    def _wants_legacy_shapes(self) -> bool:
        given = self.use_legacy_attributes
        return not options.is_unset(given) and options.check_flag("use_legacy_attributes", given)

    def _score_folds(self, data: Data, folds: list[Fold], paths: FoldPaths, metadata: Any) -> Array:
        if options.is_unset(self.scoring) or self.scoring == "neg_log_loss":
            return -paths.log_loss
        scorer, grid = check_scorer(self.scoring), (self.l1_ratios_, self.alphas_)
        return score_folds(scorer, metadata, data, self.classes_, folds, paths, grid)

    def _choose(self, together: bool) -> list[tuple[int, int]]:
        """Set ``alpha_`` and ``l1_ratio_``, and return the place of each fold's chosen fit."""
        # A score can be undefined on a whole fold, as the ROC area of one class is.
        defined = ~np.isnan(self.scores_).all(axis=(1, 2))
        if not defined.any():
            raise ValueError(
                f"scoring={self.scoring!r} is NaN on every fold; choose another, or cv"
            )
        best = choose_best(self.scores_[defined].mean(axis=0), self.alphas_)
        choices = [
            choose_best(scores, self.alphas_) if usable and not together else best
            for scores, usable in zip(self.scores_, defined, strict=True)
        ]
        ratios, alphas = np.transpose([best] if together else choices)
        self.alpha_: Any = float(self.alphas_[alphas].mean())
        self.l1_ratio_: Any = float(self.l1_ratios_[ratios].mean())
        return choices

    def _warn_of_folds(self, paths: FoldPaths) -> None:
        if paths.missing.any():
            labels = self.classes_[paths.missing.any(axis=0)].tolist()
            named = ", ".join(f"class {label!r}" for label in labels[:_MOST_CLASSES_NAMED])
            warnings.warn(
                f"{named}{', ...' * (len(labels) > _MOST_CLASSES_NAMED)} "
                f"{'is' if len(labels) == 1 else 'are'} missing from the training rows of a fold, "
                "which then cannot predict it; use stratified folds, or merge rare classes",
                stacklevel=3,
            )
        for status in map(Status, np.setdiff1d(paths.status, [Status.CONVERGED, Status.ONE_CLASS])):
            failed = paths.status == status
            strongest = self.alphas_[failed.any(axis=(0, 1))].max()
            warnings.warn(
                f"{failed.sum()} of the folds' {failed.size} fits did not converge, at alpha "
                f"{strongest:.3g} or below: {self._advice(status)}",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _use_legacy_shapes(self) -> None:
        """Key the paths and scores by class, with alphas before ratios, and repeat the choices."""
        labels = self.classes_[-len(self.coef_) :]
        scores, n_iter = self.scores_.swapaxes(1, 2), self.n_iter_.swapaxes(1, 2)
        paths = self.coefs_paths_.transpose(3, 0, 2, 1, 4)
        if options.is_unset(self.l1_ratios):
            scores, n_iter, paths = scores[:, :, 0], n_iter[:, :, 0], paths[:, :, :, 0]
        self.scores_, self.n_iter_ = dict.fromkeys(labels, scores), n_iter[None]
        self.coefs_paths_ = dict(zip(labels, paths, strict=True))
        for name in ("alpha_", "C_", "l1_ratio_"):
            setattr(self, name, np.full(len(labels), getattr(self, name)))
