"""Writing tables and summaries."""

import json
import math
import re
from typing import Any

import numpy as np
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
    header = [_inert(str(name)) for name in table.columns]
    form = f"%.{digits}g" if digits else None

    def write(part: pd.DataFrame, *, header: list[str] | bool) -> str:
        return part.to_csv(index=False, header=header, float_format=form, lineterminator="\n")

    # pandas makes several calls for each number, so those that end the rows are spelt here.
    others = [k for k, dtype in enumerate(table.dtypes) if dtype != np.float64]
    start = max([1, *others]) + 1  # at least two columns, as a lone empty cell would be quoted
    if form and start < len(header) and len(table):
        heads = write(table.iloc[:, :start], header=False).split("\n")[:-1]
        if len(heads) == len(table):  # no cell holds a line break
            ending, numbers = f",{form}" * (len(header) - start), table.iloc[:, start:].to_numpy()
            tails = ((ending % tuple(row.tolist())).replace("nan", "") for row in numbers)
            top = write(pd.DataFrame([header], dtype=object), header=False)
            return top + "".join(map("{}{}\n".format, heads, tails))
    return write(table, header=header)


def to_json(content: Any) -> str:
    """Strict JSON, in which an undefined number is null."""

    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [finite(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(finite(content), indent=2, ensure_ascii=False) + "\n"
