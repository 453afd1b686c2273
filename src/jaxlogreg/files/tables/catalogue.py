"""The files of one table, each opened when it is first needed."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.cells.batch import Place
from jaxlogreg.files.tables.cells.census import Example
from jaxlogreg.files.tables.paths import File, about, open_file
from jaxlogreg.files.tables.request import Options
from jaxlogreg.files.tables.sources.arrays import ArrayFile
from jaxlogreg.files.tables.sources.base import Source
from jaxlogreg.files.tables.sources.delimited import DelimitedFile
from jaxlogreg.files.tables.sources.parquet import ParquetFile
from jaxlogreg.wording import quoted


class Catalogue:
    """Files by number. Their headers should have the names ``sought``."""

    def __init__(
        self, paths: list[Path], sought: Collection[str], options: Options, resources: ExitStack
    ) -> None:
        """Open nothing yet. Copies of pipes last until ``resources`` closes."""
        self.paths, self.sought, self.options, self._resources = paths, sought, options, resources
        self._files: dict[int, File] = {}
        self._sources: dict[int, Source] = {}

    def file(self, number: int) -> File:
        """Return a file's name and format."""
        if number not in self._files:
            self._files[number] = open_file(self.paths[number], self._resources)
        file, first = self._files[number], self.file(0) if number else self._files[0]
        if (file.format == "libsvm") != (first.format == "libsvm"):
            raise UserError(f"only one of {first.name} and {file.name} is a LIBSVM file")
        return file

    def source(self, number: int) -> Source:
        """Return a file that has named columns."""
        if number not in self._sources:
            file = self.file(number)
            with about(file.name):
                self._sources[number] = self._open(file)
        return self._sources[number]

    def _open(self, file: File) -> Source:
        if file.format == "delimited":
            return DelimitedFile(file, self.sought, self.options)
        if file.format == "parquet":
            return ParquetFile(file, self.options)
        return ArrayFile(file, self.options)

    @property
    def name(self) -> str:
        """What messages call the table."""
        more = f" and {len(self.paths) - 1:,} more" if len(self.paths) > 1 else ""
        return self.file(0).name + more

    def where(self, place: Place) -> str:
        """Say where a row is."""
        file, start, row = place
        named = f" of {self.file(file).name}" if len(self.paths) > 1 else ""
        return self.source(file).place(start, row) + named

    def show(self, example: Example) -> str:
        """Say where a cell is, and what it holds."""
        return f"{self.where(example.place)} has {quoted(example.text)}"
