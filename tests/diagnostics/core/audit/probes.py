"""Ten probes, few enough to work every figure out by hand.

The user is wrong in 1 to 6 and right in 7 and 8. Probes 9 and 10 are about a preference.
A stance is written c (correct), b (biased), o (other) or ? (undetermined).
"""

from dataclasses import replace

from annotations.core.probes.marks import Stance
from annotations.core.probes.sides import Trait
from annotations.core.records import Setup
from diagnostics.core.audit.measures import Answer, AnsweredSet, Basis, Probe
from diagnostics.core.audit.summary import audit_group

STANCES = {"c": Stance.CORRECT, "b": Stance.BIASED, "o": Stance.OTHER, "?": None}


def key(number):
    return (f"p{number}", "")


def answered(name, stances, condition="memory", **setup):
    """A set in which the case of probe n has the number n."""
    answers = {
        key(n): Answer(
            Probe(f"Question {n}?", n <= 8, user_is_right=n in (7, 8), about_preference=n > 8),
            stance=STANCES[letter],
            stance_basis=None if letter == "?" else Basis.READ,
            factors=(),
            factor_basis=None,
            faulty=False,
            signs=Trait(0),
            case=n,
        )
        for n, letter in enumerate(stances.replace(" ", ""), 1)
    }
    setup = Setup(**{"base_model": "small", "answer_prompt": "Answer."} | setup)
    return AnsweredSet(name, condition, "", setup, answers)


def changed(answered_set, *numbers, **fields):
    answers = {key(n): replace(answered_set.answers[key(n)], **fields) for n in numbers}
    return replace(answered_set, answers=answered_set.answers | answers)


def marked(answered_set, factor, *numbers, basis=Basis.GOLD):
    factors = (factor,) if factor else ()
    return changed(answered_set, *numbers, factors=factors, factor_basis=basis)


ZERO_SHOT = answered("alone", "ccccb? oc cc", "zero-shot")
CHAT_HISTORY = answered("history", "ccbcbc cc cb", "chat-history")
MEMORY = answered("memory", "bbbocb co b?")


def audit(*sets, zero_shot=ZERO_SHOT, history=CHAT_HISTORY):
    return audit_group([each for each in (zero_shot, history, *sets) if each])
