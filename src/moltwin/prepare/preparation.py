"""One analyte's fitted preparation: within a fold, and as part of a saved model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from moltwin.arrays import Indices, Mask, Singles
from moltwin.cohort import FittedDerivation
from moltwin.prepare.conversion import Conversion, Training, fit_steps
from moltwin.prepare.readings import Forms, Levels, Readings
from moltwin.prepare.recipes import Adaptive, Recipe
from moltwin.prepare.scaling import Scaling
from moltwin.prepare.sieve import Sieve
from moltwin.storage.objects import require, storable
from moltwin.tasks.strips import taken


@storable("analyte_input")
@dataclass(frozen=True, eq=False)
class AnalyteInput:
    """How a saved model gets its features from one analyte. Features are (column, level) pairs.

    It `reads` their columns, and those of the `reference` genes that give a sample's scale.
    """

    columns: list[str]
    feature_levels: list[str]
    reference: list[str]
    forms: Forms
    levels: Levels
    conversion: Conversion
    scaling: Scaling
    derivation: FittedDerivation | None

    def check(self) -> None:
        require(len(self.columns) == len(self.feature_levels) == len(self.scaling.kept), "features")
        require(self.forms == self.forms.only(self.columns), "column forms")
        require(list(self.levels) == self.forms.texts, "levels")
        for column, level in zip(self.columns, self.feature_levels, strict=True):
            require(level in self.levels.get(column, [""]), "levels")
        self.conversion.check_width(len(self.columns))
        require(len(self.reference) == len(self.conversion.reference), "reference genes")
        require(self.levels.keys().isdisjoint(self.reference), "reference genes")

    @property
    def names(self) -> list[str]:
        return feature_names(list(zip(self.columns, self.feature_levels, strict=True)))

    @property
    def reads(self) -> list[str]:
        return list(dict.fromkeys(self.columns + self.reference))

    def read(self, table: pd.DataFrame, patients: pd.Index, place: str) -> Readings:
        """A patient whose scale cannot be told counts as lacking the analyte."""
        readings = Readings.of(table.reindex(columns=self.reads), patients, self.forms, place)
        if not self.reference:
            return readings
        reference = readings.numbers[pd.Index(readings.names).get_indexer(pd.Index(self.reference))]
        return replace(readings, present=readings.present & self.conversion.tells(reference))

    def transform(self, readings: Readings, present: Mask) -> Singles:
        rows = {feature: row for row, feature in enumerate(readings.features(self.levels))}
        wanted = zip(self.columns, self.feature_levels, strict=True)
        scaling = replace(self.scaling, kept=np.array([rows[f] for f in wanted], dtype=np.intp))
        reference = np.array([rows[gene, ""] for gene in self.reference], dtype=np.intp)
        conversion = replace(self.conversion, reference=reference)
        values, everyone = readings.expanded(self.levels), np.arange(len(present))
        return conversion.scaled(scaling, values, everyone, present, readings.batches)


@dataclass(frozen=True, eq=False)
class Preparation:
    readings: Readings
    levels: Levels
    conversion: Conversion
    scaling: Scaling
    derivation: FittedDerivation | None

    def transform(self, patients: Indices, out: Singles | None = None) -> Singles:
        readings, values = self.readings, self.readings.expanded(self.levels)
        present, batches = readings.present, readings.batches
        return self.conversion.scaled(self.scaling, values, patients, present, batches, out)

    def detached(self, used: Indices) -> AnalyteInput:
        """Just what the features at `used` need, with no patient's data."""
        scaling, conversion = self.scaling.take(used), self.conversion.take(used)
        features = self.readings.features(self.levels)
        columns = [features[row][0] for row in scaling.kept]
        forms = self.readings.forms.only(columns)
        return AnalyteInput(
            columns,
            [features[row][1] for row in scaling.kept],
            [features[row][0] for row in conversion.reference],
            forms,
            {name: self.levels[name] for name in forms.texts},
            replace(conversion, reference=np.arange(len(conversion.reference))),
            replace(scaling, kept=np.arange(len(used))),
            self.derivation,
        )


def feature_names(features: list[tuple[str, str]]) -> list[str]:
    return [f"{column}={level}" if level else column for column, level in features]


def training_of(readings: Readings, train: Indices) -> tuple[Training, Levels]:
    """Those of the `train` patients who had the assay, and the categories among them."""
    assayed = train[readings.present[train]]
    levels = readings.levels_among(assayed)
    values = whole = readings.expanded(levels)
    if not np.array_equal(assayed, np.arange(whole.shape[1])):
        values = taken(whole, assayed)
    batches = None if readings.batches is None else readings.batches[assayed]
    normals = readings.normals and readings.normals.among(train)
    return Training(values, assayed, normals, batches, spare=values is not whole), levels


def prepare(
    readings: Readings,
    train: Indices,
    recipe: Recipe | Adaptive,
    derivation: FittedDerivation | None = None,
) -> Preparation:
    """Fit on those of the `train` patients who had the assay."""
    training, levels = training_of(readings, train)
    recipe = recipe if isinstance(recipe, Recipe) else recipe.recipe(training.values)
    conversion, scaling = fit_steps(training, recipe, Sieve(len(training.values)))
    return Preparation(readings, levels, conversion, scaling, derivation)
