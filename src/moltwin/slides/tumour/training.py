"""From labelled tiles to a saved tumour network."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from moltwin.errors import InputError
from moltwin.files import refuse_to_replace
from moltwin.slides.training.augment import Cropper, degrade, restain, spread
from moltwin.slides.training.examples import Example
from moltwin.slides.tumour.inference import STRIDE, TumourNetwork, checked_scale
from moltwin.tasks import Progress, Silent, derive_seed
from moltwin.version import versions

ENCODER = "timm/resnet18.a1_in1k"
STEPS = 3000

_BATCH, _LEARNING_RATE = 6, 1e-3
_ZOOM, _STAIN_STRENGTH = 1.25, 0.5
_SMALLEST_CROP, _LARGEST_CROP = 64, 1024


def train(
    examples: Sequence[Example],
    out: str | Path,
    *,
    network_mpp: float = 1.0,
    crop: int = 192,
    encoder: str | Path | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> TumourNetwork:
    """Train on augmented squares of `crop` pixels at `network_mpp`, and save as ONNX at `out`.

    Any mask value above 0 is tumour. `encoder` is a safetensors file; without one, `ENCODER` is
    downloaded. It stops after `steps` or CPU `minutes`, whichever is first. A stopped run resumes.
    """
    out = Path(out)
    refuse_to_replace(out, overwrite=overwrite)
    _check(examples, crop, steps, minutes)
    checked_scale(network_mpp, "--network-mpp")
    if not all(map(find_spec, ("torch", "onnx", "safetensors", "huggingface_hub"))):
        raise InputError('Training needs PyTorch. Install it with: pip install ".[neural]"')

    import torch

    from moltwin.slides.training.export import export
    from moltwin.slides.training.loop import as_input, fit, quick_precision
    from moltwin.slides.tumour.network import DeepLab, Encoder

    weights = Path(encoder) if encoder else _download()
    start = zlib.crc32(weights.read_bytes())
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(derive_seed(seed, "weights"))
        network = DeepLab(Encoder.load(weights))
    croppers = [Cropper(example, network_mpp) for example in examples]
    areas = np.array([example.mask.size * example.mpp**2 for example in examples])

    def batch_loss(rng: np.random.Generator) -> torch.Tensor:
        images, masks = [], []
        for k in rng.choice(len(examples), _BATCH, p=areas / areas.sum()):
            image, mask = croppers[k].crop(crop, rng, zoom=spread(rng, _ZOOM))
            images.append(degrade(restain(image, rng, _STAIN_STRENGTH), rng))
            masks.append(mask > 0)
        with quick_precision():
            return network.loss(as_input(np.stack(images)), torch.from_numpy(np.stack(masks)))

    steps = steps or (None if minutes else STEPS)
    checkpoint = out.with_name(f".{out.name}.checkpoint")
    inputs = [(e.digest, e.mpp, zlib.crc32(e.mask.tobytes())) for e in examples]
    spent = fit(
        network,
        batch_loss,
        steps=steps,
        minutes=minutes,
        learning_rate=_LEARNING_RATE,
        seed=seed,
        checkpoint=checkpoint,
        fingerprint=repr((inputs, start, network_mpp, crop, steps, minutes, seed)),
        progress=progress or Silent(),
    )
    record = {
        "mpp": network_mpp,
        "crop": crop,
        "encoder": weights.name if encoder else ENCODER,
        "images": [digest for digest, _, _ in inputs],
        "seed": seed,
        "versions": versions() | {"torch": str(torch.__version__)},
        **asdict(spent),
    }
    export(network, out, kind="tumour", record=record)
    checkpoint.unlink(missing_ok=True)
    return TumourNetwork.load(out)


def _check(
    examples: Sequence[Example], crop: int, steps: int | None, minutes: float | None
) -> None:
    if any(limit is not None and not 0 < limit < math.inf for limit in (steps, minutes)):
        raise InputError("--steps and --minutes must be above zero.")
    if crop % STRIDE or not _SMALLEST_CROP <= crop <= _LARGEST_CROP:
        raise InputError(
            f"--crop must be a multiple of {STRIDE}, from {_SMALLEST_CROP} to {_LARGEST_CROP}."
        )
    if not any(e.mask.any() for e in examples) or all(e.mask.all() for e in examples):
        raise InputError("The masks must show both tumour (above 0) and other tissue (0).")
    for example in examples:
        checked_scale(example.mpp, example.name)


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(ENCODER, "model.safetensors"))
    except OSError as error:
        raise InputError(
            f"{ENCODER} could not be downloaded from the Hugging Face hub. Fetch its "
            "model.safetensors elsewhere, and give that file with --encoder."
        ) from error
