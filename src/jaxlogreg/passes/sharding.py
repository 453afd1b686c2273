"""Find how the rows of an array are sharded, and run a function on each device's share."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import jax
from jax.custom_batching import custom_vmap
from jax.sharding import AbstractMesh, AxisType, Mesh, NamedSharding, PartitionSpec

from jaxlogreg.model.arrays import Array, PyTree, is_traced

Function = Callable[..., PyTree]
Result = TypeVar("Result")


def with_automatic_axes(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call ``function``, whose results are small, as if no mesh had explicit axes.

    With them, every sum over rows would have to say where its result goes.
    """
    arrays = [leaf for leaf in jax.tree.leaves(arguments) if isinstance(leaf, jax.Array)]
    for mesh in (jax.typeof(array).sharding.mesh for array in arrays):
        if AxisType.Explicit in mesh.axis_types:
            with jax.sharding.use_abstract_mesh(mesh):
                return jax.sharding.auto_axes(function, out_sharding=PartitionSpec())(*arguments)
    return function(*arguments)


@dataclass(frozen=True)
class RowMesh:
    """A mesh, and those of its axes that divide the rows."""

    mesh: Mesh | AbstractMesh
    axes: tuple[Hashable, ...]

    @classmethod
    def of(cls, X: Array) -> "RowMesh | None":
        """Return None unless ``X`` is dense and several devices can share its rows.

        Traced code sees an automatic mesh but not how X lies on it, and takes it to lie by rows.
        """
        if not isinstance(X, jax.Array):
            return None
        sharding = jax.typeof(X).sharding if is_traced(X) else X.sharding
        if not isinstance(sharding, NamedSharding) or sharding.mesh.manual_axes:
            return None
        mesh, (axes, *_) = sharding.mesh, (*sharding.spec, None)
        axes = axes or (mesh.auto_axes if is_traced(X) else ())
        axes = axes if isinstance(axes, tuple) else (axes,)
        n_shares = math.prod(mesh.shape[axis] for axis in axes)
        return cls(mesh, axes) if n_shares > 1 and len(X) % n_shares == 0 else None

    def run(self, on_share: Function, on_whole: Function) -> Function:
        """Return ``on_share`` as a function of all rows, which are its first argument.

        ``on_whole`` serves a ``vmap`` over data sets, where the mesh probably divides the members.
        """
        by_rows, shared = PartitionSpec(self.axes), PartitionSpec()

        def on_shares(rows: PyTree, *rest: PyTree) -> PyTree:
            if explicit := tuple(axis for axis in self.axes if axis in self.mesh.explicit_axes):
                rows = jax.sharding.reshard(rows, NamedSharding(self.mesh, PartitionSpec(explicit)))
            specs: Any = {"in_specs": (by_rows, *[shared] * len(rest)), "out_specs": shared}
            return jax.shard_map(on_share, mesh=self.mesh, check_vma=False, **specs)(rows, *rest)

        def on_batch(_size: int, batched: PyTree, *arguments: PyTree) -> tuple[PyTree, PyTree]:
            has_many_sets = jax.tree.leaves(batched)[0] and not self.mesh.explicit_axes
            in_axes = jax.tree.map(lambda flag: 0 if flag else None, tuple(batched))
            results = jax.vmap(on_whole if has_many_sets else on_shares, in_axes)(*arguments)
            return results, jax.tree.map(lambda _: True, results)

        function = custom_vmap(on_shares)
        function.def_vmap(on_batch)
        return function
