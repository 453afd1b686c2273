"""Importing this compiles skglm's code, once, in the server that starts each peer's process."""

import scipy.sparse
from peers import PEERS, Setting
from workloads import build

_dense = build("dense_lasso", rows=0.002, columns=0.05)
for _peer in PEERS:
    if _peer.name.startswith("skglm"):
        for _X in (_dense.X, scipy.sparse.csr_array(_dense.X)):
            _peer.run(_dense._replace(X=_X), Setting(tol=1e-6), threads=1)
