"""Gene set enrichment analysis (Subramanian et al., PNAS 2005)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.enrichment.membership import MAX_SIZE, Membership
from moltwin.enrichment.metrics import MIN_GROUP, Metric, Profiles, signal_to_noise
from moltwin.enrichment.significance import significance
from moltwin.errors import InputError, some
from moltwin.kernels.enrichment import walk
from moltwin.pathways.gene_sets import GeneSets
from moltwin.tasks import Runner, Task, derive_seed

MIN_SIZE = 15
PERMUTATIONS, MIN_PERMUTATIONS, MAX_PERMUTATIONS = 1000, 10, 100_000
MAX_NULL_SCORES = 200_000_000

_BATCH = 25


@dataclass(frozen=True, eq=False)
class Ranking:
    """Genes' scores in order of name and, if patients gave them, the means to shuffle those."""

    scores: pd.Series
    patients: tuple[Profiles, Metric, Floats] | None = None

    def __post_init__(self) -> None:
        if self.scores.nunique() < 2:
            raise InputError(
                "Every gene has the same score, so there is no ranking to test. Check the values, "
                "or give the genes of interest as a list."
            )

    @staticmethod
    def of_scores(scores: pd.Series) -> "Ranking":
        scores = scores.set_axis(scores.index.astype(str)).astype(float).dropna()
        if len(odd := scores.index[scores.index.duplicated() | np.isinf(scores.to_numpy())]):
            raise InputError(f"The genes {some(odd.unique())} need one finite score each.")
        return Ranking(scores.sort_index())

    @staticmethod
    def of_patients(expression: pd.DataFrame, target: Floats, metric: Metric) -> "Ranking":
        order = expression.index.astype(str).argsort()  # so that a seed means the same shuffles
        profiles, target = Profiles.of(expression.iloc[order]), target[order]
        scores = pd.Series(metric(profiles, target[None])[0], profiles.genes)
        return Ranking(scores, (profiles, metric, target))

    @staticmethod
    def of_groups(expression: pd.DataFrame, in_group: Mask) -> "Ranking":
        in_group = np.asarray(in_group, dtype=bool)
        if in_group.shape != (len(expression),):
            raise InputError(f"Say for each of the {len(expression)} patients if in the group.")
        if min(in_group.sum(), (~in_group).sum()) < MIN_GROUP:
            raise InputError(
                f"The groups have {in_group.sum()} and {(~in_group).sum()} patients, and GSEA "
                f"needs {MIN_GROUP} in each."
            )
        return Ranking.of_patients(expression, in_group.astype(float), signal_to_noise)

    @property
    def tied(self) -> float:
        """The share of genes whose score another gene has too."""
        return float(self.scores.duplicated(keep=False).mean())


def gsea(
    expression: pd.DataFrame,
    in_group: Mask,
    gene_sets: GeneSets,
    *,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    runner: Runner | None = None,
    min_size: int = MIN_SIZE,
    max_size: int = MAX_SIZE,
) -> pd.DataFrame:
    """A group against the other patients, by signal to noise and shuffled labels; best first.

    `expression` is patients x genes, on a log scale. The columns are `gene_set`, `size`, `es`,
    `nes` (positive where the set is higher in the group), `p_value`, `q_value` and
    `leading_edge`. There are no rows if no set has `min_size` of the genes.
    """
    ranking = Ranking.of_groups(expression, in_group)
    sets = Membership.of(gene_sets, ranking.scores.index, min_size, max_size)
    return score_sets(ranking, sets, permutations=permutations, seed=seed, runner=runner)


def score_sets(
    ranking: Ranking,
    sets: Membership,
    *,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    runner: Runner | None = None,
    weighted: bool = True,
) -> pd.DataFrame:
    """The table of `gsea`. Patients are shuffled if the ranking has them, and otherwise genes."""
    most = min(MAX_PERMUTATIONS, MAX_NULL_SCORES // max(len(sets.sizes), 1))
    if not MIN_PERMUTATIONS <= permutations <= most:
        raise InputError(
            f"--permutations is {permutations}. With these gene sets, give {MIN_PERMUTATIONS} to "
            f"{most:,}."
        )
    scores = ranking.scores.to_numpy()
    order = np.argsort(-scores, kind="stable")
    es, peak = _enrichment(scores[order], order, sets, weighted)
    cost = _BATCH * (len(scores) + sets.sizes.sum() / 10) / 20_000
    tasks = [
        Task(str(at), (derive_seed(seed, "gsea", at), min(_BATCH, permutations - at)), cost)
        for at in range(0, permutations if sets.members else 0, _BATCH)
    ]
    job = _Job(ranking, sets, weighted)
    runner = (runner or Runner()).within(job, seed, permutations)
    nulls = runner.map_resumable(_null, job, tasks, "Shuffling")
    null = np.vstack([np.empty((0, len(es)), np.float32), *nulls])
    nes, p_values, q_values = significance(es.astype(np.float32), null)
    edges = []
    for at, sign, limit in zip(sets.members.values(), np.sign(es), peak, strict=True):
        leading = np.sort(at[sign * (scores[at] - limit) >= 0]) if sign else at[:0]
        edges.append(
            " ".join(sets.genes[leading[(-sign * scores[leading]).argsort(kind="stable")]])
        )
    table = pd.DataFrame(
        {
            "gene_set": list(sets.members),
            "size": sets.sizes,
            "es": es,
            "nes": nes,
            "p_value": p_values,
            "q_value": q_values,
            "leading_edge": edges,
        }
    )
    return table.iloc[np.lexsort([-np.abs(nes), q_values])].reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class _Job:
    ranking: Ranking
    sets: Membership
    weighted: bool

    @property
    def nbytes(self) -> int:
        return 3 * self.ranking.patients[0].values.nbytes if self.ranking.patients else 0


def _enrichment(
    ranked: Floats, genes: Indices, sets: Membership, weighted: bool
) -> tuple[Floats, Floats]:
    """Each set's enrichment score, and the gene's score at which it is reached."""
    high, low, at_high, at_low = walk(ranked, genes, *sets.by_gene, sets.sizes, weighted).T
    # A set that strays equally far each way leans to neither.
    lean = np.sign((high + low).round(12))
    return np.where(lean > 0, high, low * -lean), np.where(lean > 0, at_high, at_low)


def _null(job: _Job, batch: tuple[int, int]) -> Singles:
    rng, count = np.random.default_rng(batch[0]), batch[1]
    if job.ranking.patients is None:
        ranked = -np.sort(-job.ranking.scores.to_numpy())
        shuffles = [(ranked, rng.permutation(len(ranked))) for _ in range(count)]
    else:
        profiles, metric, target = job.ranking.patients
        scores = metric(profiles, rng.permuted(np.tile(target, (count, 1)), axis=1))
        shuffles = [(row[at], at) for row, at in zip(scores, np.argsort(-scores), strict=True)]
    return np.array([_enrichment(*s, job.sets, job.weighted)[0] for s in shuffles], np.float32)
