"""What dataset files hold, whatever their format."""

import re
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from pydantic import TypeAdapter

from annotations.core.importing.dialogues.questions import reference
from annotations.core.records import CaseRecord, Setup
from annotations.core.same_question import Clues, wording
from annotations.core.trace import Speaking, Trace, Turn, Value

Evidence = tuple[Turn | None, ...]
"""A question's evidence in the dataset's order, with None for an id that names no turn."""
UTTERANCE = re.compile(
    r"(?:(?P<speaker>[^\W\d][\w.'’-]{0,30}(?: [\w.'’-]{1,30}){0,2}): +)?"
    r"(?:\[Image: (?P<caption>[^\]]*)\] *)?(?P<text>.*)",
    re.DOTALL,
)


class KnownQuestion(NamedTuple):
    """A dataset's word on one of its questions."""

    dataset: str
    dialogue: str
    category: str
    answer: str
    trap: str = ""
    question_id: str = ""

    @property
    def clues(self) -> Clues:
        return Clues(category=self.category, reference_wording=wording(self.answer or self.trap))


class Utterance(Value):
    """A turn, less what depends on where its session stands in a dialogue."""

    text: str
    id: str = ""
    speaker: str = ""
    role: Speaking | None = None
    caption: str = ""


UTTERANCES = TypeAdapter(tuple[Utterance, ...])
EVIDENCE = TypeAdapter(Evidence)


@dataclass(frozen=True)
class Session:
    name: str
    timestamp: str
    utterances: tuple[Utterance, ...]

    def turns(self) -> list[Turn]:
        return [
            Turn(
                id=said.id or f"{self.name}:{number}",
                text=said.text,
                speaker=said.speaker,
                role=said.role,
                caption=said.caption,
                timestamp=self.timestamp,
                session=self.name,
                extraction_recorded=False,
                from_dataset=True,
            )
            for number, said in enumerate(self.utterances, 1)
        ]


@dataclass(frozen=True)
class Asked:
    question: str
    evidence: Evidence
    known: KnownQuestion
    key: str
    """That of its case."""
    date: str = ""

    def case(self, response: str = "") -> CaseRecord:
        known = self.known
        return CaseRecord(
            id=self.key,
            question=self.question,
            response=response,
            **reference(
                known.answer, known.category, question_id=known.question_id, trap=known.trap
            ),
            question_id=known.question_id,
            question_date=self.date,
            setup=Setup(dataset=known.dataset),
            trace=Trace(evidence=tuple(dict.fromkeys(filter(None, self.evidence))) or None),
        )


@dataclass(frozen=True)
class DatasetSample:
    """A dialogue and the questions about it."""

    key: str
    sessions: tuple[Session, ...]
    questions: tuple[Asked, ...]


@dataclass(frozen=True)
class Doubt:
    """Somebody's reason to distrust a question's reference answer or evidence."""

    key: str
    question: str
    position: int | None
    reference_answer: str
    kind: str
    reasoning: str
    suggested_answer: str
    credit: str


DatasetEntry = DatasetSample | Doubt


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


def spoken(turn_id: str, line: str, *, timestamp: str = "", session: str = "") -> Turn:
    """The turn in `Speaker: [Image: caption] words`, of which only the words are required."""
    parts = UTTERANCE.match(line)
    assert parts, "every part of the pattern can be empty"
    return Turn(
        id=turn_id,
        text=parts["text"],
        speaker=parts["speaker"] or "",
        caption=parts["caption"] or "",
        timestamp=timestamp,
        session=session,
    )
