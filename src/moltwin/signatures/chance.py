"""Random signatures of the same size, many of which predict too (Venet et al., 2011)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from moltwin.arrays import Floats, Indices, Singles
from moltwin.cohort.outcomes import EventOutcome
from moltwin.signatures.association import associations
from moltwin.tasks import derive_seed

DRAWS_PER_TASK = 500


@dataclass(frozen=True, eq=False)
class Pool:
    values: Singles
    outcome: EventOutcome
    covariates: Floats
    seed: int


def standard_scores(values: Singles, members: Indices, n_up: int) -> Floats:
    """Signatures x patients, with an SD of one. A row of `members` has rising genes first."""
    count, size = members.shape
    signs = np.tile(np.where(np.arange(size) < n_up, 1, -1).astype(np.float32), count)
    starts = size * np.arange(count + 1)
    # Sorted, so that the same genes give the very same score.
    ordered = np.hstack([np.sort(side, axis=1) for side in np.split(members, [n_up], axis=1)])
    weights = csr_array((signs, ordered.ravel(), starts), shape=(count, len(values)))
    sums = np.asarray(weights @ values, dtype=float)
    sums -= sums.mean(axis=1, keepdims=True)
    spread = sums.std(axis=1, ddof=1, keepdims=True)
    return np.asarray(np.divide(sums, spread, out=np.zeros_like(sums), where=spread > 1e-5))


def random_p_values(pool: Pool, batch: tuple[int, int, int, int]) -> Floats:
    """Unadjusted and adjusted x draws, for these numbers of genes up and down, start and draws."""
    n_up, n_down, start, draws = batch
    rng = np.random.default_rng(derive_seed(pool.seed, "random signatures", n_up, n_down, start))
    members = [rng.choice(len(pool.values), n_up + n_down, replace=False) for _ in range(draws)]
    scores = standard_scores(pool.values, np.array(members), n_up)
    alone = adjusted = associations(scores, pool.outcome, ratios=False)
    if pool.covariates.size:
        adjusted = associations(scores, pool.outcome, pool.covariates, ratios=False)
    return np.nan_to_num([alone["p_value"], adjusted["p_value"]], nan=1.0)


def share_as_strong(random_p: Floats, p_value: float) -> float:
    """The signature counts as one of the draws, so the share is never zero."""
    as_strong = (random_p <= p_value * (1 + 1e-9)).sum()
    return float((1 + as_strong) / (1 + len(random_p))) if p_value >= 0 else np.nan
