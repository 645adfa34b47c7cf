"""Nodes positive and examined in the whole specimen, with none counted twice."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from moltwin.pathology.fields.node_words import PART, Count
from moltwin.pathology.mentions import Finding
from moltwin.pathology.page import FINAL, Page
from moltwin.pathology.sections import Section
from moltwin.staging.findings import MAX_NODES

MAX_STATEMENTS = 200

_ALL_NEGATIVE = re.compile(
    r"nodes?\b[^\n\d]{0,30}?[: ](?:negative|free|uninvolved|benign)|no (?:evidence of )?"
    r"(?:regional )?"
    r"(?:lymph ?node|nodal) (?:metasta|involv)[a-z]*"
)
_NEARLY = 0.7  # of a count: nearly as many again are the same nodes, described twice
_COINCIDENT = 4  # separate groups this small often have the same count


def total_nodes(page: Page, counts: Sequence[Count]) -> dict[str, Finding]:
    if len(counts) > MAX_STATEMENTS:
        flag = f"more than {MAX_STATEMENTS} statements count nodes"
        return dict.fromkeys(("nodes_positive", "nodes_examined"), Finding(None, flag=flag))
    counts, replaced = _amended(page, _paired(page, _without_remarks(counts)))
    if all(count.form == "implied" for count in counts):
        said = next(page.find(_ALL_NEGATIVE, FINAL), None)
        return {"nodes_positive": Finding(0, (said.span(),))} if said and not counts else {}
    counts = [count for count in counts if (count.positive or 0) <= _size(count)] or counts
    largest = max(counts, key=lambda count: (None not in count[:2], _size(count)))
    # A heading can make one part look like the total, but a total is no smaller than any part.
    totals = [
        count
        for count in counts
        if count.is_total
        and (
            _size(count) >= _size(largest) * (_NEARLY if count.form == "label" else 1)
            or 0 != count.positive == largest.positive
        )
    ]
    stated = {(c.form == "label", c.examined) for c in counts if c.is_total and c.examined}
    if len(stated) > len({is_label for is_label, _ in stated}):
        totals = []  # each part has its own checklist
    parts = _distinct(page, [count for count in counts if count not in totals])
    restated = _restated(page, parts)
    used = parts = [part for part in parts if part not in restated]
    against = [*replaced, *restated]
    flag = "conflict: the same nodes are counted differently" * bool(restated)
    flag = "conflict: an addendum changes the count" if replaced else flag
    if totals:
        used, more, flag = _with_total(totals, parts, flag)
        against = [*against, *more]
    if not flag and any(count.is_disputed for count in counts):
        flag = "conflict: a ratio differs from the words before it"
        against = [*against, *(c for c in counts if c.is_disputed and c not in used)]
    positive, examined = _sum(used)
    used = sorted(used, key=_size, reverse=True)
    spans, others = (tuple(count.span for count in some) for some in (used, against))
    amended = any(page.section(start).kind == "addendum" for start, _ in spans)
    if max(positive or 0, examined or 0) > MAX_NODES or (positive or 0) > (examined or MAX_NODES):
        positive, examined, flag = None, None, "conflict: the node counts are impossible"
    return {
        name: Finding(value, spans, flag, others, amended)
        for name, value in (("nodes_positive", positive), ("nodes_examined", examined))
        if value is not None or flag
    }


def _size(count: Count) -> int:
    return (count.positive or 0) if count.examined is None else count.examined


def _sum(counts: Sequence[Count]) -> tuple[int | None, int | None]:
    positives = [count.positive for count in counts if count.positive is not None]
    is_counted = any(c.examined is not None and c.form != "implied" for c in counts)
    return sum(positives) if positives else None, sum(map(_size, counts)) if is_counted else None


def _without_remarks(counts: Sequence[Count]) -> list[Count]:
    """`One of the three positive nodes has extranodal spread` counts no more."""
    positives = {count.positive for count in counts if count.positive != count.examined}
    return [c for c in counts if c.form != "remark" or c.examined not in positives - {c.positive}]


def _paired(page: Page, counts: Sequence[Count]) -> list[Count]:
    """Join `Number examined: 12` with the `Number involved: 2` beside it, in either order."""
    joined: list[Count] = []
    for count, after in zip(counts, [*counts[1:], None], strict=False):
        last = joined[-1] if joined else None
        if (
            last
            and after
            and last.form != "label" == count.form == after.form
            and _pair(count, after)
        ):
            last = None  # a checklist's lines belong to each other
        if last and _are_together(page, last, count) and (pair := _pair(last, count)):
            span, is_total = (last.span[0], count.span[1]), last.is_total or count.is_total
            joined[-1] = Count(*pair, span, last.form, is_total)
        else:
            joined.append(count)
    return joined


def _are_together(page: Page, last: Count, count: Count) -> bool:
    if count.span[0] - last.span[1] >= 200:
        return False
    heading = PART.search(page.text, last.span[1], count.span[0])
    # A checklist may number its own lines, but a part's heading names it before a colon.
    return not (heading and re.search(":|\n|excision", page.text[heading.end() : count.span[0]]))


def _pair(last: Count, count: Count) -> tuple[int | None, int | None] | None:
    is_open = last.positive is None or (
        last.form == count.form == "label" and count.examined is None and not last.positive
    )
    if is_open and last.examined is not None and count.examined in (None, last.examined):
        return count.positive, last.examined
    if last.examined is None and (
        count.positive is None or (count.form == "label" and not count.positive)
    ):
        return last.positive, count.examined
    return None


def _amended(page: Page, counts: list[Count]) -> tuple[list[Count], list[Count]]:
    """An addendum that recounts the same nodes replaces the first count."""
    later = [count for count in counts if page.section(count.span[0]).kind == "addendum"]
    earlier = [count for count in counts if count not in later]
    replaced: list[Count] = []
    for count in later:
        words = page.behind(count.span[1], count.span[1] - count.span[0] + 90)
        if _is_additional(page, count):
            if earlier and not count.is_total:  # they add to any total
                earlier = [each._replace(is_total=False) for each in earlier]
        elif count.positive is not None and count.examined:
            same = [c for c in earlier if c.examined == count.examined > _COINCIDENT]
            is_recount = not same and count.examined >= max(map(_size, earlier), default=0)
            is_recount &= bool(re.search("total|correct|revis|amend|should|now", words))
            replaced += [c for c in (earlier if is_recount else same) if c[:2] != count[:2]]
    return [count for count in earlier if count not in replaced] + later, replaced


def _is_additional(page: Page, count: Count) -> bool:
    words = page.before(count.span[0], 90) + page.text[slice(*count.span)]
    return bool(
        re.search(r"(?:additional|further) (?!(?:\w+ )?(?:section|level|stain|review))", words)
    )


def _with_total(
    totals: list[Count], parts: list[Count], flag: str
) -> tuple[list[Count], list[Count], str]:
    """A stated total stands, unless it leaves out a part with positive nodes."""
    total = min(totals, key=lambda c: (None in c[:2], c.form != "label"))
    rivals = [c for c in totals if None not in c[:2] and c[:2] != total[:2]]
    positive, examined = _sum(parts)
    if None in total[:2]:
        if total.positive is None and positive is not None and (examined or 0) <= _size(total):
            return [total, *(part._replace(examined=0) for part in parts)], [], flag
        covered = _run_adding_to(total, parts, least=1)
        if covered and total.positive is None:
            total = total._replace(positive=_sum(covered)[0])
        elif examined is not None and (total.examined is None or positive is not None):
            return parts, [], flag
    if (examined or 0) > _size(total):
        if covered := _run_adding_to(total, parts, least=1):
            flag = flag or "the stated total leaves out separately submitted nodes"
            extra = [part for part in parts if part not in covered]
            is_separate = sum(map(_size, extra)) < _NEARLY * _size(total)
            if is_separate and any(part.positive for part in extra):
                return parts, [total], flag
            return [total], extra, flag
        rivals += parts
    elif None not in (positive, total.positive) and (positive or 0) > (total.positive or 0):
        rivals += parts
    if rivals:
        flag = flag or "conflict: the counts of the parts differ from the stated total"
    return [total], rivals, flag


def _distinct(page: Page, counts: list[Count]) -> list[Count]:
    """Without those that repeat or sum up others."""
    kept: list[Count] = []
    places: dict[Count, tuple[int, str]] = {}
    for count in counts:
        section = page.section(count.span[0]).start
        since = max(section - 1, count.span[0] - 2500, 0)
        labels = PART.findall(page.text, since, count.span[0])
        places[count] = (section, labels[-1] if labels else "")
    seen: Counter[tuple[int, int | None, int]] = Counter()
    for count in counts:
        section, part = places[count]
        same = [
            c
            for c in kept
            if _size(c) == _size(count)
            and count.positive in (None, c.positive)
            and not (count.positive == 0 and _is_next_part(places[c], places[count]))
        ]
        here = [c for c in same if places[c][0] == section]
        seen[section, count.positive, _size(count)] += 1
        # Another section says again what an earlier one said; a section may repeat a large count.
        if len(same) - len(here) >= seen[section, count.positive, _size(count)]:
            continue
        if _size(count) > _COINCIDENT and any(
            (places[c][1] == part or part.isalpha() != places[c][1].isalpha())
            and not _are_listed(page, counts, c, count)
            for c in here
        ):
            continue
        kept.append(count)
    # Beside whole counts, half a count is a remark on them, unless it has a part to itself.
    whole = [count for count in kept if None not in count[:2]]
    if any(count.form != "implied" for count in whole):
        none_positive = not any(count.positive for count in whole)
        kept = [
            count
            for count in kept
            if count in whole
            or (count.positive and (none_positive or _is_additional(page, count)))
            or ((count.positive or count.form == "label") and _is_apart(count, whole, places))
        ]
    for count in sorted(kept, key=_size, reverse=True):
        others = [other for other in kept if other is not count]
        if count in kept and (_size(count) > _COINCIDENT or len(others) == _size(count) > 2):
            covered = _run_adding_to(count, others, least=2)
            if not count.positive and len(covered) < len(others):  # other parts, by chance
                covered = covered if all(places[c] == places[count] for c in covered) else []
            covered = covered or _nearly(count, others, places)
            kept = [other for other in kept if other not in covered]
    return kept


def _is_next_part(first: tuple[int, str], second: tuple[int, str]) -> bool:
    """A checklist within one part starts a section, but the list of parts goes on after it."""
    before, after = first[1], second[1]
    is_one_series = before and before.isalpha() == after.isalpha()
    return bool(is_one_series) and before.rjust(2) < after.rjust(2)


def _restated(page: Page, parts: list[Count]) -> list[Count]:
    """Another section's count of as many nodes, which is not of further ones."""
    first: dict[int, Section] = {}
    return [
        part
        for part in parts
        if (section := page.section(part.span[0])) != first.setdefault(_size(part), section)
        and _size(part) > 2 * _COINCIDENT
        and part.positive
    ]


def _are_listed(page: Page, counts: list[Count], first: Count, second: Count) -> bool:
    """Whether two equal, negative counts are lines of one list of groups, and not a repeat."""
    i, j = counts.index(first), counts.index(second)
    if first.positive or len(counts) < 3 or "\n" not in page.text[first.span[1] : second.span[0]]:
        return False
    is_unbroken = all(b.span[0] - a.span[1] < 200 for a, b in pairwise(counts[i : j + 1]))
    neighbours = [
        (counts[i + k], counts[j + k]) for k in (-1, 1) if 0 <= i + k < j + k < len(counts)
    ]
    return is_unbroken and (j == i + 1 or all(a[:2] != b[:2] for a, b in neighbours))


def _is_apart(count: Count, whole: list[Count], places: dict[Count, tuple[int, str]]) -> bool:
    """Whether it is in a part of its own, in a list whose other parts count nodes too."""
    section, part = places[count]
    beside = [places[c][1] for c in whole if places[c][0] == section]
    return bool(part and beside) and part not in beside


def _run_adding_to(total: Count, counts: list[Count], least: int) -> list[Count]:
    """Consecutive counts that add up to the total; all the rest, or those next to it if many."""
    for first in range(len(counts)):
        positive = examined = 0
        for last, count in enumerate(counts[first:], first):
            positive, examined = positive + (count.positive or 0), examined + _size(count)
            if examined >= _size(total):
                run = counts[first : last + 1]
                matches = examined == _size(total) and total.positive in (None, positive)
                if (
                    matches
                    and len(run) >= least
                    and (least == 1 or _is_breakdown(total, run, counts))
                ):
                    return run
                break
    return []


def _is_breakdown(total: Count, run: list[Count], counts: list[Count]) -> bool:
    """Among many parts, some add up to another by chance; a breakdown follows its total closely."""
    follows = total.form != "label" and 0 < run[0].span[0] - total.span[1] < 90
    return len(run) == len(counts) or bool(total.positive) or follows


def _nearly(total: Count, others: list[Count], places: dict[Count, tuple[int, str]]) -> list[Count]:
    """A summary of parts whose counts were not all legible."""
    elsewhere = [count for count in others if places[count][0] != places[total][0]]
    for group in (elsewhere, others if total.positive and len(others) > 2 else []):
        positive, examined = _sum(group)
        if positive == total.positive and _NEARLY <= (examined or 0) / _size(total) <= 1.2:
            return group
    return []
