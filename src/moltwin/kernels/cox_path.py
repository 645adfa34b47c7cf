"""Sparse Cox fits, one penalty at a time from the last one's optimum.

The objective is Breslow's log likelihood less each coefficient's penalty. Features are the
`columns` of `values`, and patients are its `rows`, in order of rising time.
"""

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.cox import EXPECTED, information_times, partial_likelihood
from moltwin.kernels.jit import kernel
from moltwin.kernels.linear import add, combine_features, combine_patients, dot

_MAX_STEPS = 1000
_MAX_PASSES = 500
_SHORTEST = 1e-6  # share of a Newton step, below which only rounding is left
_FORCING = 0.05  # how far a Newton step's solver lowers the error that it starts from
_CONCAVE_FORCING = 0.5  # the tangent is about to change anyway
_ROUNDING = 1e-12


@kernel
def _features(values: Singles, columns: Indices, rows: Indices) -> Singles:
    picked = np.empty((len(columns), len(rows)), np.float32)
    for j in range(len(columns)):
        column = values[columns[j]]
        for i in range(len(rows)):
            picked[j, i] = column[np.uintp(rows[i])]
    return picked


@kernel
def _slopes(
    values: Singles, columns: Indices, rows: Indices, event: Floats, terms: Floats
) -> Floats:
    """The log likelihood's slope in every feature."""
    residuals = np.zeros(rows.max() + 1)
    for i in range(len(rows)):
        residuals[rows[i]] = event[i] - terms[EXPECTED, i]
    return combine_patients(values, columns, residuals)


@kernel
def _cost(coef: Floats, step: Floats, length: float, lasso: Floats, ridge: Floats) -> float:
    total = 0.0
    for j in range(len(coef)):
        size = abs(coef[j] + length * step[j])
        total += size * (lasso[j] + 0.5 * ridge[j] * size)
    return total


@kernel
def _downhill(slope: float, coef: float, lasso: float) -> float:
    """What is left of a slope after the lasso's pull; zero at the optimum."""
    side = coef if coef else slope
    rest = slope - lasso if side > 0.0 else slope + lasso
    return rest if coef or abs(slope) > lasso else 0.0


@kernel
def _quadratic_optimum(
    features: Singles,
    terms: Floats,
    slopes: Floats,
    lasso: Floats,
    ridge: Floats,
    tolerance: float,
    coef: Floats,
) -> Floats:
    """The penalised optimum of the likelihood's quadratic model, which has `slopes` at `coef`.

    By conjugate gradients, whose line search holds a coefficient at zero once it gets there.
    Coordinate descent needs many times more passes for correlated features. Single precision will
    do, as the next Newton step corrects it.
    """
    p, n = features.shape
    goal, direction, last, scale = coef.copy(), np.zeros(p), np.zeros(p), np.empty(p)
    rest, shift, bent, spent = np.empty(p), np.empty(n), np.empty(n), np.zeros(n)
    side, single = np.empty(p), np.empty(n, np.float32)
    for i in range(n):
        single[i] = terms[EXPECTED, i]
    events = max(terms[EXPECTED].sum(), _ROUNDING)
    for j in range(p):
        total = squares = np.float32(0.0)
        for i in range(n):
            total += single[i] * features[j, i]
            squares += single[i] * features[j, i] * features[j, i]
        spread = max(squares - total * total / events, 1e-6 * squares)
        scale[j] = 1.0 / (spread + ridge[j] + _ROUNDING)

    last_size = np.inf
    for _ in range(_MAX_PASSES):
        for i in range(n):
            single[i] = spent[i]
        error = size = overlap = 0.0
        for j in range(p):
            used = np.float32(0.0)
            for i in range(n):
                used += features[j, i] * single[i]
            rest[j] = _downhill(slopes[j] - used - ridge[j] * goal[j], goal[j], lasso[j])
            error = max(error, abs(rest[j]))
            size += scale[j] * rest[j] * rest[j]
            overlap += scale[j] * rest[j] * last[j]
        if error <= tolerance:
            break
        momentum, last_size = max(0.0, (size - overlap) / last_size), size
        single[:] = 0.0
        for j in range(p):
            # Fixed here, as identical features reach zero together and rounding may cross it.
            last[j], side[j] = rest[j], lasso[j] * np.sign(goal[j])
            direction[j] = scale[j] * rest[j] + (momentum * direction[j] if goal[j] else 0.0)
            if direction[j]:
                weight = np.float32(direction[j])
                for i in range(n):
                    single[i] += weight * features[j, i]
        for i in range(n):
            shift[i] = single[i]

        rise = dot(rest, direction)
        while rise > 0.0:
            information_times(terms, shift, bent)
            curvature = max(dot(shift, bent), 0.0) + _ROUNDING * rise
            for j in range(p):
                curvature += ridge[j] * direction[j] * direction[j]
            length, stopped = rise / curvature, -1
            for j in range(p):
                inwards = direction[j] * side[j] < 0.0
                if inwards and (goal[j] + length * direction[j]) * side[j] < 0.0:
                    length, stopped = max(0.0, -goal[j] / direction[j]), j
            add(goal, length, direction)
            add(spent, length, bent)
            if stopped < 0:
                break
            own = slopes[stopped] + lasso[stopped] * np.sign(direction[stopped])
            for i in range(n):
                own -= features[stopped, i] * spent[i]
                shift[i] -= direction[stopped] * features[stopped, i]
            rise -= length * curvature + own * direction[stopped]
            goal[stopped] = direction[stopped] = 0.0
    return goal


@kernel
def newton(
    features: Singles,
    time: Floats,
    event: Floats,
    lasso: Floats,
    ridge: Floats,
    concavity: float,
    tolerance: float,
    coef: Floats,
    scores: Floats,
    terms: Floats,
) -> bool:
    """Move `coef`, `scores` and `terms` until no slope is `tolerance` from optimal; True if so.

    A concave penalty is replaced by its tangent, a weighted lasso, so that each step descends.
    """
    p, n = features.shape
    everything, tangent = np.arange(p), np.empty(p)
    residuals, start = np.empty(n), np.empty(n)
    likelihood = partial_likelihood(scores, time, event, terms)
    for _ in range(_MAX_STEPS):
        for i in range(n):
            residuals[i], start[i] = event[i] - terms[EXPECTED, i], scores[i]
        slopes, error = combine_patients(features, everything, residuals), 0.0
        for j in range(p):
            tangent[j] = max(0.0, lasso[j] - concavity * abs(coef[j]))
            error = max(error, abs(_downhill(slopes[j] - ridge[j] * coef[j], coef[j], tangent[j])))
        if error <= tolerance:
            return True

        enough = max((_CONCAVE_FORCING if concavity else _FORCING) * error, 0.7 * tolerance)
        step = _quadratic_optimum(features, terms, slopes, tangent, ridge, enough, coef)
        add(step, -1.0, coef)
        shift = combine_features(features, everything, step)
        before, length = likelihood - _cost(coef, step, 0.0, tangent, ridge), 2.0
        while length >= _SHORTEST:
            length *= 0.5
            for i in range(n):
                scores[i] = start[i] + length * shift[i]
            likelihood = partial_likelihood(scores, time, event, terms)
            after = likelihood - _cost(coef, step, length, tangent, ridge)
            if after >= before - _ROUNDING * abs(before):
                break
        add(coef, length, step)
        if length < _SHORTEST:
            break
    return False


@kernel
def solve_penalty(
    values: Singles,
    columns: Indices,
    rows: Indices,
    time: Floats,
    event: Floats,
    free: Mask,
    precision: float,
    lasso: float,
    ridge: float,
    concavity: float,
    likely: float,
    tolerance: float,
    coef: Floats,
    scores: Floats,
    slopes: Floats,
) -> bool:
    """Update `coef`, `scores` and `slopes` to the optimum, and say whether it was reached.

    `free` features have only a ridge of `precision`. The others' penalty has the slope
    `max(0, lasso - concavity * |b|) + ridge * |b|`. Features with a slope below `likely` are set
    aside (the strong rule of Tibshirani et al., 2012), and checked afterwards.
    """
    p = len(columns)
    terms, working, taken = np.empty((4, len(rows))), np.empty(p, np.intp), np.zeros(p, np.bool_)
    size, settled, fitted = 0, True, False
    while True:
        before = size
        for j in range(p):
            if not taken[j] and (free[j] or coef[j] or abs(slopes[j]) > likely):
                working[size], taken[j] = j, True
                size += 1
        if fitted and size == before:
            return settled
        own, own_columns = np.empty(size), np.empty(size, np.intp)
        lassos, ridges = np.empty(size), np.empty(size)
        for k in range(size):
            j = working[k]
            own[k], own_columns[k] = coef[j], columns[j]
            lassos[k], ridges[k] = (0.0, precision) if free[j] else (lasso, ridge)
        features = _features(values, own_columns, rows)
        settled = newton(
            features, time, event, lassos, ridges, concavity, tolerance, own, scores, terms
        )
        for k in range(size):
            coef[working[k]] = own[k]
        for j, slope in enumerate(_slopes(values, columns, rows, event, terms)):
            slopes[j] = slope
        likely, fitted = lasso + tolerance, True
