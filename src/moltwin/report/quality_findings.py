"""What matters most in a quality check, in plain words."""

from collections.abc import Iterator

from moltwin.errors import some
from moltwin.quality.result import Quality
from moltwin.report.words import counted
from moltwin.stats.inference import LEVEL

_MUCH_MISSING = 0.1
_FEW_EVENTS = 20
_WILD = 1_000  # beyond any logarithm or z-score


def findings(result: Quality) -> list[str]:
    """A headline, a sentence on the cohort, and then each concern, the gravest first."""
    found = concerns(result)
    headline = (
        f"{counted(len(found), 'thing')} to check before modelling."
        if found
        else "These checks found nothing to correct."
    )
    return [headline, _size(result), *found]


def concerns(result: Quality) -> list[str]:
    return [*_outcome(result), *_batches(result), *_patients(result), *_values(result)]


def _size(result: Quality) -> str:
    coverage = result.coverage
    text = f"The cohort has {counted(len(coverage), 'patient')}"
    if result.events is not None:
        text += f", with {counted(result.events, 'event')}"
    if coverage.shape[1] > 1:
        every = "both" if coverage.shape[1] == 2 else f"all {coverage.shape[1]}"
        text += f"; {coverage.all(axis=1).sum():,} have {every} analytes"
    return f"{text}."


def _outcome(result: Quality) -> Iterator[str]:
    yield from result.characteristics.unreadable.values()
    if result.outcome is None:
        yield "No outcome could be read, so no model can be fitted yet. The notes say why."
        return
    if lacking := len(result.coverage) - result.with_outcome:
        yield f"Models will leave out {counted(lacking, 'patient')} without a usable outcome."
    if result.events is not None and result.events < _FEW_EVENTS:
        yield f"With {counted(result.events, 'event')}, there are too few for a dependable model."


def _batches(result: Quality) -> Iterator[str]:
    links = result.outcome_links[result.outcome_links["q_value"] < LEVEL]
    linked = list(links.loc[links["what"] == "batch", "name"])
    effects = result.batch_effects[result.batch_effects["q_value"] < LEVEL]
    for column in sorted(result.batch_labels, key=lambda column: column not in linked):
        own = effects[effects["column"] == column].sort_values("variance_share", ascending=False)
        if len(own):
            top = own.iloc[0]
            share = f"{top.variance_share:.0%}" if top.variance_share >= 0.01 else "under 1%"
            extent = f"{top.analyte}'s" if len(own) > 1 else "the"
            advice = (
                "The outcome differs too, so a model could learn the batch in place of biology."
                if column in linked
                else "If the cause is technical, fit models with --batch to remove it."
            )
            yield (
                f"Values of {some(own['analyte'], 8)} differ by {column}, which explains {share} "
                f"of {extent} variance. {advice}"
            )
        elif column in linked:
            yield f"The outcome differs by {column}. Check that these patients belong together."
    if tied := list(links.loc[links["what"] == "analyte", "name"]):
        yield (
            f"The outcome differs between patients with and without {some(tied, 8)}, so those "
            "who were assayed do not stand for the whole cohort."
        )


def _patients(result: Quality) -> Iterator[str]:
    is_repeat = result.outliers["measure"] == "repeat"
    if len(rows := result.outliers[is_repeat]):
        yield (
            f"{some(rows['patient_id'].unique())} have almost the same values as another patient "
            f"in {some(rows['analyte'].unique())}. A sample entered twice inflates every score."
        )
    if len(rows := result.outliers[~is_repeat]):
        patients = rows["patient_id"].value_counts().index
        yield (
            f"{counted(len(patients), 'patient')} {'stands' if len(patients) == 1 else 'stand'} "
            f"far from the rest in {some(rows['analyte'].unique(), 8)}: {some(patients)}. "
            "None was removed; check whether the cause is technical."
        )


def _values(result: Quality) -> Iterator[str]:
    profiles = result.profiles.items()
    gaps = [f"{p.missing_share:.0%} of {n}" for n, p in profiles if p.missing_share > _MUCH_MISSING]
    if gaps:
        yield f"Many values are missing: {', '.join(gaps)}."
    for name, profile in profiles:
        extreme = max(profile.lowest, profile.highest, key=abs)
        if profile.features["constant"].all():
            yield f"No feature of {name} differs between patients."
        elif profile.scale == "log" and abs(extreme) >= _WILD:
            yield (
                f"{name} is read as logarithms or scores, yet it reaches {extreme:,.0f}. Check for "
                "a typing error or a code for missing, and that its scale is right."
            )
