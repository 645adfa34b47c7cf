"""Each patient's time lived before the horizon, with what censoring hides filled in.

This is the doubly robust transformation of Rubin and van der Laan (2007). Its mean given the arm
and covariates is the restricted mean survival if the model of death or that of censoring is right.
"""

import numpy as np

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.default.additive import fit_additive
from moltwin.benefit.default.parts import screen
from moltwin.benefit.trial import Trial
from moltwin.stats.follow_up import baseline_hazard

_GRID = np.linspace(0, 1, 40)
_LEAST_FOLLOWED = 0.05  # nobody stands in for more than twenty patients
_LEAST_EVENTS = 20  # to look for covariates that change a hazard
_MOST_RATIO = 4  # an extreme covariate must not give one patient a runaway weight


def restricted(trial: Trial) -> tuple[Floats, Mask, Mask]:
    """Times cut at the horizon, who died before it, and who was lost before it."""
    assert trial.event is not None
    assert trial.horizon is not None
    early = trial.y < trial.horizon
    return np.minimum(trial.y, trial.horizon), trial.event & early, ~trial.event & early


def relative_hazards(trial: Trial, train: Indices, test: Indices) -> Floats:
    """(Of death, of censoring) x `test` patients, each against the average of their own arm."""
    time, died, lost = restricted(trial)
    hazards = np.ones((2, len(test)))
    for row, ended in enumerate((died[train], lost[train])):
        if not lost.any() or ended.sum() < _LEAST_EVENTS:
            continue
        exposure = np.empty(len(train))
        for arm in (trial.arm[train], ~trial.arm[train]):
            times, total = baseline_hazard(time[train][arm], ended[arm], np.zeros(arm.sum()))
            exposure[arm] = np.r_[0, total][times.searchsorted(time[train][arm], "right")] + 1e-6
        columns = screen(trial.x, train, ended - exposure)
        model = fit_additive(trial.x[np.ix_(train, columns)], ended / exposure, exposure, "log")
        hazards[row] = model.predict(trial.x[np.ix_(test, columns)])
    return np.clip(hazards, 1 / _MOST_RATIO, _MOST_RATIO)


def time_lived(trial: Trial, hazards: Floats) -> Floats:
    """`hazards` holds every patient's `relative_hazards`."""
    lived, died, lost = restricted(trial)
    assert trial.horizon is not None
    for arm in (trial.arm, ~trial.arm):
        if lost[arm].any():
            lived[arm] = _filled(lived[arm], died[arm], lost[arm], hazards[:, arm], trial.horizon)
    return lived


def _filled(time: Floats, died: Mask, lost: Mask, hazards: Floats, horizon: float) -> Floats:
    marks = [
        np.quantile(time[some], _GRID, method="nearest") for some in (died, lost) if some.any()
    ]
    grid = np.unique(np.concatenate([[0, horizon], *marks]))
    steps = np.arange(len(grid) - 1)[:, None]
    # Step k runs from grid[k] to grid[k + 1]. Censoring moves to the nearest start of a step.
    left_at = ((grid[:-1] + grid[1:]) / 2).searchsorted(time)
    last = np.where(lost, left_at - 1, np.maximum(grid.searchsorted(time) - 1, 0))
    followed, leaving = steps <= last, lost & (steps == left_at)
    dying = died & (steps == last)

    def passes(ending: Mask, at_risk: Mask, hazard: Floats) -> Floats:
        base = ending.sum(axis=1) / np.maximum(at_risk @ hazard, 1e-300)
        chances: Floats = np.maximum(1 - base[:, None] * hazard, 0)
        return chances

    staying = np.cumprod(passes(leaving, followed | leaving, hazards[1]), axis=0)
    surviving = passes(dying, followed, hazards[0])
    # What a patient alive at the start of each step is expected to reach.
    expected = np.full((len(grid), len(time)), float(horizon))
    for k in range(len(grid) - 2, -1, -1):
        middle = (grid[k] + grid[k + 1]) / 2
        expected[k] = middle + surviving[k] * (expected[k + 1] - middle)
    news = np.where(dying, time, expected[1:]) - expected[:-1]
    filled: Floats = expected[0] + (followed * news / np.maximum(staying, _LEAST_FOLLOWED)).sum(
        axis=0
    )
    return filled


def hazard_ratio_shape(trial: Trial, expected: Floats) -> Floats:
    """How much a small hazard ratio changes the time lived, by the time `expected`."""
    time, died, _ = restricted(trial)
    times, total = baseline_hazard(time, died, np.zeros(len(time)))
    widths = np.diff(np.r_[0, times, trial.horizon])
    hazard = np.exp(np.linspace(5, -5, 61))[:, None] * np.r_[0, total]
    lived, slope = np.exp(-hazard) @ widths, (hazard * np.exp(-hazard)) @ widths
    return np.asarray(np.interp(expected, lived, slope))
