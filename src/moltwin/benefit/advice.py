"""How patients fared who followed a rule's advice, and what following it would gain."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.contrasts import (
    FEWEST,
    Estimate,
    arm_benefit,
    columns,
    group_mean,
    hazard_ratio,
    sign_of,
)
from moltwin.benefit.default.stacking import centred
from moltwin.benefit.trial import Trial
from moltwin.stats.intervals import Interval
from moltwin.stats.kaplan_meier import KaplanMeier, kaplan_meier

RULE, ALL, NONE = "follow the rule", "treat all", "treat none"

_SHARES = np.linspace(0.1, 1, 19)


@dataclass(frozen=True, eq=False)
class Following:
    """`groups` has a row for each arm advised, with the followers' gain over the others.

    Attributes
    ----------
    reduction
        The weighted risk reduction: those gains, averaged by the number advised each arm.
    interaction_p
        Whether the benefit of arm 1 differs between those advised it and the others.
    """

    groups: pd.DataFrame
    reduction: Interval
    interaction_p: float

    @classmethod
    def of(cls, trial: Trial, advised: Mask, weights: Floats, interaction_p: float) -> Self:
        rows, total = [], Estimate(0.0, np.zeros(len(trial)))
        for arm in (0, 1):
            group, had = advised == arm, trial.arm == arm
            gain = arm_benefit(trial, weights * group) * (2 * arm - 1)
            # A group too small to judge counts as no gain, so that it cannot flatter the rule.
            if not np.isnan(gain.value):
                total += gain * float(group.mean())
            rows.append(
                {
                    "advised": arm,
                    "followed": int((group & had).sum()),
                    "did_not": int((group & ~had).sum()),
                    "followed_mean": group_mean(trial, weights * (group & had)).value,
                    "did_not_mean": group_mean(trial, weights * (group & ~had)).value,
                    **columns(gain.interval, "gain"),
                }
            )
        return cls(pd.DataFrame(rows), total.interval, interaction_p)


def advice_interaction(effects: Floats, advised: Mask, folds: Indices, widening: float) -> float:
    """The p value that the doubly robust `effects` differ by the arm advised; NaN if few differ.

    Patients are compared within their fold. A fold is advised the arm that did better in the
    others, which near a tie is the one that did worse in it.
    """
    leaning, effects = centred(np.stack([advised, effects]), np.ones(len(folds)), folds)
    if leaning @ leaning < 2 * FEWEST:
        return np.nan
    return Estimate.mean(leaning * effects).widened(widening).p_value


@dataclass(frozen=True, eq=False)
class FollowingInTime:
    """The same by time to an event. Hazard ratios are of the followers against the others.

    `hazard_ratios` and `curves` are by the arm advised; the curves are of the followers and then
    of the others.
    """

    event: str
    time_unit: str
    hazard_ratio: Interval
    hazard_ratios: list[Interval]
    curves: dict[int, list[KaplanMeier]]

    @classmethod
    def of(
        cls, event: str, time_unit: str, trial: Trial, advised: Mask, weights: Floats, drawn: Mask
    ) -> Self:
        """Only the `drawn` patients are in the curves, which have no weights."""
        assert trial.event is not None
        followed, curves = trial.arm == advised, {}
        for arm in (0, 1):
            groups = [drawn & (advised == arm) & side for side in (followed, ~followed)]
            if all(rows.any() for rows in groups):
                curves[arm] = [kaplan_meier(trial.y[rows], trial.event[rows]) for rows in groups]
        ratios = [hazard_ratio(trial, followed, weights * (advised == arm)) for arm in (0, 1)]
        overall = hazard_ratio(trial, followed, weights, advised)
        return cls(event, time_unit, overall, ratios, curves)


def policy_values(
    trial: Trial, scores: Floats, advised: Mask, widening: float = 1.0
) -> pd.DataFrame:
    """The mean outcome under each policy, and the rule's gain over it.

    `scores` is arms x patients, and doubly robust.
    """
    policies = {RULE: np.where(advised, scores[1], scores[0]), ALL: scores[1], NONE: scores[0]}
    means = {name: Estimate.mean(values).widened(widening) for name, values in policies.items()}
    rows = [
        columns(mean.interval, "value")
        | columns(((means[RULE] - mean) * sign_of(trial)).interval, "gain")
        for mean in means.values()
    ]
    return pd.DataFrame(rows, pd.Index(list(means), name="policy"))


def effect_curve(
    effects: Floats, benefit: Floats, folds: Indices, widening: float
) -> tuple[pd.DataFrame, Estimate]:
    """How much more than the average each top share gains, and the area under that curve.

    This is the targeting operator characteristic of Yadlowsky et al. (JASA, 2025). Patients are
    ranked within their fold, since folds' rules differ, and tied patients share their places.
    """
    ranks = pd.Series(-benefit).groupby(folds)
    size = ranks.transform("size").to_numpy()
    start, end = (ranks.rank("min").to_numpy() - 1) / size, ranks.rank("max").to_numpy() / size
    excess = effects - effects.mean()
    rows = []
    for share in _SHARES:
        among = np.clip((share - start) / (end - start), 0, 1)
        extra = Estimate.mean((among / share - 1) * excess).widened(widening)
        rows.append(columns(extra.interval, "extra"))
    # The mean over a patient's places of -log(place) - 1, which integrates the curve.
    weights = (start * np.log(np.maximum(start, 1e-300)) - end * np.log(end)) / (end - start)
    curve = pd.DataFrame(rows, pd.Index(_SHARES.round(2), name="share"))
    return curve, Estimate.mean(weights * excess).widened(widening)
