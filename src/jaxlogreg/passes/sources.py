"""Choose the kind of pass that suits how the rows are stored."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxlogreg.model.arrays import Array, matmul
from jaxlogreg.model.cores import n_cores, on_cores
from jaxlogreg.model.data import Data
from jaxlogreg.model.sparse import entries, is_sparse, with_values
from jaxlogreg.passes.accelerator import on_accelerator
from jaxlogreg.passes.design import Design, Frame
from jaxlogreg.passes.device import DeviceRows
from jaxlogreg.passes.eager import LEAST_THREADED_CELLS, EagerRows, convert
from jaxlogreg.passes.framed import FramedOnRead, FramedRows
from jaxlogreg.passes.host import LARGE_BYTES, HostRows
from jaxlogreg.passes.placement import accelerator_for, chosen_accelerator
from jaxlogreg.passes.sampling import N_TYPICAL_ROWS, balanced_sample, draw_rows

_CONVERTED_CELLS = 1 << 17


@dataclass(frozen=True)
class HostSource:
    """A `SelectableSource` of a NumPy or canonical CSR matrix, with a weight for every row."""

    data: Data
    is_copy: bool = False
    n_logits: int = 1

    can_centre = True

    @property
    def shape(self) -> tuple[int, int]:
        """See `Source`."""
        return self.data.X.shape

    @property
    def stored_per_row(self) -> float | None:
        """See `Source`."""
        return self.data.X.nnz / self.shape[0] if sparse.issparse(self.data.X) else None

    @property
    def _is_read_in_place(self) -> bool:
        """Whether passes are dear enough to repay their compilation. Classes add to that."""
        X = self.data.X
        if self.is_copy or sparse.issparse(X):
            return False
        return bool(X.size * 8 * max(self.n_logits / 4, 1) >= LARGE_BYTES)

    @property
    def most_selected(self) -> int:
        """See `SelectableSource`. A selection and its conversion take a quarter of a large X."""
        n_rows, n_columns = self.shape
        if chosen_accelerator() is not None:  # Each new selection would compile again there.
            return 0
        if not self._is_read_in_place:
            return n_columns // 2
        room = max(self.data.X.nbytes // 4, 8 * LARGE_BYTES)
        return min(n_columns // 2, room // (n_rows * (self.data.X.itemsize + 8)))

    @property
    def largest_sample(self) -> int:
        """See `Source`."""
        return self.shape[0]

    @property
    def _accelerator(self) -> jax.Device | None:
        return None if self.is_copy else accelerator_for(self.data.X)

    def typical_rows(self) -> Array:
        """See `Source`."""
        rows = self.data.X[draw_rows(self.data.weight, N_TYPICAL_ROWS)].astype(np.float64)
        return rows.toarray() if sparse.issparse(rows) else rows

    def sample(self, frame: Frame, totals: Array, size: int) -> FramedRows:
        """See `Source`."""
        index, weight = balanced_sample(self.data.y, self.data.weight, totals, size)
        is_large = self._is_read_in_place and size * self.shape[1] >= LEAST_THREADED_CELLS
        if is_large and self._accelerator is None:
            return FramedOnRead(HostRows.padded(self.data, index, weight), frame)
        return self._copied(self.data.take(index)._replace(weight=weight), frame)

    def in_frame(self, frame: Frame) -> FramedRows:
        """See `Source`."""
        if self._is_read_in_place and self._accelerator is None:
            return FramedOnRead(HostRows(self.data), frame)
        return self._copied(self.data, frame)

    def _copied(self, data: Data, frame: Frame) -> FramedRows:
        device = self._accelerator
        return (
            EagerRows(data, frame, self.n_logits)
            if device is None
            else on_accelerator(data, frame, device)
        )

    def select(self, columns: Array) -> "HostSource":
        """See `SelectableSource`."""
        X = self.data.X
        by_rows = not sparse.issparse(X) and X.flags.c_contiguous  # Or `take` copies all of X.
        chosen = X.take(columns, axis=1) if by_rows else X[:, columns]
        return replace(self, data=self.data._replace(X=chosen), is_copy=True)

    def design(self, frame: Frame) -> Design:
        """See `SelectableSource`."""
        return convert(self.data.X, frame)

    def sums(self, per_row: Array) -> Array:
        """See `SelectableSource`."""
        X = self.data.X
        if sparse.issparse(X):
            return (X.T @ per_row).T
        # NumPy converts what is not float64, so such blocks are small.
        size = (
            -(-len(X) // n_cores()) if X.dtype == np.float64 else _CONVERTED_CELLS // X.shape[1] + 1
        )

        def share(firsts: Array) -> Array:
            with np.errstate(all="ignore"):
                return sum(per_row[n : n + size].T @ X[n : n + size] for n in firsts)

        return sum(on_cores(share, np.array_split(range(0, len(X), size), n_cores())))


@dataclass(frozen=True)
class DeviceSource:
    """A `Source` of a JAX array or a BCOO matrix without duplicates, cast for a traced program."""

    data: Data
    on_one_device: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        """See `Source`."""
        return self.data.X.shape

    @property
    def stored_per_row(self) -> float | None:
        """See `Source`."""
        return self.data.X.nse / self.shape[0] if is_sparse(self.data.X) else None

    @property
    def can_centre(self) -> Array:
        """See `Source`. No entry can be added, so a sparse column must store every weighted row."""
        X, counts = self.data.X, (self.data.weight != 0).astype(int)
        if not is_sparse(X):
            return True
        stored = matmul(counts, with_values(X, jnp.ones(X.nse, int)))
        return stored == counts.sum()

    @property
    def largest_sample(self) -> int:
        """See `Source`. Traced code cannot size a selection of sparse rows."""
        return 0 if is_sparse(self.data.X) else self.shape[0]

    def typical_rows(self) -> Array:
        """See `Source`."""
        X, index = self.data.X, draw_rows(self.data.weight, N_TYPICAL_ROWS)
        if not is_sparse(X):
            return X[index]
        rows, columns, values = entries(X)
        # Each entry goes to the first place at which its row is wanted; `index` is sorted.
        place = jnp.searchsorted(index, rows)
        place = jnp.where(index[place] == rows, place, len(index))
        found = jnp.zeros((len(index), X.shape[1]), X.dtype).at[place, columns].add(values)
        return found[jnp.searchsorted(index, index)]

    def sample(self, frame: Frame, totals: Array, size: int) -> FramedRows:
        """See `Source`."""
        index, weight = balanced_sample(self.data.y, self.data.weight, totals, size)
        chosen = self.data.take(index)._replace(weight=weight)
        return replace(self, data=chosen).in_frame(frame)

    def in_frame(self, frame: Frame) -> FramedRows:
        """See `Source`."""
        return FramedOnRead(DeviceRows(self.data, self.on_one_device), frame)
