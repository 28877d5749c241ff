"""How far the needed facts came, whatever the response was."""

from diagnostics.core.report.sections.cells import Measure, counted, name_of
from diagnostics.core.report.sections.layout import ReportTable, Row
from diagnostics.core.report.statistics.intervals import NOT_MEASURED, NOT_RECORDED, Share
from diagnostics.core.report.statistics.profiles import STEPS, Survival


def survival_tables(survival: Survival | None) -> list[ReportTable]:
    if not (survival and survival.followed):
        return []
    return [_survival(survival), *([_against_gold(survival)] if survival.by_gold else [])]


def reach(share: Share) -> Measure:
    return Measure.of(share) if share.total else Measure(NOT_RECORDED)


def _survival(survival: Survival) -> ReportTable:
    steps = [
        Row(step.capitalize(), [reach(getattr(survival, step))], str(stage))
        for stage, step in enumerate(STEPS, 1)
    ]
    ranks = [
        Row(
            f"Recall at {rank}",
            [Measure(NOT_MEASURED) if share.rate is None else reach(share)],
            "3",
        )
        for rank, share in survival.recall_at.items()
        if share.total
    ]
    unfollowed = survival.left_out - survival.untraced
    untraced = f" Another {survival.untraced:,} have no trace." if survival.untraced else ""
    return ReportTable(
        "survival",
        "Fact survival",
        "The share of questions whose needed facts came this far, whatever the response was, by "
        "the tracer's word matching. A paraphrase looks like a loss. Stored and kept count only "
        "what was written from the evidence; retrieved counts any memory. Left out, since words "
        f"cannot follow them: {counted(survival.unfollowed_facts, 'fact')}, and "
        f"{unfollowed:,} of {counted(unfollowed + survival.followed, 'question')}.{untraced}",
        "Step",
        ["Questions"],
        steps + ranks,
        plotted=(0,),
    )


def _against_gold(survival: Survival) -> ReportTable:
    return ReportTable(
        "survival-gold",
        "Fact survival against gold",
        "If word matching agreed with gold, a row would fall to 0% at the step that gold blames, "
        "and be at 100% before it. A correct answer can be a lucky one.",
        "Gold",
        [step.capitalize() for step in STEPS],
        [
            Row(name_of(stage), [reach(getattr(each, step)) for step in STEPS], stage)
            for stage, each in survival.by_gold.items()
        ],
        shaded=range(len(STEPS)),
    )
