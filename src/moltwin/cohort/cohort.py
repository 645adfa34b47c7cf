"""The one container for a study's data, keyed by patient."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from pathlib import PurePath
from typing import Self

import numpy as np
import pandas as pd

from moltwin.cohort.analyte import Analyte, kind_from_name
from moltwin.cohort.derived import Derivation
from moltwin.cohort.lipid_totals import with_lipid_totals
from moltwin.cohort.misplaced import GENE_OR_ENDPOINT, misplaced_names
from moltwin.cohort.names import first_named, plain, resolve
from moltwin.cohort.omissions import Omission
from moltwin.cohort.question import Question, overridden
from moltwin.cohort.roles import Role, role_of
from moltwin.cohort.tables import PATIENT_ID, all_numbers, by_patient, merged, spelt_as
from moltwin.cohort.where import matching
from moltwin.errors import InputError, some

CLINICAL = "clinical"
NORMAL_SUFFIX = "_normal"


class Cohort:
    """Patients, their clinical table and any number of analytes. Methods return new cohorts.

    Parameters
    ----------
    clinical
        One row per patient, with outcomes and clinical columns. Ids are the index, or a column
        such as `patient_id`. Not needed for prediction from molecular data alone.
    analytes
        Patients x features tables of numbers, by name. `NAME_normal` holds NAME's normal samples.
        A patient may be absent from any of them. Pass an `Analyte` to set its kind yourself.
    roles
        Roles for clinical columns, in place of those that their names and values suggest.
    question
        Defaults for the options of every analysis, such as the endpoint.
    notes, omissions
        The choices made in reading it, and what was left out.
    source
        Where the clinical table came from, for messages and reports.
    simulated
        Makes every report say that the patients are not real.
    """

    def __init__(
        self,
        clinical: pd.DataFrame | None = None,
        analytes: Mapping[str, pd.DataFrame | Analyte] | None = None,
        *,
        roles: Mapping[str, Role | str] | None = None,
        question: Question | None = None,
        notes: Iterable[str] = (),
        omissions: Iterable[Omission] = (),
        source: str = "the clinical table",
        simulated: bool = False,
    ) -> None:
        self.source, self.simulated = source, bool(simulated)
        self.derived: Mapping[str, Derivation] = {}
        self.question = overridden({}, question or {})
        self.notes, self.omissions = tuple(notes), tuple(omissions)
        checked = _with_normals({n: _checked(n, a) for n, a in (analytes or {}).items()})
        if clinical is None and not checked:
            raise InputError("A cohort needs a clinical table or at least one analyte.")
        self.clinical = (
            pd.DataFrame(index=pd.Index([], dtype=object, name=PATIENT_ID))
            if clinical is None
            else by_patient(clinical, source)
        )
        all_numbers(self.clinical.select_dtypes("number"), source)
        listed = self.clinical.index
        self.analytes: dict[str, Analyte] = {}
        for name in sorted(checked):
            self._add(name, checked[name], listed)
        self.roles = {name: role_of(name, self.clinical[name]) for name in self.clinical.columns}
        for name, role in (roles or {}).items():
            column = resolve("column", name, self.roles, source)
            self.roles[column] = Role(resolve("role", role, map(str, Role)))

    def _add(self, name: str, analyte: Analyte, listed: pd.Index) -> None:
        table = spelt_as(analyte.table, self.patients)
        if analyte.normal is not None:
            normal = spelt_as(analyte.normal, [*self.patients, *table.index])
            analyte = replace(analyte, normal=normal)
        unlisted = table.index.difference(listed, sort=False)
        if len(listed) and len(unlisted) == len(table):
            raise self._no_shared_ids(analyte, listed)
        if len(listed) and len(unlisted):
            self.notes += (f"{len(unlisted)} patients in {name} are not in the clinical table.",)
        everyone = self.patients.append(table.index.difference(self.patients, sort=False))
        self.clinical = self.clinical.reindex(everyone.rename(PATIENT_ID))
        # An outcome saved beside the measurements must not predict itself.
        if misplaced := misplaced_names(table.columns, analyte.kind):
            self.clinical = merged(self.clinical, table[misplaced], analyte.source)
            analyte, table = replace(analyte, moved=tuple(misplaced)), table.drop(columns=misplaced)
            self.notes += (f"{some(misplaced)} in {name}: moved to the clinical table.",)
            if genes := [column for column in misplaced if plain(column) in GENE_OR_ENDPOINT]:
                self.notes += (f"If {some(genes)} are genes, set the kind of {name} to keep them.",)
            if table.columns.empty:
                return
        table = all_numbers(table, analyte.source)
        measured = ~np.isnan(table.to_numpy()).all(axis=1)
        if not measured.any():
            raise InputError(f"{analyte.source}: every cell is empty. Fill or remove the table.")
        if not measured.all():
            empty, table = tuple(table.index[~measured]), table[measured]
            self.omissions += (Omission("patient", name, empty, "every cell is empty"),)
        analyte = replace(analyte, table=table)
        if analyte.kind == "lipid":
            analyte, notes = with_lipid_totals(analyte)
            self.notes += tuple(f"In {name}, {note}" for note in notes)
        self.analytes[name] = analyte

    def _no_shared_ids(self, analyte: Analyte, listed: pd.Index) -> InputError:
        remedy = (
            "Its patients are in columns: transpose it, so that they are in rows."
            if analyte.table.columns.isin(listed).any()
            else "Write the ids the same way in both, or match samples to patients in study.toml."
        )
        return InputError(
            f"{analyte.source} shares no patient ids with {self.source}: its ids are "
            f"{some(analyte.table.index, 3)}, against {some(listed, 3)}. {remedy}"
        )

    @property
    def patients(self) -> pd.Index:
        return self.clinical.index

    def __len__(self) -> int:
        return len(self.patients)

    def __repr__(self) -> str:
        shapes = [
            f"{name} {a.table.shape[0]}x{a.table.shape[1]}" for name, a in self.analytes.items()
        ]
        parts = [f"{len(self)} patients", f"{len(self.roles)} clinical columns", *shapes]
        return f"Cohort({', '.join([*parts, *self.derived])})"

    def asked(self, question: Question) -> Question:
        """These options, over the cohort's own defaults."""
        return overridden(self.question, question)

    def table(self, name: str | None = None) -> pd.DataFrame:
        """An analyte as it was read: `clinical`, `NAME` or `NAME_normal`.

        An analyte also answers to its kind or its file's name, where no other does. The only one
        needs no name.
        """
        tables = {CLINICAL: self.clinical} if self.roles else {}
        for key, analyte in self.analytes.items():
            tables[key] = analyte.table
            if analyte.normal is not None:
                tables[key + NORMAL_SUFFIX] = analyte.normal
        if not (name and first_named(tables, [plain(name)])):
            about = {n: (a.kind, a.source) for n, a in self.analytes.items()}
            meant = [
                key
                for key, (kind, source) in (about or {CLINICAL: (CLINICAL, self.source)}).items()
                if name is None or plain(name) in (kind, *_file_names(source))
            ]
            if len(meant) == 1:
                name = meant[0]
            elif name is None:
                raise InputError(f"Name one of the analytes: {some(tables, 20)}.")
        return tables[resolve("analyte", name, tables)]

    def column(self, name: str) -> pd.Series:
        """A clinical column, whatever the case and punctuation of `name`."""
        return self.clinical[resolve("column", name, self.clinical.columns, self.source)]

    def take(self, patients: Iterable[str]) -> Self:
        """The cohort of these patients, in this order."""
        ids = pd.Index(list(patients), dtype=object, name=PATIENT_ID)
        if len(unknown := ids.difference(self.patients)) or ids.has_duplicates:
            wrong = unknown if len(unknown) else ids[ids.duplicated()]
            raise InputError(f"{some(wrong)}: name only patients of the cohort, each once.")
        subset = copy(self)
        subset.clinical = self.clinical.loc[ids]
        subset.analytes = {name: a.of_patients(ids) for name, a in self.analytes.items()}
        return subset

    def where(self, condition: str | None) -> Self:
        """The subgroup that meets a condition such as `margin == 'R0' and rna.KRAS > 2`."""
        if condition is None:
            return self
        chosen = self.patients[matching(condition, self._lookup)]
        if chosen.empty:
            raise InputError(f"No patient meets --where {condition[:200]!r}. Widen the condition.")
        return self.take(chosen)

    def _lookup(self, analyte: str | None, name: str) -> pd.Series:
        if analyte is None:
            is_id = plain(name) == PATIENT_ID
            return self.patients.to_series() if is_id else self.column(name)
        table = self.table(analyte)
        return table[resolve("feature", name, table.columns, analyte)].reindex(self.patients)

    def without_features(self, names: Iterable[str]) -> Self:
        """Drop these columns from every analyte, so that no copy of a barred column predicts."""
        barred = {plain(name) for name in names}
        initials = {name[:1] for name in barred}  # spares respelling every gene
        narrower = copy(self)
        narrower.analytes = dict(self.analytes)
        for name, analyte in self.analytes.items():
            columns = analyte.table.columns
            if copies := [
                c for c in columns if c[:1].casefold() in initials and plain(c) in barred
            ]:
                narrower.analytes[name] = replace(analyte, table=analyte.table.drop(columns=copies))
                narrower.notes += (
                    f"{some(copies)} in {name}: left out, as an outcome or a barred column.",
                )
        return narrower

    def with_derived(self, name: str, derivation: Derivation) -> Self:
        """Add an analyte that every fold computes from its own training patients."""
        if name in (CLINICAL, *self.analytes, *self.derived):
            raise InputError(f"The cohort already has an analyte {name!r}. Choose another name.")
        _check_name(name)
        for source in derivation.sources:
            if source not in self.analytes:
                raise InputError(
                    f"{name} needs {source!r}, which is not among {some(self.analytes)}."
                )
        extended = copy(self)
        extended.derived = {**self.derived, name: derivation}
        return extended


def _file_names(source: str) -> list[str]:
    """A file's name with and without each of its suffixes."""
    parts = PurePath(source).name.split(".")
    return [plain(".".join(parts[:end])) for end in range(1, len(parts) + 1)]


def _check_name(name: str) -> None:
    if plain(name) in (CLINICAL, "") or "+" in name or "," in name:
        raise InputError(
            f"An analyte cannot be called {name!r}: 'clinical' is the clinical table, and '+' and "
            "',' separate names. Rename it."
        )


def _checked(name: str, given: pd.DataFrame | Analyte) -> Analyte:
    _check_name(name)
    analyte = given if isinstance(given, Analyte) else Analyte(given, kind_from_name(name))
    place = analyte.source or f"analyte {name!r}"
    table = by_patient(analyte.table, place)
    if table.columns.empty:
        raise InputError(f"{place}: the table has ids but no features. Add them, or remove it.")
    normal = analyte.normal
    normal = None if normal is None else all_numbers(by_patient(normal, place), place)
    return replace(analyte, table=table, normal=normal, source=place)


def _with_normals(analytes: dict[str, Analyte]) -> dict[str, Analyte]:
    spelling = {name.casefold(): name for name in analytes}
    for name in [name for name in analytes if name.casefold().endswith(NORMAL_SUFFIX)]:
        normal, owner = analytes.pop(name), name[: -len(NORMAL_SUFFIX)]
        if (key := spelling.get(owner.casefold())) not in analytes:
            raise InputError(
                f"{normal.source} holds normal samples for {owner!r}, but there is no such "
                "analyte. Add it, or rename this table."
            )
        analytes[key] = replace(analytes[key], normal=all_numbers(normal.table, normal.source))
    return analytes
