"""Analyses that describe a cohort: its quality, markers, subtypes, groups and stages."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import moltwin as mt
from moltwin.workflow.work import Done, Work


def inspect(work: Work, **options: Any) -> Done:
    from moltwin.report.quality_findings import findings

    result = mt.check_quality(work.cohort(), **options)
    return Done(findings(result), (), work.write(result))


def marker(work: Work, **options: Any) -> Done:
    from moltwin.report.marker_verdict import marker_verdict
    from moltwin.report.markers import marker_folder

    cohort = work.scored(options)
    with work.running(marker_folder) as runner:
        result = mt.marker(cohort, runner=runner, **options)
        return Done(marker_verdict(result), result.notes, work.write(result), result.table)


def subtypes(
    work: Work, analyte: str | Sequence[str] = (), replicate: Sequence[Path] = (), **options: Any
) -> Done:
    from moltwin.report.subtype_verdict import subtype_verdict
    from moltwin.report.subtypes import subtype_folder

    work.refuse_results_among(replicate)
    names = analyte if isinstance(analyte, str) else ",".join(analyte)
    cohort, others = work.cohort(), work.named(list(dict.fromkeys(replicate)))
    with work.running(subtype_folder) as runner:
        result = mt.subtypes(cohort, names, replicate=others, runner=runner, **options)
        return Done(subtype_verdict(result), result.notes, work.write(result))


def groups(work: Work, by: str, **options: Any) -> Done:
    from moltwin.report.group_verdict import groups_verdict
    from moltwin.report.groups import groups_folder

    grouping: Any = mt.load(by) if by.lower().endswith(".mtw") else by
    with work.running(groups_folder) as runner:
        result = mt.describe_groups(work.cohort(), grouping, runner=runner, **options)
        return Done(groups_verdict(result), result.notes, work.write(result))


def staging_fit(work: Work, column: dict[str, str] | None = None, **options: Any) -> Done:
    from moltwin.report.staging import DIGITS, staging_folder
    from moltwin.report.staging_verdict import staging_verdict

    with work.running(staging_folder) as runner:
        result = mt.fit_staging(work.cohort(), columns=column, runner=runner, **options)
        return Done(
            staging_verdict(result), result.notes, work.write(result), result.comparison, DIGITS
        )
