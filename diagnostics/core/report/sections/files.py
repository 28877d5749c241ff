"""What `diagnose` and `compare` say of files, on a terminal, on a page and in a notebook."""

from dataclasses import replace
from itertools import product

from annotations.core.records import ADVERSARIAL
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.report.sections.layout import (
    Cell,
    Measure,
    ReportTable,
    Row,
    Section,
    Unit,
    accounting,
    counted,
    listing,
    name_of,
    p_text,
    sentences,
)
from diagnostics.core.report.sections.profiles import (
    accuracy_notes,
    bottleneck_sentence,
    cases_of,
    profile_section,
    reach,
)
from diagnostics.core.report.sections.retrieval import retrieval_notes
from diagnostics.core.report.sections.summary import TRACER_TRUST
from diagnostics.core.report.statistics.comparisons import Changes
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.intervals import (
    SIGNIFICANCE,
    Paired,
    Share,
    detectable,
    regressed,
)
from diagnostics.core.report.statistics.profiles import STEPS, Profile
from diagnostics.core.report.statistics.rows import LABELS, RIGHT, Selection

WORDS_ONLY = f"{TRACER_TRUST}. It matches words, so a paraphrase can look like a loss."


def diagnosis_section(findings: Findings, why_unscored: str) -> Section:
    """Of the only set of the findings."""
    name, caveats = findings.subject.study, [*findings.caveats, *findings.run_caveats]
    if any(case.recorded for case in findings.rows.cases):
        caveats.append(WORDS_ONLY)
    if not findings.profiles:
        left_out = accounting(findings.every_set[name].account(TRACER).left_out)
        summary = sentences("No case counts towards a rate.", left_out, why_unscored)
        return Section("diagnosis", name, "no case", summary, caveats)
    # Files have no gold to check the tracer with, and the caveat above says what is known instead.
    profile = findings.full_profile(findings.profiles[0]).model_copy(update={"stage_match": None})
    lines = [sentences(*accuracy_notes(profile))]
    if (survival := profile.survival) and survival.followed:
        steps = ", ".join(_reached(n, getattr(survival, n), survival.followed) for n in STEPS)
        asked = counted(survival.followed, "question")
        lines.append(f"Fact survival, by words, on {asked}: {steps}.")
    lines += [bottleneck_sentence(profile), *retrieval_notes(survival)]
    section = profile_section(profile, "", caveats)
    if profile.named_bottleneck and not section.patterns:
        said, cases = _largest_cell(profile)
        section = replace(
            section, about_patterns=f"{section.about_patterns} {said}", more_examples=cases
        )
    summary = "\n".join(filter(None, lines))
    return replace(section, title=name, summary=summary, examples=(), patterns_first=True)


def _reached(step: str, share: Share, followed: int) -> str:
    part = f" (of {share.total:,})" if 0 < share.total < followed else ""
    return f"{step} {reach(share).text}{part}"


def _largest_cell(profile: Profile) -> tuple[str, Selection]:
    """The commonest class of failure within one category."""
    cells = product(profile.by_category, LABELS[1:])
    category, label = max(cells, key=lambda cell: profile.by_category[cell[0]][cell[1]].count)
    share = profile.by_category[category][label]
    said = (
        f"The largest loss is {name_of(label)}: {share.count:,} of {share.total:,} "
        f"{category + ' ' if category else ''}questions, or "
        f"{100 * share.count / profile.placed:.1f} points of accuracy."
    )
    return said, cases_of(profile, label, category)


def changes_section(title: str, changes: Changes) -> Section:
    measures = {"Accuracy": (changes.accuracy, Selection(verdict=RIGHT))}
    if changes.abstentions.first.total:
        adversarial = Selection(verdict=RIGHT, category=ADVERSARIAL)
        measures["Right abstentions"] = changes.abstentions, adversarial
    for stage, each in changes.by_stage.items():
        measures[f"Lost: {name_of(stage).lower()}"] = each, Selection(verdict=stage)
    rows = [Row(name, _cells(*each)) for name, each in measures.items()]
    rows += [Row(f"Facts {step}", _cells(each)) for step, each in changes.survival.items()]
    table = ReportTable(
        "changes",
        "Paired changes",
        "McNemar's test, allowing for dialogues. Accuracy and abstentions decide the gate.",
        "Measure",
        ["Before", "After", "Change (points)", "p"],
        rows,
        plotted=(2,),
    )
    counts = [f"{count:,} {change}" for change, count in changes.changed.items()]
    basis = f"{changes.shared:,} shared questions, checked by {changes.checked_by.display}"
    detail = f"Cases, with the adversarial: {listing(counts)}."
    if not changes.shared and (facts := changes.survival["retrieved"]).first.total:
        basis = f"the facts of {facts.first.total:,} shared questions, by word matching"
        detail = f"The share whose facts were retrieved changed by {_size(facts)}."
    return Section(
        "changes",
        title,
        basis,
        summary="\n".join([gate_verdict(changes), detail, *(p.sentence for p in changes.patterns)]),
        caveats=changes.caveats,
        accounting=f"Only before: {changes.only_before:,}; only after: {changes.only_after:,}; "
        f"unscored: {changes.unscored:,}; newly failed: {changes.newly_failed:,}.",
        tables=[table],
    )


def gate_verdict(changes: Changes) -> str:
    tested = {
        "accuracy": changes.accuracy,
        "the share of right abstentions": changes.abstentions,
        "accuracy with the abstentions": changes.overall,
    }
    if worse := [f"{key} {how}" for key, how in changes.worse_complaints.items()]:
        return sentences(f"Regressed: complaint {'; '.join(worse[:10])}.", *changes.doubts)
    for name, change in tested.items():
        if regressed(change):
            return sentences(f"Regressed: {name} changed by {_size(change)}.", *changes.doubts)
    if broken := changes.broken_dialogues:
        lost = f"Regressed: many right answers are lost in dialogue {listing(broken)}."
        return sentences(lost, *changes.doubts)
    if changes.regressed:
        return sentences("Regressed.", *changes.doubts)
    if changes.doubts:
        return sentences("It cannot be told whether accuracy fell.", *changes.doubts)
    if not changes.responses_changed:
        return "No response changed."
    if changes.complaints >= changes.shared + changes.unscored:
        by_facts = f"For {changes.unscored:,} with an unscored response, that rests on the facts."
        return sentences("No complaint got worse.", by_facts if changes.unscored else "")
    accuracy = changes.accuracy if changes.accuracy.first.total else changes.overall
    size = _size(accuracy)
    if accuracy.only_second > accuracy.only_first and (accuracy.p or 0) < SIGNIFICANCE:
        return f"Improved: accuracy changed by {size}."
    least = detectable(accuracy)
    found = f"a change of about {100 * least:.1f} points or more" if least else "no change at all"
    return (
        f"Accuracy changed by {size}. The sample is too small to tell that from chance: it "
        f"could have detected {found}."
    )


def _size(change: Paired) -> str:
    difference = Measure(change.difference, Unit.POINTS)
    return f"{difference.text} points ({difference.interval})"


def _cells(change: Paired, cases: Selection | None = None) -> list[Cell]:
    if not change.first.total:
        return ["", "", "not recorded", ""]
    before, after = (Measure.of(each).text for each in (change.first, change.second))
    return [before, after, Measure(change.difference, Unit.POINTS, cases=cases), p_text(change.p)]
