"""What `enrich` returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from moltwin.stats.inference import LEVEL
from moltwin.storage.provenance import Result

Method = Literal["gsea", "preranked", "overlap"]

# GSEA's usual rate is fair only where patients are shuffled, which keeps genes' correlations.
GSEA_FDR = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class Enrichment(Result):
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
    curves: dict[str, pd.DataFrame] = field(default_factory=dict)
    tied: float | None = None
    ranked_by: str | None = None
    patients: int | None = None

    @property
    def fdr(self) -> float:
        return GSEA_FDR if self.method == "gsea" else LEVEL

    @property
    def discoveries(self) -> pd.DataFrame:
        """The rows below the false discovery rate `fdr`."""
        return self.table[self.table["q_value"] < self.fdr]

    def __repr__(self) -> str:
        counts = f"{len(self.discoveries)} of {len(self.table)} sets"
        return f"Enrichment({self.method}: {counts} with q < {self.fdr})"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        names = ("method", "subject", "ranked_by", "collection", "sets_given", "patients", "tied")
        return {
            "sets_tested": len(self.table),
            "discoveries": self.discoveries["gene_set"].tolist(),
            "false_discovery_rate": self.fdr,
            "background": len(self.genes),
            "listed": int(self.genes["listed"].sum()) if "listed" in self.genes else None,
            **self._summary_of(*names),
        }
