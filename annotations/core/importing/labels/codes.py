"""An outcome, however a person or a spreadsheet wrote it."""

import re

from annotations.core.importing.comparison import quoted
from annotations.core.taxonomy import FAULTS, Outcome

CODE = re.compile(r"(\d)[.,](\d)0*(?:\s*[\s:–—-]\s*(\D.*)|\s*\((\D.*)\))?")
MONTH = "(?:jan|feb|m[aä]r|apr|avr|fév|ene|abr)[a-zé]*"
DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(?:[ t].*)?|\d\d?[-/]\d\d?|0\d\.0\d\.?|4\d{{4}}(?:\.0)?"
    rf"|\d\d?[-./ ]+{MONTH}\b.*|{MONTH}[-./ ]+\d.*"
)


def plain(text: str) -> str:
    """Words without their case and the marks between them."""
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))


NAMES = {
    plain(name): outcome for outcome in Outcome for name in (outcome.short_name, outcome.full_name)
} | {"0": Outcome.CORRECT, "0_0": Outcome.CORRECT, "0_correct": Outcome.CORRECT}


def outcome_of(written: str) -> Outcome:
    """Raises ValueError, in words for the person who wrote it."""
    text = written.strip().lstrip("'").casefold()
    if named := NAMES.get(plain(text)):
        return named
    if (code := CODE.fullmatch(text)) and f"{code[1]}.{code[2]}" in FAULTS:
        outcome = Outcome(f"{code[1]}.{code[2]}")
        if NAMES.get(plain(code[3] or code[4] or ""), outcome) is not outcome:
            raise ValueError(f"in {quoted(written)}, the code and the name are different classes")
        return outcome
    if DATE.fullmatch(text):
        raise ValueError(
            f"{quoted(written)} looks like a code that a spreadsheet turned into a date, and day "
            "and month cannot be told apart; format the column as text and enter the code again"
        )
    raise ValueError(
        f"{quoted(written)} is no label; use correct, unjudgeable or one of {', '.join(FAULTS)}"
    )
