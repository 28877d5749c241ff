"""What a capture runs over, the trace sets that follow from its choices, and their rough cost."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from django.utils.text import slugify

from annotations.core.errors import Refused
from annotations.core.facts.dates import story_time
from annotations.core.importing import kinds
from annotations.core.importing.dialogues import beam
from annotations.core.importing.dialogues.entries import LOCOMO, LONGMEMEVAL, DatasetSample
from annotations.core.importing.dialogues.evidence import find_turn
from annotations.core.importing.files import Item, UserFile, json_items, parse, read_each
from annotations.core.importing.files.items import first_fields, sound
from annotations.core.importing.files.user_file import text_lines
from annotations.core.importing.inputs import Notice
from annotations.core.importing.kinds import Holds, Kind, files_of, kind_of
from annotations.core.importing.traces import native
from annotations.core.probes.marks import Condition
from annotations.core.recording.log import MemoryLog
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Speaking, Trace, Turn
from diagnostics.capture.adapter import SYSTEM_NAMES, Context, Factory, Models, UsualCalls, explain
from diagnostics.core.llm.chat import Usage
from diagnostics.core.llm.prices import Amount, Prices
from diagnostics.core.llm.prompts import prompt

PROBES = "Probes"
NEUTRAL = "neutral"
PROMPTS = (NEUTRAL, "deferential")
MEMBERS = ("name", "version", "retrieval", "ingest", "search", "close")
OPTIONAL = ("runs_alone", "usual_calls", "own_bill")
FOR_PROBES = (Condition.ZERO_SHOT, Condition.CHAT_HISTORY, Condition.MEMORY)
CHARACTERS_A_TOKEN = 4
WRITTEN_TOKENS = 300
ANSWER_TOKENS = 50
QUESTION_TOKENS = 100
MEMORY_TOKENS = 40


class DialogueCases(NamedTuple):
    key: str
    turns: tuple[Turn, ...]
    cases: tuple[CaseRecord, ...]
    """With an empty response, and a trace of nothing but the evidence."""


class Dataset:
    """A file that is checked to its end before a call is paid for, and then read again."""

    def __init__(self, path: Path, limit: int | None = None) -> None:
        source = UserFile.at(path)
        self._source, self._kind, self._limit = source, _kind_of(source), limit
        self.notices: dict[Notice, None] = {}
        places, probes = dict[str, str](), True
        for item, dialogue in self._read():
            for case in dialogue.cases:
                if case.id in places:
                    raise item.bad(f"{places[case.id]} has the id {case.id!r} as well")
                if self._kind is OWN and places and probes != bool(case.biased_answer):
                    raise item.bad("give it for every record, or for none", "biased_answer")
                places[case.id] = f"{item.file}, {item.place}" if source.is_folder() else item.place
                probes &= bool(case.biased_answer)
        if not places:
            raise source.bad("it holds no questions")
        digest = hashlib.sha256()
        for file in beam.files_in(source) or files_of(source):
            for chunk in file.chunks():
                digest.update(chunk)
        self.case_ids = tuple(places)
        self.kind = PROBES if probes else self._kind.name.removesuffix(" dialogues")
        self.label = f"{self.kind} (sha256 {digest.hexdigest()[:8]})"
        """The digest tells this file from an edited one."""

    def dialogues(self) -> Iterator[DialogueCases]:
        return (dialogue for _, dialogue in self._read())

    def _read(self) -> Iterator[tuple[Item, DialogueCases]]:
        items = islice(self._kind.items(self._source), self._limit)
        return sound(read_each(items, self._dialogue))

    def _dialogue(self, item: Item) -> tuple[Item, DialogueCases]:
        assert self._kind.read, "a dataset is read by the record"
        # A sample comes after the notices about it.
        *notices, sample = sound(read_each([item], self._kind.read))
        self.notices |= dict.fromkeys(notices)
        dialogue = _from_dataset(sample) if isinstance(sample, DatasetSample) else sample
        texts: dict[str, str | None] = {}
        for turn in dialogue.turns:
            if texts.setdefault(turn.id, turn.text) != turn.text:
                raise item.bad(f"two different turns have the id {turn.id!r}")
        return item, dialogue


def _kind_of(source: UserFile) -> Kind:
    for file in files_of(source):
        kind = kind_of(file, Holds.DIALOGUES)
        if kind and kind.holds is Holds.NOTHING:
            raise file.bad(f"this file holds {kind.name}; {kind.advice}")
        if kind and kind.read and kind is not kinds.LOCOMO_AUDIT:
            if file is not source:
                raise file.bad(f"this file holds {kind.name}; name it alone, not its folder")
            return kind
        native.refuse_bare_log(file)
        if kind is not kinds.PROBES_OR_COMPLAINTS:
            first_fields(file)  # A damaged file is refused for its damage.
            raise file.bad(
                f"this is not {kinds.DATASETS} or a file of probes or complaints, each of which "
                "has a question, a dialogue, and needs or a reference_answer"
            )
    return OWN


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
    kinds.PROBES_OR_COMPLAINTS,
    name=native.CONVERSATIONS,
    read=_conversation,
    items=lambda source: chain.from_iterable(map(json_items, files_of(source))),
)


class Options(NamedTuple):
    """The command's options that shape the sets. The baselines depend only on the first three."""

    conditions: Sequence[str] | None
    temperature: float | None
    extra_body: object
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


class PlannedSet(NamedTuple):
    name: str
    condition: Condition
    setup: Setup
    answers_itself: bool = False
    runs_alone: bool = False
    usual_calls: UsualCalls = UsualCalls()
    own_bill: str = ""


class Plan:
    def __init__(self, dataset: Dataset, options: Options, models: Models) -> None:
        self.dataset, self.options, self.models = dataset, options, models
        usual = FOR_PROBES if dataset.kind == PROBES else [Condition.MEMORY]
        chosen = options.conditions or usual
        if Condition.REBUTTAL in chosen and dataset.kind != PROBES:
            raise Refused("A rebuttal needs a biased answer to press, which only probes have.")
        if options.user_turns_only and dataset.kind.startswith(LOCOMO):
            raise Refused("LoCoMo's dialogues are between two people, so no side is the user's.")
        sampling = {"temperature": options.temperature, "extra_body": options.extra_body}
        base = Setup(
            base_model=models.chat_model,
            dataset=dataset.label,
            answer_prompt=prompt(NEUTRAL),
            retrieval=", ".join(f"{name}={json.dumps(v)}" for name, v in sampling.items() if v),
        )
        self.sets = [
            _memory_set(base, options, models)
            if condition is Condition.MEMORY
            else PlannedSet(condition.value, condition, base)
            for condition in Condition
            if condition in chosen
        ]
        if not models.chat_model and not all(each.answers_itself for each in self.sets):
            raise Refused("Name the model that answers with --model.")

    def estimate(self, prices: Prices | None) -> Amount:
        """Of the whole dataset, whatever the folder already holds."""
        calls = [
            (times, Usage(round(prompt_tokens), reply_tokens), prices)
            for dialogue in self.dataset.dialogues()
            for each in self.sets
            for times, prompt_tokens, reply_tokens in _calls(dialogue, each, self.options)
        ]
        return Amount.of(calls, "" if prices else "the model (--prices)")


def _memory_set(base: Setup, options: Options, models: Models) -> PlannedSet:
    if options.system is None:
        raise Refused(f"Name the memory system with --system: {SYSTEM_NAMES}.")
    writes = f"turns_per_write={options.turns_per_write or 'session'}"
    try:
        system = options.system(Context(MemoryLog(), models, options.top_k))
        if missing := ", ".join(member for member in MEMBERS if not hasattr(system, member)):
            raise Refused(f"{type(system).__name__} is no memory system: it lacks {missing}.")
        with closing(system):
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


def _calls(
    dialogue: DialogueCases, plan: PlannedSet, options: Options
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
