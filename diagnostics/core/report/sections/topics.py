"""Findings laid out by topic."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum

from diagnostics.core.report.layout import Provenance, Section
from diagnostics.core.report.sections import evaluation, profiles, sets, summary
from diagnostics.core.report.statistics.findings import Findings


class Topic(StrEnum):
    SUMMARY = "summary"
    EVALUATOR = "evaluator"
    RUNS = "runs"
    SECOND_LOOK = "second-look"
    PROFILES = "profiles"
    SETS = "sets"
    CORRECTED = "corrected"
    METHODS = "methods"

    @property
    def display(self) -> str:
        return _TOPICS[self][0]

    @property
    def needs(self) -> str:
        """What to say where the topic has nothing to show."""
        return _TOPICS[self][1]


_TOPICS = {
    Topic.SUMMARY: ("Summary", ""),
    Topic.EVALUATOR: ("Evaluator", "No evaluator has run on this study, or no run is chosen."),
    Topic.RUNS: ("Runs compared", "No evaluator has run on these cases."),
    Topic.PROFILES: ("Failure profiles", "A profile needs gold, or a run with scored verdicts."),
    Topic.SETS: (
        "Sets compared",
        "A comparison needs two trace sets that both have gold, or that one run has scored.",
    ),
    Topic.CORRECTED: ("Corrected shares", "Correction needs a run over a whole trace set."),
    Topic.SECOND_LOOK: ("Second look", "No adjudicator has had a second look at gold yet."),
    Topic.METHODS: ("Methods", "There is nothing to describe without gold or a run."),
}
_MAIN_TABLES = ("accuracy", "shares", "classes", "category", "corrected", "runs", "stage-match")


def provenance_of(findings: Findings) -> Provenance:
    subject = findings.subject
    only = f", set {subject.trace_set}" if subject.trace_set else ""
    return Provenance(f"{subject.study}{only}", findings.caveats)


def topics_of(findings: Findings) -> list[Topic]:
    """Those that have something to show."""
    checked = bool(findings.run and findings.gold.total)
    sets_by_basis = Counter(profile.run for profile in findings.profiles)
    filled = {
        Topic.SUMMARY: True,
        Topic.EVALUATOR: checked,
        Topic.RUNS: len(findings.runs) > (0 if findings.gold.total else 1),
        Topic.PROFILES: sets_by_basis,
        Topic.SETS: max(sets_by_basis.values(), default=0) > 1,
        Topic.CORRECTED: checked and findings.can_correct,
        Topic.SECOND_LOOK: checked or findings.rows.looks(),
        Topic.METHODS: sets_by_basis,
    }
    return [topic for topic in Topic if filled[topic]]


def all_sections(findings: Findings) -> list[Section]:
    first, *rest = (each for topic in topics_of(findings) for each in sections_of(findings, topic))
    gold = [profiles.gold_section(findings.gold, findings.gold_name)] if findings.gold.total else []
    # Where one kind of evidence is the best for every pair, its section has the same tables.
    shown = [table for each in rest if each.key == "baseline" for table in each.tables]
    for place, each in enumerate(rest):
        if each.key in ("gold", "run"):
            rest[place] = replace(each, tables=[t for t in each.tables if t not in shown])
    return [first, *gold, *rest]


def main_sections(findings: Findings) -> Iterator[Section]:
    """The summary and the main tables, the most wanted first."""
    topics, lead = topics_of(findings), findings.leading_profiles
    yield replace(sections_of(findings, Topic.SUMMARY)[0], examples=())
    if Topic.EVALUATOR in topics:
        yield replace(evaluation.run_section(findings), tables=())
    wanted = [Topic.SETS] if len(lead) > 1 else [Topic.PROFILES, Topic.CORRECTED]
    wanted += [Topic.RUNS] if len(findings.runs) > bool(findings.run) else []
    for topic in filter(topics.__contains__, [*wanted, Topic.SECOND_LOOK]):
        for each in sections_of(findings, topic, profiles.profile_key(lead[0]) if lead else ""):
            if topic is Topic.PROFILES:
                each = Section(each.key, each.title, each.rests_on, tables=each.tables)
            if tables := [table for table in each.tables if table.key in _MAIN_TABLES][:1]:
                yield replace(each, tables=tables, advice="", examples=())


def sections_of(findings: Findings, topic: Topic, opened: str | None = None) -> list[Section]:
    """A page shows one of them. Given its key, the others may be left as outlines."""
    gold, of_run = findings.gold_name, findings.run_caveats
    match topic:
        case Topic.SUMMARY:
            return [summary.with_repairs(summary.summary_section(findings), findings)]
        case Topic.EVALUATOR if findings.evaluation:
            return [evaluation.evaluator_section(findings)]
        case Topic.RUNS if findings.run_entries:
            return [evaluation.runs_section(findings)]
        case Topic.PROFILES:
            return list(_profiles(findings, opened))
        case Topic.SETS:
            return list(sets.sets_sections(findings))
        case Topic.CORRECTED:
            return [sets.corrected_section(each, gold, of_run) for each in findings.corrections]
        case Topic.SECOND_LOOK:
            looks = enumerate(findings.second_looks, 1)
            return [evaluation.look_section(*each) for each in looks][::-1]
        case Topic.METHODS if findings.profiles:
            return [summary.methods_section(findings)]
    return []


def _profiles(findings: Findings, opened: str | None) -> Iterator[Section]:
    keyed = {profiles.profile_key(each): each for each in findings.profiles}
    wanted = keyed if opened is None else [opened] if opened in keyed else [*keyed][:1]
    for key, each in keyed.items():
        if key in wanted:
            caveats = findings.run_caveats if each.run else ()
            yield profiles.profile_section(findings.full_profile(each), findings.gold_name, caveats)
        else:
            yield Section(key, profiles.profile_title(each), "")
