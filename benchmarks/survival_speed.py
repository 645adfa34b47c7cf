"""CPU time of the survival methods beside their peers', on one thread.

python -m benchmarks.survival_speed [--seed N]
"""

import warnings

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import seeded_parser, show
from benchmarks.peers_cox import univariate_cox_seconds
from benchmarks.peers_models import elastic_net_seconds, forest_seconds
from benchmarks.peers_networks import cox_nnet_seconds
from benchmarks.peers_pathifier import pathifier_seconds

RACES = {
    "Survival forest": forest_seconds,
    "Univariate Cox": univariate_cox_seconds,
    "Elastic-net path": elastic_net_seconds,
    "Pathifier": pathifier_seconds,
    "Cox-nnet": cox_nnet_seconds,
}


def main():
    seed = seeded_parser(__doc__).parse_args().seed
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        seconds = {name: race(seed) for name, race in RACES.items()}
    table = pd.DataFrame(seconds, index=["moltwin", "peer"]).T
    table["ratio"] = table["peer"] / table["moltwin"]
    show("CPU seconds", table.map("{:.3g}".format).rename_axis("method"))


if __name__ == "__main__":
    main()
