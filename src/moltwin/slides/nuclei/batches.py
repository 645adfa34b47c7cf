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

_SIZE = 80
_DETAIL = 2  # outlines are finer than the network's pixels
_ZOOM = 1.4
_CROWDED = 0.3
_DARKEST = 1.4  # the usual natural-log density of an image's darkest hundredth


class Batches:
    """Draws equally from each set of examples, and more often from images rich in nuclei."""

    def __init__(self, sets: Sequence[Sequence[Example]]) -> None:
        examples = [example for group in sets for example in _white_balanced(group)]
        self.croppers = [Cropper(example, MPP) for example in examples]
        self.darkest = [
            -np.log(np.percentile(cropper.rgb.mean(axis=2), 1).clip(5, 200) / 255)
            for cropper in self.croppers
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
        gain = (_DARKEST / self.darkest[k]) ** rng.uniform(0.3, 1) * spread(rng, 1.4)
        image = 255 * (image / 255) ** np.float32(gain)
        if rng.random() < 0.5:  # thin sections have clear gaps where thick ones have a haze
            image /= (image.max() / 255 + 0.01) ** np.float32(rng.random())
        return degrade(restain(image, rng), rng), labels


def _white_balanced(examples: Sequence[Example]) -> list[Example]:
    """A set's photographs as a scanner would show them, with glass nearly white."""
    brightest = [np.percentile(e.rgb[::4, ::4], 99.5, axis=(0, 1)) for e in examples]
    gain = (245 / np.maximum(np.percentile(brightest, 85, axis=0), 64)).astype(np.float32)
    return [
        replace(
            e,
            rgb=(e.rgb * gain).clip(0, 255).astype(np.uint8),
            mask=np.union1d(e.mask, 0).searchsorted(e.mask).astype(np.int32),
        )
        for e in examples
    ]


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
