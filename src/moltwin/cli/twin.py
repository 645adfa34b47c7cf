"""The twin commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import print_json, print_table, tell
from moltwin.cli.options import AsJson, CohortPath, ModelFile, Overwrite, asks, option
from moltwin.errors import InputError

if TYPE_CHECKING:
    from moltwin.twins.result import Receipt

commands = Typer()
twin = Typer(no_args_is_help=True, help="Keep patients' records, and see what the models say.")
commands.add_typer(twin, name="twin")

WORKSPACE = Path("moltwin-workspace")

Patient = Annotated[str, Argument(metavar="PATIENT", help="The patient's id.")]
Workspace = Annotated[
    Path, Option(metavar="DIR", envvar="MOLTWIN_WORKSPACE", help="The folder that holds the store.")
]


DateOrder = Annotated[
    str | None, option("ORDER", "day-first or month-first, for dates such as 01/02/2024.")
]
Note = Annotated[str, option("TEXT", "A remark to keep with it, such as why it is corrected.")]


def _existing(workspace: Path) -> "mt.TwinStore":
    if not (workspace.expanduser() / "twins.sqlite").is_file():
        raise InputError(
            f"{workspace} has no twin store. Check --workspace, or start one with `twin add`."
        )
    return mt.TwinStore(workspace)


def _acknowledge(receipt: "Receipt", as_json: bool) -> None:
    if as_json:
        return print_json(receipt.summary())
    said = "Nothing is new: the store already has it."
    if receipt.entries:
        entries = "1 entry" if receipt.entries == 1 else f"{receipt.entries:,} entries"
        who = f"{receipt.patients:,} patients, {receipt.new_patients:,} of them new"
        who = (
            who
            if receipt.patients > 1
            else "a new patient"
            if receipt.new_patients
            else "1 patient"
        )
        said = f"Stored {entries} for {who}, as revision {receipt.revision}."
    return tell([said], receipt.notes)


@twin.command()
def add(
    patient: Patient,
    values: Annotated[
        list[str] | None, Argument(metavar="[NAME=VALUE]...", help="Such as age=61 rna.KRAS=7.2.")
    ] = None,
    date: Annotated[
        str | None,
        option("DAY", "When measured, or baseline. Today, or a new patient's time zero."),
    ] = None,
    analyte: Annotated[
        str | None, option("NAME", "The analyte of the values or the table.")
    ] = None,
    table: Annotated[Path | None, option("FILE", "A table or cohort with this patient.")] = None,
    report: Annotated[Path | None, option("FILE", "A pathology report, as text or PDF.")] = None,
    time_zero: Annotated[str | None, option("DAY", "When follow-up began, as at surgery.")] = None,
    last_contact: Annotated[str | None, option("DAY", "When last known to be alive.")] = None,
    died: Annotated[str | None, option("DAY", "The date of death.")] = None,
    date_order: DateOrder = None,
    note: Note = "",
    workspace: Workspace = WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Add results to a patient's record. To correct one, add it again with the same date."""
    receipt = mt.TwinStore(workspace).add(
        patient,
        values,
        analyte=analyte,
        table=table,
        report=report,
        date=date,
        time_zero=time_zero,
        last_contact=last_contact,
        died=died,
        date_order=date_order,
        note=note,
    )
    _acknowledge(receipt, as_json)


@twin.command()
def show(
    patient: Patient,
    date: Annotated[str | None, option("DAY", "By default, the record's latest date.")] = None,
    month: Annotated[
        float | None, option("N", "In place of a date: months from time zero.")
    ] = None,
    what_if: Annotated[
        list[str] | None, option("NAME=VALUE", "Suppose this value. May be repeated.")
    ] = None,
    as_of: Annotated[str | None, option("WHEN", "As known at this revision or time.")] = None,
    models: Annotated[str | None, option("A,B", "Only these models; A@2 is a version.")] = None,
    out: Annotated[Path | None, option("PATH", "An .html file or a folder, for the page.")] = None,
    overwrite: Overwrite = False,
    date_order: DateOrder = None,
    workspace: Workspace = WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Print what every loaded model says of a patient, and with --out write the printable page."""
    from moltwin.report.twin_verdict import twin_verdict

    found = _existing(workspace).show(
        patient,
        date,
        month=month,
        what_if=what_if,
        as_of=as_of,
        models=models,
        date_order=date_order,
    )
    if out:
        echo(f"Page: {mt.write_report(found, out, overwrite=overwrite)}", err=True)
    if as_json:
        print_json(found.summary())
    else:
        echo("\n".join(twin_verdict(found)))


@twin.command("import")
@asks("time", "event", "time_unit", "positive", "start", "date_order", "where")
def import_cohort(
    cohort: CohortPath,
    date: Annotated[
        str | None, option("DAY", "When measured, or a column of dates; time zero by default.")
    ] = None,
    analyte: Annotated[str | None, option("NAME", "The one table to take, or its name.")] = None,
    reports: Annotated[list[Path] | None, option("PATH", "Their pathology reports.")] = None,
    reference: Annotated[bool, Option(help="Let them be shown as similar patients.")] = True,
    same_patients: Annotated[
        bool, Option("--same-patients", help="Stored patients with these ids are the same people.")
    ] = False,
    workspace: Workspace = WORKSPACE,
    as_json: AsJson = False,
    **shared: Any,
) -> None:
    """Store a whole cohort, with its overall survival. Repeating it adds nothing twice."""
    given = mt.read(cohort)
    shared |= {"reference": reference, "same_patients": same_patients}
    receipt = mt.TwinStore(workspace).import_cohort(
        given, analyte=analyte, date=date, reports=reports, **shared
    )
    _acknowledge(receipt, as_json)


@twin.command()
def withdraw(
    patient: Patient,
    entry: Annotated[int, Argument(metavar="ENTRY", help="Its number, from twin record.")],
    note: Note = "",
    workspace: Workspace = WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Strike out an entry, such as one with the wrong date. Past predictions keep it."""
    _acknowledge(_existing(workspace).withdraw(patient, entry, note=note), as_json)


def _print_rows(rows: list[dict[str, Any]], columns: str) -> None:
    import pandas as pd

    flat = [{k: "+".join(v) if isinstance(v, list) else v for k, v in row.items()} for row in rows]
    table = pd.DataFrame(flat, columns=columns.split(), dtype=object)
    print_table(table.rename(columns={"patient": "patient_id"}))


@twin.command()
def record(patient: Patient, workspace: Workspace = WORKSPACE, as_json: AsJson = False) -> None:
    """Print a patient's entries as CSV, in the order of recording."""
    from moltwin.report.twin_verdict import entry

    entries = _existing(workspace).entries(patient)
    if as_json:
        return print_json(entries)
    rows = [own | {"what": entry(own)} for own in entries]
    return _print_rows(rows, "id date what note withdrawn revision recorded")


@twin.command("list")
def list_patients(
    search: Annotated[str, Argument(metavar="[TEXT]", help="Only ids that contain this.")] = "",
    offset: Annotated[int, option("N", "Skip this many.")] = 0,
    limit: Annotated[int, option("N", "Print at most this many.")] = 1000,
    workspace: Workspace = WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Print the patients as CSV."""
    page = _existing(workspace).patients(search, offset=offset, limit=limit)
    if as_json:
        return print_json(page)
    _print_rows(
        page["patients"], "patient analytes reports last_result time_zero months dead reference"
    )
    return echo(f"{len(page['patients']):,} of {page['total']:,} patients.", err=True)


@twin.command()
def load(
    file: ModelFile,
    name: Annotated[str | None, option("TEXT", "By default, the file's or its folder's.")] = None,
    validation: Annotated[
        list[Path] | None, option("DIR", "An --out folder of validate. May be repeated.")
    ] = None,
    workspace: Workspace = WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Keep a copy of a model for all twins. Another under the same name is its next version."""
    model = mt.TwinStore(workspace).load_model(file, name, validations=validation or [])
    if as_json:
        return print_json(model)
    said = [f"Loaded {model['name']}@{model['version']}, which predicts {model['predicts']}."]
    said += ["It takes the place of earlier versions. To use both, give it another --name."] * (
        model["version"] > 1
    )
    return tell(said, model["notes"])


@twin.command()
def unload(
    name: Annotated[str, Argument(metavar="NAME", help="As twin models lists it.")],
    workspace: Workspace = WORKSPACE,
) -> None:
    """Stop showing a model. Its versions stay, for past predictions."""
    _existing(workspace).unload_model(name)
    echo(f"Unloaded {name}.", err=True)


@twin.command()
def models(
    past: Annotated[bool, Option("--past", help="Earlier and unloaded versions too.")] = False,
    workspace: Workspace = WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Print the loaded models as CSV, with their performance."""
    from moltwin.report.twin_verdict import evidence

    found = _existing(workspace).models(past=past)
    if as_json:
        return print_json(found)
    rows = [model | {"performance": " ".join(evidence(model))} for model in found]
    return _print_rows(rows, "name version kind predicts analytes active loaded performance")


@twin.command()
def export(
    patient: Patient,
    out: Annotated[Path | None, option("FILE", "Write it here, and do not print it.")] = None,
    overwrite: Overwrite = False,
    workspace: Workspace = WORKSPACE,
    _json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Print all that is stored of a patient, as JSON."""
    from moltwin.report.twin import write_private
    from moltwin.storage.tables import to_json

    text = to_json(_existing(workspace).export(patient))
    if out:
        write_private(out, text, overwrite=overwrite)
    else:
        echo(text, nl=False)


@twin.command()
def erase(
    patient: Patient,
    yes: Annotated[bool, Option("--yes", help="Confirm it: erasure cannot be undone.")] = False,
    workspace: Workspace = WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Remove a patient from the store for good, with their past."""
    store = _existing(workspace)
    if not yes:
        count = len(store.entries(patient))
        raise InputError(f"This would erase {patient!r}, entries: {count}. Pass --yes to do so.")
    count = store.erase(patient)
    if as_json:
        return print_json({"erased": count})
    return echo(f"Erased. Entries removed: {count}.", err=True)
