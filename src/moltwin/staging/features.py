"""The morphological features that Mor may be made of, as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.cohort import CLINICAL
from moltwin.cohort.names import first_named, plain
from moltwin.errors import InputError, some
from moltwin.staging.columns import Columns, read_cells, read_strictly
from moltwin.staging.spellings import MORPHOLOGY, presence
from moltwin.storage.objects import require, storable

_FORMS = ("finding", "presence", "number", "stage", "levels")


@storable("mor_feature")
@dataclass(frozen=True)
class Feature:
    """One of the usual findings, such as `lvi`, or any column. Two `levels` are coded 0 and 1."""

    name: str
    form: str
    levels: list[str]

    def check(self) -> None:
        require(self.form in _FORMS and (self.name in MORPHOLOGY or not self.is_usual), "feature")

    @property
    def is_usual(self) -> bool:
        return self.form == "finding"

    def read(self, column: pd.Series, place: str) -> pd.Series:
        if self.is_usual or self.form == "presence":
            _, read, expected = MORPHOLOGY[self.name if self.is_usual else "lvi"]
            return read_strictly(column, read, expected, place)
        if self.form == "levels":
            codes = {level: float(code) for code, level in enumerate(self.levels)}
            return read_strictly(column, codes.get, " or ".join(self.levels), place)
        form: cells.Form = "stage" if self.form == "stage" else "number"
        return pd.Series(cells.as_numbers(column, form, place), column.index)

    def find(self, columns: Columns) -> pd.Series | None:
        """Its values, or None if the cohort has no such column."""
        if self.is_usual:
            values = columns.values(self.name)
            return values if self.name in columns.used else None
        for name in (self.name, self.name.partition(".")[2]):
            if name and (column := columns.get(name)) is not None:
                return self.read(column, columns.cohort.source)
        return None


def choose_features(
    columns: Columns, names: Sequence[str], barred: Mapping[str, str]
) -> list[Feature]:
    """The features `names`, or else the usual findings that are there and not `barred`."""
    usual = {name: [str(column.name) for column in columns.of(name)] for name in MORPHOLOGY}
    if not names:
        stated = [name for name in usual if columns.values(name).count()]
        names = [name for name in stated if not barred.keys() & usual[name]]
    chosen: dict[str, Feature] = {}
    for name in names:
        table = first_named(columns.tables.keys() - {CLINICAL}, [plain(name)])
        if usual.get(plain(name)):
            found, read = [Feature(plain(name), "finding", [])], usual[plain(name)]
        elif table:
            found, read = [Feature(f"{table}.{c}", "number", []) for c in columns.tables[table]], []
        else:
            column = columns.require(name)
            same = [key for key, own in usual.items() if column.name in own]
            found = [Feature(same[0], "finding", []) if same else _described(column)]
            read = [str(column.name)]
        for each in barred.keys() & read:
            raise InputError(
                f"{each!r} cannot be part of Mor: {barred[each]}. Leave it out, or allow it with "
                "--include."
            )
        chosen |= {feature.name: feature for feature in found}
    return list(chosen.values())


def _described(column: pd.Series) -> Feature:
    name, form = str(column.name), cells.form_of(column)
    if not cells.is_numeric(column) and not read_cells(column, presence)[1].any():
        return Feature(name, "presence", [])
    if form != "text":
        return Feature(name, form, [])
    levels = sorted(set(cells.categories(column)) - {""})
    if len(levels) > 2:
        raise InputError(
            f"{name!r} holds {some(levels)}, which have no order. Code them as rising numbers, "
            "or give a yes-or-no column for each."
        )
    return Feature(name, "levels", levels)
