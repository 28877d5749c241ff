"""What changed from one set of traces to another, question by question."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from annotations.core.errors import Refused
from annotations.core.statistics import Estimate
from diagnostics.analysis.cases import File, Reader, TracedCase, TracedSet, Traces
from diagnostics.analysis.excerpts import differing_memories
from diagnostics.analysis.findings import FileFindings
from diagnostics.analysis.results import Groups, Result, clipped, paragraph
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.report.render.text import table_text
from diagnostics.core.report.sections.cells import Measure, Unit, listing, name_of, p_text
from diagnostics.core.report.sections.layout import Provenance, ReportTable, Row, Section
from diagnostics.core.report.statistics.cases import Change
from diagnostics.core.report.statistics.comparisons import change_between, shared_cases
from diagnostics.core.report.statistics.paired import (
    SIGNIFICANCE,
    Paired,
    compare_paired,
    detectable,
    regressed,
)
from diagnostics.core.report.statistics.survival import STEPS

BEFORE, AFTER = "before", "after"
FEWEST_SHARED = 0.1
"""Of the smaller file's questions."""
CASES_ON_SCREEN = 3


def compare(
    before: Traces,
    after: Traces,
    *,
    dialogues: File | None = None,
    records: str = "",
    fields: Mapping[str, str] | None = None,
) -> "Compared":
    """Each side is what `diagnose` takes."""
    reader = Reader(dialogues, records, fields)
    return Compared(reader.read(before), reader.read(after))


class Compared(Result):
    def __init__(self, before: TracedSet, after: TracedSet) -> None:
        if before.name == after.name and before.paths and after.paths:
            before, after = (replace(each, name=str(each.paths[0])) for each in (before, after))
        self._names = f"{before.name} → {after.name}"
        self.warnings = list(_warnings(before, after))
        if bool(before.judged) != bool(after.judged):
            before, after = before.by_tracer_alone(), after.by_tracer_alone()
        self._findings = findings = FileFindings({BEFORE: before, AFTER: after})
        rated = {case.id for case in findings.cases}
        first, second = (
            {q for q, pk in findings.questions[n].items() if pk in rated} for n in (BEFORE, AFTER)
        )
        self._alone = len(first - second), len(second - first)
        common = len(first & second)
        pairs = [pair for pair in findings.set_pairs(BEFORE) if pair.run]
        if not pairs or common < FEWEST_SHARED * min(len(first), len(second)):
            raise Refused(
                f"{before.name} and {after.name} share {common:,} of their {len(first):,} and "
                f"{len(second):,} questions, and too few of those are scored in both to compare. "
                "Questions are paired by their words and their reference answer."
            )
        [self._pair] = pairs
        self._unscored = common - self._pair.accuracy.first.total

    @property
    def regressed(self) -> bool:
        """Whether accuracy fell, with p < 0.05 in the paired test."""
        return regressed(self._pair.accuracy)

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "shared": self._pair.accuracy.first.total,
            "only_before": self._alone[0],
            "only_after": self._alone[1],
            "unscored": self._unscored,
            "regressed": self.regressed,
            "detectable": detectable(self._pair.accuracy),
            "accuracy": _as_json(self._pair.accuracy),
            "by_stage": {stage: _as_json(each) for stage, each in self._pair.by_stage.items()},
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
    def _shared(self) -> list[tuple[int, int]]:
        questions = self._findings.questions
        return sorted(
            shared_cases(questions[BEFORE], questions[AFTER], self._findings.bases[TRACER])
        )

    @cached_property
    def _changes(self) -> dict[Change, list[tuple[TracedCase, TracedCase]]]:
        outcomes, traced = self._findings.bases[TRACER], self._findings.traced
        changes: dict[Change, list[tuple[TracedCase, TracedCase]]] = {each: [] for each in Change}
        for old, new in self._shared:
            if change := change_between(outcomes[old], outcomes[new]):
                changes[change].append((traced[old], traced[new]))
        return changes

    @cached_property
    def _survival(self) -> dict[str, Paired]:
        traced = self._findings.traced
        fates = [(traced[old].fate, traced[new].fate) for old, new in self._shared]

        def paired(step: str) -> Paired:
            seen = (
                (getattr(a, step), getattr(b, step)) for a, b in fates if a.followed and b.followed
            )
            return compare_paired(Counter(pair for pair in seen if None not in pair))

        return {step: paired(step) for step in STEPS}

    def _section(self) -> Section:
        measures = {
            "Accuracy": self._pair.accuracy,
            **{
                f"Lost: {name_of(stage).lower()}": each
                for stage, each in self._pair.by_stage.items()
            },
            **{f"Facts {step}": each for step, each in self._survival.items()},
        }
        rows = [Row(name, _cells(each)) for name, each in measures.items()]
        columns = ["Before", "After", "Change (points)", "p"]
        caption = "McNemar's exact test. Only accuracy decides the gate."
        counts = (
            f"{self._pair.accuracy.first.total:,} shared questions. Only before: "
            f"{self._alone[0]:,}; "
            f"only after: {self._alone[1]:,}; unscored: {self._unscored:,}. Adversarial ones are "
            "left out."
        )
        return Section(
            "compared",
            self._names,
            "the tracer",
            summary=self._verdict(),
            accounting=counts,
            tables=[
                ReportTable("changes", "Paired changes", caption, "Measure", columns, rows, (2,))
            ],
        )

    def _verdict(self) -> str:
        accuracy = self._pair.accuracy
        change = Measure(accuracy.difference, Unit.POINTS)
        size = f"{change.text} points ({change.interval})"
        if (accuracy.p or 0) < SIGNIFICANCE:
            return f"{'Regressed' if self.regressed else 'Improved'}: accuracy changed by {size}."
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


def _warnings(before: TracedSet, after: TracedSet) -> Iterator[str]:
    if len(differing := list(before.setup.differences(after.setup))) > 1:
        yield (
            f"More than one thing in the setup differs ({listing(differing, 10)}), so a change "
            "cannot "
            "be put down to any one of them."
        )
    if bool(before.judged) != bool(after.judged):
        yield "Only one side has its harness's verdicts, so the tracer checks the answers of both."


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
