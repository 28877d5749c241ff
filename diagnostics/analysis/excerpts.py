"""The lines of a trace that say most about its question."""

import re
from functools import cached_property

from annotations.core.facts.paths import FactPaths
from annotations.core.facts.reference import read_reference
from annotations.core.facts.search import Passage, Passages, Search, share_in
from annotations.core.facts.words import LONGEST_SOUGHT
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Stage
from diagnostics.analysis.cases import TracedCase
from diagnostics.core.evaluators.tracer.answer_check import check_answer

NO_PASSAGE = Passage("", "")
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")


class Entry:
    """A case of a file, after its counterpart where two files are compared."""

    def __init__(self, *cases: TracedCase) -> None:
        self.cases, case = cases, cases[-1]
        change = "  " + " → ".join(each.outcome for each in cases) if cases[1:] else ""
        self.title = f"{case.key}{change}  {case.question} ({case.reference_answer})"

    @cached_property
    def differing(self) -> tuple[str, Passage, Passage]:
        """The step, and each side's most pertinent memory that only it retrieved or else kept."""
        before, after = (each.record for each in self.cases)
        first, second = Search(before), Search(after)
        for step in ("retrieved", "kept"):
            old, new = getattr(first, step), getattr(second, step)
            if old is not None and new is not None and (_only(old, new) or _only(new, old)):
                lost, gained = _only(old, new), _only(new, old)
                return step, _closest(lost, first, before), _closest(gained, second, after)
        return "", NO_PASSAGE, NO_PASSAGE


def path_of(record: CaseRecord) -> dict[str, str]:
    """What was said, what was stored, and what came back."""
    case = FactPaths.of(record)
    search, paths = case.search, case.behind(check_answer(record).missed)
    path = min(paths, key=lambda each: each.lost_at or Stage.UTILIZATION, default=None)

    def line(among: Passages, holders: list[Passage] | None = None) -> str:
        if not among:
            return "(not recorded)" if among is None else "(nothing)"
        closest = _closest(holders or among, search, record).text
        return f"not found; closest: {closest}" if holders == [] else closest

    if search.kept is not None or record.trace.memories is None:
        stored = line(search.kept, path.memories if path else None)
    else:
        stored = line(search.extracted, path.writes if path else None)
    came_back = line(search.retrieved, path.hits if path else None)
    return {"said": line(search.said), "stored": stored, "came back": came_back}


def _only(own: list[Passage], other: list[Passage]) -> list[Passage]:
    texts = {each.text for each in other}
    return [each for each in own if each.text not in texts]


def _closest(among: Passages, search: Search, record: CaseRecord) -> Passage:
    reference = read_reference(record)

    def bearing(passage: Passage) -> float:
        facts = (*reference.facts, *reference.reasons)
        held = sum(share_in(fact, passage) for fact in facts if search.bears_on(fact, passage))
        return held + search.question.overlap(passage.text)

    best = max(among or (), key=bearing, default=NO_PASSAGE)
    sentences = _SENTENCE_END.split(" ".join(best.text[:LONGEST_SOUGHT].split()))
    start = max(range(len(sentences)), key=lambda n: bearing(best._replace(text=sentences[n])))
    return best._replace(text=("… " if start else "") + " ".join(sentences[start:]))
