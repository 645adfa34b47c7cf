"""What a pathologist found in one patient, in the words that staging and extraction share."""

import re
from collections.abc import Mapping
from typing import Any

from moltwin.errors import InputError, unknown_name

MAX_SIZE_MM, MAX_NODES = 400, 300

DUCTAL = "ductal adenocarcinoma"
# TNMor was derived in ductal adenocarcinoma, whose variants these are.
DUCTAL_TYPES = (
    DUCTAL, "adenocarcinoma", "adenosquamous carcinoma", "colloid carcinoma",
    "undifferentiated carcinoma", "signet-ring cell carcinoma", "carcinoma",
)  # fmt: skip
OTHER_CARCINOMAS = (
    "acinar cell carcinoma", "squamous cell carcinoma", "solid pseudopapillary neoplasm",
)  # fmt: skip
HISTOLOGIES = (*DUCTAL_TYPES, *OTHER_CARCINOMAS, "neuroendocrine", "non-invasive", "other")

_PRESENCE = {
    "present": "yes|y|true|1|positive|[lv]1|pn1",
    "absent": "no|n|false|0|negative|notidentified|[lv]0|pn0",
}
# For each finding that is a word: its values, with their other spellings.
WORDS: dict[str, Mapping[str, str]] = {
    "lvi": _PRESENCE,
    "pni": _PRESENCE,
    "arterial": _PRESENCE,
    "pretreated": {"yes": "y|true|1", "no": "n|false|0"},
    "margin": {"R0": "negative", "R1": "positive", "R2": "macroscopic"},
    "appearance": {
        "I": "1|tubulopapillary",
        "II": "2|conventional|cribriform",
        "III": "3|nests|sheets|cords|squamous",
    },
    "mor": {"low": "1|mor1", "high": "2|mor2"},
    "histology": dict.fromkeys(HISTOLOGIES, "")
    | {DUCTAL: "ductal|pdac", "neuroendocrine": "p?net|pannet|neuroendocrine(tumou?r|carcinoma)"},
}
_LIMITS = {
    "size_mm": (0.1, MAX_SIZE_MM),
    "nodes_positive": (0, MAX_NODES),
    "nodes_examined": (0, MAX_NODES),
    "grade": (1, 4),
}


def shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def checked(name: str, value: Any) -> Any:
    """A finding as typed, in its one spelling; None if it is empty."""
    if value is None or value != value or not str(value).strip():
        return None
    if name in _LIMITS:
        return _number(name, value)
    spelt = re.sub(r"[\s_-]|\.0$", "", str(value).lower())
    for word, others in WORDS[name].items():
        if spelt == re.sub(r"[\s-]", "", word.lower()) or re.fullmatch(others, spelt):
            return word
    raise unknown_name(f"value of {name}", str(value), WORDS[name])


def _number(name: str, value: Any) -> float | int:
    (low, high), whole = _LIMITS[name], name != "size_mm"
    try:
        number = float(str(value).strip().upper().removeprefix("G").replace(",", "."))
    except ValueError:
        number = float("nan")
    if not low <= number <= high or (whole and not number.is_integer()):
        kind = "whole number" if whole else "number of millimetres"
        raise InputError(f"{name} cannot be {value!r}. Give a {kind} from {low} to {high}.")
    return int(number) if whole else number
