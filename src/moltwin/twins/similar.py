"""The most similar reference patients, and how they fared."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv

from moltwin.cohort import CLINICAL
from moltwin.stats.kaplan_meier import KaplanMeier, kaplan_meier
from moltwin.twins.database import Session
from moltwin.twins.reading import Block, Reader
from moltwin.twins.record import read_records
from moltwin.twins.reference import Index, baseline
from moltwin.twins.result import Chance, Curve, Neighbour, Prediction, Similar

COMPARED, LISTED = 20, 6

_COLUMNS = 3
_COPY, _TELLING = 0.02, 50  # so near over so many features, it is the patient under another id


def similar_to(
    session: Session,
    index: Index,
    reader: Reader,
    blocks: Mapping[str, Block],
    prediction: Prediction,
    patient: int,
) -> Similar | None:
    """Never the patient themself, and only those who had come as far without the event."""
    horizon = _horizon(reader)
    timed = prediction.timed or horizon is not None
    since = prediction.since if prediction.timed else reader.model.details.get("landmark") or 0
    shared = index.present[[block.present for block in blocks.values()]].any(axis=0)
    eligible = shared & (index.patients != patient) & ~np.isnan(index.events)
    if timed or since:
        eligible &= index.months > since
    if not eligible.any():
        return None
    rows, distances = np.flatnonzero(eligible), index.distances(reader, blocks)[eligible]
    distances /= np.median(distances) or 1.0
    molecular = sum(b.given.sum() for name, b in blocks.items() if name != CLINICAL)
    if molecular >= _TELLING:
        rows, distances = rows[distances > _COPY], distances[distances > _COPY]
    if not (count := min(COMPARED, len(rows))):
        return None
    # Rounded, so that the order does not turn on how the sums were added up.
    distances = distances.round(4)
    near = np.flatnonzero(distances <= np.partition(distances, count - 1)[count - 1])
    near = near[np.lexsort((index.patients[rows[near]], distances[near]))[:count]]
    group = index.take(rows[near])
    events, curve = int(group.events.sum()), None
    if timed:
        fared = kaplan_meier(group.months, group.events == 1, interval="log-log")
        month = prediction.headline.month if prediction.headline and not horizon else horizon
        observed = _survived(fared, group, month) if month else None
        if observed and horizon:
            observed = Chance(1 - observed.estimate, 1 - observed.high, 1 - observed.low)
        elif observed and month:
            observed = replace(observed, month=month, ahead=round(month - since, 6))
        limits = (
            np.append(1.0, np.nan_to_num(x)).tolist()
            for x in (fared.survival, fared.low, fared.high)
        )
        curve = Curve([since, *fared.times.tolist()], *limits)
    else:
        observed = _share(events, count)
    columns = _leading_clinical(reader, blocks)
    nearest = []
    for k, record in enumerate(read_records(session, group.patients[:LISTED].tolist())):
        sample = baseline(record).get(CLINICAL)
        values, months = sample.values() if sample else {}, float(group.months[k])
        clinical = {name: values.get(name) for name in columns}
        outcome = (months if months == months else None, bool(group.events[k]))
        nearest.append(Neighbour(record.patient, float(distances[near[k]]), *outcome, clinical))
    return Similar(count, len(rows), events, int(group.trained.sum()), observed, curve, nearest)


def _horizon(reader: Reader) -> float | None:
    endpoint = (
        str(reader.model.training.endpoint.get("endpoint", "")) if reader.model.training else ""
    )
    return float(endpoint[:-1]) if endpoint.endswith("m") else None


def _share(count: int, total: int) -> Chance:
    """With Clopper and Pearson's limits."""
    low = betaincinv(count, total - count + 1, 0.025) if count else 0.0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return Chance(count / total, float(low), float(high))


def _survived(fared: KaplanMeier, group: Index, month: float) -> Chance | None:
    row = fared.at(month).iloc[0]
    if np.isnan(row["survival"]):
        return None
    if 0 < row["survival"] < 1:
        return Chance(*row[["survival", "low", "high"]].tolist())
    # Greenwood's limits close up where all or none survive.
    known = int(((group.months >= month) | (group.events == 1)).sum())
    return _share(round(known * row["survival"]), known)


def _leading_clinical(reader: Reader, blocks: Mapping[str, Block]) -> list[str]:
    if CLINICAL not in blocks:
        return []
    columns, weights = reader.model.inputs[CLINICAL].columns, reader.weights[reader.rows[CLINICAL]]
    order = np.lexsort((-weights, ~blocks[CLINICAL].given))
    return list(dict.fromkeys(columns[k] for k in order))[:_COLUMNS]
