"""The commands that train and score the nucleus network."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

import moltwin as mt
from moltwin.cli.networks import Having, Minutes, NetworkOut, Without, print_scores, run_training
from moltwin.cli.options import Overwrite, Steps, TrainingSeed, option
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
    option("MICRONS", "The pixel size where index.csv has no mpp: once, or once for each folder."),
]


def _read(
    folders: list[Path],
    sizes: list[float] | None,
    having: list[str] | None,
    without: list[str] | None,
) -> list[list["Example"]]:
    from moltwin.slides.training.examples import read_examples

    if sizes and len(sizes) not in (1, len(folders)):
        raise InputError(f"Give --mpp once, or once for each of the {len(folders)} folders.")
    return [
        read_examples(
            folder, sizes[k % len(sizes)] if sizes else None, having=having, without=without
        )
        for k, folder in enumerate(folders)
    ]


@commands.command()
def train(
    folders: Folders,
    out: NetworkOut,
    mpp: PixelSizes = None,
    having: Having = None,
    without: Without = None,
    steps: Steps = None,
    minutes: Minutes = None,
    seed: TrainingSeed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a nucleus network on your labelled images.

    Without --steps or --minutes it trains for as long as the built-in one did. Run it again to
    resume. It needs the `neural` extra.
    """
    from moltwin.slides.nuclei import training

    run_training(training.train, _read(folders, mpp, having, without), locals())


@commands.command()
def evaluate(
    folders: Folders,
    network: Annotated[
        Path | None,
        option("FILE.onnx", "From slides nuclei train; the built-in one by default."),
    ] = None,
    mpp: PixelSizes = None,
    having: Having = None,
    without: Without = None,
) -> None:
    """Print each labelled image's AJI, Dice, PQ and F1, as CSV."""
    from moltwin.slides.nuclei import evaluation
    from moltwin.slides.nuclei.segment import NucleusNetwork

    result = evaluation.evaluate(
        [example for group in _read(folders, mpp, having, without) for example in group],
        network=NucleusNetwork.load(network) if network else None,
        progress=mt.TerminalProgress(),
    )
    means = result.means
    said = (
        f"Mean of {len(result.table):,} images: AJI {means.aji:.3f}, Dice {means.dice:.3f}, "
        f"PQ {means.pq:.3f}, F1 {means.f1:.3f}."
    )
    print_scores(result.table, said)
