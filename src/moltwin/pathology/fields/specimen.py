"""The operation, and the site of the tumour within the pancreas."""

import re

from moltwin.pathology.mentions import Finding, Mention
from moltwin.pathology.page import FINAL, Page
from moltwin.pathology.sections import Kind

BIOPSY = "biopsy"

_PROCEDURE = re.compile(
    r"whipple|pancreat[a-z]{0,4}[ -]?(?:duodenectomy|splenectomy|ectomy)|pancreatectomy"
    r"|duodenopancreatectomy|pppd"
)
_EXTENT = re.compile(r"(total|distal|left|subtotal|central|middle|tail)\b[a-z /,-]{0,22}$")
_OPERATIONS = {
    "total": "total pancreatectomy",
    "central": "central pancreatectomy",
    "middle": "central pancreatectomy",
}
_BIOPSY = re.compile(r"biops(?:y|ies)|fine[ -]needle|fna\b")

_PLACE = r"(?:head|uncinate|neck|body|tail|cephalic)"
PLACES = rf"{_PLACE}(?:(?: process)?(?: ?/ ?|,? and |, |-)(?:pancreatic )?{_PLACE}){{0,2}}"
SITE_LABEL = re.compile(r"(?:site|location)(?: of tumou?r)?(?: ?\([a-z ]{1,24}\))?[ :;\n-]{1,3}")
LABELLED_SITE = re.compile(rf"(?:(?:the )?pancrea[a-z]+\W{{1,3}})?{PLACES}")
PANCREA = re.compile(r"pancrea[a-z]*")
_SITE_BEFORE = re.compile(rf"\b{PLACES}(?: process| portion)? (?:of )?(?:the )?$")
_SITE_AFTER = re.compile(rf"\W{{1,3}}{PLACES}\b")


def read_procedure(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    found = []
    for match in page.find(_PROCEDURE, kinds):
        start, end = match.span()
        extent = _EXTENT.search(page.before(start, 32))
        is_whipple = "duoden" in match[0] or match[0] in ("whipple", "pppd")
        if extent and extent[1] == "total":
            found.append(Mention(_OPERATIONS["total"], (start - len(extent[0]), end)))
        elif is_whipple:
            found.append(Mention("pancreaticoduodenectomy", (start, end), 1))
        elif extent or "splen" in match[0]:
            name = _OPERATIONS.get(extent[1] if extent else "", "distal pancreatectomy")
            found.append(Mention(name, (start - len(extent[0] if extent else ""), end), 1))
        else:
            found.append(Mention("pancreatectomy", (start, end), 2))
    return found


def read_biopsy(page: Page) -> Finding | None:
    """For a report that names no operation."""
    biopsy = next(page.find(_BIOPSY, FINAL), None)
    if not biopsy or "ectomy" in page.text or "resection" in page.text:
        return None
    return Finding(BIOPSY, (biopsy.span(),))


def read_site(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    """Rank 0 has a label, 1 places the tumour, and 2 only names the part that was removed."""
    found = [
        _site(page, label.start(), site.end(), 0)
        for label in page.find(SITE_LABEL, kinds)
        if (site := LABELLED_SITE.match(page.text, label.end()))
    ]
    for word in () if found else page.find(PANCREA, kinds):
        start, end = word.span()
        if site := _SITE_BEFORE.search(page.before(start, 45)):
            start -= len(site[0])
        elif site := _SITE_AFTER.match(page.text, end):
            end = site.end()
        if site and "margin" not in page.after(end, 22):
            placed = re.search(r"mass|tumou?r|carcinoma|lesion", page.before(start, 90))
            found.append(_site(page, start, end, 1 if placed else 2))
    return found


def _site(page: Page, start: int, end: int, rank: int) -> Mention:
    words = re.sub("uncinate|neck|cephalic", "head", page.text[start:end])
    places = [place for place in ("head", "body", "tail") if place in words]
    return Mention(" and ".join(places), (start, end), rank)
