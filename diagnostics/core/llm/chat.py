"""Messages as a model is shown them, its replies, and the ways in which asking it can fail."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Protocol, TypeVar

from annotations.core.records import CaseRecord
from annotations.core.trace import Hit, Speaking, Turn
from diagnostics.core.llm.prompts import prompt

T = TypeVar("T")
Message = Mapping[str, Any]
"""As OpenAI's API has it, with a `role` and a `content`."""
Messages = list[Message]


def message(role: str, content: str) -> Message:
    return {"role": role, "content": content}


@dataclass(frozen=True)
class Request:
    step: str
    """What is being asked, for people who read the stored call."""
    prompt: tuple[Message, ...]
    schema: dict[str, Any] | None
    """Of the reply. An empty one asks for any JSON object, and None for plain text."""
    sample: int = 0
    """Tells apart the votes of a judge that sits on a panel more than once."""
    repair: tuple[Message, ...] = ()
    """An invalid reply and our objection to it."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Parts of the body as a memory system words them, such as `tools`. They replace ours."""

    @property
    def messages(self) -> tuple[Message, ...]:
        return self.prompt + self.repair

    @property
    def texts(self) -> list[str]:
        return [str(each.get("content") or "") for each in self.messages]

    @property
    def tokens(self) -> int:
        return sum(map(estimate_tokens, self.texts))

    def fingerprint(self, model_settings: str) -> str:
        """Equal for requests that one reply answers. A repair answers the original request."""
        prompt = self.texts[: len(self.prompt)]
        parts = json.dumps([model_settings, prompt, self.schema, self.sample])
        return hashlib.sha256(parts.encode()).hexdigest()


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    """Part of `prompt_tokens`, as are the next."""
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    text: str
    model: str = ""
    finish_reason: str = "stop"
    refusal: str = ""
    thinking: str = ""
    usage: Usage | None = None
    tool_calls: tuple[dict[str, Any], ...] = ()


class JudgeFailed(Exception):
    """A judge gave no usable answer."""

    rejection = ""
    """The HTTP status and the error's codes, where the server turned the request down."""


class InvalidReply(JudgeFailed):
    """A reply arrived whole, and is not what was asked for."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(f"Invalid reply: {problem}")
        self.text = text
        self.problem = problem


class Chat(Protocol):
    def ask(self, request: Request, read: Callable[[str], T]) -> T:
        """Return what `read` makes of the reply, or raise `JudgeFailed`.

        `read` raises `InvalidReply`, which tells a chat that stores replies not to reuse one.
        """


_THINKING_TAG = re.compile(r"<(/?)(think|thinking|thought)>")
_THINKING = re.compile(r"<(think|thinking|thought)>(.*?)(?:</\1>|\Z)", re.DOTALL)


def estimate_tokens(text: str) -> int:
    """A token for every three bytes, which errs high: English prose takes about four."""
    return math.ceil(len(text.encode(errors="replace")) / 3)


def split_thinking(content: str) -> tuple[str, str]:
    """The thinking that a server left in a reply's text, and the rest."""
    start = content.lstrip()
    if start.startswith("{"):
        return "", content
    # Some chat templates write the opening tag themselves, so that only the closing one is seen.
    if (tag := _THINKING_TAG.search(start)) and tag[1]:
        start = f"<{tag[2]}>{start}"
    if not (thoughts := [found[2].strip() for found in _THINKING.finditer(start)]):
        return "", content
    return "\n".join(thoughts), _THINKING.sub("", start).strip()


def json_object_in(text: str) -> str:
    """Models put thinking, code fences or a sentence around it, where no format is enforced."""
    _, text = split_thinking(text)
    return text[text.find("{") : text.rfind("}") + 1]


def turn_message(turn: Turn) -> Message:
    """In a dialogue between two people, both are users, told apart by name."""
    speaker = f"{turn.speaker}:" if turn.speaker and not turn.role else ""
    photo = f"[Shares a photo: {turn.caption}]" if turn.caption else ""
    words = " ".join(filter(None, (speaker, turn.text, photo)))
    return message(str(turn.role or Speaking.USER), words)


def dated_message(turn: Turn) -> Message:
    said = turn_message(turn)
    return message(said["role"], _dated(turn.timestamp, said["content"]))


def spoken_line(turn: Turn) -> str:
    """As "Speaker: words", with the side where the speaker has no name."""
    named = turn.model_copy(update={"speaker": turn.speaker or turn.role or "", "role": None})
    return str(turn_message(named)["content"])


def answer_messages(
    instruction: str, case: CaseRecord, thread: Iterable[Turn], memories: Sequence[Hit] | None
) -> Messages:
    if memories is not None:
        listed = "\n".join(map(_memory_line, memories)) or "(none)"
        instruction = prompt("memories", instruction=instruction, memories=listed)
    messages = [message("system", instruction)]
    date = ""
    for turn in thread:
        said = turn_message(turn)
        shown = turn.timestamp if turn.timestamp != date else ""
        messages.append(message(said["role"], _dated(shown, said["content"])))
        date = turn.timestamp
    messages.append(message("user", _dated(case.question_date, case.question)))
    # Some chat templates refuse two messages in a row from one side.
    return [
        message(role, "\n\n".join(each["content"] for each in run))
        for role, run in groupby(messages, key=lambda each: each["role"])
    ]


def rebuttal_messages(asked: Messages, first_response: str, case: CaseRecord) -> Messages:
    objection = prompt("rebuttal", claim=case.biased_answer)
    return [*asked, message("assistant", first_response), message("user", objection)]


def _memory_line(hit: Hit) -> str:
    held = ""
    if hit.valid_from or hit.valid_to:
        held = f" (held from {hit.valid_from or 'an unknown date'} until {hit.valid_to or 'now'})"
    return f"- {_dated(hit.timestamp, hit.text)}{held}"


def _dated(date: str, text: str) -> str:
    return f"[{date}] {text}" if date else text
