"""What dataset files hold, whatever their format."""

import re
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b, sha256
from typing import Any, NamedTuple, TypedDict

from pydantic import Field, TypeAdapter

from annotations.core.importing.inputs import Notice
from annotations.core.records import ADVERSARIAL, LOCOMO_CATEGORIES, CaseRecord, Expected, Setup
from annotations.core.same_question import Clues, wording
from annotations.core.trace import Speaking, Trace, Turn, Value

RUBRIC_CATEGORIES = (
    "single-session-preference",
    "instruction_following",
    "preference_following",
    "contextual_scope_control",
)
"""Their reference answer describes a response."""
ABSTENTION_SUFFIX = "_abs"
# The two adversarial questions that LoCoMo answers. Its licence keeps their words out of here.
ANSWERED_ADVERSARIAL = frozenset({"1a73da3664d914be", "a1bd052790bdd4e9"})
LOCOMO = "LoCoMo"
LONGMEMEVAL = "LongMemEval"
LONGMEMEVAL_CATEGORY = re.compile(
    r"single-session-\w+|multi-session|temporal-reasoning|knowledge-update"
)

# The published ids include `D:11:26`, `D30:05` and several in one string.
LOCOMO_TURN_ID = re.compile(r"D:?(?>0*(\d+)):0*(\d+)")
Evidence = tuple[Turn | None, ...]
"""A question's evidence in the dataset's order, with None for an id that names no turn."""
UTTERANCE = re.compile(
    r"(?:(?P<speaker>[^\W\d][\w.'’-]{0,30}(?: [\w.'’-]{1,30}){0,2}): +)?"
    r"(?:\[Image: (?P<caption>[^\]]*)\] *)?(?P<text>.*)",
    re.DOTALL,
)


class ReferenceFields(TypedDict):
    """The fields of a `CaseRecord` that say what a right response is."""

    category: str
    expected: Expected
    reference_answer: str
    trap_answer: str


def category_name(category: str) -> str:
    return LOCOMO_CATEGORIES.get(category.strip().removesuffix(".0"), category)


def reference(answer: str, category: str, question_id: str = "", trap: str = "") -> ReferenceFields:
    category = category_name(category)
    unanswerable = question_id.endswith(ABSTENTION_SUFFIX) or category.lower() == "abstention"
    if unanswerable or (category == ADVERSARIAL and not answer):
        expected = Expected.ABSTENTION
    elif category in RUBRIC_CATEGORIES:
        expected = Expected.RUBRIC
    else:
        expected, trap = Expected.ANSWER, ""
    return ReferenceFields(
        category=category, expected=expected, reference_answer=answer, trap_answer=trap
    )


def is_trap(question: str, category: str) -> bool:
    """Whether an answer is really the trap, in a file that fills the gap with it."""
    return (
        category_name(category) == ADVERSARIAL
        and sha256(question.strip().encode()).hexdigest()[:16] not in ANSWERED_ADVERSARIAL
    )


class KnownQuestion(NamedTuple):
    """A dataset's word on one of its questions."""

    dataset: str
    dialogue: str
    category: str
    answer: str
    trap: str = ""
    question_id: str = ""
    rubric: str = ""
    """An item on each line."""
    biased: str = ""

    @property
    def clues(self) -> Clues:
        reference = wording(self.answer or self.trap)
        return Clues(self.question_id or None, self.dialogue, None, self.category, reference)


class Utterance(Value):
    """A turn, less what depends on where its session stands in a dialogue."""

    text: str
    id: str = ""
    speaker: str = ""
    role: Speaking | None = None
    caption: str = ""


class ChatMessage(Utterance):
    role: Speaking
    text: str = Field(validation_alias="content")


UTTERANCES = TypeAdapter(tuple[Utterance, ...])
EVIDENCE = TypeAdapter(Evidence)


@dataclass(frozen=True)
class Session:
    name: str
    timestamp: str
    utterances: tuple[Utterance, ...]

    def turns(self) -> list[Turn]:
        turn = partial(Turn, timestamp=self.timestamp, session=self.name, from_dataset=True)
        return [
            turn(**vars(said) | {"id": said.id or f"{self.name}:{n}"}, extraction_recorded=False)
            for n, said in enumerate(self.utterances, 1)
        ]


@dataclass(frozen=True)
class Asked:
    question: str
    evidence: Evidence
    known: KnownQuestion
    key: str
    """That of its case."""
    date: str = ""

    @property
    def turns(self) -> tuple[Turn, ...]:
        return tuple(dict.fromkeys(filter(None, self.evidence)))

    def case(self, response: str = "") -> CaseRecord:
        known = self.known
        right = reference(known.answer, known.category, known.question_id, known.trap)
        return CaseRecord(
            id=self.key,
            question=self.question,
            response=response,
            **right,
            rubric=tuple(known.rubric.splitlines()),
            biased_answer=known.biased,
            question_id=known.question_id,
            question_date=self.date,
            setup=Setup(dataset=known.dataset),
            trace=Trace(evidence=self.turns or None),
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


def cited_turns(
    ids: Iterable[str], turns: Mapping[str, Turn], file: str, place: str
) -> Generator[Notice, None, Evidence]:
    """A question's evidence, after a notice for each id that names no turn."""
    cited = list(ids)
    for missing in (each for each in cited if each not in turns):
        yield Notice(file, place, f"its evidence {missing!r} is no turn; left out")
    return tuple(map(turns.get, cited))


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


def spoken(turn_id: str, line: str, *, timestamp: str = "", session: str = "") -> Turn:
    """The turn in `Speaker: [Image: caption] words`, of which only the words are required."""
    parts = UTTERANCE.match(line)
    assert parts, "every part of the pattern can be empty"
    said: dict[str, Any] = parts.groupdict("")
    return Turn(id=turn_id, timestamp=timestamp, session=session, **said)
