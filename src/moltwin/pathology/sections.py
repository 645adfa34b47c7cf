"""Where a report's diagnosis, gross description, history and addenda begin and end."""

import re
from typing import Literal, NamedTuple

Kind = Literal["diagnosis", "addendum", "gross", "history", "superseded"]


class Section(NamedTuple):
    start: int
    end: int
    kind: Kind


_ENDS = r"(?= ?(?:\(e?s\))? ?(?:[:\n-]|$))"
_HEADINGS = {
    "superseded": (
        rf"(?:original|previous|preliminary|provisional) (?:final )?(?:diagnosis|report){_ENDS}"
        r"|diagnosis\s\((?:provisional|preliminary)"
    ),
    "addendum": (
        r"(?:addend(?:um|a)|amendment|correction)s?(?: [a-z]{4,11}){0,2}(?: #?\d)?"
        rf"{_ENDS}|addendum"
        r"|(?:amended|corrected|revised|supplementa(?:l|ry)) (?:final )?(?:diagnosis|report)"
    ),
    "history": (
        r"(?:clinical|patient|pre-? ?op[a-z]{0,7}|post-? ?op[a-z]{0,7}) ?"
        r"(?:history|information|diagnosis|data|details|notes?|impression)"
        rf"|(?:history|indication){_ENDS}"
    ),
    # Frozen sections count with the gross description: the final diagnosis overrules both.
    "gross": (
        r"(?:gross|macroscopic) ?descriptions?|received,? (?:fresh|in formalin|unfixed)"
        r"|(?:gross|macro(?:scop(?:y|ic))?)(?: (?:examination|evaluation|findings|pathology))?"
        r"(?= ?[:\n])|block (?:summary|list|key)|summary of sections|cassette summary|section code"
        r"|intra-? ?operative (?:consult|diagnos)[a-z]*(?: diagnosis)?"
        rf"|frozen sections?(?: (?:diagnos[ie]s|consultation|report))?{_ENDS}"
    ),
    "diagnosis": (
        r"(?:final|pathologic(?:al)?|microscopic|histo(?:patho)?logic(?:al)?) ?diagnos[ie]s"
        r"|microscopic (?:description|examination|findings)|synoptic|(?:case|cancer) summary"
        r"|checklist|histologic(?:al)? type|pathologic(?:al)? stag"
        r"|(?:diagnos[ie]s|comments?|conclusions?|summary|micro(?:scop(?:y|ic))?|histology"
        rf"|interpretation|results?|opinion|impression){_ENDS}"
    ),
}
_HEADING = re.compile("|".join(f"(?P<{kind}>{words})" for kind, words in _HEADINGS.items()))
# For speed, headings are tried only at a capital that is followed by the next letters of one.
_POSSIBLE = re.compile(
    r"[ABCDFGHIMOPRS](?<![A-Z].)(?i:rig|rev|rel|rov|iag|dde|men|orr|evi|upp|lin|ati|re-|reo|re |ost"
    r"|ist|ndi|ros|acr|ece|loc|umm|ntr|roz|ina|ath|icr|yno|ase|anc|hec|omm|onc|nte|esu|mpr|ass"
    r"|ect|pin)"
)
_POSSIBLE_UNCASED = re.compile(r"(?m)^[a-z]")
_WITHIN_ADDENDUM = ("comment", "histologic", "pathologic", "synoptic", "interpretation")
_IN_A_SENTENCE = ("see ", "the ", "by ", "on ", "also ", "with ", "in ", "(", "( ", "this ", "an ")
_DIAGNOSED = re.compile(r"carcinoma|tumou?r|neoplasm|\bpt\d")
_HISTORY_END = re.compile(r"\n(?:[a-z1-9]\t|[a-z1-9][:)]|specimen|procedure|tumou?r s)")
_LONGEST_HISTORY = 300  # OCR often loses the heading that would end it


def find_sections(cased: str, text: str) -> list[Section]:
    """Cover the text, which is `cased` in lower case. It starts as diagnosis."""
    sections: list[Section] = []
    start = read = 0
    kind: Kind = "diagnosis"
    for possible in (_POSSIBLE_UNCASED if cased == text else _POSSIBLE).finditer(cased):
        at = possible.start()
        if at < read or not (heading := _HEADING.match(text, at)):
            continue
        read = heading.end()
        stands_alone = text.startswith(("\n", ":"), read) and not text.endswith("see ", 0, at)
        if text.endswith(_IN_A_SENTENCE, 0, at) and not stands_alone:
            continue
        if (
            heading[0].startswith("frozen")
            and text.startswith("\n", read)
            and at
            and text[at - 1] != "\n"
        ):
            continue  # it ends a sentence
        found: Kind = heading.lastgroup  # type: ignore[assignment]
        if found == "superseded" and not _DIAGNOSED.search(text, max(at - 5000, 0), at):
            found = "diagnosis"  # nothing above it has taken its place
        if kind in ("addendum", "superseded") and heading[0].startswith(_WITHIN_ADDENDUM):
            continue
        # `Addendum. Diagnosis:` is still the addendum, but `Revised report` heads a whole one.
        if found == "diagnosis" and kind == "addendum" and at - start < 80:
            if text.startswith("addend", start) or _DIAGNOSED.search(
                text, max(start - 5000, 0), start
            ):
                continue
            kind = "diagnosis"
        sections += _closed(text, start, at, kind)
        start, kind = at, found
    return sections + _closed(text, start, len(text), kind)


def _closed(text: str, start: int, end: int, kind: Kind) -> list[Section]:
    if kind != "history":
        return [Section(start, end, kind)]
    limit = min(end, start + _LONGEST_HISTORY)
    # Without a later heading, the history is its first line.
    stop = _HISTORY_END.search(text, start, limit)
    cut = stop.start() if stop else limit
    if end == len(text) and (line := text.find("\n", start + 28, cut)) > 0:
        cut = line
    rest: Kind = "diagnosis" if stop or end == len(text) else "gross"
    return [Section(start, cut, kind), Section(cut, end, rest)]
