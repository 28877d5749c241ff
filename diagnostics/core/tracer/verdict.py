"""Checks the response, then takes the earliest stage that lost one of the facts it missed."""

from annotations.core.facts.search import Search
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome, Stage
from diagnostics.core.diagnosis import Diagnosis, Standing
from diagnostics.core.tracer.answer_check import Check, check_answer
from diagnostics.core.tracer.false_answers import place_false_answer
from diagnostics.core.tracer.finding import Finding
from diagnostics.core.tracer.leads import leads_for
from diagnostics.core.tracer.placing import place

_NOTHING_TO_FOLLOW = Finding(
    Stage.EXTRACTION, None, "Neither the reference nor the evidence gives words to follow."
)


def trace_fault(record: CaseRecord) -> Diagnosis:
    check = check_answer(record)
    if check.correct:
        confidence = round(check.confidence, 2)
        return Diagnosis(outcome=Outcome.CORRECT, reasoning=check.reasoning, confidence=confidence)
    finding = _earliest(check, record)
    return Diagnosis(
        standing=Standing.SCORED if finding.outcome else Standing.UNDETERMINED,
        outcome=finding.outcome,
        reasoning=f"{check.reasoning} {finding.reasoning}",
        citations=tuple(dict.fromkeys(finding.citations)),
        confidence=round(check.confidence * finding.confidence, 2) if finding.outcome else None,
    )


def _earliest(check: Check, record: CaseRecord) -> Finding:
    """A gap in the record wins over a later fault, since it may hide an earlier one."""
    search = Search(record)
    if record.expected is Expected.ABSTENTION:
        return place_false_answer(search, record)
    findings = [place(lead, search, record) for lead in leads_for(check.missed, search)]
    return min(
        findings,
        key=lambda finding: (finding.stage, -finding.confidence),
        default=_NOTHING_TO_FOLLOW,
    )
