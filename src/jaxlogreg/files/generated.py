"""Data sets that are made from a seed, for lessons that no bundled set teaches."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from jaxlogreg.errors import UserError, suggest
from jaxlogreg.files.tables import Options, Roles, Rows, Table, as_config_key
from jaxlogreg.files.tables.names import Names, choose_features
from jaxlogreg.inputs.columns import Columns
from jaxlogreg.model.arrays import Array


class Generator(NamedTuple):
    """A way to make rows of two classes. ``draw`` makes the columns for given class numbers."""

    features: list[str]
    label: str
    classes: list[str]
    positive_share: float
    default_rows: int
    draw: Callable[[np.random.Generator, Array], Array]


def _payments(rng: np.random.Generator, y: Array) -> Array:
    """Fraud tends to be larger, further from home, at night, online, and in quick succession."""

    def by_class(genuine: float, fraud: float) -> Array:
        return np.where(y == 1, fraud, genuine)

    return np.column_stack(
        [
            rng.normal(by_class(3.4, 4.9), by_class(1.0, 1.2)),
            rng.normal(by_class(2.0, 3.8), by_class(1.1, 1.5)),
            rng.poisson(by_class(0.4, 1.8)),
            rng.random(len(y)) < by_class(0.08, 0.4),
            rng.random(len(y)) < by_class(0.3, 0.75),
            rng.random(len(y)) < by_class(0.15, 0.7),
            rng.uniform(0, 10, len(y)),
        ]
    )


def _moons(rng: np.random.Generator, y: Array) -> Array:
    """Two half circles that reach into each other."""
    angle, side = rng.uniform(0, np.pi, len(y)), 1 - 2 * y
    points = np.column_stack([side * (np.cos(angle) - 0.5), side * (np.sin(angle) - 0.25)])
    return points + rng.normal(0, 0.25, points.shape)


def _rings(rng: np.random.Generator, y: Array) -> Array:
    """A cloud inside a ring."""
    angle = rng.uniform(0, 2 * np.pi, len(y))
    points = np.column_stack([y * np.cos(angle), y * np.sin(angle)])
    return points + rng.normal(0, 0.25, points.shape)


_PAYMENT_COLUMNS = [
    "log_amount",
    "log_km_from_home",
    "payments_last_hour",
    "at_night",
    "online",
    "new_merchant",
    "card_age_years",
]

GENERATED = {
    "generated_fraud": Generator(
        _PAYMENT_COLUMNS, "payment", ["accepted", "fraud"], 0.005, 50_000, _payments
    ),
    "generated_moons": Generator(["x1", "x2"], "moon", ["first", "second"], 0.5, 400, _moons),
    "generated_rings": Generator(["x1", "x2"], "ring", ["inner", "outer"], 0.5, 400, _rings),
}


class GeneratedTable(Table):
    """A set in `GENERATED`, whose rows are made when they are read."""

    def __init__(self, name: str, seed: int, n_rows: int | None, roles: Roles) -> None:
        """Check the roles of its columns."""
        self._generator = generator = GENERATED[name]
        names = Names([*generator.features, generator.label], Options(spell=as_config_key))
        last, label, positive = len(generator.features), roles.label, roles.positive
        if label is not None and names.matches(label) != [last]:
            raise UserError(
                f"data.label: the label of {name} is {generator.label!r}, not {label!r}"
            )
        if roles.categorical:
            raise UserError(f"data.categorical: every column of {name} is a number")
        if positive not in (None, *generator.classes):
            hint = suggest(str(positive), generator.classes)
            raise UserError(f"data.positive: no class is {positive!r}; {hint}")
        self._kept = choose_features(names, roles, {"label": last}, as_config_key)
        self._seed, self._resources = seed, ExitStack()
        self.n_rows = n_rows or generator.default_rows
        self.n_bytes = 8 * self.n_rows * (len(self._kept) + 1)
        self.label = generator.label
        self.classes = sorted(generator.classes, key=lambda each: each == positive)
        self.notes, self.conventions = [f"{name} is generated from a seed, not real"], {}

    def read(self) -> Rows:
        """See `Table`."""
        generator, n_rows = self._generator, self.n_rows
        rng = np.random.default_rng([self._seed, 0xDA7A])  # Not the stream that splits the rows.
        y = (rng.permutation(n_rows) < max(2, round(generator.positive_share * n_rows))).astype(int)
        names = [generator.features[position] for position in self._kept]
        columns = Columns(names, generator.draw(rng, y)[:, self._kept], [])
        return Rows(columns, y if self.classes == generator.classes else 1 - y)

    def batches(self) -> Iterator[Rows]:
        """Yield all the rows at once."""
        yield self.read()
