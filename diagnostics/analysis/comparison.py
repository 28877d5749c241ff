"""What changed from one set of traces to another, question by question."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from diagnostics.analysis.cases import Reader, TracedCase, TracedSet, Traces
from diagnostics.analysis.excerpts import differing_memories
from diagnostics.analysis.gate import AFTER, BEFORE, SIDES, Gate
from diagnostics.analysis.results import Groups, Result
from diagnostics.core.report.sections.files import changes_section, gate_verdict
from diagnostics.core.report.sections.layout import Section, listing
from diagnostics.core.report.statistics.findings import EXAMPLES


def compare(
    before: Traces, after: Traces, *, only_shared: bool = False, **options: Any
) -> "Compared":
    """Each side, and the other options, are what `diagnose` takes."""
    reader = Reader(**options)
    return Compared(reader.read(before, BEFORE), reader.read(after, AFTER), only_shared=only_shared)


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
        excerpts = {
            f"{name} ({a.outcome} → {b.outcome}): {b.key} · {b.question}": _differences(a, b)
            for name, own in self.groups().items()
            for a, b in own[:EXAMPLES]
        }
        title = f"{self._gate.before.name} → {self._gate.after.name}"
        return replace(changes_section(title, self._changes), excerpts=excerpts)

    def groups(self) -> Groups:
        return {change.capitalize(): own for change, own in self._gate.changed.items()}


def _several_changes(before: TracedSet, after: TracedSet) -> Iterator[str]:
    if len(differing := list(before.setup.differences(after.setup))) > 1:
        yield (
            f"More than one thing in the setup differs ({listing(differing, 10)}), so a change "
            "cannot be put down to any one of them."
        )


def _differences(old: TracedCase, new: TracedCase) -> dict[str, str]:
    if not (memory := differing_memories(old.record, new.record)):
        return {"memories": "none that is recorded differs"}
    return {
        f"{memory['step']} only {side}:": text for side in SIDES if (text := memory[f"only_{side}"])
    }


def _changed_case(old: TracedCase, new: TracedCase) -> dict[str, Any]:
    failed = old if new.outcome == "correct" else new
    return {
        "source_key": new.key,
        "question": new.question,
        "before": old.outcome,
        "after": new.outcome,
        "reasoning": failed.diagnosis.reasoning,
        "memory": differing_memories(old.record, new.record) or None,
    }
