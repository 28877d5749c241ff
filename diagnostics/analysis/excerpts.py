"""The lines of a trace that say most about its question."""

import re

from annotations.core.facts.paths import FactPaths
from annotations.core.facts.reference import read_reference
from annotations.core.facts.search import Passage, Passages, Search, share_in
from annotations.core.facts.words import LONGEST_SOUGHT
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Stage
from diagnostics.core.evaluators.tracer.answer_check import check_answer

_SENTENCE_END = re.compile(r"(?<=[.!?]) ")


def path_of(record: CaseRecord) -> dict[str, str]:
    """What was said, what was stored, and what came back."""
    case = FactPaths.of(record)
    search, paths = case.search, case.behind(check_answer(record).missed)
    path = min(paths, key=lambda each: each.lost_at or Stage.UTILIZATION, default=None)

    def line(among: Passages, holders: list[Passage] | None = None) -> str:
        if not among:
            return "(not recorded)" if among is None else "(nothing)"
        closest = _closest(holders or among, search, record)
        return f"not found; closest: {closest}" if holders == [] else closest

    if search.kept is not None or record.trace.memories is None:
        stored = line(search.kept, path.memories if path else None)
    else:
        stored = line(search.extracted, path.writes if path else None)
    came_back = line(search.retrieved, path.hits if path else None)
    return {"said": line(search.said), "stored": stored, "came back": came_back}


def differing_memories(before: CaseRecord, after: CaseRecord) -> dict[str, str]:
    """The most pertinent memory that only one side retrieved or, failing that, only one kept."""
    first, second = Search(before), Search(after)
    for step in ("retrieved", "kept"):
        old, new = getattr(first, step), getattr(second, step)
        if old is not None and new is not None and (_only(old, new) or _only(new, old)):
            return {
                "step": step,
                "only_before": _closest(_only(old, new), first, before),
                "only_after": _closest(_only(new, old), second, after),
            }
    return {}


def _only(own: list[Passage], other: list[Passage]) -> list[Passage]:
    texts = {each.text for each in other}
    return [each for each in own if each.text not in texts]


def _closest(among: Passages, search: Search, record: CaseRecord) -> str:
    reference = read_reference(record)

    def bearing(passage: Passage) -> float:
        facts = (*reference.facts, *reference.reasons)
        held = sum(share_in(fact, passage) for fact in facts if search.bears_on(fact, passage))
        return held + search.question.overlap(passage.text)

    best = max(among or (), key=bearing, default=None)
    if best is None:
        return ""
    sentences = _SENTENCE_END.split(" ".join(best.text[:LONGEST_SOUGHT].split()))
    start = max(range(len(sentences)), key=lambda n: bearing(best._replace(text=sentences[n])))
    return ("… " if start else "") + " ".join(sentences[start:])
