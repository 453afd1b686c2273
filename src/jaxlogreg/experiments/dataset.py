"""From a run's settings to its training and test rows."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxlogreg.experiments.settings import DataSettings, Settings
from jaxlogreg.files.bundled import bundled_data
from jaxlogreg.files.table import Table, read_table
from jaxlogreg.inputs.columns import encode, standardize
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data


class Dataset(NamedTuple):
    """Rows that are ready to fit, with the names of their features and classes."""

    train: Data
    test: Data
    features: list[str]
    classes: list[str]
    notes: list[str]


def load_table(data: DataSettings) -> Table:
    """Read a bundled set or a file."""
    return read_table(
        bundled_data().get(data.source, Path(data.source)),
        data.label,
        drop=data.drop,
        categorical=data.categorical,
        encoding=data.encoding,
        decimal=data.decimal,
    )


def stratified_split(y: Array, test_fraction: float, seed: int) -> tuple[Array, Array]:
    """Return training and test row numbers. Every class keeps at least one training row."""
    rng = np.random.default_rng(seed)
    is_test = np.zeros(len(y), bool)
    for label in np.unique(y):
        members = rng.permutation(np.flatnonzero(y == label))
        is_test[members[: min(round(test_fraction * len(members)), len(members) - 1)]] = True
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def prepare(table: Table, settings: Settings) -> Dataset:
    """Split, encode and standardise. Nothing is learned from the test rows."""
    train, test = stratified_split(table.y, settings.data.test_fraction, settings.seed)
    X, features, notes = encode(table.columns, train)
    if settings.features.standardize:
        X = standardize(X, train)
    train_rows, test_rows = (Data(X[rows], table.y[rows]) for rows in (train, test))
    return Dataset(train_rows, test_rows, features, table.classes, table.notes + notes)
