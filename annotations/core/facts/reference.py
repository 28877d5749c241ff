"""What a question asks about, and the facts that its reference answer asserts."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple

from annotations.core.batches import by_key
from annotations.core.facts.dates import dates_in
from annotations.core.facts.fact import DatedFact, Fact, WordedFact
from annotations.core.facts.responses import affirmed, polarity, ruled_out, without_stance
from annotations.core.facts.words import (
    ARTICLES,
    LIGHT,
    LONGEST_SOUGHT,
    is_number,
    pairings,
    spelt_plainly,
    stems,
    terms,
)
from annotations.core.records import CaseRecord, Expected

_QUANTITY = re.compile(r"\bhow (?:many|much|long|old|often)\b", re.IGNORECASE)
_INFERENCE = re.compile(r"\b(?:would|might|could|likely|probably|potentially)\b", re.IGNORECASE)
_PAST = re.compile(r"\b(?:when|was|were|did|had|has|have|used to|before|ago)\b", re.IGNORECASE)
_MEASURES = stems("long time day week month year date")
_THE_USER = stems("user customer")
_SHORTEST_NICKNAME = 3

MOST_FACTS = 24

_QUOTED = re.compile(r'"[^"\n]{1,200}"|“[^”\n]{1,200}”')
_SEPARATOR = re.compile(r"[;\n]|,(?!\d{3})|(?<=[a-z]{3})\. | and | & ")
_REASON = re.compile(r"; | (?:because|since(?! \d)|as(?= s?he | they | it )) ")
_BRACKETED = re.compile(r" ?\(([^()\n]{1,200})\)")
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
_ALSO_ACCEPTED = re.compile(r" (?:is|are) also (?:acceptable|accepted|correct)")
_UNWANTED = re.compile(r"\b(?:not|never|avoid)\b|n['’]t\b", re.IGNORECASE)
_RUBRIC_WORDS = stems(
    """user assistant response answer prefer preference suggest suggestion recommend
    recommendation appreciate consider account acknowledge incorporate build tailor relate focus
    base previous prior existing experience interest particularly ideally reply llm state contain
    name avoid exclude free"""
)
_RUBRIC = re.compile(
    r"\W{0,4}(?:(?:the|a|an|llm) )?(?:response|reply|answer|assistant) (?:should|must)\b(?! be:)",
    re.IGNORECASE,
)
_DEMAND = re.compile(r"LLM response should (?:state|contain|mention): ")
MOVE_NUMBER = re.compile(r"^\d+\.+ (?=[A-Za-z]\w*\d|O-O)")
"""A move's number is no part of the move."""
_TRIMMED = " \t\r.,;:-"


class Question:
    def __init__(self, text: str, speakers: frozenset[str]) -> None:
        dated = {n for mention in dates_in(text) for n in range(mention.start, mention.end)}
        by_nickname = by_key(
            (name[:n], name) for name in speakers for n in range(_SHORTEST_NICKNAME, len(name) + 1)
        )
        about, subjects = set(), set[str]()
        for stem, start, _ in terms(text):
            named = (text[start].isupper() and by_nickname.get(stem)) or speakers & {stem}
            subjects.update(named)
            if not named and start not in dated:
                about.add(stem)
        self.text = text
        self.about = frozenset(about - LIGHT - _MEASURES or about)
        """Its telling stems: no names, no dates."""
        self.speakers, self.subjects = speakers, frozenset(subjects)
        """The stems of every speaker's name, and of those that it names."""
        self.asks_quantity = bool(_QUANTITY.search(text))
        self.asks_inference = bool(_INFERENCE.search(text))
        self.asks_to_work_out = self.asks_quantity or self.asks_inference
        self.asks_about_the_past = bool(_PAST.search(text) or dated)

    def overlap(self, text: str) -> float:
        """The share of what the question is about that a text mentions."""
        if not self.about:
            return 1.0
        return len(dict(pairings(self.about, stems(text)))) / len(self.about)

    def is_about_another(self, text: str) -> bool:
        """Whether a text names a speaker, and none of those asked about."""
        named = self.speakers & stems(text)
        return bool(named and self.subjects) and named.isdisjoint(self.subjects)


_read = lru_cache(maxsize=16)(Question)


def read_question(record: CaseRecord) -> Question:
    # A long question gives its background first, and asks last.
    text = record.question[-LONGEST_SOUGHT:]
    # A store is often named after its speaker; one such as "long_term" is not.
    names = {store for store in record.trace.stores if store.istitle()}
    names.update(turn.speaker for turn in record.trace.evidence or ())
    return _read(text, frozenset().union(*map(stems, names)))


class Reference(NamedTuple):
    facts: tuple[Fact, ...]
    """What a response must carry."""
    reasons: tuple[Fact, ...] = ()
    """What the answer rests on, which a response need not repeat."""
    polarity: bool | None = None
    """Yes or no, where that is the answer."""
    alternatives: tuple[Fact, ...] = ()
    """Each would do in place of the facts."""
    is_rubric: bool = False
    forbidden: tuple[Fact, ...] = ()
    """What a rubric rules out, or what the record says to avoid."""
    needs: tuple[Fact, ...] = ()
    """Those that the record lists. They are followed in place of the reference answer's."""

    @property
    def needed(self) -> tuple[Fact, ...]:
        """What memory must supply. A yes or a no rests on its reasons."""
        return self.needs or self.facts or self.reasons

    @property
    def shown(self) -> tuple[Fact, ...]:
        return self.needs or (*self.facts, *self.reasons)


def read_reference(record: CaseRecord) -> Reference:
    answer = _read_answer(record)
    needs = split_facts("\n".join(record.needs), _THE_USER)
    return answer._replace(needs=needs, forbidden=(*answer.forbidden, *avoided(record)))


def avoided(record: CaseRecord) -> tuple[Fact, ...]:
    return split_facts("\n".join(record.avoid).replace(" or ", "\n"), frozenset())


def _read_answer(record: CaseRecord) -> Reference:
    if record.expected is Expected.ABSTENTION:
        return Reference(())
    # A rubric's demands come first, since a reference answer may be wordy or contradict them.
    rubric = "\n".join(record.rubric)
    graded_by = rubric if _RUBRIC.match(rubric) else record.reference_answer
    answer = MOVE_NUMBER.sub("", spelt_plainly(_DEMAND.sub("", graded_by)))
    # A response could say the question's words without remembering anything.
    question = read_question(record)
    given = stems(record.question)
    if question.asks_quantity:
        given = frozenset(filterfalse(is_number, given))
    given |= question.subjects
    if record.expected is Expected.RUBRIC or _RUBRIC.match(graded_by):
        wanted = [line for line in _SENTENCE_END.split(answer) if not _UNWANTED.search(line)]
        asked, given = affirmed("\n".join(wanted)), given | _RUBRIC_WORDS | LIGHT
        forbidden = split_facts(ruled_out(answer).replace(" or ", "\n"), given | stems(asked))
        return Reference(split_facts(asked, given), is_rubric=True, forbidden=forbidden)
    if (stance := polarity(answer, record.question)) is not None:
        return Reference((), split_facts(without_stance(answer), given), stance)
    answer, other_answers = _without_alternatives(answer)
    claim, reason = answer, ""
    if (joint := _REASON.search(answer)) and answer.count(";") < 2:
        claim, reason = answer[: joint.start()], answer[joint.end() :]
    facts = split_facts(claim, given)
    if claim.strip(_TRIMMED).isdecimal() and question.asks_quantity:
        facts = (WordedFact(claim, stems(claim)),)  # 2000 coins are no year.
    if all(isinstance(fact, WordedFact) and fact.stems <= LIGHT for fact in facts):
        facts = _choice(claim, record.question) or facts
    reasons = split_facts(reason, given)
    alternatives = split_facts("\n".join(other_answers), given)
    return Reference(facts or reasons, reasons if facts else (), None, alternatives)


def split_facts(text: str, given: frozenset[str]) -> tuple[Fact, ...]:
    """The parts of a text that say something beyond the `given` stems."""
    if not text:
        return ()
    facts: dict[object, Fact] = {}
    for part in _parts(text[:LONGEST_SOUGHT]):
        own = stems(ARTICLES.sub("", part)) - given
        dates = dates_in(part)
        if dates and len(own - stems(part[dates[0].start : dates[0].end])) <= 1:
            facts.setdefault(dates[0].period, DatedFact(part, dates[0].period, dates[0].anchor))
        elif own:
            facts.setdefault(own, WordedFact(part, own - LIGHT or own))
        if len(facts) == MOST_FACTS:
            break
    weighty = [f for f in facts.values() if isinstance(f, DatedFact) or not f.stems <= LIGHT]
    return tuple(weighty or facts.values())


def _choice(claim: str, question: str) -> tuple[Fact, ...]:
    """An answer that the question offers is told from the others by the words they do not share."""
    counts = Counter(term.stem for term in terms(question))
    shared = frozenset(stem for stem, count in counts.items() if count > 1)
    return split_facts(claim, shared) or split_facts(claim, frozenset())


def _without_alternatives(answer: str) -> tuple[str, list[str]]:
    """Takes off brackets, and other wordings: "(or two)", "(UN)", "8 is also acceptable"."""
    others = [
        aside for aside in _BRACKETED.findall(answer) if aside.startswith("or ") or aside.isupper()
    ]
    plain = []
    for sentence in _SENTENCE_END.split(_BRACKETED.sub("", answer)):
        if accepted := _ALSO_ACCEPTED.search(sentence):
            others.append(sentence[: accepted.start()])
        else:
            plain.append(sentence)
    return " ".join(plain).strip() or answer, others


def _parts(text: str) -> Iterator[str]:
    whole = [match.span() for match in _QUOTED.finditer(text)]
    whole += [(mention.start, mention.end) for mention in dates_in(text)]
    unbreakable = {n for start, end in whole for n in range(start, end - 2)}
    start = 0
    for separator in _SEPARATOR.finditer(text):
        if separator.start() not in unbreakable:
            yield text[start : separator.start()].strip(_TRIMMED)
            start = separator.end()
    yield text[start:].strip(_TRIMMED)
