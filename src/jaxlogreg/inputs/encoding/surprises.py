"""What new rows hold that the training rows did not, and the wording of notes with counts."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

_MOST_LISTED = 8
_MOST_EXAMPLES = 3
_LONGEST_TEXT = 60


def quoted(text: str | None) -> str:
    """Return a name or a level as plain text of bounded length. None is a blank."""
    if text is None:
        return "a blank"
    return repr(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}...")


def listed(phrases: Iterable[str]) -> str:
    """Join the first few phrases, and count the rest."""
    phrases = list(phrases)
    rest = f" and {len(phrases) - _MOST_LISTED:,} more" if len(phrases) > _MOST_LISTED else ""
    return ", ".join(phrases[:_MOST_LISTED]) + rest


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def per_column(counts: Mapping[str, int]) -> str:
    """Return "2 in 'age', 5 in 'dose'"."""
    return listed(f"{count:,} in {quoted(name)}" for name, count in counts.items())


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
