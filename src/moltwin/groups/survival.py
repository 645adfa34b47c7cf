"""Each group's survival curve, and log-rank tests of all groups and of each pair."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from moltwin.stats.kaplan_meier import KaplanMeier, kaplan_meier
from moltwin.stats.log_rank import LogRank, log_rank, pairwise_log_rank


@dataclass(frozen=True, eq=False)
class GroupSurvival:
    """Among the patients who meet `where`, or all if it is empty."""

    where: str
    curves: dict[str, KaplanMeier]
    log_rank: LogRank
    pairs: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """Each group's patients, events, and median months with 95% limits."""
        rows = [
            (name, curve.n_patients, curve.n_events, *asdict(curve.median).values())
            for name, curve in self.curves.items()
        ]
        return pd.DataFrame(rows, columns=["group", "patients", "events", "median", "low", "high"])

    def summary(self) -> dict[str, Any]:
        return {
            "where": self.where or None,
            "log_rank_p": self.log_rank.p_value,
            "by_permutation": self.log_rank.permutation_p_value is not None,
            "groups": self.table.to_dict("records"),
            "pairs": self.pairs.to_dict("records"),
        }


def survival_by_group(
    follow_up: pd.DataFrame, labels: pd.Series, where: str, seed: int
) -> GroupSurvival | None:
    """From `time` and `event` by patient. None without events, or without two groups."""
    data = follow_up.join(labels.rename("group"), how="inner")
    columns = data["time"], data["event"], data["group"]
    if data["group"].nunique() < 2 or not data["event"].any():
        return None
    curves = {
        str(name): kaplan_meier(own["time"], own["event"])
        for name, own in data.groupby("group", observed=True)
    }
    tests = log_rank(*columns, seed=seed), pairwise_log_rank(*columns, seed=seed)
    return GroupSurvival(where, curves, *tests)
