"""`load_dataset`: a bundled set or a file, as arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxlogreg.files.bundled import bundled_data, locate
from jaxlogreg.files.tables import Options, Roles, as_config_key, open_table
from jaxlogreg.inputs.encoding.learning import learn_encoder
from jaxlogreg.model.arrays import Array


class LabelledData(NamedTuple):
    """Rows that are ready to fit, in their own units.

    Attributes:
        X: Shape ``(rows, features)``, in float64.
        y: Shape ``(rows,)``: each row's number in ``classes``.
        features: The names of the columns of ``X``.
        classes: The labels in sorted order; of two, the later is positive.
        notes: What was left out, filled in or assumed.
    """

    X: Array
    y: Array
    features: list[str]
    classes: list[str]
    notes: list[str]


def load_dataset(
    source: str | Path,
    label: str | None = None,
    *,
    drop: Sequence[str] = (),
    complete_rows: bool = False,
) -> LabelledData:
    """Read a bundled set or a file. Text columns become indicators.

    Args:
        source: A bundled name, such as ``"wdbc"``, or a path.
        label: The column to predict; by default, the last.
        drop: Columns to leave out.
        complete_rows: Leave out each row that has a missing value. Otherwise a missing number
            becomes the median of all rows, which then includes any that you hold out later.

    >>> data = load_dataset("iris")
    >>> data.X.shape, data.classes
    ((150, 4), ['setosa', 'versicolor', 'virginica'])
    """
    path = locate(str(source), Path(), bundled_data(), "data set")
    with open_table(path, Roles(label, drop=drop), Options(spell=as_config_key)) as table:
        columns, y, *_ = table.read()
    if complete_rows:
        keep = columns.complete_rows()
        columns, y = columns.take(keep), y[keep]
    encoder = learn_encoder(columns, penalised=False, standardize=False)
    X = encoder.matrix(columns, sparse=False)
    return LabelledData(X, y, encoder.features, table.classes, [*table.notes, *encoder.notes])
