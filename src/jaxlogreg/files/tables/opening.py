"""Open files as one table, to learn from or to predict."""

from contextlib import ExitStack

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.catalogue import Catalogue
from jaxlogreg.files.tables.libsvm import learn_libsvm, predict_libsvm
from jaxlogreg.files.tables.names import SIDE_ROLES
from jaxlogreg.files.tables.paths import Paths as Paths  # noqa: PLC0414
from jaxlogreg.files.tables.paths import find_files, is_pipe
from jaxlogreg.files.tables.plan import columns_to_learn, columns_to_predict
from jaxlogreg.files.tables.reading import read_columns
from jaxlogreg.files.tables.request import Expected, Options, Roles
from jaxlogreg.files.tables.spool import Spool
from jaxlogreg.files.tables.table import Table
from jaxlogreg.files.tables.team import Team
from jaxlogreg.files.tables.wording import about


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
    if (
        team.size > 1
        and len(
            set(team.pool(lambda: 0 if any(map(is_pipe, files)) else len(files))) | {len(files)}
        )
        > 1
    ):
        raise UserError("every process must be given the same files, and none may be a pipe")
    with ExitStack() as resources:
        catalogue = Catalogue(files, sought, options, resources)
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
    with ExitStack() as resources:
        sought = [column.name for column in columns]
        catalogue = Catalogue(files, sought, (options or Options()).checked(), resources)
        spool = Spool(resources, on_disk=True)
        with about(catalogue.name, [str(path) for path in files]):
            if catalogue.file(0).format == "libsvm":
                return predict_libsvm(catalogue, expected, spool, resources)
            return read_columns(
                catalogue, columns, Team(), spool, resources, hints=expected.conventions
            )
