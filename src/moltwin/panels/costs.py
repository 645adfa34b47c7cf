"""Cost against performance: which assays are worth ordering."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.cohort import CLINICAL
from moltwin.cohort.names import resolve
from moltwin.cohort.question import listed
from moltwin.cohort.resampling import Plan, Split
from moltwin.errors import InputError, some
from moltwin.panels.guide import ROUTES
from moltwin.panels.terms import Catalogue, Column
from moltwin.panels.training import Trainer, cost_of
from moltwin.prognosis.grid import Assessment
from moltwin.prognosis.problem import Combination
from moltwin.stats.intervals import metric_intervals, paired_difference
from moltwin.tasks import Runner, Task

Costs = str | Mapping[str, float] | None

_MOST_EXHAUSTIVE = 4


@dataclass(frozen=True)
class Prices:
    """Per patient: for ordering each analyte's assay at all, and for each feature measured."""

    assay: dict[str, float]
    feature: dict[str, float]

    @classmethod
    def of(cls, assay: Costs, feature: Costs, used: Combination, known: list[str]) -> Self | None:
        prices = cls(_parsed("--cost", assay, known), _parsed("--feature-cost", feature, known))
        if not (priced := {*prices.assay, *prices.feature}):
            return None
        if unpriced := [name for name in used if name not in (*priced, CLINICAL)]:
            raise InputError(
                f"--cost has no price for {some(unpriced)}. Give each one, with 0 for an assay "
                "that is done anyway, or leave it out of --analytes."
            )
        return prices

    def total(self, analytes: Sequence[str], columns: Sequence[Column]) -> float:
        each = sum(self.feature.get(name, 0.0) for name, _ in columns)
        return float(sum(self.assay.get(name, 0.0) for name in analytes) + each)


def _parsed(option: str, costs: Costs, known: list[str]) -> dict[str, float]:
    pairs = (
        costs.items()
        if isinstance(costs, Mapping)
        else (t.rpartition("=")[::2] for t in listed(costs))
    )
    prices: dict[str, float] = {}
    for name, text in pairs:
        price = float(pd.to_numeric(str(text), errors="coerce"))
        if not (name and 0 <= price < np.inf):
            raise InputError(
                f"{option} has {f'{name}={text}'.lstrip('=')!r}. Write prices of zero or more, "
                "with no currency sign or thousands separator, such as rna=300,protein=85.5."
            )
        if prices.setdefault(resolve("analyte", name.strip(), known, option), price) != price:
            raise InputError(f"{option} gives {name!r} two prices. Give one.")
    return prices


@dataclass(frozen=True)
class _Batch:
    plan: Plan | None
    split: Split | None
    route: int
    sizes: tuple[int, ...]
    combinations: list[Combination]


def _score(catalogue: Catalogue, batch: _Batch) -> Floats:
    """Combinations x sizes x held-out patients; with no split, x the columns of each analyte."""
    trainer, route = Trainer(catalogue, batch.plan, batch.split), ROUTES[batch.route]
    fits = [trainer.fits(route, analytes, batch.sizes) for analytes in batch.combinations]
    if batch.split:
        return np.array([trainer.scores(route, own) for own in fits])
    owner = np.array([catalogue.analytes.index(name) for name, _ in catalogue.columns])
    terms, width = trainer.terms(route), len(catalogue.analytes)
    return np.array(
        [[np.bincount(owner[terms.measured(f.used)], minlength=width) for f in own] for own in fits]
    )


@dataclass(eq=False)
class Shopping:
    """Panels from some of the analytes, cross-validated. The first of `sizes` compares assays."""

    catalogue: Catalogue
    prices: Prices
    assessment: Assessment
    metric: str
    route: int
    sizes: tuple[int, ...]
    runner: Runner
    _scores: dict[Combination, Floats] = field(default_factory=dict)
    _counts: dict[Combination, Floats] = field(default_factory=dict)

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The front, and the gain from each assay at each step of ordering the best value next."""
        catalogue, prices = self.catalogue, self.prices
        needed = {catalogue.columns[place][0] for place in np.flatnonzero(catalogue.forced)}
        left = [
            name
            for name in catalogue.analytes
            if name not in needed and (prices.assay.get(name) or prices.feature.get(name))
        ]
        having = tuple(name for name in catalogue.analytes if name not in left)
        deepest = len(left) if len(left) <= _MOST_EXHAUSTIVE else 1
        extras = [extra for n in range(deepest + 1) for extra in combinations(left, n)]
        self._run([self._with(having, *extra) for extra in extras])
        rows: list[dict[str, object]] = []
        for step in range(1, len(left) + 1):
            self._run([self._with(having, name) for name in left])
            offers = sorted((self._offer(having, name) for name in left), key=lambda row: -row[0])
            rows += [{"step": step, **row, "best_value": row is offers[0][1]} for _, row in offers]
            best = str(offers[0][1]["assay"])
            having, left = self._with(having, best), [name for name in left if name != best]
        columns = ["step", "having", "assay", "added_cost", "gain", "low", "high", "best_value"]
        return self._front(), pd.DataFrame(rows, columns=columns)

    def _with(self, having: Combination, *added: str) -> Combination:
        return tuple(name for name in self.catalogue.analytes if name in (*having, *added))

    def _run(self, wanted: list[Combination]) -> None:
        if not (new := [analytes for analytes in wanted if analytes not in self._scores]):
            return
        rising, plan = tuple(sorted(self.sizes)), self.assessment.plan
        tasks = [
            Task(
                f"costs/{split}/{self.route}/{rising}/{new}",
                _Batch(plan, split, self.route, rising, new),
                cost_of(self.catalogue) * len(new) / 4,
            )
            for split in (None, *self.assessment.fits)
        ]
        counts, *folds = self.runner.map_resumable(_score, self.catalogue, tasks, "Pricing")
        order = np.searchsorted(rising, self.sizes)
        self._counts.update(zip(new, counts[:, order], strict=True))
        self._scores.update(zip(new, np.concatenate(folds, axis=-1)[:, order], strict=True))

    def _costs(self, analytes: Combination) -> Floats:
        each = [self.prices.feature.get(name, 0.0) for name in self.catalogue.analytes]
        costs: Floats = self._counts[analytes] @ np.array(each) + self.prices.total(analytes, [])
        return costs

    def _offer(self, having: Combination, name: str) -> tuple[float, dict[str, object]]:
        """Its gain for the money, or its loss, and its row."""
        more = self._with(having, name)
        first, second = self._scores[more][0], self._scores[having][0]
        gain = paired_difference(self.metric, first, second, self.assessment.held_out)
        added = float(self._costs(more)[0] - self._costs(having)[0])
        value = gain.estimate / max(added, 1e-9) if gain.estimate > 0 else gain.estimate
        row = {"having": "+".join(having), "assay": name, "added_cost": added}
        return value, {**row, "gain": gain.estimate, **asdict(gain)}

    def _front(self) -> pd.DataFrame:
        parts = []
        for analytes, scores in self._scores.items():
            own = metric_intervals(self.metric, scores, self.assessment.held_out)
            part = pd.DataFrame(own, columns=[self.metric, "low", "high"])
            sizes = self._counts[analytes].sum(axis=1)
            about = {"analytes": "+".join(analytes), "size": sizes, "cost": self._costs(analytes)}
            parts.append(pd.DataFrame(about).join(part).drop_duplicates("size"))
        table = pd.concat(parts).sort_values(
            ["cost", self.metric], ascending=[True, False], ignore_index=True
        )
        best_cheaper = table[self.metric].cummax().shift(fill_value=-np.inf)
        return table.assign(on_front=table[self.metric] > best_cheaper)
