"""Where one memory system breaks."""

from diagnostics.core.report.sections.cells import Count, Measure, category_name, counted, name_of
from diagnostics.core.report.sections.layout import ReportTable, Row, Section, basis_name
from diagnostics.core.report.statistics.cases import CORRECT, STAGE_OF, UNDETERMINED, Selection
from diagnostics.core.report.statistics.profiles import Bottleneck, Profile
from diagnostics.core.report.statistics.summary import GoldSummary

REMEDIES = {
    "1": "Change what gets written: have the extraction prompt keep dates, names and quantities, "
    "resolve relative dates, or store the source turn beside each memory.",
    "2": "Change how memories are merged: add or version instead of rewriting, and delete only "
    "on a contradiction.",
    "3": "Change the search: raise top-k, add keyword or time filters, split multi-part "
    "questions, or rerank.",
    "4": "Change the answering step: a prompt that works from the retrieved memories and their "
    "dates, or a stronger answering model.",
}


def gold_section(gold: GoldSummary, source: str) -> Section:
    rows = [Row(name_of(stage), [Count(count)], stage) for stage, count in gold.by_stage.items()]
    counts = ReportTable(
        "gold", "Gold by stage", "", "Stage", ["Cases"], [*rows, Row("Total", [Count(gold.total)])]
    )
    return Section("gold", "Gold", source, summary=gold_sentence(gold), tables=[counts])


def gold_sentence(gold: GoldSummary) -> str:
    return (
        f"Gold on {counted(gold.total, 'case')}; {gold.cases_without_gold:,} without. Left out "
        f"of all rates: {gold.adversarial:,} adversarial and {gold.unjudgeable:,} unjudgeable."
    )


def profile_section(profile: Profile, gold: str) -> Section:
    worst = profile.bottleneck
    return Section(
        f"{'run' if profile.run else 'gold'}:{profile.trace_set}",
        f"{profile.trace_set}, by {f'run {profile.run}' if profile.run else 'gold'}",
        basis_name(profile.run, gold),
        summary=_summary(profile),
        caveats=[*_trust(profile), *profile.caveats],
        headline={_headline(stage): Measure.of(share) for stage, share in profile.by_stage.items()},
        advice=REMEDIES[worst.stage] if worst else "",
        examples=worst.examples if worst else (),
        more_examples=cases_of(profile, worst.stage) if worst else None,
        tables=[_funnel(profile), _classes(profile)],
    )


def cases_of(profile: Profile, key: str, category: str | None = None) -> Selection:
    side = "verdict" if profile.run else "gold"
    return Selection.model_validate({side: key, "in_set": profile.trace_set, "category": category})


def _headline(stage: str) -> str:
    special = {CORRECT: "QA accuracy", UNDETERMINED: "Wrong, stage undetermined"}
    return special.get(stage) or f"Lost in {name_of(stage).lower()}"


def _trust(profile: Profile) -> list[str]:
    if not profile.stage_match:
        return []
    if not profile.stage_match.total:
        return ["No gold checks the run on this set, so its errors here are unknown."]
    match = Measure.of(profile.stage_match)
    return [f"The intervals ignore the run's errors. Its Stage Match on this set is {match}."]


def _summary(profile: Profile) -> str:
    if worst := profile.bottleneck:
        return (
            f"The leading bottleneck is {name_of(worst.stage).lower()}, with "
            f"{Measure.of(worst.of_failures)} of the failures; its commonest class is "
            f"{name_of(worst.label)}.{_doubt(worst)}"
        )
    if UNDETERMINED in profile.by_stage:
        return "No bottleneck can be named: the traces record too little to place any failure."
    return "No bottleneck can be named: every answer is correct."


def _doubt(worst: Bottleneck) -> str:
    if worst.rival == UNDETERMINED:
        return " The undetermined failures are enough to overturn this."
    if worst.rival:
        return f" Its lead over {name_of(worst.rival).lower()} could be chance."
    return ""


def _funnel(profile: Profile) -> ReportTable:
    rows = [
        Row(
            name_of(stage),
            [
                Measure.of(profile.by_stage[stage], cases=cases_of(profile, stage)),
                Measure.of(step.lost, "none reached it"),
                Measure.of(step.intact),
            ],
            stage,
        )
        for stage, step in profile.funnel.items()
    ]
    caption = "A question leaves at the first stage that fails it. What is left is the accuracy."
    if UNDETERMINED in profile.funnel:
        caption += " Wrong answers that could not be placed leave first."
    columns = ["Lost, of all", "Lost, of those reaching it", "Still intact"]
    return ReportTable(
        "funnel", "Where facts are lost", caption, "Stage", columns, rows, plotted=(2,)
    )


def _classes(profile: Profile) -> ReportTable:
    groups = [(None, profile.by_label), *profile.by_category.items()]
    rows = [
        Row(
            name_of(label),
            [
                Measure.of(shares[label], cases=cases_of(profile, label, category))
                for category, shares in groups
            ],
            STAGE_OF[label],
        )
        for label in profile.by_label
    ]
    return ReportTable(
        "classes",
        "Classes by question category",
        "Shares of each column's questions.",
        "Outcome",
        ["All", *map(category_name, profile.by_category)],
        rows,
        shaded=range(len(groups)),
    )
