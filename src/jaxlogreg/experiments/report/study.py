"""An experiment's results, with the words that the report uses for them."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePath
from typing import Any

from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.outcomes import Detail, Findings, Summary
from jaxlogreg.experiments.summaries import best
from jaxlogreg.experiments.wording import key_name

METRIC_NAMES = {
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "brier": "Brier score",
    "precision": "precision",
    "recall": "recall",
}
PARTS = {"test": "test", "train": "training"}
THRESHOLD = "model.threshold"
DATA_KEYS = ("data.source", "data.label", "data.positive")
"""The keys that change the problem itself."""

_SELF_EXPLAINING = ("data.source", "model.kind", "train.method")


class Study:
    """The results of a config.

    Attributes:
        config: The config.
        results: Every run.
        summaries: Every combination.
        keys: The swept keys that take more than one value.
        fit_keys: Those that can change a fit, as the threshold cannot.
        first_runs: The first split of each combination, by the combination's number.
        best: The combination that the figures of one model show.
        best_name: The name of its fit; empty if there is only one.
        judged_on: Which of `PARTS` chose it; None if no run has a finite loss.
    """

    def __init__(self, config: Config, findings: Findings) -> None:
        """Choose the best combination, and the names of the keys' values."""
        self.config = config
        self.results, self.summaries = findings.results, findings.summaries
        sources = {path for settings in config.runs for path in settings.data.paths}
        names = {source: PurePath(source).name for source in sources}
        uses = Counter(names.values())
        self._source_names = {
            source: name if uses[name] == 1 else source for source, name in names.items()
        }
        self.keys = [key for key, values in config.sweep.items() if len(set(map(repr, values))) > 1]
        self.fit_keys = [key for key in self.keys if key != THRESHOLD]
        self.first_runs = {run.combination: run for run in reversed(self.results)}
        self.best = best(self.summaries)
        self.best_name = self.name(self.best, self.fit_keys)
        self.judged_on = next((p for p in PARTS if getattr(self.best, p)["log_loss"]), None)

    @cached_property
    def detailed(self) -> list[tuple[Summary, Detail]]:
        """The combinations whose fit kept a `Detail`. Those that share a fit share that too."""
        fits = [(each, self.name(each, self.fit_keys)) for each in self.summaries]
        details = {
            fit: detail
            for each, fit in fits
            if (detail := self.first_runs[each.combination].detail)
        }
        return [(each, details[fit]) for each, fit in fits if fit in details]

    def text(self, key: str, value: Any) -> str:
        """Write a setting's value. A file goes by its name, unless another shares that."""
        if key == "data.source":
            paths = [value] if isinstance(value, str) else value
            return " + ".join(self._source_names[path] for path in paths)
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float):
            return repr(value).removesuffix(".0").replace("e-0", "e-")
        if isinstance(value, list):
            return f"[{', '.join(value)}]"
        return "not set" if value is None else str(value)

    def label(self, summary: Summary, keys: Iterable[str]) -> str:
        """Name a combination by its values of some keys."""
        texts = ((key, self.text(key, summary.values[key])) for key in keys)
        return ", ".join(
            text if key in _SELF_EXPLAINING else f"{key_name(key)} = {text}" for key, text in texts
        )

    def name(self, summary: Summary, keys: Iterable[str] | None = None) -> str:
        """Name a combination by those of some keys, or of all, that it takes notice of."""
        keys = self.keys if keys is None else keys
        return self.label(summary, (key for key in keys if key not in summary.ignored))
