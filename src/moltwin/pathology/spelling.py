"""Mending the key words in which OCR misread a letter, without moving any other."""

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


def mended(text: str) -> str:
    """`text` is in lower case."""
    if all(word == _mended(word) for word in set(_WORD.findall(text))):
        return text
    return _WORD.sub(lambda word: _mended(word[0]), text)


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
