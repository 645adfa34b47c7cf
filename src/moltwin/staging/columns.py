"""Finding each pathology finding among a cohort's columns, and reading it as numbers."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from moltwin.cohort import Cohort, cells
from moltwin.cohort.cohort import CLINICAL
from moltwin.cohort.names import first_named, plain, resolve
from moltwin.cohort.roles import Role
from moltwin.errors import InputError, unknown_name
from moltwin.staging.spellings import MORPHOLOGY, SPELLINGS, Reader, stem

_MOST_FINDINGS = 100  # a wider analyte holds measurements, whose names are not searched
_EXTRACTED = "m_reported"  # marks the table of `reports extract`


def read_cells(column: pd.Series, read: Reader) -> tuple[pd.Series, pd.Series]:
    """The numbers, and which cells could not be read."""
    texts = cells.categories(column)
    meanings = {text: read(text) for text in texts.unique() if text not in ("", "-")}
    if "+" in meanings:
        meanings["-"] = read("no")
    unread = texts.isin([text for text, meaning in meanings.items() if meaning is None])
    return texts.map(meanings).astype(float), unread


def read_strictly(column: pd.Series, read: Reader, expected: str, place: str) -> pd.Series:
    values, unread = read_cells(column, read)
    if unread.any():
        patient = str(unread.idxmax())
        raise InputError(
            f"{place}: column {column.name!r} has {str(column[patient])[:60]!r} for patient "
            f"{patient!r}. Write {expected}, or leave the cell empty."
        )
    return values


class Columns:
    """The clinical table's columns, and the analytes' as `ANALYTE.FEATURE`.

    `named` gives findings their columns, and `analytes` limits the tables that are searched.
    """

    def __init__(
        self, cohort: Cohort, named: Mapping[str, str], analytes: Iterable[str] = ()
    ) -> None:
        self.cohort, self.notes = cohort, list[str]()
        self.used: dict[str, list[str]] = {}
        tables = {CLINICAL: cohort.clinical} | {n: a.table for n, a in cohort.analytes.items()}
        chosen = [resolve("analyte", name, tables) for name in analytes] or list(tables)
        self.tables = {name: tables[name] for name in tables if name in (CLINICAL, *chosen)}
        self.named = {resolve("finding", key, SPELLINGS): name for key, name in named.items()}
        searched = [
            (table, name)
            for table, own in self.tables.items()
            if table == CLINICAL
            or (
                cohort.analytes[table].kind in ("pathology", "other", CLINICAL)
                and own.shape[1] <= _MOST_FINDINGS
            )
            for name in own.columns
            if table != CLINICAL or cohort.roles[name] != Role.OUTCOME
        ]
        self._stems = {place: stem(place[1]) for place in searched}

    def get(self, name: str) -> pd.Series | None:
        """`ANALYTE.FEATURE`, or the first column of that name in any table."""
        prefix, _, rest = name.partition(".")
        own = first_named(self.tables, [plain(prefix)]) if rest else None
        places = [(own, rest)] if own else []
        for table, wanted in (*places, *((table, name) for table in self.tables)):
            known = self.tables[table].columns
            if found := wanted if wanted in known else first_named(known, [plain(wanted)]):
                return self._column(table, found)
        return None

    def require(self, name: str) -> pd.Series:
        if (column := self.get(name)) is None:
            known = [self._label(*place) for place in self._stems]
            raise unknown_name("column", name, known, self.cohort.source)
        return column

    def of(self, finding: str) -> list[pd.Series]:
        """The column that was named, or all whose name and most of whose cells suit."""
        if finding in self.named:
            found = [self.require(self.named[finding])]
        else:
            found = [column for column in self._called(finding) if self._suits(column, finding)]
        if found:
            self.used[finding] = [str(column.name) for column in found]
        return found

    def read(self, column: pd.Series, finding: str) -> pd.Series:
        _, read, expected = SPELLINGS[finding]
        return read_strictly(column, read, expected, self.cohort.source)

    def values(self, finding: str) -> pd.Series:
        return self.first_known([self.read(column, finding) for column in self.of(finding)])

    def highest(self, finding: str) -> pd.Series:
        own = [self.read(column, finding) for column in self.of(finding)]
        return pd.concat([self.first_known([]), *own], axis=1).max(axis=1)

    def first_known(self, columns: list[pd.Series]) -> pd.Series:
        values = pd.Series(np.nan, self.cohort.patients)
        for column in columns:
            values = values.fillna(column)
        return values

    def _called(self, finding: str) -> list[pd.Series]:
        names = SPELLINGS[finding].names
        if finding == "metastasis" and _EXTRACTED in self.cohort.clinical:
            names += "|metastasis"
        places = [place for place, own in self._stems.items() if re.fullmatch(names, own)]
        if finding in ("stage", "histology"):  # whose whole name may be filler
            wanted = "stage" if finding == "stage" else "histo|type|diagnosis"
            places = [place for place in places if re.search(wanted, plain(place[1]))]
        return [self._column(*place) for place in places]

    def _suits(self, column: pd.Series, finding: str) -> bool:
        values, unread = read_cells(column, SPELLINGS[finding].read)
        if unread.sum() <= values.count():
            return True
        if finding in (*MORPHOLOGY, "size", "nodes_positive", "margin"):
            expected = SPELLINGS[finding].expected
            self.notes.append(f"{column.name} is not read as {finding}, which is {expected}.")
        return False

    def _column(self, table: str, name: str) -> pd.Series:
        return (
            self.tables[table][name].reindex(self.cohort.patients).rename(self._label(table, name))
        )

    @staticmethod
    def _label(table: str, name: str) -> str:
        return name if table == CLINICAL else f"{table}.{name}"
