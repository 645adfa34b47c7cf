import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from skimage.measure import grid_points_in_poly

from benchmarks.slides import write_pyramid
from moltwin import InputError
from moltwin.slides.annotations import read_detections, read_regions, read_tumour_outlines
from moltwin.slides.images import Box, Slide
from moltwin.slides.listing import list_slides
from moltwin.slides.settings import Settings
from moltwin.slides.shapes import Shape
from moltwin.slides.tissue import Ground, survey
from tests.slides.drawn import drawn, feature, rectangle, save, save_features

BOX = Box(0, 0, 100, 100)


def test_a_pyramid_reads_alike_at_every_scale(tmp_path):
    rgb = drawn(512, 512)[0]
    slide = Slide(write_pyramid(tmp_path / "a.svs", rgb, 2048, 0.5, filled=2))
    assert (slide.size, slide.mpp) == ((2048, 2048), 0.5)
    assert np.abs(slide.read(Box(512, 1024, 1024, 1536)).astype(int) - rgb).mean() < 5
    small = np.asarray(Image.fromarray(rgb).reduce(8))
    assert np.abs(slide.read(Box(64, 64, 128, 128), 8).astype(int) - small).mean() < 5


@pytest.mark.parametrize("tile", [None, (128, 128)])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_a_16_bit_file_is_read_or_refused_and_never_taken_for_blank(tmp_path, command, tile, bits):
    rgb, path = drawn()[0], tmp_path / "a.tif"
    tifffile.imwrite(path, (rgb / 255 * (2**bits - 1)).astype(np.uint16), tile=tile)
    if bits == 16:
        slide = Slide(path)
        assert np.abs(slide.read(slide.whole()).astype(int) - rgb).max() <= 1
        return
    for name, out in (("segment", "mask.png"), ("features", "table.csv")):
        ran = command("slides", name, path, "--mpp", "0.25", "--out", tmp_path / out)
        assert (ran.code, "Export it as 8-bit RGB" in ran.err) == (2, True)


@pytest.mark.parametrize("channels", [3, 4])
def test_unscanned_areas_are_glass_even_if_saved_as_black(tmp_path, channels):
    image = np.dstack([drawn()[0], np.full((300, 400), 255, np.uint8)])
    image[:, 200:] = 0
    slide = Slide(save(image[..., :channels], tmp_path / "a.png"))
    rgb = slide.read(slide.whole())
    assert (rgb[:, 200:] == 255).all()
    assert (rgb[:, :195] == image[:, :195, :3]).all()
    assert (survey(rgb, 0.25)[:, 240:] == Ground.GLASS).all()


@pytest.mark.parametrize(
    "ink", [(30, 60, 170), (45, 62, 165), (40, 140, 90), (45, 45, 50), (225, 35, 45)]
)
def test_pen_and_blur_are_told_from_real_tissue(data, ink):
    image = Image.open(data / "slides" / "monuseg" / "images" / "TCGA-2Z-A9J9-01A-01-TS1.jpg")
    rgb = np.array(image)
    rgb[:, :200] = 0.1 * rgb[:, :200] + 0.9 * np.array(ink)
    rgb[:, 650:] = np.asarray(image.filter(ImageFilter.GaussianBlur(8)))[:, 650:]
    ground = survey(rgb, 0.25)
    assert (ground[:, :200] == Ground.PEN).all()
    assert (ground[:, 280:620] == Ground.TISSUE).mean() > 0.97
    assert (ground[:, 720:] == Ground.BLUR).mean() > 0.97


def test_specks_of_margin_ink_are_pen_and_dim_tissue_is_not():
    rgb = drawn()[0]
    assert (survey(rgb // 2, 0.25) == Ground.TISSUE).all()
    rgb[100:130, 100:130] = (20, 160, 150)
    assert (survey(rgb, 0.25)[100:130, 100:130] == Ground.PEN).all()


@given(st.integers(0, 10**6))
def test_polygons_fill_as_in_scikit_image(seed):
    ring = np.random.default_rng(seed).uniform(-20, 80, (7, 2))
    theirs = grid_points_in_poly((50, 60), ring[:, ::-1] - 0.5)
    assert (Shape([2 * ring]).fill(Box(10, 5, 60, 50), 2) == theirs[5:, 10:]).all()


def test_real_outlines_give_their_published_mask(data):
    name = "TCGA-HT-8564-01Z-00-DX1"
    outlines = read_detections(data / "slides" / "annotations" / f"{name}.xml")
    truth = np.asarray(Image.open(data / "slides" / "monuseg" / "masks" / f"{name}.png")) > 0
    ours = outlines.labels(Box(0, 0, 1000, 1000), 1) > 0
    assert len(outlines.shapes) == 249
    assert (ours & truth).sum() / (ours | truth).sum() > 0.9
    assert len(read_regions(data / "slides" / "annotations" / "qupath05.geojson").shapes) == 3


def test_imagescope_shapes(tmp_path):
    def region(kind, *points, negative=0):
        corners = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
        about = f'Type="{kind}" NegativeROA="{negative}"'
        return f"<Region {about}><Vertices>{corners}</Vertices></Region>"

    regions = [
        region(1, *rectangle(0, 0, 40, "20,0")[:4]),
        region(0, *rectangle(0, 0, 10, 10), negative=1),
        region(2, (50, 50), (90, 90)),
        region(4, (0, 0), (99, 99)),
    ]
    path = tmp_path / "a.xml"
    text = f'<Annotations MicronsPerPixel="0,5"><Annotation>{"".join(regions)}</Annotation>'
    path.write_text(text + "</Annotations>", encoding="utf-16")
    found = read_regions(path)
    assert found.mpp == 0.5
    assert found.mask(BOX, 1).sum() == pytest.approx(800 - 100 + np.pi * 400, abs=10)


def test_qupath_classes_holes_and_cells(tmp_path):
    nucleus = {"type": "Polygon", "coordinates": [rectangle(2, 2, 6, 6)]}
    features = [
        feature(rectangle(0, 0, 50, 50), rectangle(10, 10, 20, 20), label="Tumor"),
        feature(rectangle(50, 0, 100, 10), label="Tumor stroma"),
        feature(rectangle(40, 40, 50, 50), label="Ignore*"),
        feature(rectangle(0, 0, 9, 9), kind="cell", nucleusGeometry=nucleus),
    ]
    path = save_features(features, tmp_path / "a.geojson")
    assert read_regions(path).mask(BOX, 1).sum() == 2300
    assert read_regions(path, ["tumor STROMA"]).mask(BOX, 1).sum() == 500
    assert read_detections(path).labels(BOX, 1).sum() == 16
    with pytest.raises(InputError, match=r"no region of class 'Fat'.*'Tumor'"):
        read_regions(path, ["Fat"])
    assert not read_tumour_outlines(save_features(features[1:], path)).mask(BOX, 1).any()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", "<ASAP_Annotations/>"),
        ("a.xml", "<Annotations>"),
        ("a.geojson", ""),
        ("a.geojson", "[" * 100_000),
        ("a.geojson", '{"type": "Polygon", "coordinates": [[[0, 0], [NaN, 1], [1, 1]]]}'),
        ("a.geojson", '{"scanner": 1}'),
    ],
    ids=range(6),
)
def test_other_files_are_named_and_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name} is not"):
        read_regions(tmp_path / name)


def owners(folder, names, **settings):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    return {
        e.name: e.patient_id for e in list_slides(folder, Settings(**settings)) if not e.problem
    }


def test_names_and_barcodes_become_patients(tmp_path):
    kept = {
        "007.PNG": "007",
        "u/TCGA-AB-0001-01Z-00-DX1.0A1B-2C.svs": "TCGA-AB-0001",
        "TCGA-AB-0001-01A-01-TS1.svs": "TCGA-AB-0001",
        "TCGA-AB-0002-06A-01-TS1.svs": "TCGA-AB-0002",
    }
    others = ["TCGA-AB-0001-11A-01-TS1.svs", "TCGA-AB-0001-06A.svs", "._007.PNG", "masks/007.png"]
    assert owners(tmp_path, [*kept, *others]) == kept


def test_namesakes_in_two_folders_are_not_pooled(tmp_path):
    with pytest.raises(InputError, match="share their names"):
        owners(tmp_path, ["P1/a.svs", "P2/a.svs", "P2/a.xml"])
    pattern = "(?P<patient>.+)/"
    assert owners(tmp_path, [], pattern=pattern) == {"P1/a.svs": "P1", "P2/a.svs": "P2"}
    regions = [entry.regions for entry in list_slides(tmp_path, Settings(pattern=pattern))]
    assert regions == [None, tmp_path / "P2" / "a.xml"]
    (tmp_path / "P1" / "a.svs").unlink()
    (tmp_path / "manifest.csv").write_text("slide,patient\nP1/a.svs,P1\n")
    assert owners(tmp_path, []) == {"P1/a.svs": "P1"}


@pytest.mark.parametrize(
    "text",
    [
        "slide,patient_id,mpp\n01.svs,007,0.5\nx/b.svs,007,\n",
        "Scans\n\nCase ID;File Name;Pixel size\n007;01;0,5\n007;C:\\x\\B.SVS;\n;;\n",
    ],
)
def test_a_manifest_says_whose_slides_are(tmp_path, text):
    (tmp_path / "manifest.csv").write_text(text)
    assert owners(tmp_path, ["01.svs", "x/b.svs", "c.svs"]) == {"01.svs": "007", "x/b.svs": "007"}
    assert [entry.mpp for entry in list_slides(tmp_path, Settings())] == [0.5, None, None]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("slide,patient\na.svs,P1\na,P2\n", "two different rows"),
        ("slide,patient,mpp\na.svs,P1,40\n", "pixel size of 40"),
        ("slide,block\na.svs,P1\n", "Call two of them"),
    ],
)
def test_unclear_manifests_are_refused(tmp_path, text, words):
    (tmp_path / "manifest.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        owners(tmp_path, ["a.svs"])
