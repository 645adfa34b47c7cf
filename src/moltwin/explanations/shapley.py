"""Shapley values against the average patient, for any rule.

A player's value is its effect on the score, averaged over the orders in which players could join.
Few players get every coalition. More get sampled orders, each also reversed (Mitchell et al., JMLR
2022), which is exact for effects of pairs. Every order's steps add up to the whole difference.
"""

from functools import lru_cache

import numpy as np
from scipy.special import comb

from moltwin.arrays import Floats, Indices, Singles
from moltwin.explanations.walks import Walk
from moltwin.tasks import derive_seed

MOST_EXACT = 12  # players

_FEWEST_PAIRS, _MOST_PAIRS = 2, 128


def shapley_values(walk: Walk, patient: Singles, owners: Indices, seed: int = 0) -> Floats:
    """A value for each owner, where `owners` numbers the columns that change together."""
    values = np.zeros(owners.max() + 1)
    live = np.unique(owners[walk.matters(patient)])
    if len(live):
        places = np.full(len(values), -1)
        places[live] = np.arange(len(live))
        players = places[owners]
        exact = len(live) <= MOST_EXACT
        values[live] = (
            _exact(walk, patient, players) if exact else _sampled(walk, patient, players, seed)
        )
    return values


def pairs_for(walk: Walk, players: int) -> int:
    """How many orders are sampled, each with its reverse."""
    return min(max(walk.steps // (2 * players), _FEWEST_PAIRS), _MOST_PAIRS)


def _exact(walk: Walk, patient: Singles, players: Indices) -> Floats:
    n = int(players.max()) + 1
    joined = (np.arange(2**n) >> np.arange(n)[:, None]) % 2 == 1
    others = joined.sum(axis=0) - joined
    weights = np.where(joined, 1, -1) / (n * comb(n - 1, others))
    values: Floats = (weights * walk.mixed(patient, players, joined)).sum(axis=1)
    return values


def _sampled(walk: Walk, patient: Singles, players: Indices, seed: int) -> Floats:
    n = int(players.max()) + 1
    turns = _turns(n, pairs_for(walk, n), seed)
    changes = np.diff(walk.scores(patient, players, turns), axis=1)
    values: Floats = np.take_along_axis(changes, turns - 1, axis=1).mean(axis=0)
    return values


@lru_cache(maxsize=16)
def _turns(players: int, pairs: int, seed: int) -> Indices:
    """Orders x players: when each joins, from 1. They depend on no patient."""
    rng = np.random.default_rng(derive_seed(seed, "shapley"))
    turns = rng.permuted(np.tile(np.arange(1, players + 1), (pairs, 1)), axis=1)
    return np.concatenate([turns, players + 1 - turns])
