"""Treatment before the operation and distant spread, which put a case outside TNMor."""

import re

from moltwin.pathology.mentions import Mention
from moltwin.pathology.page import Page
from moltwin.pathology.polarity import ABSENT, PRESENT, cue_before, is_affirmed, presence
from moltwin.pathology.sections import Kind

_TREATMENT = re.compile(
    r"neo-? ?adjuvant|pre-?(?:operative|surgical) (?:chemo|radi|therap|treat)|prior "
    r"(?:treatment|therapy|chemo)|treatment (?:effect|response)|(?:post|s/p|after|following)[ -]"
    r"(?:chemo|folfirinox)"
)
_TREATMENT_NOUN = re.compile(r"[a-z]*(?: (?:chemo[a-z]*|radi[a-z]+|therapy|treatment)){0,2}")
_CONDITIONAL = re.compile(
    r"applicable|required|\bif\b|only|select|candidate|consider|recommend"
    r"|\bfor (?:tumou?rs|carcinomas|cases|patients)\b"
)
_RESPONSE = re.compile(
    r"(?:poor|partial|complete|minimal|moderate|marked) (?:or no )?response|score [0-3]"
)
_SPREAD_TO = re.compile(r"metasta[a-z]+ (?:[a-z]*carcinoma )?(?:to|in|involving) (?:the )?$")
_DISTANT = re.compile(r"liver|peritone(?:um|al)|omentum|omental|hepatic (?:nodule|lesion|metasta)")
_METASTATIC = re.compile(
    r"[^\n\t]{0,70}?\n?[^\n\t]{0,25}?(metastatic|positive for|involved by) (?:[a-z-]+ ){0,4}?"
    r"(?:adeno)?carcinoma"
)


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
        elif is_effect and (graded := _RESPONSE.search(page.after(end, 70))):
            found.append(Mention("yes", (start, end + graded.end()), 1))
    return found


def read_metastasis(page: Page, kinds: tuple[Kind, ...]) -> list[Mention]:
    """Carcinoma in the liver, peritoneum or omentum, whether or not M1 is written."""
    found = []
    for place in page.find(_DISTANT, kinds):
        start, end = place.span()
        before = page.before(start, 60)
        if before.endswith(("retro", "non", "non-")) or re.search(
            "node|margin", before + page.after(end, 40)
        ):
            continue
        said = _METASTATIC.match(page.text, end)
        if said and len(before) < 30 and "node" not in said[0] + page.after(said.end(), 50):
            if is_affirmed(page, said.start(1), said.end()):
                found.append(Mention(PRESENT, (start, said.end())))
        elif spread := _SPREAD_TO.search(before):
            first = start - len(spread[0])
            if cue_before(page, first)[0] in (None, PRESENT):
                found.append(Mention(PRESENT, (first, end)))
    return found
