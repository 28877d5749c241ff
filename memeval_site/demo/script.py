"""What the demo's TOML files may say."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, model_validator

from annotations.core.records import Setup
from annotations.core.taxonomy import Outcome, UnjudgeableReason
from annotations.core.trace import Operation, Value


class Scripted(Value):
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8")))


class ScriptedWrite(Scripted):
    """One write, such as `{ update = "D2:1", text = "…" }`. What it leaves out stays as it was."""

    operation: Operation
    turn: str
    text: str = ""
    """A new text brings the turn's timestamp with it. A first write without one quotes the turn."""
    keywords: str = ""
    tags: str = ""
    context: str = ""
    links: str = ""

    @model_validator(mode="before")
    @classmethod
    def _operation_comes_first(cls, fields: dict[str, Any]) -> dict[str, Any]:
        (operation, turn), *rest = fields.items()
        return dict(rest, operation=operation, turn=turn)

    @property
    def attributes(self) -> dict[str, str]:
        return self.model_dump(exclude={"operation", "turn", "text"}, exclude_defaults=True)


Ranking = dict[str, float] | list[str]
"""Memories from the best down, with scores or without."""
Store = dict[str, list[ScriptedWrite]]


class ScriptedAnswer(Scripted):
    """How a system met one question, and the outcome that this was written to have."""

    response: str
    outcome: Outcome
    unjudgeable_reason: UnjudgeableReason | None = None
    why: str
    retrieved: dict[str, Ranking]
    """By store."""


class System(Scripted):
    """A trace set's file."""

    setup: Setup
    turns_per_write: int
    """How many turns the system reads at a time."""
    memories: dict[str, dict[str, Store]]
    """By dialogue, then by store."""
    cases: dict[str, ScriptedAnswer]
    """By dialogue and the question's place in it, from 0: `allotment_3`."""


class ScriptedLabel(Scripted):
    by: str
    outcome: Outcome | None = None
    note: str = ""


class Remark(Scripted):
    by: str
    text: str
    agrees: bool = False
    """Whether its author comes round to the outcome that the case was written to have."""


class Dispute(Scripted):
    labels: tuple[ScriptedLabel, ...]
    thread: tuple[Remark, ...] = ()
    rationale: str = ""
    """With one, the case has been decided."""
    precedent: str = ""


class Work(Scripted):
    """A study and the labelling done in it. A case is named `trace set/key`."""

    name: str
    trace_sets: tuple[str, ...]
    shuffle_seed: int
    labelled_twice: int
    """How many cases at the front of the queue. Those without a dispute are unanimous."""
    labelled_once: int
    """How many after them."""
    disputes: dict[str, Dispute]
