"""The demo's dialogues and questions, from a file in LoCoMo's format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from annotations.core.trace import Turn, Value


class Question(Value):
    question: str
    answer: str = ""
    adversarial_answer: str = ""
    evidence: tuple[str, ...]
    category: str


class _Sample(Value):
    sample_id: str
    conversation: dict[str, Any]
    qa: tuple[Question, ...]


@dataclass(frozen=True)
class Dialogue:
    id: str
    turns: dict[str, Turn]
    questions: tuple[Question, ...]


def read_dialogues(path: Path) -> list[Dialogue]:
    samples = TypeAdapter(list[_Sample]).validate_json(path.read_bytes())
    return [Dialogue(each.sample_id, _turns(each.conversation), each.qa) for each in samples]


def _turns(conversation: dict[str, Any]) -> dict[str, Turn]:
    return {
        said["dia_id"]: Turn(
            id=said["dia_id"],
            speaker=said["speaker"],
            text=said["text"],
            caption=said.get("blip_caption", ""),
            session=session,
            timestamp=conversation[f"{session}_date_time"],
        )
        for session, turns in conversation.items()
        if isinstance(turns, list)
        for said in turns
    }
