"""Tells apart the ways in which extraction, updates and retrieval lose a fact."""

import re

from annotations.core.facts.dates import dates_in, parse_timestamp
from annotations.core.facts.fact import DatedFact, Fact, WordedFact
from annotations.core.facts.paths import FactPath, Support
from annotations.core.facts.responses import abstains, final_answer
from annotations.core.facts.search import (
    ENOUGH,
    Passage,
    Passages,
    as_written,
    final_state,
    share_in,
)
from annotations.core.facts.words import LIGHT, is_number, stems
from annotations.core.taxonomy import Outcome, Stage
from annotations.core.trace import Memory
from diagnostics.core.evaluators.tracer.reasons import Location, fault, named, quoted

_VAGUE_TIME = re.compile(
    r"\b(?:recently|lately|soon|a while|some ?time|at some point|on a \w{3,6}day)\b", re.IGNORECASE
)
_VAGUE_THING = re.compile(
    r"\b(?:some(?:thing|one|body|where)?|a certain|various|several|unspecified)\b", re.IGNORECASE
)
_SAME_STATEMENT = 0.5
_QUANTITY_WORDS = 3
_RESTATED_WORDS = 3


def extraction_fault(path: FactPath) -> Location:
    search = path.search
    if not path.loss_recorded:
        reasoning = f"The trace does not record whether {named(path)} was extracted."
        if path.caption_left_out:
            reasoning = f"The turn was stored word for word, but only its photo has {named(path)}."
        return Location(Stage.EXTRACTION, None, reasoning, path.turns)
    if path.support is Support.SAID and (miswritten := _misattributed(path) or _miswritten(path)):
        return miswritten
    if not search.extracted:
        reasoning = f"Nothing was extracted from the evidence, so no memory holds {named(path)}."
        return fault(Outcome.MISSING, reasoning, 0.95, *path.turns)
    reasoning = f"No initial memory holds {named(path)}, and it turns up nowhere later."
    if path.support is Support.UNSEEN and search.said:
        reasoning += " The evidence does not state it either: it may be in a photo, or implied."
    traces = search.sightings(path.fact, search.extracted).values()
    confidence = (0.9 if path.support is Support.SAID else 0.75) - 0.4 * max(traces, default=0.0)
    return fault(Outcome.MISSING, reasoning, confidence, *path.turns)


def update_fault(path: FactPath) -> Location:
    """Where several memories held the fact, a wrong detail outweighs a loss."""
    if path.moved:
        memory, hit = path.moved
        reasoning = (
            f"{memory.ref} gave {named(path)} by way of its timestamp, which has moved to "
            f"{parse_timestamp(hit.timestamp)} in the retrieved copy ({hit.ref})."
        )
        return fault(Outcome.WEAKENED, reasoning, 0.45, memory.ref, hit.ref)
    writes = _not_among(path.writes, path.search.kept) if path.by_whole_turns else path.writes
    if not path.loss_recorded:
        held = named(path, writes[0].text)
        reasoning = f"A memory held {held}, and what became of it was not recorded."
        return Location(Stage.UPDATE, None, reasoning, (writes[0].ref,))
    last_held = {write.memory_ref: write for write in sorted(writes, key=_event_number)}
    memories = dict(path.search.record.trace.cited_memories())
    locations = [_how_lost(path, held, memories[ref]) for ref, held in last_held.items()]
    return min(locations, key=lambda location: location.outcome or "")


def retrieval_fault(path: FactPath) -> Location:
    memory = _not_among(path.memories, path.search.retrieved)[0]
    held = "the evidence word for word" if path.by_whole_turns else named(path, memory.text)
    if not path.loss_recorded:
        reasoning = f"The store kept {held}, and retrieval was not recorded."
        return Location(Stage.RETRIEVAL, None, reasoning, (memory.ref,))
    reasoning = f"The store kept {held} ({memory.ref}), and no retrieved memory has it."
    confidence = 0.5 if path.by_whole_turns else 0.6
    return fault(Outcome.NOT_RECALLED, reasoning, confidence, *path.turns, memory.ref)


def _not_among(held: list[Passage], later: Passages) -> list[Passage]:
    """Of the copies of several turns, only those that went missing explain a loss."""
    texts = {each.text for each in later or ()}
    return [each for each in held if each.text not in texts] or held


def _how_lost(path: FactPath, held: Passage, memory: Memory) -> Location:
    ref, number = held.memory_ref, _event_number(held)
    name = named(path, held.text)
    final, opening = final_state(ref, memory), f"{held.ref} held {name}"
    intact = number == len(memory.events) or share_in(path.fact, final) >= path.enough
    if intact and (memory.deleted or final.invalidated or final.valid_to):
        how = "deleted" if memory.deleted else "marked as ended"
        reasoning = f"Memory {ref} held {name} and was {how}; no other memory has it."
        return fault(Outcome.DELETED, reasoning, 0.6, f"{ref}.{len(memory.events)}")
    after = min(number + 1, len(memory.events))
    changed = as_written(f"{ref}.{after}", memory.events[after - 1])
    if path.support is not Support.PREMISE and _replaces(path, held.text, final):
        reasoning = f"{opening}; after updates, {_reads(final)}, which says otherwise."
        return fault(Outcome.CORRUPTED, reasoning, 0.55, held.ref, changed.ref)
    if changed.text == held.text:
        reasoning = f"{opening} by way of its timestamp, which an update moved ({changed.ref})."
    else:
        reasoning = f"{opening}; an update dropped it, and {_reads(changed)}."
    return fault(Outcome.WEAKENED, reasoning, 0.5, held.ref, changed.ref)


def _misattributed(path: FactPath) -> Location | None:
    """The person asked about said it, and the memory has it of the other speaker."""
    search, question = path.search, path.search.question
    speakers = [
        turn.speaker for ref, turn in search.record.trace.cited_turns() if ref in path.turns
    ]
    if any(question.subjects.isdisjoint(stems(speaker)) for speaker in speakers):
        return None
    for memory in search.extracted:
        if (
            question.is_about_another(memory.text)
            and question.overlap(memory.text) >= _SAME_STATEMENT
            and share_in(path.fact, memory) >= ENOUGH
        ):
            name = named(path, memory.text)
            reasoning = f"{memory.ref} has {name} of the wrong person: {quoted(memory.text)}."
            return fault(Outcome.INCORRECT, reasoning, 0.7, *path.turns, memory.ref)
    return None


def _miswritten(path: FactPath) -> Location | None:
    """The memory in which the fact should have stood has a rival detail or a vague word."""
    said = "\n".join(turn.text for turn in path.search.said or ())
    given = f"The dialogue gives {named(path, said)}"
    on_topic = [memory for memory in path.search.extracted if _restates(memory, path)]
    for memory in on_topic:
        if _replaces(path, said, memory):
            reasoning = f"{given}; {_reads(memory)}, which differs."
            return fault(Outcome.INCORRECT, reasoning, 0.55, *path.turns, memory.ref)
    for memory in on_topic:
        if _blurs(path.fact, said, memory):
            reasoning = f"{given}; {_reads(memory)}, which is too vague."
            return fault(Outcome.AMBIGUOUS, reasoning, 0.8, *path.turns, memory.ref)
    return None


def _restates(memory: Passage, path: FactPath) -> bool:
    """Whether a memory is the one in which the fact should have stood."""
    question = path.search.question
    if question.is_about_another(memory.text):
        return False
    overlap, own = question.overlap(memory.text), stems(memory.text) - question.speakers - LIGHT
    sources = (turn for turn in path.search.said or () if turn.ref in path.turns)
    echoes = any(len(own & stems(turn.text)) >= _RESTATED_WORDS for turn in sources)
    return overlap >= _SAME_STATEMENT or (echoes and isinstance(path.fact, WordedFact))


def _replaces(path: FactPath, before: str, memory: Passage) -> bool:
    """Whether a memory has a rival for the fact that its source did not have."""
    fact, record = path.fact, path.search.record
    if isinstance(fact, DatedFact):
        mentions = dates_in(memory.text, memory.timestamp)
        phrases = (memory.text[mention.start : mention.end].casefold() for mention in mentions)
        is_new = any(phrase not in before.casefold() for phrase in phrases)
        same_event = path.search.question.overlap(memory.text) >= _SAME_STATEMENT
        return is_new and same_event and not share_in(fact, memory)
    added = stems(memory.text) - stems(before) - stems(record.question) - LIGHT
    if len(fact.stems) <= _QUANTITY_WORDS and any(map(is_number, fact.stems)):
        return any(map(is_number, added))
    answer = final_answer(record.response)
    claim = stems(answer) - stems(record.question) - stems(record.reference_answer) - LIGHT
    # A rival differs in that one detail, where a paraphrase or a blur rewords more.
    return (
        not abstains(answer)
        and not _VAGUE_THING.search(memory.text)
        and len(added) <= len(fact.stems) + 1
        and len(claim & added) * 2 >= len(claim) > 0
    )


def _blurs(fact: Fact, before: str, memory: Passage) -> bool:
    if isinstance(fact, DatedFact):
        return bool(_VAGUE_TIME.search(memory.text))
    return any(
        word.casefold() not in before.casefold() for word in _VAGUE_THING.findall(memory.text)
    )


def _reads(memory: Passage) -> str:
    return f"{memory.ref} reads {quoted(memory.text)}"


def _event_number(write: Passage) -> int:
    return int(write.ref.partition(".")[2])
