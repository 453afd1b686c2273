"""Check the gradient of any scalar function of any pytree."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from jaxlogreg.model.arrays import Array, PyTree, float64_scope, is_traced
from jaxlogreg.model.data import check_count, check_number
from jaxlogreg.model.finite_differences import Differences, Function, Vector


class Comparison(NamedTuple):
    """The entry in which autodiff agrees least with another source of the gradient.

    Attributes:
        source: ``"finite differences"`` or ``"reference"``.
        path: Where the entry is, such as ``params.coef[3]``.
        autodiff: The value from ``jax.grad``.
        expected: The value from the other source.
        error: Their relative difference, once rounding has been allowed for; inf for a NaN.
        n_checked: The entries compared.
        n_failed: Those whose error is above the tolerance.
    """

    source: str
    path: str
    autodiff: float
    expected: float
    error: float
    n_checked: int
    n_failed: int

    def __str__(self) -> str:
        """Describe the comparison in two lines."""
        return (
            f"against {self.source}: {self.n_failed} of {self.n_checked} entries differ\n"
            f"  worst {self.path}: autodiff {self.autodiff:.10g}, "
            f"{self.source} {self.expected:.10g}, relative error {self.error:.1e}"
        )


@dataclass(frozen=True)
class GradientReport:
    """The result of `check_gradients`. It is true if the check passed; print it for details."""

    finite_differences: Comparison
    reference: Comparison | None
    n_entries: int
    rtol: float

    @property
    def comparisons(self) -> list[Comparison]:
        """The comparisons that were made."""
        return [each for each in (self.finite_differences, self.reference) if each is not None]

    @property
    def worst(self) -> Comparison:
        """The comparison with the larger error."""
        return max(self.comparisons, key=lambda comparison: comparison.error)

    @property
    def ok(self) -> bool:
        """Whether every entry checked agrees to the tolerance."""
        return all(comparison.n_failed == 0 for comparison in self.comparisons)

    def __bool__(self) -> bool:
        """Return `ok`, so that ``assert check_gradients(...)`` can fail."""
        return self.ok

    def __str__(self) -> str:
        """Give the verdict, and the worst entry of each comparison."""
        verdict = "passed" if self.ok else "FAILED"
        heading = f"gradient check {verdict} ({self.n_entries} entries, tolerance {self.rtol:g})"
        return "\n".join([heading, *(str(comparison) for comparison in self.comparisons)])


class _Layout:
    """The floating-point entries of a pytree as one vector. Other leaves stay as they are."""

    def __init__(self, tree: PyTree, dtype: DTypeLike) -> None:
        pairs, structure = jax.tree.flatten_with_path(tree)
        self._structure: Any = structure
        self._paths = [f"params{jax.tree_util.keystr(path)}" for path, _ in pairs]
        self._leaves = [leaf for _, leaf in pairs]
        self._dtype = dtype
        if any(np.iscomplexobj(leaf) for leaf in self._leaves):
            raise TypeError("params has complex entries; pass their real and imaginary parts")
        self._varied = [
            number
            for number, leaf in enumerate(self._leaves)
            if jnp.issubdtype(getattr(leaf, "dtype", type(leaf)), jnp.floating)
        ]
        self.starts = np.cumsum([0, *(np.size(self._leaves[number]) for number in self._varied)])
        if self.starts[-1] == 0:
            raise ValueError("params has no floating-point entries to check")

    def flatten(self, tree: PyTree, name: str) -> Vector:
        leaves, structure = jax.tree.flatten(tree)
        if self._structure != structure:
            raise ValueError(f"{name} has structure {structure}, but params has {self._structure}")
        for number in self._varied:
            shape, wanted = np.shape(leaves[number]), np.shape(self._leaves[number])
            if shape != wanted:
                raise ValueError(f"{name} has shape {shape} at {self._paths[number]}, not {wanted}")
        return np.concatenate([np.ravel(np.asarray(leaves[n], np.float64)) for n in self._varied])

    def unflatten(self, vector: Array) -> PyTree:
        leaves = list(self._leaves)
        parts = jnp.split(jnp.asarray(vector, self._dtype), self.starts[1:-1])
        for number, part in zip(self._varied, parts, strict=True):
            leaves[number] = part.reshape(np.shape(leaves[number]))
        return self._structure.unflatten(leaves)

    def path(self, index: int) -> str:
        part = int(np.searchsorted(self.starts, index, side="right")) - 1
        number = self._varied[part]
        place = np.unravel_index(index - self.starts[part], np.shape(self._leaves[number]))
        return self._paths[number] + (str([int(axis) for axis in place]) if place else "")

    def sample(self, most: int) -> Array:
        """Choose about ``most`` entries, with some from every leaf."""
        rng, sizes = np.random.default_rng(0), np.diff(self.starts)
        counts = np.minimum(sizes, np.ceil(sizes * most / sizes.sum()).astype(int) + 3)
        return np.concatenate(
            [
                start + np.sort(rng.choice(size, count, replace=False))
                for start, size, count in zip(self.starts[:-1], sizes, counts, strict=True)
            ]
        )


def _as_function(flat: Callable[[Array], Array], point: Vector) -> Function:
    """Compile ``flat`` for its many calls, unless it branches on values in Python."""
    compiled = jax.jit(flat)
    try:
        compiled(point)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError):
        return lambda vector: float(flat(vector))
    return lambda vector: float(compiled(vector))


def _autodiff(flat: Callable[[Array], Array], point: Vector, eps: float) -> tuple[Vector, Vector]:
    """Return the gradient, and how much the last few bits of the point can change it."""
    gradient, rng = jax.grad(flat), np.random.default_rng(0)
    here = np.asarray(gradient(point))
    nearby = [gradient(point * (1 + 4 * eps * rng.uniform(-1, 1, len(point)))) for _ in range(4)]
    return here, 4 * np.nan_to_num(np.abs(np.array(nearby) - here).max(axis=0), posinf=0)


def _compare(
    source: str,
    paths: Callable[[int], str],
    pair: tuple[Vector, Vector],
    slack: Vector,
    rtol: float,
) -> Comparison:
    """Compare two gradients, where a difference of ``slack`` may be only rounding."""
    autodiff, expected = pair
    difference = np.abs(autodiff - expected)
    size = np.maximum(np.abs(autodiff), np.abs(expected)) + slack / rtol
    error = np.nan_to_num(np.where(difference == 0, 0, difference / size), nan=np.inf)
    worst = int(np.argmax(error))
    ours, theirs, largest = (float(array[worst]) for array in (autodiff, expected, error))
    n_failed = int(np.sum(error > rtol))
    return Comparison(source, paths(worst), ours, theirs, largest, len(error), n_failed)


def check_gradients(
    fun: Callable[[PyTree], Array],
    params: PyTree,
    reference: PyTree | Callable[[PyTree], PyTree] | None = None,
    *,
    rtol: float = 1e-6,
    max_entries: int = 2000,
    dtype: DTypeLike = np.float64,
) -> GradientReport:
    """Compare ``jax.grad(fun)(params)`` with finite differences, and with a gradient of your own.

    Every entry is judged against its own size, so a large one cannot hide an error in a small one.

    Args:
        fun: A deterministic function of ``params`` that returns one number.
        params: Any pytree. Leaves that are not floating-point are held fixed.
        reference: A gradient shaped like ``params``, or a function of ``params`` that returns it.
        rtol: The relative error allowed, beyond what rounding in ``fun`` explains.
        max_entries: With more entries than this, finite differences check a fixed random sample
            that covers every leaf. The reference is always compared in full.
        dtype: The type in which ``params`` is passed. JAX's x64 flag need not be set.

    >>> report = check_gradients(lambda p: jnp.sin(p["w"]).sum(), {"w": np.arange(3.0)},
    ...                          reference=lambda p: {"w": -jnp.cos(p["w"])})
    >>> report.ok, report.worst.source
    (False, 'reference')
    """
    if is_traced(params):
        raise TypeError("check_gradients needs concrete params; call it outside jit and grad")
    if check_number("rtol", rtol, upper=1) == 0:
        raise ValueError("rtol must be above 0")
    with float64_scope(), np.errstate(all="ignore"):
        layout = _Layout(params, dtype)
        point = layout.flatten(params, "params").astype(dtype).astype(np.float64)

        def flat(vector: Array) -> Array:
            return fun(layout.unflatten(vector))

        result = jnp.asarray(flat(point))
        if result.shape != () or not jnp.issubdtype(result.dtype, jnp.floating):
            raise ValueError(f"fun must return one float, not {result.dtype} {result.shape}")
        eps = float(max(jnp.finfo(result.dtype).eps, jnp.finfo(dtype).eps))
        autodiff, jitter = _autodiff(flat, point, eps)
        differences = Differences(_as_function(flat, point), point, eps)
        checked = layout.sample(check_count("max_entries", max_entries, least=1))
        numeric, errors = np.array([differences.partial(i, autodiff[i], rtol) for i in checked]).T
        by_differences = _compare(
            "finite differences",
            lambda entry: layout.path(checked[entry]),
            (autodiff[checked], numeric),
            errors + jitter[checked],
            rtol,
        )

        by_reference = None
        if reference is not None:
            if callable(reference) and type(reference) is not type(params):
                reference = reference(layout.unflatten(point))
            # Where the gradient is 0, both are rounding error: far less than differences have.
            slack = np.full(len(point), np.nan_to_num(np.median(errors)))
            slack[checked] = np.nan_to_num(errors)
            ceiling = eps**0.6 * max(np.nan_to_num(np.abs(autodiff).max()), 1)
            slack = np.minimum(slack / 100, ceiling) + jitter
            pair = (autodiff, layout.flatten(reference, "reference"))
            by_reference = _compare("reference", layout.path, pair, slack, rtol)
    return GradientReport(by_differences, by_reference, len(point), rtol)
