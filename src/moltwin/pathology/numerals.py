"""Counts that are spelt out, bracketed, Roman or misread, as digits."""

import re

_UNITS = (
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine",
)  # fmt: skip
_TEENS = (
    "ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen",
    "eighteen", "nineteen",
)  # fmt: skip
_TENS = (
    "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety",
)  # fmt: skip
_NUMBERS = (
    {word: k for k, word in enumerate(_UNITS + _TEENS, 1)}
    | {word: 10 * k for k, word in enumerate(_TENS, 2)}
    | {"zero": 0, "none": 0, "single": 1, "solitary": 1}
)
_MISREAD = str.maketrans("oil", "011", " x")
_WORDS = (
    rf"(?:\b|(?<=\bof))(?:({'|'.join(_TENS)})(?:[ \n-]{{0,2}}({'|'.join(_UNITS)}))?"
    rf"|({'|'.join(word for word in _NUMBERS if word not in _TENS)}))(?:\b|(?=lymph|of\b))"
)
# Each starts a word or a bracket, and saying so first saves most of the time.
_SPELT = re.compile(
    rf"(?:(?<![a-z])(?=[tfsenozilxb\d(])|(?<=of)|(?=\())(?:{_WORDS}(?: ?\( ?\d{{1,3}} ?\))?"
    r"|\( ?(?:x ?|n ?= ?)?(\d{1,3}) ?\)|no ([ivxl]{1,8}) ?/ ?([ivxl]{1,8})\b"
    r"|(?P<other>\bo(?= ?/ ?\d)|(?<=\()(?:[il]|\d \d)(?=/)|(?<=\d/)(?:[il]|\d \d)(?=\))"
    r"|(?<=nodes )x ?\d\d?|both(?= lymph)|(?<=ined: |lved: )[\doil]{1,2}(?=\n|$)))"
)


def in_digits(words: str) -> str:
    """`twenty-two (22)` becomes `22`, padded with `~` so that positions stay."""

    def digits(match: re.Match[str]) -> str:
        if other := match["other"]:
            return ("2" if other == "both" else other.translate(_MISREAD)).ljust(len(other), "~")
        if match[5]:
            return f"{_roman(match[5])}/{_roman(match[6])}".ljust(len(match[0]), "~")
        spelt = [_NUMBERS[word] for word in match.groups()[:3] if word]
        return str(match[4] or sum(spelt)).ljust(len(match[0]), "~")

    return _SPELT.sub(digits, words)


def _roman(numeral: str) -> int:
    values = [{"i": 1, "v": 5, "x": 10, "l": 50}[letter] for letter in numeral]
    return abs(
        sum(v if v >= after else -v for v, after in zip(values, [*values[1:], 0], strict=True))
    )
