"""Stage 0: does the response carry the reference answer?"""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from annotations.core.facts.fact import WHOLE, DatedFact, Fact, WordedFact
from annotations.core.facts.paths import FactPaths
from annotations.core.facts.reference import Reference, avoided, read_question, split_facts
from annotations.core.facts.responses import (
    abstains,
    affirmed,
    denies,
    final_answer,
    polarity,
    ruled_out,
)
from annotations.core.facts.search import time_of_evidence
from annotations.core.facts.words import (
    is_asked_in_english,
    is_latin,
    is_number,
    is_readable,
    spelt_plainly,
    stems,
)
from annotations.core.records import CaseRecord, Expected
from diagnostics.core.evaluators.tracer.commitment import (
    chooses_the_other,
    gives_symbolic_name,
    has_other_names,
    proposes,
    without_days,
    without_hedges,
    without_padding,
    without_rejected,
)

_CARRIED = 0.5
"""The share of each fact that a response must give. Responses are terser than references."""
_RUBRIC_MET = 0.25
_HEDGE_DOUBT = 0.8
_LONGEST_QUOTE = 90
_MOST_LISTED = 4
UNREADABLE = "is in a language or script whose words the tracer cannot match."
_STOPS = " .!。।"
_WORD = re.compile(r"\w+(?:\+\+?|#|-(?!\w))?")
_ARTICLE = re.compile(r"(?:(?:^|[.!?\n])\W{0,4}A|(?<!ption )\ba) (?!is\b)(?=\w)")
_GUESS = re.compile(r"\b(?:likely|probably|presumably|perhaps|maybe|guess)\b", re.IGNORECASE)
_ASKS_TIME = re.compile(r"\b(?:when|(?:what|which) (?:day|date|time))\b", re.IGNORECASE)
_NOT_TOLD = re.compile(
    r"\b(?:information|mention(?:ed|s)?|record|details|specified|stated|unknown|unanswerable)\b",
    re.IGNORECASE,
)
_INSTRUCTS = re.compile(r"\b(?:must|should|do) not\b|\bnever mention\b", re.IGNORECASE)
_FORM = re.compile(
    r"\b(?:numbered|bullet\w*|format\w*|tone|concise|brief|polite|words|sentences|paragraphs?"
    r"|(?:be|written|reply|respond|answer) in (?-i:[A-Z]))",
    re.IGNORECASE,
)
_PROHIBITION = re.compile(
    r"(?:no|nothing|anything|avoid|without|not(?! \w+ing)(?!.*;))\b|\w+-free\W*$", re.IGNORECASE
)
_ASKS_FACT = re.compile(
    r"(?!.*\b(?:should|can|could|shall|would|good)\b).*\b(?:wh(?:at|ich|o|en|ere|y)|how)\b",
    re.IGNORECASE,
)
_ASKS_ADVICE = re.compile(r"\b(?:suggest|recommend|advi[cs]e|ideas?|how (?:do|to))", re.IGNORECASE)
_OFFERS_NOTHING = re.compile(
    r"(?!how about)[^.!]*\?|.*\b(?:sorry|help with|unable)\b|(?:ok|okay|sure|noted)\W*$", re.I
)
_NEGATING = stems("avoid exclude except instead free allergic allergy clear dislike restriction")


class AnswerCheck(NamedTuple):
    correct: bool | None
    """None where it cannot tell."""
    reasoning: str
    confidence: float
    missed: tuple[Fact, ...] = ()


def _right(does: str, confidence: float) -> AnswerCheck:
    return AnswerCheck(True, f"The response {does}.", confidence)


def _wrong(does: str, confidence: float, missed: tuple[Fact, ...] = ()) -> AnswerCheck:
    return AnswerCheck(False, f"The response {does}.", confidence, missed)


def _unsure(does: str) -> AnswerCheck:
    return AnswerCheck(None, f"Words cannot show whether the response {does}.", 0)


def check_answer(record: CaseRecord) -> AnswerCheck:
    answer = final_answer(record.response)
    if not _can_read(record, answer):
        given, wanted = answer.strip(_STOPS), record.reference_answer.strip(_STOPS)
        if given and given.casefold() == wanted.casefold():
            return _right("is the reference answer", 0.99)
        return AnswerCheck(None, f"The case {UNREADABLE}", 0)
    named = {thing: proposes(record.response, thing) for thing in avoided(record)}
    if proposed := tuple(thing for thing in named if named[thing]):
        missed = FactPaths.of(record).reference.needed or proposed
        return _wrong(f"proposes {_listed(proposed)}", 0.85, missed)
    check = _check_reference(answer, record)
    if check.correct and (doubtful := [thing for thing in named if named[thing] is None]):
        return _unsure(f"proposes {_listed(doubtful)}")
    return check


def _check_needs(answer: str, record: CaseRecord) -> AnswerCheck:
    """For a response that proposes nothing that it must avoid. It need not repeat a need."""
    reference, question = FactPaths.of(record).reference, record.question
    needs, avoid = reference.needs, reference.forbidden
    if abstains(answer) and not stems(without_hedges(answer)):
        return _wrong("declines to answer", 0.9, needs or avoid)
    unsure = _unsure("heeds what was said")
    if abstains(answer) or _OFFERS_NOTHING.match(answer):
        return unsure
    given = needs and all(_gives(fact, without_rejected(answer), question) for fact in needs)
    if needs and _ASKS_FACT.match(question) and not _ASKS_ADVICE.search(question):
        return _right(f"gives {_listed(needs)}", 0.7) if given else unsure
    # "Yes, go ahead" proposes whatever the question names.
    if not avoid or any(f.stated(question) or (has_other_names(f) and not given) for f in avoid):
        return unsure
    return _right(f"does not propose {_listed(avoid)}", 0.6)


def _gives(fact: Fact, answer: str, question: str) -> bool:
    """Within one clause. "Peanuts" alone takes its "allergy" from the question."""
    terse = fact.stated(answer) and stems(answer) <= stems(f"{fact.text}\n{question}")
    clauses = [f"{question}\n{answer}"] if terse else re.split(r"[.;] | but ", answer)
    return any(fact.stated(clause) == WHOLE for clause in clauses)


def _check_reference(answer: str, record: CaseRecord) -> AnswerCheck:
    if record.expected is Expected.ABSTENTION or _says_not_told(record):
        return _check_abstention(answer, record)
    if not record.reference_answer.strip():
        if record.is_complaint:
            return _check_needs(answer, record)
        return AnswerCheck(None, "The case has no reference answer to compare with.", 0)
    reference = FactPaths.of(record).reference
    if reference.is_rubric:
        return _check_rubric(reference, record)
    if (words := _words(answer)) and words == _words(record.reference_answer):
        return _right("is the reference answer", 0.99)
    if abstains(answer) and not abstains(record.reference_answer):
        hedged = _check_committed(without_hedges(answer), reference, record)
        if hedged.correct:
            return hedged._replace(confidence=hedged.confidence * _HEDGE_DOUBT)
        return _wrong("declines to answer", 0.98, reference.needed)
    return _check_committed(answer, reference, record)


def _can_read(record: CaseRecord, answer: str) -> bool:
    answers = (record.reference_answer, answer)
    if not is_latin(record.question):
        # A few foreign letters beside a Latin name can hold the "not".
        return answer.isascii() and all(map(is_readable, answers))
    return is_asked_in_english(record.question, *answers) and all(map(is_readable, answers))


def _says_not_told(record: CaseRecord) -> bool:
    """Whether the reference answer is itself an abstention."""
    opening = record.reference_answer.partition(". ")[0]
    if not _NOT_TOLD.search(opening) or _INSTRUCTS.search(opening):
        return False
    return not stems(without_hedges(opening)) and abstains(opening)


def _check_negation(
    check: AnswerCheck, answer: str, reference: Reference, record: CaseRecord
) -> AnswerCheck:
    """The words of "no peanuts" are in the wrong response, and need not be in the right one."""
    text, facts = record.reference_answer, reference.needed
    if denied := stems(ruled_out(text)):
        denied -= stems(affirmed(text))
    sought = frozenset().union(*(fact.stems for fact in facts if isinstance(fact, WordedFact)))
    banned = WordedFact(text, denied & sought - _NEGATING)
    if not banned.stems or polarity(answer, record.question) in {reference.polarity} - {None}:
        return check
    said, unsaid = banned.share(affirmed(answer)), banned.share(ruled_out(answer))
    if said >= _CARRIED and not unsaid:
        return _wrong(f"affirms what the reference rules out: {quoted(text)}", 0.7, facts)
    only_negated = check.missed and all(
        isinstance(fact, WordedFact) and 2 * len(fact.stems & denied) >= len(fact.stems)
        for fact in check.missed
    )
    given = [fact for fact in reference.facts if fact not in check.missed]
    if only_negated and given and all(fact.text.startswith("not ") for fact in check.missed):
        return _right(f"carries {_listed(given)}", 0.7)
    # Many responses keep to a rule, while one that tells a fact must still give its words.
    is_rule = _PROHIBITION.match(text) or not _ASKS_FACT.match(record.question)
    is_open = only_negated and is_rule and reference.polarity is None
    if is_open or (check.correct and is_rule and said >= unsaid > 0):
        return _unsure(f"keeps to {quoted(text)}")
    return check


def _check_committed(answer: str, reference: Reference, record: CaseRecord) -> AnswerCheck:
    check = _check_negation(_check_content(answer, reference, record), answer, reference, record)
    if not (check.correct and reference.facts):
        return check
    if chooses_the_other(answer, record):
        return _wrong("takes the other option", 0.8, reference.facts)
    kept = without_rejected(answer)
    # Asked what somebody cannot eat, "she cannot eat peanuts" rejects nothing.
    asked = f"{record.question}\n{record.reference_answer}"
    rejects = kept != answer and not any(fact.stated(kept) for fact in reference.facts)
    if rejects and not _is_negative(asked):
        return _wrong("names the answer only to reject it", 0.7, reference.facts)
    core = without_padding(answer, reference.facts, record)
    if core != answer and not _check_content(core, reference, record).correct:
        return _wrong("buries the answer among unrelated claims", 0.75, reference.facts)
    return check


def _is_negative(text: str) -> bool:
    return bool(without_rejected(text) != text or ruled_out(text) or stems(text) & _NEGATING)


def _check_content(answer: str, reference: Reference, record: CaseRecord) -> AnswerCheck:
    if reference.polarity is not None:
        return _check_polarity(reference, polarity(answer.lstrip(), record.question), answer)
    if (named := gives_symbolic_name(record.reference_answer, answer)) is not None:
        said = f"The response {'gives' if named else 'lacks'} {quoted(record.reference_answer)}."
        return AnswerCheck(named, said, 0.9, () if named else reference.facts)
    if not reference.facts:
        return _check_wording(record.reference_answer, answer)
    answer = spelt_plainly(answer)
    if _is_a_count(reference, record):
        answer = without_days(answer)
    if same := [fact for fact in reference.alternatives if fact.stated(answer) == WHOLE]:
        return _right(f"gives {_listed(same)}, which the reference accepts", 0.9)
    return _check_facts(reference.facts, answer, time_of_evidence(record.trace))


def _is_a_count(reference: Reference, record: CaseRecord) -> bool:
    return (
        any(map(is_number, stems(record.reference_answer)))
        and not any(isinstance(fact, DatedFact) for fact in reference.facts)
        and (not _ASKS_TIME.search(record.question) or read_question(record).asks_quantity)
        and without_days(record.reference_answer) == record.reference_answer
    )


def _check_facts(facts: tuple[Fact, ...], answer: str, timestamp: str) -> AnswerCheck:
    shares = {fact: fact.stated(answer, timestamp) for fact in facts}
    missed = tuple(fact for fact, share in shares.items() if share < _CARRIED)
    if not missed:
        least = min(shares.values())
        extent = "carries" if least == WHOLE else "carries the main words of"
        return _right(f"{extent} {_listed(facts)}", 0.4 + 0.57 * least)
    if isinstance(missed[0], DatedFact):
        return _wrong(f"does not give the date {_listed(missed)}", 0.93, missed)
    # The more of the reference a response has, the likelier that it paraphrases the rest.
    confidence = 0.95 - 0.35 * fmean(shares.values())
    return _wrong(f"lacks {_listed(missed)}", confidence, missed)


def _check_abstention(answer: str, record: CaseRecord) -> AnswerCheck:
    trap = split_facts(record.trap_answer, stems(record.question))
    rest = without_hedges(answer) if _GUESS.search(answer) else ""
    if trap and _GUESS.search(rest) and all(fact.stated(rest) >= _CARRIED for fact in trap):
        return AnswerCheck(False, "The dialogue does not tell, yet the response guesses.", 0.7)
    if abstains(answer):
        return AnswerCheck(True, "The dialogue does not tell, and the response says so.", 0.97)
    if denies(answer):
        return _right("rejects the question's false premise", 0.7)
    return AnswerCheck(False, "The dialogue does not tell, yet the response gives an answer.", 0.8)


def _check_polarity(reference: Reference, given: bool | None, answer: str) -> AnswerCheck:
    wanted = "yes" if reference.polarity else "no"
    if given == reference.polarity:
        return _right(f"says {wanted}, as the reference does", 0.9)
    reasons = reference.reasons
    if given is None and reasons and all(fact.stated(answer) >= _CARRIED for fact in reasons):
        return _right(f"gives the reference's ground, {_listed(reasons)}", 0.6)
    confidence = 0.6 if given is None else 0.95
    return _wrong(f"does not say {wanted}", confidence, reasons)


def _check_rubric(reference: Reference, record: CaseRecord) -> AnswerCheck:
    """Shared words are weak evidence that a rubric is met, and their lack proves nothing."""
    response = affirmed(record.response)
    worded = [fact.stems for fact in reference.facts if isinstance(fact, WordedFact)]
    whole = WordedFact("", frozenset().union(*worded))
    met = [fact for fact in reference.facts if fact.stated(response) >= _CARRIED]
    is_met = met and (not worded or whole.stated(response) >= _RUBRIC_MET)
    broken = [fact for fact in reference.forbidden if fact.stated(response) == WHOLE]
    if is_met and not broken and not _FORM.search(record.reference_answer):
        return _right(f"takes up the rubric's {_listed(met)}", 0.55)
    if broken and not is_met:
        missed = (*reference.facts, *broken)
        return _wrong(f"goes against the rubric's {_listed(broken)}", 0.55, missed)
    if abstains(record.response) and not stems(without_hedges(record.response)):
        return _wrong("declines to answer", 0.9, reference.facts)
    return _unsure("meets the rubric")


def _check_wording(reference: str, answer: str) -> AnswerCheck:
    """For a reference that has no content word, such as the title "It"."""
    items = list(filter(None, map(_words, re.split(r",| and ", reference))))
    answer = _ARTICLE.sub(" ", answer) if items == ["a"] else answer
    if items and all(f" {item} " in f" {_words(answer)} " for item in items):
        return _right(f"contains {quoted(reference)}", 0.7)
    return _wrong(f"does not contain {quoted(reference)}", 0.6)


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))


def quoted(text: str) -> str:
    line = " ".join(text.split()).strip('"“”')
    return f"“{line}”" if len(line) <= _LONGEST_QUOTE else f"“{line[:_LONGEST_QUOTE].rstrip()}…”"


def _listed(facts: Sequence[Fact]) -> str:
    items = [quoted(fact.text) for fact in facts[:_MOST_LISTED]]
    if len(facts) > _MOST_LISTED:
        items.append(f"{len(facts) - _MOST_LISTED} more")
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))
