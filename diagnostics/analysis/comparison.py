"""What changed from one set of traces to another, question by question."""

from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from typing import Any

from annotations.core.records import ADVERSARIAL
from diagnostics.analysis.cases import Reader, TracedCase, TracedSet, Traces
from diagnostics.analysis.gate import AFTER, BEFORE, SIDES, Gate, Pair, in_points
from diagnostics.analysis.model_check import check_with_model
from diagnostics.analysis.results import Entry, Groups, Result, findings_in
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.report.layout import (
    Measure,
    ReportTable,
    Row,
    Section,
    Unit,
    counted,
    listing,
    name_of,
    p_text,
)
from diagnostics.core.report.rows import FAILURE_STAGES, RIGHT, Change, Selection
from diagnostics.core.report.statistics.comparisons import change_between
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.intervals import (
    Counts,
    Paired,
    as_interval,
    compare_paired,
    count_rows,
    detectable,
    dialogues_caveat,
    on_both_sides,
)
from diagnostics.core.report.statistics.loss_patterns import pattern_change, stages_of_loss
from diagnostics.core.report.statistics.set_findings import EXAMPLES
from diagnostics.core.report.statistics.survival import STEPS

TRUST = "The stages are the tracer's, and the intervals ignore its errors."
FROM_THE_GATE = (
    *("only_before", "only_after", "unscored", "newly_failed", "newly_unscored"),
    *("verdicts_differed", "doubts", "regressed", "broken_dialogues", "worse_complaints"),
)


def compare(
    before: Traces, after: Traces, *, only_shared: bool = False, **options: Any
) -> "Compared":
    """Each side, and the other options, are what `diagnose` takes."""
    reader = Reader(**options)
    return Compared(reader, reader.read(before, BEFORE), reader.read(after, AFTER), only_shared)


class Compared(Result):
    title = "Comparison"

    def __init__(self, reader: Reader, before: TracedSet, after: TracedSet, shared: bool) -> None:
        """With `shared`, it does not count against `after` that it lacks questions."""
        check_with_model(reader, before, after)
        if before.name == after.name:
            for side, each in zip(SIDES, (before, after), strict=True):
                each.name = str(each.paths[0]) if each.paths else side
        self._gate = gate = Gate(before, after, only_shared=shared)
        self.warnings = [*_several_changes(before, after), *gate.caveats()]
        self.regressed, self.doubts, self.verdict = gate.regressed, gate.doubts, gate.verdict()
        self.passed = not (gate.regressed or gate.doubts)
        self._changed: dict[Change, list[Pair]] = {change: [] for change in Change}
        for old, new in gate.scored:
            if change := change_between(old.outcome, new.outcome):
                self._changed[change].append((old, new))

        findings = findings_in({BEFORE: before, AFTER: after})
        stages = (pair.by_stage for pair in findings.set_pairs(BEFORE) if pair.run)
        self._by_stage = next(stages, dict.fromkeys(FAILURE_STAGES, compare_paired(Counts({}))))
        self._survival, self._patterns = _survival(gate.pairs), _pattern_changes(gate, findings)
        few = dialogues_caveat(a.dialogue or b.dialogue for a, b in gate.scored or gate.pairs)
        caveats = [*self.warnings, *findings.run_caveats, *findings.length_caveats, few, TRUST]
        self._caveats = list(filter(None, caveats))

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `--json` prints."""
        gate = self._gate
        return {
            "shared": len(gate.scored),
            **{name: getattr(gate, name) for name in FROM_THE_GATE},
            "checked_by": str(gate.before.checked_by),
            "passed": self.passed,
            "detectable": detectable(gate.accuracy),
            "accuracy": _flattened(gate.accuracy),
            "abstentions": _flattened(gate.abstentions),
            "by_stage": {stage: _flattened(each) for stage, each in self._by_stage.items()},
            "survival": {step: _flattened(each) for step, each in self._survival.items()},
            "patterns": self._patterns,
            "caveats": self._caveats,
            **{str(k): [_changed_case(*pair) for pair in own] for k, own in self._changed.items()},
        }

    def section(self) -> Section:
        gate, excerpts = self._gate, dict[str, dict[str, str]]()
        for name, own in self.groups().items():
            more = f" (the first {EXAMPLES}; --json has all)" if own[EXAMPLES:] else ""
            excerpts[f"{name}: {len(own):,}{more}"] = {}
            excerpts |= {each.title: _differences(each) for each in own[:EXAMPLES]}
        counts = [f"{len(own):,} {change}" for change, own in self._changed.items()]
        checker = gate.before.checked_by.display
        basis = f"{counted(len(gate.scored), 'shared question')}, checked by {checker}"
        detail = f"Cases, with the adversarial: {listing(counts)}."
        if not gate.scored and (facts := self._survival["retrieved"]).first.total:
            basis = (
                f"the facts of {counted(facts.first.total, 'shared question')}, by word matching"
            )
            detail = f"The share whose facts were retrieved changed by {in_points(facts)}."
        return Section(
            "changes",
            f"{gate.before.name} → {gate.after.name}",
            basis,
            summary="\n".join([self.verdict, detail, *(p["sentence"] for p in self._patterns)]),
            caveats=self._caveats,
            accounting=f"Only before: {gate.only_before:,}; only after: {gate.only_after:,}; "
            f"unscored: {gate.unscored:,}; newly failed: {gate.newly_failed:,}.",
            tables=[self._table()],
            excerpts=excerpts,
        )

    def groups(self) -> Groups:
        changed = self._changed.items()
        return {name.capitalize(): [Entry(*pair) for pair in own] for name, own in changed if own}

    def _table(self) -> ReportTable:
        rows = [_row("Accuracy", self._gate.accuracy, Selection(verdict=RIGHT))]
        if (abstentions := self._gate.abstentions).first.total:
            adversarial = Selection(verdict=RIGHT, category=ADVERSARIAL)
            rows.append(_row("Right abstentions", abstentions, adversarial))
        for stage, each in self._by_stage.items():
            rows.append(_row(f"Lost: {name_of(stage).lower()}", each, Selection(verdict=stage)))
        rows += [_row(f"Facts {step}", each) for step, each in self._survival.items()]
        caption = (
            "McNemar's test, allowing for dialogues. Accuracy and abstentions decide the gate."
        )
        columns = ["Before", "After", "Change (points)", "p"]
        return ReportTable("changes", "Paired changes", caption, "Measure", columns, rows, (2,))


def _survival(pairs: list[Pair]) -> dict[str, Paired]:
    facts = count_rows(
        (old.dialogue or new.dialogue, (old.fate, new.fate))
        for old, new in pairs
        if old.category != ADVERSARIAL and old.fate.followed and new.fate.followed
    )
    return {step: compare_paired(on_both_sides(facts, attrgetter(step))) for step in STEPS}


def _pattern_changes(gate: Gate, findings: Findings) -> list[dict[str, Any]]:
    earlier = (findings.full_profile(p) for p in findings.profiles if p.trace_set == BEFORE)
    later = findings.sets.get(AFTER)
    stages = stages_of_loss(later.cases, later.rated[TRACER], later.facts or {}) if later else {}
    ids = ((old, len(gate.before.cases) + new) for old, new in gate.places)
    after = {old: stages[new] for old, new in ids if new in stages}
    return [pattern_change(each, after) for profile in earlier for each in profile.patterns]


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


def _row(name: str, change: Paired, cases: Selection | None = None) -> Row:
    if not change.first.total:
        return Row(name, ["", "", "not recorded", ""])
    rates = (Measure.of(each).text for each in (change.first, change.second))
    difference = Measure(change.difference, Unit.POINTS, cases=cases)
    return Row(name, [*rates, difference, p_text(change.p)])


def _flattened(change: Paired) -> dict[str, float | None]:
    gap = as_interval(change.difference)
    rates = {"before": change.first.rate, "after": change.second.rate}
    return rates | {"difference": gap.value, "low": gap.low, "high": gap.high, "p": change.p}
