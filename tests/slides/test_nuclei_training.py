import io
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage
from skimage import draw

from moltwin.errors import InputError
from moltwin.kernels.warping import warp_colours, warp_labels
from moltwin.slides.nuclei.batches import Batches
from moltwin.slides.nuclei.evaluation import numbered
from moltwin.slides.nuclei.training import train
from moltwin.slides.training import loop
from moltwin.slides.training.augment import Cropper
from moltwin.slides.training.examples import Example, read_examples


def planted(seed):
    """Sixteen purple ellipses on pink, at 0.5 microns a pixel."""
    rng = np.random.default_rng(seed)
    mask = np.zeros((128, 128), np.int32)
    for label, cell in enumerate(np.ndindex(4, 4), 1):
        centre = 32 * np.array(cell) + rng.uniform(10, 22, 2)
        mask[draw.ellipse(*centre, *rng.uniform(5, 8, 2), rotation=rng.uniform(0, 3))] = label
    rgb = np.where(mask[..., None], (80, 50, 130), (230, 180, 210)) + rng.normal(
        0, 4, (128, 128, 3)
    )
    return Example(str(seed), rgb.astype(np.uint8), mask, 0.5)


@pytest.fixture
def labelled(tmp_path):
    for part in ("images", "masks"):
        (tmp_path / part).mkdir()
    for example in map(planted, range(3)):
        Image.fromarray(example.rgb).save(tmp_path / "images" / f"0{example.name}.PNG")
        Image.fromarray(example.mask.astype(np.uint16)).save(
            tmp_path / "masks" / f"0{example.name}.png"
        )
    (tmp_path / "index.csv").write_text("ID;Patient;MPP\n00;A;0,5\n\n01;A;0,5\n02;B;0,5\n")
    return tmp_path


def test_warps_match_scipy():
    example = planted(0)
    matrix = np.array([[0.9, 1.7, -40.3], [-1.6, 0.8, 90.1]])
    places = np.tensordot(matrix[:, :2], np.indices((90, 90)) + 0.5, 1) + matrix[:, 2:, None] - 0.5
    green = ndimage.map_coordinates(example.rgb[..., 1], places, float, order=1, mode="reflect")
    assert np.allclose(warp_colours(example.rgb, matrix, 90)[..., 1], green, atol=1e-3)
    nearest = ndimage.map_coordinates(example.mask, places, order=0, mode="reflect")
    assert (warp_labels(example.mask, matrix, 90) == nearest).mean() > 0.995


@pytest.mark.parametrize("mpp", [0.4, 1.0])
def test_crops_stay_aligned_with_their_masks(mpp):
    image, mask = Cropper(planted(0), mpp).crop(64, np.random.default_rng(1), zoom=1.2, detail=2)
    cover = (mask > 0).reshape(64, 2, 64, 2).mean(axis=(1, 3))
    assert np.corrcoef(cover.ravel(), image[..., 0].ravel())[0, 1] < -0.96


def test_augmented_nuclei_stay_darker_than_their_surroundings():
    images, targets = Batches([[planted(0)]]).draw(20, np.random.default_rng(0))
    for grey, depth in zip(images[:, ::2, ::2].mean(axis=3), targets[..., 0], strict=True):
        assert grey[depth > 0.5].mean() < grey[depth == 0].mean() - 20


def test_a_binary_mask_is_split_into_nuclei():
    example = planted(0)
    assert numbered(Example("", example.rgb, 255 * (example.mask > 0), 0.5)).mask.max() == 16


def test_a_trained_network_finds_a_new_patients_nuclei(labelled, command):
    out = labelled / "mine.onnx"
    arguments = ("slides", "nuclei", "train", labelled, "--out", out, "--steps", "70")
    assert command(*arguments, "--without", "patient=b").code == 0
    ran = command("slides", "nuclei", "evaluate", labelled, "--network", out)
    table = pd.read_csv(io.StringIO(ran.out))
    assert table["trained_on"].tolist() == [True, True, False]
    assert table["aji"].iloc[2] > 0.7
    assert "trained on 2 of them" in ran.err
    assert "already exists" in command(*arguments).err


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    class Stopping:
        calls = 0

        @contextmanager
        def stage(self, label, total):
            yield self.advance

        def advance(self, _):
            self.calls += 1
            if self.calls == 3:
                raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
    sets, progress = [[planted(0)]], Stopping()
    with pytest.raises(KeyboardInterrupt):
        train(sets, tmp_path / "a.onnx", steps=4, progress=progress)
    resumed = train(sets, tmp_path / "a.onnx", steps=4, progress=progress)
    straight = train(sets, tmp_path / "b.onnx", steps=4)
    assert progress.calls == 5
    assert np.array_equal(resumed.maps(sets[0][0].rgb), straight.maps(sets[0][0].rgb))
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("spoil", "having", "message"),
    [
        (lambda f: (f / "masks" / "01.png").unlink(), [], "no mask for '01'"),
        (lambda f: Image.new("L", (5, 5)).save(f / "masks" / "01.png"), [], "not the size"),
        (lambda f: Image.new("RGB", (128, 128), "red").save(f / "masks" / "01.png"), [], "no mask"),
        (lambda f: (f / "images" / "01.PNG").write_bytes(b"junk"), [], "01.PNG is damaged"),
        (lambda f: (f / "index.csv").unlink(), [], "Give --mpp"),
        (lambda f: (f / "index.csv").write_text("id,mpp\n00,fine\n"), [], "no pixel size"),
        (lambda f: (f / "index.csv").write_text("name,mpp\n00,1\n"), [], "id column"),
        (lambda f: None, ["patients=A"], "Did you mean 'patient'"),
        (lambda f: None, ["patient=C"], "no patient 'c'"),
        (lambda f: None, ["A"], "COLUMN=A,B"),
    ],
)
def test_faults_in_a_labelled_folder_are_named(labelled, spoil, having, message):
    spoil(labelled)
    with pytest.raises(InputError, match=message):
        read_examples(labelled, having=having)


def test_training_needs_nuclei_and_a_budget(tmp_path):
    example = planted(0)
    with pytest.raises(InputError, match="no nuclei"):
        train([[Example("", example.rgb, 0 * example.mask, 0.5)]], tmp_path / "a.onnx")
    with pytest.raises(InputError, match="above zero"):
        train([[example]], tmp_path / "a.onnx", steps=0)
