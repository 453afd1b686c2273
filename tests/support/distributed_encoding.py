"""One of two processes that learn an encoder from their shares: ``ADDRESS RANK``."""

import sys

import jax
import numpy as np

from jaxlogreg.inputs.encoding import medians
from jaxlogreg.inputs.encoding.learning import learn_encoder
from jaxlogreg.passes import processes
from support.encoding import assert_same_encoder, random_columns

address, rank = sys.argv[1], int(sys.argv[2])
jax.distributed.initialize(
    address, 2, rank, coordinator_bind_address=address, cluster_detection_method="deactivate"
)
medians._FIRST_SAMPLE = medians._MOST_KEPT = 1  # So that the search takes several passes.

for seed, cut in enumerate([0, 2, 900, 2000]):
    columns, weight = random_columns(seed, 2000)
    order = np.argsort(columns.numbers[:, seed])
    rows = order[cut:] if rank else order[:cut]
    found = learn_encoder([(columns.take(rows), weight[rows])] * bool(len(rows)), distributed=True)
    assert_same_encoder(found, learn_encoder(columns, weight))
    first, second = processes.gather([found.notes, np.array(found.scaling).tolist()])
    assert first == second
