import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from scipy import ndimage
from sklearn import metrics

from moltwin.slides.stains import to_rgb
from moltwin.slides.training.examples import read_examples
from moltwin.slides.tumour import inference, prediction, training
from moltwin.slides.tumour.evaluation import evaluate
from moltwin.slides.tumour.network import Encoder


def tissue(seed, shape=(120, 150)):
    """Blue nests in pink stroma."""
    rng = np.random.default_rng(seed)
    mask = ndimage.gaussian_filter(rng.normal(size=shape), 14, mode="wrap") > 0
    amounts = np.dstack([0.05 + 0.6 * mask, 0.5 - 0.3 * mask, 0 * mask])
    return to_rgb(amounts + rng.normal(0, 0.02, amounts.shape)), mask


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    """A folder of four patients' images, with a tiny network trained on three of them."""
    folder = tmp_path_factory.mktemp("tumour")
    for kind in ("images", "masks"):
        (folder / kind).mkdir()
    for k in range(4):
        for kind, picture in zip(("images", "masks"), tissue(k), strict=True):
            Image.fromarray(picture).save(folder / kind / f"t{k}.png")
    (folder / "index.csv").write_text(
        "id,patient,mpp\n" + "".join(f"t{k},{k},1\n" for k in range(4))
    )
    torch.manual_seed(0)
    save_file(Encoder(8).state_dict(), folder / "tiny.safetensors")
    examples = read_examples(folder, without=["patient=3"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_LEARNING_RATE", 0.01)  # the default suits a pretrained encoder
        encoder = folder / "tiny.safetensors"
        training.train(examples, folder / "net.onnx", crop=64, encoder=encoder, steps=80)
    return folder


@pytest.fixture(scope="module")
def network(tiles):
    return inference.TumourNetwork.load(tiles / "net.onnx")


def test_the_encoder_has_resnet_18s_weights():
    assert sum(p.numel() for p in Encoder().parameters()) == 11_689_512 - 513_000  # less its head


def test_it_learns_and_says_which_images_it_has_seen(tiles, command):
    run = command("slides", "tumour", "evaluate", tiles, "--network", tiles / "net.onnx")
    table = pd.read_csv(io.StringIO(run.out), index_col="image")
    assert table.trained_on.tolist() == [True, True, True, False]
    assert table.mean_iou["t3"] > 0.8
    assert "trained on 3" in run.err


def test_scores_match_scikit_learn(tiles, network):
    examples = read_examples(tiles)
    truth = np.ravel([e.mask > 0 for e in examples])
    found = np.ravel([network.probability(e.rgb, 1) > 0.5 for e in examples])
    pooled = evaluate(examples, network).pooled
    assert pooled.mean_iou == pytest.approx(metrics.jaccard_score(truth, found, average="macro"))
    assert [pooled.f1_other, pooled.f1_tumour] == pytest.approx(
        metrics.f1_score(truth, found, average=None)
    )
    assert pooled.accuracy == pytest.approx(metrics.accuracy_score(truth, found))


def test_any_size_scale_or_tiling_gives_the_same_mask(network, monkeypatch):
    rgb, _ = tissue(7, (333, 470))
    whole = network.probability(rgb, 1)
    finer = network.probability(rgb.repeat(2, 0).repeat(2, 1), 0.5)
    assert abs(finer[::2, ::2] - whole).mean() < 0.04
    monkeypatch.setattr(inference, "BLOCK", 128)
    assert abs(network.probability(rgb, 1) - whole).max() < 0.05
    assert network.probability(rgb[:1, :3], 0.25).shape == (1, 3)


def test_a_large_image_gets_a_coarser_mask_without_glass(network, tmp_path, monkeypatch):
    rgb, mask = tissue(8, (400, 600))
    rgb[:, 500:], mask[:, 500:] = 250, False
    Image.fromarray(rgb).save(tmp_path / "slide.png")
    monkeypatch.setattr(prediction, "MOST_MASK_PIXELS", 200 * 300)
    monkeypatch.setattr(prediction, "BLOCK", 512)
    found = prediction.predict(tmp_path / "slide.png", network, mpp=0.8)
    assert found.mpp == 1.6
    assert (found.mask == mask[::2, ::2]).mean() > 0.9
    assert not found.mask[:, 255:].any()
    assert found.tissue_mm2 == pytest.approx(0.32 * 0.4, rel=0.05)


def test_predicting_needs_no_torch(tiles, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from moltwin.cli import main; main()"
    arguments = [tiles / "images" / "t3.png", "--network", tiles / "net.onnx", "--mpp", "1"]
    out = tmp_path / "mask.png"
    words = [sys.executable, "-c", script, "slides", "tumour", "predict", *arguments, "--out", out]
    subprocess.run(words, check=True)
    assert ((np.array(Image.open(out)) == 255) == tissue(3)[1]).mean() > 0.9


def test_a_seed_fixes_the_network(tiles, tmp_path, command):
    options = ["--encoder", tiles / "tiny.safetensors", "--crop", "64", "--steps", "2"]
    chances = []
    for out in (tmp_path / "a.onnx", tmp_path / "b.onnx"):
        assert command("slides", "tumour", "train", tiles, "--out", out, *options).code == 0
        chances.append(inference.TumourNetwork.load(out).probability(tissue(0)[0], 1))
    assert (chances[0] == chances[1]).all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train . --out net.onnx", "--overwrite"),
        ("train . --out x.onnx --crop 100", "multiple of 16"),
        ("train . --out x.onnx --steps 0", "above zero"),
        ("train . --out x.onnx --encoder index.csv", "no ResNet-18"),
        ("train . --out x.onnx --encoder absent", "absent"),
        ("evaluate . --network index.csv", "no tumour network"),
        ("predict images/t0.png --network net.onnx --out x.png", "--mpp"),
        ("predict images/t0.png --network net.onnx --out images/t0.png --overwrite", "other than"),
    ],
)
def test_bad_input_is_named(tiles, command, monkeypatch, words, message):
    monkeypatch.chdir(tiles)
    run = command("slides", "tumour", *words.split())
    assert run.code == 2
    assert message in " ".join(run.err.split())
