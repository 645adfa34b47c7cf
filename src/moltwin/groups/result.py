"""What `describe_groups` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from moltwin.enrichment.result import GSEA_FDR
from moltwin.groups.markers import COLUMNS, Contrasts, markers_in
from moltwin.groups.survival import GroupSurvival
from moltwin.stats.inference import LEVEL
from moltwin.storage.provenance import Result


@dataclass(frozen=True, eq=False, repr=False)
class GroupsResult(Result):
    """A part that the cohort has no data for is empty, or None.

    Attributes
    ----------
    labels
        Each patient's group; `name` is what the grouping is called.
    outcome
        Completes "the groups differ in ...". `outcome_valid` is False if the groups were made
        from it.
    survival
        For all patients, then for the subgroup asked for.
    outcome_table
        An outcome without times, laid out as `characteristics` is.
    cautions
        For each part whose p- and q-values are not valid, a sentence that says why. The parts are
        `outcome`, `clinical`, `markers` and `mutations`.
    """

    name: str
    labels: pd.Series
    outcome: str | None
    survival: list[GroupSurvival]
    outcome_table: pd.DataFrame | None
    characteristics: pd.DataFrame
    contrasts: Contrasts | None
    mutations: pd.DataFrame
    enrichment: pd.DataFrame | None
    overlap: pd.DataFrame | None
    cautions: dict[str, str]
    flow: list[tuple[str, int]]

    def __repr__(self) -> str:
        return f"GroupsResult({self.name}: {self.sizes.to_dict()}, {len(self.markers)} markers)"

    @property
    def sizes(self) -> pd.Series:
        return self.labels.value_counts(sort=False)

    @property
    def markers(self) -> pd.DataFrame:
        """The features higher in a group at an FDR of 5%, each group's largest difference first."""
        return markers_in(self.contrasts.table) if self.contrasts else pd.DataFrame(columns=COLUMNS)

    @property
    def outcome_valid(self) -> bool:
        return "outcome" not in self.cautions

    @property
    def outcome_p_value(self) -> float:
        """The test of all groups; NaN if there is none."""
        if self.outcome_table is not None:
            return float(self.outcome_table["p_value"].iloc[0])
        return self.survival[0].log_rank.p_value if self.survival else float("nan")

    @property
    def differing_columns(self) -> list[str]:
        """The clinical columns that differ at an FDR of 5%, by a valid test."""
        return _passing(self.characteristics, "variable")

    @property
    def differing_genes(self) -> list[str]:
        """The genes whose mutation frequency does."""
        return _passing(self.mutations, "gene")

    @property
    def enriched(self) -> pd.DataFrame | None:
        """The rows of `enrichment` that pass GSEA's customary FDR of 25%."""
        return None if self.enrichment is None else self.enrichment.query(f"q_value < {GSEA_FDR}")

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        counts, enriched = self.markers["group"].value_counts(), self.enriched
        return {
            "by": self.name,
            "patients": len(self.labels),
            "groups": self.sizes.to_dict(),
            "outcome": self.outcome,
            "outcome_p": self.outcome_p_value,
            "survival": [own.summary() for own in self.survival],
            "differing_columns": self.differing_columns,
            "differing_genes": self.differing_genes,
            "analyte": self.contrasts and self.contrasts.analyte,
            "markers": self.contrasts and {g: int(counts.get(g, 0)) for g in self.contrasts.groups},
            "enriched_sets": None if enriched is None else enriched["gene_set"].nunique(),
            "not_valid": self.cautions,
            **self._summary_of(),
        }


def _passing(table: pd.DataFrame, column: str) -> list[str]:
    passed = table[(table["q_value"] < LEVEL) & table["valid"].astype(bool)]
    return list(passed.sort_values("p_value", kind="stable")[column].unique())
