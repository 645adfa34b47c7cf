"""PGMRC trained on CRAFT and scored on its test articles, beside a dictionary.

python -m benchmarks.pgmrc [--steps N] [--minutes N] [--split dev|test] [--out DIR] [--seed N]

It takes about 40 minutes on one thread. With --out, a run that was stopped resumes.
"""

import tempfile
import time

import torch

from benchmarks.common import DATA, seeded_parser, show
from moltwin.pathology import pgmrc
from moltwin.tasks import TerminalProgress

CRAFT = DATA / "reports" / "craft"
QUERIES = {
    "UBERON": "anatomy",
    "CL": "cell type",
    "GO_BP": "biological process",
    "GO_CC": "cell part",
}


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--steps", type=int, default=3500)
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--out")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as temporary:
        model = pgmrc.train(
            CRAFT / "train.jsonl",
            options.out or temporary,
            queries=QUERIES,
            steps=options.steps,
            minutes=options.minutes,
            seed=options.seed,
            progress=TerminalProgress(),
        )
    began = time.process_time()
    result = pgmrc.evaluate(model, CRAFT / f"{options.split}.jsonl")
    seconds, training = time.process_time() - began, model.training
    show(f"Exact matches on CRAFT {options.split}", result.table.round(3).set_index("subset"))
    gain = "{estimate:+.3f} ({low:+.3f} to {high:+.3f})".format(**result.gain)
    print(f"\nF1 less the dictionary's: {gain}; target: above 0")
    print(
        f"Training {training.base}: {training.steps} steps, {training.passes:.1f} passes, "
        f"{training.cpu_seconds / 60:.1f} CPU minutes ({training.device})"
    )
    print(f"Scoring {result.documents} articles: {seconds:.0f} CPU seconds")


if __name__ == "__main__":
    main()
