"""Making the arms alike, by weighting and by matching, and how well that went."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from moltwin.arrays import Floats, Mask
from moltwin.benefit.comparison import Comparison
from moltwin.benefit.covariates import Covariates
from moltwin.benefit.imbalance import BY_CHANCE
from moltwin.benefit.matching import match_nearest
from moltwin.benefit.overlap import RARE, Overlap
from moltwin.benefit.propensity import (
    fit_propensity,
    imbalance_p,
    inverse_weights,
    standardised_differences,
)
from moltwin.benefit.setting import Setting
from moltwin.benefit.trial import Trial
from moltwin.cohort import CLINICAL
from moltwin.errors import some

BALANCED = 0.1  # standard deviations
CRUDE, WEIGHTED, MATCHED = "crude", "weighted", "matched"

_FAR = 0.25
# With the usual 0.2, greedy pairs all lean one way, by enough to bias a large cohort's comparison.
_CALIPER = 0.05


@dataclass(frozen=True, eq=False)
class Compared:
    """The `trial` has the setting's columns and then the covariates', as do `overlap` and `names`.

    `by_covariates` is the overlap whatever the setting, which is the one for new patients.
    """

    setting: Setting
    trial: Trial
    overlap: Overlap
    names: list[str]
    by_covariates: Overlap
    notes: list[str]

    @classmethod
    def of(cls, comparison: Comparison, covariates: Covariates, x: Floats) -> Self:
        owners = list(covariates.columns.get_level_values("covariate"))
        setting = Setting.of(comparison, covariates.needs.get(CLINICAL, []))
        overlap = own = Overlap.of(comparison, owners, x)
        trial = comparison.trial(setting.before(x))
        if len(setting):
            overlap = Overlap.of(comparison, [*setting.owners, *owners], trial.x)
        notes = [limit.in_words(covariates, comparison.arms) for limit in own.limits]
        names = [*setting.names, *covariates.names]
        return cls(setting, trial, overlap, names, own, [*notes, *setting.notes])


@dataclass(frozen=True, eq=False)
class Design:
    """`weights` has, for each way of comparing the arms, each patient's weight.

    `balance` is covariates x those ways. After randomisation there is only the crude one.
    """

    propensity: Floats
    inside: Mask
    weights: dict[str, Floats]
    balance: pd.DataFrame
    notes: list[str]

    @classmethod
    def of(cls, compared: Compared, prognosis: Floats) -> Self:
        """`prognosis` is each patient's expected outcome, from models that never saw them."""
        trial, overlap, names = compared.trial, compared.overlap, compared.names
        arm, propensity, inside = trial.arm, overlap.propensity(trial.x), overlap.holds(trial.x)
        weights = {CRUDE: np.ones(len(trial))}
        if not trial.randomised:
            adjusted = np.zeros((2, len(trial)))
            adjusted[:, inside] = _balanced(arm[inside], propensity[inside], prognosis[inside])
            weights |= {WEIGHTED: adjusted[0], MATCHED: adjusted[1]}
        differences = {n: standardised_differences(trial.x, arm, w) for n, w in weights.items()}
        balance = pd.DataFrame(differences, pd.Index(names, name="covariate"))
        return cls(propensity, inside, weights, balance, _notes(trial, weights, balance))

    @property
    def adjusted(self) -> Floats:
        """The weights under which the arms can be compared."""
        return self.weights.get(WEIGHTED, self.weights[CRUDE])

    @property
    def alike(self) -> Mask:
        """The patients whose arms can be compared with no weights."""
        return self.weights.get(MATCHED, self.weights[CRUDE]) > 0


def _balanced(arm: Mask, propensity: Floats, prognosis: Floats) -> Floats:
    """Stabilised weights, and who is matched.

    A propensity that is linear in the covariates leaves their curves and products unbalanced. Those
    bias a comparison only through the prognosis, so the chance of arm 1 is refitted with it.
    """
    scores, share = np.column_stack([logit(propensity), prognosis]), arm.mean()
    log_odds = fit_propensity(scores, arm).predict(scores)
    inverse = inverse_weights(expit(log_odds), arm, RARE * min(share, 1 - share))
    matched = np.bincount(match_nearest(log_odds, arm, _CALIPER).ravel(), minlength=len(arm))
    return np.stack([inverse * np.where(arm, share, 1 - share), matched])


def _notes(trial: Trial, weights: dict[str, Floats], balance: pd.DataFrame) -> list[str]:
    if not trial.randomised:
        arms = [weights[WEIGHTED][rows] for rows in (trial.arm, ~trial.arm)]
        noise = sum(own @ own / own.sum() ** 2 for own in arms) ** 0.5
        far = balance.index[balance[WEIGHTED].abs() > max(_FAR, 4 * noise)]
        note = (
            f"After weighting, the arms still differ by over {_FAR} SDs in {some(far)}, so the "
            "estimates lean on the models of the outcome."
        )
        return [note] if len(far) else []
    unequal = balance.index[imbalance_p(trial.x, trial.arm) * len(balance) < BY_CHANCE]
    note = (
        f"The arms differ in {some(unequal)} by more than randomisation explains. Unless every "
        "patient was randomised, leave out --randomised."
    )
    return [note] if len(unequal) else []
