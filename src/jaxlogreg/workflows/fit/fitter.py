"""Fit some of a table's rows: in memory or streamed, alone or in a job."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxlogreg.files.journal import Journal, Recorder
from jaxlogreg.fitting.path import solve_path
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params
from jaxlogreg.passes import processes
from jaxlogreg.passes.placement import accelerator_for, accelerator_of_size
from jaxlogreg.workflows.fit.settings import Settings
from jaxlogreg.workflows.fit.storage import Store
from jaxlogreg.workflows.fit.verdict import Verdict, judge, judge_unpenalised
from jaxlogreg.workflows.rows import Repeatable, encode, encode_each, learn_from, select


class Fitted(NamedTuple):
    """A fit whose parameters are in the file's own units, and how and where it was computed."""

    fit: Fit
    encoder: Encoder
    verdict: Verdict
    is_streamed: bool
    used_accelerator: bool

    def params_for(self, encoder: Encoder) -> Params:
        """Return the parameters for another encoder's features: 0 for those that are new."""
        coef, intercept = self.fit.params
        places = {name: place for place, name in enumerate(self.encoder.features)}
        padded = np.concatenate([coef, np.zeros((*intercept.shape, 1))], axis=-1)
        return Params(padded[..., [places.get(name, -1) for name in encoder.features]], intercept)


class Fitter:
    """Fits to the rows that a mask marks. In a job, every process makes the same calls."""

    def __init__(self, store: Store, settings: Settings, journal: Journal) -> None:
        """Hold what all the fits share."""
        self.store, self.settings, self.journal = store, settings, journal
        self.n_classes = len(store.table.classes)
        self._distributed = processes.n_processes() > 1

    def learn(self, mask: Array) -> Encoder:
        """Learn the encoding and the scaling."""
        self.store.progress.begin("encoding")
        penalised, batches = self.settings.alpha != 0, self.store.batches
        return learn_from(batches, mask, penalised=penalised, distributed=self._distributed)

    def batches(self, mask: Array, encoder: Encoder) -> Iterator[Data]:
        """Yield the encoded rows, a bounded amount at a time."""
        marked = select(self.store.batches, mask)
        return map(Data._make, encode_each(marked, encoder, self.settings.standardize))

    def fit(
        self, name: str, mask: Array, encoder: Encoder, alpha: float, start: Params | None = None
    ) -> Fitted:
        """Fit from the journal's last step of this ``name``, or else from ``start``."""
        self.store.progress.begin(f"fitting {name}")
        scaling = encoder.scaling if self.settings.standardize else None
        if saved := self.journal.get(name):
            start = Params(**saved)
        elif start is not None and scaling:
            start = scaling.to_standard(start)
        if start is not None and not np.isfinite(start.intercept).all():
            start = None  # A class has no weight.
        data, arguments = self._rows(mask, encoder)
        recorder = Recorder(self.journal, name, progress=False)
        fit = solve(alpha=alpha, init=start, monitor=recorder, **arguments)
        verdict = judge(fit)
        if alpha == 0 and data and not self._distributed:
            verdict = judge_unpenalised(fit, data, self.n_classes, encoder.features)
        if scaling and fit.converged:
            fit = fit._replace(params=scaling.to_own_units(fit.params))
        device = accelerator_for(data.X) if data else accelerator_of_size(self.store.table.n_bytes)
        return Fitted(fit, encoder, verdict, data is None, device is not None)

    def path(self, mask: Array, encoder: Encoder, alphas: Array) -> Fit:
        """Fit each of ``alphas``. The parameters suit `batches`."""
        return solve_path(alphas=alphas, **self._rows(mask, encoder)[1])

    def _rows(self, mask: Array, encoder: Encoder) -> tuple[Data | None, dict[str, Any]]:
        """Return the encoded rows if they fit in memory, and the solver's arguments."""
        arguments: dict[str, Any] = {
            "n_classes": self.n_classes,
            "l1_ratio": self.settings.l1_ratio,
            "distributed": self._distributed,
        }
        whole = self.store.whole
        if whole is None or not self.store.has_room_for(encoder):
            return None, arguments | {"X": Repeatable(lambda: self.batches(mask, encoder))}
        (rows,) = select([whole], mask)
        data = Data(*encode(rows, encoder, self.settings.standardize))
        return data, arguments | dict(zip(("X", "y", "sample_weight", "offset"), data, strict=True))
