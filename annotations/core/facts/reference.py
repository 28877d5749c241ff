"""Splits a reference answer into the facts that it asserts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from annotations.core.facts.dates import dates_in
from annotations.core.facts.fact import DatedFact, Fact, WordedFact
from annotations.core.facts.responses import polarity
from annotations.core.facts.words import stems
from annotations.core.records import CaseRecord, Expected

MOST_FACTS = 24

_QUOTED = re.compile(r'"[^"\n]{1,200}"|“[^”\n]{1,200}”|\([^)\n]{1,200}\)')
_SEPARATOR = re.compile(r"[;\n]|,(?!\d{3})|(?<=[a-z]{3})\. | and | & ")
_REASON = re.compile(r"; |,? (?:because|since|as (?=s?he |they |it ))")
_TRIMMED = " \t\r.,;:-"


class Reference(NamedTuple):
    facts: tuple[Fact, ...]
    """What a response must carry."""
    reasons: tuple[Fact, ...] = ()
    """What the answer rests on, which a response need not repeat."""
    polarity: bool | None = None
    """Yes or no, where that is the answer."""


def read_reference(record: CaseRecord) -> Reference:
    if record.expected is Expected.ABSTENTION:
        return Reference(())
    answer = record.reference_answer
    given = stems(record.question) | speaker_names(record)
    if (stance := polarity(answer, record.question)) is not None:
        return Reference((), split_facts(answer, given), stance)
    claim, reason = answer, ""
    if (joint := _REASON.search(answer)) and answer.count(";") < 2:
        claim, reason = answer[: joint.start()], answer[joint.end() :]
    # Where the question offers the answer as a choice, its words are all there is to go by.
    facts = split_facts(claim, given) or split_facts(claim, frozenset())
    reasons = split_facts(reason, given)
    return Reference(facts, reasons) if facts else Reference(reasons)


def speaker_names(record: CaseRecord) -> frozenset[str]:
    speakers = {turn.speaker for turn in record.trace.evidence or ()}
    return stems(" ".join(sorted({*speakers, *record.trace.stores})))


def split_facts(text: str, given: frozenset[str]) -> tuple[Fact, ...]:
    """The parts of a text that say something beyond the `given` stems."""
    facts: dict[object, Fact] = {}
    for part in _parts(text):
        own = stems(part) - given
        dates = dates_in(part)
        if dates and len(own - stems(part[dates[0].start : dates[0].end])) <= 1:
            facts.setdefault(dates[0].period, DatedFact(part, dates[0].period, dates[0].anchor))
        elif own:
            facts.setdefault(own, WordedFact(part, own))
        if len(facts) == MOST_FACTS:
            break
    return tuple(facts.values())


def _parts(text: str) -> Iterator[str]:
    whole = [match.span() for match in _QUOTED.finditer(text)]
    whole += [(mention.start, mention.end) for mention in dates_in(text)]
    unbreakable = {n for start, end in whole for n in range(start, end)}
    start = 0
    for separator in _SEPARATOR.finditer(text):
        if separator.start() not in unbreakable:
            yield text[start : separator.start()].strip(_TRIMMED)
            start = separator.end()
    yield text[start:].strip(_TRIMMED)
