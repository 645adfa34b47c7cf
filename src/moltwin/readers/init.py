"""Writing a study.toml that describes a folder, for its owner to edit."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from moltwin.cohort import CLINICAL, Cohort
from moltwin.cohort.endpoints import read_outcome
from moltwin.cohort.follow_up import find_follow_up
from moltwin.cohort.scales import judge_scale
from moltwin.errors import InputError, some
from moltwin.files import refuse_to_replace, write_text
from moltwin.readers.assemble import Assembly
from moltwin.readers.formats import known_formats
from moltwin.readers.paths import relative
from moltwin.readers.samples import ITSELF
from moltwin.readers.sources import (
    BY_PRODUCT,
    TABLE,
    Source,
    reader_of,
    sources_in_folder,
    study_file_in,
)
from moltwin.readers.study_file import FORMAT_VERSION, StudyFile, settings_of

MARK = "TO SETTLE"

_QUESTION = "[question]"
_LISTED_PATHS = 3
_STEPS = """\
[run]
out = "results"
seed = 0
[steps.inspect]
[steps.search]
[steps.panel]
max_size = 20
[steps.elsewhere]
analysis = "validate"
model = "panel"  # that step's model
cohort = "../another_cohort"
[steps.subtypes]
analyte = "rna"\
"""
# What to offer for a setting that an error names.
_CHOICES = {
    "patients_in": '"rows"  # or "columns"',
    "holds": '"analyte"  # or "clinical", "samples"',
    "decimal": '"."  # or ","',
    "encoding": '"cp1252"  # or "utf-16"',
    "date_order": '"day-first"  # or "month-first"',
    "time_unit": '"days"  # or "weeks", "months", "years"',
    "header_row": "1",
    "rule": '"first"',
    "combine": '"append"',
}


@dataclass(frozen=True)
class Draft:
    """`unsettled` holds the message for each setting that is marked in the file."""

    path: Path
    cohort: Cohort | None
    unsettled: list[str]


def init(folder: str | Path, *, overwrite: bool = False) -> Draft:
    """Write `study.toml` into a folder. Where reading would stop, the setting is marked."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds a cohort's files.")
    path = study_file_in(folder)
    refuse_to_replace(path, overwrite=overwrite)
    found, cohort = survey(folder, StudyFile())
    write_text(path, drafted(found, cohort))
    return Draft(path, cohort, list(dict.fromkeys(found.faults.values())))


def survey(folder: Path, study: StudyFile) -> tuple[Assembly, Cohort | None]:
    """Read as much of a folder as can be read. What stops the rest is in the `faults`."""
    sources = sources_in_folder(folder, study, study_file_in(folder))
    found, cohort = Assembly(folder, study, *sources, lenient=True), None
    try:
        cohort = found.cohort()
    except InputError as error:
        if not found.sources:
            raise
        if not found.faults:
            found.faults[CLINICAL] = str(error)
    return found, cohort


def drafted(found: Assembly, cohort: Cohort | None) -> str:
    """The text of a study file for what a `survey` found."""
    parts = [
        _heading(found, cohort),
        *(_source(found, source) for source in found.sources),
        _samples(found),
        *(_analyte(found, cohort, name) for name in found.placed),
        _question(found, cohort),
        _roles(cohort),
        ["# The analyses for `moltwin run`, each with the options of its command.",
         *(f"# e.g. {line}" for line in _STEPS.splitlines())],
        ["# To translate ids and aliases, fetch HGNC's table with `moltwin download hgnc`.",
         '# e.g. [genes]', '# e.g. hgnc = "hgnc/hgnc_complete_set.txt"', '# e.g. to = "symbol"'],
    ]  # fmt: skip
    return "\n\n".join("\n".join(part) for part in parts) + "\n"


def _quoted(text: str) -> str:
    """JSON's escapes are TOML's too, but DEL and no-break spaces need one as well."""
    return json.dumps(text, ensure_ascii=False).translate({0x7F: r"\u007f", 0xA0: r"\u00a0"})


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _quoted(name)


def _comment(text: str, indent: str = "") -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.wrap(
        printable, 98, initial_indent="# ", subsequent_indent=f"# {indent}", break_on_hyphens=False
    )


def _marked(found: Assembly, subject: Source | str, settings: list[str]) -> Iterator[str]:
    """The fault, if there is one, and a line for each of these settings that it names."""
    if fault := found.faults.get(subject):
        yield from _comment(f"{MARK}: {fault.replace(f'{found.root}/', '')}", indent="  ")
        for name in settings:
            if re.search(rf"`{name}`|\b{name} =|--{name.replace('_', '-')}\b", fault):
                yield f"# {name} = {_CHOICES.get(name, _quoted(''))}"


def _heading(found: Assembly, cohort: Cohort | None) -> Iterator[str]:
    yield from _comment(
        "How moltwin reads this folder; paths count from here. A setting behind # shows what was "
        "found: remove the # to change it. One behind e.g. is not in force."
    )
    if cohort:
        yield from _comment(f"{len(cohort)} patients: {some(cohort.patients, 3)}.")
    yield f"version = {FORMAT_VERSION}"
    for omission in found.omissions:
        if omission.what == "file" and omission.reason != BY_PRODUCT:
            yield from _comment(f"Not read ({omission.reason}): {some(omission.names, 8)}.")
    yield '# e.g. ignore = ["old/*", "book.xlsx#Sheet2"]  # any other file is read as if listed'
    yield from _marked(found, CLINICAL, [])


def _source(found: Assembly, source: Source) -> Iterator[str]:
    yield "[[source]]"
    yield f"path = {_paths(source.paths, found.root)}"
    if source.format not in (TABLE, *known_formats()):
        yield from _marked(found, source, ["format"])
        return
    yield f"format = {_quoted(source.format)}"
    for name, value in source.settings.items():
        text = relative(value, found.root) if isinstance(value, Path) else value
        yield f"{name} = {_quoted(text)}"
    if source.section.tissue:
        yield f"tissue = {_quoted(source.section.tissue)}"
    settings = list(settings_of(reader_of(source.format)))
    if source in found.layouts:
        holding, side = found.layouts[source]
        yield f'# holds = "{holding}"  # analyte, clinical or samples'
        yield f'# patients_in = "{side}"'
    elif source.format != TABLE and settings:
        yield from _comment(f"Its settings: {', '.join(settings)}.")
    if len(names := found.feeds.get(source, [])) == 1:
        yield f"# analyte = {_quoted(names[0])}"
    elif names:
        yield from _comment(f"It gives the analytes {some(names, 30)}.")
    yield from _marked(found, source, [*settings, "patients_in", "holds", "analyte"])


def _paths(paths: list[Path], folder: Path) -> str:
    """As a wildcard, if one stands for exactly these files."""
    names = [relative(path, folder) for path in paths]
    if len(names) == 1:
        return _quoted(names[0])
    parts = [name.split("/") for name in names]
    if len(names) > _LISTED_PATHS and len(set(map(len, parts))) == 1:
        levels = [set(level) for level in zip(*parts, strict=True)]
        ending = "".join(paths[0].suffixes[-2 if paths[0].suffix == ".gz" else -1 :])
        anything = ["*"] * (len(levels) - 1) + [f"*{ending}"]
        wildcard = "/".join(
            min(level) if len(level) == 1 else other
            for level, other in zip(levels, anything, strict=True)
        )
        if sorted(folder.glob(wildcard)) == sorted(paths):
            return _quoted(wildcard)
    return "[\n" + "".join(f"    {_quoted(name)},\n" for name in names) + "]"


def _samples(found: Assembly) -> Iterator[str]:
    yield "[samples]"
    if found.pattern:
        yield f"# {MARK}: if the samples' ids are a patient's id and a tissue, use this pattern."
        yield f"# pattern = '{found.pattern}'"
    else:
        yield "# e.g. pattern = '(?P<patient>.+)-(?P<tissue>[TN])'"
    yield '# e.g. tissues = { A = "primary", B = "normal" }  # or metastasis, recurrence, blood'
    yield '# rule = "primary"  # of several samples: or "first", "nearest", "union"'
    yield '# e.g. nearest_to = "surgery_date"'


def _analyte(found: Assembly, cohort: Cohort | None, name: str) -> Iterator[str]:
    placed, analyte = found.placed[name], cohort.analytes.get(name) if cohort else None
    yield f"[analyte.{_key(name)}]"
    mapped = placed[placed["by"] != ITSELF]
    if len(mapped):
        sample, patient, by = mapped.iloc[0][["sample", "patient_id", "by"]]
        yield from _comment(
            f"{len(placed)} samples of {placed['patient_id'].nunique()} patients, matched by "
            f"{by}: {sample!r} is of {patient!r}."
        )
    if len(tissues := placed["tissue"].value_counts()):
        yield from _comment(f"Tissue: {', '.join(f'{n} {t}' for t, n in tissues.head().items())}.")
    if analyte:
        (patients, features), table = analyte.table.shape, analyte.table
        yield from _comment(f"{patients} patients, {features} features: {some(table.columns, 3)}.")
        yield f"# kind = {_quoted(analyte.kind)}"
        scale = analyte.scale or judge_scale(table.to_numpy(), analyte.kind)
        if not analyte.scale:
            yield f"# Its scale looks like {scale}. Each fit judges that anew, unless it is set."
        mark = "#" if analyte.scale else "# e.g."
        yield f'{mark} scale = "{scale}"  # counts, linear, log, fraction or discrete'
        if analyte.kind == "cnv" and scale == "log":
            yield "# e.g. thresholds = [-0.3, 0.3]  # for losses and gains in place of ratios"
    yield from _marked(found, name, ["rule", "combine"])


def _question(found: Assembly, cohort: Cohort | None) -> Iterator[str]:
    yield _QUESTION
    yield "# Defaults for every command's options, which the command line overrides."
    if cohort is None:
        return
    try:
        follow_up = find_follow_up(cohort, {})
    except InputError:
        yield "# No outcome was found. To learn from these patients, name one."
        yield from ('# e.g. event = "died"', '# e.g. time = "months"', '# e.g. outcome = "class"')
        return
    if follow_up.event:
        yield f"# event = {_quoted(follow_up.event)}"
    if follow_up.times:
        yield f"# time = {_quoted(','.join(follow_up.times))}"
    with found.attempt(_QUESTION):
        outcome, _ = read_outcome(cohort, {})
        events = int(outcome.data["event"].sum())
        yield f'# endpoint = "{outcome.name}"  # survival, status, or a horizon such as 24m'
        yield f"# {len(outcome.patients)} patients have this endpoint, {events} with the event."
    yield from _marked(found, _QUESTION, ["positive", "time_unit", "start", "date_order"])


def _roles(cohort: Cohort | None) -> Iterator[str]:
    yield "[roles]"
    yield "# Only predictor and molecular columns predict. The other roles are outcome, treatment,"
    yield "# site, calendar, identifier and empty."
    for name, role in cohort.roles.items() if cohort else ():
        yield f'# {_key(name)} = "{role}"'
