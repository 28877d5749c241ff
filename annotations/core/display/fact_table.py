"""The page's table of facts: each fact's path, as a sign for each stage."""

from enum import StrEnum
from typing import NamedTuple

from annotations.core.facts.fact import Fact, WordedFact
from annotations.core.facts.paths import FactPath, FactPaths, Support
from annotations.core.facts.responses import final_answer
from annotations.core.facts.search import ENOUGH, Passages, share_in, time_of_evidence

_SOME = 0.3


class Presence(StrEnum):
    YES = "yes"
    PARTLY = "partly"
    NO = "no"
    NOT_RECORDED = "not-recorded"
    ELSEWHERE = "elsewhere"
    """The evidence's own memories lack it, but another memory has it."""


class FactRow(NamedTuple):
    fact: Fact
    followed: bool
    """False for a fact that is never stated outright, such as a duration to be worked out."""
    said: Presence
    extracted: Presence
    kept: Presence
    retrieved: Presence
    answered: Presence
    rank_below_cutoff: int


def fact_rows(paths: FactPaths) -> list[FactRow]:
    """Empty where there is nothing to follow, as for an abstention or another language."""
    facts = paths.reference.shown
    return [_row(fact, paths.path(fact)) for fact in facts] if paths.search.is_readable else []


def _row(fact: Fact, path: FactPath) -> FactRow:
    search, record = path.search, path.search.record
    said = _said(fact, path)
    is_seen = said is not Presence.NO or bool(path.hits or path.memories or path.writes)
    in_the_end = bool(path.hits or (path.memories and not path.moved))
    return FactRow(
        fact,
        followed=is_seen and not (path.must_be_worked_out or path.by_whole_turns),
        said=said,
        extracted=_sign(path, path.stored, search.from_evidence, in_the_end or bool(path.writes)),
        kept=_sign(path, path.kept, search.kept, in_the_end),
        retrieved=_sign(path, path.retrieved, search.retrieved, elsewhere=False),
        answered=_graded(
            fact.stated(final_answer(record.response), time_of_evidence(record.trace))
        ),
        rank_below_cutoff=0 if path.hits else path.rank_below_cutoff,
    )


def _said(fact: Fact, path: FactPath) -> Presence:
    turns = path.search.said or ()
    presence = _graded(max((share_in(fact, turn) for turn in turns), default=0.0))
    if presence is not Presence.NO:
        return presence
    if path.support is Support.SAID:
        return Presence.PARTLY
    some_unread = not turns or len(turns) < len(path.search.record.trace.evidence or ())
    return Presence.NOT_RECORDED if some_unread else presence


def _sign(path: FactPath, reached: bool | None, among: Passages, elsewhere: bool) -> Presence:
    if reached is not False:
        return Presence.YES if reached else Presence.NOT_RECORDED
    if elsewhere:
        return Presence.ELSEWHERE
    # The words are highlighted wherever they stand, so a flat "no" would contradict the page.
    if isinstance(path.fact, WordedFact):
        shares = [share_in(path.fact, memory) for memory in among or ()]
    else:
        shares = list(path.search.sightings(path.fact, among).values())
    return Presence.PARTLY if max(shares, default=0.0) >= _SOME else Presence.NO


def _graded(share: float) -> Presence:
    return Presence.YES if share >= ENOUGH else Presence.PARTLY if share >= _SOME else Presence.NO
