"""Separating an image into its stains, and matching its colours to another's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from moltwin.arrays import Codes, Floats, Singles
from moltwin.errors import InputError

# Base-10 optical density of each 8-bit level.
_DENSITY = -np.log10(np.maximum(np.arange(256), 1) / 255).astype(np.float32)
_GLASS = 0.1  # mean density below which a pixel holds no tissue
_FEWEST_PIXELS = 100
_LEAST_ANGLE = 0.05  # radians between two stains
# Reinhard's cone responses to RGB, and Ruderman's decorrelated axes of their logarithms.
_CONES = np.array([[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]])
_AXES = np.array([[1, 1, 1], [1, 1, -2], [1, -1, 0]]) / np.sqrt([[3], [6], [2]])


def stain_matrix(first: ArrayLike, second: ArrayLike) -> Floats:
    """Unit rows: the RGB densities of two stains, and the residual at right angles to both."""
    rows = np.array([first, second, np.cross(np.asarray(first), np.asarray(second))], dtype=float)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


# Ruifrok and Johnston, 2001.
HE = stain_matrix((0.65, 0.70, 0.29), (0.07, 0.99, 0.11))
H_DAB = stain_matrix((0.65, 0.70, 0.29), (0.27, 0.57, 0.78))


def density(rgb: Codes) -> Singles:
    return np.asarray(_DENSITY.take(rgb))


def concentrations(rgb: Codes, stains: Floats = HE) -> Singles:
    """Each stain's base-10 optical density along the last axis. Noise may take it below zero."""
    amounts = density(rgb).reshape(-1, 3) @ np.linalg.inv(stains).astype(np.float32)
    return np.asarray(amounts.reshape(rgb.shape))


def to_rgb(amounts: Singles | Floats, stains: Floats = HE) -> Codes:
    """The inverse of `concentrations`."""
    densities = amounts.reshape(-1, 3).astype(np.float32) @ stains.astype(np.float32)
    levels: Singles = 255 * np.exp(densities * np.float32(-np.log(10)))
    return _as_bytes(levels).reshape(amounts.shape)


def _as_bytes(levels: Singles | Floats) -> Codes:
    return np.asarray((levels + 0.5).clip(0, 255).astype(np.uint8))


def _stained(rgb: Codes) -> Codes:
    pixels = rgb.reshape(-1, 3)
    pixels = pixels[density(pixels).mean(axis=1) > _GLASS]
    if len(pixels) < _FEWEST_PIXELS:
        raise InputError("There is too little tissue to measure its stains. Use a larger region.")
    return np.asarray(pixels)


def _one_colour() -> InputError:
    return InputError("The tissue does not show two stains. Use a colour image of H&E.")


@dataclass(frozen=True, eq=False)
class Macenko:
    """An image's own two stains, and the 99th percentile of each (Macenko et al., 2009)."""

    stains: Floats
    strengths: Floats

    @classmethod
    def of(cls, rgb: Codes) -> Self:
        pixels = _stained(rgb)
        densities = density(pixels).astype(float)
        plane = np.linalg.eigh(densities.T @ densities)[1][:, [2, 1]]
        plane[:, 0] *= np.sign(plane[:, 0].sum())
        along, across = (densities @ plane).T
        angles = np.percentile(np.arctan2(across, along), [1, 99])
        if np.ptp(angles) < _LEAST_ANGLE:
            raise _one_colour()
        ends = np.column_stack([np.cos(angles), np.sin(angles)]) @ plane.T
        stains = stain_matrix(*ends[np.argsort(-ends[:, 0])])  # haematoxylin absorbs more red
        return cls(stains, np.percentile(concentrations(pixels, stains)[:, :2], 99, axis=0))

    def match(self, rgb: Codes, target: Self) -> Codes:
        """`rgb`, which has these stains, as it would look with the target's."""
        scale = np.append(target.strengths / self.strengths, 0)
        return to_rgb(concentrations(rgb, self.stains), scale[:, None] * target.stains)


@dataclass(frozen=True, eq=False)
class Reinhard:
    """The tissue's mean and SD on each of three colour axes (Reinhard et al., 2001)."""

    means: Floats
    deviations: Floats

    @classmethod
    def of(cls, rgb: Codes) -> Self:
        colours = _to_axes(_stained(rgb)).astype(float)
        if colours.std(axis=0).min() < 1e-4:
            raise _one_colour()
        return cls(colours.mean(axis=0), colours.std(axis=0))

    def match(self, rgb: Codes, target: Self) -> Codes:
        """`rgb`, which has these colours, as it would look with the target's."""
        colours = (_to_axes(rgb) - self.means) * (target.deviations / self.deviations)
        cones = np.exp((colours + target.means) @ _AXES)
        return _as_bytes(cones @ np.linalg.inv(_CONES).T).reshape(rgb.shape)


def _to_axes(rgb: Codes) -> Floats:
    return np.asarray(np.log(np.maximum(rgb.reshape(-1, 3), 1) @ _CONES.T) @ _AXES.T)
