"""What `interpret` and `correlate` return."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from moltwin.stats.groups import GroupTest
from moltwin.stats.inference import LEVEL
from moltwin.storage.provenance import Result

CLEAR_SILHOUETTE = 0.25  # below it, Kaufman and Rousseeuw see no substantial structure


@dataclass(frozen=True, eq=False)
class PatientMap:
    """Patients in two dimensions, and their clusters.

    Attributes
    ----------
    patients
        Each patient's place, `cluster` and `outcome`.
    silhouette
        Of the clusters in the features themselves, since a map exaggerates gaps.
    outcome_test
        Whether the outcome differs between clusters.
    comparisons
        Tests of the top features and the clinical baseline between clusters.
    """

    patients: pd.DataFrame
    analytes: list[str]
    n_features: int
    silhouette: float
    outcome_test: GroupTest
    comparisons: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Biology:
    """The tables are described in docs/biology.md.

    Attributes
    ----------
    features, values
        The winner's top features, and their standardised values as patients x features.
    between
        Spearman's correlations among the top features.
    pathways, network
        Gene sets among its top `genes`, and a row for each gene of each set that is drawn.
    frequency_of
        What a feature's `frequency` is the share of folds with.
    search
        The fingerprint of the search that it describes.
    """

    features: pd.DataFrame
    values: pd.DataFrame
    between: pd.DataFrame
    genes: pd.DataFrame
    pathways: pd.DataFrame | None
    network: pd.DataFrame
    patient_map: PatientMap
    frequency_of: str
    collection: str
    notes: list[str]
    seed: int
    input_hashes: dict[str, str]
    search: str
    fingerprint: str

    @property
    def enriched(self) -> list[str]:
        table = self.pathways
        return [] if table is None else table["gene_set"][table["q_value"] < LEVEL].tolist()

    def __repr__(self) -> str:
        clusters = self.patient_map.patients["cluster"].max()
        return f"Biology({len(self.enriched)} enriched gene sets, {clusters} clusters)"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        mapped = self.patient_map
        return {
            "collection": self.collection,
            "enriched": self.enriched,
            "cluster_sizes": mapped.patients["cluster"].value_counts().sort_index().tolist(),
            "silhouette": mapped.silhouette,
            "outcome_test": mapped.outcome_test.name,
            "outcome_p_value": mapped.outcome_test.p_value,
            "notes": self.notes,
            "seed": self.seed,
            "input_hashes": self.input_hashes,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Correlation(Result):
    """The tables are described in docs/correlate.md.

    Attributes
    ----------
    pairs
        The pairs that pass the false discovery rate, strongest first: from 100 to 100,000 rows,
        whatever the number that pass.
    features
        Each feature of both analytes, with its number of `partners` in pairs that pass.
    matrix, passes
        For the features of the strongest pairs: every rho, and whether it passes.
    enrichment, enrichment_by_feature
        Gene sets among all the correlated genes, and among those of each leading feature.
    """

    first: str
    second: str
    patients: int
    n_tested: int
    n_discoveries: int
    pairs: pd.DataFrame
    features: pd.DataFrame
    matrix: pd.DataFrame
    passes: pd.DataFrame
    genes_of: str | None = None
    enrichment: pd.DataFrame | None = None
    enrichment_by_feature: pd.DataFrame | None = None

    @property
    def fdr(self) -> float:
        return float(self.settings["fdr"])

    @property
    def linked(self) -> pd.DataFrame:
        """For each analyte, its number of `features`, and of those `correlated` with any."""
        partnered = (self.features["partners"] > 0).groupby(self.features["analyte"], sort=False)
        return pd.DataFrame({"features": partnered.size(), "correlated": partnered.sum()})

    @property
    def enriched(self) -> list[str]:
        table = self.enrichment
        return [] if table is None else table["gene_set"][table["q_value"] < self.fdr].tolist()

    def __repr__(self) -> str:
        counts = f"{self.n_discoveries:,} of {self.n_tested:,} pairs with q < {self.fdr:g}"
        return f"Correlation({self.first} and {self.second}: {counts})"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return {
            "pairs_tested": self.n_tested,
            "discoveries": self.n_discoveries,
            "analytes": self.linked.to_dict("index"),
            "enriched": None if self.enrichment is None else self.enriched,
            **self._summary_of("patients"),
        }
