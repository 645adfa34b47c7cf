"""What commands print: tables on standard output, and words on standard error."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import echo

if TYPE_CHECKING:
    import pandas as pd


def noted(sentences: Iterable[str], notes: Iterable[str]) -> str:
    return "\n".join([" ".join(sentences), *(f"Note: {note}" for note in notes)])


def tell(verdict: Iterable[str], notes: Iterable[str] = (), report: Path | None = None) -> None:
    echo(noted(verdict, notes) + f"\nReport: {report}" * bool(report), err=True)


def print_table(table: "pd.DataFrame", **formatting: Any) -> None:
    from moltwin.storage.tables import to_csv

    echo(to_csv(table, **formatting), nl=False)


def print_json(content: Any) -> None:
    from moltwin.storage.tables import to_json

    echo(to_json(content), nl=False)
