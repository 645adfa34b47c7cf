"""Mending the key words and numbers in which OCR misread a letter, without moving any other."""

import re
from functools import lru_cache

# Only words that no other word of a report resembles so closely.
_KEY_WORDS = (
    "adenocarcinoma", "angiolymphatic", "carcinoma", "description", "diagnosis", "differentiated",
    "dimension", "ductal", "examined", "greatest", "histologic", "identified", "invasion",
    "involved", "lymph", "lymphatic", "lymphovascular", "malignancy", "margin", "margins",
    "metastatic", "moderately", "negative", "number", "pancreas", "pancreatic", "perineural",
    "poorly", "positive", "present", "tumor", "tumour", "uninvolved", "vascular",
)  # fmt: skip
_BY_LENGTH = {size: [w for w in _KEY_WORDS if len(w) == size] for size in range(5, 15)}
_TWO_FAULTS_FROM = 13  # letters
_WORD = re.compile(r"[a-z]{5,}")
_MEASURED = r"(?= ?(?:[cC][mM]|[xX] ?\d))"
_IN_NUMBERS = {
    re.compile(rf"O(?:(?<=\dO)(?![A-Za-z\d])|(?<=\d\.O){_MEASURED})"): "0",
    re.compile(rf"l\.(?<![\w.]..)(?=\d{_MEASURED})"): "1.",
    re.compile(r"\.(\d) [eo]m\b"): r".\1 cm",
    re.compile(r"crn\b(?<=\d ...)"): "cm ",
}
_NODE = re.compile(r"lymph (?:[a-z]ode|n[a-z0]de|no[a-z]e|nod[a-z])(?=s?\b)")


def with_digits(text: str) -> str:
    """`l.O crn` becomes `1.0 cm`, at the same length."""
    for misread, reading in _IN_NUMBERS.items():
        text = misread.sub(reading, text)
    return text


def mended(text: str) -> str:
    """`text` is in lower case."""
    if any(word != _mended(word) for word in set(_WORD.findall(text))):
        text = _WORD.sub(lambda word: _mended(word[0]), text)
    return _NODE.sub("lymph node", text)


@lru_cache(maxsize=20_000)
def _mended(word: str) -> str:
    for key in _BY_LENGTH.get(len(word), ()):
        if word[:2] != key[:2] and word[-2:] != key[-2:] and len(key) < _TWO_FAULTS_FROM:
            continue
        is_inflected = word[:-1] == key[:-1] and word[-1] in "sr"  # involves, examiner
        faults = sum(map(str.__ne__, word, key))
        if faults <= 1 + (len(key) >= _TWO_FAULTS_FROM) and not is_inflected:
            return key
    return word
