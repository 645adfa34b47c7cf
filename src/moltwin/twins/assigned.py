"""What subtype, staging and benefit models say of one patient."""

import json
from typing import Any

import numpy as np

from moltwin.benefit.model import BenefitModel
from moltwin.cohort import CLINICAL, Cohort
from moltwin.cohort.lipid_totals import with_lipid_totals
from moltwin.cohort.names import plain
from moltwin.errors import InputError, some
from moltwin.pathology.result import Extraction
from moltwin.staging import ajcc, tnmor
from moltwin.staging.model import StagingModel
from moltwin.subtyping.model import SubtypeModel
from moltwin.twins.prediction import far_from_training
from moltwin.twins.reading import THIS_PATIENT, Block, listed_in
from moltwin.twins.remarks import flags_and_notes, overheard
from moltwin.twins.samples import Samples, cohort_of

Said = tuple[dict[str, Any], list[str], list[str]]  # values, flags and notes


def assign(model: object, samples: Samples, extraction: Extraction | None) -> Said:
    with overheard() as heard:
        if isinstance(model, StagingModel):
            values, flags, notes = _stage(model, samples, extraction)
        elif isinstance(model, SubtypeModel):
            values, flags, notes = _subtype(model, samples)
        else:
            assert isinstance(model, BenefitModel)
            values, flags, notes = _benefit(model, samples)
    unseen, others = flags_and_notes(heard)
    return values, flags + unseen, notes + others


def _row(model: Any, cohort: Cohort, **options: bool) -> dict[str, Any]:
    table = model.predict(cohort, **options)
    row: dict[str, Any] = json.loads(table.to_json(orient="records", double_precision=15))[0]
    return row


def _cohort(needs: dict[str, list[str]], samples: Samples, *more: str) -> Cohort:
    if needs and not any(plain(name) in samples for name in needs):
        raise InputError(f"The record has no {' or '.join(needs)}, which the model reads.")
    return cohort_of({THIS_PATIENT: samples}, [*needs, *more])


def _subtype(model: SubtypeModel, samples: Samples) -> Said:
    cohort = _cohort(model.needs, samples)
    for name, own in cohort.analytes.items():
        cohort.analytes[name] = with_lipid_totals(own)[0] if own.kind == "lipid" else own
    row = _row(model, cohort)
    if row["subtype"] is None:
        raise InputError(f"The record has too little of {' or '.join(model.needs)} for a subtype.")
    chances = [row[f"subtype_{k + 1}"] for k in range(model.k)]
    return {"subtype": row["subtype"], "confidence": row["confidence"], "chances": chances}, [], []


def _stage(model: StagingModel, samples: Samples, extraction: Extraction | None) -> Said:
    if extraction is None:
        row = _row(model, cohort_of({THIS_PATIENT: samples}, list(samples)))
        if row["left_out"]:
            raise InputError(f"The model gives no stage: {row['left_out']}.")
        low, high, mor = row["stage_if_low"], row["stage_if_high"], row["mor"]
    else:
        (own,) = extraction.patients
        staged = own.stage
        if not (staged and staged.t and staged.n) or staged.outside_tnmor:
            raise InputError("The reports give no T and N, or the case is outside TNMor.")
        low, high = model.stages[
            ajcc.T_CATEGORIES.index(staged.t[:2]), ajcc.N_CATEGORIES.index(staged.n)
        ].tolist()
        named = [name.rpartition(".")[2] for name in model.features]
        findings = {
            k: v for sample in samples.values() for k, v in listed_in(sample, named).items()
        }
        findings |= {name: value for name, value in own.values.items() if value is not None}
        mor = model.mor_of(findings)[0] if model.mor else None
    stages = [(low, high)[tnmor.MOR_CLASSES.index(mor)]] if mor else sorted({low, high})
    notes = [f"Mor needs {some(model.features)}, which are not all known."] * (len(stages) > 1)
    return {"stages": stages, "of": model.n_stages, "mor": mor}, [], notes


def _benefit(model: BenefitModel, samples: Samples) -> Said:
    """With most of the covariates unknown, the answer would not be this patient's."""
    needs, lacking, named, measured = model.needs, list[str](), list[str](), {}
    cohort = _cohort(needs, samples, *[CLINICAL] * bool(model.covariates.batch))
    for name, columns in needs.items():
        known = listed_in(samples[plain(name)], columns) if plain(name) in samples else {}
        measured[name] = known
        lacking += (own := [column for column in columns if known.get(column) is None])
        named += own if known or name == CLINICAL else [name]
    total = sum(map(len, needs.values()))
    lack = f"The record lacks {len(lacking):,} of the model's {total:,} covariates: {some(named)}."
    if 2 * len(lacking) > total:
        raise InputError(lack)
    row = _row(model, cohort, impute_absent=True)
    (values,), present = model.covariates.read(cohort, impute_absent=True)
    analytes, blocks = model.covariates.columns.get_level_values(0), {}
    for name, has in present.items():
        column = values[analytes == name, None].astype(np.float32)
        blocks[name] = Block(column, has.repeat(len(column)), measured.get(name, {}))
    filled = f"{lack} They are filled in from the training patients."
    return row, [*far_from_training(model.covariates.inputs, blocks)], [filled] * bool(lacking)
