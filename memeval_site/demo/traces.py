"""Turning a system's script into the records that a real one would have left."""

from collections.abc import Iterator

from annotations.core.importing.dialogues.questions import reference
from annotations.core.records import CaseRecord
from annotations.core.trace import Event, Hit, Memory, Operation, Trace
from memeval_site.demo.dialogues import DemoDialogue, DemoQuestion
from memeval_site.demo.script import Ranking, ScriptedAnswer, ScriptedWrite, System

Pool = dict[tuple[str, str], Memory]
"""A dialogue's memories, by store and name."""


def case_records(system: System, dialogues: list[DemoDialogue]) -> Iterator[CaseRecord]:
    for dialogue in dialogues:
        pool = {
            (store, name): Memory(
                id=f"{store.lower()}-{name}", store=store, events=_events(steps, dialogue, system)
            )
            for store, memories in system.memories[dialogue.id].items()
            for name, steps in memories.items()
        }
        for number, question in enumerate(dialogue.questions):
            key = f"{dialogue.id}_{number}"
            yield CaseRecord(
                id=key,
                question=question.question,
                response=system.cases[key].response,
                **reference(question.answer, question.category, trap=question.adversarial_answer),
                setup=system.setup,
                trace=_trace(dialogue, question, system.cases[key], pool),
            )


def _trace(
    dialogue: DemoDialogue, question: DemoQuestion, answer: ScriptedAnswer, pool: Pool
) -> Trace:
    evidence = set(question.evidence)
    return Trace(
        evidence=tuple(dialogue.turns[turn] for turn in question.evidence),
        stores=tuple(answer.retrieved),
        memories=tuple(
            memory
            for memory in pool.values()
            if any(evidence.intersection(event.source_turns) for event in memory.events)
        ),
        retrieved=tuple(
            hit for store, names in answer.retrieved.items() for hit in _hits(store, names, pool)
        ),
    )


def _events(
    steps: list[ScriptedWrite], dialogue: DemoDialogue, system: System
) -> tuple[Event, ...]:
    first = dialogue.turns[steps[0].turn]
    text = f"{first.speaker} says: {first.text}"
    attributes: dict[str, str] = {}
    events = []
    for step in steps:
        text, attributes = step.text or text, attributes | step.attributes
        dated = step.text or step.operation in (Operation.ADD, Operation.DELETE)
        events.append(
            Event(
                operation=step.operation,
                text=text,
                timestamp=dialogue.turns[step.turn].timestamp if dated else "",
                source_turns=_read_together(step.turn, dialogue, system.turns_per_write),
                attributes=attributes,
            )
        )
    return tuple(events)


def _read_together(turn: str, dialogue: DemoDialogue, size: int) -> tuple[str, ...]:
    session = dialogue.turns[turn].session
    turns = [each.id for each in dialogue.turns.values() if each.session == session]
    start = turns.index(turn) // size * size
    return tuple(turns[start : start + size])


def _hits(store: str, ranking: Ranking, pool: Pool) -> Iterator[Hit]:
    for rank, name in enumerate(ranking, 1):
        latest = next(event for event in reversed(pool[store, name].events) if event.timestamp)
        score = ranking[name] if isinstance(ranking, dict) else None
        yield Hit(text=latest.text, store=store, rank=rank, score=score, timestamp=latest.timestamp)
