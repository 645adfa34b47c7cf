"""Making the arms alike, by weighting and by matching, and how well that went."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr

from moltwin.arrays import Floats, Mask
from moltwin.benefit.matching import match_nearest
from moltwin.benefit.overlap import Overlap
from moltwin.benefit.propensity import inverse_weights, standardised_differences
from moltwin.benefit.trial import Trial
from moltwin.errors import some

BALANCED = 0.1  # standard deviations
CRUDE, WEIGHTED, MATCHED = "crude", "weighted", "matched"

_BY_CHANCE = 0.001
_FAR = 0.25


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
    def of(cls, trial: Trial, overlap: Overlap, names: list[str]) -> Self:
        arm, propensity, inside = trial.arm, overlap.propensity(trial.x), overlap.holds(trial.x)
        weights = {CRUDE: np.ones(len(trial))}
        if not trial.randomised:
            share = arm[inside].mean()
            stable = inverse_weights(propensity, arm, 1e-6) * np.where(arm, share, 1 - share)
            pairs = match_nearest(logit(propensity[inside]), arm[inside])
            matched = np.bincount(np.flatnonzero(inside)[pairs.ravel()], minlength=len(trial))
            weights |= {WEIGHTED: stable * inside, MATCHED: matched.astype(float)}
        differences = {n: standardised_differences(trial.x, arm, w) for n, w in weights.items()}
        balance = pd.DataFrame(differences, pd.Index(names, name="covariate"))
        return cls(propensity, inside, weights, balance, _notes(trial, balance))

    @property
    def adjusted(self) -> Floats:
        """The weights under which the arms can be compared."""
        return self.weights.get(WEIGHTED, self.weights[CRUDE])

    @property
    def alike(self) -> Mask:
        """The patients whose arms can be compared with no weights."""
        return self.weights.get(MATCHED, self.weights[CRUDE]) > 0


def _notes(trial: Trial, balance: pd.DataFrame) -> list[str]:
    if not trial.randomised:
        noise = (1 / trial.arm.sum() + 1 / (~trial.arm).sum()) ** 0.5
        far = balance.index[balance[WEIGHTED].abs() > max(_FAR, 4 * noise)]
        note = (
            f"After weighting, the arms still differ by over {_FAR} SDs in {some(far)}, so the "
            "estimates lean on the models of the outcome."
        )
        return [note] if len(far) else []
    arm = (trial.arm - trial.arm.mean()) / trial.arm.std()
    z = arm @ trial.x / np.maximum(trial.x.std(axis=0), 1e-9) / np.sqrt(len(arm))
    unequal = balance.index[2 * ndtr(-np.abs(z)) * len(z) < _BY_CHANCE]
    note = (
        f"The arms differ in {some(unequal)} by more than randomisation explains. Unless every "
        "patient was randomised, leave out --randomised."
    )
    return [note] if len(unequal) else []
