"""Each statement that counts lymph nodes. `node_totals` adds them up."""

import re
from collections.abc import Iterator

from moltwin.pathology.entities import Span
from moltwin.pathology.fields.node_labels import labelled_counts
from moltwin.pathology.fields.node_words import NODE, NUMBER, PART, VERDICT, Count
from moltwin.pathology.numerals import in_digits
from moltwin.pathology.page import Page
from moltwin.pathology.sections import Kind
from moltwin.staging.findings import MAX_NODES

_KINDS = (
    r"(?:(?!(?:of|out|in|with|for|cm|mm|x|to|is|are)\b)[a-z][a-z/-]{1,24}(?: ?\) ?|,?[ \n])){0,5}?"
)
_FIRST = r"(?<![\w.#/])(?<!\d[,:-])"
_OF = (
    rf"{NUMBER}[ -]?(?:(?:positive |involved |metastatic )?(?:{_KINDS}{NODE} )?"
    r"(?:(?:is|are|was|were) )?(?:positive |involved |(?:with )?metasta[a-z]+ "
    r"|(?:positive|involved|with|contain[a-z]*) (?:[a-z]+,? ){1,3}?(?=\(?out ?of))?)"
    r"\(?(?:out[ -]?of|of|out|from|among)[ \n-]?(?:the |these |a total of |total |approximately )?"
    rf"{NUMBER}(?![\d.]| ?[cm]m\b)"
)
_COUNT = re.compile(
    rf"(?=\d){_FIRST}(?:(?P<ratio>{NUMBER} ?(?:\+|positive)? ?(?:/|:(?=[1-9]\d?\))) ?{NUMBER}"
    rf"(?![\d/]|[.,]\d| ?[cm]m\b))|(?P<of>{_OF})"
    rf"|(?P<some>{NUMBER}(?: (?:[a-z-]{{5,24}}(?: ?, ?| and ){NUMBER} ){{0,3}}{_KINDS}|(?=lymph))"
    rf"{NODE}|(?P<trailing>\d{{1,3}}~+(?= ?[:,-]| (?:are|free|neg))))"
    rf"|(?P<tally>{NUMBER} (?:positive|involved|negative|examined)(?= ?(?:[\n,;/)]|$|and ))))"
)
_IN_CATEGORY = r" ?[0-3oil][a-c]?(?: ?\(?(?:sn|mi|i[+-])\)?)? ?\("  # as in `pN1 (2/14)`
_NODE_WORD = re.compile(
    rf"n(?:od(?:es?|al)\b|(?<=\bln)s?(?![a-z])|(?<![d-oq-z]n){_IN_CATEGORY}(?= ?[\doil]{{1,2}}\b)"
    r"|umber)"
)
_ABOUT_NODES = re.compile(rf"nod(?:es?|al)\b|\blns?(?![a-z])|n{_IN_CATEGORY}$")
_NOT_A_COUNT = re.compile(
    r"(?:grade|page|block|slide|score|pan ?in|cassette|figure|than)s?[ :#(]{1,3}$"
    r"|(?:level|station|zone|group|part|specimen|\bno|number|\d~* ?(?:-|to|or))s?[ #]{1,3}$"
    r"|(?:level|station|part|number)s?: $|[<>]=? ?$|\(includ(?:es|ing) $"
)
_OF_SOMETHING_ELSE = re.compile(
    r"grade|differentiated|score|mitos|cores?\b|blocks|slides|date|dob|printed|received|collected"
)
_EXAMINED_FIRST = re.compile(r"(?:examined|total) ?/ ?(?:involved|positive)")
_REMARK = re.compile(r"of (?:the|these) \d|\d~* (?:positive|involved|metastatic) ")
_LISTS = re.compile(r"as follows|distributed|comprising|including")
_DEFINITION = re.compile(r"or more|or fewer|should be|candidate|possible|presumptive|potential")
_DEFINES_N = re.compile(r"\bp?n[1-3l][a-c]?\W{1,3}(?:[a-z]+ ){0,3}in (?:a )?$")
# `Nodes adjacent to the tumour` and `examined for metastases` are no verdict.
_AFFIRMS = re.compile(
    r"positive|involv|replaced|infiltrated|invaded|(?:^\W*|[:;,(-] ?|\b(?:with|by|contain[a-z]*"
    r"|show[a-z]*|harbo[a-z]+|demonstrat[a-z]+|reveal[a-z]*|has|have) )(?:[a-z-]+ ){0,4}?"
    r"(?<!the )(?<!for )[a-z]*(?:metasta|carcinoma|tumou?r|malignan)$"
)
_OF_WHICH = re.compile(
    rf"[^\d\n:]{{0,40}}?\n?(?:{NUMBER} (?:of (?:which|these|them) )?(?:{NODE} )?"
    r"(?:(?:is|are|was|were) )?"
    r"(?:positive|involved|(?:with|has|have) (?:meta|tum|carc)|contain|show(?!s? (?:no|react))"
    r"|harbo|replaced|infiltrated)[a-z]*"
    rf"|(?:metasta[a-z]+|carcinoma|tumou?r) (?:[a-z]+ ){{0,2}}(?:in|involving) {NUMBER}"
    r"(?![\d.]| ?[cm]m"
    r"| of \d))"
)
_SUMMARY = re.compile(
    rf"(?:(?:^|\n|\d\t)\W{{0,2}}(?:regional |total )?{NODE}(?: status| summary| sampling)?"
    r"(?: ?\((?:p?n\w{0,2}|(?:all|includ|total)[a-z ,&-]{0,30})\))? ?(?::\n?|\n)"
    rf"(?P<lead>(?:[^\n:\d]|(?<=n)\d){{0,55}})|n{_IN_CATEGORY}"
    r"|(?:total|overall|altogether|in all,|final (?:lymph )?node count)(?! [a-z]+ectomy)(?![a-z])"
    r"[^\n]{0,40})$"
)
_COVERS_ALL = re.compile(
    r"^[^\d;]*(?:includ(?:es|ing) [^\d;]{0,50}(?:\bparts? |separately)|all (?:parts|specimens)"
    r"|in total\b)"
)
_A_GROUP = re.compile(r"peri|para|pancrea|hepatic|portal|gastric|splenic|level|left|right|#")
_DENIAL = re.compile(
    r"nodes?[:,]? (?:(?:is|are) )?(?:negative|free)(?: (?:for|of)(?: [a-z]+){1,2})? ?\($"
)
_ONE_NODE = re.compile(r"lymph ?node\b(?!\(s| (?:dissect|metast|stat|involv|samp|group))")
_LONE_NODE = re.compile(
    r"(?:^|: )\W{0,2}(?:(?:benign|reactive) (?:[a-z]+ ){0,2}lymph ?node\b"
    r"|lymph ?node(?:,| is)? (?:negative|no tumou?r|with no))"
)
_REACH = 170  # how far from the word `node` a count may stand
_LONGEST_PASSAGE = 3000


def read_counts(page: Page, kinds: tuple[Kind, ...]) -> list[Count]:
    counts: list[Count] = []
    for start, end in _passages(page, kinds):
        words = in_digits(page.text[start:end])
        labelled = [*labelled_counts(words)]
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


def _in_sentences(words: str, labelled: list[Count]) -> Iterator[Count]:
    last: Count | None = None
    itemised = 0  # how many of the last count's nodes a breakdown has given again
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
        if match["trailing"] and not re.search(r"nodes(?:, [a-z-]+)? $", before):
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
        if last and _is_the_rest(last, count, words):
            continue
        if last and _is_itemised(last, count, itemised, words):
            itemised += count.examined or 0
            continue
        summary = _SUMMARY.search(words[max(count.span[0] - 110, 0) : count.span[0]])
        is_total = bool(summary and not _A_GROUP.search(summary["lead"] or ""))
        is_total |= bool(_COVERS_ALL.search(words[end : end + 200].partition("\n")[0]))
        is_disputed = count.form == "ratio" and _is_disputed(last, count, words)
        count, itemised = count._replace(is_total=is_total, is_disputed=is_disputed), 0
        if last and _repeats(last, count, words):
            span = (last.span[0], max(last.span[1], count.span[1]))
            count = count._replace(span=span, form="repeated", is_total=last.is_total)
        elif last:
            yield last
        last = count
    if last:
        yield last


def _is_the_rest(last: Count, count: Count, words: str) -> bool:
    """`Two of 12 nodes are positive; the other ten are negative.`"""
    said = words[last.span[1] : count.span[1]]
    if not (last.positive and last.examined) or count[:2] != (0, last.examined - last.positive):
        return False
    is_near = len(said) < 100 and not _A_GROUP.search(said) and not re.search("[:\t]", said)
    return is_near or bool(re.search(r"remaining [^\n]*$", said[:200]))


def _is_itemised(last: Count, count: Count, itemised: int, words: str) -> bool:
    """`3 of 14 nodes (2/9 peripancreatic, ...)` has no more nodes than 14."""
    between = words[last.span[1] : count.span[0]].lstrip(")")
    if last.positive is None or not last.examined or not count.examined or "\t" in between:
        return False
    fits = itemised + count.examined <= last.examined and (count.positive or 0) <= last.positive
    if not fits or count.examined == last.examined or len(between) > (400 if itemised else 90):
        return False
    has_own_brackets = between.endswith("(") and words.startswith(")", count.span[1])
    depth = between.count("(") - between.count(")") - has_own_brackets
    return depth > 0 or bool(_LISTS.search(between[:60].partition("\n")[0]))


def _repeats(last: Count, count: Count, words: str) -> bool:
    """`Two of nine nodes are positive (2/9)` is one statement."""
    between = words[last.span[1] : count.span[0]]
    if (
        count.form != "ratio"
        or last.form not in ("words", "remark")
        or len(between) > 130
        or "\t" in between
    ):
        return False
    if last.examined is None:
        return last.positive in (count.positive, count.examined)
    return last.examined == count.examined or (between.endswith("(") and "\n" not in between)


def _is_disputed(last: Count | None, count: Count, words: str) -> bool:
    """`Two of nine nodes are positive (3/9)`, or `nodes negative for tumour (3/9)`."""
    start = count.span[0]
    if count.positive and _DENIAL.search(words, max(start - 60, 0), start):
        return True
    if last is None or last.form != "words":
        return False
    if last.examined is None:
        return words[last.span[1] : start].strip() == "(" and last.positive not in count[:2]
    differs = last.examined != count.examined or last.positive not in (None, count.positive)
    return differs and _repeats(last, count, words)


def _of_pair(
    positive: int, examined: int, match: re.Match[str], before: str, after: str, follows: bool
) -> Count | None:
    words, (start, end) = match.string, match.span()
    around = words[max(start - _REACH, 0) : start]
    said = VERDICT.search(after[:60].partition(";")[0])
    if positive == examined and not said and not VERDICT.search(before):
        after = words[end : end + 90].replace("\n", " ", 1).partition("\n")[0]
        said = VERDICT.search(after.partition("\t")[0])
    in_line = _ABOUT_NODES.search(before) or _ABOUT_NODES.search(match[0] + after[:50])
    bracketed = before.endswith("(") and after.startswith(")")
    listed = bracketed or said or (before.rstrip().endswith(":") and len(after) < 3) or follows
    if not (in_line or (listed and (follows or _ABOUT_NODES.search(around)))):
        return None
    if _OF_SOMETHING_ELSE.search(before[-22:] + after[:8]) and not re.match(
        rf"\)? {_KINDS}{NODE}", after
    ):
        return None
    if positive > examined and _EXAMINED_FIRST.search(before):
        positive, examined = examined, positive
    if examined > MAX_NODES or (positive > examined and (not bracketed or examined)):
        return None
    if positive > examined:  # examined/positive, as some write it
        positive, examined = examined, positive
    elif said and said["no"] and not bracketed and re.match(r"neg|ben|free|unin|reac", said[0]):
        earlier = VERDICT.search(before.rpartition(":")[2])
        is_apart = re.search(
            r"\(| and " if positive == examined else r"[,(]| and ", after[: said.start()]
        )
        if positive and not (earlier and earlier["yes"]) and not is_apart:
            positive = 0 if positive == examined else examined - positive
    if node := re.match(rf"\)? {_KINDS}{NODE}", after):
        end += node.end()
    form = "ratio" if match["ratio"] else "words"
    is_remark = match["of"] and _REMARK.search(words, match.end() - 18, end + 1)
    return Count(positive, examined, (start, end), "remark" if is_remark else form)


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
        [*VERDICT.finditer(lead)]
        if re.search(
            r"\b(?:in|of|to|involv\w+|within)\b[a-z ]{0,12}$"
            r"|(?:^\W*|[-,] )(?:neg|no |benign)[a-z ]*[,(-] ?$",
            lead,
        )
        else []
    )
    denial = next((cue for cue in leading if cue["no"]), None)
    rest = words[end : min(limit, end + 110)]
    line, _, below = rest.partition("\n")
    said = VERDICT.search(match[0])
    if not said:
        said = VERDICT.search(line) or (
            None
            if leading
            else VERDICT.match(
                re.sub(r"^[- ]*(?:(?:all|both|these|they)(?: of them)?(?: are)? )?", "", below)
            )
        )
        if (
            said
            and said["yes"]
            and said.string is line
            and not _AFFIRMS.search(line, 0, said.end())
        ):
            said = next((cue for cue in VERDICT.finditer(line) if cue["no"]), None)
        end += said.end() if said and said.string is line else 0
    if denial:
        return Count(0, number, (start - len(lead) + denial.start(), match.end()))
    if said and said["no"] and not (leading and said[0].startswith(("no", "without"))):
        return Count(0, number, (start, end))
    examined = number if re.search(r"\ball (?:of )?(?:the )?$", before) else None
    if leading:
        return Count(number, examined, (start - len(lead) + leading[0].start(), match.end()))
    if said:
        return Count(number, examined, (start, end))
    return Count(None, number, (start, end))


def _implied(words: str, found: list[Count]) -> Iterator[Count]:
    """`Lymph node, portal, excision: negative for tumour` counts one."""
    done = 0
    for match in _ONE_NODE.finditer(words):
        start, end = match.span()
        if start < done:
            continue
        before = words[max(start - 90, 0) : start].rpartition("\n")[2]
        part = re.split(rf"(?=\n)(?:{PART.pattern}|\npart )", words[end : end + 150])[0]
        line = part.partition("\n")[0]
        if lone := _LONE_NODE.search(before + match[0] + line):
            first, last = start - len(before) + lone.start(), end + len(line)
            if not any(c.span[1] > first - 20 and c.span[0] < last + 3 for c in found):
                done = last
                yield Count(0, 1, (first + 2 * (lone[0][0] == ":"), last), "implied")
            continue
        is_heading = re.match(r"[a-z ,#\d-]{0,40}(?:excision|biopsy) ?:", line)
        if not (is_heading or PART.match(before) or before.startswith("part ")):
            continue
        if not PART.match(before):  # the next heading ends it
            part = re.split(r"\n[^\n:]*:", part)[0]
        done = end + len(part)
        said = VERDICT.search(part)
        numbered = any(count.span[1] > start - 20 and count.span[0] < done for count in found)
        is_absent = re.search(r"no (?:lymph|nod)|not identified|adipose|nodes", part)
        if (
            said
            and not numbered
            and not is_absent
            and re.search("[:\n-]|^ is $", part[: said.start()])
        ):
            yield Count(int(bool(said["yes"])), 1, (start, end + said.end()), "implied")
