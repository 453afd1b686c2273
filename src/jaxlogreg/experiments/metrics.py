"""How well a model predicts some rows."""

import numpy as np

from jaxlogreg.model.data import Data
from jaxlogreg.model.objective import loss
from jaxlogreg.model.params import Params
from jaxlogreg.model.prediction import predict


def score(params: Params, rows: Data) -> dict[str, float | None]:
    """Return the mean log loss and the accuracy; None without rows or a finite model."""
    log_loss = float(loss(params, rows.X, rows.y)) / len(rows.y) if len(rows.y) else np.nan
    if not np.isfinite(log_loss):
        return {"log_loss": None, "accuracy": None}
    return {"log_loss": log_loss, "accuracy": float(np.mean(predict(params, rows.X) == rows.y))}
