"""Field values from the words that a model marks, read by the same rules as a whole report."""

import re
from collections.abc import Sequence

from moltwin.pathology.entities import Entity, Span
from moltwin.pathology.fields.node_counts import read_counts
from moltwin.pathology.fields.node_totals import total_nodes
from moltwin.pathology.fields.node_words import Count
from moltwin.pathology.mentions import Finding, Mention
from moltwin.pathology.numerals import in_digits
from moltwin.pathology.page import FINAL, GROSS, Page
from moltwin.pathology.rules import find_mentions, settle

_NODE_FIELDS = ("nodes_positive", "nodes_examined")
# What turns a bare value, such as `3.2 cm`, into a statement.
_LEADS = {
    "size_mm": "Tumour size: ",
    "site": "Tumour site: ",
    "grade": "Grade: ",
    "t_reported": "Stage: ",
    "n_reported": "Stage: ",
    "m_reported": "Stage: ",
    "lvi": "Lymphovascular invasion: ",
    "pni": "Perineural invasion: ",
    "margin": "Margin status: ",
    "arterial": "Coeliac axis involvement: ",
    "appearance": "Tumour pattern: ",
    "pretreated": "Neoadjuvant therapy: ",
}
_UNREAD = "the model marked words that give no value"


def read_by_model(
    page: Page, entities: Sequence[Entity], fields: Sequence[str]
) -> dict[str, Finding]:
    """A rule's reading of the marked place comes first, since it sees a `no` outside the mark."""
    marks = {
        field: sorted(
            {tuple(map(page.place, e.spans)) for e in entities if e.type == field and e.spans}
        )
        for field in fields
    }
    by_rule, found = find_mentions(page), dict[str, Finding | None]()
    for field in (field for field in fields if field not in _NODE_FIELDS):
        mentions = [
            mention
            for spans in marks[field]
            for mention in [m for m in by_rule.get(field, ()) if _overlaps(m.span, spans)]
            or _read_alone(page, field, spans)
        ]
        found[field] = settle(page, field, list(dict.fromkeys(mentions)))
    counts = read_counts(page, (*FINAL, *GROSS))
    marked = {
        count
        for field in _NODE_FIELDS
        for spans in marks.get(field, ())
        for count in [c for c in counts if _overlaps(c.span, spans)]
        or _count_alone(page, field, spans)
    }
    found |= total_nodes(page, sorted(marked, key=lambda count: count.span)) if marked else {}
    return {
        field: found.get(field) or Finding(None, sum(marks[field], ()), _UNREAD)
        for field in fields
        if marks[field]
    }


def _overlaps(span: Span, spans: tuple[Span, ...]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in spans)


def _words(page: Page, spans: tuple[Span, ...]) -> str:
    return " ".join(page.cased[start:end] for start, end in spans)


def _read_alone(page: Page, field: str, spans: tuple[Span, ...]) -> list[Mention]:
    for lead in ("", _LEADS.get(field, "")):
        alone = Page(lead + _words(page, spans))
        said = settle(alone, field, find_mentions(alone).get(field, []))
        if said and said.value is not None:
            return [Mention(said.value, span) for span in spans]
    return []


def _count_alone(page: Page, field: str, spans: tuple[Span, ...]) -> list[Count]:
    numbers = [int(n) for n in re.findall(r"\d{1,3}", in_digits(_words(page, spans).lower()))]
    span = (spans[0][0], spans[-1][1])
    if len(numbers) == 2:
        return [Count(min(numbers), max(numbers), span)]
    if len(numbers) != 1:
        return []
    return [
        Count(numbers[0], None, span)
        if field == "nodes_positive"
        else Count(None, numbers[0], span)
    ]
