"""Which patients had which treatment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.names import plain
from moltwin.cohort.question import listed
from moltwin.errors import InputError, some
from moltwin.storage.objects import require, storable

Values = str | Sequence[str] | None

# From the surest sign of a control to the least: "drug alone" is no control beside a placebo.
_CONTROLS = [
    re.compile(rf"(^|_)({words})(_|$)")
    for words in (
        "placebo|pbo|sham|vehicle|untreated|unexposed|none",
        "controls?|ctrl|comparator|reference|observation|obs|surveillance|bsc|supportive",
        "standard|soc|usual|conventional|no|non|not|without",
        "alone|only|mono|monotherapy",
    )
]
_EXPERIMENTAL = re.compile(r"(^|_)(experimental|investigational|intervention|active|new)(_|$)")


@storable("arms")
@dataclass(frozen=True)
class Arms:
    """The values of `column` that mark arm 0 and arm 1, as the table spelt them."""

    column: str
    control: list[str]
    treated: list[str]

    def check(self) -> None:
        require(self.control and self.treated, "arms")

    @classmethod
    def of(cls, column: pd.Series, treated: Values, control: Values, place: str) -> Self:
        """Unless named, arm 0 is the value that reads as a control, or else the first in order."""
        name, texts = str(column.name), cells.categories(column)
        first, usual = ~texts.duplicated() & (texts != ""), cells.labels(column)
        spelt = {
            text: text if cells.number(text) is not None else value
            for text, value in zip(texts[first], usual[texts.index[first]], strict=True)
        }
        if len(spelt) < 2:
            raise InputError(
                f"{place}: column {name!r} has only one arm ({some(spelt.values()) or 'no value'}) "
                "among these patients. Two treatments are needed to compare: add patients who had "
                "the other, or widen --where."
            )
        ones, zeros = (_named(given, spelt, name, place) for given in (treated, control))
        if set(ones) & set(zeros):
            raise InputError("--treated and --control name the same arm. Give each its own.")
        if len(spelt) > 2 and not (ones and zeros):
            raise InputError(
                f"{place}: column {name!r} has {len(spelt)} arms, {some(spelt.values(), 8)}, and "
                "only two can be compared. Choose them with --treated A --control B; several "
                "values, as A,B, count as one arm, and other patients are left out."
            )
        rest = sorted((text for text in spelt if text not in {*ones, *zeros}), key=_order)
        zeros, ones = zeros or rest[:1], ones or rest[-1:]
        if zeros == ones or not (zeros and ones):
            raise InputError(f"{place}: every value of {name!r} is in one arm. Leave one out.")
        return cls(name, [spelt[text] for text in zeros], [spelt[text] for text in ones])

    @property
    def labels(self) -> tuple[str, str]:
        """Of arm 0 and arm 1, as a recommendation spells them."""
        return " or ".join(self.control), " or ".join(self.treated)

    @property
    def names(self) -> tuple[str, str]:
        """The same for a sentence, where a bare 1 or yes would say nothing."""
        zero, one = (
            label if re.search(r"[^\W\d]{4}", label) else f"{self.column} = {label}"
            for label in self.labels
        )
        return zero, one

    def read(self, column: pd.Series) -> pd.Series:
        """1 or 0 for each patient, and NaN for one in neither arm."""
        texts = cells.categories(column)
        zero, one = (texts.isin([*map(cells.category, v)]) for v in (self.control, self.treated))
        return pd.Series(np.select([one, zero], [1.0, 0.0], np.nan), column.index)


def _named(given: Values, spelt: dict[str, str], name: str, place: str) -> list[str]:
    if given is None:
        return []
    values = [given] if np.isscalar(given) else given
    if isinstance(given, str) and cells.category(given) not in spelt:  # a value may hold a comma
        values = listed(given)
    texts = [cells.category(value) for value in values]
    if absent := [value for value, text in zip(values, texts, strict=True) if text not in spelt]:
        raise InputError(
            f"{place}: no patient has {some(absent)} in column {name!r}. "
            f"Choose the arms from {some(spelt.values(), 8)} with --treated and --control."
        )
    return list(dict.fromkeys(texts))


def _order(text: str) -> tuple[int, bool, float, str]:
    words = plain(text)
    doubt = next((k for k, sign in enumerate(_CONTROLS) if sign.search(words)), len(_CONTROLS))
    return doubt, bool(_EXPERIMENTAL.search(words)), cells.number(text) or 0.0, text
