"""Reading column and file names, however they are capitalised and punctuated."""

import re
from collections.abc import Iterable

from moltwin.errors import unknown_name

# In order of preference, where a table has several.
_ID_NAMES = (
    "patient_id", "patient", "bcr_patient_barcode", "case_id", "case_submitter_id",
    "subject_id", "subject", "participant_id", "patient_no", "patient_number", "id", "sample_id",
    "sample",
)  # fmt: skip
_ONE_CASE = re.compile(r"[A-Z0-9]+([-._][A-Z0-9]+)*|[a-z0-9]+([-._][a-z0-9]+)*")
_ANY_ID = re.compile(
    r"(^|_)(id|barcode|mrn)$|^(case|record|participant|subject|patient|study|sample)_?"
    r"(id|no|nr|num|number|code)$|^(case|record|participant|pid|ptid)$"
)


def plain(name: str) -> str:
    """`OS (Months)` and `osMonths` both become `os_months`; `CD4+` and `CD4-` stay apart."""
    if _ONE_CASE.fullmatch(name):  # most genes, and much the quickest way
        return name.lower().replace("-", "_").replace(".", "_")
    spaced = re.sub(r"(?:(?<=[a-z]{2})|(?<=[a-z](?:To|Of|In|On|At)))(?=[A-Z][a-z])", "_", name)
    signed = re.sub(r"(?<=\w)-(?!\w)", "_neg_", spaced.replace("+", "_pos_"))
    return re.sub(r"[\W_]+", "_", signed.casefold()).strip("_")


def first_named(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The name that spells the earliest of `wanted`, which are plain names, spaced or not."""
    spelt = {plain(name).replace("_", ""): name for name in reversed(list(names))}
    keys = (name.replace("_", "") for name in wanted)
    return next((spelt[key] for key in keys if key in spelt), None)


def respelling(names: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """For those of `names` that are another spelling of one of `wanted`, that one."""
    own, asked = dict.fromkeys(names), dict.fromkeys(wanted)
    absent = {plain(name): name for name in asked if name not in own}
    spare = sorted(own.keys() - asked.keys()) if absent else []
    return {name: absent.pop(plain(name)) for name in spare if plain(name) in absent}


def id_column(names: Iterable[str]) -> str | None:
    """The column with a usual name for patient ids, or a first column called an id of any sort."""
    names = list(names)
    leading = [name for name in names[:1] if _ANY_ID.search(plain(name))]
    return first_named(names, _ID_NAMES) or next(iter(leading), None)


def resolve(what: str, name: str, known: Iterable[str], place: str = "") -> str:
    """The known name that the user means by `name`."""
    choices = list(known)
    found = name if name in choices else first_named(choices, [plain(name)])
    if found is None:
        raise unknown_name(what, name, choices, place)
    return found
