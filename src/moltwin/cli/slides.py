"""The commands for H&E slides."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from moltwin.cli import nuclei as nuclei_commands
from moltwin.cli import tumour as tumour_commands
from moltwin.cli.options import Overwrite, Scheduler, Seed, option
from moltwin.cli.performing import carry_out
from moltwin.errors import InputError

commands = Typer()
slides = Typer(no_args_is_help=True, help="Measure the nuclei on H&E slides, or train networks.")
commands.add_typer(slides, name="slides")
slides.add_typer(nuclei_commands.commands, name="nuclei")
slides.add_typer(tumour_commands.commands, name="tumour")


NucleiNetwork = Annotated[
    Path | None,
    option("FILE.onnx", "From slides nuclei train; the built-in one by default."),
]


@slides.command()
def features(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Slides or plain images, or one.")],
    out: Annotated[
        Path, option("TABLE.csv", "The features. The report goes in TABLE_report, beside it.")
    ],
    mpp: Annotated[
        float | None, option("MICRONS", "The pixel size of slides that do not state it.")
    ] = None,
    manifest: Annotated[
        Path | None, option("FILE", "A table of slide, patient_id and perhaps mpp.")
    ] = None,
    pattern: Annotated[
        str | None, option("REGEX", "Where the id is in a name, such as '(?P<patient>[^_]+)'.")
    ] = None,
    regions: Annotated[
        Path | None, option("DIR", "ImageScope XML or GeoJSON, if it is not beside the slides.")
    ] = None,
    classes: Annotated[
        str | None, option("A,B", "The regions to use; those called tumour, or else all.")
    ] = None,
    tiles: Annotated[
        str | None, option("N|all", "Tiles from each slide; all of its regions, or else 40.")
    ] = None,
    stain_matching: Annotated[str, option("NAME", "macenko, reinhard or none.")] = "macenko",
    stain_reference: Annotated[
        Path | None, option("IMAGE", "The colours to match; standard H&E by default.")
    ] = None,
    nuclei: Annotated[
        Path | None, option("DIR", "Label masks or QuPath detections, named after the slides.")
    ] = None,
    nuclei_network: NucleiNetwork = None,
    tumour_masks: Annotated[
        Path | None, option("DIR", "Masks or outlines of tumour, named after the slides.")
    ] = None,
    tumour_network: Annotated[Path | None, option("FILE.onnx", "From slides tumour train.")] = None,
    cohort: Annotated[
        Path | None, option("COHORT", "The cohort that has the --by columns.")
    ] = None,
    by: Annotated[
        str | None, option("A,B", "Compare tumour fractions between these columns' groups.")
    ] = None,
    qupath: Annotated[bool, Option("--qupath", help="Also write outlines as GeoJSON.")] = False,
    seed: Seed = 0,
    jobs: Annotated[int | None, option("N", "Workers; all cores, up to 6, by default.")] = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Write 819 features of each patient's nuclei, as a table for a cohort folder.

    A slide's name is its patient's id, or starts with a TCGA barcode. Run again, it resumes.
    """
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"--out is {out}. Name a CSV file, such as my_cohort/pathology.csv.")
    carry_out("slides features", locals(), out=out.with_name(f"{out.stem}_report"), table=out)
    echo(f"Table: {out}", err=True)


@slides.command()
def segment(
    image: Annotated[Path, Argument(metavar="IMAGE", help="A plain image or a small slide.")],
    out: Annotated[Path, option("MASK.png", "A PNG or TIFF file for the labels.")],
    mpp: Annotated[
        float | None, option("MICRONS", "The pixel size; the file's own by default.")
    ] = None,
    nuclei_network: NucleiNetwork = None,
    overwrite: Overwrite = False,
) -> None:
    """Number an image's nuclei in a 16-bit mask of its size, with 0 for the background."""
    from moltwin.files import refuse_to_replace
    from moltwin.slides.labelling import MASK_SUFFIXES, segment_image, write_labels

    if out.suffix.lower() not in MASK_SUFFIXES or out.resolve() == image.resolve():
        raise InputError(f"--out is {out}. Name a PNG or TIFF file other than the image.")
    refuse_to_replace(out, overwrite=overwrite)
    labels = segment_image(image, mpp=mpp, network=nuclei_network)
    write_labels(labels, out)
    echo(f"Nuclei: {labels.max():,}. Mask: {out}", err=True)
