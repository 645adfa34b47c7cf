"""Each statement that counts lymph nodes. `node_totals` adds them up."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from moltwin.pathology.entities import Span
from moltwin.pathology.numerals import in_digits
from moltwin.pathology.page import Page
from moltwin.pathology.sections import Kind
from moltwin.staging.findings import MAX_NODES


class Count(NamedTuple):
    """`form` is `label` for a checklist's number, and `implied` for one unnumbered node."""

    positive: int | None
    examined: int | None
    span: Span
    form: str = "words"
    is_total: bool = False


_N = r"(\d{1,3})~*"
_NODE = r"(?:lymph(?:atic|oid)?[ \n-]?)?(?:nodes?|lns?)\b"
_KINDS = (
    r"(?:(?!(?:of|out|in|with|for|cm|mm|x|to|is|are)\b)[a-z][a-z/-]{1,24}(?: ?\) ?|,?[ \n])){0,5}?"
)
_FIRST = r"(?<![\w.#/])(?<!\d[,:-])"
_COUNT = re.compile(
    rf"(?=\d){_FIRST}(?:(?P<ratio>{_N} ?\+? ?(?:/|:(?=\d{{1,3}}\))) ?{_N}(?![\d/]|[.,]\d"
    r"| ?[cm]m\b))"
    rf"|(?P<of>{_N} (?:(?:positive |involved |metastatic )?(?:{_KINDS}{_NODE} )?"
    r"(?:(?:is|are|was|were) )?(?:positive |involved |(?:with )?metasta[a-z]+ )?)"
    rf"\(?(?:out ?of|of|from|among)[ \n](?:the |a total of |total )?{_N}(?![\d.]| ?[cm]m\b))"
    rf"|(?P<some>{_N} (?:[a-z-]{{5,24}}(?: ?, ?| and ){_N} ){{0,3}}{_KINDS}{_NODE}"
    r"|(?<=nodes )\d{1,3}~+(?= ?[:,-]| (?:are|free|neg)))"
    rf"|(?P<tally>{_N} (?:positive|involved|negative|examined)(?= ?(?:[\n,;/)]|$|and ))))"
)
_NODE_WORD = re.compile(r"n(?:od(?:es?|al)\b|(?<=\bln)s?\b|(?<=pn) ?[0-3oil][a-c]? ?\(|umber)")
_ABOUT_NODES = re.compile(r"nod(?:es?|al)\b|\blns?\b|n ?[0-3oil][a-c]? ?\($")
_NOT_A_COUNT = re.compile(
    r"(?:grade|page|level|station|zone|group|part|specimen|block|slide|score|no|number|pan ?in|"
    r"cassette|figure|than|least|\d~* ?(?:-|to|or))s?[ :#(]{1,3}$|[<>=] ?$"
)
_DEFINITION = re.compile(r"or more|or fewer|should be|candidate|possible|presumptive|potential")
_DEFINES_N = re.compile(r"\bp?n[1-3l][a-c]?\W{1,3}(?:[a-z]+ ){0,3}in (?:a )?$")
_VERDICT = re.compile(
    r"(?P<no>negative|benign|reactive|\bfree\b|uninvolved|not involved|without|unremarkable|normal"
    r"|\bno (?!extra|peri|caps)|\bnot? (?:contain|show)|lymphadenitis|hyperplas|histiocytosis|\b0~)"
    r"|(?P<yes>positive|metasta|involv|carcinoma|tumou?r|replaced|infiltrated|invaded|malignan)"
)
_OF_WHICH = re.compile(
    rf"[^\d\n:]{{0,40}}?\n?(?:{_N} (?:of (?:which|these|them) )?(?:{_NODE} )?"
    r"(?:(?:is|are|was|were) )?"
    r"(?:positive|involved|with (?:meta|tum|carc)|contain|show|harbo)[a-z]*"
    rf"|(?:metasta[a-z]+|carcinoma|tumou?r) (?:[a-z]+ )?(?:in|involving) {_N}(?![\d.]| ?[cm]m"
    r"| of \d))"
)
_EXAMINED = (
    r"ex ?am ?in ?ed|sampled|identified|found|retrieved|harvested|evaluated|submitted|recovered"
    r"|removed"
)
_INVOLVED = (
    r"involved|positive|metastatic|with (?:macro)?metasta[a-z]+|with (?:tumou?r|carcinoma)"
    r"|containing [a-z ]{6,22}"
)
_OF_NODES = rf"(?:of )?(?:regional )?(?:{_NODE}(?:\(s\))? ?)?"
_LABEL = re.compile(
    rf"(?:total number(?=:)|(?:total )?(?:number|no|#) {_OF_NODES}|total {_OF_NODES}|"
    rf"(?=[ln]){_NODE},? "
    r"|(?<=\n)(?=examined ?:|involved ?:)|(?<=[\d~][;,] )(?=positive|involved))"
    rf"(?:(?P<yes>{_INVOLVED})|(?P<all>{_EXAMINED})|(?<=nodes)|(?<=nodes )|(?<=number))"
    rf"(?: {_NODE})?(?: ?\([a-z ,]{{1,30}}\))?(?P<gap>[ :;=\n-]{{1,4}})"
    rf"(?:(?:specify|exact number|at least)\W{{1,2}})?{_N}"
    r"(?![\d/]|[.,]\d| ?[cm]m\b| ?/| (?:out )?of )"
)
_ALL_CLEAR = re.compile(r"(?:benign lymph nodes?|nodes (?:are )?negative)[a-z ]{0,18}\W{1,3}$")
_SUMMARY = re.compile(
    rf"(?:(?:^|\n|\d\t)\W{{0,2}}(?:regional |total )?{_NODE}(?: status| summary| sampling)?"
    r"(?: ?\(p?n\w{0,2}\))? ?(?::|\n)(?:[^\n:\d]|(?<=n)\d){0,45}|n ?[0-3oil][a-c]? ?\(|"
    r"(?:total|overall"
    r"|altogether)"
    r"(?! [a-z]+ectomy)\b[^\n]{0,40})$"
)
_ONE_NODE = re.compile(r"lymph ?node\b(?!\(s| (?:dissect|metast|stat|involv|samp|group))")
_REACH = 170  # how far from the word `node` a count may stand
_LONGEST_PASSAGE = 3000


def read_counts(page: Page, kinds: tuple[Kind, ...]) -> list[Count]:
    counts: list[Count] = []
    for start, end in _passages(page, kinds):
        words = in_digits(page.text[start:end])
        labelled = [*_labelled(words)]
        found = [*labelled, *_in_sentences(words, labelled)]
        found += [*_implied(words, found)]
        counts += (c._replace(span=(c.span[0] + start, c.span[1] + start)) for c in found)
    return sorted(counts, key=lambda count: count.span)


def _passages(page: Page, kinds: tuple[Kind, ...]) -> Iterator[Span]:
    """Whole lines about nodes, and the lines of numbers that follow them."""
    start = end = 0
    for word in page.find(_NODE_WORD, kinds):
        at = word.start()
        first = at - len(page.before(at))
        if first > end + 1 or first - start > _LONGEST_PASSAGE:
            yield start, end
            start = max(first, end)
        limit = min(page.section(at).end, at + _LONGEST_PASSAGE)
        if at + _REACH > end:
            end = min(at + _REACH, limit)
            end = min(end + len(page.after(end)), limit)
            while end < limit and re.search(r"\d ?(?:/|of) ?\d", line := page.after(end + 1)):
                end += len(line) + 1
    yield start, end


def _labelled(words: str) -> Iterator[Count]:
    for match in _LABEL.finditer(words):
        number, says_number = int(match[4]), match[0].startswith(("n", "#", "total"))
        says_number &= not match[0].startswith("node")
        is_item = "\n" in match["gap"] and words.startswith(("\t", ")"), match.end())
        ends = re.match(r" ?(?:[\n;,]|$)", words[match.end() : match.end() + 2])
        if (is_item and ":" in match["gap"]) or not (says_number or ends or ":" in match["gap"]):
            continue
        if not (says_number or match["yes"] or match["all"]) or number > MAX_NODES:
            continue
        positive = match["yes"] or "positive" in match[0]
        clear = not positive and _ALL_CLEAR.search(words, max(match.start() - 50, 0), match.start())
        span = ((clear or match).start(), match.end())
        involved = number if positive else 0 if clear else None
        yield Count(involved, None if positive else number, span, "label", is_total=True)


def _in_sentences(words: str, labelled: list[Count]) -> Iterator[Count]:
    last: Count | None = None
    matches = [*_COUNT.finditer(words)]
    labels = {count.span[1] for count in labelled}
    for k, match in enumerate(matches):
        start, end = match.span()
        if (last and start < last.span[1] and not match["ratio"]) or (
            start + len(re.split(r"[^\d~]", match[0])[0]) in labels
        ):
            continue
        before = words[max(start - 120, 0) : start].rpartition("\n")[2]
        after = words[end : end + 120].partition("\n")[0]
        if _NOT_A_COUNT.search(before[-16:]) or _DEFINITION.search(match[0] + after[:14]):
            continue
        numbers = [int(number) for number in re.findall(r"\d+", match[0])]
        if match["tally"]:
            count = _tallied(numbers[0], match) if _ABOUT_NODES.search(before) else None
        elif match["some"]:
            limit = matches[k + 1].start() if k + 1 < len(matches) else len(words)
            count = _of_some(sum(numbers), match, before, limit)
        else:
            follows = bool(last and start - last.span[1] < 100)
            count = _of_pair(numbers[0], numbers[1], match, before, after, follows)
        if not count:
            continue
        behind = words[max(count.span[0] - 80, 0) : count.span[0]]
        count = count._replace(is_total=bool(_SUMMARY.search(behind)))
        if last and _repeats(last, count, words):
            span = (last.span[0], max(last.span[1], count.span[1]))
            count = count._replace(span=span, form="repeated", is_total=last.is_total)
        elif last:
            yield last
        last = count
    if last:
        yield last


def _repeats(last: Count, count: Count, words: str) -> bool:
    """`Two of nine nodes are positive (2/9)` is one statement."""
    between = words[last.span[1] : count.span[0]]
    if count.form != "ratio" or last.form != "words" or len(between) > 130 or "\t" in between:
        return False
    if last.examined is None:
        return last.positive == count.positive
    return last.examined == count.examined or (between.endswith("(") and "\n" not in between)


def _of_pair(
    positive: int, examined: int, match: re.Match[str], before: str, after: str, follows: bool
) -> Count | None:
    words, (start, end) = match.string, match.span()
    around = words[max(start - _REACH, 0) : start]
    said = _VERDICT.search(after[:60].partition(";")[0])
    in_line = _ABOUT_NODES.search(before) or _ABOUT_NODES.search(match[0] + after[:50])
    bracketed = before.endswith("(") and after.startswith(")")
    listed = bracketed or said or (before.rstrip().endswith(":") and len(after) < 3) or follows
    if not (in_line or (listed and (follows or _ABOUT_NODES.search(around)))):
        return None
    if re.search(r"grade|differentiated|score|mitos|cores?\b", before[-22:] + after[:8]):
        return None
    if examined > MAX_NODES or (positive > examined and (not bracketed or examined)):
        return None
    if positive > examined:  # examined/positive, as some write it
        positive, examined = examined, positive
    elif said and said["no"] and not bracketed and re.match(r"neg|ben|free|unin|reac", said[0]):
        earlier = _VERDICT.search(before.rpartition(":")[2])
        is_apart = re.search(
            r"\(| and " if positive == examined else r"[,(]| and ", after[: said.start()]
        )
        if positive and not (earlier and earlier["yes"]) and not is_apart:
            positive = 0 if positive == examined else examined - positive
    if node := re.match(rf"\)? {_KINDS}{_NODE}", after):
        end += node.end()
    return Count(positive, examined, (start, end), "ratio" if match["ratio"] else "words")


def _tallied(number: int, match: re.Match[str]) -> Count:
    """One of `Nodes: 2 positive, 14 negative` or `16 examined`."""
    if match[0].endswith("examined"):
        return Count(None, number, match.span())
    if match[0].endswith("negative"):
        return Count(0, number, match.span())
    return Count(number, None, match.span())


def _of_some(number: int, match: re.Match[str], before: str, limit: int) -> Count | None:
    """`12 lymph nodes`, and the verdict on them."""
    words, (start, end) = match.string, match.span()
    if number > MAX_NODES or _DEFINES_N.search(before):
        return None
    if part := _OF_WHICH.match(words, end, end + 120):
        positive = int(part[1] or part[2])
        if positive <= number and not re.search(r"\bno\b|negative", part[0]):
            return Count(positive, number, (start, part.end()))
    lead = re.split(r"[;:]|\d", before)[-1]
    leading = (
        [*_VERDICT.finditer(lead)]
        if re.search(
            r"\b(?:in|of|to|involv\w+|within)\b[a-z ]{0,12}$|^\W*(?:neg|no |benign)[a-z ]*[,(-] ?$",
            lead,
        )
        else []
    )
    denial = next((cue for cue in leading if cue["no"]), None)
    rest = words[end : min(limit, end + 110)]
    line, _, below = rest.partition("\n")
    said = _VERDICT.search(match[0])
    if not said:
        said = _VERDICT.search(line) or (
            None
            if leading
            else _VERDICT.match(
                re.sub(r"^[- ]*(?:(?:all|both|these|they)(?: of them)?(?: are)? )?", "", below)
            )
        )
        end += said.end() if said and said.string is line else 0
    if denial:
        return Count(0, number, (start - len(lead) + denial.start(), match.end()))
    if said and said["no"] and not (leading and said[0].startswith(("no", "without"))):
        return Count(0, number, (start, end))
    if leading:
        return Count(number, None, (start - len(lead) + leading[0].start(), match.end()))
    if said:
        return Count(number, None, (start, end))
    return Count(None, number, (start, end))


def _implied(words: str, found: list[Count]) -> Iterator[Count]:
    """`Lymph node, portal, excision: negative for tumour` counts one."""
    done = 0
    for match in _ONE_NODE.finditer(words):
        start, end = match.span()
        before = words[max(start - 90, 0) : start].rpartition("\n")[2]
        if start < done or not re.match(r"\(?(?:[a-z]|\d\d?)(?:\t|[:)] )|part ", before):
            continue
        part = re.split(r"\n\(?(?:[a-z]|\d\d?)(?:\t|[:)] )|\npart ", words[end : end + 150])[0]
        done = end + len(part)
        said = _VERDICT.search(part)
        numbered = any(count.span[1] > start - 20 and count.span[0] < done for count in found)
        is_absent = re.search(r"no (?:lymph|nod)|not identified|adipose|nodes", part)
        if (
            said
            and not numbered
            and not is_absent
            and re.search("[:\n-]|^ is $", part[: said.start()])
        ):
            yield Count(int(bool(said["yes"])), 1, (start, end + said.end()), "implied")
