"""Normalised scores, p-values and GSEA's false discovery rate, from shuffled scores."""

import numpy as np

from moltwin.arrays import Floats, Singles


def significance(es: Singles, null: Singles) -> tuple[Floats, Floats, Floats]:
    """`null` is shuffles x sets. Each sign is judged against the shuffles of that sign.

    The real score counts as one more shuffle, so no p-value or rate is zero.
    """
    nes, p_values, q_values = np.zeros(len(es)), np.ones(len(es)), np.ones(len(es))
    for sign in (1, -1):
        if not (own := sign * es > 0).any():
            continue
        real, shuffled = sign * es, np.maximum(sign * null, 0)
        count = np.count_nonzero(shuffled, axis=0)
        total = shuffled.sum(axis=0, dtype=float)
        typical = np.where(count > 0, total / np.maximum(count, 1), np.abs(real) + 1e-30)
        scale = typical.astype(np.float32)
        p_values[own] = ((1 + (shuffled >= real).sum(axis=0)) / (1 + count))[own]
        normal = (real / scale)[own]
        shuffled /= scale
        nes[own], q_values[own] = sign * normal, _false_discovery(normal, shuffled[shuffled > 0])
    return nes, p_values, q_values


def _false_discovery(real: Singles, shuffled: Singles) -> Floats:
    """The share of shuffled scores that reach each real one, over the share of real ones."""
    shuffled.sort()
    ordered = np.sort(real)
    by_chance = (1 + len(shuffled) - np.searchsorted(shuffled, ordered)) / (1 + len(shuffled))
    found = 1 - np.searchsorted(ordered, ordered) / len(ordered)
    rates: Floats = np.minimum.accumulate(by_chance / found)
    return rates[np.searchsorted(ordered, real)]
