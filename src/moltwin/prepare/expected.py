"""What a saved model remembers of an analyte's scale, so as to convert new patients to it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Mask
from moltwin.cohort import Analyte
from moltwin.cohort.scales import AMOUNTS, BEYOND_ANY_LOG, judge_scale
from moltwin.cohort.tables import all_numbers
from moltwin.prepare.alignment import MIN_FEATURES
from moltwin.prepare.amounts import depth_of
from moltwin.prepare.guard import (
    CENTRED,
    MANY,
    SEVERAL,
    Guard,
    centre_on_zero,
    if_most,
    row_counts,
    row_medians,
)
from moltwin.prepare.recipes import SPECTRA, Adaptive
from moltwin.prepare.scaling import MAD_TO_SD
from moltwin.storage.objects import storable
from moltwin.tasks.strips import by_strip

_SMALL, _LEAST_LIKENESS = 2.0, 0.25


def _summary(features: Floats) -> Floats:
    """Each row's median, its robust SD, and how many values are positive, and also whole."""
    typical, positive = row_medians(features), features > 0
    spread = MAD_TO_SD * row_medians(np.abs(features - typical[:, None]))
    whole = positive & (features == features.round())
    return np.stack([typical, spread, row_counts(positive), row_counts(whole)])


@storable("expected_scale")
@dataclass(frozen=True, eq=False)
class Expected(Guard):
    """Converts what can be converted, and leaves the rest to be refused."""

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
        table = analyte.table.to_numpy().T
        rows = analyte.table.columns.get_indexer(pd.Index(columns))
        parts = by_strip(lambda part: _summary(table[rows[part]]), (len(rows), table.shape[1]))
        typical, spread, positive, integral = np.concatenate(parts, axis=1)
        whole = float(integral.sum() / positive.sum()) if positive.any() else 1.0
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
        unlogged = 10 * row_counts(mistyped) > row_counts(values == values)
        if self.scale in AMOUNTS or np.median(np.abs(self.typical)) > _SMALL:
            centred = centre_on_zero(values) | self._shapeless(values)
            self._refuse(analyte, CENTRED, if_most(analyte, centred, centred))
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
        known = row_counts(values == values)
        gaps = np.nansum((ranks - usual.to_numpy()) ** 2, axis=1)
        unrelated = 6 * gaps > (1 - _LEAST_LIKENESS) * known * (known**2 - 1)  # Spearman's formula
        small = row_medians(np.abs(values)) < _SMALL
        return np.asarray(unrelated & (known >= MIN_FEATURES / 2) & small)

    def _logged(self, values: Floats, declared: str | None) -> Mask:
        if declared:
            return np.full(len(values), declared not in AMOUNTS)
        large = row_counts(values > BEYOND_ANY_LOG)
        if self.scale not in AMOUNTS:
            return np.asarray(large < np.maximum(2, 0.02 * row_counts(values == values)))
        # The amounts of a small or shallow table could pass for logarithms.
        usual = np.where(values == values, self.typical, 0)
        due = row_counts(usual > BEYOND_ANY_LOG)
        lacking = (due >= SEVERAL) | (usual > 4 * BEYOND_ANY_LOG).any(axis=1)
        mistyped = due >= MANY  # then one large value is no sign of amounts
        return np.asarray(
            lacking & (large <= mistyped) & (row_counts(np.floor(values) < values) > 0)
        )

    @property
    def stand_ins(self) -> dict[str, float]:
        """Values for absent columns, where a gap would be read as too little to detect."""
        return dict(zip(self.columns, self.typical, strict=True)) if self.kind in SPECTRA else {}
