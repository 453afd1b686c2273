"""Open files as one table, to learn from or to predict."""

from contextlib import ExitStack
from typing import Any

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.catalogue import Catalogue
from jaxlogreg.files.tables.libsvm import learn_libsvm, predict_libsvm
from jaxlogreg.files.tables.names import SIDE_ROLES
from jaxlogreg.files.tables.paths import Paths, about, find_files, is_pipe
from jaxlogreg.files.tables.plan import columns_to_learn, columns_to_predict
from jaxlogreg.files.tables.reading import read_columns
from jaxlogreg.files.tables.request import Expected, Options, Roles
from jaxlogreg.files.tables.sources.delimited import DelimitedFile
from jaxlogreg.files.tables.spool import Spool
from jaxlogreg.files.tables.table import Table
from jaxlogreg.files.tables.team import Team


def open_table(
    paths: Paths,
    roles: Roles | None = None,
    options: Options | None = None,
    *,
    stream: bool = False,
    distributed: bool = False,
) -> Table:
    """Read and check labelled rows. Every mistake in them is raised here, as a `UserError`.

    Args:
        paths: Files, folders or patterns, whose columns are matched by name.
        roles: The part that each column plays.
        options: Answers to what the files may leave open.
        stream: Hold the rows in a temporary folder, so that memory stays bounded.
        distributed: Read only this process's share, and agree with the other processes on
            everything but the rows. Every process must make the same call.
    """
    roles, options = roles or Roles(), (options or Options()).checked()
    named = [getattr(roles, role) for role in ("label", *SIDE_ROLES)]
    sought = [name for name in (*named, *(roles.features or ()), *roles.drop) if name]
    team = Team(distributed=distributed)
    files = team.together(lambda: find_files(paths))
    counts = team.pool(lambda: [len(files), any(map(is_pipe, files))])
    if team.size > 1 and any(each != [len(files), False] for each in counts):
        raise UserError("every process must be given the same files, and none may be a pipe")
    with ExitStack() as resources, ExitStack() as while_opening:
        catalogue = Catalogue(files, sought, options, while_opening)
        spool = team.together(lambda: Spool(resources, on_disk=stream))
        first = team.together(lambda: catalogue.file(0))
        with about(catalogue.name, [str(path) for path in files]):
            if first.format == "libsvm":
                return learn_libsvm(catalogue, roles, team, spool, resources)
            columns = team.together(
                lambda: columns_to_learn(catalogue.source(0).names, roles, options)
            )
            catalogue.sought = [column.name for column in columns]
            return read_columns(catalogue, columns, team, spool, resources, positive=roles.positive)


def open_for_prediction(paths: Paths, expected: Expected, options: Options | None = None) -> Table:
    """Read a model's columns in bounded memory: one row for each data row, and no label."""
    files, columns = find_files(paths), columns_to_predict(expected)
    with ExitStack() as resources, ExitStack() as while_opening:
        sought = [column.name for column in columns]
        options = (options or Options()).checked()
        options = options._replace(missing=[*options.missing, *_missing_words(expected)])
        catalogue = Catalogue(files, sought, options, while_opening)
        spool = Spool(resources, on_disk=True)
        with about(catalogue.name, [str(path) for path in files]):
            if catalogue.file(0).format == "libsvm":
                return predict_libsvm(catalogue, expected, spool, resources)
            if expected.by_position:
                others = [column.name for column in columns if column.role != "feature"]
                for number in range(len(files)):
                    catalogue.source(number).names.adopt(list(expected.kinds), others)
            hints, first = _hints(expected), catalogue.source(0)
            has_semicolons = isinstance(first, DelimitedFile) and first.delimiter == ";"
            if has_semicolons and hints.get("decimal") == ".":
                del hints["decimal"]  # Semicolons speak for a decimal comma, so neither is sure.
            return read_columns(catalogue, columns, Team(), spool, resources, hints=hints)


def _missing_words(expected: Expected) -> list[str]:
    """Return what stood for a missing value in training, and so must here."""
    words = (expected.conventions or {}).get("missing", [])
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise UserError(f"the model's hint missing must be a list of words, not {words!r}")
    return words


def _hints(expected: Expected) -> dict[str, str]:
    """Return the conventions, which may come from a model file that was edited."""
    hints: dict[str, Any] = expected.conventions or {}
    known: dict[str, Any] = {
        name: hints[name] for name in ("decimal", "date_order") if name in hints
    }
    Options(**known, spell="the model's hint {}".format).checked()
    return known
