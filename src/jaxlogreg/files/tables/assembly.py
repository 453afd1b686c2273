"""Turn the chunks of a scan into rows, with the codes on which all processes agree."""

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.catalogue import Catalogue
from jaxlogreg.files.tables.cells.batch import Vector
from jaxlogreg.files.tables.cells.levels import recoding
from jaxlogreg.files.tables.classes import order_classes
from jaxlogreg.files.tables.naming import Naming
from jaxlogreg.files.tables.plan import Column, Plan
from jaxlogreg.files.tables.scan import Evidence, Scan
from jaxlogreg.files.tables.spool import Chunk
from jaxlogreg.files.tables.table import Rows
from jaxlogreg.inputs.columns import Category, Columns
from jaxlogreg.inputs.encoding.factors import in_order


class Assembly:
    """What every process makes of the evidence, and the codes of this process's own scan.

    Attributes:
        classes: The labels in order.
        notes: What was left out or assumed.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        columns: list[Column],
        plan: Plan,
        scan: Scan,
        evidence: Evidence,
        positive: str | None,
    ) -> None:
        """Settle the classes and levels, or refuse them."""
        naming = Naming(catalogue, columns, evidence)
        self._columns, self.notes = columns, naming.notes
        self.classes: list[str] = []
        self._recodings: dict[str, Vector] = {}
        for index, column in enumerate(columns):
            if column.role == "successes":
                self.classes = ["failure", "success"]
            elif column.role == "label":
                class_of, classes = naming.name_classes(index, plan)
                self.classes = order_classes(column.name, classes, positive, catalogue.options)
                self._recodings["label"] = recoding(
                    scan.vocabularies[index].codes, class_of, self.classes
                )
            elif column.role == "clusters":
                group_of = naming.name_levels(index)
                groups = in_order(set(group_of.values()))
                self._recodings["clusters"] = recoding(
                    scan.vocabularies[index].codes, group_of, groups
                )

        numeric = {
            index: slot for slot, index in enumerate(scan.numeric) if naming.has_values(index)
        }
        self._slots = None if len(numeric) == len(scan.numeric) else list(numeric.values())
        self._categories: dict[int, tuple[int, list[str], Vector]] = {}
        for slot, index in enumerate(scan.coded):
            texts = scan.vocabularies[index].codes
            is_new = columns[index].known is None
            level_of = naming.learn_levels(index) if is_new else naming.match_levels(index, texts)
            if level_of is not None:
                levels = in_order(set(level_of.values()))
                self._categories[index] = slot, levels, recoding(texts, level_of, levels)
        if not numeric and not self._categories:
            raise UserError("; ".join(["no column is left to predict from", *self.notes[:3]]))
        self._names = [columns[index].name for index in numeric]
        self._dates = tuple(columns[i].name for i in numeric if plan.readings[i].kind == "date")
        self._order = tuple(columns[index].name for index in sorted([*numeric, *self._categories]))

    def rows(self, chunk: Chunk) -> Rows:
        """Return the rows of a chunk."""
        categories = [
            Category(self._columns[index].name, levels, table[chunk["codes"][:, slot]])
            for index, (slot, levels, table) in self._categories.items()
        ]
        numbers = chunk["numbers"] if self._slots is None else chunk["numbers"].take(self._slots, 1)
        sides = chunk | {role: table[chunk[role]] for role, table in self._recodings.items()}
        return Rows(
            Columns(self._names, numbers, categories, self._dates, self._order),
            sides.get("label", sides.get("successes")),
            *map(sides.get, ("weights", "trials", "offset", "clusters", "identifier")),
        )
