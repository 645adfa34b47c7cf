"""What the words of a report say of a field, and which of several statements stands."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from moltwin.pathology.entities import Span
from moltwin.pathology.page import Page
from moltwin.staging.findings import shown

Value = str | int | float

UNCERTAIN = "uncertain"
_REPLACED = re.compile(
    r"(?:(?:changed|corrected|amended|revised|[a-z]{2,4}(?:staged|graded)) from"
    r"|(?:previously|originally|initially|erroneously|incorrectly) [a-z]+ as"
    r"|previously|formerly|instead of|rather than|history of)(?: [a-z]+){0,2}\W{1,3}$"
)
_LEGEND_GAP = 260


class Mention(NamedTuple):
    """`span` is in the page's text. A lower `rank` is a firmer kind of statement."""

    value: Value
    span: Span
    rank: int = 0


@dataclass(frozen=True)
class Finding:
    """A field's value, or None if the report leaves it open, and the spans that say so.

    `flag` tells a reviewer what is doubtful, and `against` is where the text says otherwise.
    """

    value: Value | None
    spans: tuple[Span, ...] = ()
    flag: str = ""
    against: tuple[Span, ...] = ()
    amended: bool = False


def current(page: Page, mentions: Iterable[Mention]) -> list[Mention]:
    """Those that the text does not give as an earlier value."""
    return [m for m in mentions if not _REPLACED.search(page.before(m.span[0], 45))]


def choose(page: Page, mentions: Sequence[Mention], *, rivals: int = 9) -> Finding | None:
    """An addendum stands, then the firmest rank, then the value stated most often, then the first.

    Another value is flagged if its rank is at most `rivals`.
    """
    if not mentions:
        return None
    amending = [m for m in mentions if m.rank <= rivals and is_amending(page, m)]
    latest = max((page.section(m.span[0]).start for m in amending), default=0)
    standing = [m for m in amending if m.span[0] >= latest] or mentions
    best = min(m.rank for m in standing)
    firmest = [m for m in standing if m.rank == best]
    value = Counter(m.value for m in firmest).most_common(1)[0][0]
    agreeing = [m for m in mentions if m.value == value]
    others = [m for m in mentions if m.value != value and m.rank <= max(rivals, best)]
    return finding(value, agreeing, others, amended=bool(amending))


def finding(
    value: Value, agreeing: Sequence[Mention], others: Sequence[Mention], *, amended: bool = False
) -> Finding:
    spans, against = (tuple(m.span for m in some) for some in (agreeing, others))
    if value == UNCERTAIN:
        return Finding(None, spans, "the report is uncertain", against, amended)
    also = ", ".join(dict.fromkeys(shown(m.value) for m in others[:5]))
    flag = f"conflict: {'an addendum replaces' if amended else 'the report also says'} {also}"
    return Finding(value, spans, flag if others else "", against, amended)


def is_amending(page: Page, mention: Mention) -> bool:
    return page.section(mention.span[0]).kind == "addendum"


def without_legends(mentions: Sequence[Mention]) -> list[Mention]:
    """Drop each run that lists three or more categories in rising order: it defines them."""
    kept: list[Mention] = []
    run: list[Mention] = []
    for mention in [*mentions, None]:
        if run and not (mention and _continues(run[-1], mention)):
            kept += run if len({m.value for m in run}) < 3 else []
            run = []
        run += [mention] if mention else []
    return kept


def _continues(last: Mention, mention: Mention) -> bool:
    low, high = (str(m.value).replace("X", "/").replace("is", "0+") for m in (last, mention))
    return (
        mention.rank > 0 < last.rank
        and low <= high
        and mention.span[0] - last.span[1] < _LEGEND_GAP
    )
