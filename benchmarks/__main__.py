"""Time and peak memory of every command, through each interface and at each size.

    python -m benchmarks [COMMAND ...] [--sizes ...] [--interfaces ...] [--brief] [--seed N]
    python -m benchmarks --targets [NAME ...] [--seed N]

COMMAND is the start of a row's name, such as search, twin or "slides nuclei". With --targets it
runs, in turn, the benchmarks that hold each feature to its targets. The seed is fresh by default.

Memory is summed over a process and its workers. A peer's ratio is in CPU time on one thread, for
the part of the work that the peer also does, at the size that the feature's own benchmark uses.
"""

import secrets
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks.common import seeded_parser, show_header, show_row
from benchmarks.table.bench import INTERFACES, Bench
from benchmarks.table.inputs import SIZES
from benchmarks.table.rows import ROWS

TARGETS = {
    path.stem: [f"benchmarks.{path.stem}"]
    for path in sorted(Path(__file__).parent.glob("[!_]*.py"))
    if 'if __name__ == "__main__":' in path.read_text(encoding="utf-8")
} | {"honesty_of_status": ["benchmarks.honesty", "--endpoint", "status"]}


def run_targets(names, seed):
    """The names of those that failed."""
    failed = []
    for name in names:
        words, start = ["-m", *TARGETS[name], "--seed", str(seed)], time.perf_counter()
        print("\n## python", *words, flush=True)
        if subprocess.run([sys.executable, *words]).returncode:
            failed.append(name)
        print(f"\nThat took {time.perf_counter() - start:.0f} s.")
    return failed


def run_table(bench, rows, options):
    """A table for each interface, of which the first has the peers. Gives what failed."""
    failed, peers = [], options.peers

    def cell(place, describe, *arguments):
        start = time.perf_counter()
        try:
            return describe(*arguments)
        except Exception as error:
            traceback.print_exception(error)
            failed.append(f"{row.name} ({interface}, {place})")
            return "failed"
        finally:
            spent[place] += time.perf_counter() - start

    def usage(size):
        if size not in row.growth.sizes:
            return ""
        used = bench.measure(interface, row, size)
        seconds = used.cpu if options.cpu else used.wall
        return f"{seconds:.{2 if seconds < 1 else 1}f} s, {used.peak / 1e6:,.0f} MB"

    for interface in options.interfaces:
        sizes = ["usual"] if options.brief and interface != "command" else options.sizes
        spent = dict.fromkeys([*sizes, *["peers"] * peers], 0.0)
        title = f"{INTERFACES[interface]}: {'CPU' if options.cpu else 'wall'} time and peak memory"
        headings = [SIZES[size].heading for size in sizes]
        show_header(title, ["Command", "Usual size", *headings, *["Fastest peer"] * peers])
        for row in (row for row in rows if row.offers(interface)):
            cells = [cell(size, usage, size) for size in sizes]
            cells += [cell("peers", bench.race, row)] if peers else []
            show_row([row.label, row.growth.usual, *cells])
        costs = ", ".join(f"{place} {seconds:.0f} s" for place, seconds in spent.items())
        print(f"\nWith the making of inputs, that took: {costs}.")
        peers = False
    return failed


def main(arguments=None):
    parser = seeded_parser(__doc__, secrets.randbelow(10**6))
    parser.add_argument("commands", nargs="*", metavar="COMMAND")
    parser.add_argument("--without", nargs="+", default=(), metavar="COMMAND")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--brief", action="store_true", help="one size for Python and the web")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--cpu", action="store_true", help="CPU time, as suits a busy machine")
    parser.add_argument("--targets", nargs="*", choices=TARGETS, metavar="NAME")
    options = parser.parse_args(arguments)
    for start in (*options.commands, *options.without):
        if not any(row.name.startswith(start) for row in ROWS):
            parser.error(f"no row's name begins with {start!r}")
    print(f"Seed {options.seed}", flush=True)
    if options.targets is not None:
        failed = run_targets(options.targets or TARGETS, options.seed)
    else:
        rows = [row for row in ROWS if row.name.startswith((*options.commands,) or "")]
        rows = [row for row in rows if not row.name.startswith((*options.without,))]
        with tempfile.TemporaryDirectory() as scratch, Bench(Path(scratch), options.seed) as bench:
            failed = run_table(bench, rows, options)
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
