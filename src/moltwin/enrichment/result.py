"""What `enrich` returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from moltwin.version import versions

Method = Literal["gsea", "preranked", "overlap"]

STRICT = 0.05
# GSEA's usual rate is fair only where patients are shuffled, which keeps genes' correlations.
FDR: dict[Method, float] = {"gsea": 0.25, "preranked": STRICT, "overlap": STRICT}


@dataclass(frozen=True, eq=False, repr=False)
class Enrichment:
    """`table` has a row for each set tested, best first; see docs/enrich.md.

    Attributes
    ----------
    subject
        Completes "gene sets are ...".
    genes
        Every `gene` of the background, with its `score` or whether it is `listed`.
    curves
        For the best sets of a GSEA: each gene's `running_sum`, and whether it is a `member`.
    tied
        The share of a ranking's genes whose score another gene has too.
    """

    table: pd.DataFrame
    method: Method
    subject: str
    genes: pd.DataFrame
    collection: str
    sets_given: int
    notes: list[str]
    settings: dict[str, Any]
    input_hashes: dict[str, str]
    fingerprint: str
    curves: dict[str, pd.DataFrame] = field(default_factory=dict)
    tied: float | None = None
    ranked_by: str | None = None
    patients: int | None = None
    simulated: bool = False
    versions: dict[str, str] = field(default_factory=versions)

    @property
    def fdr(self) -> float:
        return FDR[self.method]

    @property
    def discoveries(self) -> pd.DataFrame:
        """The rows below the false discovery rate `fdr`."""
        return self.table[self.table["q_value"] < self.fdr]

    def __repr__(self) -> str:
        counts = f"{len(self.discoveries)} of {len(self.table)} sets"
        return f"Enrichment({self.method}: {counts} with q < {self.fdr})"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        names = (
            "method", "subject", "ranked_by", "collection", "sets_given", "patients", "tied",
            "simulated", "notes", "settings", "versions", "input_hashes",
        )  # fmt: skip
        return {
            "sets_tested": len(self.table),
            "discoveries": self.discoveries["gene_set"].tolist(),
            "false_discovery_rate": self.fdr,
            "background": len(self.genes),
            "listed": int(self.genes["listed"].sum()) if "listed" in self.genes else None,
            **{name: getattr(self, name) for name in names},
        }
