"""Whether the tumour arose in the pancreas."""

import re

from moltwin.pathology.fields.specimen import BIOPSY, LABELLED_SITE, PANCREA, PLACES, SITE_LABEL
from moltwin.pathology.mentions import Finding
from moltwin.pathology.page import FINAL, Page
from moltwin.pathology.polarity import is_affirmed

PANCREAS, ELSEWHERE = "pancreas", "other"

_ORGANS = (
    r"ampulla|(?:distal |common |extrahepatic ){0,3}bile duct|duoden|stomach|gastr|colo|rect|kidney"
    r"|renal|o?esophag|gall ?bladder|breast|lung|prostat|ovar|adrenal|thyroid|bladder|biliary"
)
_CANCER = re.compile(r"carcinoma|cancer|tumou?r of|pdac")
_ORGAN_BEFORE = re.compile(
    r"(?:(?P<pancreas>(?<!peri)pancreatic|(?<!intra)ductal(?= adeno))|ampullary|duodenal|gastric"
    r"|colonic|colorectal|rectal"
    r"|renal cell|hepatocellular|urothelial|cholangio|bile duct|adrenal cortical)"
    r" ?(?:(?:ductal|invasive|head|neuroendocrine|signet.ring cell) ){0,2}(?:adeno)?$"
)
_ORGAN_AFTER = re.compile(
    r"(?:,? (?:[a-z-]+ (?:type|differentiated)),?)?,? (?:of|(?:arising|originating|centered"
    r"|centred) (?:in|from|at|on))? ?(?:the )?"
    rf"(?:(?P<pancreas>(?:{PLACES} of (?:the )?|exocrine |distal )?pancrea)|{_ORGANS})"
)
_OTHER_SITE = re.compile(rf"(?:[a-z-]+ )?(?:intra-?|peri-?)?(?:{_ORGANS})")
_OTHER_OPERATION = re.compile(
    r"(?:gastr|nephr|col|esophag|hepat|adrenal|mast|prostat|hyster|lob)ectomy"
)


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
    for label in page.find(SITE_LABEL, FINAL):
        if re.search(r"tumou?r $|primary $|^\W*$", page.before(label.start(), 10)):
            site = LABELLED_SITE.match(text, label.end()) or PANCREA.match(text, label.end())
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
