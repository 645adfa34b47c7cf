"""What `derive_signature` and `score_signature` return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from moltwin.arrays import Floats
from moltwin.errors import InputError
from moltwin.files import refuse_to_replace, write_text
from moltwin.prognosis.seen import Seen
from moltwin.signatures.origin import as_token
from moltwin.stats.inference import LEVEL
from moltwin.stats.kaplan_meier import KaplanMeier
from moltwin.storage.provenance import Result

POOR, GOOD = "poor", "good"
# Whether the patients scored were new to the signature.
NEW, SAME, UNKNOWN = "new", "same", "unknown"


@dataclass(frozen=True, eq=False, repr=False)
class _Result(Result):
    table: pd.DataFrame
    analyte: str
    outcome: str
    timed: bool
    genes_usable: int
    flow: list[tuple[str, int]]
    events: int

    @property
    def ratio(self) -> str:
        """The name of the columns of effects."""
        return "hazard_ratio" if self.timed else "odds_ratio"

    def _shared(self) -> dict[str, Any]:
        shared = self._summary_of("analyte", "outcome", "events", "genes_usable")
        return {"patients": self.flow[-1][1], **shared}


@dataclass(frozen=True, eq=False, repr=False)
class Signature(_Result):
    """`table` has a row for each chosen gene. Of the genes tested, `passed` had a small p-value.

    `expected` is how many would by chance, and `discoveries` pass a 5% false discovery rate.
    """

    passed: int
    expected: float
    discoveries: int
    origin: Seen

    @property
    def sets(self) -> dict[str, list[str]]:
        """The two sets, by their names in the GMT file; one with no genes is left out."""
        groups = self.table.groupby("prognosis", sort=False)["gene"].agg(list).to_dict()
        return {
            f"PROGNOSIS_{side.upper()}": groups[side] for side in (POOR, GOOD) if side in groups
        }

    def __repr__(self) -> str:
        sizes = [(self.table["prognosis"] == side).sum() for side in (POOR, GOOD)]
        return "Signature({} poor-prognosis and {} good-prognosis genes)".format(*sizes)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a GMT file. Its descriptions let `score_signature` recognise these patients."""
        refuse_to_replace(Path(path), overwrite=overwrite)
        if not self.sets:
            raise InputError("No gene was chosen, so there is no signature to save.")
        token = as_token(self.origin)
        rows = ["\t".join([name, token, *genes]) + "\n" for name, genes in self.sets.items()]
        write_text(Path(path), "".join(rows))

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        counts = {name: getattr(self, name) for name in ("passed", "expected", "discoveries")}
        return {"sets": self.sets, **counts, **self._shared()}


@dataclass(frozen=True, eq=False)
class Detail:
    """One signature's halves, and the p-values of the random signatures that it was set against."""

    halves: pd.DataFrame  # patients and events
    curves: dict[str, KaplanMeier]
    random_p: Floats
    adjusted_random_p: Floats


@dataclass(frozen=True, eq=False, repr=False)
class SignatureScores(_Result):
    """`table` has a row for each signature, described in docs/signatures.md.

    Attributes
    ----------
    scores
        Patients x signatures, in standard deviations within this cohort.
    coverage
        A row for each gene of each signature: its sign, and whether it was used.
    details
        For the leading signatures.
    patients_are
        `new` to the signature, the `same` that it was derived from, or `unknown`.
    """

    scores: pd.DataFrame
    coverage: pd.DataFrame
    details: dict[str, Detail]
    adjusted_for: list[str]
    patients_are: str

    @property
    def linked(self) -> pd.Series:
        """For each signature: whether it passes the false discovery rate over all those given."""
        return self.table["q_value"] < LEVEL

    def __repr__(self) -> str:
        return f"SignatureScores({len(self.table)} signatures, {len(self.scores)} patients)"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        signatures = {}
        for name, row in self.table.to_dict("index").items():
            for prefix in ("", "adjusted_", "halves_"):
                limits = {side: row.pop(prefix + side) for side in ("low", "high")}
                row[prefix + self.ratio] = {"estimate": row[prefix + self.ratio], **limits}
            signatures[name] = row
        return {
            "patients_are": self.patients_are,
            "is_validation": {NEW: True, SAME: False}.get(self.patients_are),
            "signatures": signatures,
            "adjusted_for": self.adjusted_for,
            **self._shared(),
        }
