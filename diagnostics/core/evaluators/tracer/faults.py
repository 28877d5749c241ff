"""Names the class of a fault within the stage that lost the fact, and explains it."""

import re
from dataclasses import replace
from typing import NamedTuple

from annotations.core.facts.dates import dates_in, parse_timestamp
from annotations.core.facts.fact import WHOLE, DatedFact, Fact, WordedFact
from annotations.core.facts.paths import FactPath, Support
from annotations.core.facts.reference import split_facts
from annotations.core.facts.responses import abstains, final_answer
from annotations.core.facts.search import ENOUGH, Passage, Search, as_written, final_state, share_in
from annotations.core.facts.words import LIGHT, is_number, stems, terms
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome, Stage
from annotations.core.trace import Memory
from diagnostics.core.evaluators.tracer.answer_check import quoted

_VAGUE_TIME = re.compile(
    r"\b(?:recently|lately|soon|a while|some ?time|at some point|on a \w{3,6}day)\b", re.IGNORECASE
)
_VAGUE_THING = re.compile(
    r"\b(?:some(?:thing|one|body|where)?|a certain|various|several|unspecified)\b", re.IGNORECASE
)
_PREMISE_DOUBT = 0.7
_SAME_STATEMENT = 0.5
_QUANTITY_WORDS = 3
_RESTATED_WORDS = 3
_BURIED = 7
"""From this rank on, a memory is far enough down for those above it to take the blame."""
_FOLLOWED = 0.5
_SAME_CLAIM = 0.8


class Location(NamedTuple):
    stage: Stage
    """Without an outcome, the earliest stage that may be at fault."""
    outcome: Outcome | None
    """None where the trace does not record enough."""
    reasoning: str
    citations: tuple[str, ...] = ()
    confidence: float = 0.0


def fault(outcome: Outcome, reasoning: str, confidence: float, *citations: str) -> Location:
    return Location(Stage(int(outcome[0])), outcome, reasoning, citations, confidence)


def locate_fault(path: FactPath) -> Location:
    explain = {
        Stage.EXTRACTION: _extraction_fault,
        Stage.UPDATE: _update_fault,
        Stage.RETRIEVAL: _retrieval_fault,
        None: _usage_fault,
    }
    location = explain[path.lost_at](path)
    if path.support is Support.PREMISE:
        return location._replace(confidence=location.confidence * _PREMISE_DOUBT)
    return location


def _extraction_fault(path: FactPath) -> Location:
    search = path.search
    if search.record.needs and search.record.dialogue and path.support is not Support.SAID:
        reasoning = f"Neither the dialogue nor a memory has {_named(path)} in these words."
        return Location(Stage.EXTRACTION, None, reasoning)
    if not path.loss_recorded:
        reasoning = f"The trace does not record whether {_named(path)} was extracted."
        if not search.record.trace.history_recorded:
            reasoning = (
                f"The store does not hold {_named(path)}. Without the history of its memories, the "
                "trace cannot tell whether that was never extracted, or was lost in an update."
            )
        elif path.caption_left_out:
            reasoning = f"The turn was stored word for word, but only its photo has {_named(path)}."
        return Location(Stage.EXTRACTION, None, reasoning, path.turns)
    if path.support is Support.SAID and (miswritten := _misattributed(path) or _miswritten(path)):
        return miswritten
    if not search.extracted:
        reasoning = f"Nothing was extracted from the evidence, so no memory holds {_named(path)}."
        return fault(Outcome.MISSING, reasoning, 0.95, *path.turns)
    reasoning = f"No initial memory holds {_named(path)}, and it turns up nowhere later."
    if path.support is Support.UNSEEN and search.said:
        reasoning += " The evidence does not state it either: it may be in a photo, or implied."
    traces = search.sightings(path.fact, search.extracted).values()
    confidence = (0.9 if path.support is Support.SAID else 0.75) - 0.4 * max(traces, default=0.0)
    return fault(Outcome.MISSING, reasoning, confidence, *path.turns)


def _update_fault(path: FactPath) -> Location:
    """Where several memories held the fact, a wrong detail outweighs a loss."""
    if path.moved:
        memory, hit = path.moved
        reasoning = (
            f"{memory.ref} gave {_named(path)} by way of its timestamp, which has moved to "
            f"{parse_timestamp(hit.timestamp)} in the retrieved copy ({hit.ref})."
        )
        return fault(Outcome.WEAKENED, reasoning, 0.45, memory.ref, hit.ref)
    writes = _not_among(path.writes, path.search.kept) if path.by_whole_turns else path.writes
    if not path.loss_recorded:
        held = _named(path, writes[0].text)
        reasoning = f"A memory held {held}, and what became of it was not recorded."
        return Location(Stage.UPDATE, None, reasoning, (writes[0].ref,))
    last_held = {write.memory_ref: write for write in sorted(writes, key=_event_number)}
    memories = dict(path.search.record.trace.cited_memories())
    locations = [_how_lost(path, held, memories[ref]) for ref, held in last_held.items()]
    return min(locations, key=lambda location: location.outcome or "")


def _retrieval_fault(path: FactPath) -> Location:
    memory = _not_among(path.memories, path.search.retrieved)[0]
    held = "the evidence word for word" if path.by_whole_turns else _named(path, memory.text)
    if not path.loss_recorded:
        reasoning = f"The store kept {held}, and retrieval was not recorded."
        return Location(Stage.RETRIEVAL, None, reasoning, (memory.ref,))
    reasoning = f"The store kept {held} ({memory.ref}), and no retrieved memory has it."
    confidence = 0.5 if path.by_whole_turns else 0.6
    return fault(Outcome.NOT_RECALLED, reasoning, confidence, *path.turns, memory.ref)


def _not_among(held: list[Passage], later: list[Passage] | None) -> list[Passage]:
    """Of the copies of several turns, only those that went missing explain a loss."""
    texts = {each.text for each in later or ()}
    return [each for each in held if each.text not in texts] or held


def _how_lost(path: FactPath, held: Passage, memory: Memory) -> Location:
    ref, number = held.memory_ref, _event_number(held)
    name = _named(path, held.text)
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
    if any(question.subjects.isdisjoint(stems(turn.speaker)) for turn in path.source_turns):
        return None
    for memory in search.extracted:
        if (
            question.is_about_another(memory.text)
            and question.overlap(memory.text) >= _SAME_STATEMENT
            and share_in(path.fact, memory) >= ENOUGH
        ):
            name = _named(path, memory.text)
            reasoning = f"{memory.ref} has {name} of the wrong person: {quoted(memory.text)}."
            return fault(Outcome.INCORRECT, reasoning, 0.7, *path.turns, memory.ref)
    return None


def _miswritten(path: FactPath) -> Location | None:
    """The memory in which the fact should have stood has a rival detail or a vague word."""
    said = "\n".join(turn.text for turn in path.search.said or ())
    given = f"The dialogue gives {_named(path, said)}"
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
    vague = _VAGUE_THING.findall(memory.text)
    return any(word.casefold() not in before.casefold() for word in vague)


def _reads(memory: Passage) -> str:
    return f"{memory.ref} reads {quoted(memory.text)}"


def _event_number(write: Passage) -> int:
    return int(write.ref.partition(".")[2])


def _usage_fault(path: FactPath) -> Location:
    if path.by_whole_turns:
        reasoning = "The evidence was retrieved word for word, and the answer rests on it."
        return fault(Outcome.REASONING, reasoning, 0.4, *path.turns, path.hits[0].ref)
    search, record = path.search, path.search.record
    ranks = _ranks(record)
    hit = min(path.hits, key=lambda hit: ranks[hit.ref])
    answer, fact = final_answer(record.response), path.fact
    found = f"Retrieved memory {hit.ref} holds {_named(path, hit.text)}"
    if abstains(answer):
        return fault(Outcome.IGNORED, f"{found}, and the response passes over it.", 0.55, hit.ref)
    if ranks[hit.ref] >= _BURIED and (rival := _followed(answer, hit, ranks, search)):
        reasoning = (
            f"{found} at rank {ranks[hit.ref]}, and the response follows {rival.ref} "
            f"at rank {ranks[rival.ref]}."
        )
        return fault(Outcome.OUTRANKED, reasoning, 0.4, hit.ref, rival.ref)
    if record.needs and not record.reference_answer:
        return fault(Outcome.IGNORED, f"{found}, and the response does not heed it.", 0.6, hit.ref)
    if path.support is Support.PREMISE:
        return fault(Outcome.REASONING, f"{found}; the response concludes wrongly.", 0.55, hit.ref)
    if isinstance(fact, DatedFact):
        return _date_fault(fact, answer, found, hit)
    if any(map(is_number, fact.stems)) and any(map(is_number, stems(answer))):
        reasoning = f"{found}; the response arrives at another number."
        return fault(Outcome.REASONING, reasoning, 0.65, hit.ref)
    if fact.stated(answer):
        return fault(Outcome.DETAIL, f"{found}; the response gives only part of it.", 0.65, hit.ref)
    return fault(Outcome.IGNORED, f"{found}, and the response leaves it out.", 0.7, hit.ref)


def _date_fault(fact: DatedFact, answer: str, found: str, hit: Passage) -> Location:
    stated = fact.stated(answer)
    if stated == WHOLE:
        reasoning = f"It agrees with the dialogue and with {hit.ref}, so the reference may be off."
        return fault(Outcome.DETAIL, reasoning, 0.4, hit.ref)
    if stated or not dates_in(answer):
        reasoning = f"{found}; the response gives it too narrowly or too loosely."
        return fault(Outcome.DETAIL, reasoning, 0.9, hit.ref)
    return fault(Outcome.REASONING, f"{found}; the response gives another date.", 0.85, hit.ref)


def _ranks(record: CaseRecord) -> dict[str, int]:
    """Where the system gave no rank, a hit's place among those of its store."""
    ranks, seen = {}, dict[str, int]()
    for ref, hit in record.trace.cited_hits():
        seen[hit.store] = seen.get(hit.store, 0) + 1
        ranks[ref] = hit.rank or seen[hit.store]
    return ranks


def _followed(answer: str, hit: Passage, ranks: dict[str, int], search: Search) -> Passage | None:
    """The higher-ranked memory that the response took its words from."""
    claim = stems(answer) - stems(search.question.text) - LIGHT
    above = [other for other in search.retrieved or () if ranks[other.ref] < ranks[hit.ref]]

    def taken(memory: Passage) -> int:
        return len(claim & (stems(memory.text) | stems(memory.timestamp)))

    rival = max(above, key=taken, default=None)
    if rival and taken(rival) > taken(hit) and taken(rival) >= _FOLLOWED * len(claim):
        return rival
    return None


def locate_false_answer(search: Search) -> Location:
    if search.retrieved is None:
        return Location(Stage.EXTRACTION, None, "What was retrieved for it was not recorded.")
    claims = split_facts(final_answer(search.record.response), stems(search.record.question))
    hit = next((hit for hit in search.retrieved if _asserts(hit, claims, search)), None)
    if hit is None or _was_said_by_subject(hit, search) or _stores_verbatim(search):
        return fault(Outcome.REASONING, "No retrieved memory wrongly states that answer.", 0.6)
    stated = f"Retrieved memory {hit.ref} states it: {quoted(hit.text)}."
    writes = [write for write in search.written if _asserts(write, claims, search)]
    if not (writes and search.record.trace.history_recorded):
        reasoning = f"{stated} The trace does not record how that memory came about."
        return Location(Stage.EXTRACTION, None, reasoning, (hit.ref,))
    first_written = {memory.ref for memory in search.extracted}
    if initial := next((write for write in writes if write.ref in first_written), None):
        reasoning = f"{stated} It was extracted that way ({initial.ref})."
        return fault(Outcome.INCORRECT, reasoning, 0.5, initial.ref, hit.ref)
    reasoning = f"{stated} An update made it so ({writes[0].ref})."
    return fault(Outcome.CORRUPTED, reasoning, 0.45, writes[0].ref, hit.ref)


def _asserts(memory: Passage, claims: tuple[Fact, ...], search: Search) -> bool:
    """Whether a memory says of the person asked about just what the response says."""
    question = search.question
    return (
        any(share_in(claim, memory) >= ENOUGH for claim in claims)
        and question.overlap(memory.text) >= _SAME_CLAIM
        and (not question.subjects or question.speakers & stems(memory.text) == question.subjects)
    )


def _was_said_by_subject(hit: Passage, search: Search) -> bool:
    """Then the memory is true, and it is the response that stretches it."""
    own = stems(hit.text) - search.question.speakers
    turns, is_another = search.record.trace.evidence or (), search.question.is_about_another
    spoken = (stems(turn.text) for turn in turns if turn.text and not is_another(turn.speaker))
    return any(len(own & said) >= _SAME_CLAIM * min(len(own), len(said)) > 0 for said in spoken)


def _stores_verbatim(search: Search) -> bool:
    """Such a store says only what was said, whichever turn the response drew on."""
    said = [turn.text for turn in search.record.trace.evidence or () if turn.text]
    return bool(said) and all(map(search.stored_copies, said))


def _named(path: FactPath, within: str = "") -> str:
    """The fact as a sentence names it. Where `within` has only part of it, it says which."""
    if path.support is Support.PREMISE:
        return f"what turn {path.turns[0]} contributes to the answer"
    fact, name = path.fact, quoted(path.fact.text)
    if isinstance(fact, DatedFact):
        return name
    whole = stems(fact.text) - LIGHT | fact.stems
    if (held := replace(fact, stems=whole).held_by(within)) == whole or not held:
        return name
    words = {stem: fact.text[start:end] for stem, start, end in terms(fact.text) if stem in held}
    return f"part of {name} ({', '.join(words.values())})"
