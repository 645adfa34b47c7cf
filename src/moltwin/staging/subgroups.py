"""The comparison with TNM within subgroups, such as those with and without adjuvant therapy."""

import re
from collections.abc import Sequence

import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.names import plain
from moltwin.cohort.roles import REASONS, Role
from moltwin.errors import InputError
from moltwin.staging.columns import Columns
from moltwin.staging.comparison import COMPARED, Trial, pairs_of_stages
from moltwin.staging.screening import ENTER

LEAST_EVENTS = 10
LANDMARK = 3.0  # months; adjuvant therapy is meant to begin within twelve weeks

_MOST_LEVELS = 12


def subgroup_labels(columns: Columns, by: Sequence[str]) -> dict[str, pd.Series]:
    """Each patient's subgroup, empty if unknown, by the columns `by` or by adjuvant therapy."""
    roles = columns.cohort.roles
    usual = [
        name
        for name, role in roles.items()
        if role == Role.TREATMENT
        and re.search(r"(^|_)adj(uvant)?(_|$)", plain(name))
        and columns.require(name).nunique() <= _MOST_LEVELS
    ]
    labels = {}
    for column in map(columns.require, by or usual):
        name, texts = str(column.name), cells.categories(column)
        if roles.get(name) == Role.OUTCOME:
            raise InputError(f"--by {name} is {REASONS[Role.OUTCOME]}. Choose another column.")
        if texts[texts != ""].nunique() > _MOST_LEVELS:
            if cells.form_of(column) != "number":
                raise InputError(f"--by {name} has over {_MOST_LEVELS} values. Merge some.")
            values = pd.Series(
                cells.as_numbers(column, "number", columns.cohort.source), texts.index
            )
            middle = values.median()
            texts = (values > middle).map({False: f"up to {middle:g}", True: f"over {middle:g}"})
            texts = texts.where(values.notna(), "")
        labels[name] = texts
    return labels


def compare_subgroups(
    trial: Trial,
    staged: pd.DataFrame,
    labels: dict[str, pd.Series],
    landmarks: dict[str, float],
    seed: int,
) -> pd.DataFrame:
    """The rows of `Trial.compare` for each subgroup, with the pairs of stages that differ in it.

    A subgroup with too few events has no scores.
    """
    tables = []
    for name, own in labels.items():
        # Only those who lived long enough could be treated, so all are judged from a landmark.
        followed = staged["time"] > landmarks.get(name, -1.0)
        for level in sorted(set(own[staged.index]) - {""}):
            among = followed & (own[staged.index] == level)
            events = int(staged["event"][among].sum())
            table = pd.DataFrame({"metric": "c_index", "system": COMPARED})
            if events >= LEAST_EVENTS:
                table = trial.compare(among.to_numpy())
                pairs = pairs_of_stages(staged[among], seed)
                differ = (
                    ((pairs["p_value"] < ENTER) & pairs["in_order"])
                    .astype(bool)
                    .groupby(pairs["system"])
                )
                table["pairs"] = table["system"].map(differ.size())
                table["pairs_differing"] = table["system"].map(differ.sum())
            about = {"column": name, "subgroup": level, "landmark_months": landmarks.get(name, 0)}
            about |= {"patients": int(among.sum()), "events": events}
            tables.append(pd.DataFrame(about, table.index).join(table))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
