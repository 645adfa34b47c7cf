"""More workers, a cluster, and a search that is killed again and again.

python -m benchmarks.scaling [--seed N] [--kills N] [--only workers|cluster|kills]
"""

import heapq
import logging
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import moltwin as mt
from benchmarks.common import seeded_parser, show, write_cohort
from benchmarks.local_cluster import loopback_cluster
from benchmarks.long_analyses import agree, analyses, content
from moltwin.tasks import Cancelled, Task

SEARCH = {"paper": True, "analytes": "clinical,rna,plasma_protein,lipid"}
EMPTY_TASKS = 300


@dataclass(frozen=True)
class Stopwatch(mt.Runner):
    """With one worker, it records the seconds of each task of each stage."""

    stages: list = field(default_factory=list)

    def each(self, function, shared, tasks, label, on_result):
        self.stages.append(seconds := [])

        def timed(*arguments):
            start = time.perf_counter()
            result = function(*arguments)
            seconds.append(time.perf_counter() - start)
            return result

        super().each(timed, shared, tasks, label, on_result)


class KillMidway:
    """Progress that kills a worker a third of the way through the first stage."""

    def __init__(self, cluster):
        self.cluster, self.done, self.killed = cluster, 0, False

    @contextmanager
    def stage(self, label, total):
        def advance(cost):
            self.done += cost
            if not self.killed and self.done > total / 3:
                self.cluster.kill_worker()
                self.killed = True

        yield advance


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def nothing(_shared, _argument):
    return np.zeros(100)


def overhead(runner):
    """Seconds for a task that does nothing, once the workers have started."""
    tasks = [Task(str(at), at, 1e3) for at in range(EMPTY_TASKS)]
    with runner:
        runner.map(nothing, None, tasks[:40], "")
        return timed(runner.map, nothing, None, tasks, "")[1] / EMPTY_TASKS


def projected(stages, serial, each, workers):
    """One client hands out the tasks, one every `each` seconds, and each stage waits for all."""
    for seconds in stages:
        free = [0.0] * workers
        for turn, own in enumerate(seconds, 1):
            heapq.heappush(free, max(heapq.heappop(free), turn * each) + own)
        serial += max(free)
    return serial


def first_costs(cohort, **options):
    """The estimated cost of each task of a search's first stage, which is not run."""
    costs = []

    class Planner(mt.Runner):
        def each(self, function, shared, tasks, label, on_result):
            costs.extend(sorted((task.cost for task in tasks), reverse=True))
            raise Cancelled

    with suppress(Cancelled):
        mt.search(cohort, runner=Planner(), **options)
    return costs


def two_against_one(cohort, search):
    """Gives the seconds of one worker's tasks by stage, and its seconds outside them."""
    watch = Stopwatch(1)
    spent = [sum(os.times()[:4])]
    one, alone = timed(mt.search, cohort, runner=watch, **search)
    spent.append(sum(os.times()[:4]))
    with mt.Runner(2) as runner:
        two, paired = timed(mt.search, cohort, runner=runner, **search)
    cpu = np.diff([*spent, sum(os.times()[:4])])
    serial = alone - sum(map(sum, watch.stages))
    rows = {
        "One worker": f"{alone:.1f} s, of which {serial:.1f} s is outside tasks",
        "Two workers": f"{paired:.1f} s",
        "Ratio (target: at least 1.8)": f"{alone / paired:.2f}",
        "CPU seconds of one, and of two": f"{cpu[0]:.1f}, {cpu[1]:.1f}",
        "Same result": agree(one, two),
    }
    show(f"The paper's search of {search['analytes']}", pd.Series(rows, name="measured").to_frame())
    return watch.stages, serial


def more_workers(seed):
    cohort = mt.simulate(seed=seed).cohort
    mt.search(cohort, **SEARCH | {"analytes": "lipid", "cv": "3x1"}, nested=False)  # compiles
    # Workers take a fixed time to start, so the ratio depends on the search's length.
    (searching, *later), serial = two_against_one(cohort, SEARCH)
    two_against_one(cohort, SEARCH | {"analytes": f"{SEARCH['analytes']},snv"})

    each = {"thread": overhead(mt.Runner(1)), "two processes": overhead(mt.Runner(2))}
    with loopback_cluster(2) as cluster:
        each["Dask, two workers"] = dask = overhead(mt.Runner(scheduler=cluster.address))
    show("Overhead per task", pd.DataFrame({"ms": 1e3 * pd.Series(each)}).round(2))

    pace = sum(searching) / sum(first_costs(cohort, **SEARCH))
    whole = [pace * cost for cost in first_costs(cohort, paper=True)]
    rows = {}
    for name, first in {"four analytes": searching, "all ten analytes": whole}.items():
        stages, outside = [first, *later], serial * sum(first) / sum(searching)
        by_one = outside + sum(map(sum, stages))
        rows[name] = {"tasks": sum(map(len, stages)), "minutes on one": by_one / 60} | {
            f"{workers} workers": by_one / projected(stages, outside, dask, workers)
            for workers in (2, 8, 64)
        }
    title = "PROJECTION, not measured: times one worker, on Dask"
    show(title, pd.DataFrame(rows).T.round(1).rename_axis("search"))


def on_a_cluster(seed, scratch):
    runs = analyses(seed, scratch)
    with loopback_cluster(2) as cluster:
        pairs = {
            name: (run(mt.Runner(1)), run(mt.Runner(scheduler=cluster.address)))
            for name, run in runs.items()
        }
        killer = KillMidway(cluster)
        hurt = runs["search"](mt.Runner(progress=killer, scheduler=cluster.address))
        assert killer.killed
    pairs["search, with a worker killed midway"] = pairs["search"][0], hurt
    rows = {name: (agree(a, b), content(a) == content(b)) for name, (a, b) in pairs.items()}
    columns = ["equal to 9 digits (target: all)", "bit for bit"]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("analysis")
    show("A scheduler and two worker processes against the local run", table)


def results_in(out):
    shown = (path for path in out.rglob("[!.]*") if ".moltwin" not in path.parts)
    return {str(path.relative_to(out)): path.read_bytes() for path in shown if path.is_file()}


def search_into(out, cohort, kill_after=None):
    """Run the command, and return the seconds from when it claimed the folder."""
    call = [sys.executable, "-m", "moltwin", "search", cohort, "--out", out, "--jobs", "1"]
    with subprocess.Popen(call, stderr=subprocess.DEVNULL) as process:
        while not (out / ".moltwin").exists() and process.poll() is None:
            time.sleep(0.005)
        start = time.perf_counter()
        try:
            if process.wait(kill_after):
                raise RuntimeError(f"{call} failed")
        except subprocess.TimeoutExpired:
            process.kill()
    return time.perf_counter() - start


def kills(seed, count, scratch):
    cohort = mt.simulate(analytes="clinical,plasma_protein,lipid", seed=seed).cohort
    cohort = write_cohort(cohort, scratch / "cohort")
    search_into(scratch / "compiling", cohort)
    seconds, whole = search_into(scratch / "whole", cohort), results_in(scratch / "whole")

    def trial(moment):
        out = scratch / f"at {moment}"
        search_into(out, cohort, moment)
        left, kept = results_in(out), len([*out.rglob("[!.]*.npz")])
        search_into(out, cohort)
        facts = {
            "checkpoints": kept,
            "no half-written result": left == whole or "report.html" not in left,
            "same files once resumed": results_in(out) == whole,
            "no temporary files": not [path for path in out.rglob(".*") if path.is_file()],
        }
        shutil.rmtree(out)
        return facts

    moments = np.sort(np.random.default_rng(seed).uniform(0, seconds, count))
    with ThreadPoolExecutor(2) as pool:
        table = pd.DataFrame(pool.map(trial, moments), pd.Index(moments.round(2), name="seconds"))
    show(f"A search killed at {count} random moments (target: all true)", table)


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--only", choices=["workers", "cluster", "kills"])
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        if options.only in (None, "workers"):
            more_workers(options.seed)
        if options.only in (None, "cluster"):
            on_a_cluster(options.seed, Path(scratch))
        if options.only in (None, "kills"):
            kills(options.seed, options.kills, Path(scratch))


if __name__ == "__main__":
    main()
