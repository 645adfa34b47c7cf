"""What every kind of saved table offers, once its layout is known."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, time

import pandas as pd

from moltwin.arrays import Mask
from moltwin.readers.grid import Grid
from moltwin.readers.layout import Layout

# Enough of a table's top to show its layout, and some hundreds of its ids.
TOP_LINES = 500


@dataclass(frozen=True)
class RawTable:
    """`load` takes the columns to keep as text, and the decimal mark; `mark` is a first guess."""

    place: str
    layout: Layout
    load: Callable[[Mask, str], Grid]
    mark: str = "."


def cell_text(value: object, mark: str = ".") -> str:
    """A typed cell as text: 7.0 is `7`, and a date is `2024-03-01`."""
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0").replace(".", mark)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
