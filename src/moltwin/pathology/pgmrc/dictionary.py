"""The baseline: mark every phrase that was usually marked in training."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from moltwin.pathology.entities import Entity, Span
from moltwin.pathology.pgmrc.annotations import Document, digest
from moltwin.pathology.pgmrc.units import units

_LONGEST_PHRASE = 200

# A type, and the first and last unit of each fragment, counted from the start of the phrase.
_Reading = tuple[str, tuple[Span, ...]]


class Dictionary(BaseModel):
    """A phrase runs from an entity's first word to its last, so it can hold gaps.

    Phrases are kept as digests, so that a model's folder quotes no patient's report.
    """

    lengths: dict[str, list[int]]
    readings: dict[str, list[_Reading]]

    @classmethod
    def learn(cls, documents: Sequence[Document]) -> "Dictionary":
        marked: Counter[tuple[str, _Reading]] = Counter()
        lengths: dict[str, set[int]] = {}
        for document in documents:
            spans, words = _words(document.text)
            first = {start: n for n, (start, _) in enumerate(spans)}
            last = {end: n for n, (_, end) in enumerate(spans)}
            for entity in document.entities:
                if all(start in first and end in last for start, end in entity.spans):
                    at = first[entity.spans[0][0]]
                    shape = tuple(
                        (first[start] - at, last[end] - at) for start, end in entity.spans
                    )
                    length = shape[-1][1] + 1
                    if length > _LONGEST_PHRASE:
                        continue
                    marked[digest(words[at : at + length]), (entity.type, shape)] += 1
                    lengths.setdefault(digest(words[at]), set()).add(length)
        dictionary = cls(lengths={word: sorted(n) for word, n in lengths.items()}, readings={})
        seen = Counter(phrase for d in documents for phrase, _ in dictionary._phrases(d.text))
        for (phrase, reading), count in marked.items():
            if 2 * count >= seen[phrase]:
                dictionary.readings.setdefault(phrase, []).append(reading)
        return dictionary

    def find(self, texts: Sequence[str]) -> list[list[Entity]]:
        return [
            [
                Entity(kind, tuple((spans[first][0], spans[last][1]) for first, last in shape))
                for phrase, spans in self._phrases(text)
                for kind, shape in self.readings.get(phrase, ())
            ]
            for text in texts
        ]

    def _phrases(self, text: str) -> Iterator[tuple[str, list[Span]]]:
        spans, words = _words(text)
        lengths = {word: self.lengths.get(digest(word), []) for word in set(words)}
        for at, word in enumerate(words):
            for length in lengths[word]:
                if at + length <= len(words):
                    yield digest(words[at : at + length]), spans[at : at + length]


def _words(text: str) -> tuple[list[Span], list[str]]:
    spans = units(text, 0, len(text))
    return spans, [text[start:end].casefold() for start, end in spans]
