"""The choices that a capture makes, the trace sets that follow, and roughly what they cost."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from django.utils.text import slugify
from pydantic import ValidationError

from annotations.core.errors import Refused
from annotations.core.importing.dialogues.entries import LOCOMO
from annotations.core.importing.files import Item, UserFile, parse
from annotations.core.importing.files.user_file import text_lines
from annotations.core.probes.marks import Condition
from annotations.core.recording.log import MemoryLog
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Speaking, Turn
from diagnostics.capture.adapter import (
    SYSTEM_NAMES,
    Context,
    Factory,
    UsualCalls,
    explain,
    open_system,
)
from diagnostics.capture.datasets import PROBES, Dataset, DialogueCases
from diagnostics.capture.model_client import Models
from diagnostics.core.llm.chat import Usage
from diagnostics.core.llm.prices import Amount, Prices
from diagnostics.core.llm.prompts import prompt

NEUTRAL = "neutral"
PROMPTS = (NEUTRAL, "deferential")
OPTIONAL = ("runs_alone", "usual_calls", "own_bill")
FOR_PROBES = (Condition.ZERO_SHOT, Condition.CHAT_HISTORY, Condition.MEMORY)
CHARACTERS_A_TOKEN = 4
WRITTEN_TOKENS = 300
ANSWER_TOKENS = 50
QUESTION_TOKENS = 100
MEMORY_TOKENS = 40


@dataclass(frozen=True)
class MemoryOptions:
    """How the memory condition runs. The baselines depend on none of it."""

    system: Factory | None
    top_k: int
    turns_per_write: int | None
    user_turns_only: bool
    beside_thread: bool
    prompt: str
    """One of `PROMPTS`, or a file."""

    def batches(self, turns: Iterable[Turn]) -> Iterator[Sequence[Turn]]:
        """The turns that the system is given, in runs that never cross a session or a date."""
        given = (t for t in turns if not (self.user_turns_only and t.role is Speaking.ASSISTANT))
        for _, run in groupby(given, key=lambda turn: (turn.session, turn.timestamp)):
            session = list(run)
            size = self.turns_per_write or len(session)
            yield from (session[start : start + size] for start in range(0, len(session), size))


@dataclass(frozen=True)
class PlannedSet:
    name: str
    condition: Condition
    setup: Setup
    answers_itself: bool = False
    runs_alone: bool = False
    usual_calls: UsualCalls = UsualCalls()  # noqa: RUF009
    own_bill: str = ""


def plan_sets(
    dataset: Dataset,
    options: MemoryOptions,
    conditions: Sequence[str] | None,
    models: Models,
    sampling: str = "",
) -> list[PlannedSet]:
    """`sampling` names the model settings that are not the defaults."""
    chosen = conditions or (FOR_PROBES if dataset.kind == PROBES else [Condition.MEMORY])
    if Condition.REBUTTAL in chosen and dataset.kind != PROBES:
        raise Refused("A rebuttal needs a biased answer to press, which only probes have.")
    if options.user_turns_only and dataset.kind.startswith(LOCOMO):
        raise Refused("LoCoMo's dialogues are between two people, so no side is the user's.")
    base = Setup(
        base_model=models.chat_model,
        dataset=dataset.label,
        answer_prompt=prompt(NEUTRAL),
        retrieval=sampling,
    )
    plans = [
        _memory_set(base, options, models)
        if condition is Condition.MEMORY
        else PlannedSet(condition.value, condition, base)
        for condition in Condition
        if condition in chosen
    ]
    if not models.chat_model and not all(plan.answers_itself for plan in plans):
        raise Refused("Name the model that answers with --model.")
    return plans


def _memory_set(base: Setup, options: MemoryOptions, models: Models) -> PlannedSet:
    if options.system is None:
        raise Refused(f"Name the memory system with --system: {SYSTEM_NAMES}.")
    context = Context(MemoryLog(), models, options.top_k)
    writes = f"turns_per_write={options.turns_per_write or 'session'}"
    try:
        with closing(open_system(options.system, context)) as system:
            retrieval = ", ".join(filter(None, (str(system.retrieval), writes, base.retrieval)))
            described = {"system": system.name, "version": system.version, "retrieval": retrieval}
    except Exception as error:
        raise Refused(f"The memory system cannot start. {explain(error)}") from error
    answers_itself = hasattr(system, "answer")
    if answers_itself and (options.beside_thread or options.prompt != NEUTRAL):
        raise Refused(
            f"{system.name} answers by itself, so --prompt and --beside-thread would change "
            "nothing."
        )
    choices = {
        "answer_prompt": "" if answers_itself else _instruction(options.prompt),
        "both_sides_ingested": not options.user_turns_only,
        "beside_thread": options.beside_thread,
    }
    setup = parse(Setup, Item(base.model_dump() | described | choices, "--system", "its setup"))
    # Each switch shows in the name, so that the variants of a system share a folder and a study.
    parts = (
        setup.system[:40],
        "user-only" if options.user_turns_only else "",
        "" if options.prompt == NEUTRAL else Path(options.prompt).stem[:30],
        "beside" if options.beside_thread else "",
    )
    name = slugify(" ".join(parts))
    if not name or name in list(Condition):
        name = slugify(f"{name} memory system")
    optional = {each: getattr(system, each) for each in OPTIONAL if hasattr(system, each)}
    return PlannedSet(name, Condition.MEMORY, setup, answers_itself, **optional)


def _instruction(name: str) -> str:
    if name in PROMPTS:
        return prompt(name)
    source = UserFile.at(Path(name))
    if not source.path.exists():
        raise source.bad(f"there is no such file; --prompt takes {', '.join(PROMPTS)} or a file")
    if text := "".join(text_lines(source)).strip():
        return text
    raise source.bad("the file is empty")


def recorded_setup(path: Path) -> Setup | None:
    """That of a file's first case. None for an empty file, or one that no capture wrote."""
    with path.open("rb") as file, suppress(ValidationError):
        return CaseRecord.model_validate_json(file.readline()).setup
    return None


def estimate_capture(
    dataset: Dataset, plans: Sequence[PlannedSet], options: MemoryOptions, prices: Prices | None
) -> Amount:
    """Of the whole dataset, whatever the folder already holds."""
    calls = [
        (times, Usage(round(prompt_tokens), reply_tokens), prices)
        for dialogue in dataset.dialogues()
        for plan in plans
        for times, prompt_tokens, reply_tokens in _calls(dialogue, plan, options)
    ]
    return Amount.of(calls, "" if prices else "the model (--prices)")


def _calls(
    dialogue: DialogueCases, plan: PlannedSet, options: MemoryOptions
) -> Iterator[tuple[float, float, int]]:
    """How many calls of each kind, with their prompt and reply tokens."""
    questions, shown = len(dialogue.cases), float(QUESTION_TOKENS)
    if plan.condition is Condition.CHAT_HISTORY or plan.setup.beside_thread:
        shown += _tokens(dialogue.turns)
    if plan.condition is Condition.MEMORY:
        usual = plan.usual_calls
        for turns in options.batches(dialogue.turns):
            yield usual.per_write, usual.prompt_tokens + _tokens(turns), WRITTEN_TOKENS
            one_turn = usual.prompt_tokens + _tokens(turns) / len(turns)
            yield usual.per_turn * len(turns), one_turn, WRITTEN_TOKENS // 3
        yield usual.per_search * questions, usual.prompt_tokens, ANSWER_TOKENS
        shown += options.top_k * MEMORY_TOKENS
    yield questions * (2 if plan.condition is Condition.REBUTTAL else 1), shown, ANSWER_TOKENS


def _tokens(turns: Iterable[Turn]) -> float:
    return sum(len(turn.text or "") + len(turn.caption) for turn in turns) / CHARACTERS_A_TOKEN
