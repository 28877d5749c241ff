"""The answer first: accuracy, where most is lost, how far to trust that, and what to do next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.report.sections.cells import Measure, counted, listing, name_of
from diagnostics.core.report.sections.layout import Section, basis_name
from diagnostics.core.report.sections.profiles import (
    accuracy_sentence,
    advice_for,
    bottleneck_sentence,
    cases_of,
    losses_table,
    profile_accounting,
)
from diagnostics.core.report.sections.replay import replay_caveats, replay_sentence
from diagnostics.core.report.sections.sets import bottlenecks_table, set_caveats
from diagnostics.core.report.statistics.cases import UNDETERMINED
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.profiles import Profile

TRACER_TRUST = (
    "On data that it was not tuned on, the tracer names the experts' stage for about four cases "
    "in five"
)


def summary_section(findings: Findings) -> Section:
    if not (profiles := findings.leading_profiles):
        return Section(
            "summary",
            "Summary",
            "no gold and no run",
            summary="There are no findings yet."
            if findings.cases
            else "There are no cases to count.",
            advice="Run the tracer for a first picture. It needs no model." * bool(findings.cases),
            command=f"memeval evaluate {findings.subject.study} --strategy tracer"
            * bool(findings.cases),
        )
    lead = findings.full_profile(_typical(profiles))
    bases = dict.fromkeys(basis_name(each.run, findings.gold_name) for each in profiles)
    caveats = [*findings.run_caveats] if any(each.run for each in profiles) else []
    if absent := [name for name in findings.sets if name not in {p.trace_set for p in profiles}]:
        caveats.append(
            f"No gold and no verdict of the chosen run covers {listing(absent)}. Choose another "
            "run, or start one."
        )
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
            summary=" ".join([_accuracies(profiles), _bottlenecks(profiles), trust]),
            caveats=[*caveats, *set_caveats([p for p in profiles if p.caveats])],
            advice=section.advice and f"For {lead.trace_set}: {section.advice}",
            tables=[bottlenecks_table(profiles)],
        )
    sentences = [accuracy_sentence(lead), bottleneck_sentence(lead), replay_sentence(lead), trust]
    return replace(
        section,
        summary=" ".join(filter(None, sentences)),
        caveats=[*caveats, *lead.caveats, *replay_caveats(lead)],
        tables=[losses_table(lead)] if lead.accuracy.total > lead.untraced else [],
        accounting=profile_accounting(lead),
    )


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


def _accuracies(profiles: Sequence[Profile]) -> str:
    low, *_, high = sorted(profiles, key=lambda each: each.accuracy.rate or 0)
    mixed = len({each.run for each in profiles}) > 1

    def described(each: Profile) -> str:
        basis = f", by {'the run' if each.run else 'gold'}" * mixed
        cases = counted(each.accuracy.total, "case")
        return f"{Measure.of(each.accuracy).text} ({each.trace_set}, {cases}{basis})"

    least, most = described(low), described(high)
    return (
        f"Over {len(profiles)} sets, each on its own questions, accuracy runs from {least} to "
        f"{most}."
    )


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
