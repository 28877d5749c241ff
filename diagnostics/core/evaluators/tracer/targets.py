"""What to look for in the memories, given the facts that a response missed.

A memory can only hold what was said. So a fact is cut down to the words that the evidence has,
and an answer that must be worked out is followed by way of the turns that it rests on.
"""

from dataclasses import replace
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from annotations.core.facts.dates import dates_in
from annotations.core.facts.fact import WHOLE, DatedFact, Fact, WordedFact
from annotations.core.facts.search import ENOUGH, Search, share_in
from annotations.core.facts.words import LIGHT, stems, terms
from annotations.core.trace import Trace, Turn
from diagnostics.core.evaluators.tracer.wording import quoted

_ENOUGH_OF_PREMISE = 0.4
_HALF = 0.5
_NEARBY_DAYS = 7
_MOST_PREMISES = 50
"""Each is sought in every memory. An answer seldom rests on more than a few turns."""
_PHRASE = 2
"""So many shared words are more than chance."""


class Support(Enum):
    SAID = auto()
    """The evidence words the fact."""
    REWORDED = auto()
    """The evidence has a word of it, and probably says the rest in another way."""
    UNSEEN = auto()
    """It has none, or was not recorded. The fact may have been in a photo."""
    PREMISE = auto()
    """This is not the answer, but something that the answer is worked out from."""


class Target(NamedTuple):
    fact: Fact
    support: Support
    turns: tuple[str, ...] = ()
    """References of the evidence that it comes from."""

    @property
    def enough(self) -> float:
        """The share that a memory must hold. Only part of a premise matters to the answer."""
        return _ENOUGH_OF_PREMISE if self.support is Support.PREMISE else ENOUGH

    @property
    def name(self) -> str:
        if self.support is Support.PREMISE:
            return f"what turn {self.turns[0]} contributes to the answer"
        return quoted(self.fact.text)

    def part_in(self, text: str) -> str:
        """Its name where the text has all of it, and otherwise the words that the text has."""
        fact = self.fact
        if self.support is Support.PREMISE or isinstance(fact, DatedFact):
            return self.name
        whole = stems(fact.text) - LIGHT | fact.stems
        if (held := replace(fact, stems=whole).held_by(text)) == whole or not held:
            return self.name
        words = {
            stem: fact.text[start:end] for stem, start, end in terms(fact.text) if stem in held
        }
        return f"part of {self.name} ({', '.join(words.values())})"


def targets_for(missed: tuple[Fact, ...], search: Search, trace: Trace) -> list[Target]:
    """Empty where the answer must be worked out, and the trace does not say from what."""
    targets = [_grounded(fact, search) for fact in missed]
    said = [target for target in targets if target.support is Support.SAID]
    unsaid = [target for target in targets if target.support is not Support.SAID]
    if not targets or any(_is_worked_out(target.fact, search) for target in unsaid):
        turns = islice(trace.cited_turns(), _MOST_PREMISES)
        return said or [_premise(ref, turn, search, trace) for ref, turn in turns]
    return [target for target in targets if not (said and target.support is Support.REWORDED)]


def followable(fact: Fact, search: Search) -> Target | None:
    """Whether words can follow a fact is decided by the question and the evidence alone."""
    target = _grounded(fact, search)
    if target.support is Support.SAID:
        return target
    worked_out = search.question.asks_quantity or search.question.asks_inference
    return target if search.said is None and not worked_out else None


def _grounded(fact: Fact, search: Search) -> Target:
    sources = search.sources(fact)
    refs = tuple(turn.ref for turn in sources)
    share = share_in(fact, sources[0]) if sources else 0.0
    if isinstance(fact, DatedFact):
        if share == WHOLE:
            return Target(fact, Support.SAID, refs)
        return _date_as_said(fact, search) or Target(fact, Support.UNSEEN)
    if not sources:
        return Target(fact, Support.UNSEEN)
    held = fact.held_by(sources[0].text)
    if len(held) >= _PHRASE or share >= _HALF:
        return Target(replace(fact, stems=held), Support.SAID, refs)
    return Target(fact, Support.REWORDED, refs)


def _date_as_said(fact: DatedFact, search: Search) -> Target | None:
    """A reference often rounds a date, or misses it by a day."""
    for turn in search.said or ():
        for mention in dates_in(turn.text, turn.timestamp):
            close = abs((mention.period.first - fact.period.first).days) <= _NEARBY_DAYS
            if close or mention.period.shared_days(fact.period):
                as_said = DatedFact(
                    turn.text[mention.start : mention.end], mention.period, mention.anchor
                )
                return Target(as_said, Support.SAID, (turn.ref,))
    return None


def _is_worked_out(fact: Fact, search: Search) -> bool:
    if search.holders(fact, search.retrieved):
        return False
    if isinstance(fact, DatedFact):
        return search.said is not None
    return search.question.asks_quantity or search.question.asks_inference


def _premise(ref: str, turn: Turn, search: Search, trace: Trace) -> Target:
    """The words of a turn that its most pertinent memory took over; without one, all of them."""
    question = search.question
    if text := f"{turn.text or ''} {turn.caption}".strip():
        whole = stems(text) - question.speakers - LIGHT
        echoes = [search.echo(memory.text, text) for memory in search.extracted or ()]
        gists = [echo for echo in echoes if _is_pertinent(echo, whole, search)]
    else:
        whole = frozenset()
        writes = (w.event for w in trace.initial_writes() if turn.id in w.event.source_turns)
        gists = [stems(e.text) - question.speakers for e in writes if question.overlap(e.text)]
    gist = max(gists, key=lambda gist: (len(gist & question.about), len(gist)), default=whole)
    # The question's own words are in every such turn, and cannot tell one from another.
    return Target(WordedFact(text, gist - question.about or gist), Support.PREMISE, (ref,))


def _is_pertinent(echo: frozenset[str], whole: frozenset[str], search: Search) -> bool:
    """A memory keeps what the turn says of the matter asked about, or much of the turn."""
    asked = whole & search.question.about
    if len(echo) < _PHRASE:
        return False
    if asked or search.question.asks_inference:
        return bool(echo & asked) or len(echo) >= _ENOUGH_OF_PREMISE * len(whole)
    return True
