"""Pathway scores as a derived analyte, refitted in every fold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from moltwin.cohort import Analyte, Cohort, Outcome
from moltwin.cohort.names import resolve
from moltwin.errors import InputError, some
from moltwin.pathways.fitting import MIN_PATIENTS, Curves, Settings, fit_pathways
from moltwin.pathways.gene_sets import GeneSets, as_sets, locate_genes, require_matches
from moltwin.storage.objects import storable
from moltwin.tasks import digest

PATHWAYS = "pathways"

# Their columns may be genes too, but do not hold amounts of them.
_NOT_ABUNDANCE = ("snv", "indel", "cnv", "fusion", "methylation")


@storable("pathway_scores")
@dataclass(frozen=True, eq=False)
class FittedPathways:
    source: str
    curves: Curves | None  # None if too few training patients had the assay

    @property
    def needs(self) -> Mapping[str, list[str]]:
        return {self.source: self.curves.scaling.columns if self.curves else []}

    def transform(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        table = tables[self.source]
        return self.curves.score(table) if self.curves else table[[]]


class PathwayScores:
    """Pathifier scores of the analyte `source`, for `Cohort.with_derived`.

    Parameters
    ----------
    gene_sets, scale, floor, min_sd, refits
        As for `Pathifier`, but with no refits by default: every fold would repeat them.
    donors
        Ids of the normal samples that come from no patient in the cohort. Any other is used only
        while its patient is a training patient. `with_pathways` fills this in.
    """

    def __init__(
        self,
        source: str,
        gene_sets: GeneSets,
        *,
        donors: Iterable[str] = (),
        scale: str = "auto",
        floor: float | None = None,
        min_sd: float | None = None,
        refits: int = 0,
    ) -> None:
        self.source, self.gene_sets = source, as_sets(gene_sets)
        self.donors = sorted(map(str, donors))
        self.settings = Settings(scale, floor, min_sd, refits)

    def __repr__(self) -> str:
        return (
            f"PathwayScores({self.source!r}, {len(self.gene_sets)} sets {digest(self.gene_sets)}, "
            f"{len(self.donors)} donors {digest(self.donors)}, {self.settings})"
        )

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    def fit(self, analytes: Mapping[str, Analyte], outcome: Outcome, seed: int) -> FittedPathways:
        analyte = analytes[self.source]
        table, normals = analyte.table, analyte.normal
        require_matches(self.gene_sets, table.columns, analyte.source)
        if len(table) < MIN_PATIENTS:
            return FittedPathways(self.source, None)
        if normals is not None:
            allowed = {id_.casefold() for id_ in [*table.index, *self.donors]}
            normals = normals[normals.index.str.casefold().isin(allowed)]
        fit = fit_pathways(table, normals, self.gene_sets, self.settings.given(analyte.scale), seed)
        return FittedPathways(self.source, fit.curves)


def choose_source(cohort: Cohort, sets: Mapping[str, list[str]], name: str | None) -> str:
    """The named analyte, or else the one with most of the genes that is not a DNA assay."""
    if name is None:
        genes = set[str]().union(*sets.values())
        counts = {
            key: len(locate_genes(genes, analyte.table.columns))
            for key, analyte in cohort.analytes.items()
            if analyte.kind not in _NOT_ABUNDANCE
        }
        if not counts:
            others = f"It has {some(cohort.analytes)}. " if cohort.analytes else ""
            raise InputError(
                f"Pathways are scored from RNA or protein, and the cohort has neither. {others}"
                "Give a folder with a table such as rna.csv, or name the analyte to use."
            )
        name = max(counts, key=counts.__getitem__)
    name = resolve("analyte", name, cohort.analytes)
    require_matches(sets, cohort.analytes[name].table.columns, cohort.analytes[name].source)
    return name


def with_pathways(cohort: Cohort, gene_sets: GeneSets, analyte: str | None = None) -> Cohort:
    """The cohort with the derived analyte `pathways`, which every fold fits afresh.

    `analyte` is by default the one with most of the sets' genes, DNA assays aside.
    """
    sets = as_sets(gene_sets)
    source = choose_source(cohort, sets, analyte)
    normals, patients = cohort.analytes[source].normal, set(cohort.patients.str.casefold())
    donors = [] if normals is None else [i for i in normals.index if i.casefold() not in patients]
    return cohort.with_derived(PATHWAYS, PathwayScores(source, sets, donors=donors))
