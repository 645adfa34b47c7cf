"""SAM against R and a SciPy loop, and false findings between groups that do not differ.

Run as `python -m benchmarks.groups`.
"""

import json
import tracemalloc

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

import moltwin as mt
from benchmarks.common import DATA, cpu_seconds, seeded_parser, show_targets
from moltwin.groups.sam import sam
from moltwin.stats.log_rank import log_rank

ONE = mt.Runner(1)
PERMUTATIONS = 1000


def agreement():
    folder = DATA / "reference"
    values = np.log2(pd.read_csv(folder / "golub_expression.csv", index_col=0).T)
    found = sam(values, pd.read_csv(folder / "golub_samples.csv")["diagnosis"] == "AML")
    d = pd.read_csv(folder / "samr_statistics.csv", index_col=0)["d"]
    s0 = json.loads((folder / "samr.json").read_text())["s0"]
    yield "Largest gap from R's d", "under 1e-6", f"{(found.table['d'] - d).abs().max():.1g}"
    yield "Gap from R's s0", "under 1e-6", f"{abs(found.s0 - s0):.1g}"


def two_groups(seed):
    return np.random.default_rng(seed).normal(size=(100, 20_000)), np.arange(100) < 40


def race(seed, turns=100):
    """The loop only gives t statistics, while SAM's time includes s0 and the q-values."""
    (values, labels), rng = two_groups(seed), np.random.default_rng(seed)

    def loop():
        for _ in range(turns):
            mixed = rng.permutation(labels)
            stats.ttest_ind(values[mixed], values[~mixed])

    table = pd.DataFrame(values)
    sam(table.iloc[:, :200], labels, runner=ONE)  # loads the kernels
    ours = cpu_seconds(sam, table, labels, permutations=PERMUTATIONS, runner=ONE)
    return ours, cpu_seconds(loop) * PERMUTATIONS / turns


def speed(seed, turns):
    (ours, theirs), (values, labels) = race(seed, turns), two_groups(seed)
    ratio = f"{theirs / ours:.0f} times ({ours:.2f} s against {theirs:.1f} s)"
    yield "SAM against a SciPy loop, 20,000 x 100, 1,000 permutations", "10 times", ratio
    table = pd.DataFrame(values)
    for count in (PERMUTATIONS, 5 * PERMUTATIONS):
        tracemalloc.start()
        sam(table, labels, permutations=count, runner=ONE)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield f"Peak memory at {count:,} permutations", "level", f"{peak / 1e6:.0f} MB"


def false_findings(rng, repeats):
    tables = (pd.DataFrame(rng.normal(size=(40, 1000))) for _ in range(repeats))
    least = pd.DataFrame(sam(table, np.arange(40) < 10).table.min() for table in tables)
    for column, target in (("q_value", "5%"), ("sam_q_value", "none")):
        yield f"Noise with a marker by {column}", target, f"{(least[column] < 0.05).mean():.1%}"
    tests = [
        log_rank(rng.exponential(size=40), rng.random(40) < 0.6, np.arange(40) < 2)
        for _ in range(5 * repeats)
    ]
    for name, target in (("p_value", "5%"), ("asymptotic_p_value", "none")):
        share = np.mean([getattr(test, name) < 0.05 for test in tests])
        yield f"Log-rank {name} under 0.05, 2 against 38 alike", target, f"{share:.1%}"


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=400, help="cohorts of noise")
    parser.add_argument("--timed", type=int, default=PERMUTATIONS, help="turns of the SciPy loop")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    with threadpool_limits(1):
        rows = [
            *agreement(),
            *speed(options.seed, options.timed),
            *false_findings(rng, options.repeats),
        ]
    show_targets("Groups", rows)


if __name__ == "__main__":
    main()
