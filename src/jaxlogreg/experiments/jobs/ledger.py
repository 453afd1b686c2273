"""What is known of the jobs that have ended, in a form that a checkpoint can restore."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxlogreg.evaluation.metrics import Scores
from jaxlogreg.experiments.jobs.job import Job
from jaxlogreg.experiments.outcomes import GapCurve
from jaxlogreg.files.journal import Journal
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.naive_bayes import NaiveBayes
from jaxlogreg.model.params import Params


class Ending(NamedTuple):
    """How a job ended: the fields of a `Result`, with scores for each threshold."""

    status: Status
    objective: float
    gap: float | None
    steps: int
    train: list[Scores]
    test: list[Scores]
    seconds: float


class Kept(NamedTuple):
    """What only some jobs keep, so that memory stays flat."""

    model: Params | NaiveBayes
    gap_curve: GapCurve | None


class Ledger:
    """Endings and models by job. Jobs go by number, so another plan of batches can resume them."""

    def __init__(self, jobs: Iterable[Job], journal: Journal) -> None:
        """Take up what ``journal`` has of these jobs."""
        self.journal, self.endings = journal, dict[Job, Ending]()
        self.numbers = {job: number for number, job in enumerate(jobs)}
        listed = list(self.numbers)
        for name, record in journal.records.items():
            if name.startswith("ended"):
                for number, status, *rest in json.loads(record["json"].tobytes()):
                    self.endings[listed[number]] = Ending(Status(status), *rest)

    def end(self, endings: dict[Job, Ending]) -> None:
        """Enter the endings of a batch. A job that has one already keeps it."""
        new = {job: ending for job, ending in endings.items() if job not in self.endings}
        if rows := [(self.numbers[job], *ending) for job, ending in new.items()]:
            self.endings |= new
            text = json.dumps(rows, check_circular=False).encode()
            self.journal.put(f"ended {rows[0][0]}", {"json": np.frombuffer(text, np.uint8)})

    def keep(self, job: Job, kept: Kept) -> None:
        """Enter a job's model. The next ending saves it."""
        curve = {} if kept.gap_curve is None else kept.gap_curve._asdict()
        self.journal.records[f"kept {self.numbers[job]}"] = kept.model._asdict() | curve

    def kept(self, job: Job) -> Kept | None:
        """Return a job's model, if it was kept."""
        record = self.journal.get(f"kept {self.numbers[job]}")
        if record is None:
            return None
        kind = Params if "coef" in record else NaiveBayes
        curve = None
        if "gaps" in record:
            curve = GapCurve(record["steps"], record["gaps"], bool(record["exact"]))
        return Kept(kind(*(record[field] for field in kind._fields)), curve)
