"""The last check of an unpenalised fit: that no direction without curvature moves any logit.

Dependent columns give such directions, harmlessly. So do rows that have run so far out that their
gradient and curvature have rounded to nothing, and then there is no optimum.
"""

from functools import lru_cache

import numpy as np

from jaxlogreg.fitting.solver.control import when
from jaxlogreg.fitting.solver.curvature.base import Invertible
from jaxlogreg.fitting.solver.problem import Problem
from jaxlogreg.model.arrays import Array, namespace


def hides_separation(problem: Problem, theta: Array, curvature: Invertible) -> Array:
    """Tell whether a direction that ``curvature`` does not feel moves a logit."""
    xp, eps, damping = namespace(theta), float(np.finfo(theta.dtype).eps), curvature.damping
    noise = xp.asarray(_fixed_noise(theta.shape), theta.dtype)
    flat = noise * xp.sqrt(eps * problem.total_weight) / xp.sqrt(damping)
    for _ in range(2):  # Each round keeps what only the damping resists, and shrinks the rest.
        flat = problem.project(curvature.solve(damping * flat))
    is_flat = ~(abs(flat).max() <= eps**0.5)
    return when(is_flat, lambda _: ~(problem.evaluate(theta, flat)[1] <= eps**0.25), is_flat)


@lru_cache(maxsize=16)
def _fixed_noise(shape: tuple[int, ...]) -> Array:
    return np.random.default_rng(0).standard_normal(shape) * 4
