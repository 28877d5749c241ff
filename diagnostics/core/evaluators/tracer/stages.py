"""Finds the stage that lost a fact, looking downstream first: what was retrieved was kept."""

from annotations.core.facts.passages import ever_stored
from annotations.core.facts.search import Search
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome, Stage
from diagnostics.core.evaluators.tracer.location import Finding, fault
from diagnostics.core.evaluators.tracer.storage_faults import (
    extraction_fault,
    moved_timestamp,
    update_fault,
)
from diagnostics.core.evaluators.tracer.targets import Basis, Lead
from diagnostics.core.evaluators.tracer.usage_faults import usage_fault

_PREMISE_DOUBT = 0.7


def place(lead: Lead, search: Search, record: CaseRecord) -> Finding:
    finding = _place(lead, search, record)
    if lead.basis is Basis.PREMISE:
        return finding._replace(confidence=finding.confidence * _PREMISE_DOUBT)
    return finding


def _place(lead: Lead, search: Search, record: CaseRecord) -> Finding:
    if hits := search.holders(lead.fact, search.retrieved, lead.enough):
        return usage_fault(lead, hits, search, record)
    if kept := search.holders(lead.fact, search.kept, lead.enough):
        if search.retrieved is None:
            reasoning = f"The store kept {lead.name}, and retrieval was not recorded."
            return Finding(Stage.RETRIEVAL, None, reasoning, (kept[0].ref,))
        if moved := moved_timestamp(lead, kept, search):
            return moved
        reasoning = f"The store kept {lead.name} ({kept[0].ref}), and no retrieved memory has it."
        return fault(Outcome.NOT_RECALLED, reasoning, 0.6, *lead.turns, kept[0].ref)
    if stored := search.holders(lead.fact, ever_stored(record.trace), lead.enough):
        if search.kept is None:
            reasoning = f"A memory held {lead.name}, and what became of it was not recorded."
            return Finding(Stage.UPDATE, None, reasoning, (stored[0].ref,))
        return update_fault(lead, stored, record)
    if not search.extraction_recorded(lead.turns):
        reasoning = f"The trace does not record whether {lead.name} was extracted."
        return Finding(Stage.EXTRACTION, None, reasoning, lead.turns)
    return extraction_fault(lead, search, record)
