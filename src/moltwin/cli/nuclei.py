"""The commands that train and score the nucleus network."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Typer, echo

import moltwin as mt
from moltwin.cli.messages import print_table, tell
from moltwin.cli.options import (
    Overwrite,
    Steps,
    TrainingSeed,
    option,
)
from moltwin.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from moltwin.slides.training.examples import Example

commands = Typer(no_args_is_help=True, help="Train or score the network that outlines nuclei.")

Folders = Annotated[
    list[Path],
    Argument(metavar="FOLDER...", help="Each with images/ID.png, masks/ID.png and any index.csv."),
]
PixelSizes = Annotated[
    list[float] | None,
    option("MICRONS", "The pixel size where index.csv has no mpp: once, or once for each folder."),
]
Only = Annotated[list[str] | None, option("COLUMN=A,B", "Use only these rows of index.csv.")]
Without = Annotated[list[str] | None, option("COLUMN=A,B", "Leave out these rows of index.csv.")]
NetworkOut = Annotated[Path, option("FILE.onnx", "The file for the network.")]
Minutes = Annotated[float | None, option("N", "Stop after this much CPU time.")]

_DIGITS = 4


def tell_trained(record: Mapping[str, Any], out: Path, kind: str) -> None:
    trained = f"Trained on {len(record['images']):,} images for {record['steps']:,} steps."
    tell([trained, f"Score it on other patients with `moltwin slides {kind} evaluate --network`."])
    echo(f"Network: {out}", err=True)


def seen_note(scores: "pd.DataFrame") -> list[str]:
    seen = scores["trained_on"].sum()
    return [f"The network was trained on {seen:,} of them, which flatters it."] * bool(seen)


def _read(
    folders: list[Path],
    sizes: list[float] | None,
    only: list[str] | None,
    without: list[str] | None,
) -> list[list["Example"]]:
    from moltwin.slides.training.examples import read_examples

    if sizes and len(sizes) not in (1, len(folders)):
        raise InputError(f"Give --mpp once, or once for each of the {len(folders)} folders.")
    return [
        read_examples(
            folder, sizes[k % len(sizes)] if sizes else None, only=only or (), without=without or ()
        )
        for k, folder in enumerate(folders)
    ]


@commands.command()
def train(
    folders: Folders,
    out: NetworkOut,
    mpp: PixelSizes = None,
    only: Only = None,
    without: Without = None,
    steps: Steps = None,
    minutes: Minutes = None,
    seed: TrainingSeed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a nucleus network on your labelled images.

    Without --steps or --minutes it trains for as long as the built-in one did. Run it again to
    resume. It needs the extra: pip install ".[neural]"
    """
    from moltwin.slides.nuclei import training

    record = training.train(
        _read(folders, mpp, only, without),
        out,
        steps=steps,
        minutes=minutes,
        seed=seed,
        overwrite=overwrite,
        progress=mt.TerminalProgress(),
    ).onnx.record
    tell_trained(record, out, "nuclei")


@commands.command()
def evaluate(
    folders: Folders,
    network: Annotated[
        Path | None,
        option("FILE.onnx", "From slides nuclei train; the built-in one by default."),
    ] = None,
    mpp: PixelSizes = None,
    only: Only = None,
    without: Without = None,
) -> None:
    """Print each labelled image's AJI, Dice, PQ and F1, as CSV."""
    from moltwin.slides.nuclei import evaluation
    from moltwin.slides.nuclei.segment import NucleusNetwork

    result = evaluation.evaluate(
        [example for group in _read(folders, mpp, only, without) for example in group],
        network=NucleusNetwork.load(network) if network else None,
        progress=mt.TerminalProgress(),
    )
    print_table(result.table, digits=_DIGITS)
    means = result.means
    said = (
        f"Mean of {len(result.table):,} images: AJI {means.aji:.3f}, Dice {means.dice:.3f}, "
        f"PQ {means.pq:.3f}, F1 {means.f1:.3f}."
    )
    tell([said], seen_note(result.table))
