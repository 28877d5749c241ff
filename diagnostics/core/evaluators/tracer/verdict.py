"""Checks the response, then takes the earliest stage that lost one of the facts it missed."""

from annotations.core.facts.reference import read_reference
from annotations.core.facts.search import Search
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome, Stage
from annotations.core.trace import ENDINGS
from diagnostics.core.diagnosis import Diagnosis, Standing
from diagnostics.core.evaluators.tracer.answer_check import UNREADABLE, AnswerCheck, check_answer
from diagnostics.core.evaluators.tracer.false_answers import locate_false_answer
from diagnostics.core.evaluators.tracer.location import Location
from diagnostics.core.evaluators.tracer.stages import locate_fault
from diagnostics.core.evaluators.tracer.targets import Support, targets_for

_NOTHING_TO_FOLLOW = Location(
    Stage.EXTRACTION, None, "The answer must be worked out, and its evidence was not recorded."
)
_COMMONEST = {
    Stage.EXTRACTION: Outcome.MISSING,
    Stage.UPDATE: Outcome.WEAKENED,
    Stage.RETRIEVAL: Outcome.NOT_RECALLED,
    Stage.UTILIZATION: Outcome.IGNORED,
}


def trace_fault(record: CaseRecord, correct: bool | None = None) -> Diagnosis:
    """`correct` says whether the response is right, in place of the tracer's own check."""
    if correct:
        return Diagnosis(outcome=Outcome.CORRECT)
    check = check_answer(record)
    if check.correct is None and (correct is None or UNREADABLE in check.reasoning):
        standing = Standing.UNSCORED if correct is None else Standing.UNDETERMINED
        return Diagnosis(standing=standing, reasoning=check.reasoning)
    if correct is False:
        check = _as_wrong(check, record)
    if check.correct:
        confidence = round(check.confidence, 2)
        return Diagnosis(outcome=Outcome.CORRECT, reasoning=check.reasoning, confidence=confidence)
    # A gap in the record wins over a later fault, since it may hide an earlier one.
    location = min(
        _locations(check, record),
        key=lambda location: (location.stage, -location.confidence),
        default=_NOTHING_TO_FOLLOW,
    )
    return Diagnosis(
        standing=Standing.SCORED if location.outcome else Standing.UNDETERMINED,
        outcome=location.outcome,
        reasoning=f"{check.reasoning} {location.reasoning}",
        citations=tuple(dict.fromkeys(location.citations)),
        confidence=round(check.confidence * location.confidence, 2) if location.outcome else None,
    )


def class_within(stage: Stage, record: CaseRecord) -> Outcome:
    """For a wrong response whose stage is known from elsewhere."""
    locations = _locations(_as_wrong(check_answer(record), record), record)
    found = sorted(
        (each for each in locations if each.stage is stage), key=lambda each: -each.confidence
    )
    if outcome := next((each.outcome for each in found if each.outcome), None):
        return outcome
    ended = any(
        write.memory.events[-1].operation in ENDINGS for write in record.trace.initial_writes()
    )
    return Outcome.DELETED if stage is Stage.UPDATE and ended else _COMMONEST[stage]


def _as_wrong(check: AnswerCheck, record: CaseRecord) -> AnswerCheck:
    if check.correct is False:
        return check
    reference = read_reference(record)
    reasoning = "Word matching found no error, so every fact is followed."
    return AnswerCheck(
        False, reasoning, 0.7, reference.facts or reference.reasons or reference.forbidden
    )


def _locations(check: AnswerCheck, record: CaseRecord) -> list[Location]:
    search = Search(record)
    if not search.is_readable():
        return [Location(Stage.EXTRACTION, None, f"The trace {UNREADABLE}")]
    if record.expected is Expected.ABSTENTION:
        return [locate_false_answer(search, record)]
    targets = targets_for(check.missed, search, record.trace)
    locations = [locate_fault(target, search, record) for target in targets]
    if search.question.asks_inference and all(
        target.support is Support.PREMISE for target in targets
    ):
        # Such turns are hints to the same conclusion, so one that came back is enough.
        locations = [each for each in locations if each.stage is Stage.UTILIZATION] or locations
    return locations
