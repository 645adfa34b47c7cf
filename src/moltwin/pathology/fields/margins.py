"""Margin status as the pathologist calls it: R1 if any margin has invasive tumour."""

import re
from collections.abc import Sequence
from dataclasses import replace

from moltwin.pathology.mentions import Finding, Mention, choose, finding, is_amending
from moltwin.pathology.page import Page
from moltwin.pathology.sections import Kind

_MARGIN = re.compile(r"margins?")
_CLEAR = (
    r"negative|\bfree\b|uninvolved|not (?:[a-z]+ly )?involved|\bclear\b|\bno (?:evidence|tumou?r"
    r"|carc"
    r"|malig|invasive|involv)|benign|not (?:[a-z]+ly )?(?:identified|seen|present)|without"
)
_AFTER = re.compile(
    rf"(?P<R0>{_CLEAR})|(?P<R1>positive|involve(?:d|ment)\b(?! ?[:?])|infiltrated"
    r"|(?:(?<!consistent )with|shows?|contains?) (?:invasive )?(?:adeno)?carcinoma)"
    r"|(?P<other>margin|node|invasion|distance|close|within|\d ?[cm]m|can ?not|;)"
)
_BEFORE = re.compile(
    r"\b(?:(?P<R0>negative|clear|free|uninvolved)|(?P<R1>positive|involved)"
    r"|(?P<at>(?:present|identified|seen|(?:adeno)?carcinoma|tumou?r) (?:focally )?(?:at|on)"
    r"|involv(?:es?|ing|ement of)"
    r"|(?:extends?|extending|extension) (?:focally )?(?:in)?to|reach(?:es)?|infiltrat(?:es|ing)))"
    r" (?:(?!within|from|for|near|close|with|but|to |of [\d.])[a-z/()-]{1,18},? ){0,5}$"
)
_DENIED = re.compile(r"\b(?:no|not|without|nor)\b[a-z ]{0,40}$")
_NOT_INVASIVE = re.compile(
    r"pan ?[il1]n|dysplasia|in[ -]situ|ipmn|intraepithelial|intraductal|dcis"
)
_REVISED = re.compile(r"(?:final|additional|new|re-?excis[a-z]+|re-?resect[a-z]+)[a-z ,]{0,30}$")
_GROSSLY = re.compile(r"(?:gross|macroscopic)(?:ally|ly)? (?:residual|incomplete)")


def read_margins(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    found = [
        Mention("R2", match.span(), 1)
        for match in page.find(_GROSSLY, kinds)
        if not _DENIED.search(page.before(match.start(), 30))
    ]
    for match in page.find(_MARGIN, kinds):
        if mention := _verdict(page, *match.span()):
            start, end = mention.span
            words = page.before(start, 30) + page.text[start:end] + page.after(end, 45)
            if mention.value == "R0" or not _NOT_INVASIVE.search(words):
                found.append(mention)
    return found


def _verdict(page: Page, start: int, end: int) -> Mention | None:
    before, after = page.before(start, 90), page.after(end, 90)
    if len(after) < 25 and not after.partition(":")[2].strip():  # the verdict is on the next line
        below = page.after(end + len(after) + 1, 70)
        after += " " + below if ":" in after or not before.strip() or below[:1] == "-" else ""
    said = _AFTER.search(after)
    led = _BEFORE.search(before)
    if led and not (said and said["R0"] and (led["at"] or "," in led[0])):
        denied = _DENIED.search(before[: led.start()])
        first = start - len(before) + (denied or led).start()
        return Mention("R0" if led["R0"] or denied else "R1", (first, end), 2)
    if said and said.lastgroup != "other":
        return Mention(str(said.lastgroup), (start, end + said.end()), 2)
    return None


def margin_status(page: Page, mentions: Sequence[Mention]) -> Finding | None:
    """A written R code stands above the words for each margin."""
    coded = [m for m in mentions if m.rank < 2]
    worded = [m for m in mentions if m.rank == 2]
    amending = [m for m in worded if m.value == "R1" and is_amending(page, m)]
    involved = [m for m in worded if m.value == "R1"]
    if coded and not amending:
        return choose(page, [*coded, *involved])
    if not involved:
        return finding("R0", worded, []) if worded else None
    found = finding("R1", involved, [], amended=bool(amending))
    revised = [m for m in worded if m.value == "R0" and _REVISED.search(page.before(m.span[0], 50))]
    if revised:
        flag = "a further margin is clear, and may replace the involved one"
        return replace(found, flag=flag, against=tuple(m.span for m in revised))
    return found
