"""Checks the response, then takes the earliest stage that lost one of the facts it missed."""

from annotations.core.facts.search import Search
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome, Stage
from diagnostics.core.diagnosis import Diagnosis, Standing
from diagnostics.core.evaluators.tracer.answer_check import Check, check_answer
from diagnostics.core.evaluators.tracer.false_answers import place_false_answer
from diagnostics.core.evaluators.tracer.location import Finding
from diagnostics.core.evaluators.tracer.stages import place
from diagnostics.core.evaluators.tracer.targets import Basis, leads_for

_NOTHING_TO_FOLLOW = Finding(
    Stage.EXTRACTION, None, "The answer must be worked out, and its evidence was not recorded."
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
    leads = leads_for(check.missed, search, record.trace)
    findings = [place(lead, search, record) for lead in leads]
    if search.question.asks_inference and all(lead.basis is Basis.PREMISE for lead in leads):
        # Such turns are hints to the same conclusion, so one that came back is enough.
        findings = [each for each in findings if each.stage is Stage.UTILIZATION] or findings
    return min(
        findings,
        key=lambda finding: (finding.stage, -finding.confidence),
        default=_NOTHING_TO_FOLLOW,
    )
