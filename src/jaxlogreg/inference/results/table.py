"""The result of `infer`."""

import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxlogreg.fitting.profile import Profile
from jaxlogreg.inference.estimation import Estimate
from jaxlogreg.inference.results import effects
from jaxlogreg.inference.results.bootstrap import MOST_RESAMPLES, Bootstrap, bootstrap
from jaxlogreg.inference.results.new_rows import read_new_rows
from jaxlogreg.inference.results.normal import critical_value, length, two_sided_p
from jaxlogreg.inference.results.sandwich import sandwich_root
from jaxlogreg.inference.results.statistics import (
    FitStatistics,
    LikelihoodRatio,
    fit_statistics,
    likelihood_ratio,
)
from jaxlogreg.inference.results.summary import Summary
from jaxlogreg.inference.results.wording import summarise
from jaxlogreg.model.arrays import Array, host_scope
from jaxlogreg.model.data import check_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Inference:
    """Coefficients and their uncertainty. Anything dear is computed when it is first asked for.

    Arrays have shape ``(terms,)``, or ``(classes - 1, terms)`` against the first of more than two
    classes. The intercept is first. A term that is not estimable is NaN.

    Attributes:
        method: "mle" or "firth".
        covariance: "model", "robust" or "cluster".
        names: The terms.
        classes: The labels: sorted, or in the order of the levels if ``y`` is categorical.
        aliased: The names of the terms that are not estimable.
        notes: The rows and columns of a table that were left out, and how it was encoded.
        n_clusters: The number of clusters, or None.
        coef: The estimates, as log-odds.
        std_err: Their standard errors.
        z: The ratio of the two.
        odds_ratio: The exponential of ``coef``.
    """

    def __init__(self, estimate: Estimate, covariance: str, adjust_clusters: bool) -> None:
        """Describe an estimate. Use `infer`."""
        sample, estimable = estimate.sample, estimate.basis.estimable[1:]
        self.method, self.covariance = "firth" if estimate.is_firth else "mle", covariance
        self.names = ["intercept"] * sample.fit_intercept + sample.column_labels
        self.classes = sample.classes
        self.notes = list(sample.encoder.notes) if sample.encoder else []
        self.aliased = [
            n for n, kept in zip(sample.column_labels, estimable, strict=True) if not kept
        ]
        self.n_clusters = None if sample.clusters is None else int(sample.clusters.max()) + 1
        self._estimate, self._adjusted = estimate, adjust_clusters
        self._root = estimate.root if covariance == "model" else sandwich_root(estimate)
        if self.n_clusters and adjust_clusters:
            self._root = self._root * np.sqrt(self.n_clusters / (self.n_clusters - 1))
        self.coef = estimate.per_term(estimate.in_terms(estimate.optimum.theta))
        self.std_err = estimate.per_term(length(estimate.in_terms(self._root)))
        self.z, self.odds_ratio = self.coef / self.std_err, np.exp(self.coef)
        self._profiled: dict[float | None, Array] = {}

    @property
    def p_value(self) -> Array:
        """Two-sided: Wald's for "mle", and the penalised likelihood ratio's for "firth"."""
        return self.p_values()

    @cached_property
    def statistics(self) -> FitStatistics:
        """The log-likelihood, deviances, AIC, BIC and McFadden's R²."""
        with host_scope():
            return fit_statistics(self._estimate)

    def covariance_matrix(self) -> Array:
        """Return the covariance of ``coef.ravel()``."""
        loadings = self._estimate.per_term(self._estimate.in_terms(self._root))
        loadings = loadings.reshape(self.coef.size, -1)
        return loadings @ loadings.T

    def p_values(self, kind: str | None = None) -> Array:
        """Return two-sided p-values: "wald", or "profile" for likelihood-ratio tests."""
        if self._kind(kind) == "wald":
            return two_sided_p(self.z)
        return two_sided_p(np.sqrt(2 * self._profile(None)[..., 0]))

    def conf_int(self, kind: str | None = None, *, level: float = 0.95) -> Array:
        """Return limits on the log-odds scale, with a last axis of lower and upper.

        Args:
            kind: "wald", the default for "mle"; or "profile", the default for "firth".
            level: The coverage.
        """
        z = critical_value(level)
        distances = self._profile(z) if self._kind(kind) == "profile" else np.array([-z, z])
        return self.coef[..., None] + self.std_err[..., None] * distances

    def _kind(self, kind: str | None) -> str:
        if kind not in (None, "wald", "profile"):
            raise ValueError(f"kind must be 'wald' or 'profile', not {kind!r}; level is a keyword")
        if kind == "profile":
            self._require_model_covariance("a profile")
        return kind or ("profile" if self.method == "firth" else "wald")

    def _require_model_covariance(self, what: str) -> None:
        if self.covariance != "model":
            raise ValueError(
                f"{what} of the likelihood would ignore the {self.covariance} covariance; "
                "use Wald's intervals and p-values, or the bootstrap"
            )

    def _profile(self, z: float | None) -> Array:
        """Return each term's limits in standard errors or, with no ``z``, its rise at 0."""
        if z not in self._profiled:
            estimate = self._estimate
            coef, loadings = map(estimate.in_terms, (estimate.optimum.theta, estimate.root))
            results = np.zeros((*coef.shape, 2))
            with host_scope():
                for term in np.ndindex(coef.shape):
                    if estimate.basis.estimable[term[1]]:
                        error = length(loadings[term])
                        profile = Profile(
                            estimate.objective,
                            estimate.optimum,
                            estimate.root,
                            loadings[term] / error,
                        )
                        results[term] = (
                            profile.rise_at(-coef[term] / error)
                            if z is None
                            else (profile.limit(-z), profile.limit(z))
                        )
            self._profiled[z] = estimate.per_term(results)
        return self._profiled[z]

    def likelihood_ratio_test(self, other: "Inference") -> LikelihoodRatio:
        """Test this model and another, of which one is nested in the other.

        Raises:
            ValueError: The rows or the methods differ, or the models are not nested.
        """
        for table in (self, other):
            table._require_model_covariance("a ratio")
        with host_scope():
            return likelihood_ratio(self._estimate, other._estimate)

    def marginal_effects(
        self, X: Any = None, *, offset: Any = None, discrete: bool = True, level: float = 0.95
    ) -> effects.MarginalEffects:
        """Return each column's effect on the probabilities, averaged over rows.

        Args:
            X: The rows, as in `predict`; by default those fitted, with their weights.
            offset: That of ``X``, if the model has one.
            discrete: Give a column of 0s and 1s the change from 0 to 1, and not a slope.
                Indicators named ``factor=level`` are each compared with their factor's baseline.
            level: The coverage of the intervals.
        """
        data = self._estimate.sample.data
        if X is not None:
            data = read_new_rows(self._estimate.sample, X, offset, "are left out")
            if not data.weight.any():
                raise ValueError("every row of X has a missing value or an unseen level")
        elif offset is not None:
            raise ValueError("offset needs X")
        with host_scope():
            return effects.marginal_effects(
                self._estimate, self._root, data, discrete, critical_value(level)
            )

    def predict(self, X: Any, *, offset: Any = None, level: float = 0.95) -> effects.Prediction:
        """Return probabilities with intervals. A data frame's columns are matched by name.

        A row is NaN if it breaks the relation that made a column not estimable; or, with a warning,
        if it is a frame's and has a missing value or an unseen level.
        """
        data = read_new_rows(self._estimate.sample, X, offset, "have no prediction")
        with host_scope():
            return effects.predict(self._estimate, self._root, data, critical_value(level))

    def bootstrap(self, n_resamples: int = 1000, *, seed: int = 0) -> Bootstrap:
        """Refit resamples of the clusters if there are any, and else of the observations.

        Counts are resampled trial by trial, or row by row under the robust covariance. A warning
        counts the resamples that have no estimate.
        """
        if check_count("n_resamples", n_resamples, least=2) > MOST_RESAMPLES:
            raise ValueError(f"n_resamples must be at most {MOST_RESAMPLES:,}, not {n_resamples:,}")
        with host_scope():
            result = bootstrap(self._estimate, n_resamples, seed, self.covariance == "robust")
        if failures := result.failures:
            causes = ", ".join(f"{count} {cause}" for cause, count in failures.items())
            warnings.warn(
                f"of {n_resamples} resamples some have no estimate ({causes}); they are left out, "
                "which can make the intervals too narrow",
                stacklevel=2,
            )
        return result

    def summary(self, kind: str | None = None, *, level: float = 0.95) -> Summary:
        """Return the table, with intervals and p-values of the ``kind`` of `conf_int`."""
        return summarise(self, self._estimate.sample, self._kind(kind), level, self._adjusted)

    def plot(self, kind: str | None = None, *, level: float = 0.95) -> "Figure":
        """Draw a forest plot of the columns' odds ratios, with the intervals of `conf_int`."""
        from jaxlogreg.figures.forest import draw_forest  # noqa: PLC0415

        first = int(self._estimate.sample.fit_intercept)
        names = self.names[first:]
        if len(self.classes) > 2:
            names = [f"{label}: {name}" for label in self.classes[1:] for name in names]
        with np.errstate(over="ignore"):
            limits = np.exp(self.conf_int(kind, level=level))[..., first:, :].reshape(-1, 2)
        return draw_forest(names, self.odds_ratio[..., first:].ravel(), *limits.T)

    def __repr__(self) -> str:
        """Return `summary` as text."""
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
