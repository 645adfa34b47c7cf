"""Judging a rule on patients that it was not learned from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.advice import (
    ALL,
    NONE,
    Following,
    FollowingInTime,
    advice_interaction,
    effect_curve,
    policy_values,
)
from moltwin.benefit.comparison import Comparison
from moltwin.benefit.contrasts import Estimate, arm_benefit, columns, hazard_ratio
from moltwin.benefit.covariates import label
from moltwin.benefit.default.nuisance import Nuisance
from moltwin.benefit.design import CRUDE, Design
from moltwin.benefit.endpoints import Endpoint, conflict_among, endpoint_table, other_endpoints
from moltwin.benefit.evidence import Evidence
from moltwin.benefit.subgroups import FALSE_DISCOVERIES, subgroup_table
from moltwin.benefit.trial import Trial
from moltwin.stats.intervals import Interval

ROBUST = "doubly robust"

# Each pair of folds meets twice, once either way round, which can double a ranking's variance.
_ACROSS_FOLDS = 2**0.5
_UNADJUSTED = 0.25  # of the confounding that the models removed, which they may also have missed


@dataclass(frozen=True, eq=False)
class Advice:
    """Each patient's benefit and arm by a rule that never saw them.

    Out of fold, there is a rule for each of `folds`, and `interaction_p` has been found with them.
    """

    benefit: Floats
    advised: Mask
    folds: Indices
    interaction_p: float | None = None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """All but the crude effect is of the patients inside the overlap.

    Attributes
    ----------
    effects
        The average benefit of arm 1, by each way of comparing the arms.
    following, in_time
        Followers of the advice against the rest: by the outcome, and by time to an event.
    policies
        The mean outcome under the rule, under arm 1 and under arm 0.
    curve, area
        The rank-weighted effect curve, and the area under it.
    endpoints
        The average benefit by the outcome, and then by the cohort's other endpoints.
    """

    design: Design
    evidence: Evidence
    effects: pd.DataFrame
    following: Following
    in_time: FollowingInTime | None
    policies: pd.DataFrame
    curve: pd.DataFrame
    area: Interval
    subgroups: pd.DataFrame
    endpoints: pd.DataFrame

    @classmethod
    def of(
        cls,
        comparison: Comparison,
        trial: Trial,
        design: Design,
        nuisance: Nuisance,
        advice: Advice,
        covariates: Mapping[str, pd.DataFrame],
    ) -> Self:
        """`covariates` are the tables as they were measured, with a row for each patient."""
        inside, measure = design.inside, comparison.measure
        judged, weights = trial.take(inside), design.adjusted[inside]
        effects, advised = nuisance.benefit_scores[inside], advice.advised[inside]
        widening = 1.0 if advice.interaction_p is None else _ACROSS_FOLDS
        folds = advice.folds[inside]
        curve, area = effect_curve(effects, advice.benefit[inside], folds, widening)
        if (interaction_p := advice.interaction_p) is None:
            interaction_p = area.p_value if area.value > 0 and area.error > 0 else 1.0

        doubt, hazards = _for_confounding(judged, effects), measure.kind == "survival"
        average = Estimate.mean(effects).widened(doubt).interval
        own = Endpoint(measure, comparison.study.outcome, np.arange(len(trial)), trial, average)
        others = other_endpoints(comparison, design.adjusted)
        policies = policy_values(judged, nuisance.scores[:, inside], advised, doubt)
        gains = policies.filter(like="gain").T
        over_all, over_none = (Interval(*gains[name].tolist()) for name in (ALL, NONE))
        conflict = conflict_among(own, others)
        tables = {name: table[inside] for name, table in covariates.items()}
        return cls(
            design,
            Evidence(len(judged), float(interaction_p), average, over_all, over_none, conflict),
            _effects(trial, design, average, hazards=hazards),
            Following.of(
                judged, advised, weights, advice_interaction(effects, advised, folds, widening)
            ),
            _in_time([own, *others], design, advice.advised),
            policies,
            curve,
            area.interval,
            subgroup_table(tables, judged, effects, weights if hazards else None),
            endpoint_table(own, others, inside),
        )

    @property
    def interaction_p(self) -> float:
        return self.evidence.interaction_p

    @property
    def average(self) -> Interval:
        return self.evidence.average

    @property
    def crude(self) -> Interval:
        return Interval(*self.effects[["benefit", "low", "high"]].T[CRUDE].tolist())

    @property
    def modifiers(self) -> list[str]:
        """The `leads`, if the effect varies at all. One null cohort in eight has some."""
        return self.leads if self.evidence.varies else []

    @property
    def leads(self) -> list[str]:
        """The covariates whose subgroups differ, at the false discovery rate."""
        table = self.leading_subgroups(len(self.subgroups))
        return list(table["name"][table["q_value"] < FALSE_DISCOVERIES].unique())

    def leading_subgroups(self, count: int) -> pd.DataFrame:
        """The rows of so many covariates, with the `name` of each."""
        table = self.subgroups
        names = pd.Index(list(map(label, table["analyte"], table["covariate"])), dtype=object)
        return table.assign(name=names)[names.isin(names.unique()[:count])]


def _for_confounding(trial: Trial, effects: Floats) -> float:
    """How much wider the average's interval must be, as the models miss some confounding.

    That bias shrinks as they learn, so it counts as no more than one standard error.
    """
    average = Estimate.mean(effects)
    removed = abs(arm_benefit(trial, np.ones(len(trial))).value - average.value)
    if trial.randomised or not (removed > 0 and average.error > 0):
        return 1.0
    return float(np.hypot(1, min(_UNADJUSTED * removed / average.error, 1)))


def _effects(trial: Trial, design: Design, average: Interval, *, hazards: bool) -> pd.DataFrame:
    rows = {}
    for name, weights in design.weights.items():
        row = {
            "patients": np.count_nonzero(weights),
            **columns(arm_benefit(trial, weights).interval),
        }
        ratio = columns(hazard_ratio(trial, trial.arm, weights), "hazard_ratio") if hazards else {}
        rows[name] = row | ratio
    rows[ROBUST] = {"patients": design.inside.sum(), **columns(average)}
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="comparison"))


def _in_time(endpoints: list[Endpoint], design: Design, advised: Mask) -> FollowingInTime | None:
    """By the first endpoint that is a time to an event, as the paper judges its yes-or-no rule."""
    for each in endpoints:
        if each.measure.kind == "survival" and (kept := design.inside[each.rows]).any():
            rows, unit = each.rows[kept], each.measure.time_unit
            arrays = advised[rows], design.adjusted[rows], design.alike[rows]
            return FollowingInTime.of(each.name, unit, each.trial.take(kept), *arrays)
    return None
