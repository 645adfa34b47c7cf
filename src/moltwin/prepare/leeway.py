"""Alignment on few reference features, which must not blur the samples that need none.

A panel can afford ten reference features. Their own variation then enters every marker, and where
samples already share a scale, that costs more than the alignment gains.
"""

from dataclasses import dataclass, replace

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.prepare.alignment import Alignment
from moltwin.prepare.conversion import Conversion, fit_conversion
from moltwin.prepare.preparation import Preparation, prepare, training_of
from moltwin.prepare.readings import Readings
from moltwin.prepare.recipes import Adaptive
from moltwin.storage.objects import require, storable

# Corrections, as multiples of the usual one: none is made up to the first, and all from the second.
_IGNORED, _MADE = 2.5, 4.0
_ENOUGH_TO_JUDGE = 200  # features


@storable("alignment_with_leeway")
@dataclass(frozen=True, eq=False)
class Leeway(Alignment):
    """Aligns only the samples whose correction would be far larger than is `usual` in training."""

    usual: float

    def check(self) -> None:
        super().check()
        require(self.usual > 0, "alignment")

    def shares(self, reference: Singles) -> Floats:
        """How much of each sample's correction is made, from none to all."""
        sizes = _corrections(self.levels, *super().lines(reference)) / self.usual
        return np.asarray(np.interp(sizes, [_IGNORED, _MADE], [0.0, 1.0]))

    def lines(self, reference: Singles) -> tuple[Floats, Floats]:
        (slope, intercept), share = super().lines(reference), self.shares(reference)
        return 1 + share * (slope - 1), share * intercept


def _corrections(levels: Floats, slope: Floats, intercept: Floats) -> Floats:
    """The root mean square of how far each sample's reference features would move."""
    shift = levels.mean() - (levels.mean() - intercept) / slope
    return np.asarray(np.hypot(shift, (1 - 1 / slope) * levels.std()))


def prepare_with_leeway(readings: Readings, train: Indices, adaptive: Adaptive) -> Preparation:
    """As `prepare`, but with `Leeway` if aligning makes the training patients' features noisier."""
    raw = training_of(readings, train)[0].values
    recipe = adaptive.recipe(raw)
    if recipe.depth:  # amounts must be divided by their depth, however roughly it is known
        return prepare(readings, train, recipe)
    conversion = fit_conversion(raw, recipe)
    if not (alignment := conversion.alignment):
        return prepare(readings, train, replace(recipe, align=False))
    sizes = _corrections(alignment.levels, *alignment.lines(raw[conversion.reference]))
    usual = float(np.sqrt(np.nanmean(sizes**2)))
    if not (usual > 0 and _blurs(raw, conversion)):
        return prepare(readings, train, recipe)
    plain = prepare(readings, train, replace(recipe, align=False))
    leeway = Leeway(alignment.levels, alignment.floor, alignment.logarithm, usual)
    attached = replace(plain.conversion, reference=conversion.reference, alignment=leeway)
    return replace(plain, conversion=attached)


def _blurs(raw: Singles, conversion: Conversion) -> bool:
    """Whether most features vary more with the alignment than without."""
    rows = np.setdiff1d(np.flatnonzero(np.isfinite(raw).any(axis=1)), conversion.reference)
    rows = rows[:: max(1, len(rows) // _ENOUGH_TO_JUDGE)]
    own = conversion.take(rows)
    aligned, plain = own.apply(raw, rows), replace(own, alignment=None).apply(raw, rows)
    spreads = np.ma.masked_invalid([aligned, plain]).var(axis=2)
    return bool((spreads[0] > spreads[1]).mean() > 0.5)
