"""Refusing new patients whose values are plainly not on a model's training scale."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.cohort import Analyte
from moltwin.cohort.scales import AMOUNTS, BEYOND_ANY_LOG, CALLS
from moltwin.cohort.tables import all_numbers
from moltwin.errors import InputError, some
from moltwin.prepare.alignment import MIN_FEATURES
from moltwin.prepare.recipes import ABUNDANCES, SPECTRA
from moltwin.storage.objects import require

_log = logging.getLogger(__name__)

_WORDS = {
    "counts": "counts",
    "linear": "amounts that were not logged",
    "log": "logarithms or z-scores",
    "fraction": "fractions from 0 to 1",
    "discrete": "whole-number levels",
}
CENTRED = "centre on zero, as z-scores and ratios do but training did not"
MANY = 10  # columns, enough that one patient's biology does not move them all
_WELL_ABOVE_ZERO = 4.0  # a usual log2 level, which no z-score has for its median
# A patient's median distance from training, in robust SDs: too far for anyone, and for most.
_FAR, _FAR_FOR_MOST = 4.0, 2.0
SEVERAL = 5


@dataclass(frozen=True, eq=False)
class Guard:
    """The `typical` training value of each column read, and its robust `spread`.

    `whole` is the share of values that are whole, and `aligned` says that the model puts each
    sample on the training scale itself.
    """

    kind: str
    scale: str
    columns: list[str]
    typical: Floats
    spread: Floats
    whole: float
    aligned: bool

    def check(self) -> None:
        require(self.scale in _WORDS and self.typical.shape == (len(self.columns),), "scale")
        require(self.spread.shape == self.typical.shape, "scale")
        require(len(set(self.columns)) == len(self.columns), "columns")

    def require(self, analyte: Analyte) -> None:
        """Refuse patients who are plainly on another scale."""
        if self.kind not in CALLS and self._contradicts(analyte.scale):
            raise InputError(f"{analyte.source} is declared as {analyte.scale!r}. {self._remedy}")
        values = all_numbers(analyte.table.reindex(columns=self.columns), analyte.source).to_numpy()
        for sign, shown in self._signs(values, analyte.scale):
            self._refuse(analyte, sign, shown)
        if (foreign := self._foreign(analyte, values)).any():
            raise InputError(
                f"{analyte.source}: the values of {some(analyte.table.index[foreign], 3)} lie far "
                "from all training patients', as from another platform, and the model has no "
                "reference features to align them by. Fit it on a table of "
                f"{MIN_FEATURES} or more features, or on z-scores made within each cohort."
            )

    @property
    def _remedy(self) -> str:
        return (
            f"The model was trained on {_WORDS[self.scale]}. "
            "Give values on the training scale, or fit a model on this one."
        )

    def _refuse(self, analyte: Analyte, sign: str, shown: Mask) -> None:
        if shown.any():
            patients = some(analyte.table.index[shown], 3)
            raise InputError(f"{analyte.source}: the values of {patients} {sign}. {self._remedy}")

    def _foreign(self, analyte: Analyte, values: Floats) -> Mask:
        varying = self.spread > 0
        comparable = self.kind in ABUNDANCES and self.scale == "log" and not self.aligned
        if not comparable or self._is_centred or varying.sum() < SEVERAL:
            return np.zeros(len(values), dtype=bool)
        distances = np.abs(values - self.typical)[:, varying] / self.spread[varying]
        distance = np.where(row_counts(distances == distances) < SEVERAL, 0, row_medians(distances))
        if len(values) < SEVERAL:
            return distance > _FAR
        return if_most(analyte, distance > _FAR_FOR_MOST, distance > _FAR)

    @property
    def _is_centred(self) -> bool:
        """As z-scores are, whose tails may be very long."""
        return bool(np.abs(self.typical).mean() < 1)

    def _contradicts(self, declared: str | None) -> bool:
        if declared is None or self.kind == "cnv":
            return False
        if self.kind == "rna" and (self.scale, declared) == ("counts", "linear"):
            return True
        return "log" in (self.scale, declared) and (self.scale in AMOUNTS or declared in AMOUNTS)

    def _signs(self, values: Floats, declared: str | None) -> Iterator[tuple[str, Mask]]:
        """Each sign of another scale, and the patients (rows) who show it."""
        known = row_counts(values == values)
        nonzero, fractional = row_counts(np.abs(values) > 0), row_counts(np.floor(values) < values)
        if self.kind in CALLS or (self.kind, self.scale) == ("cnv", "discrete"):
            if self.whole == 1:
                yield "are not whole numbers", 2 * fractional > nonzero
        elif self.scale == "fraction":
            if self.kind == "methylation" or len(self.columns) >= MANY:
                yield "lie outside 0 to 1", 2 * row_counts((values < 0) | (values > 1)) > known
        elif self.scale in AMOUNTS:
            yield from self._not_amounts(values, known, fractional)
            if self.kind not in SPECTRA:
                yield from self._other_counts(nonzero, fractional, declared)
        elif self.kind in ABUNDANCES:
            yield from self._not_logs(values, known)

    def _not_amounts(
        self, values: Floats, known: Floats, fractional: Floats
    ) -> Iterator[tuple[str, Mask]]:
        usual, total = (values == values) @ self.typical, np.nansum(np.abs(values), axis=1)
        dwarfed = usual > np.where(known < MANY, 100, 20) * np.maximum(total, 1)
        small = (fractional > 0) & (row_counts(values > BEYOND_ANY_LOG) == 0)
        negative = (values < 0) @ (self.typical > 0).astype(float)
        signed = (negative >= 3) & (3 * negative > known)
        yield "look like logarithms or z-scores", (dwarfed & small) | signed
        if self.kind in SPECTRA:  # no depth takes up a change of unit
            found = (values > 0) & (self.typical > 0)
            ratios = np.divide(values, self.typical, out=np.full(values.shape, np.nan), where=found)
            far = np.abs(np.log(row_medians(ratios))) > np.log(50)
            yield (
                "are over 50 times the usual size, or under a 50th",
                far & (row_counts(found) >= MANY),
            )

    def _other_counts(
        self, nonzero: Floats, fractional: Floats, declared: str | None
    ) -> Iterator[tuple[str, Mask]]:
        if self.scale == "counts" and self.whole == 1 and declared != "counts":
            sign = "are not whole (if they are estimated counts, declare the scale as 'counts')"
            yield sign, 4 * fractional > nonzero
        if self.scale == "linear" and self.whole < 0.5 and declared != "linear":
            sign = "look like raw counts (if they are rounded, declare the scale as 'linear')"
            yield sign, (fractional == 0) & (nonzero >= 2 * MANY)

    def _not_logs(self, values: Floats, known: Floats) -> Iterator[tuple[str, Mask]]:
        large = row_counts(values > np.maximum(BEYOND_ANY_LOG, 4 * self.typical))
        positive = row_counts(values < 0) == 0
        centred = self._is_centred
        enough = np.maximum(0.05 * known, 5 if centred else np.minimum(5, known // 2 + 1))
        yield "look like counts or intensities, not logged", positive & (large >= enough)
        many = known >= MANY
        if centred:
            # A few logarithms may be negative, but about half of all z-scores are.
            lopsided = 2 * row_counts(values < 0) < known - 2 * np.sqrt(known)
            yield "lie far above zero", many & lopsided & (row_medians(values) > _WELL_ABOVE_ZERO)
        elif np.median(self.typical) > _WELL_ABOVE_ZERO:
            yield CENTRED, centre_on_zero(values)


def if_most(analyte: Analyte, shown: Mask, named: Mask) -> Mask:
    """A few degraded samples look as if on another scale, and must not cost the others theirs."""
    if shown.mean() > 0.5:
        return shown
    if named.any():
        message = "%s: the values of %s are unlike any in training, so doubt their risks."
        _log.warning(message, analyte.source, some(analyte.table.index[named]))
    return np.zeros_like(shown)


def centre_on_zero(values: Floats) -> Mask:
    known = row_counts(values == values)
    return (
        (known >= MANY) & (row_medians(np.abs(values)) < 1) & (5 * row_counts(values < 0) > known)
    )


def row_counts(cells: Mask) -> Floats:
    return np.asarray(cells.sum(axis=1), dtype=float)


def row_medians(values: Floats) -> Floats:
    """NaN for a row of gaps. Sorting is several times faster than `nanmedian`."""
    ordered, known = np.sort(values, axis=1), (values == values).sum(axis=1)
    if not ordered.size:
        return np.full(len(values), np.nan)
    rows = np.arange(len(values))
    return np.asarray((ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2)
