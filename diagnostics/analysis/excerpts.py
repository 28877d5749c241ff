"""The lines of a trace that say most about its question."""

from annotations.core.facts.passages import Passage, Passages
from annotations.core.facts.reference import read_reference
from annotations.core.facts.search import Search, share_in
from annotations.core.records import CaseRecord


def path_of(record: CaseRecord) -> dict[str, str]:
    """What was said, what was stored, and what came back."""
    search = Search(record)
    stored = search.extracted if search.kept is None else search.kept
    steps = {"said": search.said, "stored": stored, "came back": search.retrieved}
    return {
        step: "(not recorded)" if among is None else _closest(among, search, record) or "(nothing)"
        for step, among in steps.items()
    }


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
    return " ".join(best.text.split()) if best else ""
