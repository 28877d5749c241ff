"""Where one memory system breaks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from diagnostics.core.report.layout import (
    Count,
    Measure,
    ReportTable,
    Row,
    Section,
    Unit,
    accounting,
    cases_of,
    category_name,
    counted,
    listing,
    name_of,
    sentences,
    stage_row,
)
from diagnostics.core.report.rows import (
    CORRECT,
    LABELS,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UTILIZATION,
    WRONG,
    Checker,
    Selection,
)
from diagnostics.core.report.sections.survival import sessions_note, survival_tables, top_k_notes
from diagnostics.core.report.statistics.accounting import Account, GoldSummary
from diagnostics.core.report.statistics.intervals import NOT_MEASURED, Share
from diagnostics.core.report.statistics.profiles import UNANSWERABLE, UNLIKE_GOLD, Profile

REMEDIES = {
    "1": "Change what gets written: keep more detail, or store the source turn beside each memory.",
    "2": "Change how memories are merged: add versions, and delete only on a contradiction.",
    "3": "Change the search: raise top-k, add keyword or time filters, split questions, or rerank.",
    "4": "Change the answering step: a prompt that works from the memories, or a stronger model.",
}
WORD_MATCHING = (
    "Word matching rejects paraphrases, and runs 14 to 22 points below published LLM judges."
)
RUN_ERRORS = "A difference may come from the run's errors, which the intervals ignore."


def gold_section(gold: GoldSummary, source: str) -> Section:
    rows = [stage_row(stage, Count(count)) for stage, count in gold.by_stage.items()]
    rows.append(Row("Total", [Count(gold.total)]))
    counts = ReportTable("gold", "Gold by stage", "", "Stage", ["Cases"], rows)
    return Section("gold", "Gold", source, accounting=gold_sentence(gold), tables=[counts])


def gold_sentence(gold: GoldSummary) -> str:
    parts = {
        "with gold": gold.total,
        "without gold": gold.cases_without_gold,
        "adversarial": gold.adversarial,
        "unjudgeable": gold.unjudgeable,
    }
    return accounting(parts)


def profile_accounting(profile: Profile) -> str:
    unplaced = {"counted in accuracy only (with no stage to place)": profile.untraced}
    return accounting({"counted": profile.placed} | unplaced | profile.left_out)


def basis_name(profile: Profile, gold: str) -> str:
    """Every downloaded table and chart carries it."""
    if not profile.run:
        return gold
    basis, checker = f"the verdicts of run {profile.run}, not on gold", profile.checked_by.display
    return f"{basis} (responses checked by {checker})" if profile.accuracy.total else basis


def profile_key(profile: Profile) -> str:
    return f"{'run' if profile.run else 'gold'}:{profile.trace_set}"


def profile_title(profile: Profile) -> str:
    return f"{profile.trace_set}, by {f'run {profile.run}' if profile.run else 'gold'}"


def profile_section(profile: Profile, gold: str, caveats: Sequence[str]) -> Section:
    placed = profile.placed
    section = Section(
        profile_key(profile),
        profile_title(profile),
        basis_name(profile, gold),
        summary=sentences(
            *accuracy_notes(profile),
            bottleneck_sentence(profile),
            sessions_note(profile.survival),
            *top_k_notes(profile.survival),
            replay_sentence(profile),
        ),
        caveats=[*caveats, *_trust(profile), *profile.caveats, *replay_caveats(profile)],
        headline=headline_of(profile),
        tables=[
            *replay_tables(profile),
            *([losses_table(profile)] if placed else []),
            *survival_tables(profile),
            *([_classes(profile)] if placed else []),
            *accuracy_tables([profile]),
            *([_tags(profile)] if profile.by_tag else []),
        ],
        accounting=profile_accounting(profile),
    )
    return with_advice(section, profile)


def with_advice(section: Section, profile: Profile, whose: str = "") -> Section:
    """A pattern's advice takes the place of the general advice for its stage."""
    patterns = {
        cases_of(profile, each.stage, pattern=each.subject, ids=each.lost): each
        for each in profile.patterns
    }
    section = replace(section, patterns=patterns, about_patterns=_about_patterns(profile, whose))
    if not (worst := profile.named_bottleneck):
        return replace(section, advice=advice_for(profile))
    section = replace(section, more_examples=cases_of(profile, worst.stage))
    if any(each.stage == worst.stage for each in profile.patterns):
        return section
    return replace(section, advice=advice_for(profile), examples=worst.examples)


def _about_patterns(profile: Profile, whose: str) -> str:
    if not (basis := profile.patterns_rest_on):
        too_many = "To look for patterns in so many cases, run the tracer first."
        return too_many if profile.wrong else ""
    basis = f"{whose}, by {f'run {profile.run}' if basis == 'run' else basis}"
    if profile.patterns:
        return f"What is lost{basis}, most costly first:"
    return f"No pattern stands out{basis}."


def headline_of(profile: Profile) -> dict[str, Measure]:
    if not profile.accuracy.total:
        return {}
    headline = {f"QA accuracy, by {profile.checked_by.display}": Measure.of(profile.accuracy)}
    for stage, share in profile.by_stage.items():
        if share.total and stage != CORRECT:
            lead = "Wrong, stage" if stage == UNDETERMINED else "Lost in"
            name = f"{lead} {name_of(stage).lower()}"
            headline[name] = Measure.of(share, cases=cases_of(profile, stage))
        elif share.total and profile.untraced:
            headline["Correct, of the traced cases"] = Measure.of(share)
    return headline


def accuracy_sentence(profile: Profile) -> str:
    said = (
        f"{profile.trace_set} answers {Measure.of(profile.accuracy)} of the questions correctly, "
        f"by {profile.checked_by.display}."
    )
    return sentences(said if profile.accuracy.total else "", *accuracy_notes(profile))


def accuracy_notes(account: Account) -> Iterator[str]:
    """What a reader must know beside the accuracy."""
    if not (account.accuracy.total or account.unscored):
        yield "No response was recorded, so there is no accuracy."
        return
    if account.mean_score is not None:
        yield f"The mean score is {account.mean_score:.3f}; a score of 0.5 or more counts as right."
    if account.failed:
        yield f"The system failed on {counted(account.failed, 'question')}, counted as wrong."
    if account.unscored:
        unscored = counted(account.unscored, "unscored case")
        yield f"The range allows for either outcome of {unscored}."
    if account.checked_by is Checker.TRACER:
        yield WORD_MATCHING


def advice_for(profile: Profile) -> str:
    """None that the undetermined cases could overturn."""
    if profile.named_bottleneck:
        return " ".join(REMEDIES[stage] for stage in _leaders(profile))
    if not profile.wrong:
        return ""
    if 2 * profile.failed > profile.wrong:
        return "Find out why the system failed, and ask it those questions again."
    if profile.replay and not profile.unrecorded:
        return "Replay with a stronger reader, or have experts label the undetermined cases."
    if profile.placed and not profile.unrecorded:
        return f"Have experts label the {'unscored' if profile.unscored else 'undetermined'} cases."
    if profile.unrecorded == ("1", "2") and profile.survival and profile.survival.kept.total:
        return "Record the history of the memories too: that would tell extraction from update."
    return (
        "Record what the memory system writes and retrieves: that would tell where facts are lost."
    )


def _leaders(profile: Profile) -> list[str]:
    most = max(profile.by_stage[stage].count for stage in REMEDIES)
    return [stage for stage in REMEDIES if profile.by_stage[stage].count == most]


def _trust(profile: Profile) -> list[str]:
    if not (profile.stage_match and profile.placed):
        return []
    if not profile.stage_match.total:
        return ["No gold checks the run on this set, so its errors here are unknown."]
    return [f"The run's Stage Match on this set is {Measure.of(profile.stage_match)}.", RUN_ERRORS]


def bottleneck_sentence(profile: Profile) -> str:
    unknown = profile.by_stage.get(UNDETERMINED)
    if worst := profile.named_bottleneck:
        if len(tied := _leaders(profile)) > 1:
            names = listing([name_of(stage).lower() for stage in tied])
            return (
                f"No stage leads: {names} each have {Measure.of(worst.of_failures)} of the "
                "failures."
            )
        doubt = (
            f" Its lead over {name_of(worst.rival).lower()} could be chance." if worst.rival else ""
        )
        return (
            f"The leading bottleneck is {name_of(worst.stage).lower()}, with "
            f"{Measure.of(worst.of_failures)} of the failures; its commonest class is "
            f"{name_of(worst.label)}.{doubt}"
        )
    if not profile.accuracy.total:
        return ""
    if profile.unscored and (not profile.wrong or (profile.bottleneck and not unknown)):
        return "No bottleneck can be named while so many cases are unscored."
    if not profile.wrong:
        which = "answer" if profile.accuracy.total == profile.cases else "checked answer"
        return f"No bottleneck can be named: every {which} is correct."
    if not unknown:
        return "No bottleneck can be named: the wrong answers were not followed through a trace."
    failures = unknown.total - profile.by_stage[CORRECT].count
    said = (
        f"No bottleneck can be named: the stage is undetermined for {unknown.count:,} of "
        f"{counted(failures, 'failure')}, so each stage's share has a wide range."
    )
    if profile.never_retrieved:
        said += f" In {profile.never_retrieved:,} of them, a needed fact never reached the model."
    return said


def losses_table(profile: Profile) -> ReportTable:
    rows = []
    for stage, step in profile.funnel.items():
        lost = Measure.of(profile.by_stage[stage], cases=cases_of(profile, stage))
        of_those_left = Measure.of(step.lost, "none reached it")
        rows.append(stage_row(stage, lost, of_those_left, Measure.of(step.intact)))
    caption = "A question leaves at the first stage that fails it. What is left is the accuracy"
    caption += (
        f" on the {counted(profile.placed, 'case')} with a trace." if profile.untraced else "."
    )
    if UNDETERMINED in profile.funnel:
        caption += (
            " Wrong answers that could not be placed leave first, and each stage's range allows "
            "for them."
        )
    columns = ["Lost, of all", "Lost, of those reaching it", "Still intact"]
    return ReportTable(
        "funnel", "Where facts are lost", caption, "Stage", columns, rows, plotted=(0,)
    )


def outcome_rows(columns: Sequence[tuple[Profile, str | None]]) -> Iterator[Row]:
    """Each stage, and beneath it its classes. A column is a profile, or one of its categories."""

    def share(key: str, profile: Profile, category: str | None) -> Measure:
        shares = profile.by_label | profile.by_stage
        if category is not None:
            shares = profile.by_category[category] | profile.stages_by_category[category]
        none = Share.of(0, shares[CORRECT].total)
        return Measure.of(shares.get(key, none), cases=cases_of(profile, key, category))

    for stage in dict.fromkeys(stage for profile, _ in columns for stage in profile.by_stage):
        yield stage_row(stage, *(share(stage, *column) for column in columns))
        for label in (each for each in LABELS[1:] if STAGE_OF[each] == stage):
            cells = [share(label, *column) for column in columns]
            if any(cell.count for cell in cells):
                yield Row(name_of(label), cells, indented=True)


def _classes(profile: Profile) -> ReportTable:
    title = "Stages and classes by question category"
    caption = "Shares of each column's questions. Classes that no question has are left out."
    columns = ["All", *map(category_name, profile.by_category)]
    rows = list(outcome_rows([(profile, category) for category in (None, *profile.by_category)]))
    table = ReportTable("classes", title, caption, "Outcome", columns, rows)
    return table.shade("Question category")


def accuracy_tables(profiles: Sequence[Profile]) -> Iterator[ReportTable]:
    """Of sets with one checker."""

    def accuracy(profile: Profile, key: str, name: str) -> Measure:
        share = getattr(profile, f"accuracy_by_{key}").get(name, Share.of(0, 0))
        wrong = cases_of(profile, WRONG, **{"in_dialogue" if key == "dialogue" else key: name})
        return Measure.opening_losses(share, wrong)

    sets = [each.trace_set for each in profiles]
    for key, heading in (("category", "Question category"), ("dialogue", "Dialogue")):
        names = set().union(*(getattr(each, f"accuracy_by_{key}") for each in profiles))
        rows = [
            Row(category_name(name), [accuracy(each, key, name) for each in profiles])
            for name in sorted(names)
        ]
        if len(rows) > 1:
            title = f"QA accuracy by {heading.lower()}"
            yield ReportTable(key, title, "", heading, sets, rows).in_lanes("QA accuracy")


def _tags(profile: Profile) -> ReportTable:
    rows = [Row(tag, [*map(Count, counts.values())]) for tag, counts in profile.by_tag.items()]
    caption = "Gold cases with each tag. Labels that are older than a tag do not have it."
    return ReportTable("tags", "Tags by stage", caption, "Tag", [*map(name_of, STAGES)], rows)


def replay_sentence(profile: Profile) -> str:
    if not ((replay := profile.replay) and replay.reproduced.total):
        return ""
    ranked = sorted(replay.recovered.items(), key=lambda each: -each[1].count)
    gains = [
        f"{name_of(stage).lower()} {gain.text} points ({gain.interval})"
        for stage, share in ranked
        if (gain := _gain(share)).estimate
    ]
    said = f"For this reader, a perfect repair would add to accuracy: {listing(gains)}."
    return said if gains else ""


def replay_caveats(profile: Profile) -> list[str]:
    return [profile.replay.doubt] if profile.replay and profile.replay.doubt else []


def replay_tables(profile: Profile) -> list[ReportTable]:
    if not (replay := profile.replay):
        return []
    gains = [
        stage_row(stage, _gain(share, cases_of(profile, stage)))
        for stage, share in replay.recovered.items()
    ]
    gains.append(stage_row(UTILIZATION, Measure(NOT_MEASURED)))
    unanswerable, unlike = (
        Selection(in_set=profile.trace_set, figure=figure) for figure in (UNANSWERABLE, UNLIKE_GOLD)
    )
    again = Measure.of(replay.reproduced, "no failure was replayed")
    never = Measure.of(replay.unanswerable, cases=unanswerable)
    checks = [
        Row("Failed again, unrepaired", [again]),
        Row("Right only from the evidence alone, of all questions", [Measure.of(replay.misled)]),
        Row("No step answers: the reference may be wrong", [never]),
    ]
    if differing := replay.unlike_gold:
        checks.append(Row("Placed unlike gold: either may be wrong", [Count(differing, unlike)]))
    caption = (
        "The answers that came right at each stage's repair, in points of accuracy. It is the "
        "gain from a perfect repair, for this reader, once the later stages are repaired. "
        "Utilization has none, since replay repairs the memories and not the reader."
    )
    title, columns = "What a repair is worth", ["Gain (points)"]
    repairs = ReportTable("repairs", title, caption, "Repaired stage", columns, gains)
    trust = ReportTable("replay", "How far to trust the replay", "", "Check", ["Cases"], checks)
    return [repairs.in_lanes("Gain in accuracy (points)"), trust]


def _gain(share: Share, cases: Selection | None = None) -> Measure:
    return replace(Measure.of(share, cases=cases), unit=Unit.POINTS)
