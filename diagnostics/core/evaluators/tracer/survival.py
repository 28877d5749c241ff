"""Follows a question's needed facts to retrieval, without looking at the response."""

from annotations.core.facts.passages import ever_stored
from annotations.core.facts.reference import read_reference
from annotations.core.facts.search import Search
from annotations.core.records import CaseRecord, Expected
from annotations.core.trace import Recorded
from diagnostics.core.diagnosis import FactSurvival
from diagnostics.core.evaluators.tracer.targets import followable


def fate_of(record: CaseRecord) -> FactSurvival:
    trace, reference = record.trace, read_reference(record)
    recorded, facts = trace.recorded(), reference.facts or reference.reasons
    search = Search(record)
    if (
        not recorded
        or record.biased_answer
        or record.expected is not Expected.ANSWER
        or not search.is_readable()
    ):
        return FactSurvival(unfollowed=len(facts))
    targets = [target for fact in facts if (target := followable(fact, search))]
    ranks = {ref: hit.rank for ref, hit in trace.cited_hits()}
    stored = kept = retrieved = True
    deepest: int | None = 0
    for fact, _, _ in targets:
        hits = search.holders(fact, search.retrieved)
        # What came back was kept, and what was kept was stored, whatever the trace shows of it.
        is_kept = bool(hits or search.holders(fact, search.kept))
        stored = stored and (is_kept or bool(search.holders(fact, ever_stored(trace))))
        kept, retrieved = kept and is_kept, retrieved and bool(hits)
        ranked = [rank for hit in hits if (rank := ranks[hit.ref])]
        deepest = max(deepest, min(ranked)) if ranked and deepest is not None else None
    has_ranks = trace.retrieved == () or any(ranks.values())
    return FactSurvival(
        followed=len(targets),
        unfollowed=len(facts) - len(targets),
        stored=stored if Recorded.EXTRACTION in recorded else None,
        kept=kept if Recorded.UPDATE in recorded else None,
        retrieved=retrieved if Recorded.RETRIEVAL in recorded else None,
        rank=(deepest or 0) if has_ranks else None,
        hits=max((hit.rank or 0 for hit in trace.retrieved or ()), default=0),
    )
