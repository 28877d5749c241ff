"""Taking right or wrong from another run, so that a strategy only places the faults."""

from collections.abc import Callable
from dataclasses import replace

from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome
from diagnostics.core.diagnosis import Diagnosis, Standing
from diagnostics.core.evaluators.judgement import Judgement, unscored


def with_given_answer(
    case: CaseRecord,
    given: Diagnosis | None,
    source: str,
    judge: Callable[[bool | None], Judgement],
) -> Judgement:
    """`given` is the verdict of `source`. `judge` is told whether the response is right."""
    if case.trap_answer:
        # Several harnesses score repeating the trap as right.
        return judge(None)
    if given is None or given.standing is Standing.UNSCORED:
        return Judgement(unscored(f"{source} does not say whether the response is right."))
    correct = given.outcome is Outcome.CORRECT
    judgement = judge(correct)
    if judgement.diagnosis.standing is Standing.UNSCORED:
        return judgement
    said = f"{source} calls the response {'right' if correct else 'wrong'}."
    reasoning = f"{said} {judgement.diagnosis.reasoning}".strip()
    return replace(
        judgement, diagnosis=judgement.diagnosis.model_copy(update={"reasoning": reasoning})
    )
