"""Robust and clustered covariances: the inverse information on both sides of the scores' spread."""

import numpy as np
from scipy import sparse

from jaxlogreg.inference.estimation import Estimate
from jaxlogreg.inference.likelihood import scores_of, slopes_and_curvatures
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.row_calls import map_rows


def sandwich_root(estimate: Estimate) -> Array:
    """Return a root of the covariance of ``theta``, with no small-sample factor.

    Without clusters, a row of counts is one unit, and a row of frequency f is f units.
    """
    sample, root = estimate.sample, estimate.root
    (X, y, weight, offset), clusters = sample.data, sample.clusters
    if clusters is None:
        weight = weight / np.sqrt(sample.frequency)
    spread = np.zeros_like(root)
    totals = np.zeros((0 if clusters is None else clusters.max() + 1, len(root)))
    for rows, design in estimate.basis.chunks(X, sample.n_classes):
        scores = scores_of(design, estimate.optimum.theta, offset, rows)
        slopes = map_rows(slopes_and_curvatures, scores, y[rows])[0] * weight[rows, None]
        gradients = (slopes[:, :, None] * design[:, None]).reshape(len(design), -1)
        if clusters is None:
            whitened = gradients @ root
            spread += whitened.T @ whitened
        else:
            seen, places = np.unique(clusters[rows], return_inverse=True)
            membership = sparse.csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
            totals[seen] += membership @ gradients @ root
    values, vectors = np.linalg.eigh(spread + totals.T @ totals)
    return root @ (vectors * np.sqrt(values.clip(min=0))[None])
