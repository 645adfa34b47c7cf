"""The pixel sizes at which nuclei and tumour can be seen."""

from moltwin.errors import InputError

FINEST = 0.05
_COARSEST = {"nuclei": 1.1, "tumour": 8}  # microns per pixel


def checked_mpp(mpp: float, place: str, subject: str = "nuclei") -> float:
    if not FINEST <= mpp <= _COARSEST[subject]:
        raise InputError(
            f"{place}: a pixel size of {mpp:g} cannot show {subject}. Give microns per pixel, from "
            f"{FINEST} to {_COARSEST[subject]}: about 0.25 at 40x, and 0.5 at 20x."
        )
    return mpp
