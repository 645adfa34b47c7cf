"""The names that people give to columns of pathology findings, and the words in their cells.

A reader takes a cell as `cells.category` spells it. It gives a number, NaN if the cell does not
say, or None if the cell cannot be that finding.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from moltwin.cohort import cells
from moltwin.cohort.names import plain
from moltwin.staging.findings import MAX_NODES

Reader = Callable[[str], float | None]

IN_SITU = 0.5
NOT_DUCTAL = {
    "neuroendocrine": r"endocrine|carcinoid|\b(p|pan)?-?ne[tcn]\b|islet cell|insulinoma",
    "acinar cell carcinoma": "acinar",
    "squamous cell carcinoma": r"(?<!adeno-)(?<!adeno )\bsquamous cell",
    "solid pseudopapillary neoplasm": "pseudo-?papillary",
    "non-invasive": r"^non-?invasive|^(ipmn|mcn|panin)$",
    "other": "^(other|ampullary)$|(ampullary|cholangio|duodenal) ?(adeno)?carcinoma",
}

_FILLER = re.compile(
    r"patholog(ical|ic|y)|path|histologic(al)?|tumou?r|primary|regional|ajcc|uicc|stag(ing|e)"
    r"|category|classification|reported|status|number|count|edition|[678](th)?|present$"
)
_NODES = "(lymph)?(nodes?|lns?)"
_HOW_MANY = "(no|num|n|total)?(of)?"
_POSITIVE, _EXAMINED = "(pos(itive)?|involved|metastatic)", "(examined|harvested|retrieved|total)"
_UNSURE = r"(indeterminate|equivocal|suspicious|uncertain|possible|not stated)\b.*|(l|v|pn|g)x"


def stem(name: str) -> str:
    """`Pathologic T stage` and `ajcc8_t` both become `t`."""
    return _FILLER.sub("", plain(name).replace("_", ""))


def _choice(meanings: dict[str, float]) -> Reader:
    def read(text: str) -> float | None:
        return next((v for words, v in meanings.items() if re.fullmatch(words, text)), None)

    return read


presence = _choice({
    _UNSURE: np.nan,
    r"(no|none|absent|negative|neg|not (identified|seen|present|detected))\b.*|(l|v|pn)?0": 0,
    r"(yes|present|positive|pos|identified|seen|focal|extensive)\b.*|(l|v|pn)?1|\+": 1,
})  # fmt: skip
_appearance = _choice({
    _UNSURE: np.nan,
    r"(type |ha ?)?(i|1)|tubulo-?papillary": 1,
    r"(type |ha ?)?(ii|2)|conventional|cribriform(ing)?": 2,
    r"(type |ha ?)?(iii|3)|nests|sheets|cords|squamous": 3,
})  # fmt: skip
_given = _choice({
    r"(no|none|nil|not|never|absent|negative|neg|without|upfront|untreated)\b.*|0"
    r"|(treatment.|chemo.?)?na[iï]ve\b.*|surgery.(first|alone|only)"
    r"|(primary|direct) (surgery|resection)": 0,
    ".*": 1,
})  # fmt: skip
_macroscopic = _choice({
    r"r?2\b(?![.,] ?\d| ?[cm]m).*|(macroscopic|gross)\b.*": 1,
    r"r?[01x]\b(?!\.\d).*|\D.*|.*[cm]m.*": 0,
})  # fmt: skip
_fourth_stage = _choice({r"(stage ?)?(iv|4)[abc]?\b.*": 1, ".*": 0})


def _category(letter: str, highest: int) -> Reader:
    """Alone, as in `pT1c` or `3`, or within `pT3N1M0`."""
    level = rf"([0-{highest}x]|is)[a-d]?"
    alone = re.compile(rf"(?:y?[pc]? ?{letter} ?)?{level}(?: ?[:(].*)?")
    within = re.compile(rf"{letter}{level}(?!\d)")

    def read(text: str) -> float | None:
        combined = re.match(r"y?[pc]?t(is|[0-4x])[a-d]?\W*y?[pc]?n[0-3x]", text)
        found = within.search(text) if combined else alone.fullmatch(text)
        if found is None:
            return np.nan if combined else None
        return np.nan if found[1] == "x" else IN_SITU if found[1] == "is" else float(found[1])

    return read


def _count(text: str) -> float | None:
    """`3/15` is three positive nodes."""
    found = re.fullmatch(r"(\d+)(?: ?(?:/|of|out of) ?\d+)?", text)
    return float(found[1]) if found and float(found[1]) <= MAX_NODES else None


def _grade(text: str) -> float | None:
    rank = np.nan if re.fullmatch(_UNSURE, text) else cells.stage(re.sub(r"(?<=\d) .*", "", text))
    return None if rank is None or rank < 1 else rank


def _histology(text: str) -> float:
    """One more than its place in `NOT_DUCTAL`, or zero."""
    found = (k for k, words in enumerate(NOT_DUCTAL.values(), 1) if re.search(words, text))
    return next(found, 0)


def size(text: str) -> float | None:
    """The greatest of up to three dimensions, whatever their unit."""
    number = r"\d+(?:[.,]\d+)?"
    if not re.fullmatch(rf"{number} ?([cm]m)?( ?[x\u00d7*] ?{number} ?([cm]m)?){{0,2}}", text):
        return None
    return max(float(each.replace(",", ".")) for each in re.findall(number, text)) or np.nan


class Spelling(NamedTuple):
    names: str  # matches the `stem` of a column's name
    read: Reader
    expected: str


_YES_OR_NO = "present or absent, yes or no, or 1 or 0"
STAGING = {
    "t": Spelling("(tnm)?y?p?t|y?p?tnm", _category("t", 4), "a category such as pT2"),
    "n": Spelling(
        f"(tnm|{_NODES}|nodal)?y?p?n|y?p?tnm|nodal", _category("n", 2), "N0, N1, N2 or NX"
    ),
    "m": Spelling(
        "(clinical|clin|tnm)?(distant)?(metastas[ie]s)?y?[pc]?m|y?p?tnm",
        _category("m", 1),
        "M0, M1 or MX",
    ),
    "size": Spelling(
        "(max(imum|imal)?|largest|greatest|invasive|lesion)*(size|diameter|dimension)(max)?"
        "(in)?([cm]m)?",
        size,
        "a size such as 25, 2.5 cm or 25 x 20 mm",
    ),
    "nodes_positive": Spelling(
        f"{_HOW_MANY}({_POSITIVE}{_NODES}|{_NODES}{_POSITIVE}(for|byhe)?)|pln", _count, "a count"
    ),
    "nodes_examined": Spelling(
        f"{_HOW_MANY}({_EXAMINED}{_NODES}|{_NODES}{_EXAMINED})",
        lambda text: np.nan if "/" in text or _count(text) is None else _count(text),
        "a count",
    ),
    "arterial": Spelling("arterial", presence, _YES_OR_NO),
    # A bare `metastasis` may be a later event, and to leave those patients out would bias the rest.
    "metastasis": Spelling(
        "(distant)?metasta(s[ie]s|tic)at(diagnosis|surgery|baseline)", presence, _YES_OR_NO
    ),
    "stage": Spelling("(overall|tnm|group)?", _fourth_stage, "a stage such as IIB"),
    "margin": Spelling(
        "(resection|surgical)?margins?|residual(disease)?|r|resection", _macroscopic, "R0, R1 or R2"
    ),
    "histology": Spelling("(histology)?(diagnosis|type)?|histotype", _histology, "a type"),
    "pretreated": Spelling(
        "pretreated|na[tc]|(history(of)?|received|had|prior)?(neoadj(uvant)?|preop(erative)?)"
        "(treatment|therapy|chemo[a-z]*|radi(o|ation)[a-z]*|regimen|tx|trtyn)?",
        _given,
        "yes or no",
    ),
    "organ": Spelling("organ", lambda text: float("pancrea" not in text), "an organ"),
    "outside_tnmor": Spelling("outsidetnmor", presence, _YES_OR_NO),
}
# More of each is known to be worse.
MORPHOLOGY = {
    "lvi": Spelling(
        "lvs?i|(lymph[oa]?|angio|micro)(vascular|lymphatic)(space)?invasion|angioinvasion"
        "|lymphaticinvasion",
        presence,
        _YES_OR_NO,
    ),
    "pni": Spelling("pni|(peri)?neural(invasion|infiltration)|perineural", presence, _YES_OR_NO),
    "grade": Spelling(
        "(neoplasm|who|histology)?grad(e|ing)|(degreeof)?differentiation(grade)?",
        _grade,
        "a grade from 1 to 4, such as G2 or poor",
    ),
    "appearance": Spelling("appearance|ha", _appearance, "I, II or III"),
    "necrosis": Spelling("necrosis", presence, _YES_OR_NO),
}
SPELLINGS = STAGING | MORPHOLOGY
