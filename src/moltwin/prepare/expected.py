"""What a saved model remembers of an analyte's scale, so as to convert or refuse another."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Mask
from moltwin.cohort import Analyte
from moltwin.cohort.scales import AMOUNTS, BEYOND_ANY_LOG, CALLS, judge_scale
from moltwin.cohort.tables import all_numbers
from moltwin.errors import InputError, some
from moltwin.prepare.alignment import MIN_FEATURES
from moltwin.prepare.amounts import depth_of
from moltwin.prepare.recipes import ABUNDANCES, SPECTRA, Adaptive
from moltwin.prepare.scaling import MAD_TO_SD
from moltwin.storage.objects import require, storable

_log = logging.getLogger(__name__)

_WORDS = {
    "counts": "counts",
    "linear": "amounts that were not logged",
    "log": "logarithms or z-scores",
    "fraction": "fractions from 0 to 1",
    "discrete": "whole-number levels",
}
_CENTRED = "centre on zero, as z-scores and ratios do but training did not"
_MANY = 10  # columns, enough that one patient's biology does not move them all
_WELL_ABOVE_ZERO = 4.0  # a usual log2 level, which no z-score has for its median
# A patient's median distance from training, in robust SDs: too far for anyone, and for most.
_FAR, _FAR_FOR_MOST = 4.0, 2.0
_SEVERAL = 5
_SMALL, _LEAST_LIKENESS = 2.0, 0.25


@storable("expected_scale")
@dataclass(frozen=True, eq=False)
class Expected:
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

    @classmethod
    def of(cls, analyte: Analyte, columns: list[str], *, aligned: bool = False) -> Self | None:
        """None where the columns need not share a scale, as in a clinical table."""
        if analyte.kind in ("clinical", "pathology") or not columns:
            return None
        scale = analyte.scale or judge_scale(analyte.table, analyte.kind)
        if analyte.kind == "other":
            recipe = Adaptive(analyte.kind, scale).recipe(analyte.table.to_numpy().T)
            if not recipe.log_base:
                return None
        table = analyte.table[columns]
        typical = _medians(table.to_numpy().T)
        spread = MAD_TO_SD * _medians(np.abs(table.to_numpy() - typical).T)
        values = table.to_numpy()[table.to_numpy() > 0]
        whole = float(np.mean(values == values.round())) if len(values) else 1.0
        typical, spread = np.nan_to_num(typical), np.nan_to_num(spread)
        return cls(analyte.kind, scale, columns, typical, spread, whole, aligned)

    @property
    def converts(self) -> bool:
        """Whether counts, TPM and their logarithms can all stand for each other."""
        return self.aligned and self.kind == "rna"

    def matched(self, analyte: Analyte) -> Analyte:
        """The analyte with logarithms taken or undone, patient by patient, as in training."""
        if not self.converts:
            self.require(analyte)
            return analyte
        table = all_numbers(analyte.table.reindex(columns=self.columns), analyte.source)
        values = table.to_numpy(copy=True)
        logged = self._logged(values, analyte.scale)
        mistyped = logged[:, None] & (values > BEYOND_ANY_LOG)
        unlogged = 10 * _count(mistyped) > _count(values == values)
        if self.scale in AMOUNTS or np.median(np.abs(self.typical)) > _SMALL:
            centred = _centred(values) | self._shapeless(values)
            self._refuse(analyte, _CENTRED, _if_most(analyte, centred, centred))
            if analyte.scale:
                self._refuse(analyte, "are too large for the logarithms declared", unlogged)
        if self.scale in AMOUNTS:
            values[mistyped] = np.nan
            values[logged] = np.exp2(values[logged]) - 1
            values = values.clip(min=0)
        else:
            values[~logged] = self._as_logs(values[~logged].clip(min=0))
        converted = pd.DataFrame(values, table.index, table.columns)
        return replace(analyte, table=converted.filter(analyte.table.columns), scale=None)

    def _as_logs(self, amounts: Floats) -> Floats:
        """At the training depth, since the added one would otherwise tie the result to the unit."""
        upper = self.typical >= np.median(self.typical)
        levels = np.exp2(self.typical[upper].clip(1, BEYOND_ANY_LOG)) - 1
        depth = depth_of(amounts[:, upper].T.astype(np.float32), levels)
        return np.asarray(np.log2(1 + amounts / np.nan_to_num(depth, nan=1.0)[:, None]))

    def _shapeless(self, values: Floats) -> Mask:
        """Small values that do not follow the features' levels, as extreme z-scores are."""
        ranks = pd.DataFrame(values).rank(axis=1).to_numpy()
        usual = pd.DataFrame(np.where(values == values, self.typical, np.nan)).rank(axis=1)
        known = _count(values == values)
        gaps = np.nansum((ranks - usual.to_numpy()) ** 2, axis=1)
        unrelated = 6 * gaps > (1 - _LEAST_LIKENESS) * known * (known**2 - 1)  # Spearman's formula
        small = _medians(np.abs(values)) < _SMALL
        return np.asarray(unrelated & (known >= MIN_FEATURES / 2) & small)

    def _logged(self, values: Floats, declared: str | None) -> Mask:
        if declared:
            return np.full(len(values), declared not in AMOUNTS)
        large = _count(values > BEYOND_ANY_LOG)
        if self.scale not in AMOUNTS:
            return np.asarray(large < np.maximum(2, 0.02 * _count(values == values)))
        # The amounts of a small or shallow table could pass for logarithms.
        usual = np.where(values == values, self.typical, 0)
        due = _count(usual > BEYOND_ANY_LOG)
        lacking = (due >= _SEVERAL) | (usual > 4 * BEYOND_ANY_LOG).any(axis=1)
        mistyped = due >= _MANY  # then one large value is no sign of amounts
        return np.asarray(lacking & (large <= mistyped) & (_count(np.floor(values) < values) > 0))

    @property
    def stand_ins(self) -> dict[str, float]:
        """Values for absent columns, where a gap would be read as too little to detect."""
        return dict(zip(self.columns, self.typical, strict=True)) if self.kind in SPECTRA else {}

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
        if not comparable or self._is_centred or varying.sum() < _SEVERAL:
            return np.zeros(len(values), dtype=bool)
        distances = np.abs(values - self.typical)[:, varying] / self.spread[varying]
        distance = np.where(_count(distances == distances) < _SEVERAL, 0, _medians(distances))
        if len(values) < _SEVERAL:
            return distance > _FAR
        return _if_most(analyte, distance > _FAR_FOR_MOST, distance > _FAR)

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
        known = _count(values == values)
        nonzero, fractional = _count(np.abs(values) > 0), _count(np.floor(values) < values)
        if self.kind in CALLS or (self.kind, self.scale) == ("cnv", "discrete"):
            if self.whole == 1:
                yield "are not whole numbers", 2 * fractional > nonzero
        elif self.scale == "fraction":
            if self.kind == "methylation" or len(self.columns) >= _MANY:
                yield "lie outside 0 to 1", 2 * _count((values < 0) | (values > 1)) > known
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
        dwarfed = usual > np.where(known < _MANY, 100, 20) * np.maximum(total, 1)
        small = (fractional > 0) & (_count(values > BEYOND_ANY_LOG) == 0)
        negative = (values < 0) @ (self.typical > 0).astype(float)
        signed = (negative >= 3) & (3 * negative > known)
        yield "look like logarithms or z-scores", (dwarfed & small) | signed
        if self.kind in SPECTRA:  # no depth takes up a change of unit
            found = (values > 0) & (self.typical > 0)
            ratios = np.divide(values, self.typical, out=np.full(values.shape, np.nan), where=found)
            far = np.abs(np.log(_medians(ratios))) > np.log(50)
            yield (
                "are over 50 times the usual size, or under a 50th",
                far & (_count(found) >= _MANY),
            )

    def _other_counts(
        self, nonzero: Floats, fractional: Floats, declared: str | None
    ) -> Iterator[tuple[str, Mask]]:
        if self.scale == "counts" and self.whole == 1 and declared != "counts":
            sign = "are not whole (if they are estimated counts, declare the scale as 'counts')"
            yield sign, 4 * fractional > nonzero
        if self.scale == "linear" and self.whole < 0.5 and declared != "linear":
            sign = "look like raw counts (if they are rounded, declare the scale as 'linear')"
            yield sign, (fractional == 0) & (nonzero >= 2 * _MANY)

    def _not_logs(self, values: Floats, known: Floats) -> Iterator[tuple[str, Mask]]:
        large = _count(values > np.maximum(BEYOND_ANY_LOG, 4 * self.typical))
        positive = _count(values < 0) == 0
        centred = self._is_centred
        enough = np.maximum(0.05 * known, 5 if centred else np.minimum(5, known // 2 + 1))
        yield "look like counts or intensities, not logged", positive & (large >= enough)
        many = known >= _MANY
        if centred:
            yield "are all far above zero", many & positive & (_medians(values) > _WELL_ABOVE_ZERO)
        elif np.median(self.typical) > _WELL_ABOVE_ZERO:
            yield _CENTRED, _centred(values)


def _if_most(analyte: Analyte, shown: Mask, named: Mask) -> Mask:
    """A few degraded samples look as if on another scale, and must not cost the others theirs."""
    if shown.mean() > 0.5:
        return shown
    if named.any():
        message = "%s: the values of %s are unlike any in training, so doubt their risks."
        _log.warning(message, analyte.source, some(analyte.table.index[named]))
    return np.zeros_like(shown)


def _centred(values: Floats) -> Mask:
    known = _count(values == values)
    return (known >= _MANY) & (_medians(np.abs(values)) < 1) & (5 * _count(values < 0) > known)


def _count(cells: Mask) -> Floats:
    return np.asarray(cells.sum(axis=1), dtype=float)


def _medians(values: Floats) -> Floats:
    return pd.DataFrame(values).median(axis=1).to_numpy()
