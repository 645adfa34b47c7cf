"""One risk model's prediction for one patient, and whether it can be trusted for them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from moltwin.cohort import CLINICAL, cells
from moltwin.errors import some
from moltwin.models.survival.curves import Curves
from moltwin.prepare.preparation import AnalyteInput
from moltwin.twins.chances import Outlook, usual_risk
from moltwin.twins.reading import NARROW, Block, Reader
from moltwin.twins.result import Chance, Prediction
from moltwin.twins.shelf import Shelved

_AHEAD = (3, 6, 12, 24, 36, 60)
_HEADLINE_MONTHS = 12
_THIRDS = ("lowest", "middle", "highest")
# In training SDs: one value, the root mean square of an analyte's, and the risk.
_FAR_VALUE, _FAR_PROFILE, _FAR_RISK = 4.0, 2.5, 4.0


def chance_at(outlook: Outlook, month: float | None) -> Chance:
    ahead = None if month is None else round(month - outlook.since, 6)
    return Chance(*outlook.at(month), month, ahead)


def predicted(
    reader: Reader, shelved: Shelved, blocks: Mapping[str, Block], months: float
) -> tuple[Prediction, Outlook]:
    model, curves = reader.model, reader.model.calibration
    landmark = model.details.get("landmark") or 0.0
    outlook = Outlook.of(reader, blocks, max(months, landmark))
    used = [name for name, block in blocks.items() if block.present]
    notes = [note for block in blocks.values() for note in block.notes]
    if months < landmark:
        notes.append(f"The model is only for patients who reach month {landmark:g}, as is assumed.")
    found = Prediction(
        shelved.name,
        shelved.version,
        model.predicts,
        timed=isinstance(curves, Curves),
        overall=bool(model.training and model.training.overall),
        since=outlook.since,
        analytes_used=used,
        analytes_missing=[name for name in blocks if name not in used],
        flags=[flag for block in blocks.values() for flag in block.flags],
        notes=notes,
    )
    if blocks and not used:
        wanted = [*reader.needs.get(CLINICAL, []), *(name for name in blocks if name != CLINICAL)]
        problem = f"The record has no usable result that the model reads: {some(wanted, 12)}."
        return replace(found, problem=problem), outlook
    third = _THIRDS[np.searchsorted(model.training.cuts, outlook.risk)] if model.training else None
    found = replace(
        found, risk_third=third, flags=[*found.flags, *_unlike(reader, blocks, outlook)]
    )
    if not isinstance(curves, Curves):
        if months > landmark and model.training and "outcome" not in model.training.endpoint:
            notes.append(
                f"This chance is as at time zero: a yes-or-no model cannot allow for the "
                f"{months:.1f} months already survived."
            )
        headline = chance_at(outlook, None)
        return replace(found, risk=headline.estimate, headline=headline), outlook
    left = curves.times[-1] - outlook.since
    ahead = [float(n) for n in _AHEAD if n <= left] or [float(np.floor(left))] * int(left >= 1)
    if not ahead:
        problem = (
            f"The model's patients were followed only to month {curves.times[-1]:.0f}, so it gives "
            f"no survival from month {outlook.since:.0f} on."
        )
        return replace(found, risk=outlook.risk, problem=problem), outlook
    times = outlook.since + np.array(ahead)
    rows = np.vstack([outlook.survival(times), times, ahead]).T.tolist()
    survival = [Chance(*row) for row in rows]
    headline = survival[sum(n <= _HEADLINE_MONTHS for n in ahead) - 1]
    return replace(found, risk=outlook.risk, headline=headline, survival=survival), outlook


def far_from_training(
    inputs: Mapping[str, AnalyteInput], blocks: Mapping[str, Block]
) -> Iterator[str]:
    for name, block in blocks.items():
        own, values = inputs[name], block.values[:, 0]
        if name == CLINICAL or len(values) <= NARROW:
            # A rare yes is many SDs from the mean, and no stranger for that.
            rows = np.flatnonzero(block.given & (np.abs(values) > _FAR_VALUE))
            far = [
                column
                for column in (own.columns[k] for k in rows if not own.feature_levels[k])
                if cells.category(block.measured.get(column)) not in ("0", "1", "yes", "no")
            ]
            if far:
                yield f"In {name}, {some(far)}: far outside the training patients' values."
        elif block.present and (size := np.sqrt(np.mean(values[block.given] ** 2))) > _FAR_PROFILE:
            yield f"The {name} profile is {size:.1f} times as far from the average as is usual."


def _unlike(reader: Reader, blocks: Mapping[str, Block], outlook: Outlook) -> Iterator[str]:
    yield from far_from_training(reader.model.inputs, blocks)
    mean, sd = usual_risk(reader.model)
    if abs(distance := (outlook.risk - mean) / sd) > _FAR_RISK:
        side = "above" if distance > 0 else "below"
        yield f"The risk is {abs(distance):.1f} SDs {side} the training mean, where it is untested."
