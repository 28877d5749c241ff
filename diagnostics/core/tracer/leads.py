"""What to look for in the memories, given the facts that a response missed.

A memory can only hold what was said. So a fact is cut down to the words that the evidence has,
and an answer that must be worked out is followed by way of the turns that it rests on.
"""

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from annotations.core.facts.dates import dates_in
from annotations.core.facts.fact import WHOLE, DatedFact, Fact, WordedFact
from annotations.core.facts.passages import Passage
from annotations.core.facts.search import Search, share_in
from annotations.core.facts.words import LIGHT, stems
from diagnostics.core.tracer.wording import quoted

_GROUNDED = 1 / 3
_NEARBY_DAYS = 7
_GIST_WORDS = 2


class Basis(Enum):
    SAID = auto()
    """The evidence words the fact."""
    UNSEEN = auto()
    """It does not, or was not recorded. The fact may have been in a photo."""
    PREMISE = auto()
    """This is not the answer, but something that the answer is worked out from."""


class Lead(NamedTuple):
    fact: Fact
    basis: Basis
    turns: tuple[str, ...] = ()
    """References of the evidence that it comes from."""

    @property
    def name(self) -> str:
        if self.basis is Basis.PREMISE:
            return f"what the answer rests on ({quoted(self.fact.text)})"
        return quoted(self.fact.text)


def leads_for(missed: tuple[Fact, ...], search: Search) -> list[Lead]:
    leads = [_grounded(fact, search) for fact in missed]
    unseen = [lead for lead in leads if lead.basis is Basis.UNSEEN]
    if leads and not any(_is_worked_out(lead.fact, search) for lead in unseen):
        return leads
    said = [lead for lead in leads if lead.basis is Basis.SAID]
    return said or [_premise(turn, search) for turn in search.said or ()] or leads


def _grounded(fact: Fact, search: Search) -> Lead:
    sources = search.sources(fact)
    refs = tuple(turn.ref for turn in sources)
    if isinstance(fact, DatedFact):
        if sources and share_in(fact, sources[0]) == WHOLE:
            return Lead(fact, Basis.SAID, refs)
        return _date_as_said(fact, search) or Lead(fact, Basis.UNSEEN)
    if sources and share_in(fact, sources[0]) >= _GROUNDED:
        return Lead(replace(fact, stems=fact.held_by(sources[0].text)), Basis.SAID, refs)
    return Lead(fact, Basis.UNSEEN)


def _date_as_said(fact: DatedFact, search: Search) -> Lead | None:
    """A reference often rounds a date, or misses it by a day."""
    for turn in search.said or ():
        for mention in dates_in(turn.text, turn.timestamp):
            close = abs((mention.period.first - fact.period.first).days) <= _NEARBY_DAYS
            if close or mention.period.shared_days(fact.period):
                as_said = DatedFact(fact.text, mention.period, mention.anchor)
                return Lead(as_said, Basis.SAID, (turn.ref,))
    return None


def _is_worked_out(fact: Fact, search: Search) -> bool:
    if search.holders(fact, search.retrieved):
        return False
    question = search.question
    return isinstance(fact, DatedFact) or question.asks_quantity or question.asks_inference


def _premise(turn: Passage, search: Search) -> Lead:
    """The turn's gist: the words of it that the most pertinent initial memory took over."""
    about = search.question.about
    echoes = [search.echo(memory.text, turn.text) for memory in search.extracted or ()]
    asked = about & stems(turn.text)
    pertinent = [
        echo for echo in echoes if len(echo) >= _GIST_WORDS and (echo & asked or not asked)
    ]
    whole_turn = stems(turn.text) - search.question.speakers - LIGHT or frozenset({turn.text})
    gist = max(pertinent, key=lambda echo: (len(echo & about), len(echo)), default=whole_turn)
    return Lead(WordedFact(turn.text, gist), Basis.PREMISE, (turn.ref,))
