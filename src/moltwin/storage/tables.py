"""Writing tables and summaries."""

import json
import math
import re
from typing import Any

import pandas as pd

# Spreadsheets may skip blanks before a formula. Text that has a `'` there already gets another.
_FORMULA = re.compile(r"'*\s*[-=+@\uff0b\uff0d\uff1d\uff20]")
_HARMLESS = re.compile(r"[-+]+|[-+](\d++\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running a user's text as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _HARMLESS.fullmatch(value):
        return f"'{value}"
    return value


def unguarded(cell: str) -> str:
    """A cell read back, without the `'` that `_inert` gave it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def to_csv(table: pd.DataFrame, *, digits: int | None = None) -> str:
    """CSV text, with the index as the first column if it has a name."""
    table = table.reset_index(drop=table.index.name is None, allow_duplicates=True)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(position, table.iloc[:, position].map(_inert).to_numpy())
    return table.to_csv(
        index=False,
        header=[_inert(str(name)) for name in table.columns],
        float_format=f"%.{digits}g" if digits else None,
        lineterminator="\n",
    )


def to_json(content: Any) -> str:
    """Strict JSON, in which an undefined number is null."""

    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [finite(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(finite(content), indent=2, ensure_ascii=False) + "\n"
