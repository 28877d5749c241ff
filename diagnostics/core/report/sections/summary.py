"""The answer first: accuracy, where most is lost, how far to trust that, and what to do next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.report.sections.cells import Measure, counted, listing, name_of
from diagnostics.core.report.sections.layout import Section
from diagnostics.core.report.sections.profiles import (
    WORD_MATCHING,
    accuracy_sentence,
    advice_for,
    basis_name,
    bottleneck_sentence,
    cases_of,
    losses_table,
    profile_accounting,
)
from diagnostics.core.report.sections.replay import replay_caveats, replay_sentence
from diagnostics.core.report.sections.sets import (
    MOST_LANES,
    bottlenecks_tables,
    by_checker,
    set_caveats,
)
from diagnostics.core.report.statistics.cases import UNDETERMINED
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.profiles import Profile
from diagnostics.core.report.statistics.rows import Checker

TRACER_TRUST = (
    "The tracer names the experts' stage for about four cases in five on the traces that it was "
    "tuned on, and may do worse on others"
)


def summary_section(findings: Findings) -> Section:
    if not (profiles := findings.leading_profiles):
        return _no_findings(findings)
    lead = findings.full_profile(_typical(profiles))
    bases = dict.fromkeys(basis_name(each, findings.gold_name) for each in profiles)
    caveats = [*findings.run_caveats] if any(each.run for each in profiles) else []
    caveats += _uncovered(findings)
    worst = lead.bottleneck if _stage(lead) else None
    section = Section(
        "summary",
        "Summary",
        ", and for some sets on ".join(bases),
        advice=advice_for(lead),
        examples=worst.examples if worst else (),
        more_examples=cases_of(lead, worst.stage) if worst else None,
    )
    trust = _trust(findings, profiles)
    if len(profiles) > 1:
        return replace(
            section,
            summary=" ".join([accuracy_summary(profiles), _bottlenecks(profiles), trust]),
            caveats=[*caveats, *set_caveats([p for p in profiles if p.caveats])],
            advice=section.advice and f"For {lead.trace_set}: {section.advice}",
            tables=bottlenecks_tables(profiles),
        )
    sentences = [
        accuracy_summary(profiles),
        bottleneck_sentence(lead),
        replay_sentence(lead),
        trust,
    ]
    return replace(
        section,
        summary=" ".join(filter(None, sentences)),
        caveats=[*caveats, *lead.caveats, *replay_caveats(lead)],
        tables=[losses_table(lead)] if lead.accuracy.total > lead.untraced else [],
        accounting=profile_accounting(lead),
    )


def _no_findings(findings: Findings) -> Section:
    if not findings.cases:
        return Section("summary", "Summary", "no gold and no run", "There are no cases to count.")
    run, said = findings.run, ["There are no findings yet.", *_handfuls(findings.profiles)]
    if run and not findings.outcomes_by_source[run.name]:
        said.append(f"Run {run.name} has scored no case.")
    rests_on = (
        "no gold or run that covers a set" if findings.profiles or run else "no gold and no run"
    )
    section = Section("summary", "Summary", rests_on, " ".join(said), findings.run_caveats)
    if (
        run
        and run.strategy == TRACER
        and not findings.outcomes_by_source[run.name]
        and findings.verdicts(run)
    ):
        return section
    return replace(
        section,
        advice="Run the tracer for a first picture. It needs no model.",
        command=f"memeval evaluate {findings.subject.study} --strategy tracer",
    )


def _uncovered(findings: Findings) -> Iterator[str]:
    led = {each.trace_set for each in findings.leading_profiles}
    yield from _handfuls([each for each in findings.profiles if each.trace_set not in led])
    if absent := [name for name in findings.sets if name not in led]:
        yield (
            f"No gold and no verdict of the chosen run covers {listing(absent)}. Choose another "
            "run, or start one."
        )


def _handfuls(profiles: Sequence[Profile]) -> list[str]:
    return [
        f"{f'Run {p.run}' if p.run else 'Gold'} has only {p.accuracy.total:,} of the "
        f"{counted(p.cases, 'case')} of {p.trace_set}, too few to speak for the set."
        for p in profiles
        if p.is_a_handful
    ][:MOST_LANES]


def _stage(profile: Profile) -> str | None:
    worst = profile.bottleneck
    return worst.stage if worst and worst.rival != UNDETERMINED else None


def _by_stage(profiles: Sequence[Profile]) -> list[tuple[str | None, list[Profile]]]:
    """The commonest bottleneck first."""
    groups = defaultdict(list)
    for profile in profiles:
        groups[_stage(profile)].append(profile)
    return sorted(groups.items(), key=lambda group: (group[0] is None, -len(group[1])))


def _typical(profiles: Sequence[Profile]) -> Profile:
    return _by_stage(profiles)[0][1][0]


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
    groups = dict(_by_stage(profiles))
    unnamed = [each.trace_set for each in groups.pop(None, [])]
    if not groups:
        return "No bottleneck can be named."
    parts = [
        f"in {name_of(str(stage)).lower()} for {listing([each.trace_set for each in own])}"
        for stage, own in groups.items()
    ]
    close = [p.trace_set for p in profiles if _stage(p) and p.bottleneck and p.bottleneck.rival]
    doubt = f", though for {listing(close)} that lead could be chance" * bool(close)
    rest = f" No bottleneck can be named for {listing(unnamed)}." * bool(unnamed)
    return f"Most is lost {'; '.join(parts)}{doubt}.{rest}"


def _trust(findings: Findings, profiles: Sequence[Profile]) -> str:
    run, by_run = findings.run, [each.trace_set for each in profiles if each.run]
    if not (run and by_run):
        return f"This rests on gold for {sum(each.accuracy.total for each in profiles):,} cases."
    subject = "This" if len(by_run) == len(profiles) else f"For {listing(by_run)}, this"
    rests = f"{subject} rests on run {run.name}"
    if findings.score and (match := findings.score.stage_match).total:
        return f"{rests}, whose Stage Match with gold is {Measure.of(match)}."
    if run.strategy == TRACER:
        return f"{rests}, which no gold checks here. {TRACER_TRUST}."
    return f"{rests}, which no gold checks here, so have experts label a sample before you publish."
