"""The smallest pieces of text at which an entity can begin or end, in any script."""

import re

from moltwin.pathology.entities import Span

# Thai and Lao, Tibetan and Burmese, Khmer, kana, Han, and Hangul, whose particles join the word.
_UNSPACED = (
    r"\u0e00-\u0eff\u0f00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    r"\uf900-\ufaff\U00020000-\U0003ffff"
)
_UNIT = re.compile(rf"[^\W\d_{_UNSPACED}]+|\d+|\S")


def units(text: str, start: int, end: int) -> list[Span]:
    """Runs of letters, runs of digits, and single characters of any other kind."""
    return [match.span() for match in _UNIT.finditer(text, start, end)]
