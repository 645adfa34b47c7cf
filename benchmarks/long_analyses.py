"""Every analysis that uses the runner, on small planted data, as a function of the runner."""

import io
import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
from PIL import Image
from skimage.draw import disk

import moltwin as mt
from benchmarks.staging import resected
from moltwin.tasks import digest


def planted(seed, n=90):
    """Three subtypes in RNA, which set the hazard; a randomised arm; and two sites."""
    rng = np.random.default_rng(seed)
    ids, kind = pd.Index([f"P{i}" for i in range(n)], name="patient_id"), np.arange(n) % 3
    rna = 6 + rng.normal(size=(n, 120)) + 3 * (np.arange(120) // 20 == kind[:, None])
    death, contact = 30 * rng.exponential(size=n) * np.exp(-kind), rng.uniform(20, 60, n)
    clinical = {
        "os_months": np.minimum(death, contact) + 0.1,
        "os_event": (death < contact).astype(int),
        "age": rng.integers(40, 85, n),
        "kind": np.array(["a", "b", "c"])[kind],
        "site": np.where(np.arange(n) < n / 2, "north", "south"),
        "arm": rng.integers(0, 2, n),
    }
    analytes = {
        "rna": pd.DataFrame(rna, ids).add_prefix("G"),
        "protein": pd.DataFrame(rng.normal(size=(n, 10)) + kind[:, None], ids).add_prefix("Q"),
    }
    return mt.Cohort(pd.DataFrame(clinical, ids), analytes)


def draw_slides(folder, seed):
    rng = np.random.default_rng(seed)
    folder.mkdir(exist_ok=True)
    for name in ("P1", "P2", "P3"):
        rgb = rng.normal((225, 150, 200), 12, (320, 320, 3))
        for centre in np.mgrid[30:300:52, 30:300:52].reshape(2, -1).T:
            rgb[disk(centre, rng.uniform(11, 16))] -= (130, 100, 60)
        Image.fromarray(rgb.clip(0, 255).astype(np.uint8)).save(folder / f"{name}.png")
    return folder


def analyses(seed, scratch):
    cohort, other = planted(seed), planted(seed + 1)
    sets = {f"set{at}": [f"G{at + gene}" for gene in range(20)] for at in range(0, 101, 20)}
    slides, resections = draw_slides(scratch / "slides", seed), resected(300, seed, lvi=0.7)
    forest = {"endpoint": "status", "model": "l1_forest"}
    arms = {"arm": "arm", "randomised": True, "covariates": "age,kind"}
    return {
        "search": lambda r: mt.search(cohort, cv="3x1", permutations=3, runner=r),
        "fit": lambda r: mt.fit(cohort, runner=r),
        "panel": lambda r: mt.panel(cohort, max_size=5, cv="3x1", runner=r),
        "subtypes": lambda r: mt.subtypes(cohort, "rna", ranks="2-3", runs=10, runner=r),
        "slides": lambda r: mt.slide_features(slides, mpp=0.25, runner=r),
        "treatment": lambda r: mt.treatment(cohort, **arms, runner=r),
        "a-step": lambda r: mt.treatment(cohort, **arms, method="a-step", runner=r),
        "pathways": lambda r: mt.pathway_scores(cohort, sets, runner=r),
        "groups": lambda r: mt.describe_groups(cohort, "kind", gene_sets=sets, runner=r),
        "enrich": lambda r: mt.enrich(cohort, gene_sets=sets, runner=r),
        "signature": lambda r: mt.score_signature(sets, cohort, runner=r),
        "marker": lambda r: mt.marker(cohort, runner=r),
        "correlate": lambda r: mt.correlate(cohort, "rna", "protein", runner=r),
        "staging fit": lambda r: mt.fit_staging(mt.Cohort(resections), runner=r),
        "cross-validate": lambda r: mt.validate_by_site(cohort, "site", runner=r),
        "validate": lambda r: mt.validate(
            mt.fit(cohort), {"one": other, "two": planted(seed + 2, 80)}, runner=r
        ),
        "explain": lambda r: mt.explain(mt.fit(cohort, **forest), other, runner=r),
    }


def content(result):
    """A digest of every bit of each field."""
    return {field.name: digest(getattr(result, field.name)) for field in fields(result)}


class _NumbersApart(pickle.Pickler):
    def __init__(self, result):
        self.rest, self.numbers = io.BytesIO(), [np.zeros(1)]
        super().__init__(self.rest)
        self.fast = True  # equal parts need not be one object
        self.dump(result)

    def persistent_id(self, part):
        if not isinstance(part, float | np.ndarray | np.floating):
            return None
        if np.asarray(part).dtype.kind != "f":
            return digest(part)
        self.numbers.append(np.ravel(part))
        return str(np.shape(part))


def agree(first, second):
    """Equal but for rounding, which depends on the kernels that a process has loaded before."""
    one, two = _NumbersApart(first), _NumbersApart(second)
    return one.rest.getvalue() == two.rest.getvalue() and np.allclose(
        np.concatenate(one.numbers), np.concatenate(two.numbers), 1e-9, 1e-12, equal_nan=True
    )
