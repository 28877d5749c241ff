"""Checks the response, then finds the earliest stage that lost a fact."""

from annotations.core.facts.following import Presence, follow_facts
from annotations.core.facts.responses import abstains, final_answer
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome
from diagnostics.core.diagnosis import Diagnosis, Standing


def trace_fault(record: CaseRecord) -> Diagnosis:
    if record.expected is Expected.ABSTENTION:
        if abstains(final_answer(record.response)):
            return Diagnosis(outcome=Outcome.CORRECT, reasoning="The response rightly abstains.")
        return Diagnosis(outcome=Outcome.REASONING, reasoning="The response should abstain.")
    lost = [path for path in follow_facts(record) if path.answered is not Presence.YES]
    if not lost:
        return Diagnosis(outcome=Outcome.CORRECT, reasoning="The response carries every fact.")
    path = lost[0]
    for presence, outcome, reasoning in (
        (path.retrieved, Outcome.IGNORED, "was retrieved, and the response lacks it"),
        (path.kept, Outcome.NOT_RECALLED, "was kept, and not retrieved"),
        (path.extracted, Outcome.WEAKENED, "was extracted, and lost in an update"),
    ):
        if presence is Presence.NOT_RECORDED:
            return Diagnosis(standing=Standing.UNDETERMINED, reasoning="A stage was not recorded.")
        if presence is Presence.YES:
            return Diagnosis(outcome=outcome, reasoning=f"“{path.fact.text}” {reasoning}.")
    return Diagnosis(outcome=Outcome.MISSING, reasoning=f"“{path.fact.text}” was not extracted.")
