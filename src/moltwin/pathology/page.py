"""A report's text made regular: one statement to a line, with a way back to the original."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

from moltwin.pathology.checklists import without_unticked
from moltwin.pathology.entities import Span
from moltwin.pathology.sections import Kind, Section, find_sections
from moltwin.pathology.spelling import mended, with_digits

FINAL: tuple[Kind, ...] = ("diagnosis", "addendum")
GROSS: tuple[Kind, ...] = ("gross",)

_BREAK = re.compile(r"([.\n\r\t\f\v][\s.]*|  [\s.]*)")
_NO_WORD = re.compile(r"[A-Za-z]{200,}")  # on which the fields' patterns would take very long
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_SIGNS = dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\u2022\u25cf", "-") | {
    "\xd7": "x", "\xb7": ".", "\u2264": "<", "\u2265": ">", "\u2044": "/", "\u2028": "\n",
}  # fmt: skip
# A scan ends lines in mid-sentence, and some OCR puts a full stop at the end of each.
_NEVER_LAST = {
    "of", "in", "for", "to", "and", "or", "is", "are", "with", "without", "the", "by", "at", "from",
    "than", "lymph", "regional", "metastatic", "out", "any", "x", "moderately", "poorly", "well",
    "measuring", "measures", "greatest", "perineural", "lymphovascular", "angiolymphatic",
    "vascular", "peripancreatic", "invasive", "involving", "not", "shows", "surgical", "distal",
    "total",
}  # fmt: skip
_ABBREVIATIONS = frozenset(("max", "(max", "approx", "(approx", "diam"))
_NEVER_FIRST = {
    "of", "for", "and", "or", "is", "are", "with", "by", "from", "node", "nodes", "invasion",
    "differentiated", "cm", "mm", "x", "out", "to",
}  # fmt: skip
_FIRST_WORD = re.compile(r"[A-Za-z]{0,15}")
_JOINS = re.compile(r"\( ?[\dO]{1,3} ?[/)]|(?i:lymph ?nodes?,? (?:\(\d|are|is|neg|pos|with|free))")
_ENDS_IN_A_COUNT = re.compile(r"(?i)\b(?:in|of|involving) (?:\d\d?|[a-z-]{3,13}(?: \(\d+\))?)$")
_NO_STARTS = re.compile(r"(?:^- ?|[,;] ?|\b(?:IS|ARE|WAS|WITH|AND|BUT|SHOWS?) )NO$")
_DECIMALS = re.compile(r"\d ?(?:[xX] ?\d|[cC][mM]\b)")
_HYPHENATED = re.compile(r"[a-z]{2}-\r?\n *[a-z]")
_ENUMERATOR = re.compile(r"#?(?:[A-Za-z]|\d\d?)")


class Page:
    """`text` is in lower case and `cased` is not. A tab follows a list's `A.` or `1.`."""

    def __init__(self, original: str) -> None:
        plain = without_unticked(original).replace("_", " ")
        if not plain.isascii():
            plain = _NOT_ASCII.sub(lambda sign: _in_ascii(sign[0]), plain)
        plain = _NO_WORD.sub(lambda letters: " " * len(letters[0]), plain)
        self.cased, self._starts, self._origins = _joined(with_digits(plain))
        self.text = mended(self.cased.lower())
        self.sections = find_sections(self.cased, self.text)
        self._section_starts = [section.start for section in self.sections]

    def find(self, pattern: re.Pattern[str], kinds: tuple[Kind, ...]) -> Iterator[re.Match[str]]:
        for start, end, kind in self.sections:
            if kind in kinds:
                yield from pattern.finditer(self.text, start, end)

    def section(self, position: int) -> Section:
        return self.sections[bisect_right(self._section_starts, position) - 1]

    def before(self, position: int, limit: int = 120) -> str:
        """The words from the start of the line."""
        return self.text[max(position - limit, 0) : position].rpartition("\n")[2]

    def after(self, position: int, limit: int = 120) -> str:
        """The words up to the end of the line."""
        return self.text[position : position + limit].partition("\n")[0]

    def behind(self, position: int, limit: int) -> str:
        """The words before, over any number of lines."""
        return self.text[max(position - limit, 0) : position]

    def original(self, span: Span) -> Span:
        words = self.text[span[0] : span[1]]
        start = span[0] + len(words) - len(words.lstrip())
        return self._origin(start), self._origin(start + max(len(words.strip()) - 1, 0)) + 1

    def place(self, span: Span) -> Span:
        """Where a span of the original stands in `text`."""
        pieces = (bisect_right(self._origins, position) - 1 for position in span)
        start, end = (
            min(self._starts[k] + position - self._origins[k], self._starts[k + 1])
            for k, position in zip(pieces, span, strict=True)
        )
        return start, end

    def _origin(self, position: int) -> int:
        piece = min(bisect_right(self._starts, position), len(self._origins)) - 1
        return self._origins[piece] + position - self._starts[piece]


@cache
def _in_ascii(sign: str) -> str:
    letter = unicodedata.normalize("NFKD", sign)[0]
    return _SIGNS.get(sign) or (letter if letter.isascii() else "?")


def _joined(text: str) -> tuple[str, list[int], list[int]]:
    """The text with one sign for each break, and where each piece starts in it and in the old."""
    parts: list[str] = []
    starts, origins, length, origin, gap = [], [], 0, 0, "\n"
    pieces, uncased = _BREAK.split(text + "\n"), text.islower()
    for piece, run in zip(pieces[::2], pieces[1::2], strict=False):
        starts.append(length)
        origins.append(origin)
        origin += len(piece) + len(run)
        if words := piece.rstrip():
            gap = _gap(words, run, text[origin : origin + 32], gap == "\n", uncased)
            if gap == " " and _HYPHENATED.fullmatch(words[-3:] + run + text[origin : origin + 1]):
                words, gap = words[:-1], ""
            parts += (words, gap)
            length += len(words) + len(gap)
    return "".join(parts), [*starts, length], origins


def _gap(words: str, run: str, following: str, starts_line: bool, uncased: bool) -> str:
    first, stop = following[:1], "." in run
    last = words[-16:].rpartition(" ")[2].lower()
    if last in _ABBREVIATIONS and stop:
        return " "
    if stop and first.isdigit():
        if run == ".":
            return "." if words[-1].isdigit() else " ." if _DECIMALS.match(following) else "\n"
        if run == ". " and words[-1].isdigit() and len(words) > 2 and _DECIMALS.match(following):
            return "."
    if not stop and "\n" not in run and "\r" not in run:
        return " "
    if len(words) < 4 and stop and starts_line and _ENUMERATOR.fullmatch(words):
        return "\t"
    if len(following) < 2 or first == "-":
        return "\n"
    denies = last == "no" and (_NO_STARTS.search(words[-9:]) or (words, run) == ("NO", ". "))
    if last in _NEVER_LAST or last[-1] == "," or denies:
        return "\n" if last == "x" and not first.isdigit() else " "
    if first.islower() and not uncased:
        # `pT3` starts a statement, and so does a label.
        return "\n" if following[1].isupper() or _is_label(following) else " "
    word = _FIRST_WORD.match(following)
    counted = following[:7].lower() == "lymph n" and _ENDS_IN_A_COUNT.search(words[-30:])
    joins = (word and word[0].lower() in _NEVER_FIRST) or _JOINS.match(following) or counted
    return " " if joins and not _is_label(following) else "\n"


def _is_label(words: str) -> bool:
    label, colon, _ = words.partition("\n")[0].partition(". ")[0].partition(":")
    return bool(colon) and not label.lower().startswith(("inv", "node", "resect", "excis"))
