"""The one set of compiler options that all kernels use."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return _compiled(function, nogil=True, fastmath=_FAST_MATH)


def step(function: Callable[P, R]) -> Callable[P, R]:
    """A tiny kernel that allocates nothing, and so need not count references to its arrays."""
    return _compiled(function, forceinline=True, _nrt=False)


def _compiled(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    """Numba caches beside the source, or else in the user's cache folder."""
    compile_ = numba.njit(cache=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return cast(Callable[P, R], compile_(function))
    except RuntimeError:  # neither can be written, so this run and its workers get a folder
        folder = tempfile.mkdtemp(prefix="moltwin-kernels-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = folder
        numba.core.config.reload_config()
        return cast(Callable[P, R], compile_(function))
