"""Held-out stages against TNM: concordance, AUC at one to three years, and log-rank tests."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask
from moltwin.cohort.resampling import Plan
from moltwin.errors import InputError
from moltwin.staging.derivation import SYSTEMS, Derived, Patients
from moltwin.stats.cut_point import log_rank_scores
from moltwin.stats.horizons import MIN_FOLLOWED
from moltwin.stats.intervals import metric_intervals, paired_difference
from moltwin.stats.log_rank import pairwise_log_rank
from moltwin.stats.metrics import HeldOut

HORIZONS = (12, 24, 36)
METRICS = ("c_index", *(f"auc_{months}m" for months in HORIZONS))
COMPARED = SYSTEMS[:2]

_COLUMNS = ["metric", "system", "estimate", "low", "high", "gain", "gain_low", "gain_high"]


@dataclass(frozen=True, eq=False)
class Trial:
    """An entry for each patient in each repeat, staged by a system derived without them."""

    held_out: HeldOut
    ranks: Floats  # SYSTEMS x entries: the middle of the stage's share of the range 0 to 1

    @classmethod
    def of(cls, patients: Patients, plan: Plan, derived: Sequence[Derived]) -> Self:
        tests = [plan.test(split) for split in plan.splits]
        ranks = [
            (own.stages(rows) + 0.5) / (own.tables.max(axis=(1, 2, 3))[:, None] + 1)
            for own, rows in zip(derived, tests, strict=True)
        ]
        rows, folds = np.concatenate(tests), np.repeat(range(len(tests)), [*map(len, tests)])
        labels, share = patients.event[rows].astype(float), 1 / (plan.n_folds - 1)
        held_out = HeldOut(rows, folds, labels, np.ones(len(rows)), share, patients.time[rows])
        return cls(held_out if plan.ranks_within_folds else held_out.pooled(), np.hstack(ranks))

    def stages(self, n_stages: int) -> Indices:
        """Each patient's stage in the first repeat, from 1, spread over `n_stages`."""
        first = np.unique(self.held_out.patients, return_index=True)[1]
        stages: Indices = (self.ranks[0, first] * n_stages).astype(np.intp) + 1
        return stages

    def compare(self, among: Mask) -> pd.DataFrame:
        """A row for each metric and system. `gain` is the fitted stages' lead over that system.

        A horizon with too few events before it, or patients after it, has no rows.
        """
        entries = among[self.held_out.patients]
        held_out, ranks = self.held_out.take(entries), self.ranks[:, entries]
        outcomes = {METRICS[0]: held_out}
        for name, months in zip(METRICS[1:], HORIZONS, strict=True):
            with suppress(InputError):
                outcome = held_out.at(months)
                if len(set(outcome.patients[outcome.labels == 1])) >= MIN_FOLLOWED:
                    outcomes[name] = outcome
        rows = []
        for name, outcome in outcomes.items():
            metric = "auc" if outcome.horizons else name
            intervals = metric_intervals(metric, ranks, outcome)
            for system, own, interval in zip(SYSTEMS, ranks, intervals, strict=True):
                gain = astuple(paired_difference(metric, ranks[0], own, outcome))
                rows.append((name, system, *interval, *(gain if system != SYSTEMS[0] else ())))
        return pd.DataFrame(rows, columns=_COLUMNS)


def pairs_of_stages(staged: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Log-rank tests between each system's stages, from `time`, `event` and a column for each.

    A pair is `in_order` if the higher stage has more events than expected.
    """
    time, event = staged["time"].to_numpy(), staged["event"].to_numpy(bool)
    rows = []
    for system in COMPARED:
        stages = staged[system].to_numpy()
        tests = pairwise_log_rank(time, event, stages, seed=seed)
        for lower, higher, *test in tests.itertuples(index=False):
            rows.append(
                (system, lower, higher, *test, in_order(time, event, stages, lower, higher))
            )
    return pd.DataFrame(rows, columns=["system", *tests.columns, "in_order"])


def in_order(time: Floats, event: Mask, stages: Indices, lower: object, higher: object) -> bool:
    pair = (stages == lower) | (stages == higher)
    scores = log_rank_scores(time[pair], event[pair])
    return bool((scores - scores.mean())[stages[pair] == higher].sum() > 0)
