"""The L1-penalised hinge loss, solved exactly as a linear programme.

Minimises sum(cost * max(0, shortfall)) + alpha * |w|_1, where shortfall + sign * (w . x + b) = 1.
Every variable (shortfall, intercept or weight) is free, with a cost that has one kink, at zero.
The simplex method runs on a small working set of features with steepest-edge pricing, and steps
over kinks for as long as the objective falls. All features are priced only between working sets.
"""

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.jit import kernel
from moltwin.kernels.linear import dot

_TOLERANCE = 1e-9
_PRICE_TOLERANCE = 1e-5  # relative; features are priced in single precision
_MAX_ROUNDS = 1000


@kernel
def _pivot_to_optimum(
    tableau: Floats,
    waiting: Indices,
    n_waiting: int,
    basic: Indices,
    level: Floats,
    slope: Floats,
    down: Floats,
    up: Floats,
) -> int:
    """Exchange `waiting` for `basic` variables until none helps; return the number of pivots.

    Row k of `tableau` is how far each basic variable falls when waiting variable k rises by one.
    `slope` holds each basic variable's cost slope, which is its `down` or its `up`.
    """
    n = len(basic)
    kink = np.empty(n)
    kink_at = np.empty(n, np.intp)
    entering, row = -1, 0
    for pivots in range(20 * n):
        previous, entering, steepest, rate, direction = entering, -1, 0.0, 0.0, 0.0
        for k in range(n_waiting):
            # The last pivot's elimination is done in the same pass as the pricing.
            factor = 0.0 if previous < 0 or k == previous else tableau[k, row]
            if factor != 0.0:
                tableau[k, row] = 0.0
            source = max(previous, 0)
            saving, length = 0.0, 1.0
            if factor != 0.0:
                for i in range(n):
                    entry = tableau[k, i] + factor * tableau[source, i]
                    tableau[k, i] = entry
                    saving += entry * slope[i]
                    length += entry * entry
            else:
                for i in range(n):
                    saving += tableau[k, i] * slope[i]
                    length += tableau[k, i] * tableau[k, i]
            rising, falling = saving - up[waiting[k]], down[waiting[k]] - saving
            gain = max(rising, falling)
            if gain > _TOLERANCE and gain * gain > steepest * length:
                entering, steepest, rate = k, gain * gain / length, gain
                direction = 1.0 if rising > falling else -1.0
        if entering < 0:
            return pivots

        n_kinks = 0
        for i in range(n):
            speed = direction * tableau[entering, i]
            side = 1.0 if slope[i] == up[basic[i]] else -1.0
            if side * speed > _TOLERANCE and up[basic[i]] > down[basic[i]]:
                kink[n_kinks], kink_at[n_kinks] = max(level[i] / speed, 0.0), i
                n_kinks += 1
        if n_kinks == 0:
            return pivots
        distance = 0.0
        while rate > _TOLERANCE and n_kinks > 0:
            nearest = 0
            for k in range(1, n_kinks):
                nearest = k if kink[k] < kink[nearest] else nearest
            distance, row = kink[nearest], kink_at[nearest]
            rate -= abs(tableau[entering, row]) * (up[basic[row]] - down[basic[row]])
            slope[row] = down[basic[row]] if slope[row] == up[basic[row]] else up[basic[row]]
            n_kinks -= 1
            kink[nearest], kink_at[nearest] = kink[n_kinks], kink_at[n_kinks]

        pivot = tableau[entering, row]
        for i in range(n):
            level[i] -= direction * distance * tableau[entering, i]
            tableau[entering, i] /= -pivot
        tableau[entering, row] = 1.0 / pivot
        basic[row], waiting[entering] = waiting[entering], basic[row]
        level[row] = direction * distance
        slope[row] = up[basic[row]] if direction > 0 else down[basic[row]]
    return -1


@kernel
def fit_lasso_hinge(
    values: Singles, columns: Indices, rows: Indices, sign: Floats, cost: Floats, alpha: float
) -> tuple[Floats, float, bool]:
    """Return a weight for each of `columns`, the intercept, and whether the optimum was reached."""
    n, p = len(rows), len(columns)
    # Variables are numbered: n shortfalls, the intercept, then p weights.
    down, up = np.empty(n + 1 + p), np.empty(n + 1 + p)
    for v in range(n + 1 + p):
        down[v] = 0.0 if v <= n else -alpha
        up[v] = cost[v] if v < n else -down[v]
    batch = min(p, 32 + n // 4)
    tableau = np.empty((min(n, p) + 2 + batch, n))
    waiting = np.empty(len(tableau), np.intp)
    basic, level, slope = np.empty(n, np.intp), np.empty(n), np.empty(n)
    for i in range(n):
        # Slightly unequal margins keep vertices apart, so that the method cannot cycle.
        basic[i], level[i], slope[i] = i, 1.0 + 1e-7 * ((i * 0.6180339887498949) % 1.0), cost[i]
        tableau[0, i] = sign[i]
    waiting[0], n_waiting = n, 1
    price = np.zeros(values.shape[1], np.float32)
    best, best_excess = np.empty(batch + 1, np.intp), np.empty(batch + 1)
    solved = False

    for round_ in range(_MAX_ROUNDS):
        pivots = _pivot_to_optimum(tableau, waiting, n_waiting, basic, level, slope, down, up)
        if pivots < 0:
            break
        kept = 0
        for k in range(n_waiting):
            if waiting[k] <= n:
                waiting[kept] = waiting[k]
                for i in range(n):
                    tableau[kept, i] = tableau[k, i]
                kept += 1
        for i in range(n):
            if basic[i] < n:
                price[rows[basic[i]]] = sign[basic[i]] * slope[i]
        for k in range(kept):
            if waiting[k] < n:
                price[rows[waiting[k]]] = sign[waiting[k]] * dot(tableau[k], slope)

        n_best, bar = 0, alpha * (1.0 + _PRICE_TOLERANCE)
        for j in range(p):
            column = columns[j]
            saving = np.float32(0.0)
            for i in range(len(price)):
                saving += values[column, i] * price[i]
            if abs(saving) > bar:
                at = n_best
                while at > 0 and best_excess[at - 1] < abs(saving):
                    best[at], best_excess[at] = best[at - 1], best_excess[at - 1]
                    at -= 1
                best[at], best_excess[at] = j, abs(saving)
                n_best = min(n_best + 1, batch)
                bar = best_excess[batch - 1] if n_best == batch else bar
        if n_best == 0 or (pivots == 0 and round_ > 0):
            solved = True
            break

        n_waiting = kept + n_best
        for new in range(kept, n_waiting):
            column = columns[best[new - kept]]
            waiting[new] = n + 1 + best[new - kept]
            for i in range(n):
                v = basic[i]
                tableau[new, i] = sign[v] * values[column, rows[v]] if v < n else 0.0
            for k in range(kept):
                if waiting[k] < n:
                    entry = sign[waiting[k]] * values[column, rows[waiting[k]]]
                    target, source = tableau[new], tableau[k]
                    for i in range(n):
                        target[i] += entry * source[i]

    weights, intercept = np.zeros(p), 0.0
    for i in range(n):
        if basic[i] == n:
            intercept = level[i]
        elif basic[i] > n and abs(level[i]) * alpha > 1e-7:  # smaller ones stem from the margins
            weights[basic[i] - n - 1] = level[i]
    return weights, intercept, solved
