"""The organ, site and operation, and what puts a case outside TNMor."""

import re

from moltwin.pathology.mentions import Finding, Mention
from moltwin.pathology.page import FINAL, GROSS, Page
from moltwin.pathology.polarity import ABSENT, PRESENT, cue_before, is_affirmed, presence
from moltwin.pathology.sections import Kind

PANCREAS, ELSEWHERE, BIOPSY = "pancreas", "other", "biopsy"
ANYWHERE: tuple[Kind, ...] = (*FINAL, *GROSS, "history")

_PROCEDURE = re.compile(r"whipple|pancreat[a-z]{0,4}[ -]?(?:duodenectomy|splenectomy|ectomy)|pancreatectomy|duodenopancreatectomy|pppd")
_EXTENT = re.compile(r"(total|distal|left|subtotal|central|middle|tail)\b[a-z /,-]{0,22}$")
_OPERATIONS = {"total": "total pancreatectomy", "central": "central pancreatectomy", "middle": "central pancreatectomy"}
_BIOPSY = re.compile(r"biops(?:y|ies)|fine[ -]needle|fna\b")

_PLACE = r"(?:head|uncinate|neck|body|tail)"
_PLACES = rf"{_PLACE}(?:(?: process)?(?: ?/ ?|,? and |, |-)(?:pancreatic )?{_PLACE}){{0,2}}"
_SITE_LABEL = re.compile(r"(?:site|location)(?: of tumou?r)?(?: ?\([a-z ]{1,24}\))?[ :;\n-]{1,3}")
_LABELLED_SITE = re.compile(rf"(?:(?:the )?pancrea[a-z]+\W{{1,3}})?{_PLACES}")
_PANCREA = re.compile(r"pancrea[a-z]*")
_SITE_BEFORE = re.compile(rf"\b{_PLACES}(?: process)? (?:of )?(?:the )?$")
_SITE_AFTER = re.compile(rf"\W{{1,3}}{_PLACES}\b")

_ORGANS = (
    r"ampulla|(?:distal |common |extrahepatic ){0,3}bile duct|duoden|stomach|gastr|colo|rect|kidney"
    r"|renal|o?esophag|gall ?bladder|breast|lung|prostat|ovar|adrenal|thyroid|bladder|biliary"
)
_CANCER = re.compile(r"carcinoma|cancer|tumou?r of|pdac")
_ORGAN_BEFORE = re.compile(
    r"(?:(?P<pancreas>(?<!peri)pancreatic|(?<!intra)ductal(?= adeno))|ampullary|duodenal|gastric|colonic|colorectal|rectal"
    r"|renal cell|hepatocellular|urothelial|cholangio|bile duct|adrenal cortical)"
    r" ?(?:(?:ductal|invasive|head|neuroendocrine|signet.ring cell) ){0,2}(?:adeno)?$"
)
_ORGAN_AFTER = re.compile(
    r"(?:,? (?:[a-z-]+ (?:type|differentiated)),?)?,? (?:of|(?:arising|originating|centered|centred) (?:in|from|at|on))? ?(?:the )?"
    rf"(?:(?P<pancreas>(?:{_PLACES} of (?:the )?|exocrine |distal )?pancrea)|{_ORGANS})"
)
_OTHER_SITE = re.compile(rf"(?:[a-z-]+ )?(?:intra-?|peri-?)?(?:{_ORGANS})")
_OTHER_OPERATION = re.compile(r"(?:gastr|nephr|col|esophag|hepat|adrenal|mast|prostat|hyster|lob)ectomy")

_TREATMENT = re.compile(r"neo-? ?adjuvant|pre-?(?:operative|surgical) (?:chemo|radi|therap|treat)|prior (?:treatment|therapy|chemo)|treatment (?:effect|response)|(?:post|s/p|after|following)[ -](?:chemo|folfirinox)")
_TREATMENT_NOUN = re.compile(r"[a-z]*(?: (?:chemo[a-z]*|radi[a-z]+|therapy|treatment)){0,2}")
_CONDITIONAL = re.compile(r"applicable|required|\bif\b|only|select|candidate|consider|recommend")
_DISTANT = re.compile(r"liver|peritone(?:um|al)|omentum|omental|hepatic (?:nodule|lesion|metasta)")
_METASTATIC = re.compile(r"[^\n\t]{0,70}?\n?[^\n\t]{0,25}?(metastatic|positive for|involved by) (?:[a-z-]+ ){0,4}?(?:adeno)?carcinoma")
_EIGHTH = re.compile(r"8(?:th)? ?ed|8(?<=ajcc 8)|8(?<=tnm 8)|8(?<=tnm8)|8(?<=ajcc8)|8th")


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
        for label in page.find(_SITE_LABEL, kinds)
        if (site := _LABELLED_SITE.match(page.text, label.end()))
    ]
    for word in () if found else page.find(_PANCREA, kinds):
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
    words = re.sub("uncinate|neck", "head", page.text[start:end])
    places = [place for place in ("head", "body", "tail") if place in words]
    return Mention(" and ".join(places), (start, end), rank)


def read_organ(page: Page, resected: Finding | None) -> Finding | None:
    """A Whipple specimen may hold a cancer of the ampulla, bile duct or duodenum."""
    text = page.text
    if "pancrea" not in text and "whipple" not in text and "pdac" not in text:
        ductal = re.search("ductal adenocarcinoma", text)
        if ductal and not re.search("breast|mamm|prostat|saliva", text):
            return Finding(PANCREAS, (ductal.span(),))
        other = _OTHER_OPERATION.search(text) or re.search(_ORGANS, text)
        return Finding(ELSEWHERE, (other.span(),)) if other else None
    votes: dict[str, list[tuple[int, int]]] = {PANCREAS: [], ELSEWHERE: []}
    for word in page.find(_CANCER, FINAL):
        start, end = word.span()
        end -= 3 * (word[0] == "tumor of" or word[0] == "tumour of")
        before, after = _ORGAN_BEFORE.search(page.before(start, 50)), _ORGAN_AFTER.match(text, end)
        if (before or after or word[0] == "pdac") and is_affirmed(page, start, end):
            # What follows, as in `ductal adenocarcinoma of the bile duct`, is the more exact.
            named = after if after and re.search(" (?:of|in|from|at|on) ", after[0]) else before
            if named or word[0] == "pdac":
                span = (start - len(before[0] if before else ""), after.end() if after else end)
                votes[PANCREAS if not named or named[PANCREAS] else ELSEWHERE].append(span)
    for label in page.find(_SITE_LABEL, FINAL):
        if re.search(r"tumou?r $|primary $|^\W*$", page.before(label.start(), 10)):
            site = _LABELLED_SITE.match(text, label.end()) or _PANCREA.match(text, label.end())
            if named := site or _OTHER_SITE.match(text, label.end()):
                votes[PANCREAS if site else ELSEWHERE] += [(label.start(), named.end())] * 3
    if votes[PANCREAS] or votes[ELSEWHERE]:
        organ = PANCREAS if len(votes[PANCREAS]) > len(votes[ELSEWHERE]) else ELSEWHERE
        rival = votes[ELSEWHERE if organ == PANCREAS else PANCREAS]
        flag = "conflict: the report names the pancreas and another primary site" * bool(rival)
        return Finding(organ, tuple(dict.fromkeys(votes[organ]))[:3], flag, tuple(rival[:3]))
    other = _OTHER_OPERATION.search(text)
    is_whipple = resected and resected.value == "pancreaticoduodenectomy"
    # Other organs are often removed with the pancreas, but the first that is named leads.
    if other and not is_whipple and not (resected and resected.spans[0] < other.span()):
        return Finding(ELSEWHERE, (other.span(),))
    if resected and resected.value != BIOPSY:
        return Finding(PANCREAS, resected.spans[:1])
    named = re.search(r"(?<!peri)pancrea(?!tobil|ticobil|titis)[a-z]*", text)
    return Finding(PANCREAS, (named.span(),)) if named else None


def read_pretreatment(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    found = []
    for match in page.find(_TREATMENT, kinds):
        start, end = match.span()
        if _CONDITIONAL.search(page.before(start, 50)):
            continue
        noun = _TREATMENT_NOUN.match(page.text, end)
        said = presence(page, start, noun.end() if noun else end)
        is_effect = match[0].startswith("treatment")  # a lack of effect says nothing either way
        if said and said.value == PRESENT and not (is_effect and said.rank):
            found.append(Mention("yes", said.span, 1))
        elif said and said.value == ABSENT and not is_effect:
            found.append(Mention("no", said.span, 1))
        elif is_effect and (graded := re.search(r"(?:poor|partial|complete|minimal|moderate|marked) (?:or no )?response|score [0-3]", page.after(end, 70))):
            found.append(Mention("yes", (start, end + graded.end()), 1))
    return found


def read_metastasis(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    """Carcinoma in the liver, peritoneum or omentum, whether or not M1 is written."""
    found = []
    for place in page.find(_DISTANT, kinds):
        start, end = place.span()
        before = page.before(start, 60)
        if before.endswith(("retro", "non", "non-")) or re.search("node|margin", before + page.after(end, 40)):
            continue
        said = _METASTATIC.match(page.text, end)
        if said and len(before) < 30 and "node" not in said[0] + page.after(said.end(), 50):
            if is_affirmed(page, said.start(1), said.end()):
                found.append(Mention(PRESENT, (start, said.end())))
        elif spread := re.search(r"metasta[a-z]+ (?:[a-z]*carcinoma )?(?:to|in|involving) (?:the )?$", before):
            if cue_before(page, start - len(spread[0]))[0] in (None, PRESENT):
                found.append(Mention(PRESENT, (start - len(spread[0]), end)))
    return found


def cites_eighth_edition(page: Page) -> bool:
    return any(
        re.search("ajcc|tnm|uicc|edition", page.behind(match.start(), 40) + page.after(match.start(), 30))
        for match in _EIGHTH.finditer(page.text)
    )
