"""One-to-one matching on the propensity's logit, without replacement.

A match is an array of pairs x 2: the row of a patient in arm 1, then that of their control.
"""

from bisect import bisect_left
from typing import Literal

import numpy as np

from moltwin.arrays import Floats, Indices, Mask

_NEIGHBOURS = 15
_ROUNDS = 100


def match_nearest(
    logit: Floats,
    arm: Mask,
    caliper: float | None = 0.2,
    order: Literal["largest", "data"] = "largest",
) -> Indices:
    """Greedy matching as in MatchIt: each patient in turn takes the nearest control that is left.

    `caliper` is in standard deviations of the logit. `largest` starts with the hardest to match.
    """
    width = np.inf if caliper is None else caliper * float(np.std(logit, ddof=1))
    treated, controls = np.flatnonzero(arm), np.flatnonzero(~arm)
    if order == "largest":
        treated = treated[np.argsort(-logit[treated], kind="stable")]
    left = sorted(zip(logit[controls].tolist(), controls.tolist(), strict=True))
    pairs = []
    for patient, value in zip(treated.tolist(), logit[treated].tolist(), strict=True):
        if not left:
            break
        at = bisect_left(left, (value,))
        if at == len(left) or (at and value - left[at - 1][0] <= left[at][0] - value):
            at = bisect_left(left, (left[at - 1][0],))
        if abs(left[at][0] - value) <= width:
            pairs.append((patient, left.pop(at)[1]))
    return np.array(sorted(pairs), dtype=np.intp).reshape(-1, 2)


def match_by_nomination(logit: Floats, arm: Mask, width: float = 0.12) -> Indices:
    """The A-STEP paper's matching, which keeps the pairs that are within `width` logits.

    In each of 100 rounds, patients in arm 1 nominate the closest control among their 15 nearest
    unmatched neighbours, and a control goes to the closest nominator.
    """
    left = np.argsort(logit, kind="stable")
    found = [np.empty((0, 2), np.intp)]
    for _ in range(_ROUNDS):
        treated, controls = left[arm[left]], left[~arm[left]]
        if not (len(treated) and len(controls)):
            break
        own, theirs = logit[treated], logit[controls]
        nearest = theirs[np.searchsorted((theirs[1:] + theirs[:-1]) / 2, own)]
        closer = np.searchsorted(own, own + np.abs(nearest - own))
        closer -= np.searchsorted(own, own - np.abs(nearest - own), side="right")
        # Equal controls share their nominators out, or a round would pair only one of them.
        first, last = np.searchsorted(theirs, nearest), np.searchsorted(theirs, nearest, "right")
        choice = controls[first + np.arange(len(own)) % (last - first)]
        nominators = np.argsort(np.abs(nearest - own), kind="stable")
        nominators = nominators[closer[nominators] <= _NEIGHBOURS]
        winners = nominators[np.unique(choice[nominators], return_index=True)[1]]
        found.append(np.column_stack([treated[winners], choice[winners]]))
        left = left[~np.isin(left, found[-1])]
    pairs = np.concatenate(found)
    kept: Indices = pairs[np.abs(logit[pairs[:, 0]] - logit[pairs[:, 1]]) <= width]
    return kept[np.argsort(kept[:, 0])]
