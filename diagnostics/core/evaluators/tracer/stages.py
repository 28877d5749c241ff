"""Finds the stage that lost a fact, looking downstream first: what was retrieved was kept."""

from annotations.core.facts.passages import copies_of, ever_stored
from annotations.core.facts.search import Search
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome, Stage
from diagnostics.core.evaluators.tracer.location import Location, fault
from diagnostics.core.evaluators.tracer.storage_faults import (
    extraction_fault,
    moved_timestamp,
    update_fault,
)
from diagnostics.core.evaluators.tracer.targets import Support, Target
from diagnostics.core.evaluators.tracer.usage_faults import usage_fault

_PREMISE_DOUBT = 0.7


def locate_fault(target: Target, search: Search, record: CaseRecord) -> Location:
    location = _locate(target, search, record)
    if target.support is Support.PREMISE:
        return location._replace(confidence=location.confidence * _PREMISE_DOUBT)
    return location


def _locate(target: Target, search: Search, record: CaseRecord) -> Location:
    if hits := search.holders(target.fact, search.retrieved, target.enough):
        return usage_fault(target, hits, search, record)
    if kept := search.holders(target.fact, search.kept, target.enough):
        held = target.part_in(kept[0].text)
        if search.retrieved is None:
            reasoning = f"The store kept {held}, and retrieval was not recorded."
            return Location(Stage.RETRIEVAL, None, reasoning, (kept[0].ref,))
        if moved := moved_timestamp(target, kept, search):
            return moved
        reasoning = f"The store kept {held} ({kept[0].ref}), and no retrieved memory has it."
        return fault(Outcome.NOT_RECALLED, reasoning, 0.6, *target.turns, kept[0].ref)
    if stored := search.holders(target.fact, ever_stored(record.trace), target.enough):
        if search.kept is None:
            held = target.part_in(stored[0].text)
            reasoning = f"A memory held {held}, and what became of it was not recorded."
            return Location(Stage.UPDATE, None, reasoning, (stored[0].ref,))
        return update_fault(target, stored, record)
    if not search.extraction_recorded(target.turns):
        reasoning = f"The trace does not record whether {target.name} was extracted."
        return Location(Stage.EXTRACTION, None, reasoning, target.turns)
    return _by_copies(target, search, record) or extraction_fault(target, search, record)


def _by_copies(target: Target, search: Search, record: CaseRecord) -> Location | None:
    """Turns that were stored word for word were extracted, so the copies are followed instead."""
    cited = record.trace.cited_turns()
    turns = {ref: turn for ref, turn in cited if turn.text and ref in (target.turns or [ref])}
    stored = ever_stored(record.trace)
    if not turns or not all(copies_of(turn, stored) for turn in turns.values()):
        return None
    opening = "The evidence was stored word for word"
    for ref, turn in turns.items():
        if target.fact.share(turn.caption) >= target.enough > target.fact.share(turn.text or ""):
            reasoning = f"{opening}, but only a photo's caption has {target.name}."
            return Location(Stage.EXTRACTION, None, reasoning, (ref,))
        if copies_of(turn, search.retrieved):
            continue
        if search.kept is None or search.retrieved is None:
            return Location(
                Stage.UPDATE, None, f"{opening}, and what became of it was not recorded."
            )
        if not (kept := copies_of(turn, search.kept)):
            return update_fault(target, copies_of(turn, stored), record)
        reasoning = f"{opening} ({kept[0].ref}), and no retrieved memory has it."
        return fault(Outcome.NOT_RECALLED, reasoning, 0.5, ref, kept[0].ref)
    reasoning = f"{opening} and retrieved, though it does not word {target.name}."
    return fault(Outcome.REASONING, reasoning, 0.4, *turns)
