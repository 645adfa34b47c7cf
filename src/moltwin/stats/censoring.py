"""Weights that let patients with known outcomes stand in for those lost to follow-up."""

import numpy as np

from moltwin.arrays import Floats, Mask


def still_followed(
    time: Floats, event: Mask, before: Floats, counts: Floats | None = None
) -> Floats:
    """The Kaplan-Meier chance of being uncensored just before each of the times in `before`.

    Where a death and a censoring share a time, the death comes first. `counts`, all above zero, are
    how many patients each stands for.
    """
    counts, order = np.ones(len(time)) if counts is None else counts, np.argsort(time)
    lost_at, place = np.unique(time[~event], return_inverse=True)
    lost = np.bincount(place, counts[~event], len(lost_at))
    later = _from_each_on(counts[order])[np.searchsorted(time[order], lost_at, side="right")]
    curve = np.concatenate([[1.0], np.cumprod(later / (later + lost))])
    return curve[np.searchsorted(lost_at, before, side="left")]


def _from_each_on(values: Floats) -> Floats:
    """The sums of the tails, down to the empty one."""
    return np.append(values[::-1].cumsum()[::-1], 0.0)


def horizon_labels(time: Floats, event: Mask, horizon: float) -> Floats:
    """1 for an event by the horizon, 0 for none, NaN where follow-up ended earlier."""
    return np.where(event & (time <= horizon), 1.0, np.where(time >= horizon, 0.0, np.nan))


def horizon_weights(
    time: Floats, event: Mask, horizon: float, counts: Floats | None = None
) -> Floats:
    """Inverse probability of censoring weights; zero where the label is unknown."""
    known = ~np.isnan(horizon_labels(time, event, horizon))
    weights = np.zeros(len(time))
    weights[known] = 1 / still_followed(time, event, np.minimum(time[known], horizon), counts)
    return weights


def allow_for_weights(
    influence: Floats, time: Floats, event: Mask, horizon: float, counts: Floats | None = None
) -> Floats:
    """Patients' influence on a weighted estimate, given that they also shape `horizon_weights`.

    A censored patient hands their weight to those who remain, and with it their mean influence.
    See Blanche et al. (Statistics in Medicine, 2013).
    """
    order = np.lexsort((~event, time))
    lost = (~event & (time < horizon))[order]
    counts = np.ones(len(time)) if counts is None else counts[order]
    _, first, place = np.unique(time[order][lost], return_index=True, return_inverse=True)
    start = np.flatnonzero(lost)[first]
    remaining = _from_each_on(counts)[start]
    mean = _from_each_on(influence[order])[start] / remaining
    gained, steps = np.zeros(len(time)), np.zeros(len(time))
    gained[lost] = mean[place]
    steps[start] = mean * np.bincount(place, counts[lost], len(start)) / remaining
    total: Floats = influence + (counts * (gained - steps.cumsum()))[np.argsort(order)]
    return total
