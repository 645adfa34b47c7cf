"""What `subtypes` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from moltwin.groups.result import GroupsResult
from moltwin.storage.provenance import Result
from moltwin.subtyping.agreement import Agreement, sizes_of
from moltwin.subtyping.discovery import Discovery
from moltwin.subtyping.model import SubtypeModel
from moltwin.subtyping.replication import Replication


@dataclass(frozen=True, eq=False, repr=False)
class SubtypesResult(Result):
    """Subtypes are numbered from the largest cluster. With none, every patient is in subtype 1.

    Attributes
    ----------
    subtypes
        Each patient's `subtype`, `silhouette`, and whether the `consensus` or the `model` placed
        them. The model places outliers, and patients who lack one of several analytes.
    description
        Survival, clinical facts, markers and gene sets by subtype.
    known
        The agreement with the column of `labels`.
    preparation
        What was done to the values, in words.
    """

    analytes: list[str]
    subtypes: pd.DataFrame
    model: SubtypeModel
    discovery: Discovery
    description: GroupsResult | None
    known: Agreement | None
    replications: list[Replication]
    preparation: list[str]

    def __repr__(self) -> str:
        return f"SubtypesResult(k={self.k} in {'+'.join(self.analytes)}: {self.sizes})"

    @property
    def k(self) -> int:
        return self.model.k

    @property
    def survey(self) -> pd.DataFrame:
        """A row for each rank, with the same measures for permuted data."""
        return self.discovery.survey

    @property
    def sizes(self) -> dict[str, int]:
        return sizes_of(self.subtypes["subtype"])

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        found = self.discovery
        return {
            "k": self.k,
            "chosen_k": found.choice.k,
            "finding": found.choice.finding,
            "analytes": self.analytes,
            "patients": len(self.subtypes),
            "sizes": self.sizes,
            "real_axes": found.axes,
            "fold_changes": found.fold_changes,
            "across_gaps": found.across_gaps,
            "outliers": int((~found.clustered).sum()),
            "ranks": self.survey.reset_index().to_dict("records"),
            "held_out_accuracy": self.model.details.get("held_out_accuracy"),
            "known_labels": self.known and self.known.summary(),
            "description": self.description and self.description.summary(),
            "replication": {own.name: own.summary() for own in self.replications},
            **self._summary_of("preparation"),
        }
