"""What the text in a cell means: nothing, a number, an ordered stage or a category."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.errors import InputError

Form = Literal["number", "stage", "text"]

MISSING = (
    "", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "--", "'--", ".", "?", "unknown",
    "missing", "not available", "not reported", "#div/0!", "#value!", "#num!", "#ref!", "#name?",
)  # fmt: skip

_MISSING_PHRASE = re.compile(
    r"\[(not|unknown|discrepancy|pending).*\]|unknown( value)?|unk|n\.?d\.?|no data"
    r"|(.* )?(not|cannot be) (available|reported|applicable|assessed|evaluated|determined|done)"
)
_SYNONYMS = {
    "m": "male", "f": "female", "y": "yes", "n": "no", "true": "yes", "false": "no",
}  # fmt: skip
_YES_NO = {"yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0}
_HAPPENED = {
    "1", "yes", "dead", "deceased", "died", "death", "event", "progressed", "progression",
    "recurred", "recurred/progressed", "relapsed",
}  # fmt: skip
_DID_NOT = {"0", "no", "alive", "living", "censored", "diseasefree", "disease free", "no event"}
_DASH = "-"  # missing among numbers and stages, but a category beside "+"
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4}
_GRADE_WORDS = {
    "well": 1, "moderate": 2, "moderately": 2, "poor": 3, "poorly": 3, "undifferentiated": 4,
    "low": 1, "intermediate": 2, "medium": 2, "high": 3,
}  # fmt: skip
_STAGE = re.compile(
    r"(?:(?:stage|grade) ?|(?:y?[pc])?(?P<axis>[tnmgr]))?"
    r"(?P<level>iv|i{1,3}|[0-4](?:\.0)?|x|is)(?P<letter>[a-d]?)(?:(?<=[a-d])\d|mi)?"
    r"(?: ?[:(].*|,? nos| ?[?*])?"
)
_BETWEEN = re.compile(r" ?[-/\N{EN DASH}] ?| (?:to|or) ")
_LETTER_STEP = 0.2  # IIA and IIB lie between II and III
_NUMBER = re.compile(
    r"(?:[<>]=?|[≤≥])? ?([-+]?(?:\d++\.?\d*|\.\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?)(?: ?%)?"
)
_SHORT_NUMBER = re.compile(r"(?=.{1,15}$)[-+]?\d*\.?\d+")
_NUMBER_WITH_EXTRAS = re.compile(
    r"\d+([.,]\d+)? ?([cm]?m|[km]?g|ml|y|yrs?|years?|months?|weeks?|days?|[a-zμ]+/[a-zμ]+2?)?"
)


def category(value: object) -> str:
    """One spelling for each category, whatever its case, spacing or full stop; empty if missing."""
    if value is None or value is pd.NaT:
        return ""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    text = re.sub(r"(?<=[a-z]{2})\.$", "", text)
    if text in MISSING or _MISSING_PHRASE.fullmatch(text):
        return ""
    # Whether `02` arrives as text or as a number depends on the other cells of its column.
    return f"{float(text):.15g}" if _SHORT_NUMBER.fullmatch(text) else _SYNONYMS.get(text, text)


def number(text: str) -> float | None:
    """The number in a text. `>89` and `89%` count as 89, and repeats, `20;30`, as their mean."""
    if text == _DASH:
        return np.nan
    parts = [part for part in text.replace("\N{MINUS SIGN}", "-").split(";") if category(part)]
    values = [float(match[1]) for part in parts if (match := _NUMBER.fullmatch(part.strip()))]
    return sum(values) / len(values) if 0 < len(values) == len(parts) else None


def stage(text: str) -> float | None:
    """The rank of a stage, TNM category, margin or grade; NaN for `TX` and the like.

    A rising pair, such as `G2-3` or `Stage I/II`, ranks midway between the two.
    """
    rank = _one_stage(text)
    if rank is not None or len(pair := _BETWEEN.split(text)) != 2:
        return rank
    first, second = pair
    if second in tuple("abcd"):  # IIA/B
        second = first[:-1] + second
    low, high = _one_stage(first), _one_stage(second)
    return (low + high) / 2 if low is not None and high is not None and low < high else None


def _one_stage(text: str) -> float | None:
    if text == _DASH:
        return np.nan
    word = re.sub(r"[ -](differentiated|grade)$", "", text)
    if word in _GRADE_WORDS:
        return _GRADE_WORDS[word]
    match = _STAGE.fullmatch(text)
    if match is None or (match["axis"] and match["level"] in _ROMAN):
        return None
    if match["level"] == "x":
        return np.nan
    if match["level"] == "is":
        return 0.5 if match["axis"] == "t" else None
    level = _ROMAN.get(match["level"]) or float(match["level"])
    return level + _LETTER_STEP * (" abcd".index(match["letter"] or " "))


def categories(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    texts = np.array([*map(category, values), ""], dtype=object)
    return pd.Series(texts[codes], index=column.index, name=column.name)


def as_written(value: Any) -> str:
    """An id or label as text. A column with gaps turns 7 into 7.0, which is undone."""
    return "" if pd.isna(value) else str(value).strip().removesuffix(".0")


def labels(column: pd.Series) -> pd.Series:
    """The cells that have a value, each in the commonest spelling of its category."""
    keys = categories(column).loc[lambda texts: texts != ""]
    spellings = column[keys.index].astype(object).map(as_written)
    return spellings.groupby(keys).transform(lambda same: same.mode()[0])


def as_events(texts: pd.Series) -> pd.Series:
    """1 for the categories that mark an event, 0 for those that mark none, and otherwise NaN."""
    # In cBioPortal's 1:DECEASED the word decides if it is known, and otherwise the digit.
    words = texts.str.replace(r"^\d ?[:=] ?", "", regex=True)
    digits = texts.str.replace(r"^([01]) ?[:=].*", r"\1", regex=True)
    codes = words.where(words.isin(_HAPPENED | _DID_NOT), digits)
    return codes.isin(_HAPPENED).astype(float).where(codes.isin(_HAPPENED | _DID_NOT))


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def form_of(column: pd.Series) -> Form:
    """How a clinical column is read. Numbers with a few typing errors are still numbers."""
    if is_numeric(column):
        return "number"
    texts = [text for text in categories(column).unique() if text]
    if set(texts) <= _YES_NO.keys():
        return "number"
    if sum(text[0] in "<>≤≥" for text in texts) >= max(2, len(texts) / 2):
        return "text"  # groups such as <=37 and >37
    n_numbers = sum(number(re.sub(r",(?=\d{3})", "", text)) is not None for text in texts)
    if n_numbers == len(texts):
        return "number"
    if all(stage(text) is not None for text in texts):
        return "stage"
    if len(texts) > 10:  # measurements such as `45 mm`, which are refused rather than lost
        n_numbers = max(n_numbers, sum(bool(_NUMBER_WITH_EXTRAS.fullmatch(t)) for t in texts))
    return "number" if n_numbers >= max(5, 0.7 * len(texts)) else "text"


def as_numbers(column: pd.Series, form: Form, place: str) -> Floats:
    """Read a column as numbers or stages, naming the first cell that is neither."""
    if is_numeric(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    texts = categories(column)
    read: Callable[[str], float | None] = stage if form == "stage" else number
    if set(texts) <= {"", *_YES_NO}:
        read = _YES_NO.get
    meanings = {text: read(text) if text else np.nan for text in texts.unique()}
    for text, meaning in meanings.items():
        if meaning is None:
            at = int(np.argmax(texts == text))
            expected = (
                "a stage or grade such as IIB, T3 or G2"
                if form == "stage"
                else "a plain number, with a decimal point and no unit or thousands separator"
            )
            raise InputError(
                f"{place}: column {column.name!r} has {str(column.iloc[at])[:60]!r} for patient "
                f"{column.index[at]!r}. Write {expected}, or leave the cell empty."
            )
    return texts.map(meanings).to_numpy(dtype=float)
