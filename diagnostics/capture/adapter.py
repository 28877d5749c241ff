"""What `capture` needs from a memory system, and what it gives one."""

import pkgutil
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from annotations.core.errors import Refused
from annotations.core.recording.log import MemoryLog
from annotations.core.trace import Hit, Turn
from diagnostics.capture.model_client import Models

BUILT_IN = {
    "mem0": "diagnostics.capture.systems.mem0:Mem0Memory",
    "graphiti": "diagnostics.capture.systems.graphiti:GraphitiMemory",
    "zep": "diagnostics.capture.systems.zep:ZepMemory",
    "langmem": "diagnostics.capture.systems.langmem:LangMemMemory",
    "memoryos": "diagnostics.capture.systems.memoryos:MemoryOSMemory",
    "a-mem": "diagnostics.capture.systems.a_mem:AMemMemory",
    "openclaw": "diagnostics.capture.systems.openclaw:OpenClawMemory",
    "summary": "diagnostics.capture.systems.summary:SummaryMemory",
}
SYSTEM_NAMES = f"{', '.join(BUILT_IN)}, or your own as package.module:Class"
MEMBERS = ("name", "version", "retrieval", "ingest", "search", "close")


@dataclass
class Context:
    """The one argument of a memory system's constructor."""

    log: MemoryLog
    """Where the system notes its writes."""
    models: Models
    top_k: int
    """It is raised after the last question, to find the hits below the cut-off."""


class UsualCalls(NamedTuple):
    """How many times a system calls its model, for the estimate."""

    per_write: float = 1
    per_turn: float = 0
    per_search: float = 0
    prompt_tokens: int = 200
    """Of each call, beside the turns."""


class MemorySystem(Protocol):
    """An empty memory. `capture` makes one for each dialogue, and one more to describe it.

    Five more members are optional. `answer(question)` returns the agent's own response, in place
    of our prompt and model. `usual_calls` is a `UsualCalls`. `runs_alone` says that two instances
    cannot be alive in one process. `own_bill` is a sentence on costs that a cap cannot cover.
    `searches_deeper` says whether each question may be searched again with a higher `top_k`.
    """

    name: str
    version: str
    retrieval: str
    """Every setting that shapes what is stored or found, such as `top_k=10`."""

    def ingest(self, turns: Sequence[Turn]) -> None:
        """Read the next turns, which share a session, and note each write on the context's log."""

    def search(self, question: str) -> Sequence[Hit]:
        """The memories for the answering model, best first."""

    def close(self) -> None:
        """Release what the dialogue used."""


Factory = Callable[[Context], MemorySystem]


def load_system(name: str) -> Factory:
    """A built-in system, or the class that `package.module:Class` names."""
    path = BUILT_IN.get(name, name)
    if ":" not in path:
        raise Refused(f"There is no memory system {name!r}. Name {SYSTEM_NAMES}.")
    # An installed command does not look in the current folder, where the class usually is.
    if name not in BUILT_IN and (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return cast(Factory, pkgutil.resolve_name(path))
    except Exception as error:
        raise Refused(f"Cannot load {name}. {type(error).__name__}: {error}") from error


def open_system(factory: Factory, context: Context) -> MemorySystem:
    system = factory(context)
    if missing := [member for member in MEMBERS if not hasattr(system, member)]:
        raise Refused(
            f"{type(system).__name__} is no memory system: it lacks {', '.join(missing)}."
        )
    return system


def explain(error: Exception) -> str:
    """One line on what went wrong in a memory system, and where."""
    if isinstance(error, Refused):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {frame.filename}, line {frame.lineno}: {error}"
