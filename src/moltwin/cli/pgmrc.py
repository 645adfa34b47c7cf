"""The commands that train and score the PGMRC entity model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, echo

import moltwin as mt
from moltwin.cli.messages import print_table, tell
from moltwin.cli.options import OptionalFolder, Overwrite, Steps, TrainingSeed, option

Annotations = Annotated[
    list[Path], Argument(metavar="ANNOTATIONS...", help="brat folders or .jsonl files.")
]

_DIGITS = 4


def train(
    annotations: Annotations,
    out: Annotated[Path, option("DIR", "The folder for the model.")],
    base: Annotated[
        str | None,
        option(
            "NAME", "A pretrained T5 or BART, by hub name or folder; google-t5/t5-small by default."
        ),
    ] = None,
    queries: Annotated[
        Path | None, option("FILE", "A JSON object of entity types and their queries.")
    ] = None,
    steps: Steps = None,
    minutes: Annotated[float | None, option("N", "Stop after this long.")] = None,
    learning_rate: Annotated[
        float | None, option("RATE", "0.001 for T5 and 0.00005 for BART by default.")
    ] = None,
    decoder_layers: Annotated[
        int | None, option("N", "How many of them to keep; 2 by default.")
    ] = None,
    seed: TrainingSeed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a PGMRC model to find the entities that are marked in your texts.

    Without --steps or --minutes it makes eight passes. Run it again to resume. It needs the
    `neural` extra.
    """
    from moltwin.pathology import pgmrc
    from moltwin.pathology.pgmrc.settings import DECODER_LAYERS, DEFAULT_BASE
    from moltwin.report.pgmrc import training_summary

    model = pgmrc.train(
        annotations,
        out,
        base=base or DEFAULT_BASE,
        queries=queries,
        steps=steps,
        minutes=minutes,
        learning_rate=learning_rate,
        decoder_layers=DECODER_LAYERS if decoder_layers is None else decoder_layers,
        seed=seed,
        overwrite=overwrite,
        progress=mt.TerminalProgress(),
    )
    tell([training_summary(model.training)], model.training.notes)
    echo(
        f"Model: {out}. Score it on other annotated texts with `moltwin reports evaluate`.",
        err=True,
    )


def evaluate(
    model: Annotated[Path, Argument(metavar="DIR", help="A folder from reports train.")],
    annotations: Annotations,
    out: OptionalFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Print a PGMRC model's precision, recall and F1 beside a dictionary's, as CSV."""
    from moltwin.pathology import pgmrc
    from moltwin.report.pgmrc import evaluation_verdict

    result = pgmrc.evaluate(model, annotations, progress=mt.TerminalProgress())
    print_table(result.table, digits=_DIGITS)
    report = mt.write_report(result, out, overwrite=overwrite) if out else None
    tell(evaluation_verdict(result), result.notes, report)
