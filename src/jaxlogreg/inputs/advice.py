"""What to tell a user about a fit that ended badly."""

from collections.abc import Sequence

from jaxlogreg.fitting.status import Status
from jaxlogreg.inputs.matrices import column_name
from jaxlogreg.wording import abridged, listed

_MOST_NAMED = 12
_LONGEST_NAME = 80

ADVICE = {
    Status.MAX_STEPS: "it stopped short of the optimum; allow more steps",
    Status.DIVERGED: "it diverged; lower the learning rate, or standardise the columns",
    Status.SEPARATED: "the classes show separation, so no finite optimum exists; set alpha above 0",
    Status.ONE_CLASS: "the training rows hold one class only",
    Status.STALLED: "rounding stopped it short of the optimum; remove nearly dependent columns, "
    "or raise alpha",
    Status.INVALID_INPUT: "the objective is not finite; standardise the columns",
}


def list_columns(columns: Sequence[int], names: Sequence[str] | None = None) -> str:
    """Name some columns in a phrase of plain text and bounded length.

    >>> print(list_columns([0, 2], ["age", "sex", "dose"]))
    columns 'age', 'dose'
    """
    shown = (abridged(column_name(names, column), _LONGEST_NAME) for column in columns)
    noun = "column" if len(columns) == 1 else "columns"
    return f"{noun} {listed(shown, _MOST_NAMED)}"
