"""Why a response is wrong although the fact was retrieved, or although there is no answer."""

from annotations.core.facts.dates import dates_in
from annotations.core.facts.fact import WHOLE, DatedFact, Fact
from annotations.core.facts.paths import FactPath, Support
from annotations.core.facts.reference import split_facts
from annotations.core.facts.responses import abstains, final_answer
from annotations.core.facts.search import ENOUGH, Passage, Search, share_in
from annotations.core.facts.words import LIGHT, is_number, stems
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome, Stage
from diagnostics.core.evaluators.tracer.reasons import Location, fault, named, quoted

_BURIED = 7
"""From this rank on, a memory is far enough down for those above it to take the blame."""
_FOLLOWED = 0.5

_SAME_STATEMENT = 0.8


def usage_fault(path: FactPath) -> Location:
    if path.by_whole_turns:
        reasoning = "The evidence was retrieved word for word, and the answer rests on it."
        return fault(Outcome.REASONING, reasoning, 0.4, *path.turns, path.hits[0].ref)
    search, record = path.search, path.search.record
    ranks = _ranks(record)
    hit = min(path.hits, key=lambda hit: ranks[hit.ref])
    answer, fact = final_answer(record.response), path.fact
    found = f"Retrieved memory {hit.ref} holds {named(path, hit.text)}"
    if abstains(answer):
        return fault(Outcome.IGNORED, f"{found}, and the response passes over it.", 0.55, hit.ref)
    if ranks[hit.ref] >= _BURIED and (rival := _followed(answer, hit, ranks, search)):
        reasoning = (
            f"{found} at rank {ranks[hit.ref]}, and the response follows {rival.ref} "
            f"at rank {ranks[rival.ref]}."
        )
        return fault(Outcome.OUTRANKED, reasoning, 0.4, hit.ref, rival.ref)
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
    if not writes:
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
        and question.overlap(memory.text) >= _SAME_STATEMENT
        and (not question.subjects or question.speakers & stems(memory.text) == question.subjects)
    )


def _was_said_by_subject(hit: Passage, search: Search) -> bool:
    """Then the memory is true, and it is the response that stretches it."""
    own = stems(hit.text) - search.question.speakers
    spoken = (
        stems(turn.text)
        for turn in search.record.trace.evidence or ()
        if turn.text and not search.question.is_about_another(turn.speaker)
    )
    return any(len(own & said) >= _SAME_STATEMENT * min(len(own), len(said)) > 0 for said in spoken)


def _stores_verbatim(search: Search) -> bool:
    """Such a store says only what was said, whichever turn the response drew on."""
    said = [turn.text for turn in search.record.trace.evidence or () if turn.text]
    return bool(said) and all(map(search.stored_copies, said))
