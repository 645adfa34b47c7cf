"""Each feature's fastest peer, and the race of the feature's own benchmark that times both."""

from dataclasses import dataclass
from pkgutil import resolve_name

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Peer:
    """`race` names a function of the seed that gives CPU seconds: ours, and then the peer's.

    It is imported only when it runs, so that no peer's library counts in our memory.
    """

    what: str
    race: str

    def ratio(self, seed):
        race = resolve_name(f"benchmarks.{self.race}")
        with threadpool_limits(1):
            ours, theirs = race(seed)
        return theirs / ours


READING = Peer("pandas, reading genes in rows", "reading:race")
MARKER = Peer("a lifelines loop", "peers_cox:univariate_cox_seconds")
SEARCH = Peer("scikit-learn, for the models of `--paper`", "table.peers:search_race")
FIT = Peer("Coxnet, for `elastic_net_cox`", "peers_models:elastic_net_seconds")
PATHWAYS = Peer("R's pathifier, by its recorded time", "peers_pathifier:pathifier_seconds")
PANEL = Peer("scikit-learn's RFE with logistic regression", "panels:race")
VALIDATE = Peer("lifelines and scikit-survival", "validation:race")
EXPLAIN = Peer("shap", "explanations:shap_race")
SIGNATURE = Peer("a lifelines loop", "explanations:signature_race")
SUBTYPES = Peer("scikit-learn's NMF", "subtypes:race")
GROUPS = Peer("a SciPy loop, for SAM", "groups:race")
ENRICH = Peer("GSEApy", "enrichment:race")
REPORTS = Peer("spaCy rules", "reports:race")
STAGING = Peer("lifelines and statsmodels", "staging:race")
NUCLEAR_FEATURES = Peer("scikit-image, for the features", "nuclear_features:race")
NUCLEI = Peer("a watershed", "nuclei:race")
TREATMENT = Peer("EconML", "table.peers:treatment_race")


def search_race(seed, pairs=5):
    import numpy as np

    import moltwin as mt
    from benchmarks.speed import sample

    mt.search(mt.simulate(30, analytes="lipid").cohort, paper=True, nested=False, cv="2x1")
    cohort = mt.simulate(missing=False, seed=seed).cohort
    return sample(cohort, pairs, np.random.default_rng(seed)).loc["all seven"]


def treatment_race(seed):
    from benchmarks.treatment import PEERS, compare

    seconds = {row["method"]: row["seconds"] for row in compare(seed, ("ihdp", 1 + seed % 10))}
    return seconds["default"], min(seconds[name] for name in PEERS)
