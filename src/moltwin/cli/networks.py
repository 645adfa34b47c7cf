"""What the commands that train and score the image networks share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import echo

import moltwin as mt
from moltwin.cli.messages import print_table, tell
from moltwin.cli.options import option

if TYPE_CHECKING:
    import pandas as pd

Having = Annotated[list[str] | None, option("COLUMN=A,B", "Use only these rows of index.csv.")]
Without = Annotated[list[str] | None, option("COLUMN=A,B", "Leave out these rows of index.csv.")]
NetworkOut = Annotated[Path, option("FILE.onnx", "The file for the network.")]
Minutes = Annotated[float | None, option("N", "Stop after this much CPU time.")]
_TRAINING = ("out", "steps", "minutes", "seed", "overwrite")
_DIGITS = 4


def run_training(
    train: Callable[..., Any], examples: object, arguments: Mapping[str, Any], *own: str
) -> None:
    """`arguments` are the command's `locals()`, of which `train` also gets those called `own`."""
    options = {name: arguments[name] for name in (*_TRAINING, *own)}
    record = train(examples, **options, progress=mt.TerminalProgress()).onnx.record
    trained = f"Trained on {len(record['images']):,} images for {record['steps']:,} steps."
    command = f"moltwin slides {record['kind']} evaluate --network"
    tell([trained, f"Score it on other patients with `{command}`."])
    echo(f"Network: {options['out']}", err=True)


def print_scores(scores: "pd.DataFrame", summary: str) -> None:
    print_table(scores, digits=_DIGITS)
    seen = scores["trained_on"].sum()
    note = f"The network was trained on {seen:,} of them, which flatters it."
    tell([summary], [note] * bool(seen))
