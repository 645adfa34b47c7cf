"""Invasion of lymphatics, blood vessels, nerves and the arteries that make a tumour T4."""

import re
from collections.abc import Sequence

from moltwin.pathology.mentions import UNCERTAIN, Finding, Mention, current, finding, is_amending
from moltwin.pathology.page import Page
from moltwin.pathology.polarity import ABSENT, PRESENT, cue_before, presence
from moltwin.pathology.sections import Kind

_TERMS = {
    "pni": r"(?:peri|intra|endo)[ -]?neur[ai]{1,2}l(?: sheaths?)?|neural"
    r"|nerves?(?: sheaths?| bundles?| fib[a-z]+)?",
    "lvi": r"(?:[a-z]?ngio|lympho?|micro|hae?mo?|intra)?[ -]{0,2}(?:vasc?ular|lymphatics?|venous)"
    r"|(?:blood|lymph|small|large)[ -]vessels?|vessels?|capillary|angio|lymph(?= ?(?:/|and|or))",
}
_TERM = f"(?:{_TERMS['pni']}|{_TERMS['lvi']})"
_JOIN = (
    r"(?:[ ,/()&-]{1,3}(?:(?:and|or|nor|as well as|and/or|spaces?|channels?|small|large|tumou?r"
    r"|focal|extensive)[ /]){0,3})"
)
_INVASION = (
    r"(?:[il]n ?vas[il] ?(?:ons?|ve(?= ?:))|permeation|infiltration|involvement|spread"
    r"|embol[a-z]+|growth|sheathing|propagations?|extension)"
)
_ANCHOR = re.compile(r"neur[ai]|nerve|vasc?ul|lymphat|venous|vessel|angio|pni\b|lvs?i\b|capillary")
_PHRASE = re.compile(
    rf"{_TERM}(?:{_JOIN}{_TERM}){{0,4}}{_JOIN}?{_INVASION}"
    rf"(?:(?!, (?!and|or)){_JOIN}{_TERM}(?:{_JOIN}{_TERM}){{0,2}}{_JOIN}?{_INVASION}){{0,2}}"
    rf"|(?:{_INVASION}|invad[a-z]+|infiltrat[a-z]+|involv[a-z]+|(?:tumou?r|carcinoma)(?: cells)?"
    r"(?= (?:with)?in))"
    rf"(?: (?:of|into|in|within|around))? (?:the |small |a )?{_TERM}(?:{_JOIN}{_TERM}){{0,3}}"
    r"(?: spaces?| channels?)?"
    r"|\b(?:pni|lvs?i)\b(?:(?:/| and | or )(?:pni|lvs?i)\b)?|angioinvasi(?:on|ve)"
    r"|(?:lymph|hae?m)angiosis carcinomatos[ai]s?|perineural (?:tumou?r|carcinoma)|vessels invaded"
    r"|(?:perineural|(?:lympho|angio)(?:vascular|lymphatic))(?= ?:)"
)
_NAMES = {
    "pni": re.compile(r"neur|nerve|pni"),
    "lvi": re.compile(r"vasc?ul|lymph|venous|vessel|angio|lvs?i|capill"),
}
_GREAT_VESSEL = re.compile(
    r"(?:major|named|mesenteric|portal|splenic|gross|macroscopic|arterial|peri|fibro|if"
    r"|hilar)\W{0,2}$"
)
_NO_FINDING = re.compile(r" ?(?:margin|groove|bed|wall|resect|plexus margin)")
_IS_N1 = re.compile(r"pN.$|T[0-4][a-d]?[ ,]{1,2}...$")  # misread
_CHANNELS = ("lymphatic", "venous", "blood", "large", "small")

_ARTERY = re.compile(
    r"co?eliac (?:axis|artery|trunk)|superior mesenteric artery|hepatic artery|sma\b(?<![a-z]sma)"
)
_INVOLVES = re.compile(
    r"(?:involv|invad|invas|encas|infiltrat|extend|extension)[a-z]* (?:[a-z]{1,12} ){0,7}$"
)
_IS_INVOLVED = re.compile(
    r"(?: ?\(sma\))?(?: wall)?(?: (?:is|are|was)|:)? (?:(?P<no>not |un)?(?:involved|invaded"
    r"|encased)"
    r"|(?P<free>free|negative)|positive for)"
)
_ARTERY_INVASION = re.compile(r" (?:involvement|invasion|encasement)")
_NOT_THE_ARTERY = re.compile(
    r"\W{0,2}(?:\(?sma\W{1,2})?(?:[a-z]+ ){0,2}(?:margin|lymph|node|ln\b|tissue|plexus|groove"
    r"|surface)"
)


def read_invasion(page: Page, kinds: tuple[Kind, ...]) -> dict[str, list[Mention]]:
    found: dict[str, list[Mention]] = {name: [] for name in _NAMES}
    done = 0
    for anchor in page.find(_ANCHOR, kinds):
        at = anchor.start()
        if at < done:
            continue
        phrase = _PHRASE.search(page.text, max(done, at - 32), at + 130)
        if not phrase or not phrase.start() <= at < phrase.end():
            continue
        start, done = phrase.span()
        if phrase[0] == "pni" and _IS_N1.search(page.cased[max(start - 8, 0) : done]):
            continue
        if _GREAT_VESSEL.search(page.before(start, 14)) or _NO_FINDING.match(page.text, done):
            continue
        if mention := presence(page, start, done):
            for name, words in _NAMES.items():
                found[name] += [mention] if words.search(phrase[0]) else []
    return found


def any_present(page: Page, mentions: Sequence[Mention]) -> Finding | None:
    """One vessel or nerve with tumour is enough, unless an addendum takes it back."""
    mentions = current(page, mentions)
    if not mentions:
        return None
    firm = [m for m in mentions if m.rank == 0] or mentions
    amending = [m for m in firm if is_amending(page, m)]
    said = {m.value for m in amending or firm}
    value = next(each for each in (PRESENT, UNCERTAIN, ABSENT) if each in said)
    agreeing = [m for m in mentions if m.value == value]
    # `Lymphatic invasion: absent` does not contradict `Venous invasion: present`.
    channels = {_channel(page, m) for m in agreeing}
    others = [
        m for m in firm if m.value != value and (_channel(page, m) in channels | {""} or amending)
    ]
    return finding(value, agreeing, others, amended=bool(amending))


def _channel(page: Page, mention: Mention) -> str:
    words = page.text[slice(*mention.span)]
    if re.fullmatch(r"[lv]\w", words):
        return words[0]
    named = [channel for channel in _CHANNELS if re.search(rf"\b{channel}", words)]
    return named[0] if len(named) == 1 else ""


def read_arterial(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    found: list[Mention] = []
    for artery in page.find(_ARTERY, kinds):
        start, end = artery.span()
        before = page.before(start)
        if _NOT_THE_ARTERY.match(page.text, end) or re.search("node|margin", before[-40:]):
            continue
        if noun := _ARTERY_INVASION.match(page.text, end):
            found += filter(None, [presence(page, start, noun.end())])
        elif verb := _INVOLVES.search(before):
            first = start - len(verb[0])
            cue, cue_start = cue_before(page, start)
            # `Involves the coeliac axis or the superior mesenteric artery` only defines T4.
            defines = " or " in verb[0] + page.after(end, 4)
            is_near = re.search(
                r" (?:to|towards?|near|close|along|around|adjacent|abut\w*) ", verb[0]
            )
            if cue in (ABSENT, UNCERTAIN):
                found.append(Mention(cue, (min(cue_start, first), end)))
            elif not defines and not is_near:
                found.append(Mention(PRESENT, (first, end)))
        elif artery[0] != "sma" and (said := _IS_INVOLVED.match(page.text, end)):
            found.append(
                Mention(ABSENT if said["no"] or said["free"] else PRESENT, (start, said.end()))
            )
    return found
