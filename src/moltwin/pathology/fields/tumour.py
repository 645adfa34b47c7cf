"""Histological type and appearance."""

import re

from moltwin.pathology.mentions import Finding, Mention, finding
from moltwin.pathology.page import Page
from moltwin.pathology.polarity import is_affirmed
from moltwin.pathology.sections import Kind
from moltwin.staging.findings import DUCTAL

_NEOPLASM = re.compile(
    r"carcinom|endocrine (?:tumou?r|neoplas)|islet cell (?:tumou?r|neoplas)|pdac|p(?:an)?net\b"
    r"|pseudo-?papillary|mucinous (?:cystic )?neoplasm|ipmn|cystadenoma|lymphoma|sarcoma\b|melanoma"
    r"|blastoma|stromal tumou?r|insulinoma|gastrinoma|carcinoid|seminoma|mesothelioma"
)
# In order of precedence, with a rank: an invasive carcinoma outweighs what is found beside it.
_TYPES = {
    "neuroendocrine": (
        r"(?:neuro-?)?endocrine [a-z]+|islet cell [a-z]+|p(?:an)?net|insulinoma|gastrinoma"
        r"|carcinoid|small cell carcinoma",
        2,
    ),
    "adenosquamous carcinoma": (r"adeno-?squamous (?:cell )?carcinoma", 0),
    "colloid carcinoma": (r"(?:colloid|mucinous non-?cystic)[a-z() ]{1,26}carcinoma", 0),
    "undifferentiated carcinoma": (
        r"(?:undifferentiated|anaplastic|sarcomatoid)[a-z() ]{1,15}carcinoma",
        0,
    ),
    "signet-ring cell carcinoma": (r"signet[ -]ring (?:cell )?(?:adeno)?carcinoma", 0),
    "acinar cell carcinoma": (r"acinar cell (?:cystadeno|adeno)?carcinoma", 0),
    "squamous cell carcinoma": (r"squamous cell carcinoma", 1),
    "solid pseudopapillary neoplasm": (r"solid[ -]pseudo-?papillary", 2),
    DUCTAL: (
        r"duct(?:al)?\W{1,3}(?:type |cell )?adeno ?carcinom[a-z]*|adenocarcinoma\W{1,3}ductal"
        r"|pdac",
        1,
    ),
    "other": (
        r"(?:renal cell|hepatocellular|urothelial) carcinoma|lymphoma|sarcoma|melanoma"
        r"|blastoma|stromal tumou?r|seminoma|mesothelioma",
        2,
    ),
    "adenocarcinoma": (r"adeno ?carcinom[a-z]*", 1),
    "non-invasive": (
        r"mucinous (?:cystic )?neoplasm|ipmn|cystadenoma|carcinoma[ -]in[ -]situ"
        r"|in[ -]situ carcinoma",
        4,
    ),
    "carcinoma": (r"carcinom[a-z]*", 3),
}
_TYPE = re.compile("|".join(f"({words})" for words, _ in _TYPES.values()))
_BOILERPLATE = re.compile(
    r"(?:involved by|distance of|protocol|applicable to|summary for|history of)[a-z ]{0,30}$"
)

_PATTERN = re.compile(
    r"tubulo-?papillary|cribriform|conventional|nests|nested|sheet|cords|squamo|solid "
    r"(?:growth|pattern|arch)"
)
_APPEARANCES = {"tub": "I", "cri": "II", "con": "II"}
_OF_TUMOUR = re.compile(
    r"tumou?r|carcinoma|neoplas|malignan|pattern|growth|architect|appearance|atypical"
)
_NOT_OF_TUMOUR = re.compile(
    r"metaplas|islet|mucosa|epithelium|pan ?in|benign|worksheet|staging|vocal|records"
)
_STATED_APPEARANCE = re.compile(
    r"histologic(?:al)? appearance\W{1,3}(?:\(ha\)\W{1,3})?(?:type )?(i{1,3}|[123])\b"
)


def read_histology(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    found, names, done = [], [*_TYPES], 0
    for word in page.find(_NEOPLASM, kinds):
        at = word.start()
        if at < done:
            continue
        matches = _TYPE.finditer(page.text, max(done, at - 40), at + 32)
        if not (match := next((m for m in matches if m.end() > at), None)):
            continue
        start, done = match.span()
        if is_affirmed(page, start, done) and not _BOILERPLATE.search(page.before(start, 45)):
            name = names[(match.lastindex or 1) - 1]
            is_labelled = re.search(
                r"(?:histologic(?:al)?|tumou?r) type[^\n]{0,40}\n?[^\n]{0,20}$",
                page.behind(start, 70),
            )
            found.append(
                Mention(
                    name,
                    (start, done),
                    _TYPES[name][1]
                    - 5 * bool(is_labelled and name != "non-invasive" and name != "carcinoma"),
                )
            )
    return found


def histological_type(mentions: list[Mention]) -> Finding | None:
    if not mentions:
        return None
    value = min(mentions, key=lambda m: m.rank).value
    if value == "adenocarcinoma":  # the report may be more exact elsewhere
        exact = [m for m in mentions if m.value == DUCTAL or m.rank == 0]
        value = exact[0].value if exact else value
    vaguer = (
        value,
        "carcinoma",
        "non-invasive",
        *(("adenocarcinoma", DUCTAL) * (_TYPES[str(value)][1] < 2)),
    )
    return finding(
        value,
        [m for m in mentions if m.value == value][:3],
        [m for m in mentions if m.value not in vaguer],
    )


def read_appearance(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    """I is tubulopapillary, II conventional or cribriform, III nests, sheets, cords or squamous."""
    found = [
        Mention("I" * int(match[1]) if match[1].isdigit() else match[1].upper(), match.span())
        for match in page.find(_STATED_APPEARANCE, kinds)
    ]
    for match in page.find(_PATTERN, kinds):
        start, end = match.span()
        before, after = page.before(start, 70), page.after(end, 50)
        near = before[-14:] + match[0] + after[:24]
        if _OF_TUMOUR.search(before + match[0] + after) and not _NOT_OF_TUMOUR.search(near):
            end += len(re.split("[^a-z]", after)[0])
            if is_affirmed(page, start, end):
                value = _APPEARANCES.get(match[0][:3], "III")
                found.append(Mention(value, (start, end), 4 - len(value)))  # the worst stands
    return found
