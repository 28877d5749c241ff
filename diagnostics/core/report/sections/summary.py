"""The findings in prose: the answer first, and a paragraph for a paper's methods."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version

from annotations.core.batches import by_key
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.report.layout import (
    MOST_LANES,
    Measure,
    Section,
    counted,
    listing,
    name_of,
    sentences,
)
from diagnostics.core.report.rows import FAILURE_STAGES, Checker, unrecorded_stages
from diagnostics.core.report.sections.evaluation import unaided_sentence
from diagnostics.core.report.sections.profiles import (
    WORD_MATCHING,
    accuracy_sentence,
    basis_name,
    bottleneck_sentence,
    gold_sentence,
    losses_table,
    profile_accounting,
    replay_caveats,
    replay_sentence,
    replay_tables,
    with_advice,
)
from diagnostics.core.report.sections.sets import bottlenecks_tables, by_checker, set_caveats
from diagnostics.core.report.sections.survival import sessions_note, survival_tables, top_k_notes
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.profiles import Profile

TRACER_TRUST = (
    "The tracer names the experts' stage for about four cases in five on the traces that it was "
    "tuned on, and may do worse on others"
)


def with_repairs(section: Section, findings: Findings) -> Section:
    """A replay leads with what a repair is worth, even in a set whose profile rests on gold."""
    replayed = findings.run_profiles if findings.run and findings.run.replays else []
    own = list(map(findings.full_profile, replayed))
    for each in reversed(list(filter(replay_sentence, own))):
        table, name = replay_tables(each)[0], each.trace_set
        title = f"{table.title} in {name}, by run {each.run}"
        table = replace(table, key=f"repairs-{own.index(each)}", title=title)
        doubts = [*findings.run_caveats, *(f"{name}: {said}" for said in replay_caveats(each))]
        section = replace(
            section,
            summary=f"Run {each.run} replayed {name}. {replay_sentence(each)}\n{section.summary}",
            caveats=list(dict.fromkeys([*doubts, *section.caveats])),
            tables=[table, *section.tables],
        )
    return section


def summary_section(findings: Findings) -> Section:
    if not (profiles := findings.leading_profiles):
        return _no_findings(findings)
    typical = next(iter(_by_bottleneck(profiles).values()), profiles)
    lead = findings.full_profile(typical[0])
    bases = dict.fromkeys(basis_name(each, findings.gold_name) for each in profiles)
    caveats = [*findings.run_caveats] if any(each.run for each in profiles) else []
    caveats += _uncovered(findings)
    section = Section("summary", "Summary", ", and for some sets on ".join(bases))
    section = with_advice(section, lead, f" in {lead.trace_set}" if profiles[1:] else "")
    trust = _trust(findings, profiles)
    if len(profiles) > 1:
        return replace(
            section,
            summary=" ".join([accuracy_summary(profiles), _bottlenecks(profiles), trust]),
            caveats=[*caveats, *set_caveats([p for p in profiles if p.caveats])],
            advice=section.advice and f"For {lead.trace_set}: {section.advice}",
            tables=bottlenecks_tables(profiles),
        )
    said = accuracy_sentence(lead), bottleneck_sentence(lead), sessions_note(lead.survival)
    return replace(
        section,
        summary=f"{sentences(*said, trust)}\n{sentences(*top_k_notes(lead.survival))}".strip(),
        caveats=[*caveats, *lead.caveats],
        tables=[losses_table(lead)] if lead.placed else survival_tables(lead)[:1],
        accounting=profile_accounting(lead),
    )


def _no_findings(findings: Findings) -> Section:
    if not findings.cases:
        return Section("summary", "Summary", "no gold and no run", "There are no cases to count.")
    run, said = findings.run, ["There are no findings yet.", *_handfuls(findings.profiles)]
    unscored = run and not findings.outcomes_by_source[run.name]
    if run and unscored:
        said.append(f"Run {run.name} has scored no case.")
    basis = "no gold or run that covers a set" if findings.profiles or run else "no gold and no run"
    section = Section("summary", "Summary", basis, " ".join(said), findings.run_caveats)
    if unscored and run and run.strategy == TRACER and findings.verdicts(run):
        return section
    return replace(
        section,
        advice="Run the tracer for a first picture. It needs no model.",
        command=f"memeval evaluate {findings.subject.study} --strategy tracer",
    )


def _uncovered(findings: Findings) -> Iterator[str]:
    absent = [name for name, own in findings.sets.items() if not own.leading_profile]
    yield from _handfuls([each for each in findings.profiles if each.trace_set in absent])
    if absent:
        run = f"no verdict of run {findings.run.name}" if findings.run else "no run"
        yield f"No gold and {run} covers {listing(absent)}. Choose a run that does, or start one."


def _handfuls(profiles: Sequence[Profile]) -> list[str]:
    return [
        f"{f'Run {p.run}' if p.run else 'Gold'} has only {p.accuracy.total:,} of the "
        f"{counted(p.cases, 'case')} of {p.trace_set}, too few to speak for the set."
        for p in profiles
        if p.is_a_handful
    ][:MOST_LANES]


def _by_bottleneck(profiles: Sequence[Profile]) -> dict[str, list[Profile]]:
    """Of those that name one. The commonest comes first."""
    groups = by_key((worst.stage, each) for each in profiles if (worst := each.named_bottleneck))
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def accuracy_summary(profiles: Sequence[Profile]) -> str:
    """Of one profile for each set."""
    return accuracy_sentence(profiles[0]) if len(profiles) == 1 else " ".join(_accuracies(profiles))


def _accuracies(profiles: Sequence[Profile]) -> Iterator[str]:
    def described(each: Profile) -> str:
        cases = counted(each.accuracy.total, "case")
        return f"{Measure.of(each.accuracy).text} ({each.trace_set}, {cases})"

    groups = by_checker(profiles)
    for checker, own in groups.items():
        ranked = sorted(own, key=lambda each: each.accuracy.count / each.accuracy.total)
        if len(own) == 1:
            yield f"By {checker.display}, accuracy is {described(own[0])}."
        else:
            yield (
                f"By {checker.display}, over {len(own)} sets, each on its own questions, accuracy "
                f"runs from {described(ranked[0])} to {described(ranked[-1])}."
            )
    if len(groups) > 1:
        yield "Accuracies by different checkers cannot be compared."
    if Checker.TRACER in groups:
        yield WORD_MATCHING
    if failing := [f"{p.failed:,} of {p.trace_set}" for p in profiles if p.failed]:
        yield f"Questions on which the system failed count as wrong: {listing(failing)}."


def _bottlenecks(profiles: Sequence[Profile]) -> str:
    if not (groups := _by_bottleneck(profiles)):
        return "No bottleneck can be named."
    said = "; ".join(
        f"in {name_of(stage).lower()} for {listing([each.trace_set for each in own])}"
        for stage, own in groups.items()
    )
    if close := [p.trace_set for p in profiles if p.named_bottleneck and p.named_bottleneck.rival]:
        said += f". The lead could be chance for {listing(close)}"
    if unnamed := [each.trace_set for each in profiles if not each.named_bottleneck]:
        said += f". No bottleneck can be named for {listing(unnamed)}"
    return f"Most is lost {said}."


def _trust(findings: Findings, profiles: Sequence[Profile]) -> str:
    run, by_run = findings.run, [each.trace_set for each in profiles if each.run]
    if not (run and by_run):
        return f"This rests on gold for {sum(each.accuracy.total for each in profiles):,} cases."
    subject = "This" if len(by_run) == len(profiles) else f"For {listing(by_run)}, this"
    rests = f"{subject} rests on run {run.name}"
    if (score := findings.score) and (match := (score.unaided or score).stage_match).total:
        gold = "gold made without reading aids" if score.unaided else "gold"
        return f"{rests}, whose Stage Match with {gold} is {Measure.of(match)}."
    if run.strategy == TRACER:
        return f"{rests}, which no gold checks here. {TRACER_TRUST}."
    return f"{rests}, which no gold checks here, so have experts label a sample before you publish."


def methods_section(findings: Findings) -> Section:
    said = [*_data(findings), *findings.rows.labelling(), *_evaluator(findings), *_looks(findings)]
    said.append("Intervals are 95% Wilson intervals unless stated. With five dialogues or more,")
    said.append("they use an effective sample size that allows for dialogues (Korn and Graubard).")
    return Section("methods", "Methods", "the study's settings and labels", sentences(*said))


def _data(findings: Findings) -> Iterator[str]:
    def described(name: str) -> str:
        setup = ", ".join(filter(None, findings.rows.setups[name]))
        return f"{name} ({setup})" if setup else name

    sets = listing([described(name) for name in findings.sets], 8)
    yield (
        f"We analysed the answers of {sets} by the MemEval method, which blames the earliest of "
        "extraction, update, retrieval and utilization that failed, with MemEval Workbench "
        f"{version('memeval-workbench')}."
    )
    unseen = by_key((unrecorded_stages(own.cases), name) for name, own in findings.sets.items())
    for stages, names in unseen.items():
        if len(stages) == len(FAILURE_STAGES):
            yield f"The workbench had no traces of {listing(names, 8)}."
        elif stages:
            missing = listing([name_of(stage).lower() for stage in stages])
            yield f"The traces of {listing(names, 8)} did not record {missing}."
    if filters := findings.subject.filters:
        yield f"We kept only {'; '.join(filters)}."
    yield f"There were {gold_sentence(findings.gold)}"
    yield "Adversarial and unjudgeable cases count towards no rate."
    if failed := sum(case.failed for case in findings.cases):
        yield f"The system gave no response to {counted(failed, 'question')}, counted as wrong."


def _evaluator(findings: Findings) -> Iterator[str]:
    if not (run := findings.run):
        return
    yield f"Automated verdicts came from {run.method}."
    cases = findings.gold.total + findings.gold.cases_without_gold
    if (judged := len(findings.outcomes_by_source[run.name])) < cases:
        yield f"It scored {judged:,} of the {counted(cases, 'case')} that count."
    yield f"Responses were checked by {run.checked_by.display}."
    own = [each for each in findings.profiles if each.run]
    if any(each.mean_score is not None for each in own):
        yield "A score of 0.5 or more counted as right."
    if unscored := sum(each.unscored for each in own):
        yield f"Intervals allow for either outcome of {counted(unscored, 'unscored case')}."
    if (score := findings.score) and score.stage_match.total:
        lead = score.unaided or score
        yield (
            f"Its Stage Match with gold was {Measure.of(lead.stage_match)}, against a majority "
            f"baseline of {Measure.of(lead.baseline.stage_match).text}, and its Failure Stage "
            f"Match {Measure.of(lead.failure_stage_match)}."
        )
        yield unaided_sentence(score)
        yield findings.stand_in(run).sentence(run.name)
    if not run.places_faults:
        yield "It said only whether a response was right."
    elif score and score.untraced:
        yield f"{counted(score.untraced, 'case')} without a trace counted only as right or wrong."
    yield from findings.run_caveats


def _looks(findings: Findings) -> Iterator[str]:
    revised = findings.before_looks != findings.cases
    # A release that has none of the changes may be older than the second look.
    for look in findings.second_looks if revised or not findings.subject.release else ():
        suspects, others = look.strata.values()
        yield (
            f"In a second look, an adjudicator who saw no gold or verdict reviewed "
            f"{counted(suspects.reviewed, 'case')} on which the runs ({listing(look.runs)}) agreed "
            f"against gold, mixed with {others.reviewed:,} drawn at random, and then changed the "
            f"gold of {suspects.changed + others.changed:,}. The estimated share of wrong gold was "
            f"{Measure(look.wrong_gold)}."
        )
    if revised:
        yield "Runs were scored against the gold from before these changes."
