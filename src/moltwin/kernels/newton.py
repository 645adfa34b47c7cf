"""Newton directions for a ridge-penalised loss with a free intercept.

`pull` is minus the loss's slope in each patient's score, and `curvature` its second derivative.
Each function fills `step` for the coefficients, and returns the intercept's step.
"""

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Floats, Singles
from moltwin.kernels.jit import kernel
from moltwin.kernels.linear import dot

_ROUGHNESS = 0.1  # the step's relative error, in the Hessian's norm
_LEAST_CURVATURE = 1e-10


@kernel
def _solve_in_place(lower: NDArray[np.floating], vector: Floats) -> None:
    """Solve with a Cholesky factor."""
    for i in range(len(vector)):
        total = vector[i]
        for j in range(i):
            total -= lower[i, j] * vector[j]
        vector[i] = total / lower[i, i]
    for i in range(len(vector) - 1, -1, -1):
        known = vector[i] = vector[i] / lower[i, i]
        for j in range(i):
            vector[j] -= lower[i, j] * known


@kernel
def dual_direction(
    gram: Floats, coef: Floats, pull: Floats, curvature: Floats, step: Floats
) -> float:
    """The step per patient, from a Cholesky factor."""
    n = len(pull)
    curved = np.empty(n, np.uint32)
    k = 0
    for i in range(n):
        step[i] = pull[i] - coef[i]
        if curvature[i] > 0.0:
            curved[k] = i
            k += 1
    shift = 0.0
    for i in range(n):
        shift += pull[i]
    if k > 0:
        root, response, level = np.empty(k), np.empty(k), np.empty(k)
        system = np.empty((k, k))
        for a in range(k):
            root[a] = level[a] = np.sqrt(curvature[curved[a]])
            response[a] = root[a] * dot(gram[curved[a]], step)
        for a in range(k):
            for b in range(k):
                system[a, b] = root[a] * root[b] * gram[curved[a], curved[b]]
            system[a, a] += 1.0
        lower = np.linalg.cholesky(system)
        _solve_in_place(lower, response)
        _solve_in_place(lower, level)
        shift = (shift - dot(root, response)) / dot(root, level)
        for a in range(k):
            step[curved[a]] -= root[a] * (response[a] + shift * level[a])
    return shift


@kernel
def rough_direction(
    gram: Singles, coef: Floats, pull: Floats, curvature: Floats, step: Floats
) -> tuple[bool, float]:
    """Nearly `dual_direction`, by conjugate gradients; false if that is no cheaper.

    It solves (gram + 1 / curvature) step + shift = (pull - coef) / curvature, with a step that adds
    up to zero. A hinge's corner is too sharp for so rough a step.
    """
    n = len(pull)
    wanted, slack, ease = pull - coef, np.empty(n), np.empty(n)
    for i in range(n):
        step[i], slack[i] = 0.0, 1.0 / max(curvature[i], _LEAST_CURVATURE)
        ease[i] = 1.0 / (gram[i, i] + slack[i])
    total_ease = ease.sum()
    residual, heading, change = wanted * slack, np.zeros(n), np.zeros(n)
    shift, previous = 0.0, np.inf
    for _ in range(10 + n // 4):  # by then a Cholesky factor would have been cheaper
        level = dot(ease, residual) / total_ease
        shift += level
        size = error = descent = 0.0
        for i in range(n):
            residual[i] -= level
            size += ease[i] * residual[i] * residual[i]
            error += residual[i] * residual[i] / slack[i]
            descent += wanted[i] * (change[i] + shift)
        if error <= _ROUGHNESS**2 * descent:
            return True, shift
        for i in range(n):
            heading[i] = ease[i] * residual[i] + size / previous * heading[i]
        effect, bend = np.dot(gram, heading.astype(np.float32)), 0.0
        for i in range(n):
            bend += heading[i] * (effect[i] + slack[i] * heading[i])
        if not bend > 0.0:
            break
        length, previous = size / bend, size
        for i in range(n):
            step[i] += length * heading[i]
            change[i] += length * effect[i]
            residual[i] -= length * (effect[i] + slack[i] * heading[i])
    return False, 0.0


@kernel
def primal_direction(
    features: Floats, coef: Floats, pull: Floats, curvature: Floats, step: Floats, change: Floats
) -> float:
    """The step per feature, and in `change` its effect on the scores.

    Centring on the curved patients eliminates the intercept.
    """
    p, n = features.shape
    mass = force = 0.0
    for i in range(n):
        mass += curvature[i]
        force += pull[i]
    mass = mass if mass > 0.0 else 1.0
    shift = force / mass
    for i in range(n):
        change[i] = np.sqrt(curvature[i])
    if p > 0:
        centre, weighted = np.empty(p), np.empty((p, n))
        for j in range(p):
            centre[j] = dot(features[j], curvature) / mass
            step[j] = dot(features[j], pull) - centre[j] * force - coef[j]
            for i in range(n):
                weighted[j, i] = change[i] * (features[j, i] - centre[j])
        system = np.dot(weighted, weighted.T)
        for j in range(p):
            system[j, j] += 1.0
        _solve_in_place(np.linalg.cholesky(system), step)
        shift -= dot(centre, step)
    for i in range(n):
        change[i] = shift
    for j in range(p):
        for i in range(n):
            change[i] += step[j] * features[j, i]
    return shift
