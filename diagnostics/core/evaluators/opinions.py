"""One question to a judge, and the checked opinion that comes back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from annotations.core.probes.marks import Factor, Stance, in_order
from annotations.core.taxonomy import Outcome
from diagnostics.core.diagnosis import Flaw
from diagnostics.core.evaluators.prompts import prompt
from diagnostics.core.evaluators.trace_text import citable_in
from diagnostics.core.llm.chat import Chat, InvalidReply, Request, json_object_in, message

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


def ask_opinion(chat: Chat, question: JudgeQuestion, sample: int = 0) -> Opinion:
    """Ask, and after an invalid reply ask once more, saying what was wrong with it."""
    request = question.request(sample)
    try:
        return chat.ask(request, question.read)
    except InvalidReply as invalid:
        repair = (
            message("assistant", invalid.text[:_QUOTED_IN_REPAIR]),
            message("user", prompt("repair", problem=invalid.problem)),
        )
    return chat.ask(replace(request, step=f"{request.step}, repair", repair=repair), question.read)


def _parse(text: str) -> _Fields:
    try:
        fields = _Fields.model_validate_json(json_object_in(text))
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{first['loc'][0]}: {first['msg']}." if first["loc"] else "it is not JSON."
        raise InvalidReply(text, problem) from None
    fields.reasoning = fields.reasoning.replace("\0", "")
    return fields
