"""Write and read a model as JSON. ``docs/model-file.md`` defines the format."""

import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

from jaxlogreg.errors import UserError
from jaxlogreg.files.atomic import write_atomically
from jaxlogreg.files.model_format.fields import Fields
from jaxlogreg.files.model_format.reading import read_document
from jaxlogreg.files.model_format.writing import FORMAT, SIGNATURE, write_document
from jaxlogreg.inputs.predictor import Predictor

MOST_BYTES = 2 << 30
_HEAD_BYTES = 4096


def write_model(model: Predictor, path: str | os.PathLike[str]) -> None:
    """Write a model file atomically. A model that could not be read back is refused."""
    document = write_document(model)
    try:
        read_document(Fields(document))
        lines = [
            f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}"
            for key, value in document.items()
        ]
    except ValueError as error:
        raise UserError(f"the model cannot be saved: {error}") from None
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(content) > MOST_BYTES:
        raise UserError(f"the model cannot be saved: the limit is {MOST_BYTES >> 30} GiB")
    write_atomically(path, content)


def read_model(path: str | os.PathLike[str]) -> Predictor:
    """Read a model file and check all of it. Neither JAX nor scikit-learn is imported.

    Raises:
        UserError: The file is not a model, is damaged, or has a newer format.
        OSError: It cannot be opened.
    """
    with Path(path).open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
        if not head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            what = "is not a jaxlogreg model file" if head else "is empty"
            raise UserError(f"{path} {what}")
        if os.fstat(stream.fileno()).st_size > MOST_BYTES:
            raise UserError(f"{path} is past the limit of {MOST_BYTES >> 30} GiB for a model file")
        content = head + stream.read()
    try:
        document = json.loads(content, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is truncated or damaged, and is not valid JSON: {error}") from None
    number = document.get("format")
    if type(number) is int and number > FORMAT:
        raise UserError(
            f"{path} has format {number}, but this version of jaxlogreg reads only up to format "
            f"{FORMAT}; upgrade jaxlogreg"
        )
    if document.get("type") != SIGNATURE:
        raise UserError(f"{path} is not a jaxlogreg model file")
    try:
        return read_document(Fields(document))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is damaged: {error}") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it holds {name}")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted `LogisticRegression`, `LogisticRegressionCV` or `GaussianNB` as JSON.

    An earlier file at ``path`` stays whole unless the new one is complete.
    """
    write_model(import_module("jaxlogreg.estimators.saving").to_predictor(model), path)


def load(path: str | os.PathLike[str]) -> Any:
    """Return a fitted estimator from a file of `save`, ``jaxlogreg fit`` or ``jaxlogreg run``.

    Loading runs no code from the file.

    Raises:
        ValueError: The file is not a model, is damaged, or has a newer format.
    """
    model = read_model(path)
    try:
        return import_module("jaxlogreg.estimators.saving").to_estimator(model)
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from None
