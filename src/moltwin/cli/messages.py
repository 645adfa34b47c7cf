"""What commands say on standard error."""

from collections.abc import Iterable
from pathlib import Path

from typer import echo


def tell(verdict: Iterable[str], notes: Iterable[str], report: Path | None) -> None:
    lines = [" ".join(verdict), *(f"Note: {note}" for note in notes)]
    if report:
        lines.append(f"Report: {report}")
    echo("\n".join(lines), err=True)
