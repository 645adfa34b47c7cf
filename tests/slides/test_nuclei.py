import pickle
import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import draw

from moltwin.errors import InputError
from moltwin.kernels.stars import RAYS, render, star_targets, suppress
from moltwin.slides.nuclei import segment as segmenting
from moltwin.slides.nuclei.evaluation import evaluate
from moltwin.slides.nuclei.scores import score
from moltwin.slides.nuclei.segment import SHIPPED, NucleusNetwork, segment, shipped_network
from moltwin.slides.training.examples import read_examples

ANGLES = 2 * np.pi * np.arange(RAYS) / RAYS


@pytest.fixture(scope="module")
def development(data):
    return read_examples(data / "slides" / "monuseg", having=["split=train"])


def plain_scores(truth, found):
    """The definitions, one pair of nuclei at a time."""
    trues, founds = (
        [labels == k for k in np.unique(labels[labels > 0])] for labels in (truth, found)
    )
    ious = np.array([[(t & f).sum() / (t | f).sum() for f in founds] for t in trues])
    shared = union = 0
    for t, row in zip(trues, ious, strict=True):
        partner = founds[row.argmax()] & row.any()
        shared, union = shared + (t & partner).sum(), union + (t | partner).sum()
    used = {row.argmax() for row in ious if row.any()}
    union += sum(f.sum() for k, f in enumerate(founds) if k not in used)
    hits = ious[ious > 0.5]
    size = len(hits) + (len(trues) - len(hits)) / 2 + (len(founds) - len(hits)) / 2
    dice = 2 * ((truth > 0) & (found > 0)).sum() / ((truth > 0).sum() + (found > 0).sum())
    return shared / union, dice, hits.sum() / size, len(hits) / size


@given(
    *[arrays(np.int32, (4, 5), elements=st.sampled_from([0, 1, 2, 7, 90_000])).filter(np.any)] * 2
)
def test_scores_follow_their_definitions(truth, found):
    assert astuple(score(truth, found)) == pytest.approx(plain_scores(truth, found))


def test_scores_of_empty_images():
    empty, full = np.zeros((3, 3), int), np.ones((3, 3), int)
    assert astuple(score(empty, empty)) == (1, 1, 1, 1)
    assert astuple(score(empty, full)) == astuple(score(full, empty)) == (0, 0, 0, 0)


def test_rays_reach_the_outline_of_an_ellipse():
    labels = np.zeros((60, 80), np.int32)
    labels[draw.ellipse(29.5, 41.5, 12, 24)] = 3
    targets = star_targets(labels, 4)
    exact = 1 / np.hypot(np.sin(ANGLES) / 12, np.cos(ANGLES) / 24)
    assert targets[7, 10, 0] == targets[..., 0].max() == 1
    assert targets[7, 10, 1:] == pytest.approx(exact, abs=1.2)
    assert not targets[0].any()


@pytest.mark.parametrize("seed", range(3))
def test_polygons_are_drawn_as_scikit_image_draws_them(seed):
    rng = np.random.default_rng(seed)
    centre, rays = rng.uniform(0, 20, (1, 2)), rng.uniform(3, 9, (1, RAYS)).astype(np.float32)
    corners = (centre + np.column_stack([np.sin(ANGLES), np.cos(ANGLES)]) * rays.T) * (2, 3) - 0.5
    assert (render(centre, rays, (2.0, 3.0), 40, 60) == draw.polygon2mask((40, 60), corners)).all()


def test_perfect_predictions_give_back_touching_nuclei():
    truth = np.zeros((120, 120), np.int32)
    ellipses = [
        (30, 30, 14, 14),
        (30, 55, 12, 13),
        (80, 60, 9, 24),
        (2, 100, 12, 12),
        (110, 9, 6, 6),
    ]
    for label, ellipse in enumerate(ellipses, 1):
        truth[draw.ellipse(*ellipse, truth.shape, rotation=0.6)] = label
    targets = star_targets(truth, 4)
    places = np.argwhere(targets[..., 0] > 0.5)
    places = places[np.argsort(-targets[*places.T, 0])]
    values = targets[*places.T]
    polygons = suppress(2.0 * places + 1, values[:, 1:] / 2, values[:, 0].copy(), 60, 60, 0.3)
    result = score(truth, render(*polygons, (2.0, 2.0), 120, 120))
    assert result.f1 == 1
    assert result.aji > 0.92


def test_the_shipped_network_outlines_another_laboratorys_nuclei(development):
    result = evaluate(development)
    assert result.means.aji > 0.6
    assert result.means.f1 > 0.78
    assert not result.table["trained_on"].any()
    assert SHIPPED.stat().st_size < 10e6


def test_scale_and_orientation_change_little(development):
    rgb = development[1].rgb[:480, :640]
    labels = segment(rgb, 0.25)
    assert labels.dtype == np.int32
    assert np.array_equal(np.unique(labels), np.arange(labels.max() + 1))
    halved = segment(rgb.reshape(240, 2, 320, 2, 3).mean(axis=(1, 3)).astype(np.uint8), 0.5)
    assert score(labels, halved.repeat(2, 0).repeat(2, 1)).aji > 0.8
    assert score(np.rot90(labels), segment(np.rot90(rgb), 0.25)).aji > 0.75
    assert score(labels[::-1, ::-1].T, segment(rgb[::-1, ::-1].swapaxes(0, 1), 0.25)).aji > 0.99


def test_tiles_leave_no_seams(development, monkeypatch):
    rgb = development[2].rgb[:501, :611]
    whole = segment(rgb, 0.25)
    monkeypatch.setattr(segmenting, "_TILE", 104)
    assert score(whole, segment(rgb, 0.25)).aji > 0.999


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (130, 97)])
@pytest.mark.parametrize("colour", [(255, 255, 255), (238, 236, 240), (230, 150, 190), (0, 0, 0)])
def test_blank_images_hold_no_nuclei(shape, colour):
    noise = np.random.default_rng(0).normal(0, 2, (*shape, 3))
    labels = segment((noise + colour).clip(0, 255).astype(np.uint8), 0.25)
    assert labels.shape == shape
    assert not labels.any()


@pytest.mark.parametrize(
    ("image", "mpp", "message"),
    [
        (np.zeros((9, 9), np.uint8), 0.25, "RGB"),
        (np.zeros((9, 9, 3)), 0.25, "uint8"),
        (np.zeros((9, 9, 3), np.uint8), 40, "microns per pixel"),
        (np.zeros((9, 9, 3), np.uint8), np.nan, "microns per pixel"),
    ],
)
def test_unusable_images_are_refused(image, mpp, message):
    with pytest.raises(InputError, match=message):
        segment(image, mpp)


@pytest.mark.parametrize("content", [b"", b"not a network", SHIPPED.read_bytes()[:5000]], ids=len)
def test_other_files_are_not_networks(content, tmp_path):
    (tmp_path / "x.onnx").write_bytes(content)
    with pytest.raises(InputError, match="no nuclei network"):
        NucleusNetwork.load(tmp_path / "x.onnx")


def test_a_network_travels_to_workers():
    rgb = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
    copy = pickle.loads(pickle.dumps(shipped_network()))
    assert np.array_equal(copy.maps(rgb), shipped_network().maps(rgb))


def test_inference_does_without_torch():
    code = (
        "import sys; from moltwin.slides.nuclei import evaluation, training;"
        "evaluation.shipped_network(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
