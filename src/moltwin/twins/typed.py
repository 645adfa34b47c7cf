"""Ids, dates and `name=value` pairs as people type them."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from moltwin.cohort import CLINICAL, Analyte, cells
from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.dates import ORDERS, as_days
from moltwin.cohort.names import plain, resolve, respelling
from moltwin.cohort.tables import all_numbers
from moltwin.errors import InputError, some
from moltwin.readers.decimals import Notation, marks

Day = str | dt.date | None
Values = Mapping[str, Any] | Sequence[str] | str

BASELINE = "baseline"
MOST_VALUES, LONGEST_NAME, LONGEST_TEXT = 1_000_000, 200, 2000

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_INVISIBLE = re.compile(r"[\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_DASHES = re.compile(r"[\u2010-\u2015\u2212]")
_NEARLY = 0.8
_EARLIEST = dt.date(1900, 1, 1)


def checked_text(what: str, given: object, longest: int = LONGEST_TEXT) -> str:
    text = str(given).strip()
    if len(text) > longest:
        raise InputError(f"The {what} is past the limit of {longest:,} characters. Shorten it.")
    if _UNPRINTABLE.search(text):
        raise InputError(f"The {what} holds a character that is not text. Type it again.")
    return text


def checked_name(what: str, given: object) -> str:
    name = checked_text(what, "" if given is None else given, LONGEST_NAME)
    if not _INVISIBLE.sub("", name).strip() or len(name.splitlines()) > 1:
        raise InputError(f"Give the {what}, on one line.")
    return name


def patient_key(patient: str) -> str:
    """The same for ids that look alike, whatever their case, spacing or encoding of accents."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", patient)).casefold()
    return " ".join(_DASHES.sub("-", text).split())


def keyed(patients: Iterable[str]) -> dict[str, str]:
    """A cohort's ids by their keys. Two people must never come to share a record."""
    ids: dict[str, str] = {}
    for id_ in patients:
        if (first := ids.setdefault(patient_key(checked_name("patient's id", id_)), id_)) != id_:
            raise InputError(
                f"The ids {first!r} and {id_!r} would be one patient's in the twin store. If they "
                "are, spell them alike; if not, rename one."
            )
    return ids


def checked_day(what: str, given: Day, order: str | None, *, future: bool = False) -> str | None:
    """As `2024-01-31`; None if it is empty."""
    text = checked_text(what, given or "", LONGEST_NAME)
    order = order and resolve("date order", order, ORDERS)
    today = dt.date.today()
    if not text or text.casefold() == "today":
        return today.isoformat() if text else None
    try:
        (days,) = as_days([pd.Series([text], dtype=object)], order, f"The {what}")
        day = dt.date.fromordinal(int(days.iloc[0]))
    except ValueError as error:
        if "--date-order" in str(error):
            raise InputError(
                f"The {what}, {text!r}, could have its day or its month first. Write it as "
                "2024-01-31, or pass --date-order day-first or month-first."
            ) from None
        raise InputError(f"The {what}, {text!r}, is not a date. Write it as 2024-01-31.") from None
    # A day's grace, as the user's time zone may be ahead.
    if not _EARLIEST <= day <= today + dt.timedelta(36_500 if future else 1):
        when = "too long ago" if day < today else "in the future"
        raise InputError(f"The {what}, {day}, is {when}. Check the year.")
    return day.isoformat()


def checked_as_of(given: int | str | dt.datetime | None) -> int | dt.datetime | None:
    """A revision, or a time; a date alone means its end. Local time, unless a zone is given."""
    if given is None or isinstance(given, int):
        return given
    if not (text := str(given).strip()):
        return None
    if re.fullmatch(r"[0-9]{1,7}", text):
        return int(text)
    try:
        moment = dt.datetime.fromisoformat(text)
        whole_day = dt.datetime.combine(moment.date(), dt.time.max)
        return (whole_day if len(text) <= 10 else moment).astimezone(dt.UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"--as-of is {text[:60]!r}. Give a revision such as 12, or a time such as "
            "2024-01-31T14:00."
        ) from None


def pairs_of(values: Values | None) -> dict[str, Any]:
    """A text may hold several pairs, on lines of their own."""
    if isinstance(values, Mapping | pd.Series):
        items = list(values.items())
    else:
        lines = values.splitlines() if isinstance(values, str) else values or []
        items = []
        for line in filter(str.strip, lines):
            name, equals, value = line.partition("=")
            if not equals or re.search(r"[,;\s][^,;\s=<>]+=", value):
                raise InputError(
                    f"{line[:60]!r} is not one name=value. Write each on its own, as age=61 or "
                    "rna.KRAS=7.2."
                )
            items.append((name, value))
    if len(items) > MOST_VALUES:
        raise InputError(f"That is past the limit of {MOST_VALUES:,} values. Add fewer at once.")
    pairs = {checked_name("name of a value", name): _value(name, value) for name, value in items}
    if len(pairs) < len(items):
        names = pd.Index([str(name).strip() for name, _ in items])
        raise InputError(f"{some(names[names.duplicated()])} is given twice. Give each once.")
    return pairs


def _value(name: object, given: object) -> float | str:
    text = checked_text(f"value of {str(name)[:60]!r}", "" if given is None else given)
    try:
        return np.nan if not cells.category(text) else float(text.replace("_", "?"))
    except ValueError:
        return text


def with_decimal_point(value: Any) -> Any:
    """`7,2` is 7.2. `1,200` could be either of two numbers, and stays text."""
    if isinstance(value, str) and marks(value) == ",":
        return _value("", Notation(",").plain(value))
    return value


class Names:
    """The analytes and features that the models read or the record has, to place typed values."""

    def __init__(self, tables: Iterable[tuple[str, Iterable[str]]]) -> None:
        self.analytes = {CLINICAL: CLINICAL}
        self.columns: dict[str, dict[str, None]] = {CLINICAL: {}}
        for name, columns in tables:
            own = self.analytes.setdefault(plain(name), name)
            self.columns.setdefault(own, {}).update(dict.fromkeys(columns))

    def analyte(self, name: str) -> str:
        name = checked_name("analyte's name", name)
        if not plain(name) or "+" in name or "," in name:
            raise InputError(f"An analyte cannot be called {name!r}. Use letters, without + or ,.")
        return self.analytes.get(plain(name), name)

    def is_analyte(self, name: str) -> bool:
        return plain(name) in self.analytes or kind_from_name(name) != "other"

    def spelt(self, analyte: str, names: Iterable[str]) -> dict[str, str]:
        """Those of `names` that the analyte has, each with its spelling there."""
        names, known = list(names), self.columns.get(analyte, {})
        return {name: name for name in names if name in known} | respelling(names, known)

    def placed(self, pairs: Mapping[str, Any], analyte: str | None) -> dict[str, dict[str, Any]]:
        """By analyte: the one named, else that before a dot, else the one that has the feature.

        A name that nothing has is clinical.
        """
        tables: dict[str, dict[str, Any]] = {}
        homes = {} if analyte else {table: self.spelt(table, pairs) for table in self.columns}
        for name, value in pairs.items():
            prefix, _, feature = name.partition(".")
            found = [table for table, spelt in homes.items() if name in spelt]
            if analyte:
                home = self.analyte(analyte)
                name = feature if feature and plain(prefix) == plain(home) else name
            elif feature and not found and self.is_analyte(prefix):
                home, name = self.analyte(prefix), feature
            elif len(found) > 1 and CLINICAL not in found:
                raise InputError(
                    f"{name!r} is a feature of {some(found)}. Write which, as {found[0]}.{name}."
                )
            else:
                home = next(iter(found), CLINICAL)
            if name in tables.setdefault(home, {}):
                raise InputError(f"{name!r} is given twice. Give each once.")
            tables[home][name] = value
        for table, own in tables.items():
            spelt = self.spelt(table, own)
            taken = {plain(name) for name in spelt} if len(spelt) < len(own) else set()
            if twice := [name for name in own if name not in spelt and plain(name) in taken]:
                raise InputError(f"{some(twice)} is given twice, in two spellings. Give each once.")
            tables[table] = {spelt.get(name, name): value for name, value in own.items()}
        return tables

    def unknown(self, tables: Mapping[str, Iterable[str]]) -> list[str]:
        """A sentence for each analyte with features that are not among these."""
        sentences = []
        for table, names in tables.items():
            own = self.analytes.get(plain(table), table)
            spelt = self.spelt(own, names)
            if strange := [name for name in names if name not in spelt]:
                close = get_close_matches(strange[0], list(self.columns.get(own, {}))[:5000], n=1)
                hint = f" Did you mean {close[0]!r}?" if close else ""
                sentences.append(f"No loaded model reads {some(strange)} in {table}.{hint}")
        return sentences

    def slips(self, tables: Mapping[str, Sequence[str]], widest: int) -> list[str]:
        """A sentence for each unread name that is nearly that of a feature which `tables` lack."""
        sentences: list[str] = []
        for table, names in tables.items():
            own = self.analytes.get(plain(table), table)
            if max(len(names), len(known := self.columns.get(own, {}))) > widest:
                continue
            spelt = self.spelt(own, names)
            lacking = {plain(name): name for name in known if name not in spelt.values()}
            sentences += (
                f"No model reads {name!r}. If it means {lacking[close]!r}, add it under that name."
                for name in names
                if name not in spelt
                for close in get_close_matches(plain(name), lacking, 1, _NEARLY)
            )
        return sentences


def one_row(patient: str, name: str, values: Mapping[str, Any]) -> Analyte:
    table = pd.DataFrame([list(values.values())], [patient], list(values))
    if name == CLINICAL:
        all_numbers(table.select_dtypes("number"), name)
        return Analyte(table, CLINICAL)
    return Analyte(all_numbers(table, name), kind_from_name(name))
