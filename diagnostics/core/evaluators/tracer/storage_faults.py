"""Tells apart the ways in which extraction and updates lose a fact."""

import re

from annotations.core.facts.dates import dates_in, parse_timestamp
from annotations.core.facts.fact import DatedFact, Fact, WordedFact
from annotations.core.facts.passages import Passage, final_state, written
from annotations.core.facts.reference import read_question
from annotations.core.facts.responses import abstains, final_answer
from annotations.core.facts.search import ENOUGH, Search, share_in
from annotations.core.facts.words import LIGHT, is_number, stems
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome
from annotations.core.trace import Memory
from diagnostics.core.evaluators.tracer.location import Location, fault
from diagnostics.core.evaluators.tracer.targets import Support, Target
from diagnostics.core.evaluators.tracer.wording import quoted

_VAGUE_TIME = re.compile(
    r"\b(?:recently|lately|soon|a while|some ?time|at some point|on a \w{3,6}day)\b", re.IGNORECASE
)
_VAGUE_THING = re.compile(
    r"\b(?:some(?:thing|one|body|where)?|a certain|various|several|unspecified)\b", re.IGNORECASE
)
_SAME_STATEMENT = 0.5
_QUANTITY_WORDS = 3
_RESTATED_WORDS = 3


def extraction_fault(target: Target, search: Search, record: CaseRecord) -> Location:
    if target.support is Support.SAID:
        if misattributed := _misattributed(target, search, record):
            return misattributed
        said = "\n".join(turn.text for turn in search.said or ())
        given = f"The dialogue gives {target.part_in(said)}"
        on_topic = [
            memory for memory in search.extracted or () if _restates(memory, target, search)
        ]
        for memory in on_topic:
            if _replaces(target.fact, said, memory, record):
                reasoning = f"{given}; {_reads(memory)}, which differs."
                return fault(Outcome.INCORRECT, reasoning, 0.55, *target.turns, memory.ref)
        for memory in on_topic:
            if _blurs(target.fact, said, memory):
                reasoning = f"{given}; {_reads(memory)}, which is too vague."
                return fault(Outcome.AMBIGUOUS, reasoning, 0.8, *target.turns, memory.ref)
    if not search.extracted:
        reasoning = f"Nothing was extracted from the evidence, so no memory holds {target.name}."
        return fault(Outcome.MISSING, reasoning, 0.95, *target.turns)
    reasoning = f"No initial memory holds {target.name}, and it turns up nowhere later."
    if target.support is Support.UNSEEN and search.said:
        reasoning += " The evidence does not word it either: it may be in a photo, or implied."
    traces = [share for _, share in search.sightings(target.fact, search.extracted)]
    confidence = (0.9 if target.support is Support.SAID else 0.75) - 0.4 * max(traces, default=0.0)
    return fault(Outcome.MISSING, reasoning, confidence, *target.turns)


def update_fault(target: Target, stored: list[Passage], record: CaseRecord) -> Location:
    """Where several memories held the fact, a wrong detail outweighs a loss."""
    memories = dict(record.trace.cited_memories())
    last_held = {}
    for passage in sorted(stored, key=lambda passage: _position(passage.ref)[1]):
        last_held[_position(passage.ref)[0]] = passage
    locations = [_how_lost(target, held, memories[ref], record) for ref, held in last_held.items()]
    return min(locations, key=lambda location: location.outcome or "")


def moved_timestamp(target: Target, kept: list[Passage], search: Search) -> Location | None:
    """The memory came back word for word, under a day that changes what it means."""
    if not isinstance(target.fact, DatedFact):
        return None
    dated = [hit for hit in search.retrieved or () if parse_timestamp(hit.timestamp)]
    copies = {hit.text: hit for hit in reversed(dated)}
    for memory in kept:
        if hit := copies.get(memory.text):
            reasoning = (
                f"{memory.ref} gave {target.name} by way of its timestamp, which has moved to "
                f"{parse_timestamp(hit.timestamp)} in the retrieved copy ({hit.ref})."
            )
            return fault(Outcome.WEAKENED, reasoning, 0.45, memory.ref, hit.ref)
    return None


def _how_lost(target: Target, held: Passage, memory: Memory, record: CaseRecord) -> Location:
    ref, number = _position(held.ref)
    name = target.part_in(held.text)
    final, opening = final_state(ref, memory), f"{held.ref} held {name}"
    intact = number == len(memory.events) or share_in(target.fact, final) >= target.enough
    if intact and (memory.deleted or final.invalidated or final.valid_to):
        how = "deleted" if memory.deleted else "marked as ended"
        reasoning = f"Memory {ref} held {name} and was {how}; no other memory has it."
        return fault(Outcome.DELETED, reasoning, 0.6, f"{ref}.{len(memory.events)}")
    after = min(number + 1, len(memory.events))
    changed = written(f"{ref}.{after}", memory.events[after - 1])
    if target.support is not Support.PREMISE and _replaces(target.fact, held.text, final, record):
        reasoning = f"{opening}; after updates, {_reads(final)}, which says otherwise."
        return fault(Outcome.CORRUPTED, reasoning, 0.55, held.ref, changed.ref)
    if changed.text == held.text:
        reasoning = f"{opening} by way of its timestamp, which an update moved ({changed.ref})."
    else:
        reasoning = f"{opening}; an update dropped it, and {_reads(changed)}."
    return fault(Outcome.WEAKENED, reasoning, 0.5, held.ref, changed.ref)


def _misattributed(target: Target, search: Search, record: CaseRecord) -> Location | None:
    """The person asked about said it, and the memory has it of the other speaker."""
    question = search.question
    speakers = [turn.speaker for ref, turn in record.trace.cited_turns() if ref in target.turns]
    if any(question.subjects.isdisjoint(stems(speaker)) for speaker in speakers):
        return None
    for memory in search.extracted or ():
        if (
            question.is_about_another(memory.text)
            and question.overlap(memory.text) >= _SAME_STATEMENT
            and share_in(target.fact, memory) >= ENOUGH
        ):
            name = target.part_in(memory.text)
            reasoning = f"{memory.ref} has {name} of the wrong person: {quoted(memory.text)}."
            return fault(Outcome.INCORRECT, reasoning, 0.7, *target.turns, memory.ref)
    return None


def _restates(memory: Passage, target: Target, search: Search) -> bool:
    """Whether a memory is the one in which the fact should have stood."""
    if search.question.is_about_another(memory.text):
        return False
    overlap = search.question.overlap(memory.text)
    sources = (turn for turn in search.said or () if turn.ref in target.turns)
    echoes = any(len(search.echo(memory.text, turn.text)) >= _RESTATED_WORDS for turn in sources)
    return overlap >= _SAME_STATEMENT or (echoes and isinstance(target.fact, WordedFact))


def _replaces(fact: Fact, before: str, memory: Passage, record: CaseRecord) -> bool:
    """Whether a memory has a rival for the fact that its source did not have."""
    if isinstance(fact, DatedFact):
        mentions = dates_in(memory.text, memory.timestamp)
        phrases = (memory.text[mention.start : mention.end].casefold() for mention in mentions)
        is_new = any(phrase not in before.casefold() for phrase in phrases)
        same_event = read_question(record).overlap(memory.text) >= _SAME_STATEMENT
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


def _position(write_ref: str) -> tuple[str, int]:
    """The memory's reference and the event's number: "m3.2" gives "m3" and 2."""
    memory, _, event = write_ref.partition(".")
    return memory, int(event)
