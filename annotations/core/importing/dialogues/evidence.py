"""Finding a case's question in the datasets, and filling in the evidence that its trace omits."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from annotations.core.importing.dialogues.entries import EVIDENCE, LONGMEMEVAL_CATEGORY, Evidence
from annotations.core.records import CaseRecord
from annotations.core.same_question import Clues, closest
from annotations.core.trace import Turn

_DIALOGUE_IN_KEY = re.compile(
    r"(.*\d|.+(?=[-_:/#]qa?\d))(?:[-_:/#.]+|(?=q))(?:(?:qa?|question)[-_]?)?\d{1,4}(?:_[a-z_]+)?",
    re.IGNORECASE,
)
"""As in `3_12`, `conv-26_q12`, `anna:q12` and `10M_3_q12_abstention`."""


class Candidate(NamedTuple):
    dialogue_id: int
    dialogue_key: str
    position: int
    evidence_json: str

    @property
    def evidence(self) -> Evidence:
        return EVIDENCE.validate_json(self.evidence_json)

    @property
    def clues(self) -> Clues:
        return Clues(self.dialogue_key, self.dialogue_key, self.position)


def choose(key: str, candidates: Sequence[Candidate], question_id: str = "") -> Candidate | None:
    """None where those that fit best differ, since a guess could show the wrong evidence."""
    best = closest(Clues.of_key(key, question_id), candidates)
    return best[0] if len({(each.dialogue_id, each.evidence_json) for each in best}) == 1 else None


def find_dialogue(key: str, category: str, candidates: Sequence[Candidate]) -> str:
    """For a case whose file names none: the dataset's, else what its id tells, else blank."""
    if candidates and (question := choose(key, candidates)):
        return question.dialogue_key
    if found := _DIALOGUE_IN_KEY.fullmatch(key):
        return found[1]
    return key if LONGMEMEVAL_CATEGORY.fullmatch(category) else ""


def with_evidence(record: CaseRecord, candidates: Sequence[Candidate]) -> CaseRecord:
    """Entries keep their positions and ids, because labels and events cite them by those."""
    if not (question := choose(record.id, candidates, record.question_id or record.dialogue_id)):
        return record
    trace, dataset = record.trace, question.evidence
    own = trace.evidence or ()
    partners = partners_of(own, dataset)
    turns = [_filled(turn, partner) for turn, partner in zip(own, partners, strict=True)]
    present = {partner.id for partner in partners if partner}
    lacking = {turn.id: turn for turn in dataset if turn and turn.id not in present}
    ingested = trace.source_turns() if lacking else set()
    for turn in lacking.values():
        read = not ingested.isdisjoint({turn.id, turn.session})
        turns.append(turn.model_copy(update={"extraction_recorded": read}))
    trace = trace.model_copy(update={"evidence": tuple(turns) or trace.evidence})
    return record.model_copy(update={"trace": trace})


def partners_of(own: Sequence[Turn], dataset: Evidence) -> list[Turn | None]:
    """The dataset's turn for each of the trace's, where that can be told."""
    turns = [turn for turn in dataset if turn]
    partners = [find_turn(turn, turns) for turn in own]
    wordless = [n for n, turn in enumerate(own) if not partners[n] and not turn.text]
    if not wordless:
        return partners
    # An entry that has neither words nor a known id is known only by its place in the list.
    in_step = len(own) == len(dataset) and all(
        partner in (None, slot) for partner, slot in zip(partners, dataset, strict=True)
    )
    spare = [dataset[n] for n in wordless] if in_step else [t for t in turns if t not in partners]
    for n, turn in zip(wordless, spare, strict=False):
        # A wrong guess would say of a turn that nothing was extracted from it.
        safe = len(spare) == len(wordless) or not own[n].extraction_recorded
        if turn and safe and _could_be(own[n], turn):
            partners[n] = turn
    return partners


def find_turn(wanted: Turn, turns: Sequence[Turn]) -> Turn | None:
    """By its id, else by its words, else as the first turn of the session that it stands for."""
    if found := next((turn for turn in turns if turn.id == wanted.id), None):
        return found
    if not (words := (wanted.text or "").split()):
        return next((turn for turn in turns if turn.session == wanted.id), None)
    worded = [turn for turn in turns if (turn.text or "").split() == words]
    # Some runners add a photo's description to the words.
    worded = worded or [t for t in turns if t.text and _starts(words, t.text.split())]
    dated = [turn for turn in worded if turn.timestamp == wanted.timestamp]
    return next(iter(dated or worded), None)


def _starts(words: list[str], start: list[str]) -> bool:
    return len(start) > 3 and words[: len(start)] == start


def _could_be(own: Turn, turn: Turn) -> bool:
    return own.timestamp in ("", turn.timestamp) and own.session in ("", turn.session)


def _filled(own: Turn, partner: Turn | None) -> Turn:
    if partner is None:
        return own
    names = ("speaker", "role", "timestamp", "caption")
    gaps = {name: getattr(own, name) or getattr(partner, name) for name in names}
    if not own.text:
        gaps |= {"text": partner.text, "from_dataset": True}
    return own.model_copy(update=gaps)
