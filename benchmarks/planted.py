"""Whether the first pattern names a fault that was planted in a memory that stores every turn.

    python -m benchmarks.planted [DIALOGUES]

It reads LoCoMo from the tests' data. The search and the answer are oracles, so that the planted
fault is the only cause of loss, apart from a tenth of the searches, which fail at random.
"""

import random
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from annotations.core.facts.words import stems
from annotations.core.importing.dialogues.entries import DatasetSample
from annotations.core.importing.kinds import open_dialogue_files
from annotations.core.recording.log import MemoryLog
from annotations.core.records import ADVERSARIAL, CaseRecord
from annotations.core.trace import Hit, Turn
from diagnostics.analysis import diagnose
from tests.real_data import FOLDER, LOCOMO

NOISE = 0.1
SENTENCE = re.compile(r"(?<=[.!?]) ")
DATE = r"(?i)\b(yesterday|last \w+|next \w+|this (week|month)\w*|\w+ \w+ ago|20\d\d)\b"
NUMBER = r"(?i)\b(\d+|one|two|three|four|five|six|seven|eight|nine|ten|twice|first|second|third)\b"


def whole(turn: Turn, first: str = "") -> str:
    return f"{turn.text} {turn.caption}".strip()


def sentences(keep: Callable[[str], object]) -> Callable[[Turn, str], str]:
    return lambda t, _: " ".join([*filter(keep, SENTENCE.split(t.text or "")), t.caption]).strip()


def turns(keep: Callable[[Turn], bool]) -> Callable[[Turn, str], str]:
    return lambda turn, _: whole(turn) if keep(turn) else ""


def without(pattern: str) -> Callable[[Turn, str], str]:
    return lambda turn, _: re.sub(pattern, "", whole(turn))


def session(turn: Turn) -> int:
    return int(turn.session.removeprefix("session_"))


@dataclass(frozen=True)
class Fault:
    kind: str
    stage: str
    text: Callable[[Turn, str], str] = whole
    """What is left of a turn at that stage. It is also given the dialogue's first speaker."""
    one_session: bool = False
    answers: Callable[[str, str], bool] = lambda category, answer: True


FAULTS = {
    "no I or my": Fault("wording", "1", sentences(re.compile(r"\b(I|[Mm]y)\b").search)),
    "no exclamations": Fault("wording", "1", sentences(lambda each: "!" not in each)),
    "no captions": Fault("photo", "1", lambda turn, _: turn.text or ""),
    "one speaker": Fault("speaker", "1", lambda t, first: whole(t) if t.speaker == first else ""),
    "100 characters": Fault("late_in_turn", "1", lambda turn, _: whole(turn)[:100]),
    "full after session 12": Fault("session", "1", turns(lambda turn: session(turn) <= 12)),
    "no numbers": Fault("number", "1", without(NUMBER)),
    "no names": Fault("name", "1", without(r"(?<=[\w,] )[A-Z]\w+")),
    "no dates": Fault("date", "1", without(DATE)),
    "forgets 6 sessions": Fault("session", "2", turns(lambda turn: session(turn) > 6)),
    "keeps 2 sentences": Fault(
        "late_in_turn", "2", lambda turn, _: " ".join(SENTENCE.split(whole(turn))[:2])
    ),
    "finds one session": Fault("several_sessions", "3", one_session=True),
    "finds one speaker": Fault("speaker", "3", lambda t, first: whole(t) * (t.speaker != first)),
    "fails multi-hop": Fault("category", "4", answers=lambda category, _: category != "multi-hop"),
    "gives no date": Fault("date", "4", answers=lambda _, said: not re.search(r"20\d\d", said)),
}


def dialogues(most: int) -> list[DatasetSample]:
    [file] = open_dialogue_files([FOLDER / LOCOMO])
    return [each for each in file.entries if isinstance(each, DatasetSample)][:most]


def telling(text: str, answer: str) -> set[object]:
    """What a text gives towards an answer: its words, and for a date the words of time."""
    dates = re.findall(DATE, text) if re.search(r"20\d\d", answer) else []
    return {*dates, *(stems(text) & stems(answer))}


def traces(fault: Fault, sample: DatasetSample) -> Iterator[CaseRecord]:
    log, chance = MemoryLog(), random.Random(sample.key)
    said = [turn for each in sample.sessions for turn in each.turns()]
    said = [turn.model_copy(update={"extraction_recorded": True}) for turn in said]
    left = {turn.id: fault.text(turn, said[0].speaker) for turn in said}
    for turn in said:
        with log.ingesting(turn):
            if text := left[turn.id] if fault.stage == "1" else whole(turn):
                log.add(turn.id, text)
            if fault.stage == "2" and left[turn.id] != text:
                log.update(turn.id, left[turn.id]) if left[turn.id] else log.delete(turn.id)
    for asked in sample.questions:
        evidence, known = [turn for turn in asked.evidence if turn], asked.known
        if known.category == ADVERSARIAL or not evidence:
            continue
        found = [t for t in evidence if not fault.one_session or t.session == evidence[0].session]
        found = [turn for turn in found if left[turn.id]] if chance.random() > NOISE else []
        hits = [Hit(text=left[t.id], memory_id=t.id, timestamp=t.timestamp) for t in found]
        needed = telling(" ".join(map(whole, evidence)), known.answer)
        intact = len(hits) == len(evidence) and needed <= telling(
            " ".join(hit.text for hit in hits), known.answer
        )
        right = intact and fault.answers(known.category, known.answer)
        yield CaseRecord(
            id=f"{sample.key}_{sample.questions.index(asked)}",
            question=asked.question,
            reference_answer=known.answer,
            response=known.answer if right else "I don't know.",
            category=known.category,
            dialogue_id=sample.key,
            trace=log.trace([turn.id for turn in evidence], hits),
        )


def patterns_of(fault: Fault, samples: list[DatasetSample]) -> list[dict[str, object]]:
    records = [record for sample in samples for record in traces(fault, sample)]
    return list(diagnose(records).report["profiles"][0]["patterns"])


if __name__ == "__main__":
    samples = dialogues(int(sys.argv[1]) if sys.argv[1:] else 10)
    for name, fault in FAULTS.items():
        found = patterns_of(fault, samples)
        named = [(each["kind"], each["stage"]) for each in found[:1]] == [(fault.kind, fault.stage)]
        print(f"{name}: {'named' if named else 'MISSED'}", flush=True)
        for each in found[:3]:
            print(f"  {each['sentence']}")
