"""Which columns are wanted, and how one scan is to read them."""

import math
from typing import NamedTuple

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.names import SIDE_ROLES, Names, choose_features
from jaxlogreg.files.tables.request import Expected, Kind, Options, Roles
from jaxlogreg.files.tables.sources.base import Form
from jaxlogreg.inputs.columns import MOST_LEVELS

MOST_CLASSES = 1_000
_KIND_OF_ROLE: dict[str, Kind] = {
    **dict.fromkeys(("successes", "weights", "trials", "offset"), "number"),
    **dict.fromkeys(("clusters", "identifier"), "category"),
}


class Column(NamedTuple):
    """A column that is wanted.

    Attributes:
        name: Its name.
        role: ``feature``, ``label``, ``successes`` or one of `SIDE_ROLES`.
        kind: What it must be, or None if its cells are to show that.
        known: A model's levels, or None in training.
    """

    name: str
    role: str
    kind: Kind | None = None
    known: list[str] | None = None

    @property
    def most_levels(self) -> float:
        """How many different texts are told apart."""
        return {"label": 4 * MOST_CLASSES, "clusters": math.inf}.get(self.role, MOST_LEVELS)


class Reading(NamedTuple):
    """How a column is read: its kind, and a date's order."""

    kind: Kind
    order: str | None = None


class Plan(NamedTuple):
    """A guess at what the cells mean, which a scan follows and tests.

    Attributes:
        readings: For each column.
        forms: For each column.
        decimal: The decimal mark, or None while nothing has shown it.
        no_label: Words that stand for a missing label among classes that are words.
    """

    readings: list[Reading]
    forms: list[Form]
    decimal: str | None
    no_label: frozenset[str] = frozenset()


def columns_to_learn(names: Names, roles: Roles, options: Options) -> list[Column]:
    """Return the label, the side roles and the features, in that order."""
    label = roles.label or next((name for name in reversed(names.names) if name), "")
    taken = {"label": names.require(label, "label")}
    for role in SIDE_ROLES:
        if (name := getattr(roles, role)) is not None:
            taken[role] = names.require(name, role)
            if taken[role] == taken["label"]:
                raise UserError(f"{options.spell(role)}: {name!r} is the label")
    forced: dict[int, Kind] = {names.require(name, "numeric"): "number" for name in roles.numeric}
    for name in roles.categorical:
        if forced.setdefault(names.require(name, "categorical"), "category") != "category":
            raise UserError(f"{options.spell('numeric')}: {name!r} is also named as categorical")
    features = choose_features(names, roles, taken, options.spell)
    if roles.trials is not None:
        taken = {"successes": taken.pop("label"), **taken}
    return [
        Column(names.names[position], role, _KIND_OF_ROLE.get(role, forced.get(position)))
        for role, position in [*taken.items(), *(("feature", each) for each in features)]
    ]


def columns_to_predict(expected: Expected) -> list[Column]:
    """Return the side roles and a model's features."""
    sides = {"offset": expected.offset, "identifier": expected.identifier}
    levels = expected.levels or {}
    return [
        *(Column(name, role, _KIND_OF_ROLE[role]) for role, name in sides.items() if name),
        *(Column(n, "feature", kind, levels.get(n, [])) for n, kind in expected.kinds.items()),
    ]
