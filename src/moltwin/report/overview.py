"""A cohort's overview as text."""

from collections.abc import Sequence

from moltwin.cohort.omissions import Omission
from moltwin.cohort.overview import Overview
from moltwin.errors import some
from moltwin.report.words import counted

_MAX_COLUMNS_SHOWN = 40
_MAX_OMISSIONS_SHOWN = 15


def _aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    padded = (
        (f"{cell!s:{width}}" for cell, width in zip(row, widths, strict=True)) for row in rows
    )
    return ["", *("  ".join(cells).rstrip() for cells in padded)]


def _omitted(omission: Omission) -> str:
    things = counted(len(omission.names), omission.what)
    return f"Left out of {omission.place}: {things} ({some(omission.names, 3)}): {omission.reason}"


def describe_cohort(overview: Overview) -> str:
    events = "" if overview.events is None else f", {overview.events} events ({overview.endpoint})"
    lines = [f"{overview.patients} patients{events}"]
    lines += _aligned(
        [("Analyte", "Kind", "Patients", "Features", "Missing", "Normal samples")]
        + [
            (name, a.kind, a.patients, a.features, f"{a.missing_share:.1%}", a.normal_samples or "")
            for name, a in overview.analytes.items()
        ]
    )
    used = [
        (name, column.form, column.role, "yes" if column.in_baseline else "no")
        for name, column in overview.clinical_columns.items()
        if name not in overview.excluded_columns
    ]
    if used:
        header = ("Clinical predictor", "Read as", "Role", "In baseline")
        lines += _aligned([header, *used[:_MAX_COLUMNS_SHOWN]])
    if len(used) > _MAX_COLUMNS_SHOWN:
        lines.append(f"and {len(used) - _MAX_COLUMNS_SHOWN} more, which --json lists")
    if overview.excluded_columns:
        lines += _aligned([("Left out", "Why"), *overview.excluded_columns.items()])
    if overview.omissions:
        lines += ["", *map(_omitted, overview.omissions[:_MAX_OMISSIONS_SHOWN])]
    if (more := len(overview.omissions) - _MAX_OMISSIONS_SHOWN) > 0:
        lines.append(f"and {more} more, which --json and --out list")
    if overview.notes:
        lines += ["", *(f"Note: {note}" for note in overview.notes)]
    return "\n".join(lines) + "\n"
