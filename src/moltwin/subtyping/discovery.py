"""Clustering a cohort at every rank, beside a permuted copy, and choosing a rank."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from moltwin.arrays import Indices, Mask
from moltwin.subtyping.consensus import Consensus, together
from moltwin.subtyping.partitions import Method, method_for
from moltwin.subtyping.profiles import Profiles, side_by_side
from moltwin.subtyping.ranks import Choice, choose, settled, survey
from moltwin.subtyping.settings import Settings, least_size
from moltwin.subtyping.structure import Structure
from moltwin.tasks import Runner, Task, derive_seed

CONTROL_RUNS = 10  # or a third of the runs, if that is more


@dataclass(frozen=True, eq=False)
class Discovery:
    """Each rank's consensus is of the patients who are `clustered`; the others are outliers."""

    clustered: Mask
    axes: int
    consensus: dict[int, Consensus]
    survey: pd.DataFrame
    choice: Choice

    def labels(self, k: int) -> Indices:
        return self.consensus[k].labels if k > 1 else np.zeros(self.clustered.sum(), np.intp)


def _run(method: Method, work: tuple[Sequence[int], int]) -> Indices:
    return method.run(*work)


def _structure(work: tuple[Mapping[str, Profiles], int], seed: int) -> Structure:
    profiles, least = work
    return Structure.of(side_by_side([own.centred for own in profiles.values()]), least, seed)


def consensus_by_rank(
    method: Method, ranks: Sequence[int], runs: int, seed: int, runner: Runner, label: str
) -> dict[int, Consensus]:
    seeds = [derive_seed(seed, run) for run in range(runs)]
    tasks = [Task(f"{label}/{own}", (ranks, own), method.cost(ranks)) for own in seeds]
    labels = np.array(runner.map_resumable(_run, method, tasks, label))
    return {rank: Consensus.of(together(labels[:, row]), rank) for row, rank in enumerate(ranks)}


def discover(
    profiles: Mapping[str, Profiles],
    settings: Settings,
    seed: int,
    runner: Runner,
    *,
    label: str = "Clustering",
    brief: bool = False,
) -> Discovery:
    """With `brief`, only the ranks that could be used are run, and on no permuted copy."""
    least = least_size(next(iter(profiles.values())).centred.shape[1])
    structure = runner.one(_structure, (profiles, least), derive_seed(seed, "axes"), "Finding axes")
    blocks = [structure.tempered(own.centred) for own in profiles.values()]
    levels, (n, axes) = [own.levels for own in profiles.values()], structure.axes.shape
    ranks = [rank for rank in settings.ranks if rank * least <= n] or [2]
    if brief:
        ranks = [settings.k] if settings.k in ranks else [r for r in ranks if r <= axes + 1]
    if not ranks:
        return Discovery(~structure.outliers, axes, {}, pd.DataFrame(), Choice(1, "noise"))
    method = method_for(settings.method, blocks, levels)
    found, control = consensus_by_rank(method, ranks, settings.runs, seed, runner, label), {}
    found = {rank: settled(own, structure.axes) for rank, own in found.items()}
    if not brief:
        rng = np.random.default_rng(derive_seed(seed, "permuted"))
        method = method_for(settings.method, [rng.permuted(b, axis=1) for b in blocks], levels)
        runs = max(min(CONTROL_RUNS, settings.runs), settings.runs // 3)
        control = consensus_by_rank(method, ranks, runs, seed, runner, f"{label}, permuted")
    table = survey(found, control, structure.axes, least)
    choice = choose(table, structure.axes, derive_seed(seed, "gradients"))
    return Discovery(~structure.outliers, axes, found, table, choice)
