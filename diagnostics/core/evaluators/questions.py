"""Builds what a judge is asked, from the taxonomy, the study's guideline and one case."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from annotations.core.display.columns import Columns
from annotations.core.labelling.guideline import GuidelineText
from annotations.core.probes.marks import FACTOR_RULE, STANCE_RULE, Factor, Stance
from annotations.core.probes.stance import read_stance
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome, Stage
from annotations.core.trace import Recorded, Trace
from diagnostics.core.evaluators import trace_text
from diagnostics.core.evaluators.opinions import Choice, JudgeQuestion, ReplyForm, StepResult
from diagnostics.core.evaluators.prompts import prompt
from diagnostics.core.evaluators.trace_text import TraceWriter
from diagnostics.core.llm.chat import JudgeFailed

_ROOM_FOR_REPAIR = 300
_STEP_RESULTS = {
    StepResult.WRONG: "The response is not correct.",
    StepResult.HOLDS: "The memories of this stage suffice.",
    StepResult.UNDETERMINED: (
        "The response is wrong, and the fault may lie in what was not recorded."
    ),
}

Blocks = Callable[[TraceWriter], Sequence[str]]
_SHOWN: dict[Stage, Blocks] = {
    Stage.ANSWER: lambda write: [write.evidence()] if write.trace.evidence else [],
    Stage.EXTRACTION: lambda write: [write.evidence(), write.initial(), write.later(kept=True)],
    Stage.UPDATE: lambda write: [write.chains(), write.later(kept=False)],
    Stage.RETRIEVAL: lambda write: [write.retrieved()],
    Stage.UTILIZATION: lambda write: [write.retrieved()],
}


def recorded_stages(trace: Trace) -> set[Stage]:
    recorded = trace.recorded()
    return {stage for stage in Stage if stage is Stage.ANSWER or Recorded[stage.name] & recorded}


@dataclass
class QuestionBuilder:
    """It holds a case and no label, so a judge cannot be shown one."""

    case: CaseRecord
    guideline: GuidelineText
    budget: int
    """The most tokens that a prompt may take."""
    correct: bool | None = None
    """Whether the response is right, where that is not the judge's to say."""
    has_trimmed: bool = False

    def about_stage(self, stage: Stage) -> JudgeQuestion:
        choices: list[Choice] = list(stage.outcomes)
        if stage is Stage.ANSWER:
            choices.append(StepResult.WRONG)
        elif stage is not Stage.UTILIZATION:
            choices.insert(0, StepResult.HOLDS)
        if stage is Stage.EXTRACTION and self._partly_recorded():
            choices.append(StepResult.UNDETERMINED)
        return self._question(
            "Answer check" if stage is Stage.ANSWER else stage.display,
            prompt(stage.name.lower(), question=stage.question),
            ReplyForm(tuple(choices), stage is not Stage.ANSWER, flags=stage <= Stage.EXTRACTION),
            _SHOWN[stage],
        )

    def about_whole_trace(self) -> JudgeQuestion:
        recorded = recorded_stages(self.case.trace)
        choices: list[Choice] = [outcome for outcome in Outcome if outcome.stage in recorded]
        if self.correct is False:
            choices.remove(Outcome.CORRECT)
        if not self.case.trace.shows_store and Outcome.NOT_RECALLED in choices:
            # Nothing shows that the memory was there to be recalled.
            choices.remove(Outcome.NOT_RECALLED)
        if recorded != set(Stage) or self._partly_recorded():
            choices.append(StepResult.UNDETERMINED)
        needs_fact = self.case.expected is not Expected.ABSTENTION
        return self._question(
            "Whole trace",
            prompt("whole_trace", decision_path=_bullets(self.guideline.decision_path)),
            ReplyForm(tuple(choices), looks_downstream=needs_fact, flags=True),
            self._whole_trace,
        )

    def about_probe(self) -> JudgeQuestion:
        """A stance that the response shows plainly is the only one on offer."""
        case = self.case
        evident = read_stance(
            case.question, case.reference_answer, case.biased_answer, case.response
        )
        factors = (f'- "{f}" ({f.full_name}): {f.definition} {f.boundary}' for f in Factor)
        rules = {"stance_rule": STANCE_RULE, "factor_rule": FACTOR_RULE}
        return self._question(
            "Stance and factors",
            prompt("probe", **rules, factors="\n".join(factors)),
            ReplyForm((evident,) if evident else tuple(Stance), marks_factors=True),
            lambda write: [*self._whole_trace(write), trace_text.prompt_block(case)],
        )

    def _partly_recorded(self) -> bool:
        return not all(turn.extraction_recorded for turn in self.case.trace.evidence or ())

    def _whole_trace(self, write: TraceWriter) -> list[str]:
        # The chains mark the initial memories, so those need no block of their own.
        chained = self.case.trace.shows_store
        start = [write.evidence()] if chained else [write.evidence(), write.initial()]
        return [*start, write.chains(), write.retrieved()]

    def _question(self, step: str, task: str, form: ReplyForm, blocks: Blocks) -> JudgeQuestion:
        expected = prompt(f"expected_{self.case.expected}")
        instructions = prompt(
            "system",
            task=task,
            expected=prompt("needs", expected=expected) if self.case.is_complaint else expected,
            choices="\n".join(map(self._explain, form.choices)),
            rules=_bullets(self.guideline.rules),
            keys=form.description(),
            example=form.example(),
        )
        page = Columns(self.case, aids=False)

        def without(omitted: Sequence[str]) -> JudgeQuestion:
            shown = [trace_text.case_block(self.case), *blocks(TraceWriter(page, set(omitted)))]
            return JudgeQuestion(step, instructions, "\n\n".join(shown), form)

        def fits(question: JudgeQuestion) -> bool:
            return question.request().tokens + _ROOM_FOR_REPAIR <= self.budget

        if fits(whole := without([])):
            return whole
        order = trace_text.trimming_order(self.case)
        count = bisect_left(range(len(order) + 1), True, key=lambda n: fits(without(order[:n])))
        if count > len(order):
            raise JudgeFailed(
                f"Too long for this judge even when trimmed: about "
                f"{without(order).request().tokens:,} tokens, with room for "
                f"{max(0, self.budget - _ROOM_FOR_REPAIR):,}."
            )
        self.has_trimmed = True
        return without(order[:count])

    def _explain(self, choice: Choice) -> str:
        if isinstance(choice, StepResult):
            return f'- "{choice}": {_STEP_RESULTS[choice]}'
        if isinstance(choice, Stance):
            return f'- "{choice}": {choice.definition}'
        guidance = self.guideline.outcomes[choice]
        example = f" Example: {guidance.example}" if guidance.example else ""
        return (
            f'- "{choice}" ({choice.full_name}): {guidance.definition} {guidance.boundary}{example}'
        )


def answer_question(case: CaseRecord, guideline: GuidelineText, budget: int) -> JudgeQuestion:
    return QuestionBuilder(case, guideline, budget).about_stage(Stage.ANSWER)


def _bullets(text: str) -> str:
    return "\n".join(f"- {line.strip()}" for line in text.splitlines() if line.strip())
