"""Node counts as a checklist gives them: `Number examined: 12`."""

import re
from collections.abc import Iterator

from moltwin.pathology.fields.node_words import NODE, NUMBER, Count
from moltwin.staging.findings import MAX_NODES

_EXAMINED = (
    r"ex ?am ?in ?ed|sampled|in?dentified|found|retrieved|harvested|evaluated|submitted|recovered"
    r"|removed|assessed|dissected|resected|present"
)
_DISEASE = r"(?:(?:macro)?metasta[a-z]+(?: [a-z]{5,14})?|tumou?r|[a-z]*carcinoma|neoplas[a-z]+)"
_INVOLVED = (
    rf"(?:involved|positive)(?: (?:by|for|with) (?:{_DISEASE}|malignancy))?|metastatic"
    rf"|(?<=of )metastases|(?:with|containing|showing) {_DISEASE}"
)
_KIND = r"(?!sentinel|metasta|positive|involved|negative)[a-z]{1,24} "
_OF_NODES = rf"(?:of )?(?:(?:{_KIND}){{0,2}}{NODE}(?:\(s\))? ?)?"
_LABEL = re.compile(
    rf"(?:total number(?=:)|(?:total )?(?:number(?:ed)?|no|#)(?:\s|(?<=number)){_OF_NODES}"
    rf"|total {_OF_NODES}"
    rf"|(?=[ln]){NODE},? |(?P<bare>(?<=\n)(?:total(?=:)|(?=examined|involved|positive)))"
    r"|(?<=[\d~][;,] )(?:total|(?=positive|involved))|(?<=nodes: )(?=positive))"
    rf"(?:(?P<yes>{_INVOLVED})|(?P<all>{_EXAMINED})|(?<=nodes)|(?<=nodes )"
    r"|(?<=total number)|(?<=total))"
    rf"(?: (?:regional )?{NODE})?(?: ?\([a-z ,&-]{{1,30}}\))?(?P<gap>[ :;=\n-]{{1,4}})"
    rf"(?:(?:specify|exact number|at least)\W{{1,2}})?(?P<number>{NUMBER})"
    r"(?![\d/]|[.,]\d| ?[cm]m\b| ?/| (?:out )?of )"
)
# OCR of two columns gives both labels, and then both numbers.
_STACKED = re.compile(
    rf"(examined|involved|positive):\n[a-z ]{{0,32}}(?:examined|involved|positive):\s"
    rf"{NUMBER}\s{NUMBER}(?=\s|$)"
)
_ALL_CLEAR = re.compile(
    r"(?:benign lymph nodes?|nodes:? (?:are )?(?:negative|benign|not involved|uninvolved)"
    r"|no (?:regional )?(?:lymph )?nodes? (?:involved|metasta))[a-z ]{0,18}\W{1,3}$"
)


def labelled_counts(words: str) -> Iterator[Count]:
    done = 0
    if stack := _STACKED.search(words):
        numbers = int(stack[2]), int(stack[3])
        positive, examined = numbers[::-1] if stack[1] == "examined" else numbers
        yield Count(positive, examined, stack.span(), "label", is_total=True)
        done = stack.end()
    for match in _LABEL.finditer(words, done):
        (start, end), number = match.span(), int(match["number"].rstrip("~"))
        is_named = match["yes"] or match["all"]
        says_number = re.match(r"number|no\s|#|total", match[0])
        is_item = "\n" in match["gap"] and words.startswith(("\t", ")"), end)
        ends = re.match(r" ?(?:[\n;,]|$)", words[end : end + 2])
        if is_item and (":" in match["gap"] or not is_named):
            continue
        if not (says_number or (is_named and (ends or ":" in match["gap"]))) or number > MAX_NODES:
            continue
        if match["bare"] is not None and start - done > 40 and not _is_headed(words, match):
            continue
        clear = not match["yes"] and _ALL_CLEAR.search(words, max(start - 60, 0), start)
        involved = number if match["yes"] else 0 if clear else None
        span, done = ((clear or match).start(), end), end
        yield Count(involved, None if match["yes"] else number, span, "label", is_total=True)


def _is_headed(words: str, label: re.Match[str]) -> bool:
    return "node" in words[max(label.start() - 60, 0) : label.end()]
