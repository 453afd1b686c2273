"""From a run's settings to its training and test rows."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from jaxlogreg.errors import UserError, suggest
from jaxlogreg.experiments.settings import Settings
from jaxlogreg.experiments.splits import Split
from jaxlogreg.files.bundled import bundled_data
from jaxlogreg.files.generated import GENERATED, generate_table
from jaxlogreg.files.table import Table, read_table
from jaxlogreg.inputs.columns import Columns, require_room
from jaxlogreg.inputs.encoding.learning import learn_encoder
from jaxlogreg.inputs.encoding.scaling import Scaling
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.polynomial import count_terms, expand_polynomial, polynomial_names

_KEPT_TABLE_BYTES = 128 << 20
_COMMON_SHARE = 0.9


class Source(NamedTuple):
    """Everything that decides a table. ``seed`` is 0 unless the table is generated."""

    name: str
    seed: int
    rows: int | None
    label: str | None
    positive: str | None
    columns: tuple[str, ...] | None
    drop: tuple[str, ...]
    categorical: tuple[str, ...]
    encoding: str | None
    decimal: Literal[".", ","] | None

    @classmethod
    def of(cls, settings: Settings) -> "Source":
        """Return the source of a combination. Its repeats split one table."""
        data = settings.data
        return cls(
            data.source,
            settings.seed if data.source in GENERATED else 0,
            data.rows,
            data.label,
            data.positive,
            None if data.columns is None else tuple(data.columns),
            tuple(data.drop),
            tuple(data.categorical),
            data.encoding,
            data.decimal,
        )

    def load(self) -> Table:
        """Generate the table, or read a bundled set or a file, with any positive class last."""
        return _with_positive_last(self._read(), self.positive)

    def _read(self) -> Table:
        if self.name in GENERATED:
            return generate_table(
                self.name,
                self.seed,
                self.rows,
                self.label,
                columns=self.columns,
                drop=self.drop,
                categorical=self.categorical,
            )
        return read_table(
            bundled_data().get(self.name, Path(self.name)),
            self.label,
            columns=self.columns,
            drop=self.drop,
            categorical=self.categorical,
            encoding=self.encoding,
            decimal=self.decimal,
        )


def _with_positive_last(table: Table, positive: str | None) -> Table:
    classes = table.classes
    if positive is None:
        if len(classes) > 2 or table.y.mean() < _COMMON_SHARE:
            return table
        note = (
            f"precision, recall and the threshold are about the common class {classes[1]!r}; "
            f"to detect the rare one, set data.positive to {classes[0]!r}"
        )
        return table._replace(notes=[*table.notes, note])
    if len(classes) > 2:
        raise UserError(f"data.positive applies to two classes, but there are {len(classes)}")
    if positive not in classes:
        raise UserError(f"data.positive: no class is {positive!r}; {suggest(positive, classes)}")
    return table if positive == classes[1] else table._replace(y=1 - table.y, classes=classes[::-1])


class Recipe(NamedTuple):
    """Everything that decides a `Dataset`, so runs with equal recipes can share one."""

    source: Source
    split: Split
    standardize: bool
    degree: int
    interactions: bool

    @classmethod
    def of(cls, settings: Settings, repeat: int = 0, fold: int = 0) -> "Recipe":
        """Return the recipe of one run."""
        features = settings.features
        return cls(
            Source.of(settings),
            Split.of(settings, repeat, fold),
            features.standardize,
            features.degree,
            features.interactions or features.degree == 1,
        )


class Shape(NamedTuple):
    """The size of a `Dataset`."""

    n_train: int
    n_test: int
    n_features: int
    n_classes: int


class Dataset(NamedTuple):
    """Rows that are ready to fit. ``encoded`` names the columns before any expansion."""

    train: Data
    test: Data
    encoded: list[str]
    classes: list[str]
    notes: list[str]


def design_matrix(
    columns: Columns, n_train: int, recipe: Recipe
) -> tuple[Array, list[str], list[str]]:
    """Encode, standardise and expand every row by what the first ``n_train`` rows show.

    Returns the matrix, the names of its columns before expansion, and notes.
    """
    train = np.arange(columns.n_rows) < n_train
    encoder = learn_encoder(columns, train, standardize=recipe.standardize)
    X = encoder.matrix(columns, standardize=recipe.standardize, sparse=False)
    names, notes = encoder.features, list(encoder.notes)
    with np.errstate(all="ignore"):  # A test row that overflows has no score, and stops no fit.
        if recipe.degree > 1:
            try:
                X = expand_polynomial(X, recipe.degree, interactions=recipe.interactions)
            except ValueError as error:  # Its own limit is lower on a small machine.
                raise UserError(f"features.degree: {error}") from None
            if recipe.standardize:
                X = Scaling.learn(X, train).apply(X)
    if not np.isfinite(X[:n_train]).all():
        remedy = (
            "lower features.degree, or standardise" if recipe.degree > 1 else "change the units"
        )
        raise UserError(f"{recipe.source.name}: a feature is too large for float64; {remedy}")
    return X, names, notes


def feature_names(dataset: Dataset, recipe: Recipe) -> list[str]:
    """Return the names of a dataset's columns."""
    names = dataset.encoded
    if recipe.degree == 1:
        return names
    if len(set(names)) < len(names):  # An indicator can take the name of another column.
        names = [f"{name} ({number})" for number, name in enumerate(names, start=1)]
    return polynomial_names(names, recipe.degree, interactions=recipe.interactions)


class Datasets:
    """Makes datasets from recipes, and keeps a bounded amount so that neighbours share work."""

    def __init__(self) -> None:
        """Start with nothing read."""
        self._tables: dict[Source, Table] = {}
        self._table_bytes = 0
        self._latest: dict[Recipe, Dataset] = {}

    def table(self, source: Source) -> Table:
        """Return a source's rows as they were read."""
        if source not in self._tables:
            if self._table_bytes > _KEPT_TABLE_BYTES:
                self._tables, self._table_bytes = {}, 0
            table = self._tables[source] = source.load()
            n_columns = len(table.columns.names) + len(table.columns.categories)
            self._table_bytes += 8 * len(table.y) * (n_columns + 1)
        return self._tables[source]

    def shape(self, recipe: Recipe) -> Shape:
        """Return the size of a dataset without making it, and refuse one that is too large."""
        table = self.table(recipe.source)
        try:
            train, test = recipe.split.rows(table.y)
            encoder = learn_encoder(table.columns.take(train), standardize=False)
            n_rows, width = len(train) + len(test), encoder.n_features
            if recipe.degree > 1:
                width = count_terms(width, recipe.degree, interactions=recipe.interactions)
                require_room(n_rows, width, "lower features.degree, or choose fewer data.columns")
        except UserError as error:
            raise UserError(f"{Path(recipe.source.name).name}: {error}") from None
        return Shape(len(train), len(test), width, len(table.classes))

    def prepare(self, recipe: Recipe) -> Dataset:
        """Split, encode, standardise and expand. Nothing is learned from the test rows."""
        if recipe not in self._latest:
            self._latest.clear()
            table = self.table(recipe.source)
            train, test = recipe.split.rows(table.y)
            columns = table.columns.take(np.concatenate([train, test]))
            X, names, notes = design_matrix(columns, len(train), recipe)
            self._latest[recipe] = Dataset(
                Data(X[: len(train)], table.y[train]),
                Data(X[len(train) :], table.y[test]),
                names,
                table.classes,
                table.notes + notes,
            )
        return self._latest[recipe]
