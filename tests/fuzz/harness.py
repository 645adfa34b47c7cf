"""Damaged inputs must give a result or a clear `InputError`, in bounded time and memory.

    python -m tests.fuzz.harness FOLDER [--cases N] [--seed N] [--only PATTERN]

It prints a JSON line for each target and for each fault, whose input it keeps in FOLDER. A case
depends only on the seed, its target and its number.
"""

import argparse
import json
import logging
import mmap
import os
import random
import re
import resource
import shutil
import signal
import traceback
import warnings
from pathlib import Path

from moltwin.errors import LONGEST_MESSAGE, InputError
from tests.fuzz.mutations import damaged

SECONDS = 2  # of CPU for a case; nearly all take a hundredth of that
MEMORY = 2**30  # of address space, beyond what the valid input left in use


class TooSlow(BaseException):
    """No handler in the product may take this for a fault of the file."""


def _too_slow(*_):
    raise TooSlow


def write(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def case_files(name, target, seed, number):
    rng = random.Random(f"{seed} {name} {number}")
    file = rng.choice([*target.files])
    return target.files | {file: damaged(file, target.files[file], rng)}


def outcome(target, folder):
    """`read`, `refused`, or what went wrong and where."""
    # Python stops at the first timer. Compiled code that hangs is killed by the second.
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
    signal.setitimer(signal.ITIMER_PROF, 10 * SECONDS)
    try:
        target.parse(folder)
    except InputError as error:
        clear = 10 < len(str(error)) <= LONGEST_MESSAGE and "\ud800" not in str(error)
        return "refused" if clear else f"unclear message {_described(error)}"
    except BaseException as error:  # a panic in a Rust library is no Exception
        return _described(error)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read"


def _described(error):
    frames = [f for f in traceback.extract_tb(error.__traceback__) if "moltwin/" in f.filename]
    places = [f"{f.filename.rpartition('moltwin/')[2]}:{f.lineno}" for f in frames[::-1][:2]]
    return f"{type(error).__name__} at {' < '.join(places)} | {str(error)[:150]!a}"


def _say(**facts):
    print(json.dumps(facts), flush=True)


def _run_cases(name, target, options, counts, total):
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY, in_use + MEMORY))
    signal.signal(signal.SIGVTALRM, _too_slow)
    while counts[0] < total:
        write(case_files(name, target, options.seed, counts[0]), options.folder / name)
        result = outcome(target, options.folder / name)
        counts[1] += result == "refused"
        _finish_case(name, result, options, counts)


def _finish_case(name, result, options, counts):
    if result not in ("read", "refused"):
        kept = options.folder / f"{name}-{options.seed}-{counts[0]}"
        shutil.copytree(options.folder / name, kept, dirs_exist_ok=True)
        _say(fault=result, input=str(kept))
    counts[0] += 1


def fuzz(name, target, options):
    """Cases run in a child process, and after one that kills it, in another."""
    write(target.files, options.folder / name)
    target.parse(options.folder / name)  # the valid input, which also compiles the kernels
    total, start = max(2, round(options.cases * target.share)), os.times().children_user
    counts = memoryview(mmap.mmap(-1, 16)).cast("q")  # cases done and refused, shared with it
    while counts[0] < total:
        if not (child := os.fork()):
            _run_cases(name, target, options, counts, total)
            os._exit(0)
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            _finish_case(name, f"Killed, with code {code}", options, counts)
    seconds = round(os.times().children_user - start, 1)
    _say(target=name, cases=total, refused=counts[1], seconds=seconds)


def main():
    from tests.fuzz import corpus, models  # slow to import

    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=5, help="for a target of usual cost")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    for name, build in (corpus.TARGETS | models.TARGETS).items():
        if re.search(options.only, name):
            fuzz(name, build(), options)


if __name__ == "__main__":
    main()
