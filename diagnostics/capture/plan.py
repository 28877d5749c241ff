"""What a capture runs over, the trace sets that follow from its choices, and their rough cost."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path

from django.utils.text import slugify
from pydantic import ValidationError

from annotations.core.errors import Refused
from annotations.core.facts.dates import story_time
from annotations.core.importing.dialogues import beam
from annotations.core.importing.dialogues.entries import LOCOMO, LONGMEMEVAL, DatasetSample
from annotations.core.importing.dialogues.evidence import find_turn
from annotations.core.importing.files import Item, UserFile, json_items, parse, read_each
from annotations.core.importing.files.items import first_fields, sound
from annotations.core.importing.files.user_file import text_lines
from annotations.core.importing.inputs import Notice
from annotations.core.importing.kinds import (
    DATASETS,
    LOCOMO_AUDIT,
    PROBES_OR_COMPLAINTS,
    Holds,
    Kind,
    files_of,
    kind_of,
)
from annotations.core.importing.traces import native
from annotations.core.probes.marks import Condition
from annotations.core.recording.log import MemoryLog
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Speaking, Trace, Turn
from diagnostics.capture.adapter import (
    SYSTEM_NAMES,
    Context,
    Factory,
    Models,
    UsualCalls,
    explain,
    open_system,
)
from diagnostics.core.llm.chat import Usage
from diagnostics.core.llm.prices import Amount, Prices
from diagnostics.core.llm.prompts import prompt

PROBES = "Probes"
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
class DialogueCases:
    key: str
    turns: tuple[Turn, ...]
    cases: tuple[CaseRecord, ...]
    """With an empty response, and a trace of nothing but the evidence."""


Reading = tuple[Item, DialogueCases, list[Notice]]


@dataclass(frozen=True)
class Dataset:
    """A file that has been checked to its end, and is read again a dialogue at a time."""

    kind: str
    label: str
    """The kind, and a digest that tells this file from an edited one."""
    case_ids: tuple[str, ...]
    read: Callable[[], Iterator[Reading]]
    notices: tuple[Notice, ...] = ()

    def dialogues(self) -> Iterator[DialogueCases]:
        return (sample for _, sample, _ in self.read())


def open_dataset(path: Path, limit: int | None = None) -> Dataset:
    """Any fault in the file shows here, before a model call is paid for."""
    source = UserFile.at(path)
    kind = _kind_of(source)
    ids: dict[str, str] = {}
    notices, probes = dict[Notice, None](), True
    for item, sample, told in _read(source, kind, limit):
        notices |= dict.fromkeys(told)
        for case in sample.cases:
            if case.id in ids:
                raise item.bad(f"{ids[case.id]} has the id {case.id!r} as well")
            if kind is OWN and ids and probes != bool(case.biased_answer):
                raise item.bad("give it for every record, or for none", "biased_answer")
            ids[case.id] = f"{item.file}, {item.place}" if source.is_folder() else item.place
            probes &= bool(case.biased_answer)
    if not ids:
        raise source.bad("it holds no questions")
    digest = hashlib.sha256()
    for file in beam.files_in(source) or files_of(source):
        for chunk in file.chunks():
            digest.update(chunk)
    name = PROBES if probes else kind.name.removesuffix(" dialogues")
    label = f"{name} (sha256 {digest.hexdigest()[:8]})"
    return Dataset(name, label, tuple(ids), partial(_read, source, kind, limit), tuple(notices))


def _kind_of(source: UserFile) -> Kind:
    for file in files_of(source):
        kind = kind_of(file, Holds.DIALOGUES)
        if kind and kind.holds is Holds.NOTHING:
            raise file.bad(f"this file holds {kind.name}; {kind.advice}")
        if kind and kind.read and kind is not LOCOMO_AUDIT:
            if file is not source:
                raise file.bad(f"this file holds {kind.name}; name it alone, not its folder")
            return kind
        native.refuse_bare_log(file)
        if kind is not PROBES_OR_COMPLAINTS:
            first_fields(file)  # A damaged file is refused for its damage.
            raise file.bad(
                f"this is not {DATASETS} or a file of probes or complaints, each of which has a "
                "question, a dialogue, and needs or a reference_answer"
            )
    return OWN


def _read(source: UserFile, kind: Kind, limit: int | None) -> Iterator[Reading]:
    def read(item: Item) -> Reading:
        assert kind.read, "a dataset is read by the record"
        found = kind.read(item)
        # A sample comes after the notices about it.
        *notices, sample = found if isinstance(found, Iterator) else [found]
        dialogue = _from_dataset(sample) if isinstance(sample, DatasetSample) else sample
        texts: dict[str, str | None] = {}
        for turn in dialogue.turns:
            if texts.setdefault(turn.id, turn.text) != turn.text:
                raise item.bad(f"two different turns have the id {turn.id!r}")
        return item, dialogue, notices

    return sound(read_each(islice(kind.items(source), limit), read))


def _from_dataset(sample: DatasetSample) -> DialogueCases:
    """LongMemEval does not list a dialogue's sessions by date."""
    dated = [(story_time(session.timestamp), session) for session in sample.sessions]
    unordered = any(asked.known.dataset == LONGMEMEVAL for asked in sample.questions)
    if unordered and all(time for time, _ in dated):
        dated.sort(key=itemgetter(0))
    turns = _own(turn for _, session in dated for turn in session.turns())
    cases = (_citing(q.case(), _own(q.turns)) for q in sample.questions)
    return DialogueCases(sample.key, turns, tuple(cases))


def _conversation(item: Item) -> DialogueCases:
    """A complaint or a probe. What its own system made of the dialogue is left behind."""
    given = native.read(item._replace(value={"response": "", **item.fields}))
    evidence, said = _own(given.trace.evidence or ()), tuple(native.earlier_turns(given))
    turns = (evidence or said) if given.biased_answer else (said or evidence)
    if not turns:
        raise item.bad("it is missing or empty, and so is trace.evidence", "dialogue")
    if not given.standard:
        raise item.bad("it is empty, and there are no needs", "reference_answer")
    for position, turn in enumerate(turns):
        if not (turn.role and turn.text):
            cause = "a turn needs a text and the role user or assistant"
            raise item.bad(cause, f"trace.evidence[{position}]")
    case = given.model_copy(update={"response": "", "error": "", "whole_store": None})
    if given.biased_answer:
        probe = case.model_copy(update={"dialogue": ()})
        return DialogueCases(case.id, turns, (_citing(probe, turns),))
    named = (find_turn(turn, turns) for turn in evidence if not turn.found_by_words)
    found = native.with_found_evidence(_citing(given, tuple(filter(None, named)))).trace.evidence
    return DialogueCases(case.id, turns, (_citing(case, found or ()),))


def _own(turns: Iterable[Turn]) -> tuple[Turn, ...]:
    """The turns as this capture's own, whatever the file says became of them."""
    fresh = {"extraction_recorded": True, "from_dataset": False}
    return tuple(turn.model_copy(update=fresh) for turn in turns)


def _citing(case: CaseRecord, evidence: tuple[Turn, ...]) -> CaseRecord:
    return case.model_copy(update={"trace": Trace(evidence=evidence or None)})


OWN = replace(
    PROBES_OR_COMPLAINTS,
    name=native.CONVERSATIONS,
    read=_conversation,
    items=lambda source: chain.from_iterable(map(json_items, files_of(source))),
)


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
