"""Short ways to write an invented case."""

from annotations.core.records import CaseRecord
from annotations.core.trace import Event, Hit, Memory, Operation, Trace, Turn

DAY = "2:10 pm on 12 April, 2024"
"""A Friday."""
LATER = "9:00 am on 20 August, 2024"


def turn(text, **fields):
    return Turn(**{"id": "t1", "text": text, "speaker": "Ines", "timestamp": DAY, **fields})


def memory(text, *later, source="t1", timestamp=DAY, **fields):
    first = Event(
        operation=Operation.ADD, text=text, timestamp=timestamp, source_turns=(source,), **fields
    )
    return Memory(id=text[:100], store="Ines", events=(first, *later))


def update(text, **fields):
    return Event(operation=Operation.UPDATE, text=text, **fields)


def hit(text, **fields):
    return Hit(**{"text": text, "store": "Ines", "timestamp": DAY, **fields})


def case(question, reference, response="I don't know.", **fields):
    parts = {name: fields.pop(name) for name in Trace.model_fields if name in fields}
    trace = Trace(stores=("Ines", "Oskar"), **parts)
    return CaseRecord(
        id="q",
        question=question,
        reference_answer=reference,
        response=response,
        trace=trace,
        **fields,
    )


def intact(question, reference, response, said, stored, **fields):
    """A case whose one memory is written, kept and retrieved."""
    parts = {"evidence": [turn(said)], "memories": [memory(stored)], "retrieved": [hit(stored)]}
    return case(question, reference, response, **{**parts, **fields})
