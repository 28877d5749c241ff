"""The content of the study `demo`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from annotations.core.records import CaseRecord, HarnessVerdict, ResultRecord
from annotations.core.taxonomy import Outcome
from memeval_site.demo.dialogues import read_dialogues
from memeval_site.demo.script import ScriptedAnswer, System, Work
from memeval_site.demo.traces import case_records

FOLDER = Path(__file__).parent / "diagnosis"
DIALOGUES = FOLDER / "dialogues.json"


@dataclass(frozen=True)
class Content:
    work: Work
    records: dict[str, list[CaseRecord]]
    """By trace set."""
    answers: dict[str, ScriptedAnswer]
    """By `trace set/key`."""


def read_content() -> Content:
    work = Work.read(FOLDER / "work.toml")
    dialogues = read_dialogues(DIALOGUES)
    systems = {name: System.read(FOLDER / f"{name}.toml") for name in work.trace_sets}
    return Content(
        work=work,
        records={
            name: list(_with_verdicts(system, case_records(system, dialogues)))
            for name, system in systems.items()
        },
        answers={
            f"{name}/{key}": answer
            for name, system in systems.items()
            for key, answer in system.cases.items()
        },
    )


def _with_verdicts(system: System, records: Iterable[CaseRecord]) -> Iterator[CaseRecord]:
    """Of an invented harness, whose judge lets a response pass that only misses a detail."""
    for record in records:
        lenient = system.cases[record.id].outcome in (Outcome.CORRECT, Outcome.DETAIL)
        verdict = HarnessVerdict(
            correct=lenient, reason="Invented for the demo. No model judged it."
        )
        yield ResultRecord(**dict(record), verdict=verdict)
