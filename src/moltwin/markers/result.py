"""What `marker` returns: one feature in depth, or a table of all."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from moltwin.stats.inference import LEVEL, ChiSquared
from moltwin.stats.kaplan_meier import KaplanMeier
from moltwin.storage.provenance import Result


@dataclass(frozen=True, eq=False)
class _Result(Result):
    table: pd.DataFrame
    outcome: str  # completes "... is linked to"
    flow: list[tuple[str, int]]
    events: int

    def _shared(self) -> dict[str, Any]:
        return {"patients": self.flow[-1][1], **self._summary_of("outcome", "events")}


@dataclass(frozen=True, eq=False, repr=False)
class Marker(_Result):
    """One feature. `table` has a row for each of its hazard ratios.

    `p_value` tests them together, adjusted for the columns in `adjusted_for`, and
    `proportional_hazards_p` whether they drift with time.
    """

    analyte: str
    feature: str
    adjusted_for: list[str]
    p_value: float
    unadjusted_p_value: float
    proportional_hazards_p: float
    curves: dict[str, KaplanMeier]
    log_rank: ChiSquared

    def __repr__(self) -> str:
        return f"Marker({self.analyte}.{self.feature}, adjusted p {self.p_value:.2g})"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        names = ("analyte", "feature", "adjusted_for", "p_value", "unadjusted_p_value")
        return {
            **{name: getattr(self, name) for name in names},
            "hazard_ratios": [
                {
                    "unit": row["unit"],
                    "adjusted": _ratio(row),
                    "unadjusted": _ratio(row, "unadjusted_"),
                }
                for row in self.table.to_dict("records")
            ],
            "proportional_hazards_p": self.proportional_hazards_p,
            "log_rank": {n: getattr(self.log_rank, n) for n in ("statistic", "df", "p_value")},
            "groups": {
                name: {"patients": c.n_patients, "events": c.n_events, "median": asdict(c.median)}
                for name, c in self.curves.items()
            },
            **self._shared(),
        }


@dataclass(frozen=True, eq=False, repr=False)
class MarkerScreen(_Result):
    """Every feature. `table` runs from the smallest adjusted p-value."""

    adjusted_for: dict[str, list[str]]  # for each analyte

    @property
    def discoveries(self) -> pd.DataFrame:
        """The rows that pass a false discovery rate of 5%, after adjustment."""
        return self.table[self.table["q_value"] < LEVEL]

    @property
    def counts(self) -> pd.DataFrame:
        """For each analyte: its patients, events, tests and discoveries."""
        table = self.table
        flags = {
            "tested": table["p_value"].notna(),
            "discoveries": table["q_value"] < LEVEL,
            "unadjusted_discoveries": table["unadjusted_q_value"] < LEVEL,
        }
        sizes = table.groupby("analyte")[["patients", "events"]].max()
        return sizes.join(pd.DataFrame(flags).groupby(table["analyte"]).sum())

    def __repr__(self) -> str:
        return f"MarkerScreen({len(self.discoveries)} of {len(self.table)} with q < {LEVEL})"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        counts = self.counts
        return {
            **{name: int(counts[name].sum()) for name in counts.columns[2:]},
            "false_discovery_rate": LEVEL,
            "analytes": {
                name: {**row, "adjusted_for": self.adjusted_for[str(name)]}
                for name, row in counts.to_dict("index").items()
            },
            **self._shared(),
        }


def _ratio(row: dict[Any, Any], prefix: str = "") -> dict[str, float]:
    limits = {name: row[prefix + name] for name in ("low", "high")}
    return {"estimate": row[prefix + "hazard_ratio"], **limits}
