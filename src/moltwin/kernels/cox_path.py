"""Sparse Cox fits, one penalty at a time from the last one's optimum, and Cox boosting.

The objective is Breslow's log likelihood less each coefficient's penalty. Features are the
`columns` of `values`, and patients are its `rows`, in order of rising time.
"""

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.cox import EXPECTED, information_times, partial_likelihood
from moltwin.kernels.jit import kernel
from moltwin.kernels.linear import combine_features, combine_patients, dot

_MAX_STEPS = 1000
_MAX_PASSES = 500
_SHORTEST = 1e-6  # share of a Newton step, below which only rounding is left
_FORCING = 0.05  # how far a Newton step's solver lowers the error that it starts from
_CONCAVE_FORCING = 0.5  # the tangent is about to change anyway
_ROUNDING = 1e-12


@kernel
def _add(total: Floats, weight: float, term: Floats) -> None:
    for i in range(len(total)):
        total[i] += weight * term[i]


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
            _add(goal, length, direction)
            _add(spent, length, bent)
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
def _newton(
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
        _add(step, -1.0, coef)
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
        _add(coef, length, step)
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
        settled = _newton(
            features, time, event, lassos, ridges, concavity, tolerance, own, scores, terms
        )
        for k in range(size):
            coef[working[k]] = own[k]
        for j, slope in enumerate(_slopes(values, columns, rows, event, terms)):
            slopes[j] = slope
        likely, fitted = lasso + tolerance, True


@kernel
def boost(
    values: Singles,
    columns: Indices,
    rows: Indices,
    time: Floats,
    event: Floats,
    free: Mask,
    precision: float,
    penalty: float,
    n_steps: int,
    tolerance: float,
    coef: Floats,
    scores: Floats,
) -> None:
    """Update `coef` and `scores` by steps of likelihood-based boosting.

    A step moves the feature with the best penalised score statistic, U^2 / (I + `penalty`), by
    U / (I + `penalty`), and then refits the `free` features. As I is never negative, it is needed
    only for the few features whose U^2 / `penalty` could win. A step changes a feature's U by at
    most its length times that of the change in the residuals, so most need not be read again.
    """
    n, p, n_free = len(rows), len(columns), 0
    mandatory, own = np.empty(p, np.intp), np.empty(p)
    most, lengths, residuals = np.empty(p), np.empty(p), np.zeros(rows.max() + 1)
    for j in range(p):
        most[j], lengths[j] = 0.0 if free[j] else np.inf, 0.0
        if free[j]:
            mandatory[n_free], own[n_free] = columns[j], coef[j]
            n_free += 1
    features, own = _features(values, mandatory[:n_free], rows), own[:n_free]
    lassos, ridges = np.zeros(n_free), np.empty(n_free)
    ridges[:] = precision
    terms, bent, candidate, winner = np.empty((4, n)), np.empty(n), np.empty(n), 0
    for step in range(n_steps + 1):
        _newton(features, time, event, lassos, ridges, 0.0, tolerance, own, scores, terms)
        if step == n_steps:
            break
        moved = 0.0
        for i in range(n):
            residual = event[i] - terms[EXPECTED, i]
            moved += (residual - residuals[rows[i]]) ** 2
            residuals[rows[i]] = residual
        _add(most, np.sqrt(moved), lengths)
        best, change, last = _ROUNDING, 0.0, winner
        for turn in range(-1, p):
            j = turn if turn >= 0 else last  # first, to set a high bar
            if most[j] ** 2 <= best * penalty or turn == last:
                continue
            column, slope, squares = columns[j], 0.0, np.float32(0.0)
            for i in range(len(residuals)):
                slope += residuals[i] * values[column, i]
                squares += values[column, i] * values[column, i]
            most[j], lengths[j] = abs(slope), np.sqrt(squares)
            if slope**2 > best * penalty:
                for i in range(n):
                    candidate[i] = values[column, np.uintp(rows[i])]
                information_times(terms, candidate, bent)
                move = slope / (dot(candidate, bent) + penalty)
                if move * slope > best:
                    best, winner, change = move * slope, j, move
        coef[winner] += change
        for i in range(n):
            scores[i] += change * values[columns[winner], np.uintp(rows[i])]
    for j in range(p - 1, -1, -1):
        if free[j]:
            n_free -= 1
            coef[j] = own[n_free]
