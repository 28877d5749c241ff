"""One set of traces, read and put through the tracer."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, cast

from annotations.core.display.columns import Columns
from annotations.core.errors import BadFile, Refused
from annotations.core.importing.dialogues.entries import EVIDENCE, DatasetSample, KnownQuestion
from annotations.core.importing.dialogues.evidence import Candidate, find_dialogue, with_evidence
from annotations.core.importing.files import Progress, UserFile
from annotations.core.importing.files.items import sound
from annotations.core.importing.inputs import ImportReport, InputFile, Notice
from annotations.core.importing.kinds import open_dialogue_files, open_trace_files
from annotations.core.importing.traces.failures import marks_of
from annotations.core.importing.traces.halumem import HALUMEM
from annotations.core.importing.traces.native import CONVERSATIONS, completed
from annotations.core.importing.traces.results.mapping import ReadingOptions, fields_of_side
from annotations.core.records import CaseRecord, HarnessVerdict, Setup
from annotations.core.same_question import question_key
from annotations.core.two_cores import map_on_two_cores
from diagnostics.core.diagnosis import Diagnosis, FactSurvival, unscored
from diagnostics.core.evaluators.file_case import FileCase, diagnosis_of
from diagnostics.core.report.layout import counted, name_of
from diagnostics.core.report.rows import Checker

File = str | PathLike[str]
Traces = File | CaseRecord | Iterable[File] | Iterable[CaseRecord]
_ONE = (str, PathLike, CaseRecord)
_Inputs = Sequence[InputFile[CaseRecord]]
_Cases = dict[tuple[str, str], "TracedCase"]

_PLACE_IN_A_PART = re.compile(r"\d+_\d+")
"""Each of MemEval's part files has these keys, for other questions."""
_UNCOMPRESSED_BYTES = 40_000_000
"""To compress a record takes a tenth as long as to trace it, so only later ones are compressed."""
_NOT_TRACED = unscored("The file records no response.")


@dataclass(slots=True)
class TracedCase:
    key: str
    question: str
    reference_answer: str
    response: str
    error: str
    category: str
    dialogue: str
    recorded: int
    harness: HarnessVerdict | None
    is_complaint: bool
    packed: bytes
    """The whole record, which is seldom needed again and would fill the memory."""
    diagnosis: Diagnosis = _NOT_TRACED
    fate: FactSurvival = field(default_factory=FactSurvival)

    @property
    def answered(self) -> bool:
        return bool(self.response.strip())

    @property
    def outcome(self) -> str:
        return str(self.diagnosis.outcome or self.diagnosis.standing)

    @property
    def score(self) -> float | None:
        return self.harness.score if self.harness else None

    @property
    def verdict(self) -> str:
        return name_of(self.outcome)

    @property
    def line(self) -> bytes:
        return self.packed if self.packed.startswith(b"{") else zlib.decompress(self.packed)

    @property
    def record(self) -> CaseRecord:
        return CaseRecord.model_validate_json(self.line)

    @property
    def columns(self) -> Columns:
        record = self.record
        return Columns(record, aids=not record.biased_answer)


@dataclass
class TracedSet:
    name: str
    paths: list[Path]
    cases: list[TracedCase] = field(default_factory=list)
    setup: Setup = field(default_factory=Setup)
    reading: ImportReport = field(default_factory=ImportReport)
    model: str = ""
    """The one that checked the responses, if any."""
    gap: str = ""
    """How many it could not check, and why."""

    @property
    def judged(self) -> int:
        """How many cases came with a verdict of the harness's own judge."""
        return sum(case.harness is not None for case in self.cases)

    @property
    def checked_by(self) -> Checker:
        return Checker.JUDGE if self.model else Checker.HARNESS if self.judged else Checker.TRACER

    @property
    def caveats(self) -> Iterator[str]:
        if skipped := self.reading.skipped:
            yield f"The figures leave out {counted(skipped, 'invalid record')} of {self.name}."
        if self.model or self.judged:
            who = self.model or Checker.HARNESS.display
            yield f"Right or wrong is the verdict of {who}. The tracer only places the faults."
        if self.gap:
            yield self.gap

    def forget_harness(self) -> None:
        for case in self.cases:
            case.diagnosis, case.harness = diagnosis_of(case.record, None), None
        self.keep_one_checker()

    def keep_one_checker(self) -> None:
        """The tracer fills no gap in a harness's verdicts. Retrieval alone is not checked."""
        answering, judged = any(case.answered or case.error for case in self.cases), self.judged
        for case in self.cases:
            if not answering:
                case.diagnosis = _NOT_TRACED
            elif judged and not case.harness:
                case.diagnosis = diagnosis_of(case.record, HarnessVerdict(correct=None))


@dataclass
class Reader:
    """The options of `diagnose` and `compare`, and the reading of traces with them."""

    dialogues: File | None = None
    records: str = ""
    fields: Mapping[str, str] | None = None
    """In a comparison, a name may begin with `before:` or `after:`."""
    right: Sequence[str] = ()
    skip_invalid: bool = False
    model: str = ""
    provider: str = "openai"
    base_url: str = ""
    key_env: str = ""
    prices: Sequence[float] | None = None
    cap: float | None = None

    def __post_init__(self) -> None:
        if not self.model and (self.base_url or self.key_env or self.prices or self.cap):
            raise Refused("Name the model that is to check the answers (--model).")
        self.right = [self.right] if isinstance(self.right, str) else self.right
        self._candidates: defaultdict[str, list[Candidate]] = defaultdict(list)
        self._known: defaultdict[str, list[KnownQuestion]] = defaultdict(list)
        for number, sample in enumerate(_samples(self.dialogues)):
            for position, asked in enumerate(sample.questions):
                key, turns = question_key(asked.question), EVIDENCE.dump_json(asked.evidence)
                candidate = Candidate(number, sample.key, position, turns.decode())
                self._candidates[key].append(candidate)
                self._known[key].append(asked.known)

    def import_options(self) -> Iterator[str]:
        """What makes `import_traces` read the files in the same way."""
        for name, path in (self.fields or {}).items():
            yield from ("--field", f"{name}={path}")
        if self.records:
            yield from ("--records", self.records)
        for word in self.right:
            yield from ("--right", word)
        if self.skip_invalid:
            yield "--skip-invalid"

    def read(self, traces: Traces, side: str = "", progress: Progress | None = None) -> TracedSet:
        is_many = isinstance(traces, Iterable) and not isinstance(traces, _ONE)
        given: list[Any] = list(cast(Iterable[Any], traces)) if is_many else [traces]
        if odd := [each for each in given if not isinstance(each, _ONE)]:
            raise Refused(f"Give paths or CaseRecords, not a {type(odd[0]).__name__}.")
        paths = [Path(each) for each in given if not isinstance(each, CaseRecord)]
        fields = fields_of_side(self.fields or {}, side)
        dataset = [UserFile.at(Path(self.dialogues))] if self.dialogues else []
        options = ReadingOptions(self.records, fields, self._known.copy, self.right, dataset)
        inputs = open_trace_files(paths, progress=progress, options=options)
        records = [completed(each) for each in given if isinstance(each, CaseRecord)]
        name = Path(paths[0].name.removesuffix(".gz")).stem if paths else "traces"
        found, cases = TracedSet(name, paths), _Cases()
        to_trace = self._collect([*inputs, InputFile("the records", records)], found, cases)
        for identity, diagnosis, fate in map_on_two_cores(FileCase.traced, to_trace):
            if case := cases.get(identity):
                case.diagnosis, case.fate = diagnosis, fate
        found.cases = list(cases.values())
        if not found.cases:
            raise Refused(f"There are no cases in {', '.join(map(str, paths)) or 'the traces'}.")
        found.keep_one_checker()
        return found

    def _collect(self, inputs: _Inputs, found: TracedSet, cases: _Cases) -> Iterator[FileCase]:
        """Fills `cases`. An answer in one file replaces the same question's failure in another."""
        failures, answered_in, size = {}, {}, 0
        for name, read in self._records(inputs, found.reading):
            candidates = self._candidates.get(question_key(read.question), ())
            record, marks = with_evidence(read, candidates), marks_of(read)
            line = record.model_dump_json(exclude={"whole_store"}, exclude_defaults=True).encode()
            size += len(line)
            packed = zlib.compress(line, 1) if size > _UNCOMPRESSED_BYTES else line
            earlier = cases.get(identity := (record.id, record.question))
            if not (earlier and earlier.answered):
                case = cases[identity] = _untraced(record, candidates, packed)
                yield FileCase(identity, case.harness, line, record)
            elif record.answered and earlier.line != line:
                cause = "an earlier record has the same key and question, and other content"
                self._reject(BadFile(name, f"record {record.id}", cause), found.reading)
            if record.answered:
                answered_in.update(dict.fromkeys(marks, name))
            elif not _PLACE_IN_A_PART.fullmatch(marks[0][0]):
                failures[identity] = marks[0], name
            found.setup = record.setup or found.setup
        for identity, (mark, name) in failures.items():
            if answered_in.get(mark, name) != name and not cases[identity].answered:
                del cases[identity]

    def _records(self, inputs: _Inputs, report: ImportReport) -> Iterator[tuple[str, CaseRecord]]:
        for input_file in inputs:
            report.layouts += filter(None, [input_file.layout])
            for entry in input_file.entries:
                if isinstance(entry, BadFile):
                    self._reject(entry, report)
                elif isinstance(entry, Notice):
                    report.note(entry)
                else:
                    yield input_file.name, entry

    def _reject(self, problem: BadFile, report: ImportReport) -> None:
        if not self.skip_invalid:
            raise problem
        report.skip(problem)
        report.note(f"Skipped {problem}")


def _samples(dialogues: File | None) -> Iterator[DatasetSample]:
    for input_file in open_dialogue_files([Path(dialogues)] if dialogues else []):
        yield from (each for each in sound(input_file.entries) if isinstance(each, DatasetSample))


def _untraced(record: CaseRecord, candidates: Sequence[Candidate], packed: bytes) -> TracedCase:
    # HaluMem lists the needed facts too, but one question of a benchmark is no test of its own.
    dataset = record.setup.dataset if record.setup else ""
    return TracedCase(
        record.id,
        record.question,
        record.standard,
        record.response,
        record.error,
        record.category,
        record.dialogue_name or find_dialogue(record.id, record.category, candidates),
        record.trace.recorded(),
        getattr(record, "verdict", None),
        dataset.startswith(CONVERSATIONS) or (record.is_complaint and dataset != HALUMEM),
        packed,
    )
