"""Read NumPy's files. Nothing is unpickled, and a large matrix is not held whole."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.cells.batch import Batch, Cells, Texts, Vector
from jaxlogreg.files.tables.names import Names, require_few_columns
from jaxlogreg.files.tables.paths import File, reading
from jaxlogreg.files.tables.request import Options
from jaxlogreg.files.tables.sources.base import Form, Query, cut, require_finite
from jaxlogreg.files.text import open_bytes

_NAMES = "feature_names"
_SPARSE_PARTS = {"data", "format", "shape"}


class _Array:
    """An array in an open file, whose rows are read in order."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        is_old = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
        self.shape, is_by_column, self.dtype = read_header(stream)
        self._is_by_column = is_by_column and len(self.shape) > 1
        self._name, self._stream, self._start = name, stream, stream.tell()
        self._whole: Vector | None = None

    def rows(self, span: range) -> Vector:
        """Return some rows as a matrix."""
        if self.dtype.kind not in "biufUSM":
            raise UserError(
                f"the array {self._name!r} holds {self.dtype.name} values, which are not read; "
                "save it as numbers or as str"
            )
        width = math.prod(self.shape[1:])
        if self._is_by_column:
            if self._whole is None:
                self._stream.seek(0)
                self._whole = npy.read_array(self._stream, allow_pickle=False)
            return self._whole[span.start : span.stop].reshape(len(span), width)
        size = width * self.dtype.itemsize
        self._stream.seek(self._start + span.start * size)
        content = self._stream.read(len(span) * size)
        return np.frombuffer(content, self.dtype).reshape(len(span), width)


class _Column(NamedTuple):
    name: str
    array: str
    index_in_array: int


class ArrayFile:
    """A `Source` in which a vector is a column, and a matrix ``X`` is ``x0``, ``x1`` and so on."""

    comma_is_taken = True

    def __init__(self, file: File, options: Options) -> None:
        """Read the shapes, and the names of the matrix's columns if they are given."""
        self._file, self.notes, self._columns = file, list[str](), list[_Column]()
        with self._open() as arrays:
            if arrays.keys() >= _SPARSE_PARTS:
                raise UserError("it holds a SciPy sparse matrix; save that as a LIBSVM file")
            given = arrays.pop(_NAMES, None)
            names = given and given.rows(range(math.prod(given.shape))).astype(str).ravel().tolist()
            shapes = {name: each.shape for name, each in arrays.items() if each.shape}
        if not shapes:
            raise UserError("it holds no array with rows")
        widths = {name: math.prod(shape[1:]) for name, shape in shapes.items()}
        require_few_columns(sum(widths.values()))
        widest = max(widths, key=lambda name: (widths[name], shapes[name][0]))
        self.n_rows = shapes[widest][0]
        if names and len(names) != widths[widest]:
            raise UserError(f"{len(names):,} {_NAMES} do not fit the shape of {widest!r}")
        for name, width in widths.items():
            if shapes[name][0] != self.n_rows:
                self.notes.append(
                    f"left out the array {name!r}, which has not {self.n_rows:,} rows"
                )
                continue
            is_matrix = width != 1 or (name.lower() == "x" and len(shapes[name]) > 1)
            own = [f"{name.lower()}{k}" for k in range(width)] if is_matrix else [name]
            own = names if names and name == widest else own
            self._columns += [_Column(each, name, k) for k, each in enumerate(own)]
        self.names = Names([column.name for column in self._columns], options, "the file")

    @contextmanager
    def _open(self) -> Iterator[dict[str, _Array]]:
        try:
            with reading(self._file.name), ExitStack() as stack:
                stream: Any = stack.enter_context(open_bytes(self._file.path))
                streams = {"X": stream}
                if self._file.format == "npz":
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    streams = {
                        name.removesuffix(".npy"): stack.enter_context(archive.open(name))
                        for name in archive.namelist()
                    }
                yield {name: _Array(name, each) for name, each in streams.items()}
        except UserError:
            raise
        except (ValueError, zipfile.BadZipFile) as error:
            raise UserError(f"cannot be read as NumPy arrays: {error}") from None

    def place(self, start: int, row: int) -> str:
        """Say where a row is."""
        return f"row {start + row + 1}"

    def batches(self, query: Query) -> Iterator[Batch]:
        """Yield a share of the rows, which is one run of them."""
        wanted = [self._columns[position] for position in query.positions]
        with self._open() as arrays:
            for span in cut(query.rows(self.n_rows, len(self._columns)), len(self._columns)):
                read = {
                    name: arrays[name].rows(span).T.copy() for name in {c.array for c in wanted}
                }
                columns = [
                    _cells(read[column.array][column.index_in_array], form)
                    for column, form in zip(wanted, query.forms, strict=True)
                ]
                batch = Batch(span.start, len(span), columns)
                yield require_finite(batch, lambda index: wanted[index].name)


def _cells(values: Vector, form: Form) -> Cells:
    kind = values.dtype.kind
    if form is not Form.TEXT and (kind in "iuf" or (kind == "b" and form is Form.PLAIN)):
        return values.astype(float, copy=False)
    distinct, codes = np.unique(values, return_inverse=True)
    if kind == "M":
        distinct = distinct.astype("datetime64[us]")
    texts = np.strings.decode(distinct) if kind == "S" else distinct.astype(str)
    texts = np.where(np.isnan(distinct), "", texts) if kind in "fM" else texts
    return Texts(texts.tolist(), codes).compact()
