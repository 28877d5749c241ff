"""The stages and outcomes of the MemEval method. Pages, prompts, API and exports derive from it."""

from enum import IntEnum, StrEnum


class SpelledOut(StrEnum):
    @property
    def display(self) -> str:
        return self.replace("_", " ").replace("-", " ").capitalize()


class Stage(IntEnum):
    ANSWER = 0
    EXTRACTION = 1
    UPDATE = 2
    RETRIEVAL = 3
    UTILIZATION = 4

    @property
    def display(self) -> str:
        """The stage as a row of a table, where stage 0 holds the correct answers."""
        return "Correct" if self is Stage.ANSWER else self.name.capitalize()

    @property
    def question(self) -> str:
        return _STAGE_QUESTIONS[self]

    @property
    def outcomes(self) -> tuple["Outcome", ...]:
        return tuple(outcome for outcome in Outcome if outcome.stage is self)


class Outcome(StrEnum):
    """The earliest thing that went wrong in a case."""

    CORRECT = "correct"
    MISSING = "1.1"
    INCORRECT = "1.2"
    AMBIGUOUS = "1.3"
    CORRUPTED = "2.1"
    DELETED = "2.2"
    WEAKENED = "2.3"
    NOT_RECALLED = "3.1"
    OUTRANKED = "3.2"
    IGNORED = "4.1"
    REASONING = "4.2"
    DETAIL = "4.3"
    UNJUDGEABLE = "unjudgeable"

    @property
    def stage(self) -> Stage | None:
        """None for `unjudgeable`, which is outside the taxonomy."""
        if self is Outcome.UNJUDGEABLE:
            return None
        return Stage.ANSWER if self is Outcome.CORRECT else Stage(int(self[0]))

    @property
    def short_name(self) -> str:
        return _NAMES[self][0]

    @property
    def full_name(self) -> str:
        return _NAMES[self][1]

    @property
    def display(self) -> str:
        return f"{self} {self.short_name}" if self.stage else self.short_name


class UnjudgeableReason(SpelledOut):
    WRONG_REFERENCE = "wrong_reference"
    TRACE_NOT_RECORDED = "trace_not_recorded"
    AMBIGUOUS_QUESTION = "ambiguous_question"


_STAGE_QUESTIONS = {
    Stage.ANSWER: "Does the response carry all the key information of the reference answer?",
    Stage.EXTRACTION: "Do the memories as first written suffice?",
    Stage.UPDATE: "Do they still suffice after every update?",
    Stage.RETRIEVAL: "Do the retrieved memories suffice?",
    Stage.UTILIZATION: "Why is the response still wrong?",
}

_NAMES = {
    Outcome.CORRECT: ("Correct", "Correct answer"),
    Outcome.MISSING: ("Missing", "Critical information missing"),
    Outcome.INCORRECT: ("Incorrect", "Incorrect or conflicting information"),
    Outcome.AMBIGUOUS: ("Ambiguous", "Ambiguous or too generic"),
    Outcome.CORRUPTED: ("Wrong detail", "Wrong or invented detail added"),
    Outcome.DELETED: ("Deleted", "Needed memory deleted"),
    Outcome.WEAKENED: ("Weakened", "Memory weakened"),
    Outcome.NOT_RECALLED: ("Not recalled", "Needed memory not recalled"),
    Outcome.OUTRANKED: ("Outranked", "Irrelevant memories ranked above it"),
    Outcome.IGNORED: ("Ignored", "Retrieved evidence ignored"),
    Outcome.REASONING: ("Reasoning", "Reasoning error"),
    Outcome.DETAIL: ("Format or detail", "Format or detail error"),
    Outcome.UNJUDGEABLE: ("Unjudgeable", "Unjudgeable"),
}

FAULTS = tuple(outcome for outcome in Outcome if outcome.stage)
"""The 11 classes."""
