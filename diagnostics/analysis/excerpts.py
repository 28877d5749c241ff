"""The lines of a trace that say most about its question."""

import re

from annotations.core.facts.passages import Passage, Passages
from annotations.core.facts.reference import read_reference
from annotations.core.facts.search import Search, share_in
from annotations.core.facts.words import LONGEST_SOUGHT
from annotations.core.records import CaseRecord
from diagnostics.core.evaluators.tracer.answer_check import check_answer

_SENTENCE_END = re.compile(r"(?<=[.!?]) ")


def path_of(record: CaseRecord) -> dict[str, str]:
    """What was said, what was stored, and what came back."""
    search, missed = Search(record), check_answer(record).missed[:1]
    stored = search.extracted if search.kept is None else search.kept

    def line(among: Passages) -> str:
        if not among:
            return "(not recorded)" if among is None else "(nothing)"
        holders = [each for fact in missed for each in search.holders(fact, among)]
        lacking = missed and not holders and among is not search.said
        return "not found; closest: " * bool(lacking) + _closest(holders or among, search, record)

    return {"said": line(search.said), "stored": line(stored), "came back": line(search.retrieved)}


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
    return "… " * bool(start) + " ".join(sentences[start:])
