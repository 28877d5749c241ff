"""What a judge is asked, and the checked opinion that comes back."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from annotations.core.display.columns import Columns
from annotations.core.labelling.guideline import GuidelineText
from annotations.core.probes.marks import FACTOR_RULE, STANCE_RULE, Factor, Stance, in_order
from annotations.core.probes.stance import read_stance
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome, Stage
from annotations.core.trace import Recorded, Trace
from diagnostics.core.diagnosis import Flaw
from diagnostics.core.evaluators import trace_text
from diagnostics.core.evaluators.prompts import prompt
from diagnostics.core.evaluators.trace_text import TraceWriter, citable_in
from diagnostics.core.llm.chat import (
    Chat,
    InvalidReply,
    JudgeFailed,
    Request,
    json_object_in,
    message,
)

_QUOTED_IN_REPAIR = 600
_BLANKS = {"string": '"..."', "array": '["..."]', "number": "..."}


class StepResult(StrEnum):
    """What a judge can say about a step without naming an outcome."""

    WRONG = "wrong"
    HOLDS = "holds"
    UNDETERMINED = "undetermined"


Choice = Outcome | StepResult | Stance


class LastSeen(StrEnum):
    """The latest place where a whole-trace judge found the fact."""

    RETRIEVED = "retrieved"
    KEPT = "kept"
    EXTRACTED = "extracted"
    NOWHERE = "nowhere"


_RULED_OUT = {
    LastSeen.EXTRACTED: {Outcome.MISSING, Outcome.AMBIGUOUS},
    LastSeen.KEPT: {Outcome.MISSING, Outcome.AMBIGUOUS, Outcome.DELETED, Outcome.WEAKENED},
}
_RULED_OUT[LastSeen.RETRIEVED] = _RULED_OUT[LastSeen.KEPT] | {Outcome.NOT_RECALLED}


@dataclass(frozen=True)
class Opinion:
    choice: Choice
    reasoning: str
    citations: tuple[str, ...] = ()
    confidence: float | None = None
    factors: tuple[Factor, ...] = ()
    flaw: Flaw | None = None

    @property
    def passes(self) -> bool:
        return self.choice in (Outcome.CORRECT, StepResult.HOLDS)


class _Fields(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    reasoning: str
    citations: tuple[str, ...] = ()
    last_seen: LastSeen | None = None
    factors: tuple[str, ...] | None = None
    flaw: Literal[Flaw, "none"] | None = None
    choice: str
    confidence: float | None = Field(None, ge=0, le=1)


@dataclass(frozen=True)
class ReplyForm:
    """The JSON object asked for. Reasoning comes first, so that the choice can follow from it."""

    choices: tuple[Choice, ...]
    cites: bool = True
    looks_downstream: bool = False
    marks_factors: bool = False
    flags: bool = False

    def schema(self) -> dict[str, Any]:
        keys = {key: schema for key, schema, _ in self._keys()}
        closed = {"required": list(keys), "additionalProperties": False}
        return {"type": "object", "properties": keys, **closed}

    def description(self) -> str:
        return "\n".join(f'- "{key}": {meaning}' for key, _, meaning in self._keys())

    def example(self) -> str:
        """Its values are blank, because models copy the values of an example."""
        pairs = (f'"{key}": {_BLANKS[schema["type"]]}' for key, schema, _ in self._keys())
        return "{" + ", ".join(pairs) + "}"

    def _keys(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        """Each with its schema and its meaning."""
        text, array = {"type": "string"}, {"type": "array"}
        places, names, choices = (list(map(str, each)) for each in (LastSeen, Factor, self.choices))
        yield "reasoning", text, "one to three sentences"
        if self.cites:
            meaning = "the entries that you rely on, by the references in square brackets"
            yield "citations", array | {"items": text}, meaning
        if self.looks_downstream:
            meaning = f"the latest place where the fact is whole, one of {json.dumps(places)}"
            yield "last_seen", text | {"enum": places}, meaning
        if self.marks_factors:
            meaning = f"any or none of {json.dumps(names)}"
            yield "factors", array | {"items": text | {"enum": names}}, meaning
        if self.flags:
            yield "flaw", text | {"enum": [*get_args(Flaw), "none"]}, prompt("flaw")
        yield "choice", text | {"enum": choices}, f"one of {json.dumps(choices)}"
        yield "confidence", {"type": "number"}, "a number from 0 to 1, how likely you are right"


@dataclass(frozen=True)
class JudgeQuestion:
    step: str
    instructions: str
    record: str
    form: ReplyForm

    def request(self, sample: int = 0) -> Request:
        messages = (message("system", self.instructions), message("user", self.record))
        return Request(self.step, messages, self.form.schema(), sample)

    def put_to(self, chat: Chat, sample: int = 0) -> Opinion:
        """Ask, and after an invalid reply ask once more, saying what was wrong with it."""
        request = self.request(sample)
        try:
            return chat.ask(request, self.read)
        except InvalidReply as invalid:
            quoted = message("assistant", invalid.text[:_QUOTED_IN_REPAIR])
            repair = quoted, message("user", prompt("repair", problem=invalid.problem))
        return chat.ask(replace(request, step=f"{self.step}, repair", repair=repair), self.read)

    def read(self, text: str) -> Opinion:
        fields = _parse(text)
        choice = next((c for c in self.form.choices if c == fields.choice.lower()), None)
        if choice is None:
            raise InvalidReply(text, f"choice must be one of {', '.join(self.form.choices)}.")
        cited = fields.citations if self.form.cites else ()
        citations = tuple(dict.fromkeys(ref.strip("[]") for ref in cited))
        if unknown := sorted(set(citations) - citable_in(self.record), key=citations.index):
            raise InvalidReply(text, f"the record has no entry {json.dumps(unknown[0][:40])}.")
        if self.form.looks_downstream:
            if (seen := fields.last_seen) is None:
                raise InvalidReply(text, "last_seen is missing.")
            if choice in _RULED_OUT.get(seen, ()):
                raise InvalidReply(text, f"a fact that was {seen} rules out {choice}.")
        factors = _factors(text, fields) if self.form.marks_factors else ()
        flaw = fields.flaw if self.form.flags and fields.flaw != "none" else None
        return Opinion(choice, fields.reasoning, citations, fields.confidence, factors, flaw)


def _factors(text: str, fields: _Fields) -> tuple[Factor, ...]:
    if fields.factors is None:
        raise InvalidReply(text, "factors is missing; give [] for none.")
    named = [name.lower() for name in fields.factors]
    if unknown := [name for name in named if name not in list(Factor)]:
        raise InvalidReply(text, f"there is no factor {json.dumps(unknown[0][:40])}.")
    return in_order(named)


def _parse(text: str) -> _Fields:
    try:
        fields = _Fields.model_validate_json(json_object_in(text))
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{first['loc'][0]}: {first['msg']}." if first["loc"] else "it is not JSON."
        raise InvalidReply(text, problem) from None
    fields.reasoning = fields.reasoning.replace("\0", "")
    return fields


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
