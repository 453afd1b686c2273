"""What the summary of an `Inference` says: its title, its columns and its notes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxlogreg.inference.results.summary import Summary
from jaxlogreg.inference.sample import Sample

if TYPE_CHECKING:
    from jaxlogreg.inference.results.table import Inference

_FEW_CLUSTERS = 30


def summarise(
    table: "Inference", sample: Sample, kind: str, level: float, adjusted: bool
) -> Summary:
    """Describe a table. ``adjusted`` tells whether a clustered covariance has its factor."""
    labels = table.classes.tolist()
    lower, upper = np.moveaxis(table.conf_int(kind, level=level), -1, 0)
    numbers = {"coef": table.coef, "std_err": table.std_err, "z": table.z}
    numbers |= {"p_value": table.p_values(kind), "lower": lower, "upper": upper}
    with np.errstate(over="ignore"):
        numbers |= {"odds_ratio": table.odds_ratio, "odds_lower": np.exp(lower)}
        numbers |= {"odds_upper": np.exp(upper)}
    columns: dict[str, list[Any]] = {"term": table.names * (len(labels) - 1)}
    outcome = f"{labels[1]!r} against {labels[0]!r}"
    if len(labels) > 2:
        columns = {"class": [label for label in labels[1:] for _ in table.names]} | columns
        outcome = f"each class against {labels[0]!r}"
    elif (trials := sample.trials) is not None:
        outcome = f"successes in {trials @ sample.frequency:,.10g} trials"
    columns |= {name: values.ravel().tolist() for name, values in numbers.items()}
    method = "Firth's penalised" if table.method == "firth" else "maximum"
    title = f"Logistic regression by {method} likelihood: {outcome}"
    return Summary(title, columns, level, _notes(table, kind, level, adjusted))


def _notes(table: "Inference", kind: str, level: float, adjusted: bool) -> list[str]:
    fit, penalised = table.statistics, "penalised " * (table.method == "firth")
    factor = "times G / (G - 1)" if adjusted else "with no small-sample factor"
    covariance = {
        "model": "inverse information matrix (model-based)",
        "robust": "robust sandwich (HC0)",
        "cluster": f"sandwich over G = {table.n_clusters} clusters, {factor}",
    }[table.covariance]
    interval = "Wald" if kind == "wald" else f"{penalised}profile likelihood"
    notes = [
        f"Covariance: {covariance}",
        f"{100 * level:.6g}% intervals and p-values: {interval}",
        f"Observations: {fit.n_observations:,.10g}; "
        f"residual degrees of freedom: {fit.df_residual:,.10g}",
        f"Log-likelihood: {fit.log_likelihood:,.2f}; deviance: {fit.deviance:,.2f}; "
        f"null deviance: {fit.null_deviance:,.2f}",
        f"AIC: {fit.aic:,.2f}; BIC: {fit.bic:,.2f}; McFadden's R-squared: {fit.mcfadden_r2:.4f}",
    ]
    if penalised:
        notes.append(f"Penalised log-likelihood: {fit.penalised_log_likelihood:,.2f}")
    if table.n_clusters and table.n_clusters < max(_FEW_CLUSTERS, fit.n_coefficients):
        notes.append("With so few clusters, the standard errors are likely to be too small")
    if table.aliased:
        names = ", ".join(map(repr, table.aliased))
        notes.append(f"Not estimable, being linearly dependent on earlier terms: {names}")
    return notes + [note[0].upper() + note[1:] for note in table.notes]
