"""What dataset files hold, whatever their format."""

from dataclasses import dataclass
from hashlib import blake2b

from pydantic import TypeAdapter

from annotations.core.importing.traces.results.options import KnownQuestion
from annotations.core.trace import Speaking, Turn, Value

Evidence = tuple[Turn | None, ...]
"""A question's evidence in the dataset's order, with None for an id that names no turn."""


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
