"""What ``infer`` does."""

from argparse import Namespace
from typing import Any

from jaxlogreg.cli.outputs import require_apart_from_stdout
from jaxlogreg.cli.placement import on_device
from jaxlogreg.cli.table_arguments import fill
from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.errors import FitError
from jaxlogreg.files.tables import Options, Roles, find_files
from jaxlogreg.workflows.infer import Answer, Question, infer_files


def infer(options: Namespace) -> int:
    """Print the table of coefficients and odds ratios."""
    terminal, files, question = Terminal(), find_files(options.data), fill(Question, options)
    require_apart_from_stdout(files)
    try:
        with on_device(options.device or "auto") as placement:
            answer = infer_files(files, fill(Roles, options), fill(Options, options), question)
    except FitError as error:
        terminal.fail(str(error))
        return 1
    if placement.device != "cpu":
        terminal.remark(f"the device is {placement}")
    for text in answer.notes:
        terminal.remark(text)
    if options.json:
        terminal.say_json(_as_document(answer, question))
    else:
        terminal.say(repr(answer.summary))
    return 0


def _as_document(answer: Answer, question: Question) -> dict[str, Any]:
    inference, columns = answer.inference, answer.summary.columns
    return {
        "label": answer.label,
        "classes": inference.classes.tolist(),
        "method": inference.method,
        "covariance": inference.covariance,
        "n_clusters": inference.n_clusters,
        "intervals": question.kind,
        "level": question.level,
        "terms": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
        "not_estimable": inference.aliased,
        **inference.statistics._asdict(),
        "notes": answer.notes,
    }
