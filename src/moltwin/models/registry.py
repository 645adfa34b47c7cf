"""The models that `--models` can name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from moltwin.cohort.names import resolve
from moltwin.cohort.question import listed
from moltwin.errors import InputError, some
from moltwin.models.base import Estimator
from moltwin.models.elimination import RFEForest, RFELogistic
from moltwin.models.forest import RandomForest
from moltwin.models.lasso import L1SVM, L1Forest, L1Network
from moltwin.models.linear import BlockRidge, LinearSVM, PCALogistic, RidgeLogistic
from moltwin.models.survival.cox_boost import CoxBoost
from moltwin.models.survival.cox_nnet import CoxNnet, TwoStageCoxNnet
from moltwin.models.survival.deepprog import DeepProg
from moltwin.models.survival.forest import SurvivalForest
from moltwin.models.survival.fusion import LateFusion
from moltwin.models.survival.penalised import ElasticNetCox, LassoCox, MCPCox
from moltwin.models.survival.priority import PriorityLasso
from moltwin.models.survival.ridge import RidgeCox


@dataclass(frozen=True)
class ModelSpec:
    """A model's entry in the registry.

    Parameters
    ----------
    label
        Its name in reports.
    cost
        Rough milliseconds per fit at the paper's size. It sizes tasks, and never affects results.
    sets
        The sets that it belongs to, besides `all`.
    outcome
        The kind of outcome that it learns: `binary` or `survival`.
    growth
        The power of the number of patients by which `cost` grows.
    """

    name: str
    label: str
    build: Callable[[], Estimator]
    cost: float = 10.0
    sets: tuple[str, ...] = ()
    outcome: str = "binary"
    growth: float = 1.7


DEFAULT_MODELS = {"binary": "block_ridge", "survival": "fusion"}
_REMEDIES = {
    "binary": "predicts yes-or-no outcomes. Add --endpoint status, or a horizon such as 24m",
    "survival": "predicts the time to an event. Add --endpoint survival",
}
MODEL_SETS = ("fast", "paper", "all")

# In order of preference where scores tie.
MODELS: dict[str, ModelSpec] = {}


def register_model(spec: ModelSpec) -> None:
    if spec.name in MODELS or spec.name in MODEL_SETS:
        raise InputError(f"The model name {spec.name!r} is taken. Choose another.")
    MODELS[spec.name] = spec


def kinds_named(names: str | Sequence[str] | None) -> set[str]:
    """The kinds of outcome of the models that are named singly."""
    return {MODELS[name].outcome for name in _resolved(names) if name in MODELS}


def _resolved(names: str | Sequence[str] | None) -> list[str]:
    return [resolve("model", name, [*MODELS, *MODEL_SETS]) for name in listed(names)]


def choose_models(names: str | Sequence[str], outcome: str) -> tuple[str, ...]:
    """The models and sets of models that `names` stands for, in the registry's order."""
    suitable = {name: spec for name, spec in MODELS.items() if spec.outcome == outcome}
    asked = _resolved(names)
    if not asked:
        raise InputError("--models is empty. Name a model, or one of fast, paper and all.")
    for name in asked:
        if name in MODELS and name not in suitable:
            remedy = _REMEDIES[MODELS[name].outcome]
            raise InputError(f"The model {name!r} {remedy}, or choose from {some(suitable, 20)}.")
    return tuple(name for name, spec in suitable.items() if {name, "all", *spec.sets} & {*asked})


for _spec in (
    ModelSpec("block_ridge", "analyte-balanced ridge regression", BlockRidge, 0.1, ("fast",)),
    ModelSpec("ridge_logistic", "ridge logistic regression", RidgeLogistic, 0.1, ("fast",)),
    ModelSpec("svm", "linear SVM", LinearSVM, 0.1, ("fast", "paper")),
    ModelSpec("pca_logistic", "PCA + logistic regression", PCALogistic, 0.4, ("fast", "paper")),
    ModelSpec("random_forest", "random forest", RandomForest, 1.5),
    ModelSpec("l1_svm", "L1 SVM", L1SVM, 3, ("paper",)),
    ModelSpec("l1_forest", "L1 selection + random forest", L1Forest, 1, ("paper",)),
    ModelSpec("l1_mlp", "L1 selection + neural network", L1Network, 20, ("paper",)),
    ModelSpec("rfe_logistic", "RFE logistic regression", RFELogistic, 6, ("paper",)),
    ModelSpec("rfe_forest", "RFE random forest", RFEForest, 35, ("paper",)),
):
    register_model(_spec)
for _spec in (
    ModelSpec("fusion", "late fusion", LateFusion, 0.3, ("fast",), growth=0.8),
    ModelSpec("ridge_cox", "ridge Cox regression", RidgeCox, 4),
    ModelSpec("lasso_cox", "lasso Cox regression", LassoCox, 10),
    ModelSpec("elastic_net_cox", "elastic-net Cox regression", ElasticNetCox, 10),
    ModelSpec("mcp_cox", "MCP Cox regression", MCPCox, 10),
    ModelSpec("priority_lasso", "priority-lasso", PriorityLasso, 40),
    ModelSpec("cox_boost", "componentwise Cox boosting", CoxBoost, 15),
    ModelSpec("survival_forest", "random survival forest", SurvivalForest, 8),
    ModelSpec("cox_nnet", "Cox-nnet", CoxNnet, 25, ("paper",)),
    ModelSpec("two_stage_cox_nnet", "two-stage Cox-nnet", TwoStageCoxNnet, 140, ("paper",)),
    ModelSpec("deepprog", "DeepProg", DeepProg, 130, ("paper",)),
    ModelSpec("stacked_deepprog", "stacked DeepProg", partial(DeepProg, stacked=True), 280),
):
    register_model(replace(_spec, outcome="survival"))
