"""From labelled tiles to a saved tumour network."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from moltwin.errors import InputError
from moltwin.slides.pixels import checked_mpp
from moltwin.slides.training.augment import Cropper, degrade, restain, spread
from moltwin.slides.training.examples import Example
from moltwin.slides.training.job import Job
from moltwin.slides.tumour.inference import STRIDE, TumourNetwork
from moltwin.tasks import Progress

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
    job = Job("tumour", Path(out), steps, minutes, seed, progress, overwrite)
    _check(examples, crop)
    checked_mpp(network_mpp, "--network-mpp", "tumour")

    import torch

    from moltwin.slides.training.loop import as_input, quick_precision
    from moltwin.slides.tumour.network import DeepLab, Encoder

    weights = Path(encoder) if encoder else _download()
    network = job.seeded(lambda: DeepLab(Encoder.load(weights)))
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

    record = {
        "mpp": network_mpp,
        "crop": crop,
        "encoder": weights.name if encoder else ENCODER,
        "encoder_checksum": zlib.crc32(weights.read_bytes()),
    }
    job.run(
        network, batch_loss, [examples], record, usual_steps=STEPS, learning_rate=_LEARNING_RATE
    )
    return TumourNetwork.load(out)


def _check(examples: Sequence[Example], crop: int) -> None:
    if crop % STRIDE or not _SMALLEST_CROP <= crop <= _LARGEST_CROP:
        raise InputError(
            f"--crop must be a multiple of {STRIDE}, from {_SMALLEST_CROP} to {_LARGEST_CROP}."
        )
    if not any(e.mask.any() for e in examples) or all(e.mask.all() for e in examples):
        raise InputError("The masks must show both tumour (above 0) and other tissue (0).")
    for example in examples:
        checked_mpp(example.mpp, example.name, "tumour")


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(ENCODER, "model.safetensors"))
    except OSError as error:
        raise InputError(
            f"{ENCODER} could not be downloaded from the Hugging Face hub. Fetch its "
            "model.safetensors elsewhere, and give that file with --encoder."
        ) from error
