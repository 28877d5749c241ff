"""What changed from one set of traces to another, question by question."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from annotations.core.records import ADVERSARIAL
from diagnostics.analysis.cases import Reader, TracedCase, TracedSet, Traces
from diagnostics.analysis.gate import AFTER, BEFORE, SIDES, Gate
from diagnostics.analysis.model_check import with_model
from diagnostics.analysis.results import Entry, Groups, Result
from diagnostics.core.report.sections.layout import (
    Cell,
    Measure,
    ReportTable,
    Row,
    Section,
    Unit,
    listing,
    name_of,
    p_text,
    sentences,
)
from diagnostics.core.report.statistics.comparisons import Changes
from diagnostics.core.report.statistics.intervals import SIGNIFICANCE, Paired, detectable, regressed
from diagnostics.core.report.statistics.rows import RIGHT, Selection
from diagnostics.core.report.statistics.set_findings import EXAMPLES


def compare(
    before: Traces, after: Traces, *, only_shared: bool = False, **options: Any
) -> "Compared":
    """Each side, and the other options, are what `diagnose` takes."""
    reader = Reader(**options)
    sides = with_model(reader, reader.read(before, BEFORE), reader.read(after, AFTER))
    return Compared(*sides, only_shared=only_shared)


class Compared(Result):
    title = "Comparison"

    def __init__(self, before: TracedSet, after: TracedSet, *, only_shared: bool = False) -> None:
        if before.name == after.name:
            before, after = (
                replace(each, name=str(each.paths[0]) if each.paths else side)
                for side, each in zip(SIDES, (before, after), strict=True)
            )
        self._gate = gate = Gate(before, after, only_shared=only_shared)
        self.warnings = [*_several_changes(before, after), *gate.caveats()]
        self._changes = changes = gate.changes(self.warnings)
        self.passed, self.regressed, self.doubts = changes.passed, changes.regressed, changes.doubts
        self.verdict = gate_verdict(changes)

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `--json` prints."""
        cases = {
            str(change): [_changed_case(*pair) for pair in own]
            for change, own in self._gate.changed.items()
        }
        return self._changes.model_dump(mode="json") | cases

    def section(self) -> Section:
        excerpts: dict[str, dict[str, str]] = {}
        for name, own in self.groups().items():
            more = f" (the first {EXAMPLES}; --json has all)" if own[EXAMPLES:] else ""
            excerpts[f"{name}: {len(own):,}{more}"] = {}
            excerpts |= {each.title: _differences(each) for each in own[:EXAMPLES]}
        title = f"{self._gate.before.name} → {self._gate.after.name}"
        return replace(changes_section(title, self._changes), excerpts=excerpts)

    def groups(self) -> Groups:
        changed = self._gate.changed.items()
        return {name.capitalize(): [Entry(*pair) for pair in own] for name, own in changed if own}


def _several_changes(before: TracedSet, after: TracedSet) -> Iterator[str]:
    if len(differing := list(before.setup.differences(after.setup))) > 1:
        yield (
            f"More than one thing in the setup differs ({listing(differing, 10)}), so a change "
            "cannot be put down to any one of them."
        )


def _differences(entry: Entry) -> dict[str, str]:
    step, lost, gained = entry.differing
    lines = {f"{step} only {BEFORE}:": lost.text, f"{step} only {AFTER}:": gained.text}
    return {k: v for k, v in lines.items() if v} or {"memories": "none that is recorded differs"}


def _changed_case(old: TracedCase, new: TracedCase) -> dict[str, Any]:
    failed = old if new.outcome == "correct" else new
    step, lost, gained = Entry(old, new).differing
    memory = {"step": step, "only_before": lost.text, "only_after": gained.text}
    return {
        "source_key": new.key,
        "question": new.question,
        "before": old.outcome,
        "after": new.outcome,
        "reasoning": failed.diagnosis.reasoning,
        "memory": memory if step else None,
    }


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
