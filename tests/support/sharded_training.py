"""Train on four CPU devices, and print how each run compares with that on one device."""

import json
import math
import re
import sys
from functools import partial

import jax
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import jaxlogreg as jlr

COLLECTIVE = re.compile(
    r"= (.*?) (all-reduce|all-gather|all-to-all|collective-permute|reduce-scatter)(?:-start)?\("
)
SETTINGS = {
    "automatic": {"alpha": 1.0, "l1_ratio": 0.5},
    "minibatches": {"batch_size": 150, "tol": 1e-9},
    "adam": {"optimizer": optax.adam(0.1), "batch_size": 100},
}


def compare(n_classes, settings, layouts):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(n_classes, size=1000))
    rows = (rng.standard_normal((1000, 5)) + y[:, None], y, rng.random(1000))

    def fit(X, y, weight):
        start = jlr.init_params(5, n_classes)
        return jlr.train(start, X, y, sample_weight=weight, steps=20, **settings)

    alone = fit(*rows)
    for name, mesh, traced in layouts:
        sharding = NamedSharding(mesh, PartitionSpec("rows"))
        sharded = jax.tree.map(partial(jax.device_put, device=sharding), rows)
        compiled = jax.jit(fit).lower(*sharded).compile() if traced else fit
        moved = COLLECTIVE.findall(compiled.as_text()) if traced else []
        shapes = [each for types, _ in moved for each in re.findall(r"\[([\d,]*)]", types)]
        yield {
            "case": f"{name}, {'traced' if traced else 'concrete'}",
            "error": float(np.abs(compiled(*sharded).params.coef - alone.params.coef).max()),
            "collectives": sorted({kind for _, kind in moved}),
            "sizes": [math.prod(map(int, re.findall(r"\d+", shape))) for shape in shapes],
            "n_parameters": alone.params.coef.size + alone.params.intercept.size,
        }


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 4)
    jax.config.update("jax_enable_x64", True)
    devices = np.array(jax.devices())
    auto, explicit = (
        ("auto", Mesh(devices, ("rows",))),
        ("explicit", jax.make_mesh((4,), ("rows",))),
    )
    grid = ("grid", Mesh(devices.reshape(2, 2), ("other", "rows")))
    found = [
        *compare(3, SETTINGS["automatic"], [(*auto, True), (*explicit, False)]),
        *compare(2, SETTINGS["minibatches"], [(*auto, True), (*explicit, True), (*auto, False)]),
        *compare(3, SETTINGS["adam"], [(*explicit, True), (*grid, True)]),
    ]
    sys.stdout.writelines(f"{json.dumps(each)}\n" for each in found)
