"""Augmented crops of labelled nuclei, with the polygons that the network should predict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from moltwin.arrays import Codes, Singles
from moltwin.kernels.stars import star_targets
from moltwin.slides.nuclei.segment import GRID
from moltwin.slides.training.augment import Cropper, degrade, restain, spread
from moltwin.slides.training.examples import Example

MPP = 0.5

_SIZE = 96
_DETAIL = 2  # outlines are finer than the network's pixels
_ZOOM = 1.45
_CROWDED, _PALE = 0.25, 0.12
_DARKEST = 1.5  # the usual natural-log density of an image's darkest hundredth


class Batches:
    """Draws equally from each set of examples, and more often from images rich in nuclei."""

    def __init__(self, sets: Sequence[Sequence[Example]]) -> None:
        examples = [example for group in sets for example in _white_balanced(group)]
        self.croppers = [Cropper(example, MPP) for example in examples]
        # Each image's lightest and darkest densities, by channel.
        self.ranges = [
            -np.log(np.percentile(c.rgb, [99.5, 1], axis=(0, 1)).clip(2) / 255).astype(np.float32)
            for c in self.croppers
        ]
        weights = [np.sqrt([e.mask.max() + 10 for e in group]) for group in sets]
        self.chances = np.concatenate([w / w.sum() for w in weights]) / len(sets)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Codes, Singles]:
        """Images, and for each grid point its depth in a nucleus and its rays in pixels."""
        chosen = rng.choice(len(self.croppers), count, p=self.chances)
        images, labels = zip(*(self._crop(k, rng) for k in chosen), strict=True)
        targets = np.stack([star_targets(mask, GRID * _DETAIL) for mask in labels])
        targets[..., 1:] /= _DETAIL
        return np.stack(images), targets

    def _crop(self, k: int, rng: np.random.Generator) -> tuple[Codes, NDArray[np.int32]]:
        zoom = spread(rng, _ZOOM)
        image, labels = self.croppers[k].crop(_SIZE, rng, zoom=zoom, detail=_DETAIL)
        if rng.random() < _CROWDED:
            more = self.croppers[k].crop(_SIZE, rng, zoom=zoom, detail=_DETAIL)
            image, labels = _crowded(image, labels, *more)
        # Thick sections and photographs have a haze, and weak contrast, that scans often lack.
        lightest, darkest = self.ranges[k]
        haze = lightest * min(rng.uniform(0.1, 1.2), 0.95)
        gain = (_DARKEST / max(float((darkest - haze).mean()), 0.3)) ** rng.uniform(0.5, 1)
        gain *= 0.55 if rng.random() < _PALE else 1
        image = 255 * (image * (np.exp(haze) / 255)) ** (gain * spread(rng, 1.4))
        return degrade(restain(image, rng), rng), labels


def _white_balanced(examples: Sequence[Example]) -> list[Example]:
    """A set's photographs as a scanner would show them, with glass nearly white."""
    brightest = [np.percentile(e.rgb[::4, ::4], 99.5, axis=(0, 1)) for e in examples]
    gain = (245 / np.maximum(np.percentile(brightest, 85, axis=0), 64)).astype(np.float32)
    return [replace(e, rgb=(e.rgb * gain).clip(0, 255).astype(np.uint8)) for e in examples]


def _crowded(
    image: Singles, labels: NDArray[np.int32], other: Singles, others: NDArray[np.int32]
) -> tuple[Singles, NDArray[np.int32]]:
    """With those nuclei of another crop that hide little of its own."""
    areas = np.bincount(others.ravel())
    fits = np.bincount(others[labels > 0], minlength=len(areas)) < 0.2 * areas
    fits[0] = False
    pasted = fits[others]
    # A rim of its own surroundings comes with each, so that the cut does not give the outline away.
    rim = ndimage.uniform_filter(pasted[::_DETAIL, ::_DETAIL].astype(np.float32), 3)
    share = np.minimum(rim * np.where(labels[::_DETAIL, ::_DETAIL] > 0, 1, 2), 1)[..., None]
    blended = image + share.astype(np.float32) * (other - image)
    return blended, np.where(pasted, others + labels.max(), labels)
