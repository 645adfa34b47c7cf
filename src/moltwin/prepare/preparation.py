"""One analyte's fitted preparation: within a fold, and as part of a saved model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from moltwin.arrays import Indices, Mask, Singles
from moltwin.cohort import FittedDerivation
from moltwin.prepare.readings import Forms, Levels, Readings
from moltwin.prepare.recipes import Recipe
from moltwin.prepare.scaling import Scaling, fit_scaling
from moltwin.storage.objects import require, storable


@storable("analyte_input")
@dataclass(frozen=True, eq=False)
class AnalyteInput:
    """How a saved model gets its features from one analyte. Features are (column, level) pairs."""

    columns: list[str]
    feature_levels: list[str]
    forms: Forms
    levels: Levels
    scaling: Scaling
    derivation: FittedDerivation | None

    def check(self) -> None:
        require(len(self.columns) == len(self.feature_levels) == len(self.scaling.kept), "features")
        require(self.forms == self.forms.only(self.columns), "column forms")
        require(list(self.levels) == self.forms.texts, "levels")
        for column, level in zip(self.columns, self.feature_levels, strict=True):
            require(level in self.levels.get(column, [""]), "levels")

    @property
    def names(self) -> list[str]:
        pairs = zip(self.columns, self.feature_levels, strict=True)
        return [f"{column}={level}" if level else column for column, level in pairs]

    def read(self, table: pd.DataFrame, patients: pd.Index, place: str) -> Readings:
        return Readings.of(table[list(dict.fromkeys(self.columns))], patients, self.forms, place)

    def transform(self, readings: Readings, present: Mask) -> Singles:
        rows = {feature: row for row, feature in enumerate(readings.features(self.levels))}
        wanted = zip(self.columns, self.feature_levels, strict=True)
        scaling = replace(self.scaling, kept=np.array([rows[f] for f in wanted], dtype=np.intp))
        return scaling.apply(readings.expanded(self.levels), np.arange(len(present)), present)


@dataclass(frozen=True, eq=False)
class Preparation:
    readings: Readings
    levels: Levels
    scaling: Scaling
    derivation: FittedDerivation | None

    def transform(self, patients: Indices) -> Singles:
        expanded = self.readings.expanded(self.levels)
        return self.scaling.apply(expanded, patients, self.readings.present)

    def detached(self, used: Indices) -> AnalyteInput:
        """Just what the features at `used` need, with no patient's data."""
        scaling = self.scaling.take(used)
        features = self.readings.features(self.levels)
        columns = [features[row][0] for row in scaling.kept]
        forms = self.readings.forms.only(columns)
        return AnalyteInput(
            columns,
            [features[row][1] for row in scaling.kept],
            forms,
            {name: self.levels[name] for name in forms.texts},
            replace(scaling, kept=np.arange(len(used))),
            self.derivation,
        )


def prepare(
    readings: Readings, train: Indices, recipe: Recipe, derivation: FittedDerivation | None = None
) -> Preparation:
    """Fit on those of the `train` patients who had the assay."""
    assayed = train[readings.present[train]]
    levels = readings.levels_among(assayed)
    scaling = fit_scaling(readings.expanded(levels), assayed, recipe)
    return Preparation(readings, levels, scaling, derivation)
