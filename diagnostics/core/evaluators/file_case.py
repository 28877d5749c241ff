"""The tracer's work on one case of a file. A second process loads this module, and no report."""

from typing import Any, NamedTuple

from annotations.core.records import CaseRecord, HarnessVerdict
from diagnostics.core.diagnosis import Diagnosis, FactSurvival, Judgement, Standing
from diagnostics.core.evaluators.tracer import survival_in, trace_fault


class FileCase(NamedTuple):
    identity: tuple[str, str]
    verdict: HarnessVerdict | None
    line: bytes
    record: CaseRecord | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """The record's JSON is at hand, and parsing it is twice as fast as pickling."""
        return FileCase, (self.identity, self.verdict, self.line)

    def traced(self) -> tuple[tuple[str, str], Diagnosis, FactSurvival]:
        record = self.record or CaseRecord.model_validate_json(self.line)
        return self.identity, diagnosis_of(record, self.verdict), survival_in(record)


def diagnosis_of(record: CaseRecord, verdict: HarnessVerdict | None) -> Diagnosis:
    def judge(correct: bool | None) -> Judgement:
        return Judgement(trace_fault(record, correct))

    if not record.answered:
        reasoning = f"The system gave no response. {record.error}".strip()
        return Diagnosis(standing=Standing.UNDETERMINED, reasoning=reasoning)
    if not verdict:
        return trace_fault(record)
    given = Judgement.of_harness(verdict).diagnosis
    return Judgement.with_given_answer(record, given, "The harness's judge", judge).diagnosis
