"""`read_batches`: files of any size, as the batches that `solve` takes."""

import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

from jaxlogreg.files.tables import Options, Paths, Roles, Table, open_table
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.workflows.classes import require_binary
from jaxlogreg.workflows.rows import Encoded, Repeatable, encode_each, learn_from


class Batches:
    """Encoded rows that can be read many times, as ``(X, y, weight, offset)`` in bounded memory.

    They are kept in a temporary folder until `close`, the end of a ``with`` block, or the end of
    this object.

    Attributes:
        classes: The labels, in the order of their numbers in ``y``.
        n_classes: How many there are.
        feature_names: The names of the columns of ``X``.
        n_rows: The rows in a pass.
        notes: What was left out, filled in or assumed.
    """

    def __init__(self, table: Table, encoder: Encoder, standardize: bool, owner: ExitStack) -> None:
        """Take over an open table. Use `read_batches`."""
        self.classes, self.n_classes = table.classes, len(table.classes)
        self.feature_names, self.n_rows = encoder.features, table.n_rows
        self.notes = [*table.notes, *encoder.notes]
        self._table, self._encoder, self._standardize = table, encoder, standardize
        self._release = weakref.finalize(self, owner.close)

    def __iter__(self) -> Iterator[Encoded]:
        """Yield every batch, in the order of the files."""
        if not self._release.alive:
            raise ValueError("these batches are closed; call read_batches again")
        return encode_each(self._table.batches(), self._encoder, self._standardize)

    def close(self) -> None:
        """Remove the temporary files."""
        self._release()

    def __enter__(self) -> Self:
        """Return the batches."""
        return self

    def __exit__(self, *_: object) -> None:
        """Close them."""
        self.close()


def read_batches(
    paths: Paths,
    label: str,
    *,
    standardize: bool = False,
    penalised: bool = True,
    distributed: bool = False,
    **options: Any,
) -> Batches:
    """Read and encode tables as ``jaxlogreg fit`` does, for `solve` or `solve_path`.

    Args:
        paths: CSV, TSV, Parquet, ``.npz`` or LIBSVM files, folders or patterns.
        label: The column to predict.
        standardize: Whether to give each numeric column mean 0 and deviation 1.
        penalised: If false, each category's first level has no indicator, as ``alpha=0`` needs.
        distributed: Read only this process's share, for ``solve(..., distributed=True)``.
        **options: The command's options on columns and on reading, such as ``drop=["id"]``,
            ``weights="count"`` or ``date_order="dmy"``.

    Raises:
        ValueError: The files cannot be read, or leave something open that no option settles.
    """
    if unknown := sorted(options.keys() - {*Roles._fields, *Options._fields}):
        raise TypeError(f"read_batches() got an unexpected keyword argument {unknown[0]!r}")
    for name in ("features", "drop", "categorical", "numeric", "missing"):
        if isinstance(options.get(name), str):
            options[name] = [options[name]]
    roles = Roles(label, **{name: options.pop(name) for name in Roles._fields if name in options})
    reading = Options(**options)._replace(spell=lambda name: f"{name}=")
    with ExitStack() as stack:
        table = stack.enter_context(
            open_table(paths, roles, reading, stream=True, distributed=distributed)
        )
        if roles.offset is not None:
            require_binary(table, "an offset")
        encoder = learn_from(
            Repeatable(table.batches),
            penalised=penalised,
            standardize=standardize,
            distributed=distributed,
        )
        return Batches(table, encoder, standardize, stack.pop_all())
