"""Why a response is wrong although the fact was retrieved."""

from annotations.core.facts.dates import dates_in
from annotations.core.facts.fact import WHOLE, DatedFact
from annotations.core.facts.passages import Passage
from annotations.core.facts.responses import abstains, final_answer
from annotations.core.facts.search import Search
from annotations.core.facts.words import LIGHT, is_number, stems
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome
from diagnostics.core.evaluators.tracer.location import Location, fault
from diagnostics.core.evaluators.tracer.targets import Support, Target

_BURIED = 7
"""From this rank on, a memory is far enough down for those above it to take the blame."""
_FOLLOWED = 0.5


def usage_fault(
    target: Target, hits: list[Passage], search: Search, record: CaseRecord
) -> Location:
    ranks = _ranks(record)
    hit = min(hits, key=lambda hit: ranks[hit.ref])
    answer, fact = final_answer(record.response), target.fact
    found = f"Retrieved memory {hit.ref} holds {target.part_in(hit.text)}"
    if abstains(answer):
        return fault(Outcome.IGNORED, f"{found}, and the response passes over it.", 0.55, hit.ref)
    if ranks[hit.ref] >= _BURIED and (rival := _followed(answer, hit, ranks, search)):
        reasoning = (
            f"{found} at rank {ranks[hit.ref]}, and the response follows {rival.ref} "
            f"at rank {ranks[rival.ref]}."
        )
        return fault(Outcome.OUTRANKED, reasoning, 0.4, hit.ref, rival.ref)
    if target.support is Support.PREMISE:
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
