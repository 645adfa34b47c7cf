"""Every analysis that a step can name, with its options. They are the commands' own words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_type_hints

from moltwin.cohort import Question
from moltwin.readers.tables import table_name
from moltwin.workflow import description, extraction, genes, prediction
from moltwin.workflow.prediction import MODEL
from moltwin.workflow.work import Done


@dataclass(frozen=True)
class File:
    """An option that names a file or folder. In a study, it may name a step that makes one.

    `made_by` gives, for each analysis that will do, the file in its folder. Text that is no file
    stands for itself if `or_name` accepts it, as a column or a collection of gene sets does.
    """

    made_by: Mapping[str, str] | None = None
    several: bool = False
    or_name: Callable[[str], bool] | None = None
    is_cohort: bool = False


@dataclass(frozen=True)
class Analysis:
    """`options` gives each option's type, or a `File`.

    The first of `figures` that it draws stands for it on a study's page. `reads_cohort` tells
    from its options whether it needs a cohort, where that is optional.
    """

    title: str
    function: Callable[..., Done]
    options: Mapping[str, Any]
    needs: tuple[str, ...] = ()
    cohorts: Literal["one", "several", "optional", "none"] = "one"
    figures: tuple[str, ...] = ()
    reads_cohort: Callable[[Mapping[str, Any]], bool] = lambda _: True

    @property
    def files(self) -> dict[str, File]:
        return {key: kind for key, kind in self.options.items() if isinstance(kind, File)}


_QUESTION = get_type_hints(Question)
_Names = str | list[str]
_Prices = str | dict[str, float]


def _asks(*names: str) -> dict[str, Any]:
    return {name: _QUESTION[name] for name in names}


def _is_a_collection(text: str) -> bool:
    from moltwin.downloads.collections import collection_named  # slow to import

    return collection_named(text) is not None


def _may_be_a_column(text: str) -> bool:
    return table_name(Path(text)) is None and not text.lower().endswith(".mtw")


_OUTCOME = _asks(
    "endpoint", "time", "event", "time_unit", "start", "date_order", "outcome", "positive",
    "where", "landmark",
)  # fmt: skip
_SEED = {"seed": int}
_ALL = _QUESTION | _SEED
_DESCRIBING = _OUTCOME | _asks("analytes", "include", "exclude") | _SEED

_RISK_MODELS = dict.fromkeys(("search", "panel", "fit", "recalibrate"), MODEL)
_FILE, _RISK_MODEL = File(), File(_RISK_MODELS)
_ANY_MODEL = File(_RISK_MODELS | {"treatment": MODEL})
_COHORTS = File(several=True, is_cohort=True)
_SIGNATURE = {"signature derive": "signature.gmt"}
_GENE_SETS = File(_SIGNATURE, or_name=_is_a_collection)
_SCORED = {"pathways": _GENE_SETS, "pathways_from": str}
_FITTING = _ALL | _SCORED | {"subtypes": _Names, "shared_with": _COHORTS}
_JUDGING = {"marker": str, "lower_is_worse": bool, "by": _Names, "horizon": float}
_ARMS = {"arm": str, "randomised": bool, "treated": _Names, "control": _Names}
_GROUPS = _DESCRIBING | {"gene_sets": _GENE_SETS, "gene_list": _FILE, "survival_where": str}

# fmt: off
ANALYSES = {
    "inspect": Analysis(
        "Quality of the data", description.inspect, _ALL | {"paper": bool}, figures=("coverage",)
    ),
    "marker": Analysis(
        "Markers of survival", description.marker,
        _ALL | _SCORED | {"feature": str, "quantiles": str | list[float]},
        figures=("curves", "volcano"),
    ),
    "search": Analysis(
        "What predicts the outcome", prediction.search,
        _FITTING | {
            "models": _Names, "cv": str, "metric": str, "paper": bool, "nested": bool,
            "complete_cases": bool, "permutations": int, "gene_sets": _GENE_SETS,
        },
        cohorts="several", figures=("headline",),
    ),
    "fit": Analysis("One model", prediction.fit, _FITTING | {"model": str}, cohorts="several"),
    "panel": Analysis(
        "A small panel", prediction.panel,
        _ALL | {
            "max_size": int, "rule": str, "force": _Names, "only": str, "cost": _Prices,
            "feature_cost": _Prices, "cv": str, "shared_with": _COHORTS,
        },
        cohorts="several", figures=("elimination",),
    ),
    "validate": Analysis(
        "Validation in other patients", prediction.validate,
        _DESCRIBING | _asks("baseline") | _JUDGING | _ARMS
        | {"model": _ANY_MODEL, "impute_absent": bool},
        needs=("model",), cohorts="several", figures=("risk_groups", "effect_curve"),
    ),
    "cross-validate": Analysis(
        "Validation site by site", prediction.cross_validate,
        _ALL | _JUDGING | {"site": str, "model": str}, cohorts="several", figures=("forest",),
    ),
    "recalibrate": Analysis(
        "A recalibrated model", prediction.recalibrate,
        _OUTCOME | _asks("analytes")
        | {"model": _RISK_MODEL, "keep_slope": bool, "impute_absent": bool},
        needs=("model",), cohorts="several",
    ),
    "explain": Analysis(
        "What drives each patient's risk", prediction.explain,
        _asks("analytes", "where")
        | {"model": _ANY_MODEL, "patient": _Names, "impute_absent": bool},
        needs=("model",), figures=("features",),
    ),
    "card": Analysis(
        "Model card", prediction.card,
        {
            "model": _RISK_MODEL,
            "validation": File(
                dict.fromkeys(("validate", "cross-validate"), "summary.json"), several=True
            ),
        },
        needs=("model",), cohorts="none",
    ),
    "treatment": Analysis(
        "Who gains from treatment", prediction.treatment,
        _DESCRIBING | _asks("batch") | _ARMS
        | {"covariates": _Names, "better": str, "horizon": float, "method": str},
        needs=("arm",), figures=("effect_curve",),
    ),
    "subtypes": Analysis(
        "Molecular subtypes", description.subtypes,
        _GROUPS | {
            "analyte": _Names, "method": str, "ranks": str | list[int], "k": int, "runs": int,
            "max_features": int, "labels": str, "replicate": _COHORTS,
        },
        figures=("survival", "consensus"),
    ),
    "groups": Analysis(
        "What sets groups apart", description.groups,
        _GROUPS | {
            "by": File(_RISK_MODELS | {"subtypes": MODEL}, or_name=_may_be_a_column),
            "analyte": str, "clustered_on": _Names, "compare": _Names,
        },
        needs=("by",), figures=("survival",),
    ),
    "staging fit": Analysis(
        "A staging system", description.staging_fit,
        {key: kind for key, kind in _DESCRIBING.items() if key != "outcome"} | {
            "features": _Names, "keep": _Names, "column": dict[str, str], "edition": int,
            "stages": int, "by": _Names, "cv": str,
        },
        figures=("gains",),
    ),
    "signature derive": Analysis(
        "A gene signature", genes.signature_derive,
        _ALL | {"analyte": str, "max_size": int, "model": str, "paper": bool}, figures=("genes",),
    ),
    "signature score": Analysis(
        "A gene signature, tested", genes.signature_score,
        _ALL | {"genes": File(_SIGNATURE), "down": _FILE, "analyte": str, "random": int},
        needs=("genes",),
    ),
    "enrich": Analysis(
        "Gene sets that stand out", genes.enrich,
        _OUTCOME | _SEED | {
            "gene_sets": _GENE_SETS, "ranking": _FILE, "score": str, "genes": _FILE,
            "model": _RISK_MODEL, "top": int, "background": _FILE, "analyte": str,
            "min_size": int, "max_size": int, "permutations": int,
        },
        needs=("gene_sets",), cohorts="optional", figures=("gene_sets",),
        reads_cohort=lambda given: not given.keys() & {"ranking", "background"},
    ),
    "correlate": Analysis(
        "Correlations between analytes", genes.correlate,
        _asks("where") | {
            "first": str, "second": str, "features": _Names, "model": _RISK_MODEL, "top": int,
            "gene_sets": _GENE_SETS, "fdr": float,
        },
        needs=("first", "second"), figures=("correlations",),
    ),
    "pathways": Analysis(
        "Pathway scores", genes.pathways,
        _asks("where") | _SEED | {
            "gene_sets": _GENE_SETS, "analyte": str, "scale": str, "refits": int,
        },
        needs=("gene_sets",), figures=("heatmap",),
    ),
    "reports extract": Analysis(
        "Findings in pathology reports", extraction.reports_extract,
        {"files": File(several=True), "corrections": _FILE, "model": _FILE, "mor_model": _FILE},
        needs=("files",), cohorts="none",
    ),
    "slides features": Analysis(
        "Nuclei on the slides", extraction.slides_features,
        _SEED | {
            "mpp": float, "pattern": str, "classes": _Names, "tiles": str, "stain_matching": str,
            "by": _Names, "qupath": bool,
        } | dict.fromkeys((
            "folder", "manifest", "regions", "stain_reference", "nuclei", "nuclei_network",
            "tumour_masks", "tumour_network",
        ), _FILE),
        needs=("folder",), cohorts="optional", reads_cohort=lambda given: "by" in given,
    ),
}
# fmt: on
