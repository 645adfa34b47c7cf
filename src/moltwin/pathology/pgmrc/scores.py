"""Precision, recall and F1 of exact matches, for a model and its dictionary baseline."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moltwin.errors import InputError, some
from moltwin.pathology.entities import Entity
from moltwin.pathology.pgmrc.annotations import Document, digest, documents_digest
from moltwin.tasks import Progress, derive_seed

if TYPE_CHECKING:
    from moltwin.pathology.pgmrc.model import EntityModel, Training

SUBSETS = ("overall", "discontinuous", "overlapping")
FEWEST_FOR_INTERVAL = 5

_RESAMPLES = 2000


@dataclass(frozen=True)
class Evaluation:
    """`table` has a row for each method on each of `SUBSETS` and each type.

    `gain` is the model's overall F1 less the dictionary's, as `estimate`, `low` and `high`.
    """

    table: pd.DataFrame
    gain: dict[str, float]
    documents: int
    queries: dict[str, str]
    training: "Training"
    notes: list[str]
    input_hashes: dict[str, str]

    def scores(self, method: str, subset: str = "overall") -> dict[str, Any]:
        rows = self.table[(self.table["method"] == method) & (self.table["subset"] == subset)]
        return {str(name): value for name, value in rows.iloc[:, 2:].to_dict("records")[0].items()}

    def summary(self) -> dict[str, Any]:
        methods = self.table["method"].unique()
        return {
            **{method: {name: self.scores(method, name) for name in SUBSETS} for method in methods},
            "f1_gain": self.gain,
            "documents": self.documents,
            "queries": self.queries,
            "training": self.training.model_dump(exclude={"texts"}),
            "notes": self.notes,
            "input_hashes": self.input_hashes,
        }


def compare(model: "EntityModel", documents: Sequence[Document], progress: Progress) -> Evaluation:
    trained_on = set(model.training.texts)
    new = [document for document in documents if digest(document.text.split()) not in trained_on]
    if not any(document.entities for document in new):
        raise InputError(
            "The model was trained on these texts, so its scores would flatter it. Give annotated "
            "texts that were kept out of training."
        )
    types = sorted({entity.type for document in new for entity in document.entities})
    strange = [kind for kind in types if kind not in model.types]
    if strange == types:
        raise InputError(
            f"The texts mark {some(types)}, but the model finds {some(model.types)}. Give "
            "annotations with the model's types."
        )
    notes = []
    if len(new) < len(documents):
        notes.append(f"Texts left out because they were in training: {len(documents) - len(new)}.")
    if strange:
        notes.append(f"The model was not trained to find {some(strange)}. These count as missed.")
    found = []
    with progress.stage("Reading", sum(len(document.text) for document in new)) as advance:
        for document in new:
            found += model.find([document.text])
            advance(len(document.text))
    answers = {"pgmrc": found, "dictionary": model.dictionary.find([d.text for d in new])}
    tallies = {
        method: [tally(d.entities, given) for d, given in zip(new, answer, strict=True)]
        for method, answer in answers.items()
    }
    subsets = [*SUBSETS, *(f"type {kind}" for kind in sorted({*types, *model.types}))]
    totals = {method: sum(counts, Counter()) for method, counts in tallies.items()}
    rows = [
        {"subset": subset, "method": method, **_scores(total, subset)}
        for subset in subsets
        for method, total in totals.items()
    ]
    hashes = {"training": model.training.fingerprint, "annotations": documents_digest(new)}
    table, gain = pd.DataFrame(rows), _gain(tallies)
    return Evaluation(table, gain, len(new), model.queries, model.training, notes, hashes)


def tally(marked: Collection[Entity], found: Collection[Entity]) -> Counter[tuple[str, str]]:
    """One text's counts by subset. Whether an entity overlaps is judged within its own side."""
    counts: Counter[tuple[str, str]] = Counter()
    sides = ((marked, set(found), "annotated", "recalled"), (found, set(marked), "found", "right"))
    for side, other, every, matched in sides:
        for entity, subset in _subsets(side):
            counts[subset, every] += 1
            counts[subset, matched] += entity in other
    return counts


def _subsets(entities: Collection[Entity]) -> Iterator[tuple[Entity, str]]:
    covered = Counter(at for entity in entities for span in entity.spans for at in range(*span))
    for entity in entities:
        yield entity, "overall"
        yield entity, f"type {entity.type}"
        if len(entity.spans) > 1:
            yield entity, "discontinuous"
        if any(covered[at] > 1 for span in entity.spans for at in range(*span)):
            yield entity, "overlapping"


def _scores(counts: Counter[tuple[str, str]], subset: str) -> dict[str, float]:
    annotated, found = counts[subset, "annotated"], counts[subset, "found"]
    precision = counts[subset, "right"] / found if found else np.nan
    recall = counts[subset, "recalled"] / annotated if annotated else np.nan
    f1 = 0.0 if annotated or found else np.nan
    if precision > 0 and recall > 0:
        f1 = 2 * precision * recall / (precision + recall)
    return {
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "annotated": annotated,
        "found": found,
    }


def _gain(tallies: Mapping[str, Sequence[Counter[tuple[str, str]]]]) -> dict[str, float]:
    """With a 95% interval from resampling whole texts, the same ones for both methods."""
    names = ("right", "annotated", "found")
    counts = np.array([[[c["overall", n] for n in names] for c in t] for t in tallies.values()])

    def difference(chosen: Any) -> float:
        right, annotated, found = counts[:, chosen].sum(axis=1).T
        model, dictionary = 2 * right / np.maximum(annotated + found, 1)
        return float(model - dictionary)

    n, low, high = counts.shape[1], np.nan, np.nan
    if n >= FEWEST_FOR_INTERVAL:
        generator = np.random.default_rng(derive_seed(0, "entity scores"))
        draws = [difference(generator.integers(n, size=n)) for _ in range(_RESAMPLES)]
        low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return {"estimate": difference(slice(None)), "low": low, "high": high}
