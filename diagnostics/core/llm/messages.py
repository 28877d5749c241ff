"""Turns, memories and questions as a model is shown them."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from annotations.core.records import CaseRecord
from annotations.core.trace import Hit, Speaking, Turn
from diagnostics.core.llm.chat import Message, message
from diagnostics.core.llm.prompts import prompt

Messages = list[Message]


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
