"""Histological grade. Of a range such as `moderately to poorly differentiated`, the worse end."""

import re
from collections.abc import Iterator, Sequence

from moltwin.pathology.mentions import Mention, current, without_legends
from moltwin.pathology.page import Page
from moltwin.pathology.polarity import is_affirmed
from moltwin.pathology.sections import Kind

_NUMERALS = {"i": 1, "l": 1, "ii": 2, "ll": 2, "11": 2, "iii": 3, "lll": 3, "111": 3, "iv": 4}
_WORDS = {"wel": 1, "mod": 2, "poo": 3, "un": 4}
_TIERS = {"low": 1, "int": 2, "hig": 3}
_NUMBER = r"(1{1,3}|[2-4]|iv|i{1,3}|l{1,3})(?![a-z\d%]|[.,]\d| ?[cm]m\b)"
_WORD = r"(well|moderate(?:ly)?|mod\b|poor(?:ly)?)"
_RANGE = rf"{_WORD}(?:(?:[ -]{{1,2}}differentiated)?[ -]{{0,2}}(?:to|and|/|-)[ -]{{0,2}}{_WORD})?"

_DIFFERENTIATED = re.compile(r"d ?i ?f ?f?er ?en ?t ?[it]?-?at(?:ed|ion|e)|diff\b")
_ABBREVIATED = re.compile(r"carcinoma\W{1,3}([wmp])(?:/d\b|(?<=[,(] .)d\b|(?<=\(.)d\))")
_DEGREE = re.compile(rf"(?:{_RANGE}(?: well)?[ ,\n-]{{0,3}}|\b(un))$")
_VALUE = (
    rf"(?:\([^()\n]{{1,40}}\))?[ :;=\n(-]{{0,5}}(?:is )?(?:(?:grade|who|g) ?){{0,2}}"
    rf"(?:{_NUMBER}(?: ?(?:-|to|/(?= ?g)) ?(?:grade|g)? ?{_NUMBER})?|{_RANGE}|(low|intermediate"
    r"|high)\b)"
)
_LABELLED = re.compile(
    rf"grad(?:e|ing)(?:(?: ?/ ?| of (?:the )?)(?:differentiation|tumou?r|malignancy))? ?{_VALUE}"
)
_AFTER_DIFFERENTIATION = re.compile(rf"[a-z ]{{0,24}}[:\n][ \n]?{_RANGE}")
_CODE = re.compile(r"g(?<![a-z\d]g) ?-?([1-4]|iii?)(?: ?[-/] ?g? ?([1-4]|iii?))?(?![a-z\d]|[.,]\d)")
_BESIDE_CODE = re.compile(r"grad|different|carcinoma|cancer|pdac|\bp[tn]")
_OF_SOMETHING_ELSE = re.compile(
    r"(?:pan ?[il1]n|intraepithelial|dysplasia|ipmn|regression|response|treatment effect|in[ -]situ"
    r"|dcis|mitotic|tubule|tubular (?:diff|form|score)|gleason|budding|steato"
    r"|fibrosis|evans|ryan|cap\b"
    r"|highest|inflammation|hepatitis)[^,;]{0,28}(?:, ?)?$|(?:stromal tumou?r|gist\b)[^;]{0,28}$"
)
_NAMES_SOMETHING_ELSE = re.compile(
    r"\W{0,2}(?:pan ?[il1]n|dyspl|(?:pancreatic )?intra(?:epi|duct)|neuroendocrine micro"
    r"|(?:[a-z]+ ){0,3}(?:response|regression))"
)
_TIERED = re.compile(
    r"[ -]grade,? (?:invasive |pancreatic |ductal ){0,3}(?:adeno)?carcinoma(?! in)"
)
_TIER_AFTER = re.compile(r"carcinoma(?:, | ?\()(low|intermediate|high)[ -]grade(?= ?[\n,;()])")
_TIER = re.compile(r"(low|intermediate|high)$")
_IN_PART = re.compile(r"(?:focal(?:ly)?|foci of|areas? of|minor|with)\W{1,2}$")


def read_grade(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    """A number ranks above words, since `well differentiated` is grade 2 of 4 in some schemes."""
    found = [
        mention
        for read in (_labelled, _in_words, _coded)
        for mention in without_legends(list(read(page, kinds)))
        if not _OF_SOMETHING_ELSE.search(_subject(page, mention.span[0]))
        or page.text.startswith(("well", "mod", "poor"), mention.span[0])
    ]
    return current(page, found)


def _subject(page: Page, start: int) -> str:
    """The words before, or the label on the line above."""
    return page.before(start - page.text.endswith(":\n", 0, start), 50)


def _labelled(page: Page, kinds: tuple[Kind, ...]) -> Iterator[Mention]:
    for match in page.find(_LABELLED, kinds):
        label, (first, second, *words, tier) = page.before(match.start(), 14), match.groups()
        if _NAMES_SOMETHING_ELSE.match(page.text, match.end()) or _TIER.search(label[:-1]):
            continue
        if first and "\n" in match[0] and page.text.startswith(("\t", ")"), match.end()):
            continue  # the next item of a list
        weaker = 3 * ("nuclear" in label)
        if first:
            yield Mention(_highest((first, second)), match.span(), 1 + weaker)
        elif tier:
            yield Mention(_TIERS[tier[:3]], match.span(), 4 + weaker)
        else:
            yield Mention(_worst(words), match.span(), 2 + weaker)
    for match in page.find(_TIERED, kinds):
        if tier := _TIER.search(page.before(match.start(), 12)):
            yield Mention(_TIERS[tier[0][:3]], (match.start() - len(tier[0]), match.end()), 5)
    for match in page.find(_TIER_AFTER, kinds):
        yield Mention(_TIERS[match[1][:3]], (match.start(1), match.end()), 5)


def _in_words(page: Page, kinds: tuple[Kind, ...]) -> Iterator[Mention]:
    for match in page.find(_DIFFERENTIATED, kinds):
        start, end = match.span()
        if degree := _DEGREE.search(page.text, max(start - 48, 0), start):
            start = degree.start()
        elif degree := _AFTER_DIFFERENTIATION.match(page.text, end):
            end = degree.end()
        if degree and is_affirmed(page, start, start):
            is_partial = _IN_PART.search(page.before(start, 12))
            yield Mention(_worst(degree.groups()), (start, end), 4 if is_partial else 3)


def _coded(page: Page, kinds: tuple[Kind, ...]) -> Iterator[Mention]:
    for match in page.find(_ABBREVIATED, kinds):
        yield Mention(" wmp".index(match[1]), (match.start(1), match.end()), 3)
    for match in page.find(_CODE, kinds) if "gross" not in kinds else ():
        around = page.behind(match.start(), 60) + page.after(match.end(), 32)
        if _BESIDE_CODE.search(around) and not re.search("block|slide|cassette", around):
            yield Mention(_highest(match.groups()), match.span(), 2)


def _highest(numerals: Sequence[str | None]) -> int:
    return max(_NUMERALS.get(numeral) or int(numeral) for numeral in numerals if numeral)


def _worst(words: Sequence[str | None]) -> int:
    return max(_WORDS[word[:3]] for word in words if word)
