import errno
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

from benchmarks.restains import restained
from benchmarks.scaling import results_in
from moltwin.errors import InputError
from moltwin.files import DiskFull
from moltwin.slides.stains import to_rgb
from moltwin.slides.training.examples import read_examples
from moltwin.slides.tumour import labels
from moltwin.slides.tumour.registration import Warp, register, sample
from moltwin.slides.tumour.tiling import make_labels
from tests.tasks.test_full_disk import refusing


def section(seed, shape=(272, 400)):
    """H&E with scattered nuclei, and a mask of nests that it gives no hint of."""
    rng = np.random.default_rng(seed)
    nuclei, fibres, nests = (ndimage.gaussian_filter(rng.normal(size=shape), s) for s in (2, 5, 16))
    amounts = [0.1 + 0.7 * (nuclei > nuclei.std()), 0.3 + 0.1 * fibres / fibres.std(), 0 * nests]
    return to_rgb(np.dstack(amounts)), nests > 0


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder, (he, mask) = tmp_path_factory.mktemp("restain"), section(0)
    ihc, _ = restained(he, mask, np.random.default_rng(1), degrees=130, bend=3, zoom=1.25)
    Image.fromarray(he).save(folder / "he.png")
    Image.fromarray(ihc).save(folder / "ihc.png")
    return folder / "he.png", folder / "ihc.png", mask


def test_registration_finds_a_turn_and_then_a_bend():
    he, mask = section(2)
    ihc, in_he = restained(he, mask, np.random.default_rng(2), degrees=215, bend=3)
    inner = ((in_he > 20) & (in_he < np.reshape(mask.shape, (2, 1, 1)) - 20)).all(axis=0)
    warp, truth = register(he, ihc), np.array(np.nonzero(inner)) + 0.5
    affine, bent = (
        np.hypot(*(move(in_he[:, inner] + 0.5) - truth)).mean()
        for move in (Warp(warp.matrix), warp)
    )
    assert bent < 1
    assert 2 * bent < affine < 6


def test_real_neighbouring_sections_are_registered(data):
    stems = [data / "slides" / "he_ihc" / f"Rat-Kidney_{s}" for s in ("HE", "PanCytokeratin")]
    warp = register(*(np.array(Image.open(f"{stem}.jpg").reduce(2)) for stem in stems))
    fixed, moving = (pd.read_csv(f"{stem}.csv")[["Y", "X"]].to_numpy()[:69].T / 2 for stem in stems)
    assert np.median(np.hypot(*(warp(fixed) - moving))) < np.median(np.hypot(*(fixed - moving))) / 6


def test_smoothing_fills_nuclei_keeps_lumens_and_drops_specks():
    y, x = np.mgrid[:240, :240] * 0.5
    gland, nucleus = abs(np.hypot(y - 60, x - 60) - 30) < 15, np.hypot(y - 60, x - 90) < 6
    mask = labels.dab_mask(0.3 * (gland & ~nucleus | (np.hypot(y - 8, x - 8) < 3)), 0.5)
    assert (mask != gland).mean() < 0.01
    assert mask[nucleus].all()
    assert not mask[:30, :30].any()
    assert not labels.dab_mask(np.zeros((9, 9)), 0.5).any()
    assert labels.dab_mask(np.ones((30, 30)), 0.5).all()


def test_a_known_mask_is_recovered_through_a_coarse_overview(pair, tmp_path, command, monkeypatch):
    monkeypatch.setattr(labels, "_OVERVIEW_SIDE", 160)  # as a whole slide's is coarse
    he, ihc, mask = pair
    options = ["--out", tmp_path, "--mpp", "1", "--ihc-mpp", "0.8", "--tile-px", "128"]
    run = command("slides", "tumour", "labels", he, ihc, *options, "--patient", "007")
    assert run.code == 0, run.err
    examples = read_examples(tmp_path, having=["patient=007"])
    assert len(examples) == 6
    for example in examples:
        where = tuple(slice(int(example.facts[a]), int(example.facts[a]) + 128) for a in "yx")
        assert (example.rgb == np.array(Image.open(he))[where]).all()
        assert ((example.mask > 0) == mask[where]).mean() > 0.92
    assert "--overwrite" in command("slides", "tumour", "labels", he, ihc, *options).err


def test_slides_add_to_a_folder_and_replace_only_their_own_tiles(pair, tmp_path, monkeypatch):
    he, ihc, _ = pair
    out, other, regions = tmp_path / "tiles", tmp_path / "other.png", tmp_path / "he.geojson"
    other.write_bytes(he.read_bytes())
    square = {"type": "Polygon", "coordinates": [[[0, 0], [140, 0], [140, 140], [0, 140], [0, 0]]]}
    regions.write_text(json.dumps({"type": "Feature", "geometry": square, "properties": {}}))
    options = {"mpp": 1, "ihc_mpp": 0.8, "tile_px": 128}
    make_labels(other, ihc, out, tiles=1, patient="=1+1", **options)
    make_labels(he, ihc, out, tiles=2, **options)
    old = results_in(out)
    with monkeypatch.context() as patch, pytest.raises(DiskFull):  # noqa: PT012
        patch.setattr(Path, "write_text", refusing(errno.ENOSPC))
        make_labels(he, ihc, out, regions=regions, overwrite=True, **options)
    assert results_in(out) == old
    make_labels(he, ihc, out, regions=regions, overwrite=True, **options)
    index = pd.read_csv(out / "index.csv")
    assert index.patient.tolist() == ["'=1+1", "he"]
    assert index.id[1] == "he_x0_y0"
    assert {example.name for example in read_examples(out)} == set(index.id)


@pytest.mark.parametrize("colours", [section(5)[0], np.full((272, 400, 3), 255, np.uint8)])
def test_another_section_or_a_blank_gives_no_labels(pair, tmp_path, colours):
    Image.fromarray(colours).save(tmp_path / "wrong.png")
    with pytest.raises(InputError, match="same section"):
        make_labels(pair[0], tmp_path / "wrong.png", tmp_path / "out", mpp=1, tile_px=128)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "--mpp"), ({"mpp": 250}, "microns per pixel"), ({"mpp": 1, "threshold": 40}, "density")],
)
def test_bad_settings_are_named(pair, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        make_labels(*pair[:2], tmp_path, **options)


@pytest.mark.parametrize("shape", [(3, 9, 14), (2, 1, 1)])
def test_sampling_is_scipy_s(shape):
    rng = np.random.default_rng(0)
    planes, places = rng.integers(256, size=shape, dtype=np.uint8), rng.uniform(-3, 17, (2, 20, 30))
    expected = [ndimage.map_coordinates(p, places - 0.5, float, 1, "nearest") for p in planes]
    np.testing.assert_allclose(sample(planes, places), expected, rtol=1e-6)
