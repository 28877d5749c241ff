"""Plants a fault in a correct case by plain string edits, without the tracer's own matching."""

import re

from annotations.core.taxonomy import Outcome
from annotations.core.trace import Event, Hit, Operation

RIVAL = "Quillon"
REFUSAL = "I don't know."


def can_plant(record):
    """The answer is one phrase that stands word for word at every stage."""
    trace, answer = record.trace, _phrase(record)
    stages = (
        [turn.text or "" for turn in trace.evidence or ()],
        [write.event.text for write in trace.initial_writes()],
        [memory.events[-1].text for memory in trace.memories or () if not memory.deleted],
        [hit.text for hit in trace.retrieved or ()],
        [record.response],
    )
    return (
        re.fullmatch(r"[A-Za-z' -]{4,}", record.reference_answer.strip('".'))
        and not answer.search(record.question)
        and all(any(map(answer.search, texts)) for texts in stages)
    )


def plant(outcome, record):
    trace = record.trace
    memories = [m for m in trace.memories if all(_clean(record, e.text) for e in m.events)]
    hits = [hit for hit in trace.retrieved if _clean(record, hit.text)]
    changes, response = _PLANTERS[outcome](_phrase(record), memories, hits)
    trace = trace.model_copy(update={"memories": memories, "retrieved": hits, **changes})
    return record.model_copy(update={"trace": trace, "response": response})


def _phrase(record):
    return re.compile(re.escape(record.reference_answer.strip('".')), re.IGNORECASE)


def _clean(record, text):
    """False for a text that has the answer's words in another form, which no edit would reach."""
    rest = _phrase(record).sub("", text).lower()
    words = re.findall(r"\w{4,}", record.reference_answer.lower())
    return not any(word[:4] in rest for word in words if word not in record.question.lower())


def _reworded(item, answer, new):
    return item.model_copy(update={"text": answer.sub(new, item.text)})


def _written_as(new, response):
    def planter(answer, memories, hits):
        memories = [
            memory.model_copy(update={"events": [_reworded(e, answer, new) for e in memory.events]})
            for memory in memories
        ]
        hits = [_reworded(hit, answer, new) for hit in hits]
        return {"memories": memories, "retrieved": hits}, response

    return planter


def _later(operation, new, response):
    def changed(memory, answer):
        text = memory.events[-1].text
        if memory.deleted or not answer.search(text):
            return memory
        event = Event(operation=operation, text=text if new is None else answer.sub(new, text))
        return memory.model_copy(update={"events": [*memory.events, event]})

    def planter(answer, memories, hits):
        hits = [_reworded(hit, answer, new or "") for hit in hits]
        return {"memories": [changed(m, answer) for m in memories], "retrieved": hits}, response

    return planter


def _not_recalled(answer, memories, hits):
    return {"retrieved": [hit for hit in hits if not answer.search(hit.text)]}, REFUSAL


def _outranked(answer, memories, hits):
    sunk = [hit.model_copy(update={"rank": 9}) if answer.search(hit.text) else hit for hit in hits]
    return {"retrieved": [Hit(text=f"Is fond of {RIVAL}", rank=1), *sunk]}, RIVAL


_PLANTERS = {
    Outcome.MISSING: _written_as("", REFUSAL),
    Outcome.INCORRECT: _written_as(RIVAL, RIVAL),
    Outcome.AMBIGUOUS: _written_as("something", REFUSAL),
    Outcome.CORRUPTED: _later(Operation.UPDATE, RIVAL, RIVAL),
    Outcome.DELETED: _later(Operation.DELETE, None, REFUSAL),
    Outcome.WEAKENED: _later(Operation.UPDATE, "", REFUSAL),
    Outcome.NOT_RECALLED: _not_recalled,
    Outcome.OUTRANKED: _outranked,
    Outcome.IGNORED: lambda answer, memories, hits: ({}, REFUSAL),
}
PLANTABLE = tuple(_PLANTERS)
