"""A small model file for each stored class. One that loads must also predict, or refuse."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

import moltwin as mt
from moltwin.benefit import paper
from moltwin.benefit.overlap import Limit
from moltwin.benefit.setting import InAverageSetting
from moltwin.benefit.trial import Trial
from moltwin.models.network import NetworkRule
from moltwin.models.survival.nnet_rule import Layer, NnetRule
from tests.conftest import cohort_of, planted_tables
from tests.fuzz.corpus import Target, saved


@cache
def cohort():
    tables, rng = planted_tables(80), np.random.default_rng(0)
    clinical, rna = tables["clinical"], tables["rna"]
    clinical["arm"], clinical["batch"] = [0, 1] * 40, ["a"] * 40 + ["b"] * 40
    clinical["t"], clinical["n"] = rng.choice(["T1", "T2", "T3"], 80), rng.choice(["N0", "N1"], 80)
    clinical["lvi"] = np.where(rna["gene0"] > 0, "present", "absent")
    clinical["response"] = 3 * clinical["arm"] * np.sign(clinical["age"] - 62) + rna["gene9"]
    rna.iloc[::2, 10:30] += 3
    tables["rna"] = (2 ** (rna + np.linspace(4, 10, 70))).round()
    species = ["PC(16:0/18:1)", "PC(18:0/18:1)", "PE(16:0/18:1)", "PE(18:0/20:4)"]
    tables["lipid"] = pd.DataFrame(rng.lognormal(size=(80, 4)), rna.index, species)
    return cohort_of(tables)


@cache
def new_patients():
    return cohort().take(cohort().patients[8:12])


def _use(explain, folder):
    model = mt.load(folder / "a.mtw")
    assert len(model.predict(new_patients())) == 4
    assert repr(model)
    if explain:  # its own kernels walk the trees
        mt.explain(model, new_patients(), patients="P011")


def _risk(model, analytes="clinical,protein", **question):
    return mt.fit(cohort(), model=model, analytes=analytes, **question)


def _derived():
    sets = {"a": [f"gene{k}" for k in range(6)]}
    derived = mt.with_subtypes(mt.with_pathways(cohort(), sets, "rna"), "rna")
    derived = derived.with_derived("pcs", mt.PrincipalComponents("rna", 2))
    derived = derived.with_derived("nodes", mt.HiddenNodes("protein", 0.1, 2))
    return mt.fit(derived, model="ridge_cox", analytes=[*derived.derived])


def _with_network(survival):
    """Random weights, since training is slow."""
    model, random = _risk("ridge_cox", "protein"), np.random.default_rng(0).random
    columns, n = model.rule.columns, len(model.rule.columns)
    if survival:
        first, second = Layer(random((n, 3)), random(3)), Layer(random((3, 2)), random(2))
        return replace(model, rule=NnetRule(columns, [first], second, random(2), random(n)))
    weights = [random(shape, np.float32) for shape in ((n, 3), (3, 1))]
    biases = [random(size, np.float32) for size in (3, 1)]
    return replace(model, rule=NetworkRule(columns, weights, biases, random(n)))


@cache
def _treatment():
    options = {"outcome": "response", "covariates": "age,sex", "randomised": True}
    model = mt.treatment(cohort(), arm="arm", **options).model
    return replace(model, overlap=replace(model.overlap, limits=[Limit(0, 2.0, True, 1)]))


def _a_step():
    model, clinical = _treatment(), cohort().clinical
    arm, y = clinical["arm"].to_numpy(bool), clinical["response"].to_numpy()
    x = model.covariates.read(cohort())[0]
    trial = Trial(np.hstack([x[::-1, :1], x]), arm, y, "continuous", True, True)
    rule = paper.learn(trial, folds=2, repeats=1)
    return replace(model, rule=InAverageSetting.of(rule, trial.x, 1))


def _target(name):
    return Target(saved("a.mtw", MODELS[name]().save), partial(_use, "forest" in name), 2)


MODELS = {
    "fusion": lambda: _risk("fusion", "clinical,rna,lipid", batch="batch"),
    "forest": lambda: _risk("random_forest", endpoint="status"),
    "network": lambda: _with_network(survival=False),
    "survival forest": lambda: _risk("survival_forest"),
    "cox-nnet": lambda: _with_network(survival=True),
    "deepprog": lambda: _risk("deepprog", "rna"),
    "derived": _derived,
    "subtypes": lambda: mt.subtypes(cohort(), ["rna", "protein"], ranks=[2], k=2, runs=10).model,
    "staging": lambda: mt.fit_staging(cohort(), keep="lvi", edition=8, stages=3, cv="2x1").model,
    "treatment": _treatment,
    "a-step": _a_step,
}
TARGETS = {f"model, {name}": partial(_target, name) for name in MODELS}
