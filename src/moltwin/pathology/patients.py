"""One patient's findings from one or more reports, and the stage that they give."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from moltwin.errors import InputError
from moltwin.pathology.fields.organ import ELSEWHERE, PANCREAS
from moltwin.pathology.fields.specimen import BIOPSY
from moltwin.pathology.mentions import Finding, Value
from moltwin.pathology.sources import Report
from moltwin.staging.findings import shown
from moltwin.staging.stage import MorModel, Stage, stage

FIELDS = (
    "size_mm", "t_reported", "n_reported", "m_reported", "nodes_positive", "nodes_examined",
    "grade", "lvi", "pni", "margin", "appearance", "arterial", "histology", "site", "procedure",
    "organ", "pretreated", "metastasis",
)  # fmt: skip
_FROM_A_BIOPSY = ("histology", "grade", "pretreated", "metastasis", "m_reported", "organ")
_STAGED_AS_THEY_ARE = (
    "size_mm", "nodes_positive", "nodes_examined", "arterial", "histology", "margin", "pretreated",
    "grade", "lvi", "pni", "appearance",
)  # fmt: skip


@dataclass(frozen=True)
class Reading:
    """One report's findings, with spans in its own text."""

    report: Report
    findings: dict[str, Finding] = field(default_factory=dict)
    eighth_edition: bool = False

    def value(self, name: str) -> Value | None:
        return self.findings[name].value if name in self.findings else None


@dataclass(frozen=True)
class Patient:
    """`findings` are those that stand, each with the position of its report in `readings`."""

    id: str
    readings: Sequence[Reading]
    findings: dict[str, tuple[int, Finding]]
    corrections: dict[str, Value | None]
    values: dict[str, Value | None]
    stage: Stage | None
    notes: list[str]

    @property
    def flags(self) -> dict[str, str]:
        """What a reviewer has still to settle, by field."""
        flags = {name: found.flag for name, (_, found) in self.findings.items()}
        return {name: flag for name, flag in flags.items() if flag and name not in self.corrections}


def combine(
    name: str,
    readings: Sequence[Reading],
    corrections: dict[str, Value | None],
    mor_model: MorModel | None = None,
) -> Patient:
    """The fullest resection report stands. Others fill its gaps; counts are never added."""
    remarks = ((r.report.source or name, r.report.problem or r.report.note) for r in readings)
    notes = [f"{source}: {remark}" for source, remark in remarks if remark]
    order = sorted(range(len(readings)), key=lambda k: _fullness(readings[k]), reverse=True)
    main, findings = readings[order[0]], dict[str, tuple[int, Finding]]()
    for k in order:
        reading = readings[k]
        if reading is not main and reading.value("organ") == ELSEWHERE != main.value("organ"):
            notes.append(
                f"{reading.report.source or 'One report'} is of another organ, and is left out."
            )
            continue
        is_biopsy = reading is not main and reading.value("procedure") == BIOPSY
        for each, found in reading.findings.items():
            if each not in findings and (each in _FROM_A_BIOPSY or not is_biopsy):
                findings[each] = (k, found)
            elif each in findings and not is_biopsy:
                findings[each] = _between_reports(findings[each], (k, found))
    values = {each: findings[each][1].value if each in findings else None for each in FIELDS}
    values |= corrections
    staged, doubted = None, _doubted_nodes(values, findings, corrections)
    if any(not reading.report.problem for reading in readings) or corrections:
        try:
            staged = _stage(values | doubted, main.eighth_edition, mor_model)
        except InputError as error:
            notes.append(f"No stage: {error}")
    return Patient(name, readings, findings, corrections, values, staged, notes)


def _doubted_nodes(
    values: dict[str, Any], findings: dict[str, tuple[int, Finding]], corrected: Collection[str]
) -> dict[str, None]:
    """Flag an N category that the count contradicts, and name the values not to stage by."""
    n, positive = values["n_reported"], values["nodes_positive"]
    if n in (None, "NX") or positive is None or (n == "N0") == (positive == 0):
        return {}
    both = ("n_reported", "nodes_positive")
    revised = [name for name in both if name in corrected]
    revised = revised or [name for name in both if findings[name][1].amended]
    if "n_reported" in findings and "nodes_positive" not in corrected:
        k, found = findings["n_reported"]
        findings["n_reported"] = (
            k,
            replace(found, flag=f"conflict: {positive} nodes are positive"),
        )
    return {name: None for name in both if name not in revised[-1:]}


def _fullness(reading: Reading) -> tuple[bool, bool, int]:
    is_resection = reading.value("procedure") != BIOPSY
    return reading.value("organ") == PANCREAS, is_resection, len(reading.findings)


def _between_reports(
    first: tuple[int, Finding], second: tuple[int, Finding]
) -> tuple[int, Finding]:
    if second[1].value in (None, first[1].value):
        return first
    if first[1].value is None:
        return second
    (k, stands), (_, other) = (
        (second, first) if second[1].amended > first[1].amended else (first, second)
    )
    return k, replace(stands, flag=f"conflict: another report says {shown(other.value)}")


def _stage(values: dict[str, Any], eighth_edition: bool, mor_model: MorModel | None) -> Stage:
    if values["organ"] != PANCREAS:
        raise InputError(
            "this is not a report of a pancreatic tumour, as far as its words show. If it is one, "
            "correct organ to pancreas."
        )
    signs = [
        values[name]
        for name in ("histology", "t_reported", "n_reported", "grade", "nodes_positive")
    ]
    if not any(signs) and "present" not in (values["lvi"], values["pni"]):
        raise InputError("the report names no cancer.")
    t, n = values["t_reported"], values["n_reported"]
    return stage(
        t,
        None if n == "N3" else n,
        "M1" if values["metastasis"] == "present" else values["m_reported"],
        # Only the 8th edition has an N2 for the pancreas.
        edition=8 if eighth_edition or n == "N2" else 7,
        mor=values.get("mor"),
        mor_model=None if values.get("mor") else mor_model,  # a correction stands
        **{name: values[name] for name in _STAGED_AS_THEY_ARE},
    )
