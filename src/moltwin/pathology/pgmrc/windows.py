"""Texts as windows of tokens, and entities as pointers into them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tokenizers import Tokenizer

from moltwin.pathology.entities import Entity, Span
from moltwin.pathology.pgmrc.units import units

WINDOW = 160
# A window that is cut within a sentence sees this much of the next, to finish its entities.
LOOKAHEAD = 48

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z\d])|(?<=[\u3002\uff01\uff1f\u0964])|\n\s*\n")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

# The first and last token of each fragment in turn.
Pointers = tuple[int, ...]


@dataclass(frozen=True)
class Window:
    """Entities that start in its first `owned` tokens are its own. `targets` are by type."""

    ids: list[int]
    spans: list[Span]
    owned: int
    targets: dict[int, set[Pointers]] = field(default_factory=dict)

    def edges(self) -> tuple[list[bool], list[bool]]:
        """Which tokens can start a fragment, and which end one. Several may share a character."""
        opens, closes, reached = [], [False] * len(self.spans), 0
        for start, end in self.spans:
            opens.append(reached <= start < end)
            reached = max(reached, end if start < end else 0)
        following = reached
        for n, (start, end) in reversed(list(enumerate(self.spans))):
            closes[n] = start < end <= following
            following = start if start < end else following
        return opens, closes

    def entity(self, kind: str, pointers: Pointers) -> Entity:
        spans: list[Span] = []
        for first, last in zip(pointers[::2], pointers[1::2], strict=True):
            start, end = self.spans[first][0], self.spans[last][1]
            spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
        return Entity(kind, tuple(spans))

    def pointers(self, entity: Entity) -> Pointers | None:
        """To the fewest whole tokens that cover the entity; None if it runs past the window."""
        opens, closes = self.edges()
        if entity.spans[-1][1] > self.spans[-1][1]:
            return None
        pointers: list[int] = []
        for start, end in entity.spans:
            first = max(
                (n for n, s in enumerate(self.spans) if opens[n] and s[0] <= start), default=0
            )
            last = next((n for n, s in enumerate(self.spans) if closes[n] and s[1] >= end), None)
            if last is None or not opens[first] or last < first:
                return None
            if pointers and first <= pointers[-1]:
                pointers[-1] = last
            else:
                pointers += [first, last]
        return tuple(pointers) if pointers[0] < self.owned else None


def split(text: str, tokenizer: Tokenizer) -> list[Window]:
    """Cut at the last sentence end in each window's second half, or else before a word."""
    tokens = list(_tokens(text, tokenizer))
    ids, spans = [token for token, _ in tokens], [span for _, span in tokens]
    starts = [start for start, _ in spans]
    sentences = {bisect_left(starts, match.start()) for match in _SENTENCE_END.finditer(text)}

    def merit(cut: int) -> tuple[bool, bool, bool, int]:
        gap = spans[cut][0] - spans[cut - 1][1]
        return cut in sentences, gap > 0, gap >= 0, cut

    windows, first = [], 0
    while first < len(ids):
        cut = len(ids)
        if cut - first > WINDOW:
            cut = max(range(first + WINDOW // 2, first + WINDOW + 1), key=merit)
        stop = cut if cut in sentences else cut + LOOKAHEAD
        windows.append(Window(ids[first:stop], spans[first:stop], cut - first))
        first = cut
    return windows


def assign(
    entities: Sequence[Entity], types: Sequence[str], windows: list[Window]
) -> tuple[int, int]:
    """Make the entities targets; count those widened to whole tokens, and those that do not fit."""
    starts = [window.spans[0][0] for window in windows]
    widened = lost = 0
    for entity in entities:
        at = bisect_right(starts, entity.spans[0][0]) - 1
        if at < 0 or not (pointers := windows[at].pointers(entity)):
            lost += 1
            continue
        widened += windows[at].entity(entity.type, pointers) != entity
        windows[at].targets.setdefault(types.index(entity.type), set()).add(pointers)
    return widened, lost


def _tokens(text: str, tokenizer: Tokenizer) -> Iterator[tuple[int, Span]]:
    """The model's tokens, with any that joins units, such as "(2" or two Han characters, split."""
    text = _SURROGATE.sub("\ufffd", text)
    encoding = tokenizer.encode(text, add_special_tokens=False)
    for token, name, (start, end) in zip(
        encoding.ids, encoding.tokens, encoding.offsets, strict=True
    ):
        pieces = units(text, start, end)
        if not pieces:
            yield token, (end, end)
        elif len(pieces) == 1:
            yield token, pieces[0]
        else:
            surface = text[pieces[0][0] : pieces[-1][1]]
            marker = name.removesuffix(surface) if name.endswith(surface) else ""
            for piece in pieces:
                own = tokenizer.token_to_id(marker + text[piece[0] : piece[1]])
                yield token if own is None else own, piece
                marker = ""
