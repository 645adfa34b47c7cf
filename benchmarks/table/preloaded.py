"""Importing this does what a session does once: it loads the library and starts Numba."""

import gc

import numba

import benchmarks.table.rows  # noqa: F401
import moltwin as mt

for _name in mt.__all__:
    getattr(mt, _name)
numba.njit(lambda: 0)()
gc.freeze()  # or a collection would copy every page into the fork
