"""What the reader is shown at each step. Nothing here is given the reference answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from annotations.core.facts.dates import parse_timestamp
from annotations.core.facts.search import Passage, Search
from annotations.core.records import CaseRecord
from annotations.core.trace import Hit
from diagnostics.core.diagnosis import Repair
from diagnostics.core.llm.chat import Request
from diagnostics.core.llm.messages import answer_messages, spoken_line
from diagnostics.core.llm.prompts import prompt


class Context(NamedTuple):
    repair: Repair
    added: tuple[str, ...]
    request: Request


def contexts(record: CaseRecord) -> Iterator[Context]:
    """The control, then each repair that adds something to the step before it."""
    case = _without_answers(record)
    trace, search = case.trace, Search(case)
    shown = list(search.retrieved or ())
    yield _context(case, Repair.CONTROL, shown, shown)

    linked = {write.ref.partition(".")[0] for write in search.session_writes}
    kept = [each for each in search.kept or () if each.ref in linked and search.in_force(each)]
    evidence = [
        Passage(ref, spoken_line(turn), turn.timestamp)
        for ref, turn in trace.cited_turns()
        if turn.text or turn.caption
    ]
    repairs = {
        Repair.RETRIEVAL: kept,
        Repair.UPDATE: search.extracted,
        Repair.EXTRACTION: evidence,
    }
    for repair, offered in repairs.items():
        if added := _new(offered, shown):
            shown = [*shown, *added]
            yield _context(case, repair, shown, added)
    if evidence and shown != evidence:
        yield _context(case, Repair.EVIDENCE_ALONE, evidence, evidence)


def without_memories(record: CaseRecord) -> Context:
    return _context(_without_answers(record), Repair.NO_MEMORY, [], [])


def _without_answers(record: CaseRecord) -> CaseRecord:
    asked = record.model_dump(include={"id", "question", "question_date"})
    return CaseRecord(
        **asked, reference_answer="", response="", setup=record.setup, trace=record.trace
    )


def _new(offered: Iterable[Passage], shown: Iterable[Passage]) -> list[Passage]:
    """The same words count as new only under another day, which can change what they mean."""
    days: defaultdict[str, set[date | None]] = defaultdict(set)
    for each in shown:
        days[each.text].add(parse_timestamp(each.timestamp))
    new = []
    for each in offered:
        day, known = parse_timestamp(each.timestamp), days[each.text]
        if not known or (day and known.isdisjoint({day, None})):
            known.add(day)
            new.append(each)
    return new


def _context(
    case: CaseRecord, repair: Repair, shown: list[Passage], added: list[Passage]
) -> Context:
    instruction = (case.setup and case.setup.answer_prompt) or prompt("neutral")
    hits = [
        Hit(text=p.text, timestamp=p.timestamp, valid_from=p.valid_from, valid_to=p.valid_to)
        for p in shown
    ]
    request = Request(repair.display, tuple(answer_messages(instruction, case, (), hits)), None)
    return Context(repair, tuple(each.ref for each in added), request)
