"""Who is in which group, by a column, a file, a series or a model, and what the groups rest on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from moltwin.cohort import CLINICAL, Cohort, Outcome, cells
from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.names import first_named, plain, resolve
from moltwin.cohort.question import listed
from moltwin.cohort.roles import Role
from moltwin.cohort.tables import PATIENT_ID, by_patient
from moltwin.errors import InputError, some, unknown_name
from moltwin.models.survival.deepprog_rule import DeepProgRule
from moltwin.prognosis.model import Model
from moltwin.prognosis.performance import RISK_GROUPS
from moltwin.prognosis.seen import Seen
from moltwin.readers.tables import read_table, table_name

MOST_GROUPS = 20
OUTCOME = "outcome"  # stands among the analytes that groups were made from

_COLUMN_NAMES = ("subtype", "group", "cluster", "risk_group", "class", "label")
_RISK_NAMES = {2: (RISK_GROUPS[0], RISK_GROUPS[-1]), 3: RISK_GROUPS}


class Assigner(Protocol):
    """A subtype model."""

    @property
    def needs(self) -> Mapping[str, Sequence[str]]: ...

    def predict(self, cohort: Cohort) -> pd.DataFrame: ...


By = str | Path | pd.Series | Model | Assigner


@dataclass(frozen=True, eq=False)
class Grouping:
    """Groups of patients, and what they rest on.

    Attributes
    ----------
    labels
        A categorical of text for the patients who have a group, in order of id.
    made_from
        The columns, by table, that decided the groups. No test of these is valid.
    from_outcome
        Why no test of the outcome is valid, whoever the patients.
    seen
        A risk model's training patients.
    """

    name: str
    labels: pd.Series
    made_from: Mapping[str, Sequence[str]] = field(default_factory=dict)
    from_outcome: str = ""
    role: Role | None = None  # of the column; a file may hold anything molecular
    column: str | None = None  # of the clinical table
    seen: Sequence[Seen] = ()

    def outcome_fault(self, cohort: Cohort, outcome: Outcome) -> str:
        """Why no test of the outcome is valid in these patients; empty if one is."""
        here = cohort.take(outcome.patients)
        known = np.zeros(len(here), dtype=bool)
        # Under another endpoint the follow-up differs, so a shared id must be taken at its word.
        renamed = any(cohort.question.get(key) for key in ("time", "event", "outcome"))
        for record in self.seen:
            same, namesakes = record.find(here, outcome)
            known |= same | (namesakes & renamed)
        if not known.any():
            return self.from_outcome
        return f"the model learned its groups from the outcomes of {known.sum()} of these patients"

    def warnings(self, landmark: float | None) -> list[str]:
        if self.role == Role.TREATMENT and not landmark:
            return [
                f"{self.name} looks like treatment given after time zero. Patients had to live to "
                "receive it, which flatters their survival; --landmark allows for that."
            ]
        if self.role == Role.MOLECULAR and not self.made_from:
            return [
                f"If {self.name} was derived from an analyte here, the tests of that analyte are "
                "not valid; name it with --clustered-on."
            ]
        return []

    def rests_on(self, cohort: Cohort, name: str) -> bool:
        """Whether this analyte made the groups, or shares features with one that did."""
        analyte = cohort.analytes[name]
        kinds = {other: held.kind for other, held in cohort.analytes.items()}
        return name in self.made_from or any(
            kinds.get(source, kind_from_name(source)) == analyte.kind
            and analyte.table.columns.isin(columns).any()
            for source, columns in self.made_from.items()
        )


def find_groups(
    cohort: Cohort,
    by: By,
    clustered_on: str | Sequence[str] = (),
    compare: str | Sequence[str] | None = None,
) -> Grouping:
    """The groups of the cohort's patients; only those named in `compare`, if any are."""
    found = _read(cohort, by)
    labels = _tidy(found.labels, cohort, found.name)
    if wanted := listed(compare):
        known = {cells.category(name): name for name in labels.cat.categories}
        if unknown := [name for name in wanted if cells.category(name) not in known]:
            raise unknown_name("group", unknown[0], known.values())
        labels = labels[labels.isin([known[cells.category(name)] for name in wanted])]
    labels = labels.cat.remove_unused_categories()
    names = labels.cat.categories
    if not 2 <= len(names) <= MOST_GROUPS:
        raise InputError(
            f"{found.name!r} gives these patients {len(names)} group{'s' * (len(names) != 1)}"
            f"{f' ({some(names)})' * bool(len(names))}. Give --by something that makes 2 to "
            f"{MOST_GROUPS}; `moltwin marker` cuts a measurement into groups."
        )
    made_from, from_outcome = dict(found.made_from), found.from_outcome
    for given in listed(clustered_on):
        name = resolve("analyte", given, [*cohort.analytes, *cohort.derived, CLINICAL, OUTCOME])
        if name == OUTCOME:
            from_outcome = "the groups were made from the outcomes"
            continue
        for source in cohort.derived[name].sources if name in cohort.derived else [name]:
            table = cohort.clinical if source == CLINICAL else cohort.table(source)
            made_from[source] = list(table.columns)
    return replace(found, labels=labels, made_from=made_from, from_outcome=from_outcome)


def _read(cohort: Cohort, by: By) -> Grouping:
    if isinstance(by, pd.Series):
        return Grouping("group" if by.name is None else str(by.name), by)
    if isinstance(by, Model):
        return _risk_groups(cohort, by)
    if not isinstance(by, str | Path):
        if not hasattr(by, "needs"):
            raise InputError(
                "Give `by` a column's name, a file, a series by patient or a model of risk or "
                "subtypes."
            )
        return Grouping("subtype", by.predict(cohort)["subtype"], by.needs)
    path = Path(by)
    if path.suffix.lower() == ".mtw":
        raise InputError(f"Open {path} with moltwin.load, and give `by` the model.")
    if table_name(path) is not None and str(by) not in cohort.clinical:
        return _in_file(path)
    column = cohort.column(str(by))
    name = str(column.name)
    role = cohort.roles[name]
    later = f"{name} is an outcome, or is known only after follow-up began"
    return Grouping(name, column, {}, later * (role == Role.OUTCOME), role, name)


def _in_file(path: Path) -> Grouping:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Give --by a table of ids and groups.")
    table = by_patient(read_table(path), str(path))
    only = table.columns[0] if table.shape[1] == 1 else None
    if (name := only or first_named(table.columns, _COLUMN_NAMES)) is None:
        raise InputError(
            f"{path}: it is unclear which of {some(table.columns)} holds the groups. Call that "
            "column 'group'."
        )
    return Grouping(name, table[name], role=Role.MOLECULAR)


def _risk_groups(cohort: Cohort, model: Model) -> Grouping:
    """DeepProg's own groups, or those between the cut-points that were locked in training."""
    values, present = model.features(cohort)
    if isinstance(model.rule, DeepProgRule):
        chances = model.rule.probabilities(values, np.arange(len(cohort)))
        codes, count = chances.argmax(axis=1), chances.shape[1]
    elif model.training is not None:
        risks = model.calibration.apply(model.rule.score(values, np.arange(len(cohort))))
        codes, count = np.searchsorted(model.training.cuts, risks), len(RISK_GROUPS)
    else:
        raise InputError("The model holds no cut-points for risk groups. Fit it again.")
    words = [f"{word.capitalize()} risk" for word in _RISK_NAMES.get(count, ())]
    names = words or [f"Risk {place + 1}" for place in range(count)]
    assayed = np.any([np.zeros(len(cohort), dtype=bool), *present.values()], axis=0)
    labels = pd.Series(pd.Categorical.from_codes(codes, pd.Index(names)), cohort.patients)
    reads = {name: list(own.columns) for name, own in model.inputs.items()} | model.needs
    if model.training is None:
        why = "the model may have learned its groups from these patients' outcomes"
        return Grouping("predicted risk", labels[assayed], reads, why)
    return Grouping("predicted risk", labels[assayed], reads, seen=model.training.seen)


def _tidy(given: pd.Series, cohort: Cohort, name: str) -> pd.Series:
    """One spelling for each group, in the categorical's order or else in natural order."""
    given = by_patient(given.rename_axis(PATIENT_ID).to_frame("group"), repr(name))["group"]
    spelling = {patient.casefold(): patient for patient in cohort.patients}
    ids = [spelling.get(patient.casefold()) for patient in given.index]
    if not any(ids):
        raise InputError(
            f"{name!r} has no patient of the cohort: its ids are {some(given.index, 3)}, against "
            f"{some(cohort.patients, 3)}. Write the ids the same way in both."
        )
    given = given.set_axis(pd.Index(ids, name=PATIENT_ID))[pd.notna(ids)].sort_index()
    keys = cells.categories(given).loc[lambda texts: texts != ""]
    if cells.form_of(keys) == "stage":
        keys = keys[keys.map(cells.stage).notna()]  # GX and NX are unknown
    labels = cells.labels(given[keys.index])
    if isinstance(given.dtype, pd.CategoricalDtype):
        order = labels[given[keys.index].sort_values().index].unique().tolist()
    else:
        order = sorted(labels.unique(), key=_natural)
    return labels.astype(pd.CategoricalDtype(order)).rename(name)


def _natural(label: str) -> tuple[float, list[str]]:
    """Numbers, stages and grades by rank, and `C2` before `C10`."""
    text = cells.category(label)
    rank = next((r for r in (cells.number(text), cells.stage(text)) if r is not None), np.nan)
    words = [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", plain(label))]
    return np.inf if np.isnan(rank) else rank, [*words, label]
