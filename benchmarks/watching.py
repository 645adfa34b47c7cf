"""The time and peak memory of a process and its workers, seen from outside."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

MOLTWIN = (sys.executable, "-m", "moltwin")

_SECONDS_BETWEEN_LOOKS = 0.02
_LOOKS_BETWEEN_ROLL_CALLS = 10  # listing every process is slow, and would take a core's share


@dataclass
class Usage:
    """Seconds, and the peak of the resident bytes summed over the processes."""

    wall: float = 0.0
    cpu: float = 0.0
    peak: int = 0


@contextmanager
def watching(pid):
    """Gives a `Usage`, which is complete after the block."""
    usage, ended, root = Usage(), threading.Event(), psutil.Process(pid)
    family, cpu = [root], {}

    def look(roll_call):
        if roll_call:
            with suppress(psutil.NoSuchProcess):
                family[1:] = root.children(recursive=True)
        resident = 0
        for member in family:
            with suppress(psutil.NoSuchProcess):
                resident += member.memory_info().rss
                cpu[member.pid] = sum(member.cpu_times()[:2])
        usage.peak = max(usage.peak, resident)

    def keep_looking():
        looks = 0
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            looks += 1
            look(looks % _LOOKS_BETWEEN_ROLL_CALLS == 0)

    look(True)
    spent, watcher = sum(cpu.values()), threading.Thread(target=keep_looking)
    watcher.start()
    start = time.perf_counter()
    try:
        yield usage
    finally:
        usage.wall = time.perf_counter() - start
        ended.set()
        watcher.join()
        look(True)
        usage.cpu = sum(cpu.values()) - spent


def watched(*arguments, **options):
    """The `Usage` of a moltwin command, which must succeed. `options` are those of `Popen`."""
    words = [*MOLTWIN, *map(str, arguments)]
    with subprocess.Popen(words, **options) as process, watching(process.pid) as usage:
        _, errors = process.communicate()
    if process.returncode:
        last = (errors or "").strip().rpartition("\n")[2]
        raise RuntimeError(last or f"{words} ended with status {process.returncode}")
    return usage
