"""What `extract_reports` returns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from moltwin.cohort import Analyte
from moltwin.pathology.entities import FIELD_QUERIES
from moltwin.pathology.patients import FIELDS, Patient
from moltwin.staging.findings import shown

_WHOLE_NUMBERS = ("nodes_positive", "nodes_examined", "grade")
_PRESENCE = {"absent": 0, "present": 1}
# The analyte's features that stand for words: the column of the table, and its codes.
_CODED = {
    "t_category": ("t_ajcc8", {"T1a": 1, "T1b": 1, "T1c": 1, "T1": 1, "T2": 2, "T3": 3, "T4": 4}),
    "n_category": ("n_ajcc8", {"N0": 0, "N1": 1, "N2": 2}),
    "lvi": ("lvi", _PRESENCE),
    "pni": ("pni", _PRESENCE),
    "margin_involved": ("margin", {"R0": 0, "R1": 1, "R2": 1}),
    "appearance": ("appearance", {"I": 1, "II": 2, "III": 3}),
    "arterial": ("arterial", _PRESENCE),
}


@dataclass(frozen=True, eq=False, repr=False)
class Extraction:
    """`notes` are about the whole run, such as rows that belong to no patient."""

    patients: list[Patient]
    notes: list[str]
    settings: dict[str, Any]
    input_hashes: dict[str, str]

    def __repr__(self) -> str:
        flagged = sum(bool(patient.flags) for patient in self.patients)
        return f"Extraction({len(self.patients)} patients, {flagged} flagged)"

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each patient, empty where a value is not stated."""
        ids = pd.Index([patient.id for patient in self.patients], name="patient_id")
        table = pd.DataFrame([_row(patient) for patient in self.patients], ids, dtype=object)
        return table.astype({"size_mm": float, **dict.fromkeys(_WHOLE_NUMBERS, "Int64")})

    @property
    def evidence(self) -> pd.DataFrame:
        """A row for each passage for or against a value, with its place in the text."""
        columns = ["patient_id", "field", "value", "role", "words", "source", "start", "end"]
        rows = [row for patient in self.patients for row in _evidence(patient)]
        return pd.DataFrame(rows, columns=columns, dtype=object)

    @property
    def analyte(self) -> Analyte:
        """The findings as numbers, for a cohort; features that nobody has are left out."""
        numbers = self.table[["size_mm", *_WHOLE_NUMBERS]].astype(float)
        examined = numbers["nodes_examined"]
        numbers["node_ratio"] = numbers["nodes_positive"] / examined.where(examined > 0)
        for name, (column, codes) in _CODED.items():
            numbers[name] = self.table[column].map(codes).astype(float)
        numbers = numbers.dropna(how="all").dropna(how="all", axis=1)
        outside = [p.id for p in self.patients if not p.stage or p.stage.outside_tnmor]
        if (marked := numbers.index.isin(outside)).any():  # so that `staging fit` leaves them out
            numbers = numbers.assign(outside_tnmor=marked.astype(float))
        return Analyte(numbers, "pathology")

    def annotations(self) -> Iterator[dict[str, Any]]:
        """Each report with its evidence as entities, which are model-labelled.

        Flagged and corrected fields are left out, since their words may be the wrong ones.
        """
        for patient in self.patients:
            for k, reading in enumerate(patient.readings):
                entities = [
                    {"type": name, "spans": [list(span)]}
                    for name, found in reading.findings.items()
                    if name in FIELD_QUERIES and not found.flag and name not in patient.corrections
                    for span in found.spans
                ]
                if not reading.report.problem:
                    name = f"{patient.id}/{k + 1}" if k else patient.id
                    yield {"doc_id": name, "text": reading.report.text, "entities": entities}

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        table, reports = self.table, [r.report for p in self.patients for r in p.readings]
        return {
            "patients": len(table),
            "reports": len(reports),
            "unreadable": sum(bool(report.problem) for report in reports),
            "flagged": sum(bool(patient.flags) for patient in self.patients),
            "corrections": sum(len(patient.corrections) for patient in self.patients),
            "stated": {name: int(table[name].count()) for name in FIELDS},
            **{
                name: dict(sorted(Counter(table[name].dropna()).items()))
                for name in ("stage_ajcc8", "stage_tnmor")
            },
            **{name: getattr(self, name) for name in ("notes", "settings", "input_hashes")},
        }


def _row(patient: Patient) -> dict[str, Any]:
    stage, notes = patient.stage, list(patient.notes)
    if stage and stage.outside_tnmor:
        notes.append(f"Outside TNMor: {'; '.join(stage.outside_tnmor)}.")
    elif stage and not stage.tnmor:
        notes.append("Too little is stated for a TNMor stage.")
    if patient.corrections:
        notes.append(f"Corrected: {', '.join(patient.corrections)}.")
    staged = {
        "t_ajcc8": "t",
        "n_ajcc8": "n",
        "mor": "mor",
        "stage_ajcc8": "ajcc8",
        "stage_tnmor": "tnmor",
    }
    return {
        **{name: patient.values[name] for name in FIELDS},
        **{column: getattr(stage, name, None) for column, name in staged.items()},
        "flags": "; ".join(f"{name}: {flag}" for name, flag in patient.flags.items()) or None,
        "notes": " ".join(notes) or None,
    }


def _evidence(patient: Patient) -> Iterator[tuple[Any, ...]]:
    for name, value in patient.values.items():
        start_of_row = (patient.id, name, None if value is None else shown(value))
        if name in patient.corrections:
            yield (*start_of_row, "corrected", None, None, None, None)
        elif name in patient.findings:
            k, found = patient.findings[name]
            report = patient.readings[k].report
            for role, spans in (("supports", found.spans), ("contradicts", found.against)):
                for start, end in spans:
                    yield (*start_of_row, role, report.text[start:end], report.source, start, end)
