"""What `interpret` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from moltwin.stats.groups import GroupTest
from moltwin.stats.inference import LEVEL

CLEAR_SILHOUETTE = 0.25  # below it, Kaufman and Rousseeuw see no substantial structure


@dataclass(frozen=True, eq=False)
class PatientMap:
    """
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
