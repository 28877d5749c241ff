"""The content of the study `demo`."""

from dataclasses import dataclass
from pathlib import Path

from annotations.core.records import CaseRecord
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
        records={name: list(case_records(system, dialogues)) for name, system in systems.items()},
        answers={
            f"{name}/{key}": answer
            for name, system in systems.items()
            for key, answer in system.cases.items()
        },
    )
