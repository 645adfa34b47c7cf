"""Choosing the route and the size from held-out scores. The nested estimate repeats just this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats
from moltwin.models.calibration import Calibration, platt, standardiser
from moltwin.models.survival.curves import Curves, calibrate
from moltwin.stats.intervals import Z_95, half_width
from moltwin.stats.metrics import HeldOut, merit, tally

RULES = ("plateau", "best", "knee", "one-se")
# Correlations. On the broad route every marker adds a little, too little for a curve to show.
_THE_SAME = 0.99
_ALIKE = (_THE_SAME, 0.95)  # by route
_AS_GOOD = 0.002
# Where the routes score alike, the broad one does better on new patients; but it only imitates the
# full model, so the sparse one needs no margin once it is ahead of that too.
_SPARSE_MARGIN = 0.02
_COMPARED = 4  # of the largest sizes, where a broad panel that is padded with noise falls behind
_CLEARLY = 1.645  # standard errors


@dataclass(frozen=True)
class Choice:
    """A place in `ROUTES`, and the place among the sizes that each of `RULES` picks."""

    route: int
    steps: dict[str, int]


def choose(
    scores: Floats, full: Floats, sizes: Sequence[int], held_out: HeldOut, metric: str
) -> Choice:
    """`scores` are routes x the allowed `sizes` x held-out entries; `full` are the full model's."""
    merits = np.array([merit(metric, own, held_out) for own in scores]).clip(min=0)
    broad, sparse = merits[:, -_COMPARED:].mean(axis=1)
    bar = np.clip(merit(metric, full[None], held_out)[0], broad, broad + _SPARSE_MARGIN)
    route = int(sparse > bar)
    curve, own = merits[route], scores[route]
    best = int(curve.argmax())
    residuals = tally(metric, own, held_out).residuals
    (error,), paired = (
        _errors(r, held_out) for r in (residuals[[best]], residuals - residuals[-1])
    )
    # The point furthest above the line from guessing, with no marker, to the best at the cap.
    knee = np.argmax(curve - max(curve[best] - 0.5, 0) * np.array(sizes) / sizes[-1])
    within = int(np.argmax(curve >= curve[best] - error))
    steps = _plateau(own, curve, paired, _ALIKE[route]), best, int(knee), within
    return Choice(route, dict(zip(RULES, steps, strict=True)))


def _errors(residuals: Floats, held_out: HeldOut) -> Floats:
    return np.asarray(np.nan_to_num(half_width(residuals, held_out, pairwise=True)) / Z_95)


def _plateau(scores: Floats, curve: Floats, errors: Floats, enough: float) -> int:
    """The first panel whose scores are the largest one's, or are like them and do as well as any.

    Likeness needs no outcomes, so it guards against a peak of the curve that is only luck. It is
    not asked of a panel that beats the largest clearly, given the `errors` of the differences.
    """
    centred = scores - scores.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1)
    likeness = centred @ centred[-1] / (lengths * lengths[-1]).clip(min=1e-12)
    smooth = np.convolve(np.pad(curve, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    alike = (likeness >= enough) | (smooth - curve[-1] > _CLEARLY * errors)
    as_good = alike & (smooth >= smooth[alike].max(initial=0) - _AS_GOOD)
    return int(np.argmax(as_good | (likeness >= _THE_SAME)))


def _repeats(held_out: HeldOut) -> float:
    return len(held_out.patients) / len(np.unique(held_out.patients))


def calibration_of(scores: Floats, held_out: HeldOut) -> Calibration:
    """For a yes-or-no outcome."""
    own = standardiser(scores)
    return own.then(
        platt(own.apply(scores), held_out.labels, held_out.weights / _repeats(held_out))
    )


def calibrated(scores: Floats, held_out: HeldOut, *, timed: bool) -> Calibration | Curves:
    if timed:
        return calibrate(scores, *held_out.follow_up, _repeats(held_out))
    return calibration_of(scores, held_out)
