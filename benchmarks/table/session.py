"""A Python session that has imported moltwin. Each piece of work runs in a fresh fork of it."""

import logging
import multiprocessing
import os
import warnings
from concurrent.futures import ProcessPoolExecutor

_PRELOADED = ["benchmarks.table.preloaded"]


def _settle(folder, environment):
    os.chdir(folder)
    os.environ.update(environment)
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")


def session(folder, environment):
    """A pool of one process, which works in `folder`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    return ProcessPoolExecutor(1, context, _settle, (folder, environment))
