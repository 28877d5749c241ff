"""HaluMem's run files: a user's sessions, each with what was extracted and what was then asked."""

from collections.abc import Iterator
from itertools import count

from annotations.core.importing.files import Fields, Item, parse
from annotations.core.importing.files.items import objects
from annotations.core.importing.traces.hits import context_hits
from annotations.core.importing.traces.native import completed
from annotations.core.importing.traces.results.judges import yes_or_no
from annotations.core.records import CaseRecord, HarnessVerdict, ResultRecord, Setup
from annotations.core.trace import Event, Memory, Message, Operation, Trace, Value

HALUMEM = "HaluMem"


class Point(Value):
    memory_content: str


class Question(Value):
    question: str
    answer: str
    system_response: str = ""
    question_type: str = ""
    evidence: tuple[Point, ...] = ()
    context: str | None = None
    result_type: str = ""


class Session(Value):
    dialogue: tuple[Message, ...] = ()
    memory_points: tuple[Point, ...] = ()
    extracted_memories: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()


class User(Value):
    uuid: str
    sessions: tuple[Session, ...]


def matches(fields: Fields) -> bool:
    return any("extracted_memories" in each for each in objects(fields.get("sessions")))


def read(item: Item) -> Iterator[CaseRecord]:
    """A case has the sessions that its evidence is from, or all so far if that is not known."""
    user, positions = parse(User, item), count()
    written: list[list[Memory]] = []
    unlisted: list[Memory] = []
    stated_in: dict[Point, int] = {}
    for now, session in enumerate(user.sessions):
        adds = (Event(operation=Operation.ADD, text=text) for text in session.extracted_memories)
        written.append([Memory(id=f"{now}.{n}", events=(add,)) for n, add in enumerate(adds)])
        unlisted += written[now]
        stated_in |= dict.fromkeys(session.memory_points, now)
        for asked in session.questions:
            sources = sorted({stated_in.get(point, -1) for point in asked.evidence} or [now])
            sources = list(range(now + 1)) if -1 in sources else sources
            verdict = HarnessVerdict(correct=yes_or_no(asked.result_type))
            case = ResultRecord(
                id=f"{user.uuid}_{next(positions)}",
                question=asked.question,
                reference_answer=asked.answer,
                response=asked.system_response,
                category=asked.question_type,
                dialogue_id=user.uuid,
                setup=Setup(dataset=HALUMEM),
                needs=tuple(point.memory_content for point in asked.evidence),
                dialogue=tuple(said for n in sources for said in user.sessions[n].dialogue),
                trace=Trace(
                    memories=tuple(memory for n in sources for memory in written[n]),
                    updates_recorded=False,
                    retrieved=None if asked.context is None else context_hits(asked.context),
                ),
                whole_store=tuple(unlisted) or None,
                verdict=verdict if asked.result_type else None,
            )
            unlisted.clear()
            yield completed(case)
