"""An analyte's table as arrays, parsed once for all folds. Nothing here is learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from moltwin.arrays import Indices, Mask, Singles
from moltwin.cohort import cells
from moltwin.cohort.tables import all_numbers
from moltwin.prepare.normals import Normals
from moltwin.storage.objects import require, storable
from moltwin.tasks.strips import by_strip

Levels = dict[str, list[str]]

_MIN_PATIENTS_PER_LEVEL = 2


@storable("column_forms")
@dataclass(frozen=True)
class Forms:
    """The columns that are not plain numbers."""

    stages: list[str]
    texts: list[str]
    orders: dict[str, list[str]]  # ordered pandas categoricals, lowest level first

    def check(self) -> None:
        names = [*self.stages, *self.texts, *self.orders]
        require(len(set(names)) == len(names), "column forms")

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        forms = cls([], [], {})
        for name in table.columns[[dtype.kind not in "fiu" for dtype in table.dtypes]]:
            column = table[name]
            if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
                forms.orders[name] = [cells.category(level) for level in column.cat.categories]
            elif (form := cells.form_of(column)) != "number":
                (forms.stages if form == "stage" else forms.texts).append(name)
        return forms

    def only(self, columns: list[str]) -> Self:
        wanted = set(columns)
        return type(self)(
            [name for name in self.stages if name in wanted],
            [name for name in self.texts if name in wanted],
            {name: order for name, order in self.orders.items() if name in wanted},
        )


@dataclass(frozen=True, eq=False)
class Readings:
    forms: Forms
    names: list[str]
    numbers: Singles  # `names` x patients
    texts: Mapping[str, NDArray[Any]]
    present: Mask
    normals: Normals | None = None
    batches: NDArray[Any] | None = None  # each patient's, or "" if unknown

    @classmethod
    def of(cls, table: pd.DataFrame, patients: pd.Index, forms: Forms, place: str) -> Self:
        rows = patients.get_indexer(table.index)
        if (rows < 0).any():
            table, rows = table[rows >= 0], rows[rows >= 0]
        texts = {
            name: cells.categories(table[name]).reindex(patients, fill_value="").to_numpy(dtype=str)
            for name in forms.texts
        }
        if forms.stages or forms.texts or forms.orders:
            table = table.drop(columns=forms.texts)
            for name in forms.stages:
                table[name] = cells.as_numbers(table[name], "stage", place)
            for name, order in forms.orders.items():
                ranks = {level: float(rank) for rank, level in enumerate(order)}
                table[name] = cells.categories(table[name]).map(ranks).astype(float)
        given = all_numbers(table, place).to_numpy().T
        numbers = np.full((len(given), len(patients)), np.nan, dtype=np.float32)

        def copy(part: slice) -> Mask:
            numbers[part, rows] = given[part]
            return np.asarray(~np.isnan(numbers[part]).all(axis=0))

        present = np.any([*by_strip(copy, numbers.shape), *(t != "" for t in texts.values())], 0)
        return cls(forms, list(table.columns), numbers, texts, present)

    def levels_among(self, patients: Indices) -> Levels:
        """Each text column's categories. One that a single patient has could identify them."""
        levels = {}
        for name, texts in self.texts.items():
            values, counts = np.unique(texts[patients], return_counts=True)
            levels[name] = values[(counts >= _MIN_PATIENTS_PER_LEVEL) & (values != "")].tolist()
        return levels

    def expanded(self, levels: Levels) -> Singles:
        """The numbers, then an indicator for each level. An unknown category is missing."""
        blocks = [self.numbers]
        for name, known in levels.items():
            matches = np.array(known, dtype=str)[:, None] == self.texts[name]
            blocks.append(np.where(matches.any(axis=0), matches, np.nan).astype(np.float32))
        return np.concatenate(blocks) if levels else self.numbers

    def features(self, levels: Levels) -> list[tuple[str, str]]:
        """The column and the level, if any, behind each row of `expanded`."""
        indicators = [(name, level) for name, known in levels.items() for level in known]
        return [*((name, "") for name in self.names), *indicators]
