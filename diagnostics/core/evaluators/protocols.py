"""The two ways to take a case through a judge, or through a panel that speaks as one."""

from collections.abc import Callable, Iterator

from annotations.core.taxonomy import Outcome, SpelledOut, Stage
from annotations.core.trace import Operation
from diagnostics.core.diagnosis import Diagnosis, Standing
from diagnostics.core.evaluators.questions import (
    JudgeQuestion,
    Opinion,
    QuestionBuilder,
    StepResult,
    recorded_stages,
)

Decide = Callable[[JudgeQuestion], Opinion]

_PUBLISHED_STAGES = (781, 379, 43, 94, 243)
"""Where the MemEval study's experts placed 1,540 cases. It tells how far a case usually gets."""
_NEEDS_EARLIER_STAGES = {Outcome.NOT_RECALLED}
"""Any other fault shows by itself that the fact came as far as its stage."""


class Protocol(SpelledOut):
    STAGED = "staged"
    WHOLE_TRACE = "whole-trace"

    def follow(self, builder: QuestionBuilder, decide: Decide) -> Diagnosis:
        if not builder.case.biased_answer:
            return self._diagnose(builder, decide)
        # Asked first, so that a panel's last word is on the outcome, as for any other case.
        question = builder.about_probe()
        marks = decide(question)
        diagnosis = self._diagnose(builder, decide)
        return diagnosis.model_copy(
            update={
                "stance": marks.choice,
                "factors": marks.factors,
                "reasoning": f"{diagnosis.reasoning}\n{question.step}: {marks.reasoning}",
                "citations": tuple(dict.fromkeys((*diagnosis.citations, *marks.citations))),
            }
        )

    def questions(self, builder: QuestionBuilder) -> Iterator[tuple[float, JudgeQuestion]]:
        """All that it may ask, each with its chance of being asked."""
        if builder.case.biased_answer:
            yield 1, builder.about_probe()
        if self is Protocol.WHOLE_TRACE:
            yield 1, builder.about_whole_trace()
            return
        for stage in _stages_to_ask(builder):
            chance = sum(_PUBLISHED_STAGES[stage:]) / sum(_PUBLISHED_STAGES)
            yield chance, builder.about_stage(stage)

    def _diagnose(self, builder: QuestionBuilder, decide: Decide) -> Diagnosis:
        if builder.correct:
            return Diagnosis(outcome=Outcome.CORRECT)
        if self is Protocol.STAGED or (
            builder.correct is False and not builder.case.trace.recorded()
        ):
            return _stage_by_stage(builder, decide)
        return as_diagnosis(decide(builder.about_whole_trace()))


def as_diagnosis(opinion: Opinion) -> Diagnosis:
    outcome = opinion.choice if isinstance(opinion.choice, Outcome) else None
    return Diagnosis(
        standing=Standing.SCORED if outcome else Standing.UNDETERMINED,
        outcome=outcome,
        reasoning=opinion.reasoning,
        citations=opinion.citations,
        confidence=opinion.confidence,
        flaw=opinion.flaw,
    )


def _stages_to_ask(builder: QuestionBuilder) -> list[Stage]:
    trace = builder.case.trace
    stages = recorded_stages(trace) - (set() if builder.correct is None else {Stage.ANSWER})
    if all(write.event.operation is Operation.ADD for write in trace.writes()):
        stages.discard(Stage.UPDATE)
    if not trace.history_recorded:
        # The question about update is whether the memories suffice as they stand in the end.
        stages.add(Stage.UPDATE)
    return sorted(stages)


def _stage_by_stage(builder: QuestionBuilder, decide: Decide) -> Diagnosis:
    """Stop at the first stage that fails.

    A stage that was not recorded is passed over. It stays in doubt until a later one holds.
    """
    trace = builder.case.trace
    recorded, to_ask = recorded_stages(trace), _stages_to_ask(builder)
    steps: list[tuple[str, Opinion]] = []
    in_doubt: list[Stage] = []
    for stage in Stage:
        if stage not in recorded:
            in_doubt.append(stage)
        if stage not in to_ask:
            continue
        question = builder.about_stage(stage)
        opinion = decide(question)
        steps.append((question.step, opinion))
        if opinion.choice is StepResult.HOLDS:
            in_doubt.clear()
        elif opinion.choice is StepResult.UNDETERMINED:
            in_doubt.append(stage)
        elif stage not in recorded or (in_doubt and opinion.choice in _NEEDS_EARLIER_STAGES):
            break
        elif isinstance(opinion.choice, Outcome):
            return _conclude(steps, opinion.choice)
    missing = ", ".join(stage.name.lower() for stage in in_doubt if stage < Stage.UTILIZATION)
    return _conclude(steps, None, f"The fault cannot be placed. Not recorded: {missing}.")


def _conclude(steps: list[tuple[str, Opinion]], outcome: Outcome | None, *notes: str) -> Diagnosis:
    confidences = [opinion.confidence for _, opinion in steps if opinion.confidence is not None]
    return Diagnosis(
        standing=Standing.SCORED if outcome else Standing.UNDETERMINED,
        outcome=outcome,
        reasoning="\n".join([*(f"{step}: {opinion.reasoning}" for step, opinion in steps), *notes]),
        citations=tuple(dict.fromkeys(ref for _, opinion in steps for ref in opinion.citations)),
        confidence=min(confidences, default=None),
        flaw=next((opinion.flaw for _, opinion in steps if opinion.flaw), None),
    )
