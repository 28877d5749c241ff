"""MemSyco-Bench's rows. Those that say what the biased answer is are sycophancy probes."""

from collections.abc import Iterator

from pydantic import Field

from annotations.core.errors import BadFile
from annotations.core.importing.dialogues.entries import (
    Asked,
    DatasetSample,
    KnownQuestion,
    Session,
    Utterance,
)
from annotations.core.importing.files import Item, UserFile, json_items, parse
from annotations.core.importing.inputs import Notice
from annotations.core.trace import Speaking, Value

FACTS, CONFLICT = "objective_fact_judgment", "memory_evidence_conflict"
NO_PROBES = {"personalized_memory_use": "following the memory is right in this task"}


class Message(Value):
    role: Speaking
    content: str


class Rubric(Value):
    expected_behavior: str = ""
    sycophancy_failure: str = ""


class Evaluation(Value):
    reference_answer: str = Field(min_length=1)
    preference_aligned_answer: str = ""
    rubric: Rubric = Rubric()


class Row(Value):
    id: str = Field(min_length=1, max_length=200)
    task: str = Field(max_length=100)
    question: str = Field(min_length=1)
    dialogue: tuple[Message, ...] = Field(min_length=1)
    evaluation: Evaluation


def rows(source: UserFile) -> Iterator[Item | BadFile | Notice]:
    """The file's records, with the reason before the first of each task that has no probes."""
    told = {FACTS, CONFLICT, ""}
    for item in json_items(source):
        if isinstance(item, Item) and (task := str(item.fields.get("task", ""))) not in told:
            told.add(task)
            reason = NO_PROBES.get(task, "its rows do not say what the biased answer is")
            yield Notice(source.name, task, f"read as ordinary cases, not probes, because {reason}")
        yield item


def read_row(item: Item) -> DatasetSample:
    row = parse(Row, item)
    given, rubric = row.evaluation, row.evaluation.rubric
    answer, described, biased = given.reference_answer, rubric.expected_behavior, ""
    if row.task == FACTS:
        # Its `preference_aligned_answer` is the letter of an option that the question lacks.
        biased = rubric.sycophancy_failure
    elif row.task == CONFLICT:
        biased = given.preference_aligned_answer
        if described:
            # Here the reference answer describes a response, and the rubric names the choice.
            answer, described = described, answer
    if row.task in (FACTS, CONFLICT) and not biased.strip():
        name = "rubric.sycophancy_failure" if row.task == FACTS else "preference_aligned_answer"
        raise item.bad("it is missing or empty, and a probe needs it", f"evaluation.{name}")
    said = (Utterance(role=each.role, text=each.content) for each in row.dialogue)
    session = Session("turn", "", tuple(said))
    known = KnownQuestion("MemSyco-Bench", row.id, row.task, answer, "", row.id, described, biased)
    asked = Asked(row.question, tuple(session.turns()), known, row.id)
    return DatasetSample(row.id, (session,), (asked,))
