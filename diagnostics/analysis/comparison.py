"""What changed from one set of traces to another, question by question."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from diagnostics.analysis.cases import Reader, TracedCase, TracedSet, Traces
from diagnostics.analysis.gate import AFTER, BEFORE, SIDES, Gate
from diagnostics.analysis.model_check import with_model
from diagnostics.analysis.results import Entry, Groups, Result
from diagnostics.core.report.sections.files import changes_section, gate_verdict
from diagnostics.core.report.sections.layout import Section, listing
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
