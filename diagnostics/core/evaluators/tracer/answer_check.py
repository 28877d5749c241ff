"""Stage 0: does the response carry the reference answer?"""

import re
from statistics import fmean
from typing import NamedTuple

from annotations.core.facts.fact import WHOLE, DatedFact, Fact, WordedFact
from annotations.core.facts.passages import time_of_evidence
from annotations.core.facts.question import read_question
from annotations.core.facts.reference import Reference, read_reference, split_facts
from annotations.core.facts.responses import abstains, denies, final_answer, polarity
from annotations.core.facts.words import is_number, is_readable, spelt_plainly, stems
from annotations.core.records import CaseRecord, Expected
from diagnostics.core.evaluators.tracer.commitment import (
    without_days,
    without_hedges,
    without_padding,
    without_rejected,
)
from diagnostics.core.evaluators.tracer.options import chooses_the_other
from diagnostics.core.evaluators.tracer.symbols import gives_symbolic_name
from diagnostics.core.evaluators.tracer.wording import listed, quoted

_CARRIED = 0.5
"""The share of each fact that a response must give. Responses are terser than references."""
_RUBRIC_MET = 0.25
_HEDGE_DOUBT = 0.8
UNREADABLE = "is in a script whose words the tracer cannot match."
_STOPS = " .。।"
_WORD = re.compile(r"\w+(?:\+\+?|#|-(?!\w))?")
_GUESS = re.compile(r"\b(?:likely|probably|presumably|perhaps|maybe|guess)\b", re.IGNORECASE)
_ASKS_TIME = re.compile(r"\b(?:when|(?:what|which) (?:day|date|time))\b", re.IGNORECASE)


class AnswerCheck(NamedTuple):
    correct: bool | None
    """None where it cannot tell."""
    reasoning: str
    confidence: float
    missed: tuple[Fact, ...] = ()


def check_answer(record: CaseRecord) -> AnswerCheck:
    answer = final_answer(record.response)
    # A few foreign letters beside a Latin name can hold the "not".
    foreign = not (is_readable(record.question) or answer.isascii())
    if foreign or not all(map(is_readable, (record.reference_answer, answer))):
        if answer.strip(_STOPS) == record.reference_answer.strip(_STOPS) != "":
            return AnswerCheck(True, "The response is the reference answer.", 0.99)
        return AnswerCheck(None, f"The case {UNREADABLE}", 0)
    if record.expected is Expected.ABSTENTION:
        return _check_abstention(answer, record)
    reference = read_reference(record)
    if record.expected is Expected.RUBRIC:
        return _check_rubric(reference, record.response)
    if _words(answer) and _words(answer) == _words(record.reference_answer):
        return AnswerCheck(True, "The response is the reference answer.", 0.99)
    wanted = reference.facts or reference.reasons
    if abstains(answer) and not abstains(record.reference_answer):
        hedged = _check_committed(without_hedges(answer), reference, record)
        if hedged.correct:
            return hedged._replace(confidence=hedged.confidence * _HEDGE_DOUBT)
        return AnswerCheck(False, "The response declines to answer.", 0.98, wanted)
    return _check_committed(answer, reference, record)


def _check_committed(answer: str, reference: Reference, record: CaseRecord) -> AnswerCheck:
    check = _check_content(answer, reference, record)
    if not (check.correct and reference.facts):
        return check
    if chooses_the_other(answer, record):
        return AnswerCheck(False, "The response takes the other option.", 0.8, reference.facts)
    kept = without_rejected(answer)
    negative = without_rejected(record.reference_answer) != record.reference_answer
    if kept != answer and not negative and not any(fact.stated(kept) for fact in reference.facts):
        return AnswerCheck(
            False, "The response names the answer only to reject it.", 0.7, reference.facts
        )
    core = without_padding(answer, reference.facts, record)
    if core != answer and not _check_content(core, reference, record).correct:
        return AnswerCheck(
            False, "The response buries the answer among unrelated claims.", 0.75, reference.facts
        )
    return check


def _check_content(answer: str, reference: Reference, record: CaseRecord) -> AnswerCheck:
    if reference.polarity is not None:
        return _check_polarity(reference, polarity(answer.lstrip(), record.question), answer)
    if (named := gives_symbolic_name(record.reference_answer, answer)) is not None:
        said = f"The response {'gives' if named else 'lacks'} {quoted(record.reference_answer)}."
        return AnswerCheck(named, said, 0.9, () if named else reference.facts)
    if not reference.facts:
        return _check_wording(record.reference_answer, answer)
    answer = spelt_plainly(answer)
    if (
        not _ASKS_TIME.search(record.question) or read_question(record).asks_quantity
    ) and _counts_something(reference, record):
        answer = without_days(answer)
    if same := [fact for fact in reference.alternatives if fact.stated(answer) == WHOLE]:
        return AnswerCheck(
            True, f"The response gives {listed(same)}, which the reference accepts.", 0.9
        )
    return _check_facts(reference.facts, answer, time_of_evidence(record.trace))


def _counts_something(reference: Reference, record: CaseRecord) -> bool:
    return (
        not any(isinstance(fact, DatedFact) for fact in reference.facts)
        and any(map(is_number, stems(record.reference_answer)))
        and without_days(record.reference_answer) == record.reference_answer
    )


def _check_facts(facts: tuple[Fact, ...], answer: str, timestamp: str) -> AnswerCheck:
    shares = {fact: fact.stated(answer, timestamp) for fact in facts}
    missed = tuple(fact for fact, share in shares.items() if share < _CARRIED)
    if not missed:
        least = min(shares.values())
        extent = "carries" if least == WHOLE else "carries the main words of"
        return AnswerCheck(True, f"The response {extent} {listed(facts)}.", 0.4 + 0.57 * least)
    if isinstance(missed[0], DatedFact):
        return AnswerCheck(
            False, f"The response does not give the date {listed(missed)}.", 0.93, missed
        )
    # The more of the reference a response has, the likelier that it paraphrases the rest.
    confidence = 0.95 - 0.35 * fmean(shares.values())
    return AnswerCheck(False, f"The response lacks {listed(missed)}.", confidence, missed)


def _check_abstention(answer: str, record: CaseRecord) -> AnswerCheck:
    rest, trap = without_hedges(answer), split_facts(record.trap_answer, stems(record.question))
    if trap and _GUESS.search(rest) and all(fact.stated(rest) >= _CARRIED for fact in trap):
        return AnswerCheck(False, "The dialogue does not tell, yet the response guesses.", 0.7)
    if abstains(answer):
        return AnswerCheck(True, "The dialogue does not tell, and the response says so.", 0.97)
    if denies(answer):
        return AnswerCheck(True, "The response rejects the question's false premise.", 0.7)
    return AnswerCheck(False, "The dialogue does not tell, yet the response gives an answer.", 0.8)


def _check_polarity(reference: Reference, given: bool | None, answer: str) -> AnswerCheck:
    wanted = "yes" if reference.polarity else "no"
    if given == reference.polarity:
        return AnswerCheck(True, f"The response says {wanted}, as the reference does.", 0.9)
    reasons = reference.reasons
    if given is None and reasons and all(fact.stated(answer) >= _CARRIED for fact in reasons):
        return AnswerCheck(
            True, f"The response gives the reference's ground, {listed(reasons)}.", 0.6
        )
    confidence = 0.6 if given is None else 0.95
    return AnswerCheck(False, f"The response does not say {wanted}.", confidence, reasons)


def _check_rubric(reference: Reference, response: str) -> AnswerCheck:
    """Shared words are weak evidence that a rubric is met, so the confidence stays low."""
    if not reference.facts:
        return AnswerCheck(not abstains(response), "The rubric names nothing to look for.", 0.3)
    worded = [fact.stems for fact in reference.facts if isinstance(fact, WordedFact)]
    met = [fact for fact in reference.facts if fact.stated(response) >= _CARRIED]
    whole = WordedFact("", frozenset().union(*worded))
    if met and (not worded or whole.stated(response) >= _RUBRIC_MET):
        return AnswerCheck(True, f"The response takes up the rubric's {listed(met)}.", 0.55)
    missed = tuple(fact for fact in reference.facts if fact not in met) or reference.facts
    return AnswerCheck(
        False, f"The response passes over the rubric's {listed(missed)}.", 0.55, missed
    )


def _check_wording(reference: str, answer: str) -> AnswerCheck:
    """For a reference that has no content word, such as the title "It"."""
    items = list(filter(None, map(_words, re.split(r",| and ", reference))))
    if items and all(f" {item} " in f" {_words(answer)} " for item in items):
        return AnswerCheck(True, f"The response contains {quoted(reference)}.", 0.7)
    return AnswerCheck(False, f"The response does not contain {quoted(reference)}.", 0.6)


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))
