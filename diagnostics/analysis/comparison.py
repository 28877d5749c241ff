"""What changed from one set of traces to another, question by question."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any

from annotations.core.importing.traces.results.options import fields_of_side
from annotations.core.records import ADVERSARIAL
from annotations.core.statistics.estimates import Estimate
from diagnostics.analysis.cases import File, Reader, TracedCase, TracedSet, Traces
from diagnostics.analysis.excerpts import differing_memories
from diagnostics.analysis.findings import findings_in
from diagnostics.analysis.gate import AFTER, BEFORE, SIDES, Gate, Pair
from diagnostics.analysis.results import Groups, Result, clipped, paragraph
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.report.render.text import table_text
from diagnostics.core.report.sections.cells import Measure, Unit, listing, name_of, p_text
from diagnostics.core.report.sections.layout import Provenance, ReportTable, Row, Section
from diagnostics.core.report.statistics.cases import FAILURE_STAGES, Change
from diagnostics.core.report.statistics.comparisons import change_between
from diagnostics.core.report.statistics.intervals import (
    SIGNIFICANCE,
    Counts,
    Paired,
    compare_paired,
    count_rows,
    detectable,
    on_both_sides,
    regressed,
)
from diagnostics.core.report.statistics.profiles import STEPS

CASES_ON_SCREEN = 3


def compare(
    before: Traces,
    after: Traces,
    *,
    dialogues: File | None = None,
    records: str = "",
    fields: Mapping[str, str] | None = None,
    right: Sequence[str] = (),
    skip_invalid: bool = False,
    only_shared: bool = False,
) -> "Compared":
    """Each side is what `diagnose` takes. A field's name may begin with `before:` or `after:`."""
    old, new = (
        Reader(
            dialogues, records, fields_of_side(fields or {}, side), right, skip_invalid=skip_invalid
        )
        for side in SIDES
    )
    return Compared(old.read(before), new.read(after), only_shared=only_shared)


class Compared(Result):
    def __init__(self, before: TracedSet, after: TracedSet, *, only_shared: bool = False) -> None:
        if before.name == after.name:
            before, after = (
                replace(each, name=str(each.paths[0]) if each.paths else side)
                for side, each in zip(SIDES, (before, after), strict=True)
            )
        self._names = f"{before.name} → {after.name}"
        self._gate = gate = Gate(before, after, only_shared=only_shared)
        self.warnings = [*_several_changes(before, after), *gate.caveats()]
        self._findings = findings_in({BEFORE: gate.before, AFTER: gate.after})

    @property
    def regressed(self) -> bool:
        """Whether accuracy fell, with p < 0.05 in a paired test."""
        return self._gate.regressed

    @property
    def doubts(self) -> list[str]:
        """Why the gate cannot tell whether it fell."""
        return self._gate.doubts

    @property
    def passed(self) -> bool:
        return not (self.regressed or self.doubts)

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `--json` prints."""
        gate = self._gate
        return {
            "shared": len(gate.scored),
            "only_before": gate.only_before,
            "only_after": gate.only_after,
            "unscored": len(gate.pairs) - len(gate.scored),
            "newly_failed": gate.newly_failed,
            "newly_unscored": gate.newly_unscored,
            "verdicts_differed": gate.verdicts_differed,
            "checked_by": "harness" if gate.before.judged else TRACER,
            "passed": self.passed,
            "regressed": self.regressed,
            "doubts": self.doubts,
            "detectable": detectable(gate.accuracy),
            "accuracy": _as_json(gate.accuracy),
            "abstentions": _as_json(gate.abstentions),
            "by_stage": {stage: _as_json(each) for stage, each in self._by_stage.items()},
            "survival": {step: _as_json(each) for step, each in self._survival.items()},
            **{
                str(change): [_changed_case(*pair) for pair in own]
                for change, own in self._changes.items()
            },
            "caveats": self._caveats,
        }

    @property
    def _caveats(self) -> list[str]:
        trust = "The stages are the tracer's, and the intervals ignore its errors."
        return [*self.warnings, *self._findings.run_caveats, *self._findings.length_caveats, trust]

    @cached_property
    def _by_stage(self) -> dict[str, Paired]:
        pairs = (pair.by_stage for pair in self._findings.set_pairs(BEFORE) if pair.run)
        return next(pairs, dict.fromkeys(FAILURE_STAGES, compare_paired(Counts({}))))

    @cached_property
    def _changes(self) -> dict[Change, list[Pair]]:
        changes: dict[Change, list[Pair]] = {each: [] for each in Change}
        for old, new in self._gate.scored:
            if change := change_between(old.outcome, new.outcome):
                changes[change].append((old, new))
        return changes

    @cached_property
    def _survival(self) -> dict[str, Paired]:
        followed = count_rows(
            (old.dialogue, (old.fate, new.fate))
            for old, new in self._gate.pairs
            if old.category != ADVERSARIAL and old.fate.followed and new.fate.followed
        )
        return {step: compare_paired(on_both_sides(followed, attrgetter(step))) for step in STEPS}

    def _section(self) -> Section:
        gate = self._gate
        measures = {
            "Accuracy": gate.accuracy,
            **({"Right abstentions": gate.abstentions} if gate.abstentions.first.total else {}),
            **{f"Lost: {name_of(stage).lower()}": each for stage, each in self._by_stage.items()},
            **{f"Facts {step}": each for step, each in self._survival.items()},
        }
        rows = [Row(name, _cells(each)) for name, each in measures.items()]
        columns = ["Before", "After", "Change (points)", "p"]
        caption = "McNemar's exact test. Accuracy and abstentions decide the gate."
        counts = (
            f"{len(gate.scored):,} shared questions, checked by {self._checker}. Only before: "
            f"{gate.only_before:,}; only after: {gate.only_after:,}; unscored: "
            f"{len(gate.pairs) - len(gate.scored):,}; newly failed: {gate.newly_failed:,}."
        )
        return Section(
            "compared",
            self._names,
            "the tracer",
            summary=self.verdict,
            accounting=counts,
            tables=[
                ReportTable("changes", "Paired changes", caption, "Measure", columns, rows, (2,))
            ],
        )

    @property
    def _checker(self) -> str:
        return "the harness's judge" if self._gate.before.judged else "the tracer's word matching"

    @property
    def verdict(self) -> str:
        gate = self._gate
        tested = {
            "accuracy": gate.accuracy,
            "the share of right abstentions": gate.abstentions,
            "accuracy with the abstentions": gate.overall,
        }
        for name, change in tested.items():
            if regressed(change):
                return " ".join([f"Regressed: {name} changed by {_size(change)}.", *self.doubts])
        if self.doubts:
            return " ".join(["It cannot be told whether accuracy fell.", *self.doubts])
        if not gate.responses_changed:
            return "No response changed."
        accuracy = gate.accuracy if gate.accuracy.first.total else gate.overall
        size = _size(accuracy)
        if (accuracy.p or 0) < SIGNIFICANCE:
            return f"Improved: accuracy changed by {size}."
        least = detectable(accuracy)
        reach = (
            f"a change of about {100 * least:.1f} points or more" if least else "no change at all"
        )
        return (
            f"Accuracy changed by {size}. The sample is too small to tell that from chance: it "
            f"could have detected {reach}."
        )

    def _lines(self) -> Iterator[str]:
        section = self._section()
        yield paragraph(f"{section.title}: {section.accounting} Ranges are 95% intervals.")
        yield f"\n{paragraph(section.summary)}\n"
        [table] = section.tables
        yield table_text(
            replace(table, rows=[Row(r.label, list(map(str, r.cells))) for r in table.rows])
        )
        for change, own in self._changes.items():
            more = f" (the first {CASES_ON_SCREEN}; --html and --json have all)"
            yield f"\n{change.capitalize()}: {len(own):,}{more * (len(own) > CASES_ON_SCREEN)}"
            for old, new in own[:CASES_ON_SCREEN]:
                yield clipped(f"  {new.key}  {old.outcome} → {new.outcome}  {new.question}")
                memory = differing_memories(old.record, new.record)
                for side in (BEFORE, AFTER):
                    if text := memory.get(f"only_{side}"):
                        yield clipped(f"    {memory['step']} only {side}: {text}")
                if not memory:
                    yield "    no recorded memory differs"
        yield f"\n{paragraph(*self._caveats)}"

    def _contents(self) -> tuple[str, Provenance, Sequence[Section], Groups]:
        groups = {change.capitalize(): own for change, own in self._changes.items()}
        return "Comparison", Provenance(self._names, self._caveats), [self._section()], groups


def _several_changes(before: TracedSet, after: TracedSet) -> Iterator[str]:
    if len(differing := list(before.setup.differences(after.setup))) > 1:
        yield (
            f"More than one thing in the setup differs ({listing(differing, 10)}), so a change "
            "cannot be put down to any one of them."
        )


def _size(change: Paired) -> str:
    difference = Measure(change.difference, Unit.POINTS)
    return f"{difference.text} points ({difference.interval})"


def _cells(change: Paired) -> list[Measure | str]:
    if not change.first.total:
        return ["", "", "not recorded", ""]
    before, after = (Measure.of(each).text for each in (change.first, change.second))
    return [before, after, Measure(change.difference, Unit.POINTS), p_text(change.p)]


def _as_json(change: Paired) -> dict[str, float | None]:
    gap = change.difference if isinstance(change.difference, Estimate) else None
    return {
        "before": change.first.rate,
        "after": change.second.rate,
        "difference": gap.value if gap else None,
        "low": gap.low if gap else None,
        "high": gap.high if gap else None,
        "p": change.p,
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
