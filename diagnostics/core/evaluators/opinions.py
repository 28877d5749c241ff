"""One question to a judge, and the checked opinion that comes back."""

import json
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from annotations.core.probes.marks import Factor, Stance, in_order
from annotations.core.taxonomy import Outcome
from diagnostics.core.diagnosis import Flaw
from diagnostics.core.evaluators.prompts import prompt
from diagnostics.core.llm.chat import (
    Chat,
    InvalidReply,
    Request,
    json_object_in,
    message,
    split_thinking,
)

_QUOTED_IN_REPAIR = 600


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
        properties = {key: schema for key, schema, _, _ in self._keys()}
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    def description(self) -> str:
        return "\n".join(f'- "{key}": {meaning}' for key, _, meaning, _ in self._keys())

    def example(self) -> str:
        """Its values are blank, because models copy the values of an example."""
        return "{" + ", ".join(f'"{key}": {blank}' for key, _, _, blank in self._keys()) + "}"

    def _keys(self) -> list[tuple[str, dict[str, Any], str, str]]:
        text = {"type": "string"}
        keys: list[tuple[str, dict[str, Any], str, str]] = [
            ("reasoning", text, "one to three sentences", '"..."')
        ]
        if self.cites:
            meaning = "the entries that you rely on, by the references in square brackets"
            keys.append(("citations", {"type": "array", "items": text}, meaning, '["..."]'))
        if self.looks_downstream:
            places = list(map(str, LastSeen))
            meaning = f"the latest place where the fact is whole, one of {json.dumps(places)}"
            keys.append(("last_seen", text | {"enum": places}, meaning, '"..."'))
        if self.marks_factors:
            names = list(map(str, Factor))
            schema = {"type": "array", "items": text | {"enum": names}}
            keys.append(("factors", schema, f"any or none of {json.dumps(names)}", '["..."]'))
        if self.flags:
            schema = text | {"enum": [*get_args(Flaw), "none"]}
            keys.append(("flaw", schema, prompt("flaw"), '"..."'))
        choices = list(map(str, self.choices))
        confidence = "a number from 0 to 1, how likely you are right"
        return [
            *keys,
            ("choice", text | {"enum": choices}, f"one of {json.dumps(choices)}", '"..."'),
            ("confidence", {"type": "number"}, confidence, "..."),
        ]


@dataclass(frozen=True)
class JudgeQuestion:
    step: str
    instructions: str
    record: str
    form: ReplyForm
    citable: frozenset[str] = frozenset()
    trimmed: bool = False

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
        if unknown := [ref for ref in citations if ref not in self.citable]:
            raise InvalidReply(text, f"the record has no entry {json.dumps(unknown[0][:40])}.")
        if self.form.looks_downstream:
            if fields.last_seen is None:
                raise InvalidReply(text, "last_seen is missing.")
            if choice in _RULED_OUT.get(fields.last_seen, ()):
                problem = f"a fact that was {fields.last_seen} rules out {choice}."
                raise InvalidReply(text, problem)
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
    # Stored replies can hold thinking.
    _, body = split_thinking(text)
    try:
        fields = _Fields.model_validate_json(json_object_in(body))
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{first['loc'][0]}: {first['msg']}." if first["loc"] else "it is not JSON."
        raise InvalidReply(text, problem) from None
    fields.reasoning = fields.reasoning.replace("\0", "")
    return fields
