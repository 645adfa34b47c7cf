"""Clustering a cohort at every rank, beside a permuted copy, and choosing a rank."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask
from moltwin.subtyping.consensus import Consensus, together
from moltwin.subtyping.gaps import across_gaps
from moltwin.subtyping.partitions import Method, method_for
from moltwin.subtyping.profiles import Profiles, side_by_side
from moltwin.subtyping.ranks import ANY_CUT, STABLE, WIDE, Choice, choose, settled, survey
from moltwin.subtyping.reading import Reading
from moltwin.subtyping.settings import Settings, least_size
from moltwin.subtyping.structure import Structure
from moltwin.tasks import Runner, Task, derive_seed

FEW_RUNS = 8

_FOLDS, _GAPS = " on fold changes", " across gaps"
_TRIAL_RANKS = (2, 3, 4)  # always, so that a narrow --ranks does not change what NMF reads


@dataclass(frozen=True, eq=False)
class Discovery:
    """Each rank's consensus is of the patients who are `clustered`; the others are outliers."""

    clustered: Mask
    axes: int
    consensus: dict[int, Consensus]
    survey: pd.DataFrame
    choice: Choice
    fold_changes: bool = False  # whether NMF read them
    across_gaps: bool = False  # whether it read only the directions that have a gap

    def labels(self, k: int) -> Indices:
        return self.consensus[k].labels if k > 1 else np.zeros(self.clustered.sum(), np.intp)


def _run(method: Method, work: tuple[Sequence[int], int]) -> Indices:
    return method.run(*work)


def _structure(work: tuple[Mapping[str, Profiles], int], seed: int) -> Structure:
    profiles, least = work
    return Structure.of(side_by_side([own.centred for own in profiles.values()]), least, seed)


def run_all(
    method: Method, ranks: Sequence[int], runs: range, seed: int, runner: Runner, label: str
) -> list[Indices]:
    seeds = [derive_seed(seed, run) for run in runs]
    tasks = [Task(f"{label}/{own}", (ranks, own), method.cost(ranks)) for own in seeds]
    return runner.map_resumable(_run, method, tasks, label)


def by_rank(runs: list[Indices], ranks: Sequence[int], axes: Floats) -> dict[int, Consensus]:
    labels = np.array(runs)
    found = {rank: Consensus.of(together(labels[:, row]), rank) for row, rank in enumerate(ranks)}
    return {rank: settled(own, axes) for rank, own in found.items()}


def _merit(table: pd.DataFrame) -> float:
    """How far the usable ranks' separations pass what any cut could give."""
    usable = table.loc[(table["cophenetic"] >= STABLE) & (table["ruled_out"] == ""), "separation"]
    return float((usable.clip(ANY_CUT, WIDE) - ANY_CUT).sum())


def discover(
    profiles: Mapping[str, Profiles],
    settings: Settings,
    seed: int,
    runner: Runner,
    *,
    label: str = "Clustering",
    brief: bool = False,
) -> Discovery:
    """With `brief`, no rank is run that cannot be used, and none on a permuted copy."""
    least = least_size(next(iter(profiles.values())).centred.shape[1])
    structure = runner.one(_structure, (profiles, least), derive_seed(seed, "axes"), "Finding axes")
    blocks = [structure.tempered(own.centred) for own in profiles.values()]
    levels, axes = [own.levels for own in profiles.values()], structure.axes
    ranks = [rank for rank in settings.ranks if rank * least <= len(axes)] or [2]
    if brief:
        ranks = [settings.k] if settings.k in ranks else ranks if axes.size else []
    if not ranks:
        return Discovery(~structure.outliers, axes.shape[1], {}, pd.DataFrame(), Choice(1, "noise"))

    readings = {label: Reading.of(blocks, axes)}
    if settings.method == "nmf" and axes.size:
        # Fold changes show sparse, strong markers best, but a few erratic features can swamp them.
        if any(own is not None for own in levels):
            readings[label + _FOLDS] = replace(readings[label], levels=levels)
        # NMF would rather cut a strong gradient than part the subtypes beneath it.
        if 0 < (gaps := across_gaps(axes, least, WIDE)).shape[1] < axes.shape[1]:
            readings[label + _GAPS] = Reading.across(blocks, axes, gaps)
    methods = {name: method_for(settings.method, blocks, own) for name, own in readings.items()}
    few = range(min(FEW_RUNS, settings.runs) if len(methods) > 1 else 0)
    tried = sorted({*ranks, *(rank for rank in _TRIAL_RANKS if rank * least <= len(axes))})
    trials = {name: run_all(own, tried, few, seed, runner, name) for name, own in methods.items()}
    best = label
    if few:
        tables = {
            n: survey(by_rank(own, tried, axes), {}, axes, least) for n, own in trials.items()
        }
        best = max(tables, key=lambda name: _merit(tables[name]))
    rest = run_all(methods[best], ranks, range(len(few), settings.runs), seed, runner, best)
    first = [labels[np.isin(tried, ranks)] for labels in trials[best]]
    found, control = by_rank(first + rest, ranks, axes), {}

    if not brief:
        rng = np.random.default_rng(derive_seed(seed, "permuted"))
        blocks = [rng.permuted(block, axis=1) for block in blocks]
        method = method_for(settings.method, blocks, readings[best])
        runs = range(max(min(FEW_RUNS, settings.runs), settings.runs // 3))
        labels = run_all(method, ranks, runs, seed, runner, f"{label}, permuted")
        control = by_rank(labels, ranks, axes[:, :0])
    table = survey(found, control, axes, least)
    choice = choose(table, axes, derive_seed(seed, "gradients"))
    how = best == label + _FOLDS, best == label + _GAPS
    return Discovery(~structure.outliers, axes.shape[1], found, table, choice, *how)
