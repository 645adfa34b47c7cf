"""The commands that train and score the nucleus network."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer, echo

import moltwin as mt
from moltwin.cli.options import Overwrite
from moltwin.errors import InputError

if TYPE_CHECKING:
    from moltwin.slides.training.examples import Example

commands = Typer(no_args_is_help=True, help="Train or score the network that outlines nuclei.")

Folders = Annotated[
    list[Path],
    Argument(metavar="FOLDER...", help="Each with images/ID.png, masks/ID.png and any index.csv."),
]
PixelSizes = Annotated[
    list[float] | None,
    Option(
        metavar="MICRONS",
        help="The pixel size where index.csv has no mpp: once, or once for each folder.",
    ),
]
Only = Annotated[
    list[str] | None, Option(metavar="COLUMN=A,B", help="Use only these rows of index.csv.")
]
Without = Annotated[
    list[str] | None, Option(metavar="COLUMN=A,B", help="Leave out these rows of index.csv.")
]
NetworkOut = Annotated[Path, Option(metavar="FILE.onnx", help="The file for the network.")]
Steps = Annotated[int | None, Option(metavar="N", help="Stop after this many batches.")]
Minutes = Annotated[float | None, Option(metavar="N", help="Stop after this much CPU time.")]

_DIGITS = 4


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
    seed: Annotated[int, Option(metavar="N", help="Fixes the result on one machine.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a nucleus network on your labelled images.

    Without --steps or --minutes it trains for as long as the shipped one did. Run it again to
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
    echo(
        f"Trained on {len(record['images']):,} images for {record['steps']:,} steps. Network: "
        f"{out}. Score it on other patients with `moltwin slides nuclei evaluate --network`.",
        err=True,
    )


@commands.command()
def evaluate(
    folders: Folders,
    network: Annotated[
        Path | None,
        Option(metavar="FILE.onnx", help="From `slides nuclei train`; the shipped one by default."),
    ] = None,
    mpp: PixelSizes = None,
    only: Only = None,
    without: Without = None,
) -> None:
    """Print each labelled image's AJI, Dice, PQ and F1, as CSV."""
    from moltwin.slides.nuclei import evaluation
    from moltwin.slides.nuclei.segment import NucleusNetwork
    from moltwin.storage.tables import to_csv

    result = evaluation.evaluate(
        [example for group in _read(folders, mpp, only, without) for example in group],
        network=NucleusNetwork.load(network) if network else None,
        progress=mt.TerminalProgress(),
    )
    echo(to_csv(result.table, digits=_DIGITS), nl=False)
    means = result.means
    echo(
        f"Mean of {len(result.table):,} images: AJI {means.aji:.3f}, Dice {means.dice:.3f}, "
        f"PQ {means.pq:.3f}, F1 {means.f1:.3f}.",
        err=True,
    )
    if seen := result.table["trained_on"].sum():
        echo(f"Note: the network was trained on {seen:,} of them, which flatters it.", err=True)
