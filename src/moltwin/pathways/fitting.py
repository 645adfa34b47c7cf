"""Fitting a curve for every gene set, and scoring patients on the frozen curves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Singles
from moltwin.cohort.scales import AMOUNTS
from moltwin.errors import InputError, unknown_name
from moltwin.kernels.splines import BASES
from moltwin.pathways.curves import MIN_COMPONENTS, Curve, arc_lengths, draw_samplings, fit_curve
from moltwin.pathways.gene_sets import MIN_GENES, match_genes, require_matches, respelt
from moltwin.pathways.scaling import MIN_NORMALS, SCALES, GeneScaling, fit_gene_scaling
from moltwin.storage.objects import require, storable
from moltwin.tasks import Runner, Task, stop_if_cancelled

MIN_PATIENTS = 10  # a curve through fewer would retrace them


@dataclass(frozen=True)
class Settings:
    """See `Pathifier`."""

    scale: str = "auto"
    floor: float | None = None
    min_sd: float | None = None
    refits: int = 100

    def __post_init__(self) -> None:
        if self.scale not in SCALES:
            raise unknown_name("scale", self.scale, SCALES)
        if self.refits < 0 or self.refits == 1 or self.refits > 10_000:
            raise InputError(f"refits is {self.refits}. Give 2 to 10,000, or 0 for none.")
        if self.min_sd is not None and not self.min_sd > 0:
            raise InputError(f"min_sd is {self.min_sd}. Give a number above 0.")

    def given(self, declared: str | None) -> Self:
        """With an analyte's declared scale in place of a guess at whether it needs a logarithm."""
        if self.scale != "auto" or declared in (None, "log"):
            return self
        return replace(self, scale="linear" if declared in AMOUNTS else "other")


@storable("pathway_curves")
@dataclass(frozen=True, eq=False)
class Curves:
    """Every pathway's curve. `members` and `splines` hold one pathway's genes after another's."""

    scaling: GeneScaling
    names: list[str]
    sizes: Indices
    members: Indices
    splines: Singles
    ends: Floats

    def check(self) -> None:
        count, genes = len(self.names), np.arange(len(self.scaling.genes))
        require(self.sizes.shape == (count,) and (self.sizes > 0).all(), "pathway sizes")
        require(self.members.shape == (self.sizes.sum(),), "pathway sizes")
        require(np.isin(self.members, genes).all(), "pathway genes")
        require(self.splines.shape == (len(self.members), BASES), "pathway curves")
        require(self.ends.shape == (count, 2) and np.diff(self.ends).all(), "pathway curves")

    def score(self, table: pd.DataFrame) -> pd.DataFrame:
        """From 0 to 1, and NaN for a patient who lacks more than half of a pathway's genes."""
        values = self.scaling.read(table)
        gaps, values = np.isnan(values), self.scaling.standardise(values)
        scores = np.empty((len(self.names), len(table)))
        stops = self.sizes.cumsum()
        for row, size, stop, (zero, one) in zip(scores, self.sizes, stops, self.ends, strict=True):
            genes = self.members[stop - size : stop]
            arcs = arc_lengths(self.splines[stop - size : stop], values[genes])
            row[:] = (arcs - zero) / (one - zero)
            row[gaps[genes].sum(axis=0) > size / 2] = np.nan
        # Rounding hides the last bits, which a matrix product lets depend on the other rows.
        scores = np.abs(scores.clip(0, 1).round(8))
        return pd.DataFrame(scores.T, index=table.index, columns=self.names)


@dataclass(frozen=True, eq=False)
class Fit:
    """`pathways` has a row for every set; `normals` are the samples that served as reference."""

    curves: Curves
    pathways: pd.DataFrame
    normals: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class _Samples:
    values: Singles
    tumours: int
    samplings: Indices

    @property
    def nbytes(self) -> int:
        return self.values.nbytes


def _fit_one(samples: _Samples, genes: tuple[int, ...]) -> Curve | None:
    stop_if_cancelled()
    return fit_curve(samples.values.take(genes, axis=0), samples.tumours, samples.samplings)


def _fit_all(
    samples: _Samples, groups: list[tuple[int, ...]], runner: Runner | None
) -> list[Curve | None]:
    if runner is None:
        return [_fit_one(samples, genes) for genes in groups]
    cost = 5e-5 * samples.values.shape[1] * (1 + len(samples.samplings))
    tasks = [Task(str(n), genes, cost * min(len(genes), 200)) for n, genes in enumerate(groups)]
    return runner.within(samples, groups).map_resumable(
        _fit_one, samples, tasks, "Fitting pathways"
    )


def _reference(normals: pd.DataFrame, genes: list[str]) -> pd.DataFrame | None:
    measured = normals[normals.reindex(columns=genes).count(axis=1) > 0]
    return measured if len(measured) >= MIN_NORMALS else None


def fit_pathways(
    tumours: pd.DataFrame,
    normals: pd.DataFrame | None,
    sets: Mapping[str, list[str]],
    settings: Settings,
    seed: int,
    runner: Runner | None = None,
) -> Fit:
    """The tables are samples x genes, of numbers, with at least `MIN_PATIENTS` tumours."""
    matched = match_genes(sets, tumours.columns)
    wanted = np.unique(np.concatenate(list(matched.values())))
    genes = tumours.columns[wanted].tolist()
    if normals is not None:
        normals = _reference(respelt(normals, tumours.columns.tolist()), genes)
    scaling = fit_gene_scaling(
        tumours, normals, genes, settings.scale, settings.floor, settings.min_sd
    )
    rows = pd.Index(scaling.genes).get_indexer(tumours.columns)
    usable = {name: np.sort(rows[at][rows[at] >= 0]) for name, at in matched.items()}
    members = {name: tuple(at.tolist()) for name, at in usable.items() if len(at) >= MIN_GENES}
    tables = [tumours] if normals is None else [tumours, normals]
    values = scaling.standardise(np.hstack([scaling.read(table) for table in tables]))
    samplings = draw_samplings(len(tumours), values.shape[1] - len(tumours), settings.refits, seed)
    groups = list(dict.fromkeys(members.values()))  # many sets share their measured genes
    fitted = _fit_all(_Samples(values, len(tumours), samplings), groups, runner)
    by_genes = dict(zip(groups, fitted, strict=True))
    curves = {name: curve for name, group in members.items() if (curve := by_genes[group])}
    summary = [_summary(len(sets[n]), len(matched[n]), len(usable[n]), curves.get(n)) for n in sets]
    pathways = pd.DataFrame(summary, index=pd.Index(list(sets), name="pathway"))
    return Fit(_frozen(scaling, curves, usable), pathways, normals)


def fit_whole(
    tumours: pd.DataFrame,
    normals: pd.DataFrame | None,
    sets: Mapping[str, list[str]],
    settings: Settings,
    seed: int,
    place: str,
    runner: Runner | None = None,
) -> Fit:
    """As `fit_pathways`, outside a fold, where having no scores at all is an error."""
    require_matches(sets, tumours.columns, place)
    if len(tumours) < MIN_PATIENTS:
        raise InputError(
            f"{place}: pathway scores need at least {MIN_PATIENTS} patients, and there are "
            f"{len(tumours)}. Add patients, or widen the subgroup."
        )
    fit = fit_pathways(tumours, normals, sets, settings, seed, runner)
    if not fit.curves.names:
        best = fit.pathways.sort_values(["used", "found"], kind="stable").iloc[-1]
        raise InputError(
            f"{place}: no gene set can be scored. For {best.name!r}, {best['skipped']}; values "
            f"were {fit.curves.scaling.description}. Check the scale, or use larger sets."
        )
    return fit


def _frozen(
    scaling: GeneScaling, curves: Mapping[str, Curve], genes: Mapping[str, Indices]
) -> Curves:
    listed = np.concatenate([np.empty(0, np.intp), *(genes[name] for name in curves)])
    used, members = np.unique(listed, return_inverse=True)
    return Curves(
        scaling.take(used),
        list(curves),
        np.array([len(genes[name]) for name in curves], dtype=np.intp),
        members,
        np.vstack([np.empty((0, BASES), np.float32), *(c.splines for c in curves.values())]),
        np.array([curve.ends for curve in curves.values()], dtype=float).reshape(-1, 2),
    )


def _summary(listed: int, found: int, used: int, curve: Curve | None) -> dict[str, object]:
    if found < MIN_GENES:
        reason = f"fewer than {MIN_GENES} of its genes are measured"
    elif used < MIN_GENES:
        reason = f"fewer than {MIN_GENES} of its genes vary and are known in half of the samples"
    else:
        reason = "" if curve else f"its genes vary in fewer than {MIN_COMPONENTS} directions"
    return {
        "genes": listed,
        "found": found,
        "used": used,
        "components": curve.components if curve else 0,
        "pruned": curve.pruned if curve else 0,
        "instability": curve.instability if curve else np.nan,
        "skipped": reason,
    }
