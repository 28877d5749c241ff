"""A run's shares beside the experts' and the corrected ones."""

from collections.abc import Iterator, Sequence

from diagnostics.core.report.sections.layout import (
    Measure,
    ReportTable,
    Section,
    counted,
    stage_row,
)
from diagnostics.core.report.statistics.correction import Correction


def corrected_section(correction: Correction, gold: str, caveats: Sequence[str]) -> Section:
    withheld = correction.withheld
    return Section(
        correction.trace_set,
        f"{correction.trace_set}, corrected shares",
        f"run {correction.run} and the random sample in {gold}",
        summary=f"No corrected shares. {withheld}" if withheld else _plan(correction),
        caveats=[*caveats, *_caveats(correction)],
        advice="The sample grows once this case is labelled:" if correction.ends_at else "",
        examples=[correction.ends_at] if correction.ends_at else [],
        tables=[] if withheld else [_shares(correction)],
    )


def _plan(correction: Correction) -> str:
    size = f"The random sample is {correction.sample:,} of {correction.population:,} cases."
    aim = f"±{correction.precision:g} points"
    if correction.more_cases is None:
        return f"{size} No number of labels can give {aim} on every stage: only more dialogues can."
    if not correction.more_cases:
        proviso = ", once the disputes are settled" if correction.disputed else ""
        return f"{size} Every interval is within {aim}{proviso}."
    more = counted(correction.more_cases, "more case")
    return f"{size} Labelling about {more} in shuffled order would bring every interval to {aim}."


def _caveats(correction: Correction) -> Iterator[str]:
    if correction.left_out:
        yield f"Left out, since the queue does not offer them: {', '.join(correction.left_out)}."
    if correction.ends_at:
        yield (
            "The sample ends at the first open case of the shuffle. Gold beyond it is not "
            f"random, and is not used: {counted(correction.outside_sample, 'case')}."
        )
    if correction.withheld:
        return
    if correction.disputed:
        yield (
            f"Sampled and still in dispute: {correction.disputed:,}. The estimates leave them "
            "out, and the intervals are widened to allow for any way of settling them."
        )
    apart = {
        "Sampled and unjudgeable": correction.unjudgeable,
        "Failed, and counted as wrong at no stage": correction.failed,
        "Unscored, and taken as naming no stage": correction.unscored,
    }
    yield from (f"{which}: {count:,}." for which, count in apart.items() if count)


def _shares(correction: Correction) -> ReportTable:
    rows = []
    for stage, share in correction.by_stage.items():
        estimates = Measure(share.corrected), Measure(share.expert_only), Measure.of(share.raw)
        rows.append(stage_row(stage, *estimates, f"{share.narrower:z.0%}".replace("-", "−")))
    return ReportTable(
        "corrected",
        "Stage shares",
        "Corrected by PPI++, stage by stage, so they need not add up to 100%. The run's raw "
        "intervals ignore its errors.",
        "Stage",
        ["Corrected", "Experts only", "Run, raw", "Narrower than experts only"],
        rows,
        plotted=(0, 1, 2),
    )
