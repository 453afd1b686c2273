"""The work of the command ``predict``. A linear model needs no JAX for it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.predictions import Predictions, write_predictions
from jaxlogreg.files.tables import Expected, Options, Paths, open_for_prediction
from jaxlogreg.inputs.encoding.surprises import Surprises
from jaxlogreg.inputs.predictor import Predictor
from jaxlogreg.wording import counted
from jaxlogreg.workflows.rows import in_parts


def with_threshold(model: Predictor, threshold: float | None) -> Predictor:
    """Return the model with another threshold, if one is given."""
    if threshold is None:
        return model
    if len(model.classes) > 2:
        raise UserError(f"--threshold needs two classes, but the model has {len(model.classes):,}")
    return replace(model, threshold=threshold)


def predict_files(
    model: Predictor,
    paths: Paths,
    reading: Options,
    identifier: str | None,
    stream: BinaryIO,
    note: Callable[[str], None],
) -> int:
    """Write one row of CSV for each data row, in order, and return how many there were."""
    surprises, n_blank = Surprises(), 0

    def predictions() -> Iterator[Predictions]:
        nonlocal surprises, n_blank
        for rows in table.batches():
            surprises += model.encoder.surprises(rows.columns)
            for part in in_parts(rows, 4 * len(model.classes)):  # Their copies, and their text.
                chosen, probabilities = model.predict(part.columns, part.offset)
                n_blank += int(np.count_nonzero(chosen < 0))
                yield Predictions(chosen, probabilities, part.ids)

    with open_for_prediction(paths, _expected(model, identifier), reading) as table:
        write_predictions(stream, [*map(_as_text, model.classes)], identifier, predictions())
        for text in (*table.notes, *surprises.notes()):
            note(text)
        if n_blank:
            note(f"left {counted(n_blank, 'row')} blank, for which the model has no answer")
        return table.n_rows


def _expected(model: Predictor, identifier: str | None) -> Expected:
    encoder = model.encoder
    kinds: Any = {name: k.replace("text", "category") for name, k in encoder.kinds.items()}
    levels = {f.name: [level for level in f.levels if level is not None] for f in encoder.factors}
    hints, by_position = dict(model.hints), not encoder.named
    return Expected(kinds, levels, hints, model.offset, identifier, by_position)


def _as_text(label: Any) -> str:
    return label.decode("utf-8", "backslashreplace") if isinstance(label, bytes) else str(label)
