"""BEAM's conversations, each a folder with a chat and the questions about it."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from annotations.core.importing.dialogues.entries import (
    Asked,
    ChatMessage,
    DatasetSample,
    KnownQuestion,
    Session,
    cited_turns,
)
from annotations.core.importing.files import Item, UserFile, json_items, parse
from annotations.core.importing.files.items import at, sound
from annotations.core.importing.inputs import Notice
from annotations.core.trace import Value

CHAT, _ = FILES = "chat.json", "probing_questions/probing_questions.json"
SIZE = re.compile(r"\d+[KM]")
"""Each size has a folder, such as `100K`, and numbers its conversations anew."""
REFERENCES = ("answer", "ideal_answer", "ideal_summary", "ideal_response", "expected_compliance")


class Message(ChatMessage):
    id: Annotated[str, AfterValidator(lambda number: number.removesuffix(".0"))]
    time_anchor: str = ""


class Batch(Value):
    batch_number: int
    turns: tuple[tuple[Message, ...], ...]
    time_anchor: str = ""


class Question(Value):
    question: str = Field(min_length=1)
    answer: str = at(*REFERENCES, default="")
    rubric: tuple[str, ...] = ()
    source_chat_ids: Any = None


def conversations(folder: UserFile) -> list[Item]:
    """The folder itself, those in it, or those of each size in it. A value is a folder's path."""
    patterns = ("*/" * depth + name for depth in range(3) for name in (CHAT, "probing_questions"))
    found = {p.parent for each in patterns if folder.is_folder() for p in folder.path.glob(each)}
    outermost = (path for path in found if path.parent not in found)
    ordered = sorted(outermost, key=lambda path: (path.parent, len(path.name), path.name))
    return [Item(path, folder.name, path.name) for path in ordered]


def files_in(folder: UserFile) -> list[UserFile]:
    return [UserFile.at(each.value / name) for each in conversations(folder) for name in FILES]


def read_conversation(item: Item) -> Iterator[DatasetSample | Notice]:
    chat, probing = (UserFile.at(item.value / name) for name in FILES)
    *_, size, name = item.value.resolve().parts
    key = f"{size}-{name}" if SIZE.fullmatch(size) else name
    sessions = tuple(_sessions(chat))
    turns = {turn.id: turn for session in sessions for turn in session.turns()}
    if len(turns) < sum(len(session.utterances) for session in sessions):
        raise chat.bad("two messages have the same id, so evidence cannot be told by it")
    questions = []
    rows = sorted(sound(json_items(probing)), key=lambda row: row.key or "")
    for position, row in enumerate(rows):
        asked = parse(Question, row)
        rubric = "\n".join(asked.rubric)
        if not (row.key and (asked.answer or rubric)):
            raise row.bad("a question stands under its ability, and has an answer or a rubric")
        cited = dict.fromkeys(_ids(asked.source_chat_ids))
        evidence = yield from cited_turns(cited, turns, row.file, row.place)
        known = KnownQuestion("BEAM", key, row.key, asked.answer or rubric, rubric=rubric)
        questions.append(Asked(asked.question, evidence, known, f"{key}_{position}"))
    yield DatasetSample(key, sessions, tuple(questions))


def _sessions(chat: UserFile) -> Iterator[Session]:
    """Each question of the user's with its follow-ups, since a batch is too long for one write."""
    date = ""
    for batch in (parse(Batch, item) for item in sound(json_items(chat))):
        date = batch.time_anchor or date
        for number, messages in enumerate(batch.turns, 1):
            date = next((each.time_anchor for each in messages if each.time_anchor), date)
            yield Session(f"batch {batch.batch_number}.{number}", date, messages)


def _ids(cited: Any) -> Iterator[str]:
    """They come as a list, or as an object of lists."""
    if isinstance(cited, list | dict):
        for each in cited.values() if isinstance(cited, dict) else cited:
            yield from _ids(each)
    elif cited is not None:
        yield str(cited).removesuffix(".0")
