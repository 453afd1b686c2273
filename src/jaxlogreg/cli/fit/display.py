"""The results of ``fit``, as text and as JSON."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxlogreg.cli.placement import Placement
from jaxlogreg.inputs.predictor import Predictor
from jaxlogreg.layout import align
from jaxlogreg.wording import abridged, counted, listed, printable, quoted
from jaxlogreg.workflows.fit.procedure import Result

_MOST_COEFFICIENTS = 12
_LONGEST_NAME = 60
_SCORES = {
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "roc_auc": "ROC AUC",
    "precision": "precision",
    "recall": "recall",
}


def as_document(
    result: Result, placement: Placement, out: Path, notes: list[str]
) -> dict[str, Any]:
    """Return everything, for a script."""
    model, fit = result.model, result.final.fit
    return {
        "model": str(out),
        "label": model.label,
        "classes": model.classes,
        "n_rows": result.n_rows,
        "settings": dict(model.settings),
        "status": str(fit.status),
        "objective": float(fit.objective),
        "steps": int(fit.steps),
        "device": placement.device,
        "n_processes": placement.n_processes,
        "streamed": result.final.is_streamed,
        "test": result.scores and {"n_rows": result.n_held_out} | result.scores,
        "cross_validation": result.tuning and result.tuning._asdict(),
        "features": model.encoder.features,
        "coef": model.params.coef.tolist(),
        "intercept": model.params.intercept.tolist(),
        "notes": notes,
    }


def as_text(result: Result, placement: Placement, out: Path) -> str:
    """Return a summary, for a person."""
    blocks = _heading(result, placement), _scores(result), _coefficients(result.model)
    paragraphs = ["\n".join(lines) for lines in blocks if lines]
    return "\n\n".join([*paragraphs, f"Saved the model of all rows to {printable(str(out))}"])


def _heading(result: Result, placement: Placement) -> list[str]:
    model, fit, classes = result.model, result.final.fit, [*map(quoted, result.model.classes)]
    outcome = f"{classes[1]} against {classes[0]}" if len(classes) == 2 else listed(classes)
    features = counted(model.encoder.n_features, "feature")
    penalty = f"alpha {model.settings['alpha']:.4g}"
    if result.tuning:
        penalty += f" (by {result.tuning.n_folds}-fold cross-validation)"
    if model.settings["l1_ratio"]:
        penalty += f", l1-ratio {model.settings['l1_ratio']:g}"
    steps = counted(int(fit.steps), "step")
    where = f"{placement}, streamed" if result.final.is_streamed else str(placement)
    return [
        f"Logistic regression of {quoted(model.label)}: {outcome}",
        f"{counted(result.n_rows, 'row')}, {features}, {penalty}",
        f"Converged in {steps} on {where}; objective {fit.objective:.10g}",
    ]


def _scores(result: Result) -> list[str]:
    if result.scores is None:
        return []
    known = {title: result.scores.get(name) for name, title in _SCORES.items()}
    rows = [(title, f"{value:.4f}") for title, value in known.items() if value is not None]
    heading = f"On {counted(result.n_held_out, 'held-out row')}, from a fit to the others"
    return [heading, *_table(rows, n_text=1)]


def _coefficients(model: Predictor) -> list[str]:
    """List the coefficients whose features, moved by their own spread, change a logit the most."""
    coef, names = np.atleast_2d(model.params.coef), model.encoder.features
    assert model.encoder.scaling
    effects = np.abs(coef * model.encoder.scaling.scale).ravel()
    n_used = int(np.count_nonzero(effects))
    if not n_used:
        return ["Every coefficient is 0"]
    largest = np.argsort(-effects, kind="stable")[: min(n_used, _MOST_COEFFICIENTS)]
    places = [divmod(place, len(names)) for place in largest.tolist()]
    rows: list[tuple[str, ...]]
    if len(coef) == 1:
        with np.errstate(over="ignore"):
            rows = [("feature", "coefficient", "odds ratio")] + [
                (names[k], f"{coef[0, k]:.5g}", f"{np.exp(coef[0, k]):.5g}") for _, k in places
            ]
        rows.append(("(intercept)", f"{model.params.intercept:.5g}", ""))
    else:
        rows = [("class", "feature", "coefficient")]
        rows += [(model.classes[c], names[k], f"{coef[c, k]:.5g}") for c, k in places]
    heading = (
        f"Largest coefficients ({len(places)} of {coef.size:,}) in the file's own units, "
        "ranked by standardised size"
    )
    return [heading, *_table(rows, n_text=1 if len(coef) == 1 else 2)]


def _table(rows: list[Any], n_text: int) -> list[str]:
    columns = [
        align([printable(abridged(cell, _LONGEST_NAME)) for cell in cells], is_text=number < n_text)
        for number, cells in enumerate(zip(*rows, strict=True))
    ]
    return ["  " + "  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
