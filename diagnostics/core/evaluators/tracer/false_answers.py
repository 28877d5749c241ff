"""Why a response answers a question that the dialogue leaves open."""

from annotations.core.facts.fact import Fact
from annotations.core.facts.passages import Passage, copies_of, ever_stored
from annotations.core.facts.reference import split_facts
from annotations.core.facts.responses import final_answer
from annotations.core.facts.search import ENOUGH, Search, share_in
from annotations.core.facts.words import stems
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome, Stage
from diagnostics.core.evaluators.tracer.location import Location, fault
from diagnostics.core.evaluators.tracer.wording import quoted

_SAME_STATEMENT = 0.8


def locate_false_answer(search: Search, record: CaseRecord) -> Location:
    if search.retrieved is None:
        return Location(Stage.EXTRACTION, None, "What was retrieved for it was not recorded.")
    claims = split_facts(final_answer(record.response), stems(record.question))
    hit = next((hit for hit in search.retrieved if _asserts(hit, claims, search)), None)
    if hit is None or _was_said_by_subject(hit, search, record) or _stores_verbatim(record):
        return fault(Outcome.REASONING, "No retrieved memory wrongly states that answer.", 0.6)
    stated = f"Retrieved memory {hit.ref} states it: {quoted(hit.text)}."
    writes = [write for write in ever_stored(record.trace) if _asserts(write, claims, search)]
    if not writes:
        reasoning = f"{stated} The trace does not record how that memory came about."
        return Location(Stage.EXTRACTION, None, reasoning, (hit.ref,))
    first_written = {memory.ref for memory in search.extracted or ()}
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


def _was_said_by_subject(hit: Passage, search: Search, record: CaseRecord) -> bool:
    """Then the memory is true, and it is the response that stretches it."""
    own = stems(hit.text) - search.question.speakers
    spoken = (
        stems(turn.text)
        for turn in record.trace.evidence or ()
        if turn.text and not search.question.is_about_another(turn.speaker)
    )
    return any(len(own & said) >= _SAME_STATEMENT * min(len(own), len(said)) > 0 for said in spoken)


def _stores_verbatim(record: CaseRecord) -> bool:
    """Such a store says only what was said, whichever turn the response drew on."""
    said = [turn for turn in record.trace.evidence or () if turn.text]
    stored = ever_stored(record.trace)
    return bool(said) and all(copies_of(turn, stored) for turn in said)
