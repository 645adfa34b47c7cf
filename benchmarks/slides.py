"""From slides to a cohort: a real slide, and a generated 50,000 x 50,000 pyramid."""

import io
import itertools
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile
from PIL import Image

import moltwin as mt
from benchmarks.common import DATA, seeded_parser, show
from benchmarks.watching import watched

TILE = 256


def write_pyramid(path, rgb, side, mpp, *, filled=0.8):
    """An Aperio slide with `rgb` repeated over a central disc. Each tile is compressed once."""

    def tiles(shrunk):
        across = max(min(rgb.shape[:2]) // TILE, 1)
        patch = Image.fromarray(rgb[: across * TILE, : across * TILE]).reduce(shrunk)
        repeated = np.tile(np.asarray(patch), (shrunk, shrunk, 1))
        places = itertools.product(range(0, across * TILE, TILE), repeat=2)
        packed = [_jpeg(repeated[y : y + TILE, x : x + TILE]) for y, x in places]
        glass, count = _jpeg(np.full((TILE, TILE, 3), 243, np.uint8)), side // shrunk / TILE
        for row, column in itertools.product(range(int(np.ceil(count))), repeat=2):
            inside = np.hypot(row + 0.5 - count / 2, column + 0.5 - count / 2) < filled * count / 2
            yield packed[row % across * across + column % across] if inside else glass

    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for shrunk in (step for step in (1, 4, 16, 64) if side // step >= TILE):
            file.write(
                tiles(shrunk),
                shape=(side // shrunk, side // shrunk, 3),
                dtype="uint8",
                tile=(TILE, TILE),
                compression="zlib",  # corrected below, as tifffile has no JPEG codec of its own
                photometric="rgb",
                description=f"Aperio Image Library\n{side}x{side}|MPP = {mpp}",
                metadata=None,
            )
    with tifffile.TiffFile(path, mode="r+b") as file:
        for page in file.pages:
            page.tags["Compression"].overwrite(tifffile.COMPRESSION.JPEG)
            page.tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.YCBCR)
    return path


def _jpeg(rgb):
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def measure(slide, cohort, *options):
    used = watched("slides", "features", slide, "--out", cohort / "pathology.csv", *options)
    counts = pd.read_csv(cohort / "pathology_report" / "patients.csv")
    counts[["patient_id"]].assign(os_months=12, os_event=1).to_csv(
        cohort / "clinical.csv", index=False
    )
    return {
        "Features in the cohort (target 819)": mt.read(cohort).table("pathology").shape[1],
        "Tiles": counts["tiles"].sum(),
        "Nuclei": counts["nuclei"].sum(),
        "Seconds": f"{used.wall:.0f}",
        "Peak GB (target under 2)": f"{used.peak / 1e9:.2f}",
    }


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--tiles", default="200", help="For the longer run on the pyramid, or all.")
    given = parser.parse_args()
    images = sorted((DATA / "slides" / "monuseg" / "images").glob("*.jpg"))
    rgb = np.asarray(Image.open(np.random.default_rng(given.seed).choice(images)))
    with TemporaryDirectory() as temporary:
        folder, rows = Path(temporary), {}
        pyramid = write_pyramid(folder / "pyramid.svs", rgb, 50_000, 0.25)
        for name, slide, options in (
            ("CMU-1-Small-Region.svs", DATA / "slides" / "wsi" / "CMU-1-Small-Region.svs", ()),
            ("50,000 x 50,000", pyramid, ()),
            (f"The same, --tiles {given.tiles}", pyramid, ("--tiles", given.tiles)),
        ):
            rows[name] = measure(slide, folder / "cohort", "--seed", given.seed, *options)
            shutil.rmtree(folder / "cohort")
    show("Slide to cohort", pd.DataFrame.from_dict(rows, orient="index").rename_axis("Slide"))


if __name__ == "__main__":
    main()
