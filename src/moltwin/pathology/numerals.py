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
_SPELT = re.compile(
    rf"\b(?=[tfsenoz])(?:({'|'.join(_TENS)})(?:[ \n-]{{0,2}}({'|'.join(_UNITS)}))?"
    rf"|({'|'.join(word for word in _NUMBERS if word not in _TENS)}))\b(?: ?\( ?\d{{1,3}} ?\))?"
    r"|\( ?(?:x ?|n ?= ?)?(\d{1,3}) ?\)|\bno ([ivxl]{1,8}) ?/ ?([ivxl]{1,8})\b|\bo(?= ?/ ?\d)|"
    r"(?<=\()[il](?=/)|"
    r"(?<=\d/)[il](?=\))"
)


def in_digits(words: str) -> str:
    """`twenty-two (22)` becomes `22`, padded with `~` so that positions stay."""

    def digits(match: re.Match[str]) -> str:
        if match[5]:
            return f"{_roman(match[5])}/{_roman(match[6])}".ljust(len(match[0]), "~")
        spelt = [_NUMBERS[word] for word in match.groups()[:3] if word]
        number = match[4] or (sum(spelt) if spelt else int(match[0] != "o"))
        return str(number).ljust(len(match[0]), "~")

    return _SPELT.sub(digits, words)


def _roman(numeral: str) -> int:
    values = [{"i": 1, "v": 5, "x": 10, "l": 50}[letter] for letter in numeral]
    return abs(
        sum(v if v >= after else -v for v, after in zip(values, [*values[1:], 0], strict=True))
    )
