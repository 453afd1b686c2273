"""What new rows hold that the training rows did not."""

from collections import Counter
from dataclasses import dataclass, field

from jaxlogreg.wording import counted, listed, per_column, quoted

_MOST_EXAMPLES = 3


@dataclass
class Surprises:
    """Counts of rows, by column. ``Surprises()`` is none, and ``+`` adds those of two batches.

    Attributes:
        filled: Missing numbers that got the training median.
        unfilled: Missing numbers for which the model has no value.
        unseen: Levels that training did not see.
        examples: A few of those levels.
        fallbacks: The level that they count as, where there is one.
    """

    filled: Counter[str] = field(default_factory=Counter)
    unfilled: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str | None]] = field(default_factory=dict)
    fallbacks: dict[str, str | None] = field(default_factory=dict)

    def __add__(self, other: "Surprises") -> "Surprises":
        """Return the surprises of both."""
        unseen = self.unseen + other.unseen
        examples = {
            name: [*dict.fromkeys(self.examples.get(name, []) + other.examples.get(name, []))][
                :_MOST_EXAMPLES
            ]
            for name in unseen
        }
        filled, unfilled = self.filled + other.filled, self.unfilled + other.unfilled
        return Surprises(filled, unfilled, unseen, examples, self.fallbacks | other.fallbacks)

    def notes(self) -> list[str]:
        """Return a line for each kind of surprise."""
        notes = []
        if self.filled:
            notes.append(
                f"filled missing values with the training median: {per_column(self.filled)}"
            )
        if self.unfilled:
            notes.append(
                "rows with missing values have no prediction, as the model has none to fill in: "
                f"{per_column(self.unfilled)}"
            )
        for name, count in self.unseen.items():
            fate = "given no effect"
            if name in self.fallbacks:
                fate = f"counted as the commonest, {quoted(self.fallbacks[name])}"
            notes.append(
                f"column {quoted(name)} has a level unseen in training in {counted(count, 'row')} "
                f"(such as {listed(map(quoted, self.examples[name]))}), {fate}"
            )
        return notes
