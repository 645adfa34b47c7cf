"""Features that could be measured in a marker's place. Outcomes play no part."""

from dataclasses import replace

import numpy as np
import pandas as pd

from moltwin.arrays import Singles
from moltwin.kernels.ranks import unit_ranks
from moltwin.panels.terms import Catalogue, Column
from moltwin.prepare.preparation import prepare, training_of

LEAST_CORRELATION, MOST_STAND_INS = 0.6, 3
_SURE = 4.5  # standard errors, which the luckiest of some thousands of features seldom reaches


def stand_in_table(catalogue: Catalogue, markers: list[Column]) -> pd.DataFrame:
    """Each marker's closest features outside the panel, by Spearman's correlation."""
    present = catalogue.problem.present
    blocks = {name: _ranks(catalogue, name) for name in catalogue.analytes if markers}
    rows = []
    for marker in markers:
        names, ranks = blocks[marker[0]]
        if marker[1] not in names:
            continue
        own, close = ranks[names.index(marker[1])], []
        for analyte, (others, values) in blocks.items():
            both = present[marker[0]] & present[analyte]
            if both.sum() <= 3 or not own[both].std():
                continue
            unit = np.where(both, own - own[both].mean(), 0) / own[both].std()
            squares = np.einsum("ij,ij,j->i", values, values, both.astype(np.float32))
            spreads = squares * both.sum() - (values @ both.astype(np.float32)) ** 2
            correlation = np.clip(values @ unit / np.sqrt(spreads.clip(min=1e-6)), -1, 1)
            bar = max(LEAST_CORRELATION, np.tanh(_SURE / np.sqrt(both.sum() - 3)))
            close += [
                (*marker, analyte, others[row], float(correlation[row]))
                for row in np.flatnonzero(abs(correlation) >= bar)
                if (analyte, others[row]) not in markers
                and not catalogue.barred[catalogue.places[analyte, others[row]]]
            ]
        rows += sorted(close, key=lambda row: -abs(row[-1]))[:MOST_STAND_INS]
    columns = ["analyte", "feature", "stand_in_analyte", "stand_in", "correlation"]
    return pd.DataFrame(rows, columns=columns)


def _ranks(catalogue: Catalogue, name: str) -> tuple[list[str], Singles]:
    """Its numeric features, with the near copies that preparation would prune; zero if absent."""
    readings, everyone = catalogue.problem.readings[name], np.arange(len(catalogue.problem))
    recipe = catalogue.problem.recipes[name].recipe(training_of(readings, everyone)[0].values)
    preparation = prepare(readings, everyone, replace(recipe, max_correlation=None))
    numeric = preparation.scaling.kept < len(readings.names)
    values = preparation.transform(everyone[readings.present])[numeric]
    ranks = np.zeros((len(values), len(everyone)), dtype=np.float32)
    ranks[:, readings.present] = unit_ranks(values, np.argsort(values, axis=1))
    return [readings.names[row] for row in preparation.scaling.kept[numeric]], ranks
