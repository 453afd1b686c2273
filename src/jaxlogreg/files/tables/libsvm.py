"""Read LIBSVM files, a piece at a time, as sparse rows. Feature 7 is called ``f7``."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.catalogue import Catalogue
from jaxlogreg.files.tables.classes import name_number, order_classes, require_few_classes
from jaxlogreg.files.tables.names import Names, choose_features
from jaxlogreg.files.tables.paths import about, reading
from jaxlogreg.files.tables.plan import MOST_CLASSES
from jaxlogreg.files.tables.request import Expected, Roles
from jaxlogreg.files.tables.sources.pieces import Piece, pieces
from jaxlogreg.files.tables.spool import Chunk, Spool, SpooledTable
from jaxlogreg.files.tables.table import Rows, Table
from jaxlogreg.files.tables.team import Team
from jaxlogreg.files.text import open_text
from jaxlogreg.inputs.columns import Columns
from jaxlogreg.wording import counted, quoted

MOST_FEATURES = 5_000_000
_PIECE_CHARACTERS = 8 << 20
_NAME = re.compile(r"f(0|[1-9][0-9]{0,6})")
_EMPTY: Chunk = {
    **{name: np.zeros(0) for name in ("labels", "values")},
    **{name: np.zeros(0, np.int32) for name in ("lengths", "indices")},
}


def learn_libsvm(
    catalogue: Catalogue, roles: Roles, team: Team, spool: Spool, resources: ExitStack
) -> Table:
    """Read labelled rows. The label has no name in the file, so any name will do."""
    options, label = catalogue.options, roles.label or "label"
    for role in ("weights", "trials", "offset", "clusters", "identifier", "categorical"):
        if getattr(roles, role):
            raise UserError(f"{options.spell(role)} needs named columns, which LIBSVM lacks")
    labels, firsts, widths, sizes = zip(
        *team.pool(lambda: _fill(catalogue, team, spool)), strict=True
    )
    values = sorted({value for each in labels for value in each})
    require_few_classes(label, len(values), sum(sizes), options)
    sorted_classes = [name_number(value) for value in values]
    classes = order_classes(label, sorted_classes, roles.positive, options)
    numbers = np.array([classes.index(name) for name in sorted_classes], np.int32)
    indices: Any = range(min(firsts), max(widths))
    names = [f"f{index}" for index in indices]
    if roles.features or roles.drop or not names:
        chosen = choose_features(Names(names, options), roles, {}, options.spell)
        indices, names = [indices[at] for at in chosen], [names[at] for at in chosen]
    columns = _Selection(indices, names, max(widths))

    def finish(chunk: Chunk) -> Rows:
        return Rows(columns.of(chunk), numbers[np.searchsorted(values, chunk["labels"])])

    table = SpooledTable(spool, _EMPTY, finish, resources)
    table.label, table.classes = label, classes
    return table


def predict_libsvm(
    catalogue: Catalogue, expected: Expected, spool: Spool, resources: ExitStack
) -> Table:
    """Read a model's features. One that a file does not mention is zero."""
    for name in filter(None, [*expected.kinds, expected.offset, expected.identifier]):
        if not _NAME.fullmatch(name) or expected.kinds.get(name) != "number":
            raise UserError(f"there is no column {name!r}; LIBSVM has only the numbers f1, f2, ...")
    indices = [int(name[1:]) for name in expected.kinds]
    _, _, width, _ = _fill(catalogue, Team(), spool)
    columns = _Selection(indices, list(expected.kinds), max(width, max(indices) + 1))
    table = SpooledTable(spool, _EMPTY, lambda chunk: Rows(columns.of(chunk)), resources)
    if (n_beyond := width - 1 - max(indices)) > 0:
        table.notes.append(f"ignored {counted(n_beyond, 'feature')} past the model's last")
    return table


class _Selection:
    """Some of ``width`` features, in some order."""

    def __init__(self, indices: Any, names: list[str], width: int) -> None:
        self._names, self._position = names, np.full(width, -1, np.int32)
        self._position[np.asarray(indices)] = np.arange(len(names))

    def of(self, chunk: Chunk) -> Columns:
        """Return those features of a chunk."""
        from scipy.sparse import csr_array  # noqa: PLC0415  (Other formats need no SciPy.)

        positions = self._position[chunk["indices"]]
        kept = positions >= 0
        ends = np.r_[0, np.cumsum(kept)][np.r_[0, np.cumsum(chunk["lengths"])]]
        parts = (
            chunk["values"][kept],
            positions[kept],
            ends.astype("i4" if ends[-1] < 2**31 else "i8"),
        )
        matrix = csr_array(parts, shape=(len(ends) - 1, len(self._names)))
        matrix.sort_indices()
        return Columns(self._names, matrix, [])


def _fill(catalogue: Catalogue, team: Team, spool: Spool) -> tuple[list[float], int, int, int]:
    """Spool this process's rows. Return their labels, first index, width and number."""
    labels, first, width = set[float](), 1, 0
    for X, y in _matrices(catalogue, team):
        if len(labels) <= MOST_CLASSES:
            labels.update(np.unique(y).tolist())
        first = min(first, int(X.indices.min(initial=1)))
        width = max(width, int(X.indices.max(initial=-1)) + 1)
        if width > MOST_FEATURES + 1:
            raise UserError(f"there is a feature {width - 1:,}; the limit is {MOST_FEATURES:,}")
        lengths, indices = np.diff(X.indptr).astype(np.int32), X.indices.astype(np.int32)
        spool.add({"labels": y, "values": X.data, "lengths": lengths, "indices": indices}, len(y))
    return list(labels), first, width, spool.n_rows


def _matrices(catalogue: Catalogue, team: Team) -> Iterator[tuple[Any, Any]]:
    for number, share in team.shares(len(catalogue.paths)).items():
        file = catalogue.file(number)
        # Only comments may hold anything but ASCII.
        with about(file.name), reading(file.name), open_text(file.path, "latin-1") as text:
            yield from map(_load, pieces(text, 0, share, _PIECE_CHARACTERS))


def _load(piece: Piece) -> tuple[Any, Any]:
    """Parse a piece. If it has a fault, halve it until the line is found."""
    from sklearn.datasets import load_svmlight_file  # noqa: PLC0415  (It is slow to import.)

    try:
        X, y = load_svmlight_file(io.BytesIO(piece.text.encode("latin-1")), zero_based=True)
        if np.isfinite(X.data).all() and np.isfinite(y).all():
            return X, y
        fault = "a number is not finite"
    except (ValueError, OverflowError, IndexError) as error:
        fault = str(error)
    lines = piece.text.removesuffix("\n").split("\n")
    if half := len(lines) // 2:
        _load(Piece(piece.start, "\n".join(lines[:half]) + "\n"))
        _load(Piece(piece.start + half, "\n".join(lines[half:]) + "\n"))
    raise UserError(f"line {piece.start + 1} has {quoted(lines[0])}, which is not LIBSVM: {fault}")
