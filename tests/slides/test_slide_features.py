import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from skimage.draw import disk

import moltwin as mt
from benchmarks.slides import write_pyramid
from moltwin.slides import jobs, sources, tiles
from moltwin.slides.features import nucleus_features, summarise
from moltwin.slides.stains import concentrations, stain_matrix
from tests.slides.drawn import RADIUS, drawn, feature, rectangle, save, save_features

AREA = len(disk((0, 0), RADIUS)[0]) * 0.25**2


@pytest.fixture
def place(tmp_path, monkeypatch):
    """One drawn slide and its labels, with tiles so small that borders cross many nuclei."""
    monkeypatch.setattr(sources, "TILE", 36.0)
    monkeypatch.chdir(tmp_path)
    add("P1")
    return tmp_path


def add(name, **look):
    rgb, labels, centres = drawn(**look)
    save(rgb, Path("scans") / f"{name}.png")
    save(labels, Path("nuclei") / f"{name}.png")
    return centres


def measured(**settings):
    return mt.slide_features("scans", **{"mpp": 0.25, "nuclei": "nuclei"} | settings)


OPTIONS = ("slides", "features", "scans", "--mpp", "0.25", "--nuclei", "nuclei", "--out")


def test_tiles_give_what_the_whole_image_would(place):
    rgb, labels, centres = drawn()
    result = measured(stain_matching="none")
    assert result.patients.loc["P1", ["tiles", "nuclei"]].tolist() == [9, len(centres)]
    whole = summarise(nucleus_features(labels, concentrations(rgb)[..., 0], 0.25))
    np.testing.assert_allclose(result.table.loc["P1"], whole, rtol=1e-4, atol=1e-5)
    assert result.describes == "all nuclei in the regions"


@pytest.mark.parametrize("owned", [(True, True), (False, False), (True, False), (False, True)])
def test_a_nucleus_counts_once_when_tiles_disagree_on_its_centre(owned):
    seen = [np.zeros(2, tiles.NUCLEUS) for _ in owned]
    for at, nuclei in enumerate(seen):
        nuclei["x"], nuclei["y"], nuclei["reach"] = 100 + at, [50, 80 + 20 * at], 10
        nuclei["owned"] = [owned[at], at == 0]
    assert [own.tolist() for own in tiles.counted_once(seen)] == [[True, True], [False, False]]


def test_regions_and_tumour_masks_choose_the_nuclei(place):
    x, y = drawn()[2].T
    save_features([feature(rectangle(0, 0, 400, 200))], place / "scans" / "P1.geojson")
    save((np.arange(40) < 12) & np.ones((30, 1), bool), place / "tumour" / "P1.png")
    row = measured(tumour_masks="tumour").patients.loc["P1"]
    assert (row["nuclei"], row["nuclei_found"]) == (((y < 200) & (x < 120)).sum(), (y < 200).sum())
    assert row["tissue_mm2"] == pytest.approx(0.1 * 0.05)
    assert row[["tumour_fraction", "stroma_fraction"]].tolist() == pytest.approx([0.3, 0.7])


def test_a_tumour_network_masks_as_a_file_does(place, monkeypatch):
    class Dark:
        def probability(self, rgb, mpp):
            return (rgb[..., 0] < 150).astype(np.float32)

    monkeypatch.setattr(tiles, "_tumour_network", lambda *_: Dark())
    (place / "dark.onnx").touch()
    row = measured(tumour_network="dark.onnx").patients.loc["P1"]
    assert row["tumour_mm2"] == pytest.approx(row["nuclei"] * AREA / 1e6, rel=0.01)


def test_fractions_are_compared_between_groups(place, command):
    widths, arms = [10, 14, 12, 30, 26, 35], [*"aaabbb"]
    for at, width in enumerate(widths):
        add(f"P{at}", height=100)
        save((np.arange(40) < width) & np.ones((10, 1), bool), place / "tumour" / f"P{at}.png")
    pd.DataFrame({"patient_id": [f"p{k}" for k in range(6)], "arm": arms}).to_csv(
        "c.csv", index=False
    )
    ran = command(*OPTIONS, "t.csv", "--tumour-masks", "tumour", "--cohort", "c.csv", "--by", "arm")
    assert "under the tumour mask" in ran.err
    theirs = stats.ttest_ind(widths[:3], widths[3:], equal_var=False).pvalue
    assert pd.read_csv("t_report/comparisons.csv")["p_value"][0] == pytest.approx(theirs, rel=1e-4)


@pytest.mark.parametrize(("method", "remaining"), [("macenko", 0.05), ("reinhard", 0.12)])
def test_matching_removes_a_laboratorys_colours(place, method, remaining):
    add("P2", strength=0.7, stains=stain_matrix((0.55, 0.75, 0.37), (0.15, 0.9, 0.3)))
    reference = "scans/P1.png" if method == "reinhard" else None
    before = measured(stain_matching="none").table["stain_density_mean"]
    after = measured(stain_matching=method, stain_reference=reference).table["stain_density_mean"]
    assert before["P2"] < 0.7 * before["P1"]
    assert after["P2"] == pytest.approx(after["P1"], rel=remaining)


@pytest.mark.parametrize("method", ["macenko", "reinhard"])
def test_sparse_nuclei_do_not_pass_for_a_pale_stain(place, method):
    add("P2", step=230)
    table = measured(stain_matching=method, stain_reference="scans/P1.png").table
    density = table["stain_density_mean"]
    assert density["P2"] == pytest.approx(density["P1"], rel=0.06)


def test_a_slide_without_a_pixel_size_does_not_stop_those_with_one(place):
    add("P2")
    Path("scans/manifest.csv").write_text("slide,patient_id,mpp\nP1.png,P1,0.25\nP2.png,P2,\n")
    result = measured(mpp=None)
    assert list(result.table.index) == ["P1"]
    assert "--mpp" in result.left_out["P2.png"]
    assert measured(mpp=0.5).slides["mpp"].tolist() == [0.25, 0.5]


def test_a_result_holds_only_the_outlines_that_it_draws(place):
    result = measured()
    view, centres = result.views["P1.png"], drawn()[2]
    shown = ((centres >= view.close_up_box[:2]) & (centres < view.close_up_box[2:])).all(axis=1)
    assert len(view.nuclei) == shown.sum() < result.patients["nuclei"].item() == len(centres)
    assert view.all_nuclei is None


def test_the_close_up_is_of_nuclei_and_not_of_glass(place, monkeypatch):
    monkeypatch.setattr(sources, "TILE", 256.0)
    monkeypatch.setattr(jobs, "_CLOSE_UP", 120)
    rgb, labels, _ = drawn()
    rgb[:, 125:], labels[:, 125:] = 255, 0
    save(rgb, place / "scans" / "P1.png")
    save(labels, place / "nuclei" / "P1.png")
    view = measured().views["P1.png"]
    assert (view.close_up_box.shape, len(view.nuclei)) == ((120, 120), 9)


def test_exported_outlines_read_back_at_another_pixel_size(place):
    result = measured(mpp=0.5, qupath=True)
    mt.write_report(result, "out")
    again = measured(mpp=0.5, nuclei="out/qupath/P1.png.nuclei.geojson")
    assert again.patients["nuclei"].tolist() == result.patients["nuclei"].tolist()
    assert result.table["area_mean"].item() == pytest.approx(4 * AREA)
    assert again.table["area_mean"].item() == pytest.approx(4 * AREA, rel=0.05)


def test_a_seed_fixes_the_tiles_whatever_the_workers_or_other_slides(place):
    first = measured(tiles=3, runner=mt.Runner(1))
    add("P2", seed=1)
    again, other = measured(tiles=3, runner=mt.Runner(2)), measured(tiles=3, seed=1)
    pd.testing.assert_frame_equal(first.table, again.table.loc[["P1"]])
    assert first.views["P1.png"].maps.keys() != other.views["P1.png"].maps.keys()


def test_a_patients_slides_are_pooled(place):
    count = len(add("p1_b", height=100)) + len(drawn()[2])
    result = measured(pattern="(?P<patient>[^_]+)")
    assert result.patients[["slides", "nuclei"]].to_numpy().tolist() == [[2, count]]


def test_bad_slides_do_not_lose_the_batch(place):
    whole = write_pyramid(place / "scans" / "torn.svs", drawn(256, 256)[0], 1024, 0.25).read_bytes()
    (place / "scans" / "torn.svs").write_bytes(whole.replace(b"\xff\xd8", b"\0\0", 6))
    (place / "scans" / "cut.png").write_bytes((place / "scans" / "P1.png").read_bytes()[:5000])
    (place / "scans" / "<b>.svs").write_text("no slide")
    save(np.full((99, 99, 3), 245, np.uint8), place / "scans" / "blank.png")
    for name in ("torn", "cut", "<b>", "blank"):
        save_features([], place / "nuclei" / f"{name}.geojson")
    add("misfit")
    save(np.zeros((9, 9), np.uint8), place / "nuclei" / "misfit.png")
    result = measured()
    assert list(result.table.index) == ["P1"]
    why = result.left_out
    assert all("is damaged" in why[name] for name in ("torn.svs", "cut.png", "<b>.svs"))
    assert "No stained tissue" in why["blank.png"]
    assert "9 x 9" in why["misfit.png"]
    assert "<b>" not in mt.write_report(result, "out").read_text(encoding="utf-8")


def test_a_stopped_run_resumes_and_other_results_are_safe(place, command, monkeypatch):
    calls, measure = [], jobs.measure_tile

    def counted(*arguments):
        if len(calls) >= limit:
            raise OSError("disk full")
        calls.append(arguments[1])
        return measure(*arguments)

    monkeypatch.setattr(jobs, "measure_tile", counted)
    limit, run = 4, (*OPTIONS, "t.csv", "--jobs", "1")
    assert command(*run).code == 2
    limit = 99
    assert (command(*run).code, command(*run).code, len(calls)) == (0, 0, 9)
    add("P2")
    assert "--overwrite" in command(*run).err
    assert (command(*run, "--overwrite").code, len(calls)) == (0, 18)
    assert list(pd.read_csv("t.csv")["patient_id"]) == ["P1", "P2"]
    (place / "mine.csv").write_text("kept")
    assert command(*OPTIONS, "mine.csv").code == 2
    assert (place / "mine.csv").read_text() == "kept"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("features scans --out t.csv", "pixel size of 'P1.png'"),
        ("features scans --out t.csv --mpp 40", "microns per pixel"),
        ("features scans --out t.csv --mpp 0.25 --tiles few", "--tiles"),
        ("features scans --out t.csv --mpp 0.25 --regions nuclei", "no file named after it"),
        ("features nuclei --out t.csv --mpp 0.25", "has no colour"),
        ("features nowhere --out t.csv", "no such folder"),
        ("segment scans/P1.png --out m.png", "--mpp"),
        ("segment scans/P1.png --out nuclei/P1.png --mpp 0.25", "--overwrite"),
    ],
)
def test_bad_input_names_its_remedy(place, command, arguments, words):
    ran = command("slides", *arguments.split())
    assert ran.code == 2
    assert words in ran.err


def test_segment_writes_sixteen_bit_labels(data, command, tmp_path):
    image = sorted((data / "slides" / "tnbc" / "images").glob("*.jpg"))[0]
    assert (
        command("slides", "segment", image, "--mpp", "0.25", "--out", tmp_path / "m.png").code == 0
    )
    with Image.open(tmp_path / "m.png") as mask:
        assert (mask.mode, mask.size) == ("I;16", (512, 512))
        ours = np.asarray(mask) > 0
    truth = np.asarray(Image.open(image.parents[1] / "masks" / f"{image.stem}.png")) > 0
    assert 2 * (ours & truth).sum() / (ours.sum() + truth.sum()) > 0.6


def test_a_real_slide_joins_a_cohort(data, command, folder, tmp_path):
    (tmp_path / "scans").mkdir()
    shutil.copy(data / "slides" / "wsi" / "CMU-1-Small-Region.svs", tmp_path / "scans" / "P001.svs")
    out = folder / "pathology.csv"
    ran = command("slides", "features", tmp_path / "scans", "--out", out, "--tiles", "3")
    assert "all nuclei in the regions" in ran.err
    cohort = mt.read(folder)
    assert set(cohort.analytes) == {"rna", "protein", "pathology"}
    table = cohort.table("pathology")
    assert table.shape == (1, 819)
    assert np.isfinite(table).all(axis=None)
    assert 10 < table.loc["P001", "area_p50"] < 60
    assert json.loads((folder / "pathology_report" / "summary.json").read_text())["nuclei"] > 50
