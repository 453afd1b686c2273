"""Share the swept keys out between a figure's lines and its panels."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from jaxlogreg.experiments.outcomes import Summary
from jaxlogreg.experiments.report.study import DATA_KEYS, Study
from jaxlogreg.experiments.wording import key_name
from jaxlogreg.figures.scales import spread

MOST_LINES = 10
MOST_PANELS = 12
_MOST_LINES_OF_SEVERAL_KEYS = 6

Value = TypeVar("Value")


class Groups(NamedTuple):
    """Combinations by their panel's title and their line's name, and a sentence on any left out."""

    panels: dict[str, dict[str, list[Summary]]]
    omitted: str


def is_numeric(study: Study, key: str) -> bool:
    """Whether a key's values lie along an axis. A seed is only a name."""
    return key != "seed" and all(type(value) in (int, float) for value in study.config.sweep[key])


def thin(items: Sequence[Value], most: int, wanted: Value) -> list[Value]:
    """Return up to ``most`` evenly spaced items, with ``wanted`` in place of the nearest."""
    kept = spread(len(items), most)
    if wanted in items:
        place = items.index(wanted)
        kept[abs(kept - place).argmin()] = place
    return [items[index] for index in kept]


def group(study: Study, summaries: Sequence[Summary], keys: Sequence[str]) -> Groups:
    """Give lines to as many keys as stay readable, names before numbers, and panels to the rest."""
    for_lines: list[str] = []
    for key in sorted(keys, key=lambda key: is_numeric(study, key)):
        wider = [each for each in keys if each in (*for_lines, key)]
        names = {study.name(summary, wider) for summary in summaries} if for_lines else ()
        if key not in DATA_KEYS and len(names) <= _MOST_LINES_OF_SEVERAL_KEYS:
            for_lines = wider
    for_panels = [key for key in keys if key not in for_lines]
    indifferent = f"any {', '.join(map(key_name, for_lines))}" if for_lines else ""

    def place(summary: Summary) -> tuple[str, str]:
        return study.label(summary, for_panels), study.name(summary, for_lines) or indifferent

    panels: dict[str, dict[str, list[Summary]]] = {}
    for summary in summaries:
        title, name = place(summary)
        panels.setdefault(title, {}).setdefault(name, []).append(summary)
    best_title, best_name = place(study.best)
    titles = thin(list(panels), MOST_PANELS, best_title)
    every_name = list(dict.fromkeys(name for title in titles for name in panels[title]))
    kept_names = thin(every_name, MOST_LINES, best_name)
    shown = {
        title: lines
        for title in titles
        if (lines := {name: panels[title][name] for name in kept_names if name in panels[title]})
    }
    omitted = omission(len(shown), len(panels), "panels")
    return Groups(shown, omitted + omission(len(kept_names), len(every_name), "lines"))


def omission(shown: int, total: int, things: str) -> str:
    """Return a sentence to add to a caption if some things are not shown."""
    return f" Only {shown:,} of {total:,} {things} are drawn." if shown < total else ""
