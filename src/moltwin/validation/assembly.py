"""From scored samples to a `Validation`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from moltwin.cohort import Binary
from moltwin.errors import some
from moltwin.prognosis.cautions import FEW_PER_CLASS
from moltwin.prognosis.performance import RISK_GROUPS
from moltwin.stats.curves import calibration_groups, decision_curve
from moltwin.stats.intervals import UNDEFINED, Interval
from moltwin.stats.meta_analysis import Link, pool_intervals
from moltwin.storage.provenance import stated
from moltwin.validation.coverage import shift_by_analyte
from moltwin.validation.endpoint import gives_chances, record_of
from moltwin.validation.groups import risk_groups, subgroups
from moltwin.validation.performance import as_binary, choose_horizon, measures, ranking_metric
from moltwin.validation.result import Validation
from moltwin.validation.rivals import added_value, against, marker_values
from moltwin.validation.sample import Sample, stacked


@dataclass(frozen=True)
class Extras:
    """What both kinds of validation may be asked for; `validate` describes each."""

    marker: str | None
    lower_is_worse: bool
    by: list[str]
    horizon: float | None


def assemble(
    samples: Sequence[Sample],
    clinical: Sequence[dict[str, Interval]],
    skipped: dict[str, str],
    extras: Extras,
    settings: dict[str, Any],
    fingerprint: str,
    site: str | None = None,
) -> Validation:
    """`clinical` is each sample's comparison with clinical data alone."""
    horizon, notes = choose_horizon(samples, extras.horizon), _notes(samples, site)
    own = [measures(s, horizon) | rival for s, rival in zip(samples, clinical, strict=True)]
    added = None
    if extras.marker:
        markers, faults = marker_values(
            samples, extras.marker, lower_is_worse=extras.lower_is_worse
        )
        for sample, values, found in zip(samples, markers, own, strict=True):
            if not np.isnan(values).all():
                found |= against("marker", sample, values, sample.held_out)
        added, notes = added_value(samples, markers), [*notes, *faults]
    names = dict.fromkeys(name for found in sorted(own, key=len, reverse=True) for name in found)
    pooled = {n: pool_intervals([f.get(n, UNDEFINED) for f in own], _link(n)) for n in names}

    pairs = [(s.log_odds(horizon), as_binary(s, horizon)) for s in samples]
    judged = [(odds, binary) for odds, binary in pairs if odds is not None and binary is not None]
    calibration = decisions = None
    if judged:
        odds, binary = np.concatenate([o for o, _ in judged]), stacked([b for _, b in judged])
        calibration, decisions = (
            calibration_groups(odds, binary),
            decision_curve(expit(odds), binary),
        )
    if short := [s.name for s, (_, at) in zip(samples, pairs, strict=True) if at is None]:
        notes.append(f"{some(short)}: too little follow-up to judge risks at the horizon.")

    def each(table_of: Callable[[Sample], pd.DataFrame]) -> pd.DataFrame:
        tables = {sample.name: table_of(sample) for sample in samples}
        return pd.concat(tables, names=["cohort"]).reset_index(0).reset_index(drop=True)

    groups, curves = risk_groups(samples, horizon)
    predictions = each(lambda sample: _predictions(sample, horizon))
    settings = stated(settings | vars(extras))
    hashes = {f"{s.name}: {name}": h for s in samples for name, h in s.study.hashes.items()}
    model = samples[0].model
    return Validation(
        metric=ranking_metric(samples[0]),
        outcome=samples[0].outcome.description,
        model={"name": model.name, "analytes": list(model.inputs), "predicts": model.predicts}
        | {
            k: model.details.get(k)
            for k in ("patients", "performance", "recalibrations")
            if not site
        },
        site=site,
        measures={sample.name: found for sample, found in zip(samples, own, strict=True)},
        pooled=pooled,
        cohorts=pd.DataFrame(map(_about, samples)).set_index("cohort"),
        skipped=skipped,
        coverage=each(_coverage),
        absent=each(lambda sample: sample.coverage.absent.drop(columns="found")),
        shift=each(lambda sample: sample.shift),
        predictions=predictions,
        horizon=horizon,
        calibration=calibration,
        decisions=decisions,
        risk_groups=groups,
        curves=curves,
        subgroups=subgroups(samples, extras.by),
        marker=extras.marker,
        added_value=added,
        notes=notes,
        simulated=any(sample.study.cohort.simulated for sample in samples),
        settings=settings,
        input_hashes=hashes,
        fingerprint=fingerprint,
    )


def _link(measure: str) -> Link:
    if measure.startswith("over_") or measure in ("calibration_slope", "brier_gain"):
        return "identity"
    return "log" if measure == "observed_expected" else "logit"


def _about(sample: Sample) -> dict[str, Any]:
    record = record_of(sample.model)
    unit = record.risk_sd or np.nan
    return {
        "cohort": sample.name,
        "patients": len(sample),
        "events": sample.events,
        **sample.left_out,
        "weight_absent": sample.coverage.weight_absent,
        "risk_shift": (sample.risks.mean() - record.risk_mean) / unit,
        "risk_spread": sample.risks.std() / unit,
    }


def _coverage(sample: Sample) -> pd.DataFrame:
    """A derived analyte has a shift of its own, and its columns count under its sources."""
    patients = pd.Series({name: has.sum() for name, has in sample.present.items()}, name="patients")
    parts = [sample.coverage.by_analyte, patients, shift_by_analyte(sample.shift)]
    return pd.concat(parts, axis=1).reset_index(names="analyte")


def _predictions(sample: Sample, horizon: float | None) -> pd.DataFrame:
    odds = sample.log_odds(horizon)
    table = sample.outcome.data.rename(columns={"time": "months"}).astype({"event": int})
    table = table.assign(score=sample.risks, group=np.take(RISK_GROUPS, sample.groups))
    return table.assign(chance=np.nan if odds is None else expit(odds)).reset_index(
        names="patient_id"
    )


def _notes(samples: Sequence[Sample], site: str | None) -> list[str]:
    notes, several = [], len(samples) > 1 and not site
    for sample in samples:
        own, predicts = list(sample.notes), sample.model.predicts
        if not gives_chances(sample.model, sample.study):
            own.append(f"The model predicts {predicts}, so only its ranking can be judged here.")
        elif not predicts.startswith(sample.outcome.description):
            own.append(
                f"The model predicts {predicts}, and is judged on {sample.outcome.description}."
            )
        notes += [f"In {sample.name}: {note}" if several else note for note in own]
    events, patients = (
        sum(counts) for counts in zip(*((s.events, len(s)) for s in samples), strict=True)
    )
    if min(events, patients - events * isinstance(samples[0].outcome, Binary)) < FEW_PER_CLASS:
        notes.append(f"With {events} events in {patients} patients, every estimate is rough.")
    return list(dict.fromkeys(notes))
