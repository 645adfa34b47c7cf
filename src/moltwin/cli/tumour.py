"""The commands that make tumour labels, and train, score and apply the tumour network."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer, echo

import moltwin as mt
from moltwin.cli.networks import Having, Minutes, NetworkOut, Without, print_scores, run_training
from moltwin.cli.options import Overwrite, Seed, Steps, TrainingSeed, option
from moltwin.errors import InputError

commands = Typer(no_args_is_help=True, help="Make, score or apply a network that finds tumour.")

Folder = Annotated[
    Path, Argument(metavar="FOLDER", help="With images/ID.png, masks/ID.png and any index.csv.")
]
IndexMpp = Annotated[float | None, option("MICRONS", "The pixel size where index.csv has no mpp.")]
SlideMpp = Annotated[
    float | None, option("MICRONS", "The H&E's pixel size; the file's own by default.")
]
Network = Annotated[Path, option("FILE.onnx", "From slides tumour train.")]


@commands.command()
def labels(
    he: Annotated[Path, Argument(metavar="HE", help="An H&E slide or plain image.")],
    ihc: Annotated[Path, Argument(metavar="IHC", help="The same section, restained with DAB.")],
    out: Annotated[Path, option("DIR", "The folder that the tiles are added to.")],
    patient: Annotated[
        str | None, option("ID", "For index.csv; the H&E's name by default.")
    ] = None,
    mpp: SlideMpp = None,
    ihc_mpp: Annotated[
        float | None,
        option("MICRONS", "The IHC's pixel size; the file's own, or else --mpp."),
    ] = None,
    regions: Annotated[
        Path | None, option("FILE", "ImageScope XML or GeoJSON, drawn on the H&E.")
    ] = None,
    classes: Annotated[
        str | None, option("A,B", "The regions to use; those called tumour, or else all.")
    ] = None,
    threshold: Annotated[
        float, option("DENSITY", "The least optical density of DAB in tumour.")
    ] = 0.15,
    tile_px: Annotated[int, option("N", "Pixels across a tile.")] = 256,
    tile_mpp: Annotated[float, option("MICRONS", "The tiles' pixel size.")] = 1.0,
    tiles: Annotated[int, option("N", "The most to draw from this slide.")] = 300,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Make labelled tiles from an H&E and its cytokeratin restain. Run it once for each slide."""
    from moltwin.slides.tumour.tiling import make_labels

    made = make_labels(
        he,
        ihc,
        out,
        patient=patient,
        mpp=mpp,
        ihc_mpp=ihc_mpp,
        regions=regions,
        classes=classes,
        threshold=threshold,
        tile_px=tile_px,
        tile_mpp=tile_mpp,
        tiles=tiles,
        seed=seed,
        overwrite=overwrite,
        progress=mt.TerminalProgress(),
    )
    share = made.table.tumour_fraction.mean()
    lines = [f"Tiles in {out}: {len(made.table):,} more, {share:.0%} tumour."]
    lines += [f"Left out as {reason}: {count:,}." for reason, count in made.left_out.items()]
    echo("\n".join([*lines, f"Check the outlines before you train: {made.check}"]), err=True)


@commands.command()
def train(
    folder: Folder,
    out: NetworkOut,
    mpp: IndexMpp = None,
    having: Having = None,
    without: Without = None,
    network_mpp: Annotated[
        float, option("MICRONS", "The pixel size at which the network works.")
    ] = 1.0,
    crop: Annotated[int, option("N", "Pixels across a training image.")] = 192,
    encoder: Annotated[
        Path | None,
        option("FILE", "ResNet-18 safetensors; timm/resnet18.a1_in1k is fetched if not given."),
    ] = None,
    steps: Steps = None,
    minutes: Minutes = None,
    seed: TrainingSeed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train DeepLabV3+ on labelled tiles. Keep some patients back with --without patient=A,B.

    Run it again to resume. It needs the `neural` extra.
    """
    from moltwin.slides.training.examples import read_examples
    from moltwin.slides.tumour import training

    examples = read_examples(folder, mpp, having=having, without=without)
    run_training(training.train, examples, locals(), "network_mpp", "crop", "encoder")


@commands.command()
def evaluate(
    folder: Folder,
    network: Network,
    mpp: IndexMpp = None,
    having: Having = None,
    without: Without = None,
) -> None:
    """Print each labelled image's IoU, F1 and accuracy, as CSV."""
    from moltwin.slides.training.examples import read_examples
    from moltwin.slides.tumour import evaluation
    from moltwin.slides.tumour.inference import TumourNetwork

    result = evaluation.evaluate(
        read_examples(folder, mpp, having=having, without=without),
        TumourNetwork.load(network),
        progress=mt.TerminalProgress(),
    )
    pooled = result.pooled
    said = (
        f"All {len(result.table):,} images together: mean IoU {pooled.mean_iou:.3f}, accuracy "
        f"{pooled.accuracy:.3f}, F1 {pooled.f1_tumour:.3f} for tumour and {pooled.f1_other:.3f} "
        "for the rest."
    )
    print_scores(result.table, said)


@commands.command()
def predict(
    image: Annotated[Path, Argument(metavar="IMAGE", help="An H&E slide or plain image.")],
    network: Network,
    out: Annotated[Path, option("MASK.png", "255 for tumour, and 0 for the rest.")],
    mpp: SlideMpp = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the tumour mask of one slide, as slides features --tumour-masks reads it."""
    from moltwin.files import refuse_to_replace
    from moltwin.slides.images import save_picture
    from moltwin.slides.tumour import prediction
    from moltwin.slides.tumour.inference import TumourNetwork

    if out.suffix.lower() != ".png" or out.resolve() == image.resolve():
        raise InputError(f"--out is {out}. Name a PNG file other than the image.")
    refuse_to_replace(out, overwrite=overwrite)
    found = prediction.predict(
        image, TumourNetwork.load(network), mpp=mpp, progress=mt.TerminalProgress()
    )
    save_picture(found.mask.astype("uint8") * 255, out)
    echo(
        f"Tumour covers {found.tumour_mm2:.3g} of {found.tissue_mm2:.3g} square mm of tissue. "
        f"Mask, at {found.mpp:.3g} microns per pixel: {out}",
        err=True,
    )
