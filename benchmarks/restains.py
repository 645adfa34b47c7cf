"""A synthetic IHC restain of an H&E image, with a known mask and a known warp."""

import numpy as np
from scipy import ndimage

from moltwin.slides.stains import H_DAB, concentrations, to_rgb


def restained(he, mask, rng, *, degrees, bend=6.0, zoom=1.0):
    """Return the restain, and for each of its pixels the (row, column) that it has in the H&E.

    Eosin is washed out, haematoxylin is paler, and DAB stains the mask unevenly, except nuclei.
    """
    haematoxylin = concentrations(he)[..., 0].clip(0)
    nuclei = haematoxylin > np.percentile(haematoxylin, 90)
    uneven = ndimage.gaussian_filter(rng.normal(size=mask.shape), 12)
    dab = mask * ~nuclei * 0.45 * np.exp(0.25 * uneven / uneven.std())

    side = int(np.hypot(*mask.shape) * zoom)
    waves = ndimage.zoom(rng.normal(size=(2, 6, 6)), (1, side / 6, side / 6))
    y, x = (np.indices((side, side)) - side / 2) / zoom + bend * waves
    z = (x * 1.02 + 1j * y * 0.99) * np.exp(1j * np.radians(degrees))
    centre = np.array(mask.shape) / 2 + rng.uniform(-8, 8, 2)
    places = np.array([z.imag + centre[0], z.real + centre[1]])
    planes = [
        ndimage.map_coordinates(plane, places, order=1) for plane in (0.5 * haematoxylin, dab)
    ]
    amounts = np.dstack([*planes, np.zeros((side, side))]) + rng.normal(0, 0.015, (side, side, 3))
    return to_rgb(amounts, H_DAB), places
