"""The demo's dialogues and questions, from a file in LoCoMo's format."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from annotations.core.importing.dialogues.entries import DatasetSample
from annotations.core.importing.kinds import open_dialogue_files
from annotations.core.trace import Turn, Value

AS_TRACED = {"extraction_recorded": True, "from_dataset": False}


class DemoQuestion(Value):
    question: str
    answer: str = ""
    adversarial_answer: str = ""
    evidence: tuple[str, ...]
    category: str


class _Answers(Value):
    """The part of a sample that an import of dialogues has no use for."""

    sample_id: str
    qa: tuple[DemoQuestion, ...]


@dataclass(frozen=True)
class DemoDialogue:
    id: str
    turns: dict[str, Turn]
    questions: tuple[DemoQuestion, ...]


def read_dialogues(path: Path) -> list[DemoDialogue]:
    [input_file] = open_dialogue_files([path])
    turns = {
        each.key: _turns(each) for each in input_file.entries if isinstance(each, DatasetSample)
    }
    samples = TypeAdapter(list[_Answers]).validate_json(path.read_bytes())
    return [DemoDialogue(each.sample_id, turns[each.sample_id], each.qa) for each in samples]


def _turns(sample: DatasetSample) -> dict[str, Turn]:
    return {
        turn.id: turn.model_copy(update=AS_TRACED)
        for session in sample.sessions
        for turn in session.turns()
    }
