"""Choosing a subgroup with a condition such as `margin == 'R0' and age < 70`.

The text is parsed into a tree, and the few kinds of node below are interpreted. Nothing is run.
A comparison with a missing value is unknown, stays unknown under `not`, and selects no one.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from moltwin.arrays import Mask
from moltwin.cohort import cells
from moltwin.errors import InputError, some

MAX_LENGTH = 10_000
MAX_DEPTH = 30

Lookup = Callable[[str | None, str], pd.Series]

_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_QUOTED_OR_WORD = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|\b(?:and|or|not|in|is)\b|(?<![=!<>])=(?!=)""", re.I
)
_EXAMPLE = (
    "Compare columns with values, as in \"margin == 'R0' and age < 70\" or "
    "\"stage in ['I', 'II']\". Put text in quotes, and column names with spaces in `backticks`."
)


def matching(condition: str, lookup: Lookup) -> Mask:
    """Which patients meet `condition`. `lookup(analyte or None, name)` gives a column."""
    if len(condition) > MAX_LENGTH:
        raise InputError(f"--where is longer than {MAX_LENGTH:,} characters. Shorten it.")
    quoted_names: dict[str, str] = {}

    def respell(match: re.Match[str]) -> str:
        token = match[0]
        if token[0] == "`":
            alias = f"_quoted_{len(quoted_names)}"
            quoted_names[alias] = token[1:-1]
            return alias
        if token[0] in "'\"":
            return repr(token[1:-1])
        return "==" if token == "=" else token.lower()

    try:
        tree = ast.parse(_QUOTED_OR_WORD.sub(respell, condition).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"--where {condition[:80]!r} cannot be read. {_EXAMPLE}") from None
    truth = _Interpreter(lookup, quoted_names).truth(tree, 0)
    return truth.fillna(False).to_numpy(dtype=bool)


class _Interpreter:
    def __init__(self, lookup: Lookup, quoted_names: dict[str, str]) -> None:
        self._lookup, self._quoted_names = lookup, quoted_names

    def truth(self, node: ast.expr, depth: int) -> pd.Series:
        if depth > MAX_DEPTH:
            raise InputError(f"--where is nested more than {MAX_DEPTH} deep. Simplify it.")
        match node:
            case ast.BoolOp(op, values):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, [self.truth(value, depth + 1) for value in values])
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.truth(operand, depth + 1)
            case ast.Compare(left, ops, rights):
                links = zip([left, *rights], ops, rights, strict=False)
                return reduce(operator.and_, [self._compare(*link) for link in links])
        raise _not_allowed()

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> pd.Series:
        column = self._column(left)
        if column is None:
            column, compare = self._column(right), _COMPARISONS.get(type(op))
            if column is None or compare is None:
                raise _not_allowed()
            return _against(column, lambda a, b: compare(b, a), _literal(left))
        match op, right:
            case ast.Is() | ast.IsNot(), ast.Name(word) if word.lower() == "missing":
                missing = (cells.categories(column) == "").astype("boolean")
                return missing if isinstance(op, ast.Is) else ~missing
            case ast.In() | ast.NotIn(), (ast.List(items) | ast.Tuple(items) | ast.Set(items)) if (
                items
            ):
                equal = [_against(column, operator.eq, _literal(item)) for item in items]
                among: pd.Series = reduce(operator.or_, equal)
                return among if isinstance(op, ast.In) else ~among
        if type(op) not in _COMPARISONS:
            raise _not_allowed()
        try:
            other = self._column(right)
        except InputError as error:
            raise InputError(f"{error} If it is a value, put it in quotes.") from None
        if other is None:
            return _against(column, _COMPARISONS[type(op)], _literal(right))
        first, second = (cells.as_numbers(side, "number", "--where") for side in (column, other))
        return _unknown_where(_COMPARISONS[type(op)](first, second), np.isnan(first + second))

    def _column(self, node: ast.expr) -> pd.Series | None:
        spell = self._quoted_names.get
        match node:
            case ast.Name(name):
                return self._lookup(None, spell(name, name))
            case ast.Attribute(ast.Name(analyte), name):
                return self._lookup(spell(analyte, analyte), spell(name, name))
        return None


def _not_allowed() -> InputError:
    return InputError(f"--where holds something other than comparisons. {_EXAMPLE}")


def _literal(node: ast.expr) -> str:
    match node:
        case ast.Constant(str() | int() | float() as value):
            return cells.category(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return cells.category(-value)
    raise _not_allowed()


def _unknown_where(truth: Any, unknown: Any) -> pd.Series:
    return pd.Series(np.asarray(truth), dtype="boolean").mask(np.asarray(unknown))


def _against(column: pd.Series, compare: Callable[[Any, Any], Any], literal: str) -> pd.Series:
    form, texts = cells.form_of(column), cells.categories(column)
    value = None if form == "text" else (cells.stage if form == "stage" else cells.number)(literal)
    if value is not None and not np.isnan(value):
        numbers = cells.as_numbers(column, form, "--where")
        if form == "stage" and value % 1 == 0:
            numbers = np.floor(numbers)  # stage II takes in IIA and IIB
        return _unknown_where(compare(numbers, value), np.isnan(numbers))
    levels = some(column[texts != ""].unique(), 8)
    if compare(0, 1) != compare(1, 0):
        raise InputError(
            f"--where: {column.name!r} has no order to compare with {literal!r}. "
            f"Use ==, != or in, with values such as {levels}."
        )
    if not (texts == literal).any():
        raise InputError(f"--where: no patient has {column.name} {literal!r}. Use one of {levels}.")
    return _unknown_where(compare(texts, literal), texts == "")
