"""The plain traits of the facts that a question needs, among which findings look for patterns.

A trait is a name and perhaps a value, as in `session 3`. None depends on what the memory system
did, so a loss cannot cause its own trait. `UNCAPTIONED` does, and is never tested. Nor are
`turns` and `texts`, which say how many turns a question needs, and which.
"""

import re
from collections.abc import Iterator
from itertools import islice
from zlib import crc32

from annotations.core.errors import printable
from annotations.core.facts.dates import relative_dates
from annotations.core.facts.fact import DatedFact, Fact, WordedFact
from annotations.core.facts.paths import FactPaths, Support
from annotations.core.facts.reference import Question
from annotations.core.facts.search import ENOUGH
from annotations.core.facts.words import LONGEST_SOUGHT, STOP_WORDS, is_number, stems
from annotations.core.trace import Turn

SEPARATOR = "\t"
UNCAPTIONED = "\tuncaptioned"
"""The turn was stored word for word without the photo that shows the fact."""
_MOST_LOOKED_AT = 40
"""Of a question's turns, a sentence's words and a case's fields."""
_LONGEST_VALUE = 60
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_TOKEN = re.compile(r"n['’]t|[^\W\d_]+(?=n['’]t)|[^\W\d_]+|[?!]")
_NAME = re.compile(r"(?<=[\w,] )[\"“']?[A-Z]\w")
_SESSION = re.compile(r"(?:session|s|d)?[-_ ]?0*(\d{1,3})(?::0*(\d{1,3}))?", re.IGNORECASE)
_MARKS = {"a question mark": "?", "an exclamation mark": "!"}
_WORD_GROUPS = {
    '"I" or "my"': {"i", "my"},
    '"I"': {"i"},
    '"my"': {"my"},
    "the first person": {"i", "me", "my", "we", "our"},
    '"we" or "our"': {"we", "our"},
    '"you" or "your"': {"you", "your"},
    "a negation": {"no", "not", "never", "n't", "n’t"},
    **{name: {mark} for name, mark in _MARKS.items()},
}


def traits_in(case: FactPaths) -> str:
    """A question has a trait if any of its facts has. One text is compact, and quick to load."""
    turns = dict(islice(case.record.trace.cited_turns(), _MOST_LOOKED_AT))
    paths = list(map(case.path, case.reference.needed))
    traits, needed = set[str](), set[str]()
    for path in paths:
        sources = path.turns[:1] if path.support is Support.SAID else turns.keys() - needed
        for ref in turns.keys() & sources:
            needed.add(ref)
            traits.update(_of_fact(path.fact, turns[ref], case.search.question))
        if isinstance(path.fact, DatedFact):
            traits.add("date")
        elif any(map(is_number, path.fact.stems)):
            traits.add("number")
    if "photo" in traits and any(path.caption_left_out and not path.hits for path in paths):
        traits.add(UNCAPTIONED.strip())
    for ref in needed or turns:
        traits.update(_of_turn(turns[ref], case.search.question))
    sessions = {turn.timestamp or turn.session for turn in turns.values()}
    traits |= {f"sessions {len(sessions)}", f"turns {min(len(needed), 3)}/{min(len(turns), 4)}"}
    traits.add("texts " + " ".join(f"{crc32(repr(t.text).encode()):x}" for t in turns.values()))
    if case.record.category:
        traits.add(f"category {case.record.category}")
    fields = islice(case.record.metadata_texts.items(), _MOST_LOOKED_AT)
    traits.update(f"field {name} = {text}" for name, text in fields if len(text) <= _LONGEST_VALUE)
    return SEPARATOR.join(sorted(map(printable, traits)))


def value_of(name: str, traits: str) -> str:
    return traits.partition(f"{SEPARATOR}{name} ")[2].partition(SEPARATOR)[0]


def _of_turn(turn: Turn, question: Question) -> Iterator[str]:
    if turn.speaker:
        yield f"speaker {turn.speaker[:_LONGEST_VALUE]}"
    if turn.role:
        yield f"role {turn.role}"
    if turn.text:
        yield f"length {_in_steps(len(turn.text))}"
        yield from (f"holds {name}" for name, mark in _MARKS.items() if mark in turn.text)
    if turn.caption:
        yield "captioned"
    place = _SESSION.fullmatch(turn.id) if ":" in turn.id else None
    if session := _SESSION.fullmatch(turn.session) or place:
        yield f"session {session[1]}"
    if place:
        yield f"turn {place[2]}"
    names = stems(turn.speaker)
    if names and names.isdisjoint(question.subjects) and _NAME.search(question.text):
        yield "unnamed"


def _of_fact(fact: Fact, turn: Turn, question: Question) -> Iterator[str]:
    text = (turn.text or "")[:LONGEST_SOUGHT]
    if turn.caption and fact.share(turn.caption) >= ENOUGH > fact.share(text):
        yield "photo"
        return
    spans = fact.spans(text, turn.timestamp)
    if isinstance(fact, DatedFact):
        if spans and relative_dates(text, turn.timestamp):
            yield "relative"
    elif any(_NAME.match(text, start) and text[start:end] in fact.text for start, end in spans):
        yield "name"
    # A fact that must be worked out rests on the sentence that speaks of the question's matter.
    if spans := spans or WordedFact("", question.about).spans(text):
        end = spans[len(spans) // 2][1]
        before = _SENTENCE_END.split(text[:end])
        yield from (f"character {_in_steps(end - 1)}", f"sentence {len(before)}")
        if 2 * end > len(text):
            yield "half"
        yield from _of_sentence(before[-1] + _SENTENCE_END.split(text[end - 1 :], 1)[0][1:])


def _of_sentence(sentence: str) -> Iterator[str]:
    tokens = _TOKEN.findall(sentence.lower())
    for name, group in _WORD_GROUPS.items():
        # Nearly every sentence lacks a negation or a question mark, so that says nothing.
        if not group.isdisjoint(tokens):
            yield f"with {name}"
        elif "i" in group:
            yield f"without {name}"
    telling = (token for token in tokens if len(token) > 2 and token not in STOP_WORDS)
    yield from (f'word "{word[:_LONGEST_VALUE]}"' for word in islice(telling, _MOST_LOOKED_AT))


def _in_steps(characters: int) -> int:
    """Rounded down, and capped so that long turns add few values."""
    return min(characters, 1000) // 20 * 20
