"""Whether a finding is affirmed, denied or left open, in a checklist's line or a sentence."""

import re

from moltwin.pathology.mentions import UNCERTAIN, Mention
from moltwin.pathology.page import Page

PRESENT, ABSENT = "present", "absent"

_SEEN = (
    r"(?:i ?den ?t|a feature|present\b|seen|noted|observed|found|detected|evident|demonstrat"
    r"|appreciat|apparent)"
)
_DOUBT = (
    r"indeterminate|equivocal|suspicious|suspected|suggestive|possibl[ey]|probabl[ey]|uncertain"
    r"|questionable|concerning|worrisome|can ?not (?:be )?(?:entirely |completely )?"
    r"(?:exclud|rul|determin|assess|evaluat)|not (?:be )?(?:excluded|ruled out)|rule out"
    r"|to (?:evaluate|assess|exclude|look for)"
)
_UNSTATED = (
    r"not (?:specified|applicable|assess|evaluat|reported|stated|known)|n/a|unknown"
    r"|(?:present|yes) ?(?:/|or) ?(?:absent|no)|(?:absent|no) ?(?:/|or) ?(?:present|yes)"
)
_FILLER = (
    r"(?:is|are|was|were|ha(?:s|ve)(?: been)?|(?:sought|looked for) but|also|both"
    r"|focal(?:ly)?|extensive(?:ly)?|multifocal(?:ly)?|highly"
    r"|definite(?:ly)?|clearly|prominent(?:ly)?|widely|status|by (?:tumou?r|carcinoma)|foci|areas)"
)
_VERDICT = re.compile(
    rf"(?: ?\((?!not? |present|absent)[^()\n]{{1,70}}\))?(?P<gap>(?:[ :;=?.-]|\n(?!-)){{0,6}}\(?)"
    rf"(?:{_FILLER},? ){{0,4}}(?:(?P<unstated>{_UNSTATED})|(?P<uncertain>{_DOUBT})"
    rf"|(?P<absent>(?:could |can)?not ?(?:[a-z]{{4,13}}ly |been |be )?{_SEEN}|not(?= ?(?:\n|$))"
    r"|absent|undetected|lacking|(?<=: )n(?=\n|$)"
    r"|negative(?! for)|neg\b"
    r"|none\b|nil\b|no(?= ?(?:[\n,;)(]|$|evidence\b(?! of)|[a-z -]{1,30}:))|\(?-\)|0\b(?! ?[/.]))"
    rf"|(?P<present>{_SEEN}|positive(?! for)|yes\b|(?<=: )y(?=\n|$)|\(?\+"
    r"|(?:extensive|focal|multifocal)"
    r"(?=\n|$|,)))[a-z]*"
)
_CUE = re.compile(
    rf"\b(?:(?P<uncertain>{_DOUBT})|(?P<absent>no|not|without|negative for|free (?:of|from)|neither"
    r"|nor|absence of|lacks?|lacking|uninvolved by|fail(?:s|ed)? to)\b"
    r"|(?P<present>but|however|although|though|"
    r"positive for|presence of|there (?:is|are)(?! no)|(?:and|,) with|with"
    r"(?= (?:exten|foc|promin|peri"
    r"|lymph|angio|vasc)))\b)|(?P<end>[;:]|(?:identified|seen|present|noted|found|negative),? "
    r"(?!f|n?or|in ))"
)
_STACKED = re.compile(r"(?:[a-z][^\n:]{2,50}: ?\n){2,12}")
_UNREAD_DENIAL = re.compile(r" (?:[a-z]+ ){0,2}(?<!but )(?<!and )not (?!only)")
_ANSWERS_BELOW = re.compile(
    r"\n(?:[a-z -]{5,40} invasion\n){1,3}(?:present|absent|not ident|yes\n|no\n)"
)
_DESCRIBED = re.compile(r", (?:exten|foc|promin|wide|multi)")


def cue_before(page: Page, start: int, limit: int = 110) -> tuple[str | None, int]:
    """What the nearest earlier cue in the statement makes of a finding, and where it begins."""
    words = page.before(start, limit)
    cues = list(_CUE.finditer(words))
    if not cues or cues[-1].lastgroup == "end":
        return None, start
    last = cues[-1]
    if last.lastgroup == ABSENT and _DESCRIBED.search(words, last.end()):
        return None, start
    # `No areas suspicious for invasion` denies it.
    if last.lastgroup == UNCERTAIN and len(cues) > 1 and cues[-2][0] == "no":
        last = cues[-2]
    return last.lastgroup, start - len(words) + last.start()


def is_affirmed(page: Page, start: int, end: int) -> bool:
    denied = cue_before(page, start, 45)[0] in (ABSENT, UNCERTAIN)
    verdict = _VERDICT.match(page.text, end)
    if verdict and "\n" in verdict["gap"]:
        verdict = None
    return not denied and not (verdict and verdict.lastgroup in (ABSENT, UNCERTAIN))


def presence(page: Page, start: int, end: int) -> Mention | None:
    """What is said of the finding named there. A bare name is a weaker `present`, of rank 1."""
    cue, cue_start = cue_before(page, start)
    verdict = _VERDICT.match(page.text, _value_position(page, start, end))
    if verdict and cue and "\n" in verdict["gap"] and ":" not in verdict["gap"]:
        verdict = None  # the sentence was complete
    if verdict and cue == ABSENT and re.search(r", ?[a-z]{0,10} ?$", page.text[cue_start:start]):
        cue = None if not page.text[cue_start:start].endswith("or ") else cue  # a new clause
    if verdict and verdict.lastgroup == "unstated":
        return None
    if verdict and (
        ":" in verdict["gap"] or verdict.lastgroup != PRESENT or cue in (None, PRESENT)
    ):
        value, stop = str(verdict.lastgroup), verdict.end()
        if (
            value == UNCERTAIN
            and "\n" in verdict["gap"]
            and page.after(stop)[:4] not in ("", " for")
        ):
            return Mention(PRESENT, (start, end), 1)
        return Mention(value, (start, stop))
    if cue in (ABSENT, UNCERTAIN):
        return Mention(cue, (cue_start, verdict.end() if verdict else end))
    rest = page.after(end)
    if label := re.match(r"(?: ?\([^()]{0,70}\))? ?[:?]", rest):
        said = rest[label.end() :].strip()
        return (
            Mention(ABSENT, (start, end + len(rest))) if said.startswith(("no ", "neg")) else None
        )
    if late := re.match(rf"[^,;:()]{{0,50}}? (?:is|are|was|were) (not {_SEEN}[a-z]*|absent)", rest):
        is_joined = not re.search(r" (?:but|while|whereas|although) ", late[0])
        if is_joined:
            return Mention(ABSENT, (start, end + late.end()))
    if not cue and (_UNREAD_DENIAL.match(rest) or _is_bare_label(page, start, end)):
        return None
    return Mention(PRESENT, (cue_start, end), 0 if cue else 1)


def _is_bare_label(page: Page, start: int, end: int) -> bool:
    """Names above a column of answers, when OCR has lost the colons."""
    return not page.before(start).strip() and bool(_ANSWERS_BELOW.match(page.text, end))


def _value_position(page: Page, start: int, end: int) -> int:
    """OCR of two columns can give several labels and then their values, in the same order."""
    text = page.text
    if not text.startswith((":\n", " :\n"), end):
        return end
    first = start - len(page.before(start))
    above = 0
    while above < 12 and text.endswith(":\n", 0, first):
        first, above = first - 1 - len(page.before(first - 1, 60)), above + 1
    stack = _STACKED.match(text, first)
    if not stack or stack.end() < end:
        return end
    count = stack[0].count("\n")
    lines = text[stack.end() : stack.end() + 80 * count].split("\n")[:count]
    if len(lines) < count or any(":" in line for line in lines):
        return end
    return stack.end() + sum(len(line) + 1 for line in lines[:above])
