"""Find columns by name, and choose those to predict from."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from jaxlogreg.errors import UserError, suggest
from jaxlogreg.files.tables.request import Options, Roles
from jaxlogreg.inputs.columns import MOST_COLUMNS

SIDE_ROLES = ("weights", "trials", "offset", "clusters", "identifier")
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)*")


def fold(name: str) -> str:
    """Return what stays of a name when letter case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def require_few_columns(n_columns: int) -> None:
    """Refuse a table past the limit."""
    if n_columns > MOST_COLUMNS:
        raise UserError(f"there are {n_columns:,} columns; the limit is {MOST_COLUMNS:,}")


class Names:
    """The names of a table's columns. A column with no name is never read."""

    def __init__(self, names: Sequence[str], options: Options, where: str = "the header") -> None:
        """Index the names, which ``where`` gave. A repeated one is an error once it is wanted."""
        self.names, self.notes = list(names), list[str]()
        self._spell, self._where = options.spell, where
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._folded: dict[str, list[int]] = defaultdict(list)
        taken, copies = set(names), defaultdict[str, int](lambda: 1)
        for position, original in enumerate(names):
            name = original
            if name in self._exact and options.repeated_headers == "skip":
                self.notes.append(f"left out column {position + 1}, which is a second {name!r}")
                name = ""
            elif name in self._exact and options.repeated_headers == "rename":
                while name in taken:
                    copies[original] += 1
                    name = f"{original} ({copies[original]})"
            self.names[position] = name
            if name:
                self._exact[name].append(position)
                self._folded[fold(name)].append(position)

    def matches(self, name: str) -> list[int]:
        """Return the columns of this name, or else those that differ only in case and spacing."""
        return self._exact.get(name) or self._folded.get(fold(name), [])

    def adopt(self, names: Sequence[str], others: Sequence[str]) -> None:
        """Give ``names`` in order to the columns but ``others``, if some lack them and all fit."""
        taken = {position for name in others for position in self.matches(name)}
        free = [at for at, name in enumerate(self.names) if name and at not in taken]
        if len(free) == len(names) and not all(map(self.matches, names)):
            self._exact.update({name: [at] for name, at in zip(names, free, strict=True)})
            self.notes.append("took the columns in their order, as the model has no names for them")

    def require(self, name: str, setting: str | None = None) -> int:
        """Return the position of a column, which ``setting`` may have named."""
        found = self.matches(name)
        if len(found) > 1 and name in self._exact:
            raise UserError(
                f"{self._where} names {len(found)} columns {name!r}; rename them, or set "
                f"{self._spell('repeated_headers')} to rename or skip the later ones"
            )
        if len(found) != 1:
            prefix = f"{self._spell(setting)}: " if setting else ""
            hint = suggest(name, self._exact)
            if len(self.names) == 1 and name in self.names[0]:
                hint += f"; if that is several columns, set {self._spell('delimiter')}"
            raise UserError(f"{prefix}there is no column {name!r}; {hint}")
        return found[0]


def choose_features(
    names: Names, roles: Roles, taken: dict[str, int], spell: Callable[[str], str]
) -> list[int]:
    """Return the positions to predict from. ``taken`` has those of the label and side roles."""
    dropped = {
        position
        for name in roles.drop
        for position in names.matches(name) or [names.require(name, "drop")]
    }
    if roles.features:
        chosen = [names.require(name, "features") for name in roles.features]
        if taken.get("label") in chosen:
            raise UserError(f"{spell('features')}: {names.names[taken['label']]!r} is the label")
    else:
        dropped.update(taken.values())
        chosen = [position for position, name in enumerate(names.names) if name]
        for position in chosen:
            if position not in dropped and _PANDAS_INDEX.fullmatch(name := names.names[position]):
                dropped.add(position)
                names.notes.append(f"left out column {name!r}, which is a data frame's index")
    features = [position for position in dict.fromkeys(chosen) if position not in dropped]
    if not features:
        raise UserError("no column is left to predict from")
    return features
